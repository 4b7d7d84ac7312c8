"""Every mutant of a model gets some test wrong, unless the claim says why it is equivalent.

Settings: `engine`, which runs the file; `models`; `tests`, folders of litmus tests, in the order in
which to try them; `start` and `end`, text that bounds the part to mutate; `equivalent`, a table of
reasons by mutant; `only`, to try just the mutants whose names hold this text.
"""

import json
import sys
from itertools import product
from pathlib import Path
from typing import Any

from perdure.errors import NoAnswerError, TimeLimitError
from perdure.evidence.faults import edited_copy
from perdure.evidence.task import Evidence, Strength, Task
from perdure.persistency.checks import mutants
from perdure.tools import process

_SECONDS = 180  # a mutant that takes this long has hung
_BROKEN = "stops the engine"


def _states(task: Task, root: Path, model: str, tests: str) -> list[Any] | None:
    """In a process of its own, since a mutant in C may crash."""
    arguments = [tests, "--model", model, "--engine", task.settings["engine"], "--root", str(root)]
    command = [sys.executable, "-m", "perdure", "litmus", *arguments, "--json", "--jobs", "1"]
    try:
        done = process.run(command, cwd=task.root, timeout=min(_SECONDS, task.timeout))
    except TimeLimitError:
        return None
    found = json.loads(done.stdout)["tests"] if done.stdout else []
    return [test["states"] for test in found] if any(test["states"] for test in found) else None


def check(task: Task) -> Evidence:
    settings = task.settings
    runs = [(model, tests) for tests, model in product(settings["tests"], settings["models"])]
    expected = {run: _states(task, task.root, *run) for run in runs}
    if not all(states and None not in states for states in expected.values()):
        raise NoAnswerError(f"{settings['engine']} does not answer the tests with no mutation")

    def fate(mutant: mutants.Mutant) -> str | None:
        with process.scratch() as folder:
            root = edited_copy(task.root, (), folder)
            (root / task.file.relative_to(task.root)).write_text(mutant.text, "utf-8")
            for run in runs:
                if (states := _states(task, root, *run)) != expected[run]:
                    return "killed" if states else _BROKEN
        return None

    every = mutants.of(task.file, settings.get("start", ""), settings.get("end", ""))
    tried = [mutant for mutant in every if settings.get("only", "") in mutant.becomes]
    fates = list(process.in_parallel(fate, tried, task.workers))
    survivors = [mutant for mutant, found in zip(tried, fates, strict=True) if not found]
    reasons = settings.get("equivalent", {})
    faults = [f"line {m.line} survives: {m.becomes}" for m in survivors if m.becomes not in reasons]
    if "only" not in settings:
        stale = set(reasons) - {mutant.becomes for mutant in survivors}
        faults += [f"no such mutant survives: {name}" for name in sorted(stale)]
    bounds = (
        f"{len(tried)} mutants: {fates.count('killed')} give wrong states,"
        f" {fates.count(_BROKEN)} stop the engine, {len(survivors)} are equivalent"
    )
    rows = [[str(m.line), m.becomes, reasons.get(m.becomes, "")] for m in survivors]
    table = [["line", "survivor", "why it is equivalent"], *rows] if rows else []
    return Evidence(Strength.SAMPLED, bounds, "\n".join(faults) or None, table)
