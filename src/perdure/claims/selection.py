"""Choosing claims by subject, id, engine and depth."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from perdure.claims import ledger
from perdure.errors import BadInputError, Place, suggest
from perdure.evidence.claim import Claim, Depth


class Selection(NamedTuple):
    claims: list[tuple[str, Claim]]  # each with its subject
    too_deep: list[tuple[str, Claim]]  # those that only the depth leaves out


def select(root: Path, selectors: Sequence[str], engine: str | None, depth: Depth) -> Selection:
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
        chosen |= {(subject, claim.id): claim for claim in matching}

    engines = set().union(*(claim.engines for claim in chosen.values()))
    if engine and engine not in engines:
        raise BadInputError(f"no selected claim uses `{engine}`", hint=suggest(engine, engines))
    selection = Selection(claims=[], too_deep=[])
    for (subject, _), claim in chosen.items():
        if engine is None or engine in claim.engines:
            is_run = claim.depth in ("quick", depth)
            (selection.claims if is_run else selection.too_deep).append((subject, claim))
    if not selection.claims:
        raise BadInputError("no claim is selected at this depth", hint="add `--depth deep`")
    return selection
