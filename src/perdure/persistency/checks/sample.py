"""Seeded random programs have the same states in every engine.

Settings: `dialect`, `lisa` or `x86`; `programs`, how many; `engines`; `model`, by default the
dialect's own; `unreduced`, to compare the native engine with itself, without its reductions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from perdure.evidence.inputs import of_litmus
from perdure.evidence.task import Evidence, Strength, Task
from perdure.persistency.checks import suite
from perdure.persistency.engines import ask
from perdure.persistency.engines.comparison import Comparison, compare
from perdure.persistency.litmus import generate, parser
from perdure.persistency.litmus.question import Question

_GENERATORS = {"lisa": generate.lisa, "x86": generate.x86}


def _comparisons(task: Task, questions: Sequence[Question]) -> Iterator[Comparison]:
    options = suite.options(task)
    if not task.settings.get("unreduced"):
        yield from compare(questions, task.settings["engines"], options)
        return
    reduced = ask("native", questions, options)
    plain = ask("native", questions, replace(options, reduce=False))
    for question, *answers in zip(questions, reduced, plain, strict=True):
        yield Comparison(question, dict(zip(("reduced", "plain"), answers, strict=True)))


def check(task: Task) -> Evidence:
    texts = list(map(_GENERATORS[task.settings["dialect"]], range(task.settings["programs"])))
    questions = [
        Question(parser.parse(text, f"seed {seed}"), task.settings.get("model"))
        for seed, text in enumerate(texts)
    ]
    bounds = f"{len(texts):,} programs of 1 to 3 threads"
    if violation := suite.first_violation(_comparisons(task, questions)):
        comparison, description = violation
        source = texts[questions.index(comparison.question)]
        return Evidence(Strength.SAMPLED, bounds, f"{description}\n\n{source}")
    return Evidence(Strength.SAMPLED, bounds)


inputs = of_litmus
