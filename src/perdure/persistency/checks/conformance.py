"""A folder holds exactly the tests that `perdure compare tso-bep variants` writes."""

from perdure.evidence.settings import BaseSettings, Count
from perdure.evidence.task import Evidence, Strength, Task
from perdure.persistency import synthesis
from perdure.persistency.checks import suite


class Settings(BaseSettings):
    events: Count  # the most in a test


def check(task: Task[Settings]) -> Evidence:
    pairs = synthesis.pairs("tso-bep", synthesis.VARIANTS, is_x86=False, root=task.root)
    differences = synthesis.differences(pairs, False, task.settings.events, suite.options(task))
    made = {name: text for difference in differences for name, text in difference.tests.items()}
    kept = {path.stem: path.read_text("utf-8") for path in task.file.glob("*.litmus")}
    wrong = sorted(name for name in made | kept if made.get(name) != kept.get(name))
    return Evidence(
        Strength.BOUNDED,
        f"{task.settings.events} events; {len(made)} tests",
        f"these tests are missing, stale or altered: {', '.join(wrong)}" if wrong else None,
    )
