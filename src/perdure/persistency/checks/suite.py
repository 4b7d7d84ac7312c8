"""A folder of litmus tests meets its expectations, with the same states in every engine.

Settings: `engines`; `model`, by default each test's own; `only`, the names of the tests to run;
`table`, whether to show each engine's result for each test.
"""

from collections.abc import Iterable, Sequence

from perdure.errors import BadInputError, Place
from perdure.evidence.inputs import of_litmus
from perdure.evidence.task import Evidence, Example, Strength, Task
from perdure.persistency.engines import Options
from perdure.persistency.engines.comparison import Comparison, compare
from perdure.persistency.litmus import layout, parser
from perdure.persistency.litmus.question import Question
from perdure.report.english import counted


def questions(task: Task) -> list[Question]:
    tests = {path.stem: path for path in sorted(task.file.rglob("*.litmus"))}
    names = task.settings.get("only") or list(tests)
    if not names or not set(names) <= set(tests):
        cause = f"no test here is named {', '.join(set(names) - set(tests)) or 'anything'}"
        raise BadInputError(cause, Place(str(task.file)))
    return [Question(parser.load(tests[name]), task.settings.get("model")) for name in names]


def options(task: Task) -> Options:
    return Options(task.root, task.timeout, jobs=task.workers)


def first_violation(comparisons: Iterable[Comparison]) -> tuple[Comparison, str] | None:
    for comparison in comparisons:
        if violations := comparison.violations():
            return comparison, "\n".join(violations)
        if comparison.errors:
            raise comparison.errors[0]
    return None


def evidence(comparisons: Sequence[Comparison], with_table: bool = False) -> Evidence:
    violation = first_violation(comparisons)
    states = sum(len(c.outcomes.states) for c in comparisons if c.outcomes)
    drawn = comparisons if with_table else [violation[0]] if violation else []
    rows = [
        [c.question.test.name, str(c.question.expectation or "")]
        + [c.found[engine].summary if engine in c.found else "no answer" for engine in c.answers]
        for c in comparisons
    ]
    return Evidence(
        Strength.BOUNDED,
        f"{counted(len(comparisons), 'test')}, with {counted(states, 'outcome')}",
        violation[1] if violation else None,
        [["test", "expected", *comparisons[0].answers], *rows] if with_table else (),
        [Example(layout.source(c.question.test), c.question.model) for c in drawn],
    )


def check(task: Task) -> Evidence:
    comparisons = compare(questions(task), task.settings["engines"], options(task))
    return evidence(list(comparisons), task.settings.get("table", False))


inputs = of_litmus
