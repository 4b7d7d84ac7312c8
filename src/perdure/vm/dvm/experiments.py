"""The experiments of Haria (2019), chapter 5, beside the figures that it reports."""

from collections.abc import Sequence
from contextlib import ExitStack
from ctypes import c_uint64
from typing import NamedTuple

from perdure.errors import NoAnswerError
from perdure.report.tabular import Cell, Chart, Column, Table, percent, size
from perdure.vm.dvm import comparison, library
from perdure.vm.dvm.library import PAGE_BYTES, Algorithm, AllocationTest, GraphHeap, Status
from perdure.vm.dvm.machine import DESIGNS, GB, KB, MB, Design, Machine

MAX_SCALE = 24

_PROCESS = "main"
_EDGE_BYTES, _VERTEX_BYTES = 12, 4 * 8


def _require(status: Status, machine: Machine) -> None:
    if status is not Status.OK:
        raise NoAnswerError(
            f"under {machine.design.name}, the workload does not fit in {size(machine.memory)}",
            hint="give it more with --memory",
        )


def graph(
    algorithm: Algorithm, designs: Sequence[Design], scale: int, memory: int, seed: int
) -> Table:
    c = library.load()
    rows, accesses = [], 0
    with ExitStack() as cleanup:
        edges = library.owned(c, cleanup, "graph", scale, seed)
        for design in designs:
            with Machine(design, memory) as machine:
                machine.start(_PROCESS)
                caller = machine.vm, machine.number(_PROCESS)
                _require(c.perdure_graph_run(*caller, edges, algorithm, design.page_bytes), machine)
                rows.append(comparison.row(machine, comparison.footprint(machine)))
                accesses = machine.counts().accesses
    name = "BFS" if algorithm is Algorithm.BFS else "PageRank"
    return comparison.table(f"{name} on an R-MAT graph of scale {scale}", accesses, rows)


class _Input(NamedTuple):
    name: str
    vertices: int  # Table 5.3
    heap_mb: int  # Table 5.3, reading 1 GB as 1,000 MB
    table_kb: int  # Table 5.1, as are the rest
    leaf_share: float
    compact_kb: int


_INPUTS = (
    _Input("FR", 820_000, 288, 616, 0.948, 48),
    _Input("Wiki", 3_560_000, 1260, 2520, 0.987, 48),
    _Input("LJ", 4_840_000, 2150, 4280, 0.992, 48),
    _Input("S24", 1 << 24, 6790, 13340, 0.996, 60),
    _Input("NF", 498_000, 2390, 4736, 0.992, 52),
    _Input("BIP1", 1_069_000, 1330, 2648, 0.989, 48),
    _Input("BIP2", 3_000_000, 5660, 11164, 0.996, 68),
)


def _table_bytes(design: str, heap: _Input) -> tuple[int, int]:
    """In all, and at level 1. What the vertices leave of the heap goes to edges."""
    edges = (heap.heap_mb * MB - heap.vertices * _VERTEX_BYTES) // _EDGE_BYTES
    with Machine(DESIGNS[design]) as machine:
        machine.start(_PROCESS)
        status = machine.c.perdure_graph_map(
            machine.vm, machine.number(_PROCESS), heap.vertices, edges, PAGE_BYTES, GraphHeap()
        )
        _require(status, machine)
        return machine.table_bytes(), machine.table_bytes(level=1)


def table_sizes() -> Table:
    rows: list[list[Cell]] = []
    for heap in _INPUTS:
        (total, leaves), (compact, _) = _table_bytes("4k", heap), _table_bytes("dvm-pe", heap)
        rows.append(
            [
                *(heap.name, heap.heap_mb, total // KB, heap.table_kb),
                *(leaves / total, heap.leaf_share, compact // KB, heap.compact_kb),
            ]
        )
    columns = (
        Column("graph"),
        Column("heap_mb", "heap\n(MB)"),
        Column("tables_kb", "4 KB pages\n(KB)"),
        Column("thesis_tables_kb", "thesis\n(KB)"),
        Column("level_1_share", "at level 1", percent),
        Column("thesis_level_1_share", "thesis", percent),
        Column("compact_kb", "compact\n(KB)"),
        Column("thesis_compact_kb", "thesis\n(KB)"),
    )
    charts = (
        Chart("graph", ["tables_kb", "thesis_tables_kb"], "bars", "KB"),
        Chart("graph", ["compact_kb", "thesis_compact_kb"], "bars", "KB"),
    )
    return Table("Page-table sizes, beside Table 5.1", columns, rows, charts)


#: The smallest and largest block, and how many processes.
_ALLOCATION_TESTS = ((100, 10_000, 1), (100_000, 10_000_000, 1), (100_000, 10_000_000, 4))
_TABLE_5_4 = {16 * GB: (0.96, 0.95, 0.96), 32 * GB: (0.97, 0.97, 0.96), 64 * GB: (0.97, 0.97, 0.97)}
THESIS_MEMORIES = tuple(_TABLE_5_4)


def _identity_share(memory: int, test: AllocationTest) -> float:
    with Machine(DESIGNS["dvm-pe"], memory) as machine:
        allocated = c_uint64()
        _require(machine.c.perdure_allocate_until_fallback(machine.vm, test, allocated), machine)
        return allocated.value / memory


def allocation(memories: Sequence[int], is_uniform: bool, seed: int) -> Table:
    columns = [Column("memory_bytes", "memory", size)]
    charts = []
    for number in range(1, len(_ALLOCATION_TESTS) + 1):
        keys = f"experiment_{number}", f"thesis_{number}"
        columns += Column(keys[0], format=percent), Column(keys[1], "thesis", percent)
        charts.append(Chart("memory_bytes", keys, "bars", "identity-mapped"))

    rows = []
    for memory in memories:
        row: list[Cell] = [memory]
        for index, sizes in enumerate(_ALLOCATION_TESTS):
            row.append(_identity_share(memory, AllocationTest(*sizes, is_uniform, seed)))
            row.append(_TABLE_5_4[memory][index] if memory in _TABLE_5_4 else None)
        rows.append(row)
    title = "Memory allocated before identity mapping first fails, beside Table 5.4"
    return Table(title, columns, rows, charts)
