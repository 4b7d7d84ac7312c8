"""The policies' C interface, as refimpl/include/perdure/paging/ declares it."""

import contextlib
import ctypes
from array import array
from collections.abc import Iterator
from ctypes import POINTER, Structure, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_uint64
from ctypes import c_void_p as handle
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from perdure import resources
from perdure.errors import BadInputError
from perdure.vm.dvm import library as vm
from perdure.vm.dvm.library import Status, counters

Library = ctypes.CDLL
Pages: TypeAlias = "array[int]"  # of uint64_t

MAX_PAGES = 1 << 28
MAX_REGIONS = 32
MAX_TRAYS = 64
MAX_COLORS = 32
MAX_TRAY_FRAMES = 1 << 20


def _words(names: str) -> list[tuple[str, Any]]:
    return [(name, c_uint32) for name in names.split()]


class TraceFormat(Structure):
    _fields_ = (*_words("page_bits radix"), ("data_only", c_bool))


class Parsed(Structure):
    _fields_ = (*((name, c_size_t) for name in ("lines", "pages", "decimals")), ("fault", c_int))


class PathSizes(Structure):
    _fields_ = _words("tlb buffer filter log")


class CurveReport(Structure):
    _fields_ = counters("logged pages")


class Region(Structure):
    _fields_ = counters("first last")


class PagerConfig(Structure):
    _fields_ = (
        *_words("frames processes replacement prefetch"),
        ("path", PathSizes),
        ("epoch", c_uint64),
        ("regions", POINTER(Region)),
        ("region_count", c_uint32),
    )


class PagerCounts(Structure):
    _fields_ = counters("accesses pages faults resident prefetched prefetch_hits")


class Color(Structure):
    _fields_ = (("trays", c_uint64), *_words("intensity capacity"), ("limit", c_uint64))


class TraysConfig(Structure):
    _fields_ = (*_words("kernel trays frames_per_tray"), ("colors", Color * MAX_COLORS))


class TraysCounts(Structure):
    _fields_ = (*counters("faults evictions"), ("held", c_uint64 * MAX_COLORS * MAX_TRAYS))


class UserCounts(Structure):
    _fields_ = counters("held calls signals cleared revoked")


class Block(Structure):
    _fields_ = counters("page count")


class HeapCounts(Structure):
    _fields_ = counters("faults calls waits cleared copied remapped held revoked")


_SPAN = (handle, c_size_t)
_PROCESS = (handle, c_uint32)
_PROTOTYPES: vm.Prototypes = {
    "trace_parse": (Parsed, POINTER(TraceFormat), c_char_p, c_size_t, handle),
    "curve_create": (handle, c_int, POINTER(PathSizes)),
    "curve_add": (Status, handle, *_SPAN),
    "curve_report": (CurveReport, handle),
    "curve_misses": (None, handle, handle),
    "pager_create": (handle, POINTER(PagerConfig)),
    "pager_run": (Status, *_PROCESS, *_SPAN),
    "pager_exit": (Status, *_PROCESS),
    "pager_counts": (PagerCounts, *_PROCESS),
    "trays_create": (handle, POINTER(TraysConfig)),
    "trays_vm": (handle, handle),
    "trays_spawn": (c_uint32, handle),
    "trays_fork": (Status, *_PROCESS, POINTER(c_uint32)),
    "trays_color": (Status, *_PROCESS, c_uint64, c_uint64, c_uint32),
    "trays_memnice": (Status, *_PROCESS, c_uint64),
    "trays_touch": (c_size_t, *_PROCESS, *_SPAN, POINTER(c_uint64)),
    "trays_counts": (None, handle, POINTER(TraysCounts)),
    "user_create": (handle, c_uint64),
    "user_spawn": (Status, handle, c_uint64, handle, handle, POINTER(c_uint32)),
    "user_table": (handle, *_PROCESS),
    "user_request": (None, *_PROCESS, c_uint64),
    "user_return": (None, *_PROCESS, *_SPAN),
    "user_collect": (c_bool, *_PROCESS, POINTER(c_uint64)),
    "user_serve": (c_bool, handle),
    "user_access": (Status, *_PROCESS, POINTER(vm.Access)),
    "user_counts": (UserCounts, *_PROCESS),
    "heap_in_user_mode": (handle, handle, c_uint64, c_uint64),
    "heap_on_demand": (handle, c_uint64),
    "heap_allocate": (Status, handle, c_uint64, POINTER(Block), c_size_t),
    "heap_resize": (Status, handle, POINTER(Block), c_uint64),
    "heap_free": (Status, handle, POINTER(Block)),
    "heap_swap": (Status, handle, POINTER(Block), POINTER(Block)),
    "heap_read": (Status, handle, c_uint64, POINTER(c_uint64)),
    "heap_write": (Status, handle, c_uint64, c_uint64, c_uint64),
    "heap_counts": (HeapCounts, handle),
    **{f"{kind}_destroy": (None, handle) for kind in ("curve", "pager", "trays", "user", "heap")},
}


@cache
def load(root: Path = resources.ROOT) -> Library:
    return vm.declare(vm.load(root), _PROTOTYPES)


@contextlib.contextmanager
def owning(created: int | None, destroy: Any) -> Iterator[int]:
    """A C object, for the length of a block."""
    if not created:
        raise ValueError(f"C refused to create what {destroy.__name__} would destroy")
    try:
        yield created
    finally:
        destroy(created)


def span(pages: Pages) -> tuple[int, int]:
    """The address and length to give C. The caller must keep the array alive meanwhile."""
    return pages.buffer_info()


def path_sizes(buffer: int) -> PathSizes:
    """PATH as in the paper, with a buffer of this size; for 0, with no filtering at all."""
    return PathSizes(128, buffer, 64, 128) if buffer else PathSizes(log=1024)


def within_limit(status: Status) -> None:
    if status is Status.NO_MEMORY:
        raise BadInputError(f"the trace has more than {MAX_PAGES:,} distinct pages")
    assert status is Status.OK, status
