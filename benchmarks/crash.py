"""How fast `perdure crash` recovers, and how it grows. Run it with Perdure's own Python.

    python benchmarks/crash.py [BTREE]

BTREE is the example of that name from PMDK's src/examples/libpmemobj, built by its own makefile.
Without it, the part on libpmemobj has only examples/crash/bank.c.

Everything is on one core, and timed in processor seconds, those of child processes included.
"""

import contextlib
import ctypes
import os
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from perdure.crash import check
from perdure.crash.report import Coverage
from perdure.crash.settings import Settings
from perdure.tools import process

SOURCE = Path(__file__).with_name("crash_log.c")
BANK = Path(__file__).parents[1] / "examples" / "crash" / "bank.c"
PR_SET_CHILD_SUBREAPER = 36
MIB = 1 << 20
OPERATIONS = 2000
BASELINE_IMAGES = 200


def seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def search(path: Path, settings: Settings) -> tuple[Coverage, float, float]:
    """What was covered, the seconds, and the MiB of the largest process."""
    # Servers outlive their parents by an instant, and are counted only if they are waited for.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    with check.built([str(path)], None, print) as program:
        start = seconds()
        [result] = check.Check(program, settings, None, sys.exit).report(["px86"]).results
    assert result.verdict == "safe", result
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return result.coverage, seconds() - start, max(usage.ru_maxrss for usage in usages) / 1024


def search_afresh(path: Path, settings: Settings) -> tuple[Coverage, float, float]:
    with ProcessPoolExecutor(1) as fresh:
        return fresh.submit(search, path, settings).result()


def appends(size: int, operations: int) -> Settings:
    return Settings(("pool", str(size), str(operations)), ("pool", str(size)))


def baseline(program: Path, folder: Path, size: int) -> float:
    """Recoveries a second of an ordinary build, which is not charged for finding its images."""
    image, pool = folder / f"image-{size}", folder / "pool"
    subprocess.run([program, image, str(size), str(OPERATIONS // 2)], check=True)
    start = seconds()
    for _ in range(BASELINE_IMAGES):
        shutil.copyfile(image, pool)
        child = os.posix_spawn(program, [program, pool, str(size)], {})
        assert os.waitpid(child, 0)[1] == 0
        pool.unlink()
    return BASELINE_IMAGES / (seconds() - start)


def on_log(folder: Path) -> None:
    with check.built([str(SOURCE), "-O2"], None, print) as program:
        print("pool MiB  recoveries/s  baseline  ratio")
        for size in (1, 8, 16, 64):
            coverage, used, _ = search_afresh(program.path, appends(size * MIB, OPERATIONS))
            ours, theirs = coverage.recoveries / used, baseline(program.path, folder, size * MIB)
            print(f"{size:8}  {ours:12,.0f}  {theirs:8,.0f}  {ours / theirs:5.1f}")

        print("\noperations  recoveries       reads  seconds  MiB  ns a read")
        for operations in (100, 1000, 10_000):
            coverage, used, memory = search_afresh(program.path, appends(8 * MIB, operations))
            print(
                f"{operations:10,}  {coverage.recoveries:10,}  {coverage.reads:10,}  {used:7.2f}"
                f"  {memory:3.0f}  {used / coverage.reads * 1e9:9,.0f}"
            )


def on_libpmemobj(program: Path, folder: Path, setup: str, run: str, recover: str) -> None:
    """A native recovery is one run of the program on a pool that is there already."""
    settings = Settings(tuple(run.split()), tuple(recover.split()), tuple(setup.split()))
    options = {"cwd": folder, "env": {"PMEM_IS_PMEM_FORCE": "1"}, "stdout": subprocess.DEVNULL}
    subprocess.run([program, *setup.split()], check=True, **options)
    subprocess.run([program, *run.split()], check=True, **options)
    start = resource.getrusage(resource.RUSAGE_CHILDREN)
    for _ in range(BASELINE_IMAGES):
        subprocess.run([program, *settings.recover], check=True, **options)
    end = resource.getrusage(resource.RUSAGE_CHILDREN)
    native = (end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime) / BASELINE_IMAGES
    (folder / "pool").unlink()
    coverage, used, _ = search_afresh(program, settings)
    print(
        f"{program.name:7}  {native * 1e3:9.1f}  {coverage.recoveries:10,}  {used:7.2f}"
        f"  {used / native:17.0f}  {used / native / coverage.recoveries:4.1f}"
    )


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with process.scratch() as folder:
        on_log(folder)
        print("\nprogram  native ms  recoveries  seconds  native recoveries  each")
        with check.built([str(BANK), "-O2"], None, print) as bank:
            on_libpmemobj(bank.path, folder, "open pool", "pay pool", "audit pool")
        for btree in sys.argv[1:]:
            on_libpmemobj(Path(btree).absolute(), folder, "pool i 1 one", "pool i 2 two", "pool p")


if __name__ == "__main__":
    main()
