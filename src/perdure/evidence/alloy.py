"""Alloy looks for a counterexample to an assertion, and for an instance that meets its premises.

Settings: `assertion` and `witness`, names in the claim's file (there may be a list of witnesses,
and an assertion that is to be refuted needs none); `scope`, what follows `for`, and `bounds`, a
description, in both of which {name} stands for the setting of that name.
"""

from pathlib import Path

from perdure.errors import NoAnswerError
from perdure.evidence.claim import Claim
from perdure.evidence.inputs import modules
from perdure.evidence.task import Evidence, Strength, Task
from perdure.tools import alloy


def check(task: Task) -> Evidence:
    settings = task.settings
    scope, bounds = (settings[name].format_map(settings) for name in ("scope", "bounds"))
    named = [] if task.wants_counterexample else settings["witness"]
    names = [named] if isinstance(named, str) else named
    commands = [f"check {settings['assertion']} for {scope}"]
    commands += [f"run {name} for {scope}" for name in names]
    counterexamples, *witnesses = alloy.solve(
        task.file, commands, specs=task.root / "specs" / "alloy", timeout=task.timeout
    )
    if counterexamples:
        summary = f"{settings['assertion']} is false within {bounds}"
        return Evidence(Strength.BOUNDED, bounds, f"{summary}\n\n{alloy.show(counterexamples[0])}")
    for name, instances in zip(names, witnesses, strict=True):
        if not instances:
            raise NoAnswerError(f"nothing within the scope meets `{name}`")
    return Evidence(Strength.BOUNDED, bounds)


def inputs(root: Path, claim: Claim) -> set[Path]:
    return modules([root / claim.file], root / "specs" / "alloy", ".als")
