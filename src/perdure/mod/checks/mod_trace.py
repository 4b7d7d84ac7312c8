"""The trace checker, on runs of the claim's C file with the MOD library."""

from perdure.evidence.settings import BaseSettings, Names
from perdure.evidence.task import Evidence, Strength, Task
from perdure.mod import build, rules, trace
from perdure.mod.rules import Rules


class Settings(BaseSettings):
    scenarios: Names  # to prepare and run
    rules: Rules


def check(task: Task[Settings]) -> Evidence:
    program = build.traced(task.root, [task.file], task.scratch / "program", task.timeout)
    events = commits = 0
    found: list[str] = []
    for name in task.settings.scenarios:
        runs = [[phase, name, "flush"] for phase in ("prepare", "run")]
        file = task.scratch / f"{name}.trace"
        file.write_bytes(build.record(program, runs, task.timeout))
        verdict = rules.check(trace.read(file), task.settings.rules)
        events, commits = events + verdict.events, commits + verdict.commits
        found += [str(each).replace(f"{task.scratch}/", "") for each in verdict.violations]
    return Evidence(
        Strength.SAMPLED, f"{commits:,} commits, {events:,} events", "\n".join(found) or None
    )
