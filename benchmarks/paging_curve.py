"""What an exact LRU curve costs beside only reading the same trace, as the pages grow.

    python benchmarks/paging_curve.py [TRACE...]

Without traces it makes its own, in lackey's format. Their pages are uniformly random, which is the
worst case: no access is near the top of the stack, or in the host's cache.
"""

import random
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from perdure.report.tabular import Cell, Column, Table, print_table
from perdure.tools import process
from perdure.vm import library
from perdure.vm.paging import curves
from perdure.vm.paging.trace import Trace

ACCESSES = 6_000_000
PAGES = (1 << 8, 1 << 12, 1 << 16, 1 << 20)
REPEATS = 5


def made_up(folder: Path) -> Iterator[Path]:
    for pages in PAGES:
        lines = [f" L {0x4000000 + page * 4096:08x},8\n" for page in range(pages)]
        path = folder / "uniform"
        path.write_text("".join(random.Random(pages).choices(lines, k=ACCESSES)))
        yield path


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def compare(path: Path) -> list[Cell]:
    trace, c = Trace(str(path)), library.load()

    def measure() -> curves.Curve:
        return curves.measure(c, trace, [("lru", 0)])[0]

    times = [
        (cpu_seconds(lambda: sum(map(len, trace))), cpu_seconds(measure)) for _ in range(REPEATS)
    ]
    curve = measure()
    reading, total = (min(each) / curve.accesses * 1e9 for each in zip(*times, strict=True))
    return [path.name, curve.accesses, len(curve.misses), reading, total, total / reading]


def main() -> None:
    with process.scratch() as folder:
        rows = [compare(path) for path in [*map(Path, sys.argv[1:])] or made_up(folder)]
    columns = [
        *map(Column, ("trace", "accesses", "pages")),
        Column("reading", "reading,\nns an access", "{:.1f}".format),
        Column("total", "reading and curve,\nns an access", "{:.1f}".format),
        Column("ratio", format="{:.2f}".format),
    ]
    print_table(Table(f"The least CPU time of {REPEATS} runs", columns, rows))


if __name__ == "__main__":
    main()
