"""The C tables, IOMMU and ledger, stepped along a behaviour of RevocationTraces.tla.

The spec's root entry is a level-2 entry here, and each of its pages and frames is one 128 KB field
of that entry.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from perdure.native.bindings import Bindings, Data
from perdure.tools import replay
from perdure.tools.tla import State
from perdure.vm.library import PAGE_BYTES, Permission

_FIELD = 32  # pages
# Chosen so that each level falls in a set of its own, and no cached block evicts another.
_BASE, _PROBE = 8 << 18 | 16 << 9, 24
# A page in a neighbouring entry, which keeps the upper tables from being freed.
_ANCHOR = _BASE + (8 << 9)
_FRAMES = 2 * _BASE

_ROOT_LEVEL = 2
_POINTER_BITS, _POINTER = 1 << 63 | 1 << 7 | 1, 1
_PERMISSIONS = {
    Permission.NO_PERMISSION: "none",
    Permission.READ_ONLY: "read",
    Permission.READ_WRITE: "write",
}
_FORMATS = {"AVC": "TABLE_COMPACT", "bitmap": "TABLE_4K"}

_compare = partial(replay.differences, source="the spec", who="the C model")


class _Call(NamedTuple):
    process: int
    page: int
    released: int | None  # a frame


def _first(number: int) -> int:
    return _BASE + (number - 1) * _FIELD


def _as_in_spec(to: Data) -> dict[str, Any]:
    field, offset = divmod(to.frame - _BASE, _FIELD)
    frame = field + 1 if offset == _PROBE else to.frame  # a fault has frame 0 in both
    return {"frame": frame, "permission": _PERMISSIONS.get(to.permission)}


def _hand_out(_context: Data, request: Data, first: Data) -> bool:
    """TLC has chosen the frame, which comes in place of the request's page."""
    first[0] = request.page
    return True


class _Machine:
    def __init__(self, c: Bindings, design: str, processes: int) -> None:
        self.c = c
        types = dict(c.ffi.typeof("struct perdure_policy").fields)
        policy = c.struct(
            "policy",
            hand_out=c.ffi.callback(types["hand_out"].type, _hand_out),
            freed=c.ffi.callback(types["freed"].type, lambda *_: None),
        )
        self.frames = c.own("frames", c.perdure_frames_create(_FRAMES, policy[0]), needs=policy)
        pool = c.create("table_pool")
        self.mmu = c.create("mmu", c.constant(f"MMU_{design}"), pool, _FRAMES)
        self.tables, self.contexts = {}, {}
        for p in range(1, processes + 1):
            self.tables[p] = c.create("table", pool, c.constant(_FORMATS[design]))
            self.contexts[p] = c.create("context", self.mmu, self.tables[p])
        for table in self.tables.values():
            c.perdure_table_set(table, _ANCHOR, 1, {"frame": 0, "permission": Permission.READ_ONLY})
        self.walks: dict[tuple[int, ...], Data] = {}
        self._call = _Call(0, 0, None)

    def _lookup(self, process: int, page: int) -> Data:
        return self.c.perdure_table_walk(self.tables[process], _first(page) + _PROBE)

    def _edit(self, process: int, page: int, frame: int, permission: Permission) -> None:
        to = {"frame": frame, "permission": permission}
        self.c.perdure_table_set(self.tables[process], _first(page), _FIELD, to)
        self._call = _Call(process, page, None if permission else frame)

    def _walk(self, engine: tuple[int, ...]) -> None:
        """One step of the spec, which takes in the levels above its root."""
        c, walk = self.c, self.walks[engine]
        above_root = walk.level - _ROOT_LEVEL if walk.stage == c.PERDURE_WALK_TABLE else 0
        for _ in range(1 + max(above_root, 0)):
            c.perdure_mmu_step(self.mmu, self.contexts[engine[0]], c.ffi.addressof(walk))
        if walk.stage == c.PERDURE_WALK_DONE and not walk.result.permission:
            del self.walks[engine]

    def take(self, step: Sequence[Any]) -> None:
        c, call = self.c, self._call
        match step:
            case ["mmap", p, v, f]:
                request = c.struct("frame_request", process=p, count=_FIELD, page=_first(f))
                c.perdure_frames_grant(self.frames, request, c.ffi.new("uint64_t *"))
                self._edit(p, v, _first(f), Permission.READ_WRITE)
            case ["munmap", p, v]:
                self._edit(p, v, self._lookup(p, v).frame - _PROBE, Permission.NO_PERMISSION)
            case ["mprotect", p, v]:
                self._edit(p, v, self._lookup(p, v).frame - _PROBE, Permission.READ_ONLY)
            case ["inherit", p, q, v]:
                frame = self._lookup(p, v).frame - _PROBE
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
                address = (_first(v) + _PROBE) * PAGE_BYTES
                context = self.contexts[engine[0]]
                self.walks[tuple(engine)] = c.perdure_mmu_begin(self.mmu, context, address)
            case ["walk", engine]:
                self._walk(tuple(engine))
            case ["access", engine]:
                del self.walks[tuple(engine)]

    def _progress(self, engine: tuple[int, ...]) -> tuple[str, Any]:
        """A request's stage, with the kind of slot that it reads next or else its result."""
        if (walk := self.walks.get(engine)) is None:
            return "idle", None
        stages: dict[str, tuple[str, Any]] = {
            "WALK_BITMAP": ("read", "bitmap"),
            "WALK_TLB": ("TLB", None),
            "WALK_TABLE": ("read", "root" if walk.level >= _ROOT_LEVEL else "table"),
            "WALK_FILL": ("fill", _as_in_spec(walk.result)),
            "WALK_DONE": ("access", _as_in_spec(walk.result)),
        }
        return stages[self.c.enumerator("walk_stage", walk.stage)]

    def differences(self, state: State) -> Iterator[str]:
        for engine, request in state["request"].items():
            detail = request["slot"][0] if "slot" in request else request.get("to")
            progress = request["stage"], detail
            yield from _compare(f"the request of {engine}", progress, self._progress(engine))
        for p, pages in enumerate(state["maps"], 1):
            for v, to in enumerate(pages, 1):
                yield from _compare(f"process {p}'s page {v}", to, _as_in_spec(self._lookup(p, v)))
            entry = self.c.perdure_table_entry(self.tables[p], _BASE, _ROOT_LEVEL)
            in_spec = state["memory"]["root", p]["kind"] == "pointer"
            in_c = entry & _POINTER_BITS == _POINTER
            yield from _compare(f"whether process {p}'s entry is split", in_spec, in_c)
        for f, holders in enumerate(state["holders"], 1):
            found = self.c.perdure_frames_holders(self.frames, _first(f))
            yield from _compare(f"how many hold frame {f}", len(holders), found)


def follow(c: Bindings, design: str, behaviour: Sequence[State]) -> Iterator[replay.Step]:
    machine = _Machine(c, design, len(behaviour[0]["maps"]))
    at_first = list(machine.differences(behaviour[0]))
    for state in behaviour[1:]:
        machine.take(state["step"])
        yield replay.Step(state["step"], at_first or list(machine.differences(state)))
