"""Replacement, prefetching and partitioning, with every policy run in one pass over the traces."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product, zip_longest

from perdure.native.bindings import Bindings, Data
from perdure.report.tabular import Cell, Chart, Column, Table, percent
from perdure.vm import library
from perdure.vm.paging.curves import path_sizes
from perdure.vm.paging.trace import Pages, Trace, in_c, windows, within_limit

ONE_PROCESS = ("lru", "mru", "lirs", "regions")
_PREFETCHERS = ("spatial", "proximity")

PagerCounts = Data  # a struct perdure_pager_counts


@dataclass(frozen=True)
class Setup:
    frames: int
    replacement: str = "lru"
    prefetch: str = "none"
    buffer: int = 0
    epoch: int = 0
    regions: tuple[range, ...] = ()  # of pages

    def pager(self, c: Bindings, processes: int) -> Data:
        regions = [{"first": pages[0], "last": pages[-1]} for pages in self.regions]
        config = c.struct(
            "pager_config",
            frames=self.frames,
            processes=processes,
            replacement=c.constant(f"REPLACE_{self.replacement}"),
            prefetch=c.constant(f"PREFETCH_{self.prefetch}"),
            path=path_sizes(self.buffer),
            epoch=self.epoch,
            regions=c.structs("region", regions),
            region_count=len(regions),
        )
        return c.create("pager", config)


def run(
    c: Bindings, traces: Sequence[Iterable[Pages]], setups: Sequence[Setup]
) -> list[dict[Setup, PagerCounts]]:
    """Each process's counts under each setup. Processes take turns, a batch of pages at a time."""
    pagers = {setup: setup.pager(c, len(traces)) for setup in setups}
    for turns in zip_longest(*traces):
        for process, pages in enumerate(turns):
            for pager in pagers.values():
                if pages is None:
                    c.perdure_pager_exit(pager, process)
                else:
                    within_limit(c, c.perdure_pager_run(pager, process, in_c(c, pages), len(pages)))

    def counts(process: int) -> dict[Setup, PagerCounts]:
        return {setup: c.perdure_pager_counts(pager, process) for setup, pager in pagers.items()}

    return list(map(counts, range(len(traces))))


def _summary(counts: PagerCounts) -> str:
    return f"{counts.accesses:,} accesses to {counts.pages:,} pages; a first touch is a fault."


def replacement_table(trace: Trace, setups: Sequence[Setup]) -> Table:
    """A row for each size of memory, and a column for each policy."""
    (counts,) = run(library.loaded(), [trace], setups)
    policies = list(dict.fromkeys(setup.replacement for setup in setups))
    rows: dict[int, list[Cell]] = {}
    for setup in setups:
        rows.setdefault(setup.frames, [setup.frames]).append(counts[setup].faults)
    return Table(
        f"Page faults of {trace.name}",
        [Column("frames"), *map(Column, policies)],
        list(rows.values()),
        [Chart("frames", policies, "bars", y_title="faults", log_y=True)],
        [_summary(counts[setups[0]])],
    )


def prefetch_table(trace: Trace, sizes: Sequence[int], buffer: int) -> Table:
    kinds = product(sizes, ["none", *_PREFETCHERS])
    setups = [Setup(size, prefetch=name, buffer=buffer) for size, name in kinds]
    (counts,) = run(library.loaded(), [trace], setups)
    columns = [Column("frames"), Column("faults", "faults,\nno prefetch")]
    for name in _PREFETCHERS:
        columns += [Column(f"{name}_{what}", f"{name}\n{what}") for what in ("faults", "reads")]
        columns.append(Column(f"{name}_precision", f"{name}\nprecision", percent))
    rows: list[list[Cell]] = []
    for setup, each in counts.items():
        if setup.prefetch == "none":
            rows.append([setup.frames, each.faults])
        else:
            precision = each.prefetch_hits / each.prefetched if each.prefetched else None
            rows[-1] += [each.faults, each.faults + each.prefetched, precision]
    return Table(
        f"Prefetching for {trace.name}, under LRU",
        columns,
        rows,
        [
            Chart("frames", ["faults", f"spatial_{y}", f"proximity_{y}"], "bars", y, log_y=True)
            for y in ("faults", "reads")
        ],
        [
            _summary(counts[setups[0]]),
            "Reads are faults and prefetches. Precision is the share of prefetches that were used.",
        ],
    )


def partition_table(traces: Sequence[Trace], setups: Sequence[Setup], quantum: int) -> Table:
    """The setups are global LRU, equal shares and greedy shares."""
    counts = run(library.loaded(), [windows(trace, quantum) for trace in traces], setups)
    lru, _, greedy = setups
    rows: list[Sequence[Cell]] = []
    for trace, own in zip(traces, counts, strict=True):
        faults = [own[setup].faults for setup in setups]
        rows.append([trace.name, own[lru].pages, *faults, own[greedy].resident])
    totals: list[Cell] = ["all", sum(own[lru].pages for own in counts)]
    for setup in setups:
        totals.append(sum(own[setup].faults for own in counts))
    rows.append([*totals, None])
    policies = [
        Column("global_faults", "global\nLRU"),
        Column("equal_faults", "equal\nshares"),
        Column("greedy_faults", "greedy\nshares"),
    ]
    last_share = Column("greedy_frames", "last greedy\nframes")
    return Table(
        f"Page faults of {len(traces)} processes in {setups[0].frames:,} frames",
        [Column("process"), Column("pages"), *policies, last_share],
        rows,
        [Chart("process", [column.key for column in policies], "bars", y_title="faults")],
    )
