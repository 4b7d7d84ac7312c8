"""The claim's file, a C program, is built with the virtual-memory model and finds nothing wrong.

It prints what it covered, or else exits with 1 and prints what it found.
"""

from perdure.errors import NoAnswerError
from perdure.evidence.settings import BaseSettings
from perdure.evidence.task import Evidence, Strength, Task
from perdure.tools import cc, process


class Settings(BaseSettings):
    arguments: list[int | str]
    finds: str = ""  # what a counterexample must contain


def check(task: Task[Settings]) -> Evidence:
    # A counterexample comes early, so optimising would take longer than it saves.
    model = cc.Part(["vm/*.c"], ["-std=c11", "-O0" if task.wants_counterexample else "-O1"])
    program = cc.build([task.file, *model.arguments(task.root)], task.scratch / "run", task.timeout)

    done = process.run([program, *map(str, task.settings.arguments)], timeout=task.timeout)
    said = done.stdout.strip()
    if done.returncode not in (0, 1) or not said:
        raise process.failure(task.file.name, done)
    if done.returncode == 0:
        return Evidence(Strength.SAMPLED, said)
    if task.wants_counterexample and task.settings.finds not in said:
        raise NoAnswerError(f"expected to find that {task.settings.finds}, but {said}")
    return Evidence(Strength.SAMPLED, "runs up to the first fault", said)
