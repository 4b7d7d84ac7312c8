"""A claim, with the fields that docs/claims.md describes."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

Depth = Literal["quick", "deep"]
Settings = Mapping[str, Any]
_Text = Annotated[str, msgspec.Meta(min_length=1)]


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

    @property
    def checker(self) -> str:
        return self.check or self.engine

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


def merged(*layers: Settings) -> Settings:
    """Later layers win. Tables merge key by key."""
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            result[key] = merged(result.get(key, {}), value) if isinstance(value, dict) else value
    return result
