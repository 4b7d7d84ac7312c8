"""TLC's random behaviours of the IOMMU and the kernel, replayed step by step on the C model."""

from itertools import product

from perdure.errors import NoAnswerError
from perdure.evidence.settings import BaseSettings, Count, Names
from perdure.evidence.task import Evidence, Strength, Task
from perdure.tools import behaviours, tla
from perdure.tools.tlc_config import Configuration
from perdure.vm.dvm import library, replay


class Settings(BaseSettings):
    designs: Names  # each is simulated with each protocol
    protocols: Names
    behaviours: Count  # of each pair
    length: Count


def check(task: Task[Settings]) -> Evidence:
    c = library.load(task.root)
    count = steps = accesses = 0
    for design, protocol in product(task.settings.designs, task.settings.protocols):
        constants = {"Design": tla.expression(design), "Variant": tla.expression(protocol)}
        for behaviour in behaviours.simulate(
            task.file.with_suffix(".tla"),
            str(Configuration.read(task.file, constants)),
            seed=1,
            count=task.settings.behaviours,
            length=task.settings.length,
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
