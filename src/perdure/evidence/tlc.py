"""TLC on the claim's configuration file."""

import contextlib
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from perdure.errors import NoAnswerError, TimeLimitError
from perdure.evidence.inputs import modules
from perdure.evidence.settings import BaseSettings, placeholders, require_known
from perdure.evidence.task import Evidence, Strength, Task
from perdure.report.english import counted
from perdure.tools import tlc
from perdure.tools.tlc_config import Configuration

Constants = dict[str, bool | int | str]  # in place of the values that the file assigns


class Settings(BaseSettings):
    bounds: str  # a description, in which {Name} stands for a constant
    module: str = ""  # the one to check, by default named as the file is
    constants: Constants = {}
    violates: str = ""  # what a counterexample's first line must contain

    def match(self, file: Path) -> None:
        named = [*self.constants, *placeholders(self.bounds)]
        require_known("constant", named, Configuration.read(file, {}).constants)

    def module_beside(self, file: Path) -> Path:
        return file.with_name(f"{self.module or file.stem}.tla")

    def inputs(self, root: Path, file: Path) -> Iterable[Path]:
        return modules(self.module_beside(file), root / "specs" / "tla")


def search(task: Task[object], module: Path, config: Configuration) -> tlc.Report:
    """TLC, with a shortest counterexample, which only a search by one worker is sure to find.

    An unexpected violation is therefore sought again. If that runs out of time, the first stands.
    """
    checks_deadlock = config.sections.get("CHECK_DEADLOCK") == "TRUE"
    if not (checks_deadlock or {"INVARIANT", "PROPERTY"} & config.sections.keys()):
        hint = "name an INVARIANT or a PROPERTY, or say CHECK_DEADLOCK TRUE"
        raise NoAnswerError(f"{task.file.name} checks no property", hint=hint)
    specs = task.root / "specs" / "tla"
    run = partial(
        tlc.check, module, str(config), specs=specs, timeout=task.timeout, is_brief=not task.is_deep
    )
    workers = 1 if task.wants_counterexample else task.workers
    report = run(workers=workers)
    if report.violation and workers > 1:
        with contextlib.suppress(TimeLimitError):
            return run(workers=1)
    return report


def extent(report: tlc.Report, config: Configuration) -> str:
    """How much TLC searched, and what that rests on."""
    text = f"{report.states:,} states"
    if merging := [keyword for keyword in ("SYMMETRY", "VIEW") if keyword in config.sections]:
        text += f" under {' and '.join(merging)}"
    if not report.violation:
        text += f", collision chance {report.collision_chance:.1e}"
    return text


def check(task: Task[Settings]) -> Evidence:
    config = Configuration.read(task.file, task.settings.constants)
    report = search(task, task.settings.module_beside(task.file), config)
    bounds = f"{task.settings.bounds.format_map(config.constants)}; {extent(report, config)}"
    if report.violation is None:
        return Evidence(Strength.BOUNDED, bounds)

    violation = " ".join(report.violation.split()).rstrip(".:")
    if task.wants_counterexample and task.settings.violates not in violation:
        raise NoAnswerError(f"expected TLC to refute {task.settings.violates}, but: {violation}")
    summary = f"{violation} in {counted(max(len(report.trace) - 1, 0), 'step')}"
    return Evidence(Strength.BOUNDED, bounds, "\n\n".join([summary, *report.trace]))
