import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from perdure.evidence.claim import Edit
from perdure.evidence.faults import edited_copy

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


_ENVIRONMENT = dict(os.environ)  # before any test changes it


@cache
def _missing_tools():
    command = [sys.executable, "-m", "perdure", "doctor"]
    doctor = subprocess.run(command, env=_ENVIRONMENT, capture_output=True, text=True)
    return re.findall(r"^MISSING .*?: (.+)", doctor.stdout, re.M)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A test that fails for want of a tool is skipped. `make test` then ends with no answer."""
    report = yield
    if report.failed:
        said = " ".join(f"{report.longreprtext} {report.capstdout} {report.capstderr}".split())
        for cause in _missing_tools():
            if cause in said:
                report.outcome, report.longrepr = "skipped", (str(item.path), 0, cause)
    return report


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture
def perdure(tmp_path):
    """Runs the command as a user would, in the test's own folder."""

    def run(*arguments, **options):
        options = {"cwd": tmp_path, "timeout": 900, **options}
        command = [sys.executable, "-m", "perdure", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        print(done.stdout, done.stderr)  # shown if the test fails
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def write(tmp_path):
    """Saves a file in the test's own folder, and returns its name."""

    def save(content, name="test.litmus"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return save


@pytest.fixture
def plant(root, tmp_path):
    """Copies the sources to the test's own folder, with the one `old` in a file replaced."""
    return lambda file, old, new: edited_copy(root, [Edit(file, old, new)], tmp_path)


@pytest.fixture
def script(tmp_path):
    """Makes a shell script to stand in for a tool, and returns its path."""

    def make(body, name="tool"):
        path = tmp_path / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return str(path)

    return make
