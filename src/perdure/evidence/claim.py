"""A claim, with the fields that docs/guides/writing-claims.md describes."""

from typing import Annotated, Literal

import msgspec

from perdure.evidence.settings import Layer, merged

Depth = Literal["quick", "deep"]
DEPTHS: tuple[Depth, ...] = ("quick", "deep")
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
    settings: Layer = {}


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
    settings: Layer = {}
    quick: Layer = {}
    deep: Layer = {}
    canary: Canary | None = None

    def __post_init__(self) -> None:
        if self.expect == "holds" and self.canary is None:
            raise ValueError("it holds, so it needs a canary")

    @property
    def checker(self) -> str:
        return self.check or self.engine

    @property
    def engines(self) -> list[str]:
        return self.engine.split("+")

    @property
    def all_edits(self) -> tuple[Edit, ...]:
        """Its own, and then its canary's."""
        return self.edits + (self.canary.edits if self.canary else ())

    @property
    def layers(self) -> dict[str, Layer]:
        """All the settings that it has, for any depth and for its canary."""
        own = {"settings": self.settings, "quick": self.quick, "deep": self.deep}
        return own | {"canary.settings": self.canary.settings if self.canary else {}}

    def settings_at(self, depth: Depth) -> Layer:
        """Deep bounds start from the quick ones, so a claim lists only what grows."""
        return merged(self.settings, self.quick, self.deep if depth == "deep" else {})
