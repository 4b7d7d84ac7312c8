"""Flushes and fences that never had any effect."""

from collections.abc import Collection, Iterator
from typing import Literal

from perdure.crash import protocol
from perdure.crash.program import Program
from perdure.crash.report import Hint, Model, Stack

_DEPTH = 2  # a helper that is needed elsewhere is blamed on its caller, and no further out

_REASONS = {
    ("flush", "px86"): "its lines were always clean, flushed already, or not persistent",
    ("fence", "px86"): "its thread had never flushed anything since its last fence",
    ("fence", "tso-bep"): "its thread had never stored anything since its last fence",
}


def _idle(uses: list[tuple[Stack, bool]]) -> Iterator[Stack]:
    """The shortest stacks under which every use was idle."""
    needed = {
        stack[:depth] for stack, is_idle in uses if not is_idle for depth in range(_DEPTH + 1)
    }
    for stack, _ in uses:
        prefixes = (stack[:depth] for depth in range(1, _DEPTH + 1))
        if prefix := next((each for each in prefixes if each not in needed), None):
            yield prefix


def hints(tallies: Collection[protocol.Tally], program: Program, model: Model) -> tuple[Hint, ...]:
    if not any(tally.idle_flushes or tally.idle_fences for tally in tallies):
        return ()
    program.look_up(tally.site for tally in tallies)
    uses: dict[Literal["flush", "fence"], list[tuple[Stack, bool]]] = {
        "flush": [
            (program.stack(t.site), t.idle_flushes == t.flushes) for t in tallies if t.flushes
        ],
        "fence": [(program.stack(t.site), t.idle_fences == t.fences) for t in tallies if t.fences],
    }
    found = {
        Hint(kind, stack, f"redundant {kind}: {_REASONS[kind, model]}")
        for kind in uses
        for stack in _idle(uses[kind])
    }
    # The fence in a needless pmem_persist() goes with its flush.
    flushes = {hint.at for hint in found if hint.kind == "flush"}
    found = {hint for hint in found if hint.kind == "flush" or hint.at not in flushes}
    return tuple(sorted(found, key=lambda h: ([(f.file, f.line) for f in h.at], h.kind)))
