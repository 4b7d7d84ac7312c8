"""The C model of virtual memory, as refimpl/include/perdure/vm/ declares it."""

import ctypes
from contextlib import ExitStack
from ctypes import POINTER, Structure, c_bool, c_int, c_uint, c_uint32, c_uint64, c_void_p
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

from perdure import resources
from perdure.native.libraries import VM

PAGE_BYTES = 4096
PAGE_LIMIT = 1 << 35
LEVELS = 4


class Status(IntEnum):
    OK = 0
    INVALID = 1
    NO_MEMORY = 2
    OCCUPIED = 3
    UNMAPPED = 4
    DENIED = 5
    NO_PROCESS = 6
    BAD_POLICY = 7


class Permission(IntEnum):
    NONE = 0
    READ_ONLY = 1
    READ_WRITE = 2
    READ_EXECUTE = 3


class Kind(IntEnum):
    READ = 0
    WRITE = 1
    EXECUTE = 2


class Format(IntEnum):
    PAGES_4K = 0
    PAGES_2M = 1
    PAGES_1G = 2
    COMPACT = 3


class Mmu(IntEnum):
    TLB = 0
    BITMAP = 1
    AVC = 2


class Placement(IntEnum):
    IDENTITY = 0
    DEMAND = 1
    FIXED = 2


class Algorithm(IntEnum):
    PAGERANK = 0
    BFS = 1


class Stage(IntEnum):
    BITMAP = 0
    TLB = 1
    TABLE = 2
    FILL = 3
    DONE = 4


def counters(names: str) -> list[tuple[str, Any]]:
    """Fields of type uint64_t, named by the words of a string."""
    return [(name, c_uint64) for name in names.split()]


class Translation(Structure):
    _fields_ = (("frame", c_uint64), ("permission", c_int))


class FrameRequest(Structure):
    _fields_ = (
        ("process", c_uint32),
        *counters("count page"),
        ("is_identity", c_bool),
        ("accepts_own_data", c_bool),
    )


ChooseFrame = ctypes.CFUNCTYPE(c_bool, c_void_p, POINTER(FrameRequest), POINTER(c_uint64))
FramesFreed = ctypes.CFUNCTYPE(None, c_void_p, c_uint64, c_uint64)


class Policy(Structure):
    _fields_ = (
        ("context", c_void_p),
        ("hand_out", ChooseFrame),
        ("freed", FramesFreed),
        ("take_back", ChooseFrame),
    )


class Config(Structure):
    _fields_ = (
        ("frames", c_uint64),
        ("policy", Policy),
        ("format", c_int),
        ("design", c_int),
        ("preloads", c_bool),
        ("max_table_pages", c_uint64),
    )


class Walk(Structure):
    _fields_ = (
        ("stage", c_int),
        ("level", c_uint),
        *counters("page table"),
        ("result", Translation),
    )


class Access(Structure):
    _fields_ = (
        ("address", c_uint64),
        ("kind", c_int),
        *counters("value frame preloaded"),
        ("faulted", c_bool),
    )


class Extent(Structure):
    _fields_ = (
        *counters("page count frame"),
        ("permission", c_int),
        ("is_resident", c_bool),
        ("is_shared", c_bool),
    )


class FrameCounts(Structure):
    _fields_ = counters("held granted cleared copied")


class Hits(Structure):
    _fields_ = counters("lookups hits")


class MmuCounts(Structure):
    _fields_ = (
        *((name, Hits) for name in ("tlb", "walk_cache", "bitmap_cache")),
        ("memory_references", c_uint64),
    )


class Counts(Structure):
    _fields_ = (
        *counters("accesses identity_accesses demand_faults write_faults refusals"),
        *counters("discarded_preloads evictions fallbacks"),
        ("frames", FrameCounts),
        ("mmu", MmuCounts),
    )


class Sweep(Structure):
    _fields_ = (
        ("first", Access),
        *counters("bytes step count"),
        ("is_random", c_bool),
        ("seed", c_uint64),
        ("statuses", c_uint64 * len(Status)),
        *counters("least greatest"),
    )


class GraphHeap(Structure):
    _fields_ = counters("edges edge_index properties incoming active")


class AllocationTest(Structure):
    _fields_ = (
        *counters("smallest largest"),
        ("processes", c_uint32),
        ("is_uniform", c_bool),
        ("seed", c_uint64),
    )


#: Each function's name after `perdure_`, then the types of its result and its arguments.
Prototypes = dict[str, tuple[Any, ...]]

_HANDLE = c_void_p
_PROTOTYPES: Prototypes = {
    "buddy_create": (_HANDLE, c_uint64, c_uint64),
    "buddy_destroy": (None, _HANDLE),
    "buddy_policy": (Policy, _HANDLE),
    "frames_create": (_HANDLE, c_uint64, Policy),
    "frames_destroy": (None, _HANDLE),
    "frames_grant": (Status, _HANDLE, POINTER(FrameRequest), POINTER(c_uint64)),
    "frames_share": (Status, _HANDLE, c_uint64, c_uint64),
    "frames_release": (Status, _HANDLE, c_uint64, c_uint64),
    "frames_holders": (c_uint32, _HANDLE, c_uint64),
    "frames_read": (c_uint64, _HANDLE, c_uint64),
    "frames_write": (None, _HANDLE, c_uint64, c_uint64),
    "frames_copy": (None, _HANDLE, c_uint64, c_uint64),
    "table_pool_create": (_HANDLE,),
    "table_pool_destroy": (None, _HANDLE),
    "table_pool_memory": (POINTER(c_uint64), _HANDLE, POINTER(c_uint64), POINTER(c_uint64)),
    "table_create": (_HANDLE, _HANDLE, c_int),
    "table_destroy": (None, _HANDLE),
    "table_set": (Status, _HANDLE, c_uint64, c_uint64, Translation),
    "table_walk": (Translation, _HANDLE, c_uint64),
    "table_entry": (c_uint64, _HANDLE, c_uint64, c_uint),
    "table_pages": (c_uint64, _HANDLE, c_uint),
    "mmu_create": (_HANDLE, c_int, _HANDLE, c_uint64),
    "mmu_destroy": (None, _HANDLE),
    "mmu_translate": (Translation, _HANDLE, _HANDLE, c_uint64),
    "mmu_begin": (Walk, _HANDLE, _HANDLE, c_uint64),
    "mmu_step": (None, _HANDLE, _HANDLE, POINTER(Walk)),
    "mmu_invalidate": (None, _HANDLE, _HANDLE, c_uint64, c_uint64),
    "context_create": (_HANDLE, _HANDLE, _HANDLE),
    "context_destroy": (None, _HANDLE),
    "context_clear_bitmap": (None, _HANDLE, c_uint64, c_uint64),
    "vm_create": (_HANDLE, POINTER(Config)),
    "vm_destroy": (None, _HANDLE),
    "vm_spawn": (Status, _HANDLE, POINTER(c_uint32)),
    "vm_fork": (Status, _HANDLE, c_uint32, POINTER(c_uint32)),
    "vm_exit": (Status, _HANDLE, c_uint32),
    "vm_map": (Status, _HANDLE, c_uint32, c_uint64, c_int, c_int, POINTER(c_uint64)),
    "vm_unmap": (Status, _HANDLE, c_uint32, c_uint64, c_uint64),
    "vm_protect": (Status, _HANDLE, c_uint32, c_uint64, c_uint64, c_int),
    "vm_evict": (Status, _HANDLE, c_uint64),
    "vm_access": (Status, _HANDLE, c_uint32, POINTER(Access)),
    "vm_next_extent": (c_bool, _HANDLE, c_uint32, c_uint64, POINTER(Extent)),
    "vm_counts": (Counts, _HANDLE),
    "vm_table": (_HANDLE, _HANDLE, c_uint32),
    "sweep_run": (None, _HANDLE, c_uint32, POINTER(Sweep)),
    "graph_create": (_HANDLE, c_uint, c_uint64),
    "graph_destroy": (None, _HANDLE),
    "graph_map": (Status, _HANDLE, c_uint32, c_uint64, c_uint64, c_uint64, POINTER(GraphHeap)),
    "graph_run": (Status, _HANDLE, c_uint32, _HANDLE, c_int, c_uint64),
    "allocate_until_fallback": (Status, _HANDLE, POINTER(AllocationTest), POINTER(c_uint64)),
}


def declare(library: ctypes.CDLL, prototypes: Prototypes) -> ctypes.CDLL:
    for name, (result, *arguments) in prototypes.items():
        function = getattr(library, f"perdure_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def owned(library: ctypes.CDLL, cleanup: ExitStack, kind: str, *arguments: object) -> int:
    """Calls perdure_KIND_create(), and has `cleanup` call perdure_KIND_destroy()."""
    handle: int = getattr(library, f"perdure_{kind}_create")(*arguments)
    cleanup.callback(getattr(library, f"perdure_{kind}_destroy"), handle)
    return handle


@cache
def load(root: Path = resources.ROOT) -> ctypes.CDLL:
    return declare(ctypes.CDLL(str(VM.built(root) / VM.binary)), _PROTOTYPES)
