import contextlib
import json
import shutil
import textwrap
from pathlib import Path

import pytest

from perdure.crash import check
from perdure.crash.settings import Settings

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def interpreter():
    """It runs programs that are lists of steps."""
    source = HERE.parents[1] / "refimpl" / "crash" / "checks" / "interpreter.c"
    with check.built([str(source), "-O1"], None, pytest.fail) as program:
        yield program


@pytest.fixture
def write(tmp_path):
    """Writes a program around the bodies of its run() and recover(). See harness.h."""

    def program(run, recover, before="", name="program.c"):
        shutil.copy(HERE / "harness.h", tmp_path)
        parts = [
            '#include "harness.h"',
            before,
            *("static void run(struct pool *p) {", run, "}"),
            *("static void recover(struct pool *p) {", recover, "}\n"),
        ]
        (tmp_path / name).write_text("\n".join(textwrap.dedent(part).strip() for part in parts))
        return name

    return program


@pytest.fixture
def verdict(tmp_path):
    """Builds a program once, and gives a function that checks it on px86."""

    @contextlib.contextmanager
    def build(source, *flags, compiler=None, **options):
        settings = Settings(("run", "pool"), ("recover", "pool"), **options)
        with check.built([str(tmp_path / source), *flags], compiler, print) as program:
            checker = check.Check(program, settings, None, pytest.fail)
            yield lambda: checker.report(["px86"]).results[0].verdict

    return build


@pytest.fixture
def crash(perdure):
    """Runs the command. What it returns has the JSON's `results`, and the first one's `bugs`."""

    def run(*arguments, **options):
        usual = ("--run", "run pool", "--recover", "recover pool", "--json", "--jobs", 1)
        done = perdure("crash", *usual, *arguments, **options)
        if done.stdout:
            done.results = json.loads(done.stdout)["results"]
            done.bugs, done.stopped = done.results[0]["bugs"], done.results[0]["stopped"]
        return done

    return run
