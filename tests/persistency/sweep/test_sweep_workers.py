import multiprocessing
import os
import subprocess
import sys

import pytest

from perdure.errors import NoAnswerError
from perdure.persistency.sweep import workers

# A script, since workers must be able to import their work.
EACH_ITEM_KILLS_ONE_WORKER = """
import os
from pathlib import Path
from perdure.persistency.sweep import workers

def work(item):
    if not (tried := Path(item[0])).exists():
        tried.touch()
        os._exit(1)
    return item.upper()

if __name__ == "__main__":
    items = enumerate(letter * 1_000_000 for letter in "abcde")
    for number, text in sorted(workers.local(work, items, 2)):
        print(number, text[0], len(text))
"""


def test_deaths_among_items_longer_than_a_pipe(write, tmp_path):
    command = [sys.executable, write(EACH_ITEM_KILLS_ONE_WORKER, "deaths.py")]
    output = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=120)
    assert output.splitlines() == [f"{n} {letter} 1000000" for n, letter in enumerate("ABCDE")]


def test_an_item_that_kills_every_worker():
    with pytest.raises(NoAnswerError, match="keep dying"):
        list(workers.local(os._exit, [(0, 1)], 2))


def test_a_failure_reaches_the_caller_and_ends_the_workers():
    with pytest.raises(ValueError, match="'x'"):
        list(workers.local(int, enumerate("12x45"), 2))
    assert not multiprocessing.active_children()
