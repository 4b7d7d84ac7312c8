"""TLC on the claim's configuration file.

Settings: `module`, the one to check, by default named as the file is; `constants`, which replace
values that the file assigns; `bounds`, a description in which {Name} stands for a constant;
`violates`, which a counterexample's first line must contain.
"""

import contextlib
import re
from functools import partial
from pathlib import Path

from perdure.errors import BadInputError, NoAnswerError, Place, TimeLimitError
from perdure.evidence.claim import Claim
from perdure.evidence.inputs import modules
from perdure.evidence.task import Evidence, Strength, Task
from perdure.report.english import counted
from perdure.tools import tlc

_ASSIGNMENT = re.compile(r"^([ \t]*(?:CONSTANTS?[ \t]+)?)(\w+)[ \t]*=[ \t]*(.*?)[ \t]*$", re.M)


def configuration(task: Task) -> tuple[str, dict[str, str]]:
    """The file's text with the claim's constants in it, and the value of every constant."""
    text = task.file.read_text("utf-8")
    values = {name: value for _, name, value in _ASSIGNMENT.findall(text)}
    for name, value in task.settings.get("constants", {}).items():
        if name not in values:
            raise BadInputError(f"no constant `{name}` is assigned here", Place(str(task.file)))
        values[name] = str(value).upper() if isinstance(value, bool) else str(value)
    return _ASSIGNMENT.sub(lambda m: f"{m[1]}{m[2]} = {values[m[2]]}", text), values


def search(task: Task, module: Path, config: str) -> tlc.Report:
    """TLC, with a shortest counterexample, which only a search by one worker is sure to find.

    An unexpected violation is therefore sought again. If that runs out of time, the first stands.
    """
    specs = task.root / "specs" / "tla"
    run = partial(
        tlc.check, module, config, specs=specs, timeout=task.timeout, is_brief=not task.is_deep
    )
    workers = 1 if task.wants_counterexample else task.workers
    report = run(workers=workers)
    if report.violation and workers > 1:
        with contextlib.suppress(TimeLimitError):
            return run(workers=1)
    return report


def check(task: Task) -> Evidence:
    config, values = configuration(task)
    module = task.file.with_name(f"{task.settings.get('module', task.file.stem)}.tla")
    report = search(task, module, config)
    bounds = f"{task.settings['bounds'].format_map(values)}; {report.states:,} states"
    if report.violation is None:
        return Evidence(Strength.BOUNDED, bounds)

    violation = " ".join(report.violation.split()).rstrip(".:")
    if task.wants_counterexample and task.settings.get("violates", "") not in violation:
        raise NoAnswerError(f"expected TLC to refute {task.settings['violates']}, but: {violation}")
    summary = f"{violation} in {counted(max(len(report.trace) - 1, 0), 'step')}"
    return Evidence(Strength.BOUNDED, bounds, "\n\n".join([summary, *report.trace]))


def inputs(root: Path, claim: Claim) -> set[Path]:
    file = root / claim.file
    first = [file.with_name(f"{layer.get('module', file.stem)}.tla") for layer in claim.layers]
    return modules(first, root / "specs" / "tla", ".tla")
