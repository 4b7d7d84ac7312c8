import re
from pathlib import Path

import pytest

PATTERNS = Path(__file__).parents[2] / "examples" / "crash" / "patterns"
CAUSES = {
    "allocator-order": "unrecoverable state",
    "flag-before-data": "missing flush",
    "incomplete-flush": "missing flush",
    "incomplete-recovery": "unrecoverable state",
    "leak": "unrecoverable state",
    "link-before-initialise": "unrecoverable state",
    "missing-flush": "missing flush",
    "torn-value": "torn store",
    "update-in-two-steps": "unrecoverable state",
    "visible-before-durable": "visible before durable",
    "wrong-address": "missing flush",
}
BUILDS = [["--cc", "gcc", "-O0"], ["--cc", "clang", "-O2"], ["--cc", "gcc", "-O2"]]
EACH_PATTERN = [
    pytest.param(path, BUILDS[number % len(BUILDS)], id=path.stem)
    for number, path in enumerate(sorted(PATTERNS.glob("*.c")))
]


def marked(source, word):
    lines = source.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if re.search(rf";.*/\*.*{word}", line))


@pytest.mark.parametrize(("source", "build"), EACH_PATTERN)
def test_broken_pattern_is_one_bug_at_the_marked_lines(crash, source, build):
    done = crash(source, *build)
    [bug] = done.bugs
    assert [result["model"] for result in done.results] == ["px86"]
    [found] = bug["crashes"]
    assert (done.returncode, bug["cause"]) == (1, CAUSES[source.stem])
    assert (found["lost"] or found["before"])["at"][0]["line"] == marked(source, "lost")
    assert (found["survived"] or found["after"])["at"][0]["line"] == marked(source, "survives")


@pytest.mark.parametrize(("source", "build"), EACH_PATTERN)
def test_mended_pattern_is_safe(crash, source, build):
    done = crash(source, *build, "-DMENDED", "--model=px86", "--model=tso-bep", "--crashes=2")
    assert [result["verdict"] for result in done.results] == ["safe", "safe"]
    assert done.returncode == 0
