"""Every mutant of a model gets some test wrong, unless the claim says why it is equivalent."""

import json
import sys
import time
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any

from perdure.errors import NoAnswerError, TimeLimitError
from perdure.evidence.claim import Edit
from perdure.evidence.faults import edited_copy
from perdure.evidence.settings import BaseSettings, Names, require_known
from perdure.evidence.task import Evidence, Strength, Task
from perdure.persistency.checks import mutants
from perdure.persistency.models import ENGINES, MODELS
from perdure.tools import process

_SLOWDOWN = 10  # a mutant has hung if it takes this much longer than the model, and a minute more
_BROKEN = "stops the engine"


class Settings(BaseSettings):
    engine: str  # which runs the file
    models: Names
    tests: Names  # folders of litmus tests, in the order in which to try them
    start: str = ""  # this text and `end` bound the part to mutate
    end: str = ""
    equivalent: dict[str, str] = {}  # the reason for each mutant that survives
    only: str = ""  # tries just the mutants whose names hold this text

    def __post_init__(self) -> None:
        require_known("engine", [self.engine], ENGINES)
        require_known("model", self.models, MODELS)

    def inputs(self, root: Path, file: Path) -> Iterable[Path]:
        return [*super().inputs(root, file), *(root / folder for folder in self.tests)]


def _states(
    task: Task[Settings], root: Path, model: str, tests: str, seconds: float
) -> list[Any] | None:
    """In a process of its own, since a mutant in C may crash."""
    arguments = [tests, "--model", model, "--engine", task.settings.engine, "--root", str(root)]
    command = [sys.executable, "-m", "perdure", "litmus", *arguments, "--json", "--jobs", "1"]
    try:
        done = process.run(command, cwd=task.root, timeout=seconds)
    except TimeLimitError:
        return None
    found = json.loads(done.stdout)["tests"] if done.stdout else []
    return [test["states"] for test in found] if any(test["states"] for test in found) else None


def check(task: Task[Settings]) -> Evidence:
    settings, original = task.settings, task.file.read_text("utf-8")
    runs = [(model, tests) for tests, model in product(settings.tests, settings.models)]
    start = time.monotonic()
    expected = {run: _states(task, task.root, *run, task.timeout) for run in runs}
    seconds = 60 + _SLOWDOWN * (time.monotonic() - start)
    if not all(states and None not in states for states in expected.values()):
        raise NoAnswerError(f"{settings.engine} does not answer the tests with no mutation")

    def fate(mutant: mutants.Mutant) -> str | None:
        edit = Edit(str(task.file.relative_to(task.root)), original, mutant.text)
        with process.scratch() as folder:
            root = edited_copy(task.root, [edit], folder)
            for model, tests in runs:
                if (states := _states(task, root, model, tests, seconds)) != expected[model, tests]:
                    return "killed" if states else _BROKEN
        return None

    every = mutants.of(task.file, settings.start, settings.end)
    tried = [mutant for mutant in every if settings.only in mutant.becomes]
    if not tried:
        raise NoAnswerError(f"the chosen part of {task.file.name} has no mutant")
    fates = list(process.in_parallel(fate, tried, task.workers))
    survivors = [mutant for mutant, found in zip(tried, fates, strict=True) if not found]
    reasons = settings.equivalent
    faults = [f"line {m.line} survives: {m.becomes}" for m in survivors if m.becomes not in reasons]
    if not settings.only:
        stale = set(reasons) - {mutant.becomes for mutant in survivors}
        faults += [f"no such mutant survives: {name}" for name in sorted(stale)]
    bounds = (
        f"{len(tried)} mutants: {fates.count('killed')} give wrong states,"
        f" {fates.count(_BROKEN)} stop the engine, {len(survivors)} are equivalent"
    )
    rows = [[str(m.line), m.becomes, reasons.get(m.becomes, "")] for m in survivors]
    table = [["line", "survivor", "why it is equivalent"], *rows] if rows else []
    return Evidence(Strength.SAMPLED, bounds, "\n".join(faults) or None, table)
