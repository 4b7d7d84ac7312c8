import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
