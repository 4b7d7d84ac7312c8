"""Reading the claims of specs/claims/SUBJECT.toml, which docs/claims.md describes."""

from pathlib import Path

import msgspec

from perdure.claims import checks
from perdure.errors import BadInputError, Place, suggest
from perdure.evidence.claim import Claim
from perdure.persistency.models import ENGINES

_ENGINES = (*ENGINES, "crash", "trace")


class _Subject(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    claim: tuple[Claim, ...]


def _check_names(claim: Claim) -> None:
    for engine in claim.engines:
        if engine not in _ENGINES:
            raise ValueError(f"there is no engine `{engine}`; {suggest(engine, _ENGINES)}")
    if claim.checker not in checks.MODULES:
        hint = suggest(claim.checker, checks.MODULES)
        raise ValueError(f"there is no check `{claim.checker}`; {hint}")


def subjects(root: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted((root / "specs" / "claims").glob("*.toml"))}


def load(path: Path) -> tuple[Claim, ...]:
    try:
        claims = msgspec.toml.decode(path.read_text("utf-8-sig"), type=_Subject).claim
        for claim in claims:
            _check_names(claim)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise BadInputError(str(error), Place(str(path))) from error
    ids = [claim.id for claim in claims]
    if repeated := next((name for name in ids if ids.count(name) > 1), None):
        raise BadInputError(f"two claims have the id `{repeated}`", Place(str(path)))
    return claims
