"""Coq accepts the claim's file, and the named theorems rest on no assumption."""

import re
from collections.abc import Iterable
from pathlib import Path

from perdure.errors import BadInputError, NoAnswerError, Place
from perdure.evidence.settings import BaseSettings, Names
from perdure.evidence.task import Evidence, Strength, Task
from perdure.tools.coq import Development, RejectedError

_NAME = re.compile(r"[A-Za-z_][\w']*(\.[A-Za-z_][\w']*)*")


class Settings(BaseSettings):
    theorems: Names  # as they would be named after importing the file
    bounds: str = "for every run"  # what they range over
    coqchk: bool = False  # whether the independent checker rechecks the file and its imports
    breaks: str = ""  # for a canary: the proof that its edits must stop, as `FILE.lemma`
    refutes: bool = False  # whether the theorems are the counterexample that the claim expects

    def __post_init__(self) -> None:
        for name in self.theorems:
            if not _NAME.fullmatch(name):
                raise ValueError(f"`{name}` is not the name of a theorem")

    def inputs(self, root: Path, file: Path) -> Iterable[Path]:
        return [root / "coq"]


def _fault(task: Task[Settings], development: Development, file: str) -> str | None:
    """Why the theorems are not proved, if they are not."""
    try:
        if assumptions := development.assumptions(file, task.settings.theorems):
            assumed = ", ".join(re.findall(r"^([\w'.]+)(?: |$)", assumptions, re.M))
            return f"the proof assumes {assumed}\n{assumptions}"
        if task.settings.coqchk and (names := development.recheck(file)):
            return f"coqchk finds that the files assume {', '.join(names)}"
    except RejectedError as rejection:
        return str(rejection)
    return None


def _canary_fault(task: Task[Settings], development: Development, file: str) -> str | None:
    stem, _, proof = task.settings.breaks.partition(".")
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


def check(task: Task[Settings]) -> Evidence:
    if not task.file.is_relative_to(task.root / "coq"):
        raise BadInputError("a proof must be under coq/", Place(str(task.file)))
    file = task.file.relative_to(task.root / "coq").as_posix()
    development = Development(task.root, task.timeout, task.workers)
    bounds = task.settings.bounds
    if task.settings.coqchk:
        bounds += "; rechecked by coqchk"

    if not task.wants_counterexample:
        return Evidence(Strength.PROVED, bounds, _fault(task, development, file))
    if not task.settings.refutes:
        return Evidence(Strength.PROVED, bounds, _canary_fault(task, development, file))
    if fault := _fault(task, development, file):
        raise NoAnswerError(f"the refutation is not proved: {fault}")
    theorems = task.settings.theorems
    statements = development.ask(file, " ".join(f"Check @{name}." for name in theorems))
    return Evidence(Strength.PROVED, bounds, f"proved as {', '.join(theorems)}\n{statements}")
