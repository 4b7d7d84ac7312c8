"""The experiments of Jantz et al. (2013), on the kernels of refimpl/vm/paging/trays.c."""

import random
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from perdure.errors import BadInputError
from perdure.native.bindings import Bindings
from perdure.report.english import counted
from perdure.report.tabular import Cell, Chart, Column, Table
from perdure.vm import library
from perdure.vm.library import PAGE_BYTES
from perdure.vm.paging.intents import Color, Memory
from perdure.vm.paging.trace import Pages, Trace, in_c, windows

KERNELS = ("trays", "sequential", "interleaved")

_SCRAMBLER = library.MAX_COLORS - 1  # its color
_CHUNKS_A_TRAY = 128  # that the scrambler frees one by one
_COMPILERS = 32
_WINDOWS = 200  # of made-up accesses


def _mask(trays: Iterable[int]) -> int:
    return sum(1 << tray for tray in trays)


class Counts(NamedTuple):
    faults: int
    evictions: int
    held: list[list[int]]  # frames, by tray and then by color


class Machine:
    def __init__(
        self, c: Bindings, memory: Memory, kernel: str = "trays", colors: Sequence[Color] = ()
    ) -> None:
        """The colors are numbered from 1."""
        config = c.struct(
            "trays_config", trays=memory.trays, frames_per_tray=memory.frames_per_tray
        )
        config.kernel = c.constant("TRAYS_PACKED" if kernel == "trays" else f"TRAYS_{kernel}")
        for number, color in enumerate(colors, 1):
            encoded = config.colors[number]
            encoded.trays, encoded.capacity = _mask(color.trays), color.capacity
            encoded.intensity = 0 if color.intensity is None else color.intensity + 1
            encoded.limit = color.limit
        config.colors[_SCRAMBLER].intensity = 2**32 - 1
        self.c, self.memory, self.handle = c, memory, c.create("trays", config)
        self.refused = 0  # writes, so far

    def spawn(self) -> int:
        return int(self.c.perdure_trays_spawn(self.handle))

    def fork(self, parent: int) -> int:
        child = self.c.ffi.new("uint32_t *")
        self.c.perdure_trays_fork(self.handle, parent, child)
        return int(child[0])

    def color(self, process: int, pages: range, color: int) -> None:
        self.c.perdure_trays_color(self.handle, process, pages.start, len(pages), color)

    def memnice(self, process: int, trays: Iterable[int]) -> None:
        self.c.perdure_trays_memnice(self.handle, process, _mask(trays))

    def touch(self, process: int, pages: Iterable[int]) -> int:
        """Writes to each, and returns how many ranks that reached."""
        batch, ranks = in_c(self.c, array("Q", pages)), self.c.ffi.new("uint64_t *")
        self.refused += self.c.perdure_trays_touch(self.handle, process, batch, len(batch), ranks)
        return int(ranks[0]).bit_count()

    def counts(self) -> Counts:
        counts = self.c.struct("trays_counts")
        self.c.perdure_trays_counts(self.handle, counts)
        held = [list(counts.held[tray]) for tray in range(self.memory.trays)]
        return Counts(counts.faults, counts.evictions, held)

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


def staged_table(memory: Memory, scrambled: int, seed: int) -> Table:
    """Section 8.1: each stage allocates one rank's worth more, and uses all that it has."""
    stages = range(1, max(memory.trays * (100 - scrambled) // 100, 1) + 1)
    columns = []
    for kernel in KERNELS:
        machine = Machine(library.loaded(), memory, kernel)
        machine.scramble(scrambled, seed)
        process = machine.spawn()
        sizes = (stage * memory.frames_per_tray for stage in stages)
        columns.append([machine.touch(process, range(size)) for size in sizes])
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
        machine = Machine(library.loaded(), memory)
        make, free = machine.spawn(), [memory.frames]
        machine.memnice(make, range(limit))
        for _ in range(_COMPILERS):
            machine.touch(machine.fork(make), range(share))
            free.append(memory.frames - sum(map(sum, machine.counts().held)))
        columns.append(free)
    keys = [counted(limit, "tray").replace(" ", "_") for limit in limits]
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
        machines = {k: Machine(library.loaded(), self.memory, k, self.colors) for k in KERNELS}
        processes = {kernel: self._start(machine) for kernel, machine in machines.items()}
        active, samples = dict.fromkeys(KERNELS, 0), 0
        for pages in windows(trace, self.window):
            samples += 1
            for kernel, machine in machines.items():
                active[kernel] += machine.touch(processes[kernel], pages)
        rows: list[Sequence[Cell]] = []
        for kernel, machine in machines.items():
            faults, evictions, _ = machine.counts()
            rows.append([kernel, active[kernel] / samples, faults - self.memory.frames, evictions])
        notes = list(self._placement(machines["trays"].counts()))
        if refused := machines["trays"].refused:
            notes.append(f"Accesses refused as outside a process's address space: {refused:,}.")
        ranks_column = Column("active_ranks", format="{:.2f}".format)
        return Table(
            f"Mean ranks of {self.memory.trays} reached in {self.window:,} accesses of {name}",
            [Column("kernel"), ranks_column, Column("faults"), Column("evictions")],
            rows,
            [Chart("kernel", ["active_ranks"], "bars"), Chart("kernel", ["faults"], "bars")],
            notes,
        )

    def _placement(self, counts: Counts) -> Iterator[str]:
        for number, name in enumerate(["No color", *(color.name for color in self.colors)]):
            held = [(tray, frames[number]) for tray, frames in enumerate(counts.held)]
            if places := [f"{frames:,} in tray {tray}" for tray, frames in held if frames]:
                yield f"{name}: {', '.join(places)}."
