"""The experiments of Jantz et al. (2013), on the kernels of refimpl/vm/paging/trays.c."""

import random
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import c_uint32, c_uint64
from dataclasses import dataclass, replace

from perdure.errors import BadInputError
from perdure.report.tabular import Cell, Chart, Column, Table
from perdure.vm.dvm.library import PAGE_BYTES
from perdure.vm.paging import library
from perdure.vm.paging.intents import Color, Memory
from perdure.vm.paging.library import Library, Pages
from perdure.vm.paging.trace import Trace, windows

KERNELS = ("trays", "sequential", "interleaved")

_SCRAMBLER = library.MAX_COLORS - 1  # its color
_CHUNKS_A_TRAY = 128  # that the scrambler frees one by one
_COMPILERS = 32
_WINDOWS = 200  # of made-up accesses


def _mask(trays: Iterable[int]) -> int:
    return sum(1 << tray for tray in trays)


@dataclass(frozen=True)
class Machine:
    c: Library
    handle: int
    memory: Memory

    def spawn(self) -> int:
        return int(self.c.perdure_trays_spawn(self.handle))

    def fork(self, parent: int) -> int:
        child = c_uint32()
        self.c.perdure_trays_fork(self.handle, parent, child)
        return child.value

    def color(self, process: int, pages: range, color: int) -> None:
        self.c.perdure_trays_color(self.handle, process, pages.start, len(pages), color)

    def memnice(self, process: int, trays: Iterable[int]) -> None:
        self.c.perdure_trays_memnice(self.handle, process, _mask(trays))

    def touch(self, process: int, pages: Iterable[int]) -> tuple[int, int]:
        """How many ranks the writes reached, and how many writes were refused."""
        batch, ranks = array("Q", pages), c_uint64()
        refused = self.c.perdure_trays_touch(self.handle, process, *library.span(batch), ranks)
        return ranks.value.bit_count(), refused

    def counts(self) -> library.TraysCounts:
        counts = library.TraysCounts()
        self.c.perdure_trays_counts(self.handle, counts)
        return counts

    def scramble(self, percent: int, seed: int) -> None:
        """Section 8: fills memory, then frees chunks at random until so much is still held."""
        scrambler, frames = self.spawn(), self.memory.frames
        self.color(scrambler, range(frames), _SCRAMBLER)
        self.touch(scrambler, range(frames))
        size = max(self.memory.frames_per_tray // _CHUNKS_A_TRAY, 1)
        chunks = range(0, frames, size)
        vm = self.c.perdure_trays_vm(self.handle)
        for page in random.Random(seed).sample(chunks, len(chunks) - len(chunks) * percent // 100):
            self.c.perdure_vm_unmap(vm, scrambler, page * PAGE_BYTES, size * PAGE_BYTES)


@contextmanager
def booted(
    c: Library, memory: Memory, kernel: str = "trays", colors: Sequence[Color] = ()
) -> Iterator[Machine]:
    """The colors are numbered from 1."""
    config = library.TraysConfig(KERNELS.index(kernel), memory.trays, memory.frames_per_tray)
    for number, color in enumerate(colors, 1):
        intensity = 0 if color.intensity is None else color.intensity + 1
        config.colors[number] = (_mask(color.trays), intensity, color.capacity, color.limit)
    config.colors[_SCRAMBLER].intensity = 2**32 - 1
    with library.owning(c.perdure_trays_create(config), c.perdure_trays_destroy) as handle:
        yield Machine(c, handle, memory)


def staged_table(memory: Memory, scrambled: int, seed: int) -> Table:
    """Section 8.1: each stage allocates one rank's worth more, and uses all that it has."""
    stages = range(1, max(memory.trays * (100 - scrambled) // 100, 1) + 1)
    columns = []
    for kernel in KERNELS:
        with booted(library.load(), memory, kernel) as machine:
            machine.scramble(scrambled, seed)
            process = machine.spawn()
            sizes = (stage * memory.frames_per_tray for stage in stages)
            columns.append([machine.touch(process, range(size))[0] for size in sizes])
    return Table(
        f"Active ranks of {memory.trays}, with {scrambled}% of memory held by the scrambler",
        [Column("stage"), *map(Column, KERNELS)],
        list(zip(stages, *columns, strict=True)),
        [Chart("stage", KERNELS, "bars", y_title="active ranks")],
        ["Sequential and interleaved are the stock kernel, with ranks addressed in those ways."],
    )


def memnice_table(memory: Memory) -> Table:
    """Section 7.2: a build's children inherit its limit, and would fill 7/16 of memory."""
    limits = sorted({max(memory.trays >> halvings, 1) for halvings in range(4)})
    share = max(memory.frames * 7 // 16 // _COMPILERS, 1)
    columns = []
    for limit in limits:
        with booted(library.load(), memory) as machine:
            make, free = machine.spawn(), [memory.frames]
            machine.memnice(make, range(limit))
            for _ in range(_COMPILERS):
                machine.touch(machine.fork(make), range(share))
                free.append(memory.frames - sum(map(sum, machine.counts().held)))
            columns.append(free)
    keys = [f"{limit}_tray" + "s" * (limit > 1) for limit in limits]
    return Table(
        f"Free frames during a build under memnice; a tray has {memory.frames_per_tray:,}",
        [Column("compilers"), *map(Column, keys)],
        list(zip(range(_COMPILERS + 1), *columns, strict=True))[::2],
        [Chart("compilers", keys, y_title="free frames")],
    )


@dataclass(frozen=True)
class Guided:
    """One process that follows an intent file, on a scrambled machine."""

    memory: Memory
    colors: Sequence[Color]
    memnice: int  # how many trays it may use
    scrambled: int
    seed: int
    window: int  # a rank is active if it is touched within so many accesses

    def __post_init__(self) -> None:
        for color in self.colors:
            if color.trays and min(color.trays) >= self.memnice:
                raise BadInputError(f"--memnice {self.memnice} leaves {color.name} no tray")

    def on_trace(self, trace: Trace) -> Table:
        if bare := next((color.name for color in self.colors if not color.ranges), None):
            hint = f"add a line such as `RANGE {bare} 4000000-4100000`"
            raise BadInputError(f"no address of the trace would be {bare}", hint=hint)
        return self._table(trace.name, trace)

    def on_made_up_accesses(self) -> Table:
        """The colors fill half of memory, and each intensity is 1,000 times rarer than the last."""
        size = max(self.memory.frames // 2 // len(self.colors), 1)
        ranges = [range(i * size, (i + 1) * size) for i in range(len(self.colors))]
        colors = [replace(c, ranges=[pages]) for c, pages in zip(self.colors, ranges, strict=True)]
        levels = sorted({color.intensity or 0 for color in colors})
        weights = [1000.0 ** -levels.index(color.intensity or 0) for color in colors]

        def accesses() -> Iterator[Pages]:
            rng = random.Random(self.seed)
            yield array("Q", rng.sample(range(ranges[-1].stop), ranges[-1].stop))
            for _ in range(_WINDOWS):
                yield array("Q", map(rng.choice, rng.choices(ranges, weights, k=self.window)))

        return replace(self, colors=colors)._table("a made-up program", accesses())

    def _start(self, machine: Machine) -> int:
        machine.scramble(self.scrambled, self.seed)
        process = machine.spawn()
        machine.memnice(process, range(self.memnice))
        for number, color in enumerate(self.colors, 1):
            for pages in color.ranges:
                machine.color(process, pages, number)
        return process

    def _table(self, name: str, trace: Iterable[Pages]) -> Table:
        with ExitStack() as stack:
            boots = (booted(library.load(), self.memory, kernel, self.colors) for kernel in KERNELS)
            machines = [stack.enter_context(boot) for boot in boots]
            processes = [self._start(machine) for machine in machines]
            active, samples, refused = [0] * len(machines), 0, 0
            for pages in windows(trace, self.window):
                results = [m.touch(p, pages) for m, p in zip(machines, processes, strict=True)]
                active = [sum_ + ranks for sum_, (ranks, _) in zip(active, results, strict=True)]
                samples += 1
                refused += results[0][1]
            counts = [machine.counts() for machine in machines]
        rows: list[Sequence[Cell]] = [
            (kernel, ranks / samples, each.faults - self.memory.frames, each.evictions)
            for kernel, ranks, each in zip(KERNELS, active, counts, strict=True)
        ]
        notes = list(self._placement(counts[0]))
        if refused:
            notes.append(f"Accesses refused as outside a process's address space: {refused:,}.")
        ranks_column = Column("active_ranks", format="{:.2f}".format)
        return Table(
            f"Mean ranks of {self.memory.trays} reached in {self.window:,} accesses of {name}",
            [Column("kernel"), ranks_column, Column("faults"), Column("evictions")],
            rows,
            [Chart("kernel", ["active_ranks"], "bars"), Chart("kernel", ["faults"], "bars")],
            notes,
        )

    def _placement(self, counts: library.TraysCounts) -> Iterator[str]:
        for number, name in enumerate(["No color", *(color.name for color in self.colors)]):
            held = [(tray, frames[number]) for tray, frames in enumerate(counts.held)]
            if places := [f"{frames:,} in tray {tray}" for tray, frames in held if frames]:
                yield f"{name}: {', '.join(places)}."
