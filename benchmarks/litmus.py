"""The native engine beside herd7 and TLC, whole process against whole process.

Run `.venv/bin/python benchmarks/litmus.py` on an idle machine. Arguments pick rows by name.
"""

import compileall
import os
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

import click

from perdure import resources
from perdure.persistency.litmus import generate, layout
from perdure.tools import process
from perdure.tools.catalog import HERD7

_ENOUGH_SECONDS = 3  # a quicker command is repeated, and its median taken
_REPEATS = 21


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def relay(threads: int) -> str:
    """Figure 3.4 with more threads, each of which writes data of its own."""
    columns = [
        [f"r[vol] r0 f{t}", f"w[] x{t} 1", "f[ofence]", f"w[vol] f{t + 1} 1"]
        for t in range(threads)
    ]
    columns.append([f"r[crash] r{t} x{t}" for t in range(threads)])
    keys = [key for t in range(threads) for key in (f"{t}:r0", f"{threads}:r{t}")]
    return layout.write(f"LISA relay-{threads}", columns, f"locations [{'; '.join(keys)}]")


def epochs(count: int, width: int) -> str:
    """One thread, which writes the same locations in every epoch."""
    body = [
        cell
        for epoch in range(1, count + 1)
        for cell in (*(f"w[] x{n} {epoch}" for n in range(width)), "f[ofence]")
    ]
    observer = [f"r[crash] r{n} x{n}" for n in range(width)]
    keys = "; ".join(f"1:r{n}" for n in range(width))
    return layout.write(f"LISA epochs-{count}x{width}", [body, observer], f"locations [{keys}]")


def _once(command: process.Command, limit: float) -> Cost | None:
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    with process.started(command, cwd=resources.ROOT, stdout=quiet, stderr=quiet) as child:
        alarm = threading.Timer(limit, child.terminate)
        alarm.start()
        _, status, usage = os.wait4(child.pid, 0)
        alarm.cancel()
    seconds = time.perf_counter() - start
    if seconds >= limit:
        return None
    if status != 0:
        raise click.ClickException(f"{command[0]} failed")
    return Cost(seconds, usage.ru_maxrss / 1024)


def measure(command: process.Command, limit: float) -> Cost | None:
    first = _once(command, limit)
    if first is None or first.seconds > _ENOUGH_SECONDS:
        return first
    costs = [first, *filter(None, (_once(command, limit) for _ in range(_REPEATS - 1)))]
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def _small_tests(count: int) -> list[str]:
    """Random tests with an observer and up to four stores, which stock herd7 runs as they are."""
    texts = (generate.lisa(seed) for seed in range(10 * count))
    return [text for text in texts if "Crash=" not in text and text.count("w[") <= 4][:count]


@click.command(help=__doc__)
@click.argument("tests", nargs=-1)
@click.option("--limit", default=60.0, show_default=True, help="Seconds for each run.")
def main(tests: tuple[str, ...], limit: float) -> None:
    families = {
        **{f"ladder {t}x{s}": [generate.ladder(t, s)] for t, s in ((2, 3), (3, 3), (3, 4), (4, 4))},
        "relay 6": [relay(6)],
        "epochs 4x5": [epochs(4, 5)],
        "1,000 small tests": _small_tests(1000),
    }
    # As pip does for a wheel; a checkout may have no bytecode.
    compileall.compile_dir(Path(resources.__file__).parent, quiet=1)
    perdure = Path(sys.executable).with_name("perdure")
    click.echo("| test | native | its memory | herd7 | TLC | herd7 / native |\n" + "|---" * 6 + "|")
    for name, texts in families.items():
        if tests and name not in tests:
            continue
        with process.scratch() as folder:
            files = [folder / f"{n}.litmus" for n in range(len(texts))]
            for file, text in zip(files, texts, strict=True):
                file.write_text(text)
            native, herd7, tlc = (
                measure(command, limit)
                for command in (
                    [perdure, "litmus", folder],
                    [HERD7.path(), "-conf", "litmus/models/tso-bep.cfg", *files],
                    [perdure, "litmus", folder, "--engine", "tlc"],
                )
            )
        if native is None:
            raise click.ClickException(f"the native engine did not finish {name}")
        times = [f"{cost.seconds:.2f} s" if cost else f"> {limit:g} s" for cost in (herd7, tlc)]
        ratio = (
            f"{herd7.seconds / native.seconds:.1f}" if herd7 else f"> {limit // native.seconds:g}"
        )
        cells = [name, f"{native.seconds:.2f} s", f"{native.mebibytes:.0f} MiB", *times, ratio]
        click.echo(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
