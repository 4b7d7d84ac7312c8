"""Alloy looks for a counterexample to an assertion, and for an instance that meets its premises.

Settings: `assertion` and `witness`, names in the claim's file (an assertion that is to be refuted
needs no witness); `scope`, what follows `for`, and `bounds`, a description, in both of which {name}
stands for the setting of that name.
"""

from perdure.claims.evidence import Evidence, Strength, Task
from perdure.errors import NoAnswerError
from perdure.tools import alloy


def check(task: Task) -> Evidence:
    settings = task.settings
    scope, bounds = (settings[name].format_map(settings) for name in ("scope", "bounds"))
    commands = [f"check {settings['assertion']} for {scope}"]
    if not task.wants_counterexample:
        commands.append(f"run {settings['witness']} for {scope}")
    counterexamples, *witnesses = alloy.solve(
        task.file, commands, specs=task.root / "specs" / "alloy", timeout=task.timeout
    )
    if counterexamples:
        summary = f"{settings['assertion']} is false within {bounds}"
        return Evidence(Strength.BOUNDED, bounds, f"{summary}\n\n{alloy.show(counterexamples[0])}")
    if not all(witnesses):
        raise NoAnswerError(f"nothing within the scope meets `{settings['witness']}`")
    return Evidence(Strength.BOUNDED, bounds)
