"""A folder of litmus tests meets its expectations, with the same states in every engine."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from perdure.errors import BadInputError, Place
from perdure.evidence.inputs import of_engines
from perdure.evidence.settings import BaseSettings, Names, require_known
from perdure.evidence.task import Evidence, Example, Strength, Task
from perdure.persistency.engines import Options
from perdure.persistency.engines.comparison import Comparison, compare
from perdure.persistency.litmus import layout, parser
from perdure.persistency.litmus.question import Question
from perdure.persistency.models import ENGINES, MODELS
from perdure.report.english import counted


class Selection(BaseSettings, kw_only=True):
    model: str | None = None  # by default each test's own
    only: list[str] = []  # the names of the tests to run

    def __post_init__(self) -> None:
        require_known("model", [self.model] if self.model else [], MODELS)


class Settings(Selection):
    engines: Names
    table: bool = False  # whether to show each engine's result for each test

    def __post_init__(self) -> None:
        super().__post_init__()
        require_known("engine", self.engines, ENGINES)

    def inputs(self, root: Path, file: Path) -> Iterable[Path]:
        return of_engines(root, self.engines)


class Violation(NamedTuple):
    comparison: Comparison
    description: str


def questions(task: Task[Selection]) -> list[Question]:
    tests = {path.stem: path for path in sorted(task.file.rglob("*.litmus"))}
    names = task.settings.only or list(tests)
    if not names or not set(names) <= set(tests):
        cause = f"no test here is named {', '.join(set(names) - set(tests)) or 'anything'}"
        raise BadInputError(cause, Place(str(task.file)))
    return [Question(parser.load(tests[name]), task.settings.model) for name in names]


def options(task: Task[object]) -> Options:
    return Options(task.root, task.timeout, jobs=task.workers)


def first_violation(comparisons: Iterable[Comparison]) -> Violation | None:
    """An engine with no answer leaves the others to be compared, but then nothing passes."""
    errors = []
    for comparison in comparisons:
        if violations := comparison.violations():
            return Violation(comparison, "\n".join(violations))
        errors += comparison.errors
        errors += comparison.doubts() if comparison.question.expectation else []
    if errors:
        raise errors[0]
    return None


def _row(comparison: Comparison) -> list[str]:
    question, found = comparison.question, comparison.found
    results = [found[name].summary if name in found else "no answer" for name in comparison.answers]
    return [question.test.name, str(question.expectation or ""), *results]


def evidence(comparisons: Sequence[Comparison], with_table: bool = False) -> Evidence:
    violation = first_violation(comparisons)
    states = sum(len(c.outcomes.states) for c in comparisons if c.outcomes)
    drawn = [violation.comparison] if violation else []
    table = []
    if with_table:
        drawn = list(comparisons)
        table = [["test", "expected", *comparisons[0].answers], *map(_row, comparisons)]
    return Evidence(
        Strength.BOUNDED,
        f"{counted(len(comparisons), 'test')}, with {counted(states, 'outcome')}",
        violation.description if violation else None,
        table,
        [Example(layout.source(c.question.test), c.question.model) for c in drawn],
    )


def check(task: Task[Settings]) -> Evidence:
    comparisons = compare(questions(task), task.settings.engines, options(task))
    return evidence(list(comparisons), task.settings.table)
