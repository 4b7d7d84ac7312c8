"""How fast `perdure crash` recovers, and how it grows. Run it with Perdure's own Python.

Everything is on one core, and timed in processor seconds, those of child processes included.
"""

import os
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from perdure.crash import check, compiler
from perdure.crash.program import Program
from perdure.crash.settings import Settings
from perdure.tools import cc, process

SOURCE = Path(__file__).with_name("crash_log.c")
MIB = 1 << 20
OPERATIONS = 2000
BASELINE_IMAGES = 200


def seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def search(path: Path, size: int, operations: int) -> tuple[int, int, float, float]:
    """Recoveries, reads, seconds, and the MiB of the largest process."""
    settings = Settings(("pool", str(size), str(operations)), ("pool", str(size)))
    start = seconds()
    checker = check.Check(Program(path, path.name, is_temporary=False), settings, None, sys.exit)
    [result] = checker.report(["px86"]).results
    assert result.verdict == "safe", result
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    memory = max(usage.ru_maxrss for usage in usages) / 1024
    return result.coverage.recoveries, result.coverage.reads, seconds() - start, memory


def search_afresh(path: Path, size: int, operations: int) -> tuple[int, int, float, float]:
    with ProcessPoolExecutor(1) as fresh:
        return fresh.submit(search, path, size, operations).result()


def baseline(folder: Path, size: int) -> float:
    """Recoveries a second of an ordinary build, which is not charged for finding its images."""
    program, image, pool = folder / "plain", folder / f"image-{size}", folder / "pool"
    subprocess.run([program, image, str(size), str(OPERATIONS // 2)], check=True)
    start = seconds()
    for _ in range(BASELINE_IMAGES):
        shutil.copyfile(image, pool)
        child = os.posix_spawn(program, [program, pool, str(size)], {})
        assert os.waitpid(child, 0)[1] == 0
        pool.unlink()
    return BASELINE_IMAGES / (seconds() - start)


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with process.scratch() as folder, check.built([str(SOURCE), "-O2"], None, print) as program:
        cc.build(["-O2", f"-I{compiler.INCLUDE}", SOURCE], folder / "plain")

        print("pool MiB  recoveries/s  baseline  ratio")
        for size in (1, 8, 16, 64):
            recoveries, _, used, _ = search_afresh(program.path, size * MIB, OPERATIONS)
            ours, theirs = recoveries / used, baseline(folder, size * MIB)
            print(f"{size:8}  {ours:12,.0f}  {theirs:8,.0f}  {ours / theirs:5.1f}")

        print("\noperations  recoveries       reads  seconds  MiB  ns a read")
        for operations in (100, 1000, 10_000):
            recoveries, reads, used, memory = search_afresh(program.path, 8 * MIB, operations)
            print(
                f"{operations:10,}  {recoveries:10,}  {reads:10,}  {used:7.2f}  {memory:3.0f}"
                f"  {used / reads * 1e9:9,.0f}"
            )


if __name__ == "__main__":
    main()
