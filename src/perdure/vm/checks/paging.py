"""The C paging policies have a property in seeded random cases."""

import time
from random import Random

from perdure.errors import TimeLimitError
from perdure.evidence.settings import BaseSettings, Count, require_known
from perdure.evidence.task import Evidence, Strength, Task
from perdure.tools import process
from perdure.vm import library
from perdure.vm.paging import properties


class Settings(BaseSettings):
    property: str  # a function of perdure.vm.paging.properties
    cases: Count
    bounds: str  # what the cases are

    def __post_init__(self) -> None:
        require_known("property", [self.property], properties.PROPERTIES)


def check(task: Task[Settings]) -> Evidence:
    deadline = time.monotonic() + task.timeout
    c = library.load(task.root)
    bounds = f"{task.settings.cases:,} {task.settings.bounds}"
    for seed in range(task.settings.cases):
        process.check_stop()
        if time.monotonic() > deadline:
            raise TimeLimitError(f"only {seed:,} cases were tried within {task.timeout:g} s")
        try:
            properties.PROPERTIES[task.settings.property](c, Random(seed))
        except properties.Violation as violation:
            return Evidence(Strength.SAMPLED, bounds, f"seed {seed}: {violation}")
    return Evidence(Strength.SAMPLED, bounds)
