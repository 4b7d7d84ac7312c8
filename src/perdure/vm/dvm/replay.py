"""The C tables, IOMMU and ledger, stepped along a behaviour of RevocationTraces.tla.

The spec's root entry is a level-2 entry here, and each of its pages and frames is one 128 KB field
of that entry.
"""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

from perdure.tools.tla import State
from perdure.vm.dvm.library import (
    ChooseFrame,
    Format,
    FrameRequest,
    FramesFreed,
    Mmu,
    Permission,
    Policy,
    Stage,
    Translation,
    Walk,
    owned,
)

_FIELD = 32  # pages
# Chosen so that each level falls in a set of its own, and no cached block evicts another.
_BASE, _PROBE = 8 << 18 | 16 << 9, 24
# A page in a neighbouring entry, which keeps the upper tables from being freed.
_ANCHOR = _BASE + (8 << 9)
_FRAMES = 2 * _BASE

_ROOT_LEVEL = 2
_POINTER_BITS, _POINTER = 1 << 63 | 1 << 7 | 1, 1
_PERMISSIONS = {
    Permission.NONE: "none",
    Permission.READ_ONLY: "read",
    Permission.READ_WRITE: "write",
}
_DESIGNS = {"AVC": (Format.COMPACT, Mmu.AVC), "bitmap": (Format.PAGES_4K, Mmu.BITMAP)}


class _Call(NamedTuple):
    process: int
    page: int
    released: int | None  # a frame


def _first(number: int) -> int:
    return _BASE + (number - 1) * _FIELD


def _as_in_spec(to: Translation) -> dict[str, Any]:
    field, offset = divmod(to.frame - _BASE, _FIELD)
    frame = field + 1 if offset == _PROBE else to.frame  # a fault has frame 0 in both
    return {"frame": frame, "permission": _PERMISSIONS.get(to.permission)}


class _Machine:
    def __init__(self, c: ctypes.CDLL, design: str, processes: int, cleanup: ExitStack) -> None:
        made = partial(owned, c, cleanup)
        self.c = c
        table_format, mmu = _DESIGNS[design]
        self._policy = Policy(None, ChooseFrame(self._hand_out), FramesFreed(lambda *_: None))
        self.frames = made("frames", _FRAMES, self._policy)
        pool = made("table_pool")
        self.mmu = made("mmu", mmu, pool, _FRAMES)
        self.tables = {p: made("table", pool, table_format) for p in range(1, processes + 1)}
        self.contexts = {p: made("context", self.mmu, table) for p, table in self.tables.items()}
        for table in self.tables.values():
            c.perdure_table_set(table, _ANCHOR, 1, Translation(0, Permission.READ_ONLY))
        self.walks: dict[tuple[int, ...], Walk] = {}
        self._call = _Call(0, 0, None)

    @staticmethod
    def _hand_out(_context: int, request: Any, first: Any) -> bool:
        """TLC has chosen the frame, which comes in place of the request's page."""
        first[0] = request[0].page
        return True

    def lookup(self, process: int, page: int) -> Translation:
        to: Translation = self.c.perdure_table_walk(self.tables[process], _first(page) + _PROBE)
        return to

    def _edit(self, process: int, page: int, frame: int, permission: Permission) -> None:
        self.c.perdure_table_set(
            self.tables[process], _first(page), _FIELD, Translation(frame, permission)
        )
        self._call = _Call(process, page, None if permission else frame)

    def _walk(self, engine: tuple[int, ...]) -> None:
        """One step of the spec, which takes in the levels above its root."""
        walk = self.walks[engine]
        above_root = walk.level - _ROOT_LEVEL if walk.stage == Stage.TABLE else 0
        for _ in range(1 + max(above_root, 0)):
            self.c.perdure_mmu_step(self.mmu, self.contexts[engine[0]], walk)
        if walk.stage == Stage.DONE and not walk.result.permission:
            del self.walks[engine]

    def take(self, step: Sequence[Any]) -> None:
        c, call = self.c, self._call
        match step:
            case ["mmap", p, v, f]:
                request = FrameRequest(p, _FIELD, _first(f))
                c.perdure_frames_grant(self.frames, request, ctypes.c_uint64())
                self._edit(p, v, _first(f), Permission.READ_WRITE)
            case ["munmap", p, v]:
                self._edit(p, v, self.lookup(p, v).frame - _PROBE, Permission.NONE)
            case ["mprotect", p, v]:
                self._edit(p, v, self.lookup(p, v).frame - _PROBE, Permission.READ_ONLY)
            case ["inherit", p, q, v]:
                frame = self.lookup(p, v).frame - _PROBE
                c.perdure_frames_share(self.frames, frame, _FIELD)
                self._edit(q, v, frame, Permission.READ_ONLY)
            case ["clear"]:
                context = self.contexts[call.process]
                c.perdure_context_clear_bitmap(context, _first(call.page), _FIELD)
            case ["invalidate"]:
                context = self.contexts[call.process]
                c.perdure_mmu_invalidate(self.mmu, context, _first(call.page), _FIELD)
            case ["retire"] if call.released is not None:
                c.perdure_frames_release(self.frames, call.released, _FIELD)
            case ["issue", engine, v]:
                address = (_first(v) + _PROBE) << 12
                context = self.contexts[engine[0]]
                self.walks[tuple(engine)] = c.perdure_mmu_begin(self.mmu, context, address)
            case ["walk", engine]:
                self._walk(tuple(engine))
            case ["access", engine]:
                del self.walks[tuple(engine)]

    def progress(self, engine: tuple[int, ...]) -> tuple[str, Any]:
        """A request's stage, with the kind of slot that it reads next or else its result."""
        if (walk := self.walks.get(engine)) is None:
            return "idle", None
        stages: dict[int, tuple[str, Any]] = {
            Stage.BITMAP: ("read", "bitmap"),
            Stage.TLB: ("TLB", None),
            Stage.TABLE: ("read", "root" if walk.level >= _ROOT_LEVEL else "table"),
            Stage.FILL: ("fill", _as_in_spec(walk.result)),
            Stage.DONE: ("access", _as_in_spec(walk.result)),
        }
        return stages[walk.stage]


def _observations(machine: _Machine, state: State) -> Iterator[tuple[str, Any, Any]]:
    """What is compared, then its value in the spec and in C."""
    c = machine.c
    for engine, request in state["request"].items():
        detail = request["slot"][0] if "slot" in request else request.get("to")
        yield f"the request of {engine}", (request["stage"], detail), machine.progress(engine)
    for p, pages in enumerate(state["maps"], 1):
        for v, to in enumerate(pages, 1):
            yield f"page {v} of process {p}", to, _as_in_spec(machine.lookup(p, v))
        entry = c.perdure_table_entry(machine.tables[p], _BASE, _ROOT_LEVEL)
        is_split = state["memory"]["root", p]["kind"] == "pointer"
        yield f"whether process {p}'s entry is split", is_split, entry & _POINTER_BITS == _POINTER
    for f, holders in enumerate(state["holders"], 1):
        found = c.perdure_frames_holders(machine.frames, _first(f))
        yield f"how many hold frame {f}", len(holders), found


def difference(c: ctypes.CDLL, design: str, behaviour: Sequence[State]) -> str | None:
    """Where C first departs from the behaviour, if it does, and the steps up to there."""
    with ExitStack() as cleanup:
        machine = _Machine(c, design, len(behaviour[0]["maps"]), cleanup)
        for taken, state in enumerate(behaviour):
            machine.take(state["step"])
            for what, specified, found in _observations(machine, state):
                if specified != found:
                    steps = (" ".join(map(str, s["step"])) for s in behaviour[1 : taken + 1])
                    summary = f"after {taken} steps, {what} is {found} in C but {specified} in TLA+"
                    return "\n".join([summary, "", *steps])
    return None
