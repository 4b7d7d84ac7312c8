"""TLC's random behaviours of MOD, through the C library. Settings: `seed` and `count`."""

from perdure.evidence.task import Evidence, Strength, Task
from perdure.mod.replay import replay


def check(task: Task) -> Evidence:
    seed, count = task.settings["seed"], task.settings["count"]
    tally = replay(task.root, seed=seed, count=count, timeout=task.timeout)
    return Evidence(Strength.SAMPLED, str(tally), tally.mismatch)
