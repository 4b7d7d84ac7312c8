"""Coq accepts the claim's file, and the named theorems rest on no assumption.

Settings: `theorems`, named as they would be after importing the file; `bounds`, what they range
over; `coqchk`, whether the independent checker rechecks the file and its imports.

A canary sets `breaks` to the proof that its edits must stop, as `FILE.lemma`. A claim that
expects a counterexample sets `refutes` to true: its theorems are then the counterexample.
"""

import re
from pathlib import Path

from perdure.errors import BadInputError, NoAnswerError, Place
from perdure.evidence.claim import Claim
from perdure.evidence.task import Evidence, Strength, Task
from perdure.tools.coq import Development, RejectedError

_CLOSED = "Closed under the global context"
_NAME = re.compile(r"[A-Za-z_][\w']*(\.[A-Za-z_][\w']*)*")


def _theorems(task: Task) -> list[str]:
    names = task.settings.get("theorems")
    if not (names and isinstance(names, list) and all(_NAME.fullmatch(str(n)) for n in names)):
        raise BadInputError("a claim's `theorems` must list names", Place(str(task.file)))
    return names


def _fault(task: Task, development: Development, file: str) -> str | None:
    """Why the theorems are not proved, if they are not."""
    theorems = _theorems(task)
    # One tuple, so that the lemmas that the theorems share are traversed once.
    audit = f"Definition audited := ({', '.join(f'@{name}' for name in theorems)})."
    try:
        assumptions = development.ask(file, f"{audit} Print Assumptions audited.")
        if _CLOSED not in assumptions.splitlines():
            assumed = ", ".join(re.findall(r"^([\w'.]+)(?: |$)", assumptions, re.M))
            return f"the proof assumes {assumed}\n{assumptions}"
        if task.settings.get("coqchk"):
            summary = development.recheck(file)
            if assumed := ", ".join(re.findall(r"\bPerdure\.[\w'.]+", summary)):
                return f"coqchk finds that the files assume {assumed}\n{summary}"
    except RejectedError as rejection:
        return str(rejection)
    return None


def _canary_fault(task: Task, development: Development, file: str) -> str | None:
    stem, _, proof = task.settings.get("breaks", "").partition(".")
    try:
        holders = [name for name in development.needs(file) if Path(name).stem == stem]
        if not (holders and proof):
            cause = "a canary's `breaks` must be `FILE.lemma`, in this file or one that it imports"
            raise BadInputError(cause, Place(f"coq/{file}"))
        development.check_alone(holders[0])
    except RejectedError as rejection:
        if rejection.proof == proof and Path(rejection.place.file).stem == stem:
            return str(rejection)
        fault: str | None = str(rejection)
    else:
        fault = _fault(task, development, file)
    if fault:
        raise NoAnswerError(f"expected the proof of `{proof}` to fail, but {fault}")
    return None


def check(task: Task) -> Evidence:
    if not task.file.is_relative_to(task.root / "coq"):
        raise BadInputError("a proof must be under coq/", Place(str(task.file)))
    file = task.file.relative_to(task.root / "coq").as_posix()
    development = Development(task.root, task.timeout, task.workers)
    bounds = task.settings.get("bounds", "for every run")
    if task.settings.get("coqchk"):
        bounds += "; rechecked by coqchk"

    if not task.wants_counterexample:
        return Evidence(Strength.PROVED, bounds, _fault(task, development, file))
    if not task.settings.get("refutes"):
        return Evidence(Strength.PROVED, bounds, _canary_fault(task, development, file))
    if fault := _fault(task, development, file):
        raise NoAnswerError(f"the refutation is not proved: {fault}")
    theorems = _theorems(task)
    statements = development.ask(file, " ".join(f"Check @{name}." for name in theorems))
    return Evidence(Strength.PROVED, bounds, f"proved as {', '.join(theorems)}\n{statements}")


def inputs(root: Path, claim: Claim) -> list[Path]:
    return [root / "coq"]
