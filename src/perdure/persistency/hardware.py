"""The options of a HOPS machine, which refimpl/include/perdure/hops.h describes."""

from collections.abc import Sequence
from ctypes import POINTER, Structure, c_bool, c_char_p, c_uint32
from dataclasses import dataclass

#: The repaired design, and the readings of the text that docs/hops.md lists.
VARIANTS = (
    *("repaired", "as-printed", "below", "below-new-epoch", "no-new-epoch", "dependent-epoch"),
    *("both-epochs", "early-ofence", "exclusive-only", "one-tuple", "no-relay", "persistent-only"),
    *("sticky-dropped", "next-store-only", "head-first", "unordered-versions", "latest-written"),
    "plain-switch",
)
MAX_BUFFER_ENTRIES = 256
MAX_CONTROLLERS = 16


class COptions(Structure):
    _fields_ = (
        ("variant", c_char_p),
        ("lines", POINTER(c_uint32)),
        ("buffer_entries", c_uint32),
        ("controllers", c_uint32),
        ("write_queue", c_bool),
        ("migration", c_bool),
    )


@dataclass(frozen=True)
class Hardware:
    variant: str = "repaired"
    buffer_entries: int = 32
    controllers: int = 2
    write_queue: bool = False
    migration: bool = False

    @property
    def label(self) -> str | None:
        """The name by which a test expects a result of this machine, as in `Result[hops/below]`."""
        if self != Hardware(self.variant):
            return None
        return "hops" if self.variant == "repaired" else f"hops/{self.variant}"

    def for_c(self, lines: Sequence[int] = ()) -> COptions:
        return COptions(
            self.variant.encode(),
            (c_uint32 * len(lines))(*lines) if lines else None,
            *(self.buffer_entries, self.controllers, self.write_queue, self.migration),
        )


LABELS = tuple(filter(None, (Hardware(variant).label for variant in VARIANTS)))
