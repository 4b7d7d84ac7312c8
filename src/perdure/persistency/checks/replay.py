"""Stock herd7, given a suite's files as they are, meets their expectations and agrees with C."""

from collections.abc import Iterable
from pathlib import Path

from perdure.errors import NoAnswerError
from perdure.evidence.task import Evidence, Task
from perdure.persistency.checks import suite
from perdure.persistency.engines import ask, herd7
from perdure.persistency.engines.comparison import compared


class Settings(suite.Selection):
    config: str  # herd7's .cfg file

    def inputs(self, root: Path, file: Path) -> Iterable[Path]:
        return [*super().inputs(root, file), (root / self.config).parent]


def check(task: Task[Settings]) -> Evidence:
    questions = suite.questions(task)
    files = [question.test.file for question in questions]
    blocks = herd7.run(["-conf", task.settings.config, *files], task.root, task.timeout)
    if [block.name for block in blocks] != [question.test.name for question in questions]:
        raise NoAnswerError(f"herd7 answered {len(blocks)} of {len(questions)} tests")

    comparisons = []
    natives = ask("native", [q.bounded() for q in questions], suite.options(task))
    for question, block, native in zip(questions, blocks, natives, strict=True):
        outcomes = herd7.outcomes(question, [str(key) for key in question.probed], block)
        if outcomes.observation != block.observation:
            raise NoAnswerError(f"herd7 reads the condition of {block.name} differently")
        answers = {"herd7": outcomes, "native": native}
        comparisons.append(compared(question, answers, suite.options(task)))
    return suite.evidence(comparisons)
