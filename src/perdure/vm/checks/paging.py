"""The C paging policies have a property in seeded random cases.

Settings: `property`, a function of perdure.vm.paging.properties; `cases`, how many; `bounds`, what
they are.
"""

import time
from random import Random

from perdure.errors import TimeLimitError
from perdure.evidence.task import Evidence, Strength, Task
from perdure.tools import process
from perdure.vm.paging import library, properties


def check(task: Task) -> Evidence:
    deadline = time.monotonic() + task.timeout
    c = library.load(task.root)
    bounds = f"{task.settings['cases']:,} {task.settings['bounds']}"
    for seed in range(task.settings["cases"]):
        process.check_stop()
        if time.monotonic() > deadline:
            raise TimeLimitError(f"only {seed:,} cases were tried within {task.timeout:g} s")
        try:
            properties.PROPERTIES[task.settings["property"]](c, Random(seed))
        except properties.Violation as violation:
            return Evidence(Strength.SAMPLED, bounds, f"seed {seed}: {violation}")
    return Evidence(Strength.SAMPLED, bounds)
