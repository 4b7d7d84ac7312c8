"""What each design cost, a row a design."""

from collections.abc import Sequence

from perdure.report.english import counted
from perdure.report.tabular import Cell, Chart, Column, Table, percent, size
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


def row(machine: Machine, table_bytes: int) -> list[Cell]:
    counts = machine.counts()
    caches = counts.mmu.tlb, counts.mmu.walk_cache, counts.mmu.bitmap_cache
    return [
        machine.design.name,
        counts.demand_faults + counts.write_faults,
        counts.refusals,
        table_bytes,
        *(_share(cache.hits, cache.lookups) for cache in caches),
        _share(counts.mmu.memory_references + counts.discarded_preloads, counts.accesses),
        _share(counts.identity_accesses, counts.accesses - counts.refusals),
    ]


def table(subject: str, accesses: int, rows: Sequence[Sequence[Cell]]) -> Table:
    return Table(f"{subject}: {counted(accesses, 'access', 'accesses')}", _COLUMNS, rows, _CHARTS)
