"""Choosing claims by subject, id, engine and depth."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from perdure.claims import ledger
from perdure.errors import BadInputError, Place, suggest
from perdure.evidence.claim import Claim, Depth


def select(
    root: Path, selectors: Sequence[str], engine: str | None, depth: Depth
) -> list[tuple[str, Claim]]:
    """A selector is SUBJECT, or SUBJECT/CLAIM with a pattern for the id."""
    files = ledger.subjects(root)
    if not files:
        raise BadInputError("this folder has no specs/claims/SUBJECT.toml", Place(str(root)))
    chosen: dict[tuple[str, str], Claim] = {}
    for selector in selectors or files:
        subject, _, pattern = selector.partition("/")
        if subject not in files:
            raise BadInputError(f"there is no subject `{subject}`", hint=suggest(subject, files))
        claims = ledger.load(files[subject])
        matching = [claim for claim in claims if fnmatchcase(claim.id, pattern or "*")]
        if not matching:
            hint = suggest(pattern, (claim.id for claim in claims))
            raise BadInputError(f"`{subject}` has no claim `{pattern}`", hint=hint)
        chosen |= {(subject, c.id): c for c in matching if c.depth in ("quick", depth)}

    engines = {name for claim in chosen.values() for name in claim.engines}
    if not chosen:
        raise BadInputError("no claim is selected at this depth", hint="add `--depth deep`")
    if engine and engine not in engines:
        raise BadInputError(f"no selected claim uses `{engine}`", hint=suggest(engine, engines))
    return [(s, c) for (s, _), c in chosen.items() if engine in (None, *c.engines)]
