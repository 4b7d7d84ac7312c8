"""TLC on the HOPS design, with any counterexample told in the design's words.

Settings: `variant`; `constants`, as for the check `tlc`; `properties` and `invariants`, to check
in place of the file's; `test`, a litmus test that must show the same fault on the C machine.
"""

import re
from dataclasses import replace

from perdure.evidence.claim import merged
from perdure.evidence.task import Evidence, Strength, Task
from perdure.evidence.tlc import configuration, search
from perdure.hops.checks import hops_outcomes
from perdure.hops.words import Narrator
from perdure.report.english import counted
from perdure.tools import tla

_GOALS = ("properties", "invariants")


def _configuration(task: Task, variant: str) -> tuple[str, dict[str, str]]:
    settings = merged(task.settings, {"constants": {"Variant": tla.expression(variant)}})
    config, values = configuration(replace(task, settings=settings))
    if goals := [
        f"{kind.upper()} {' '.join(settings[kind])}\n" for kind in _GOALS if kind in settings
    ]:
        config = re.sub(r"^(PROPERTIES|INVARIANTS) .*\n", "", config, flags=re.M) + "".join(goals)
    return config, values


def _bounds(values: dict[str, str]) -> str:
    locations = int(values["PersistentLocs"]) + int(values["VolatileLocs"])
    features = {
        "false sharing": values["LineSize"] != "1",
        "evictions": values["Evictions"] == "TRUE",
        "write queues": values["WriteQueue"] == "TRUE",
        "migration": values["Migration"] == "TRUE",
        "threads in turn": values["Narrow"] == "TRUE",
    }
    writes = "stores" if "store" in values["Writes"] else "atomic stores"
    sizes = f"{values['Threads']} threads, {locations} locations, {values['MaxStores']} {writes}"
    return ", ".join([sizes, *(name for name, is_on in features.items() if is_on)])


def _story(violation: str, trace: list[str], values: dict[str, str]) -> str:
    states = [state for state in map(tla.parse_state, trace) if state]
    narrator = Narrator(int(values["PersistentLocs"]), int(values["LineSize"]))
    fault = None
    if re.search("NoDeadlock|NoCircularWait|Temporal", violation):
        fault = narrator.endless_wait(states[-1])
    elif "Action property" in violation:
        fault = narrator.premature_write(states)
    steps = narrator.steps(states)
    summary = (
        f"{fault or ' '.join(violation.split()).rstrip('.')}, in {counted(len(steps), 'step')}"
    )
    return "\n".join([summary, *(f"{n:3}. {step}" for n, step in enumerate(steps, 1))])


def check(task: Task) -> Evidence:
    variant = task.settings.get("variant", "repaired")
    config, values = _configuration(task, variant)
    report = search(task, task.file.with_suffix(".tla"), config)
    bounds = f"{_bounds(values)}; {report.states:,} states"
    if report.violation is None:
        return Evidence(Strength.BOUNDED, bounds)
    story = _story(report.violation, report.trace, values)
    if test := task.settings.get("test"):
        story += f"\n\n{hops_outcomes.demonstration(task, task.root / test, variant)}"
    return Evidence(Strength.BOUNDED, bounds, story)
