"""TLC's random behaviours of the IOMMU and the kernel, replayed step by step on the C model.

Settings: `designs` and `protocols`, each pair of which is simulated; `behaviours` and `length`,
how many of each and how long.
"""

from dataclasses import replace
from itertools import product

from perdure.errors import NoAnswerError
from perdure.evidence import tlc
from perdure.evidence.task import Evidence, Strength, Task
from perdure.tools import behaviours, tla
from perdure.vm.dvm import library, replay


def check(task: Task) -> Evidence:
    c = library.load(task.root)
    count = steps = accesses = 0
    for design, protocol in product(task.settings["designs"], task.settings["protocols"]):
        constants = {"Design": tla.expression(design), "Variant": tla.expression(protocol)}
        config, _ = tlc.configuration(replace(task, settings={"constants": constants}))
        for behaviour in behaviours.simulate(
            task.file.with_suffix(".tla"),
            config,
            seed=1,
            count=task.settings["behaviours"],
            length=task.settings["length"],
            specs=task.root / "specs" / "tla",
            timeout=task.timeout,
        ):
            count, steps = count + 1, steps + len(behaviour) - 1
            accesses += sum(state["step"][0] == "access" for state in behaviour)
            if difference := replay.difference(c, design, behaviour):
                return Evidence(Strength.SAMPLED, f"{count:,} behaviours", difference)
    if not accesses:
        raise NoAnswerError("no behaviour gets as far as an access")
    bounds = f"{count:,} behaviours of {steps:,} steps in all, with {accesses:,} accesses"
    return Evidence(Strength.SAMPLED, bounds)
