"""Reading the claims of specs/claims/SUBJECT.toml, which docs/reference/claims.md describes."""

from pathlib import Path
from typing import Any

import msgspec

from perdure.claims import checks
from perdure.errors import BadInputError, Place
from perdure.evidence.claim import Claim
from perdure.evidence.settings import read, require_known
from perdure.persistency.models import ENGINES


class _Subject(msgspec.Struct, forbid_unknown_fields=True):
    claim: list[dict[str, Any]]


def subjects(root: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted((root / "specs" / "claims").glob("*.toml"))}


def load(path: Path) -> list[Claim]:
    try:
        tables = read(msgspec.toml.decode(path.read_text("utf-8-sig")), _Subject).claim
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise BadInputError(str(error), Place(str(path))) from error

    claims: dict[str, Claim] = {}
    for number, table in enumerate(tables, 1):
        try:
            claim = read(table, Claim)
            require_known("engine", claim.engines, (*ENGINES, "crash", "trace"))
            checks.validate(claim, root=path.parents[2])
        except ValueError as error:
            cause = f"claim `{table.get('id', number)}`: {error}"
            raise BadInputError(cause, Place(str(path))) from error
        if claims.setdefault(claim.id, claim) is not claim:
            raise BadInputError(f"two claims have the id `{claim.id}`", Place(str(path)))
    return list(claims.values())
