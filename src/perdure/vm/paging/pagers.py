"""Replacement, prefetching and partitioning, with every policy run in one pass over the traces."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import zip_longest

from perdure.report.tabular import Cell, Chart, Column, Table, percent
from perdure.vm.paging import library
from perdure.vm.paging.library import Library, PagerCounts, Pages
from perdure.vm.paging.trace import Trace, windows

ONE_PROCESS = ("lru", "mru", "lirs", "regions")
_REPLACEMENTS = (*ONE_PROCESS, "equal", "greedy")
_PREFETCHERS = ("none", "spatial", "proximity")


@dataclass(frozen=True)
class Setup:
    frames: int
    replacement: str = "lru"
    prefetch: str = "none"
    buffer: int = 0
    epoch: int = 0
    regions: Sequence[range] = ()  # of pages

    def encoded(self, processes: int) -> library.PagerConfig:
        regions = [library.Region(pages[0], pages[-1]) for pages in self.regions]
        return library.PagerConfig(
            *(self.frames, processes),
            *(_REPLACEMENTS.index(self.replacement), _PREFETCHERS.index(self.prefetch)),
            *(library.path_sizes(self.buffer), self.epoch),
            *((library.Region * len(regions))(*regions), len(regions)),
        )


def run(
    c: Library, traces: Sequence[Iterable[Pages]], setups: Sequence[Setup]
) -> list[list[PagerCounts]]:
    """Each setup's counts for each process. Processes take turns, a batch of pages at a time."""
    with ExitStack() as stack:
        made = (c.perdure_pager_create(setup.encoded(len(traces))) for setup in setups)
        pagers = [stack.enter_context(library.owning(m, c.perdure_pager_destroy)) for m in made]
        for turns in zip_longest(*traces):
            for process, pages in enumerate(turns):
                for pager in pagers:
                    if pages is None:
                        c.perdure_pager_exit(pager, process)
                    else:
                        status = c.perdure_pager_run(pager, process, *library.span(pages))
                        library.within_limit(status)
        return [[c.perdure_pager_counts(p, i) for i in range(len(traces))] for p in pagers]


def _alone(trace: Trace, grid: Sequence[Sequence[Setup]]) -> list[list[PagerCounts]]:
    """The counts of one trace, in the shape of a grid of setups."""
    counts = iter(run(library.load(), [trace], [setup for row in grid for setup in row]))
    return [[next(counts)[0] for _ in row] for row in grid]


def _summary(counts: PagerCounts) -> str:
    return f"{counts.accesses:,} accesses to {counts.pages:,} pages; a first touch is a fault."


def replacement_table(trace: Trace, grid: Sequence[Sequence[Setup]]) -> Table:
    """The grid has a row for each size of memory, and a column for each policy."""
    counts = _alone(trace, grid)
    policies = [setup.replacement for setup in grid[0]]
    return Table(
        f"Page faults of {trace.name}",
        [Column("frames"), *map(Column, policies)],
        [
            (setups[0].frames, *(each.faults for each in row))
            for setups, row in zip(grid, counts, strict=True)
        ],
        [Chart("frames", policies, "bars", y_title="faults", log_y=True)],
        [_summary(counts[0][0])],
    )


def prefetch_table(trace: Trace, sizes: Sequence[int], buffer: int) -> Table:
    grid = [[Setup(size, prefetch=name, buffer=buffer) for name in _PREFETCHERS] for size in sizes]
    counts = _alone(trace, grid)
    columns = [Column("frames"), Column("faults", "faults,\nno prefetch")]
    for name in _PREFETCHERS[1:]:
        columns += [Column(f"{name}_{what}", f"{name}\n{what}") for what in ("faults", "reads")]
        columns.append(Column(f"{name}_precision", f"{name}\nprecision", percent))
    rows = []
    for size, (without, *others) in zip(sizes, counts, strict=True):
        row: list[Cell] = [size, without.faults]
        for each in others:
            precision = each.prefetch_hits / each.prefetched if each.prefetched else None
            row += [each.faults, each.faults + each.prefetched, precision]
        rows.append(row)
    return Table(
        f"Prefetching for {trace.name}, under LRU",
        columns,
        rows,
        [
            Chart("frames", ["faults", f"spatial_{y}", f"proximity_{y}"], "bars", y, log_y=True)
            for y in ("faults", "reads")
        ],
        [
            _summary(counts[0][0]),
            "Reads are faults and prefetches. Precision is the share of prefetches that were used.",
        ],
    )


def partition_table(traces: Sequence[Trace], setups: Sequence[Setup], quantum: int) -> Table:
    """The setups are global LRU, equal shares and greedy shares."""
    counts = run(library.load(), [windows(trace, quantum) for trace in traces], setups)
    rows: list[Sequence[Cell]] = [
        (trace.name, each[0].pages, *(policy.faults for policy in each), each[-1].resident)
        for trace, *each in zip(traces, *counts, strict=True)
    ]
    totals = [sum(process.faults for process in policy) for policy in counts]
    rows.append(("all", sum(process.pages for process in counts[0]), *totals, None))
    policies = [
        Column("global_faults", "global\nLRU"),
        Column("equal_faults", "equal\nshares"),
        Column("greedy_faults", "greedy\nshares"),
    ]
    return Table(
        f"Page faults of {len(traces)} processes in {setups[0].frames:,} frames",
        [
            Column("process"),
            Column("pages"),
            *policies,
            Column("greedy_frames", "last greedy\nframes"),
        ],
        rows,
        [Chart("process", [column.key for column in policies], "bars", y_title="faults")],
    )
