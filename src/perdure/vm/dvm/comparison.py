"""What each design cost, a row a design."""

from collections.abc import Sequence

from perdure.report.tabular import Cell, Chart, Column, Table, percent, size
from perdure.vm.dvm.library import Hits
from perdure.vm.dvm.machine import Machine

_COLUMNS = (
    Column("design"),
    Column("page_faults", "page\nfaults"),
    Column("refused"),
    Column("table_bytes", "tables", size),
    Column("tlb_hits", "TLB\nhits", percent),
    Column("walk_cache_hits", "PWC/AVC\nhits", percent),
    Column("bitmap_hits", "bitmap\nhits", percent),
    Column("references_per_access", "memory refs\nan access"),
    Column("identity_share", "identity-\nmapped", percent),
)
_CHARTS = (
    Chart("design", ["references_per_access"], "bars"),
    Chart("design", ["tlb_hits", "walk_cache_hits", "bitmap_hits"], "bars", "hit rate"),
    Chart("design", ["table_bytes"], "bars", "bytes of tables and bitmaps", log_y=True),
)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _rate(cache: Hits) -> float | None:
    return _share(cache.hits, cache.lookups)


def footprint(machine: Machine) -> int:
    return machine.table_bytes() + machine.bitmap_bytes()


def row(machine: Machine, table_bytes: int) -> list[Cell]:
    counts = machine.counts()
    return [
        machine.design.name,
        counts.demand_faults + counts.write_faults,
        counts.refusals,
        table_bytes,
        *map(_rate, (counts.mmu.tlb, counts.mmu.walk_cache, counts.mmu.bitmap_cache)),
        _share(counts.mmu.memory_references + counts.discarded_preloads, counts.accesses),
        _share(counts.identity_accesses, counts.accesses - counts.refusals),
    ]


def table(subject: str, accesses: int, rows: Sequence[Sequence[Cell]]) -> Table:
    title = f"{subject}: {accesses:,} {'access' if accesses == 1 else 'accesses'}"
    return Table(title, _COLUMNS, rows, _CHARTS)
