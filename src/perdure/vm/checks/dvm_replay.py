"""TLC's random behaviours of the IOMMU and the kernel, replayed step by step on the C model."""

from functools import partial
from itertools import product

from perdure.errors import NoAnswerError
from perdure.evidence.settings import BaseSettings, Count, Names
from perdure.evidence.task import Evidence, Strength, Task
from perdure.tools import behaviours, tla
from perdure.tools.replay import Replay
from perdure.tools.tlc_config import Configuration
from perdure.vm import library
from perdure.vm.dvm import replay


class Settings(BaseSettings):
    designs: Names  # each is simulated with each protocol
    protocols: Names
    behaviours: Count  # of each pair
    length: Count


def check(task: Task[Settings]) -> Evidence:
    c, result = library.load(task.root), Replay()
    for design, protocol in product(task.settings.designs, task.settings.protocols):
        constants = {"Design": tla.expression(design), "Variant": tla.expression(protocol)}
        simulated = behaviours.simulate(
            task.file.with_suffix(".tla"),
            str(Configuration.read(task.file, constants)),
            seed=1,
            count=task.settings.behaviours,
            length=task.settings.length,
            specs=task.root / "specs" / "tla",
            timeout=task.timeout,
        )
        if result.diverges(simulated, partial(replay.follow, c, design)):
            return Evidence(
                Strength.SAMPLED, f"{result.behaviours:,} behaviours", result.divergence
            )
    if not (accesses := result.taken["access"]):
        raise NoAnswerError("no behaviour gets as far as an access")
    bounds = f"{result.behaviours:,} behaviours of {result.steps:,} steps in all"
    return Evidence(Strength.SAMPLED, f"{bounds}, with {accesses:,} accesses")
