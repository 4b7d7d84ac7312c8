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
def printed():
    """All that recovery can print, for threads and a recovery that are lists of steps.

    A step is a name, an address, a size and a value. See interpreter.c.
    """

    def words(*threads):
        texts = [[" ".join(map(str, step)) for step in steps] for steps in threads]
        return tuple(word for steps in texts for word in ("|", *steps))[1:]

    def search(model, threads, recovery, **limits):
        settings = Settings(words(*threads), words(recovery), collects_outputs=True, **limits)
        findings, bugs = check.Check(program, settings, None, pytest.fail).search(model)
        assert not bugs and not findings.is_cut_short, findings
        return {tuple(map(int, output.split())) for output in findings.outputs}

    with check.built([str(HERE / "interpreter.c"), "-O1"], None, pytest.fail) as program:
        yield search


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
    def build(source, *flags, compiler=None):
        settings = Settings(("run", "pool"), ("recover", "pool"))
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
