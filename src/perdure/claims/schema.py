"""The claims of specs/claims/SUBJECT.toml, which docs/claims.md describes."""

import importlib
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, Literal

import msgspec

from perdure.claims import checks
from perdure.errors import BadInputError, Place, suggest
from perdure.litmus.models import ENGINES

Depth = Literal["quick", "deep"]
Settings = Mapping[str, Any]
_Text = Annotated[str, msgspec.Meta(min_length=1)]

_ENGINES = (*ENGINES, "crash", "trace")


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Edit(_Table, frozen=True):
    """Replaces the one occurrence of `old`, in a copy of the file."""

    file: str
    old: str
    new: str


class Canary(_Table, frozen=True):
    """A weakened design that the claim's check must reject."""

    about: str
    edits: tuple[Edit, ...] = ()
    settings: Settings = {}


class Claim(_Table, frozen=True):
    id: _Text
    statement: _Text
    source: str
    engine: str
    file: str
    check: str = ""  # by default, the engine's name
    expect: Literal["holds", "counterexample"] = "holds"
    depth: Depth = "quick"  # the least at which it runs
    edits: tuple[Edit, ...] = ()
    settings: Settings = {}
    quick: Settings = {}
    deep: Settings = {}
    canary: Canary | None = None

    def __post_init__(self) -> None:
        if self.expect == "holds" and self.canary is None:
            raise ValueError(f"claim `{self.id}` holds, so it needs a canary")
        for engine in self.engines:
            if engine not in _ENGINES:
                raise ValueError(f"there is no engine `{engine}`; {suggest(engine, _ENGINES)}")
        known = [module.name for module in pkgutil.iter_modules(checks.__path__)]
        if self.checker not in known:
            raise ValueError(f"there is no check `{self.checker}`; {suggest(self.checker, known)}")

    @property
    def checker(self) -> str:
        return self.check or self.engine

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f"{checks.__name__}.{self.checker}")

    @property
    def engines(self) -> list[str]:
        return self.engine.split("+")

    @property
    def layers(self) -> list[Settings]:
        """All the settings that it has, for any depth and for its canary."""
        return [self.settings, self.quick, self.deep, self.canary.settings if self.canary else {}]

    def settings_at(self, depth: Depth) -> Settings:
        """Deep bounds start from the quick ones, so a claim lists only what grows."""
        return merged(self.settings, self.quick, self.deep if depth == "deep" else {})


class _Subject(_Table, frozen=True):
    claim: tuple[Claim, ...]


def merged(*layers: Settings) -> Settings:
    """Later layers win. Tables merge key by key."""
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            result[key] = merged(result.get(key, {}), value) if isinstance(value, dict) else value
    return result


def subjects(root: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted((root / "specs" / "claims").glob("*.toml"))}


def load(path: Path) -> tuple[Claim, ...]:
    try:
        claims = msgspec.toml.decode(path.read_text("utf-8-sig"), type=_Subject).claim
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise BadInputError(str(error), Place(str(path))) from error
    ids = [claim.id for claim in claims]
    if repeated := next((name for name in ids if ids.count(name) > 1), None):
        raise BadInputError(f"two claims have the id `{repeated}`", Place(str(path)))
    return claims
