"""The allocator of Douglas (2011) beside demand paging, and its answer to pressure."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import c_uint32, c_uint64

from perdure.errors import BadInputError
from perdure.report.tabular import Cell, Chart, Column, Table
from perdure.vm.dvm.library import Status
from perdure.vm.paging import library
from perdure.vm.paging.library import Block, Library
from perdure.vm.paging.trace import Trace

_COUNTED = ("faults", "calls", "waits", "cleared", "copied", "remapped")
_PRESSURE_FRAMES = 1024


class Heap:
    """With a kernel, it is in user mode, and the kernel catches up after each allocation."""

    def __init__(self, c: Library, handle: int, kernel: int | None = None) -> None:
        self.c, self.handle, self.kernel = c, handle, kernel
        self.peak = 0

    def _done(self, status: Status) -> None:
        if status is not Status.OK:
            raise BadInputError("the heap ran out of frames", hint="give more with --frames")
        if self.kernel:
            self.c.perdure_user_serve(self.kernel)
        self.peak = max(self.peak, self.counts().held)

    def allocate(self, pages: int, count: int = 1) -> list[Block]:
        blocks = (Block * count)()
        self._done(self.c.perdure_heap_allocate(self.handle, pages, blocks, count))
        return list(blocks)

    def resize(self, block: Block, pages: int) -> None:
        self._done(self.c.perdure_heap_resize(self.handle, block, pages))

    def free(self, block: Block) -> None:
        self._done(self.c.perdure_heap_free(self.handle, block))

    def swap(self, a: Block, b: Block) -> None:
        self._done(self.c.perdure_heap_swap(self.handle, a, b))

    def write(self, page: int, count: int, value: int = 1) -> None:
        self._done(self.c.perdure_heap_write(self.handle, page, count, value))

    def read(self, page: int) -> int:
        value = c_uint64()
        self._done(self.c.perdure_heap_read(self.handle, page, value))
        return value.value

    def filled(self, pages: int) -> Block:
        (block,) = self.allocate(pages)
        self.write(block.page, pages)
        return block

    def counts(self) -> library.HeapCounts:
        counts: library.HeapCounts = self.c.perdure_heap_counts(self.handle)
        return counts


@contextmanager
def _in_user_mode(c: Library, kernel: int, guarantee: int, batch: int) -> Iterator[Heap]:
    made = c.perdure_heap_in_user_mode(kernel, guarantee, batch)
    with library.owning(made, c.perdure_heap_destroy) as handle:
        yield Heap(c, handle, kernel)


@contextmanager
def both_heaps(c: Library, frames: int, batch: int) -> Iterator[dict[str, Heap]]:
    with (
        library.owning(c.perdure_heap_on_demand(frames), c.perdure_heap_destroy) as demand,
        library.owning(c.perdure_user_create(frames), c.perdure_user_destroy) as kernel,
        _in_user_mode(c, kernel, frames, batch) as user,
    ):
        yield {"demand": Heap(c, demand), "user": user}


def _churn(heap: Heap, rng: random.Random) -> None:
    """Blocks of 4 KB to 1 MB come and go, 32 at a time."""
    live: list[Block] = []
    for _ in range(1000):
        if len(live) == 32:
            heap.free(live.pop(rng.randrange(len(live))))
        live.append(heap.filled(round(2 ** rng.uniform(0, 8))))


def _vectors(heap: Heap, _: random.Random) -> None:
    """Eight vectors double in turn, up to 4 MB."""
    vectors = [heap.filled(1) for _ in range(8)]
    for size in (1 << power for power in range(10)):
        for vector in vectors:
            heap.resize(vector, 2 * size)
            heap.write(vector.page + size, size)


def _swaps(heap: Heap, rng: random.Random) -> None:
    """Pairs among eight buffers of 1 MB exchange their contents."""
    buffers = [heap.filled(256) for _ in range(8)]
    for _ in range(100):
        heap.swap(*rng.sample(buffers, 2))


def _batch(heap: Heap, _: random.Random) -> None:
    """One call allocates 4,096 blocks of a page."""
    for block in heap.allocate(1, 4096):
        heap.write(block.page, 1)


def _sparse(heap: Heap, rng: random.Random) -> None:
    """A table of 32 MB has one page in 64 written: where demand paging does less."""
    (table,) = heap.allocate(8192)
    for page in rng.sample(range(table.count), table.count // 64):
        heap.write(table.page + page, 1)


WORKLOADS: dict[str, Callable[[Heap, random.Random], None]] = {
    "churn": _churn,
    "vectors": _vectors,
    "swaps": _swaps,
    "batch": _batch,
    "sparse": _sparse,
}


def _rows(workload: str, heaps: dict[str, Heap]) -> Iterator[Sequence[Cell]]:
    for name, heap in heaps.items():
        yield workload, name, *(getattr(heap.counts(), key) for key in _COUNTED), heap.peak


def _comparison(rows: Sequence[Sequence[Cell]]) -> Table:
    return Table(
        "Demand paging and user-mode page management",
        [Column("workload"), Column("heap"), *map(Column, (*_COUNTED, "peak_frames"))],
        rows,
        [
            Chart(
                "workload",
                ["waits", "cleared", "copied"],
                "bars",
                "count",
                log_y=True,
                under="heap",
            )
        ],
        ["Calls and waits are for the kernel. Cleared, copied and remapped count pages."],
    )


def workload_table(names: Sequence[str], frames: int, batch: int, seed: int) -> Table:
    rows: list[Sequence[Cell]] = []
    for name in names:
        with both_heaps(library.load(), frames, batch) as heaps:
            for heap in heaps.values():
                WORKLOADS[name](heap, random.Random(seed))
            rows += _rows(name, heaps)
    return _comparison(rows)


def trace_table(trace: Trace, frames: int, batch: int, block: int) -> Table:
    """A trace names no allocations, so each aligned block is allocated at its first touch."""
    seen: set[int] = set()
    starts: dict[int, list[int]] = {}  # of each block, in each heap
    with both_heaps(library.load(), frames, batch) as heaps:
        for pages in trace:
            for page in [page for page in dict.fromkeys(pages) if page not in seen]:
                seen.add(page)
                number, offset = divmod(page, block)
                if number not in starts:
                    starts[number] = [heap.allocate(block)[0].page for heap in heaps.values()]
                for heap, start in zip(heaps.values(), starts[number], strict=True):
                    heap.write(start + offset, 1)
        return _comparison(list(_rows(trace.name, heaps)))


def _under_pressure(hog: str, needed: int) -> Sequence[Cell]:
    c, frames = library.load(), _PRESSURE_FRAMES
    with ExitStack() as stack:
        made = c.perdure_user_create(frames)
        kernel = stack.enter_context(library.owning(made, c.perdure_user_destroy))
        if hog == "answers":
            heap = stack.enter_context(_in_user_mode(c, kernel, 0, 0))
            heap.free(heap.filled(frames))
        else:
            c.perdure_user_spawn(kernel, 0, None, None, c_uint32())
            c.perdure_user_request(kernel, 0, frames)
            c.perdure_user_serve(kernel)
        newcomer = stack.enter_context(_in_user_mode(c, kernel, needed, 0))
        newcomer.filled(needed)
        counts = c.perdure_user_counts(kernel, 0)
        returned = frames - counts.held - counts.revoked
        return hog, needed, counts.signals, returned, counts.revoked, newcomer.counts().cleared


def pressure_table() -> Table:
    needs = (_PRESSURE_FRAMES // 4, 3 * _PRESSURE_FRAMES // 4)
    return Table(
        f"One process has all {_PRESSURE_FRAMES:,} frames in its cache, and another needs some",
        list(map(Column, ("hog", "needed", "signals", "returned", "revoked", "cleared"))),
        [_under_pressure(hog, needed) for hog in ("answers", "ignores") for needed in needs],
        [Chart("hog", ["returned", "revoked"], "bars", "frames", under="needed")],
    )
