"""TLC's random behaviours of MOD, through the C library."""

from perdure.evidence.settings import BaseSettings, Count
from perdure.evidence.task import Evidence, Strength, Task
from perdure.mod.replay import replay


class Settings(BaseSettings):
    seed: int
    count: Count


def check(task: Task[Settings]) -> Evidence:
    seed, count = task.settings.seed, task.settings.count
    covered, divergence = replay(task.root, seed=seed, count=count, timeout=task.timeout)
    return Evidence(Strength.SAMPLED, covered, divergence)
