"""Why a test's outcome is allowed, or forbidden."""

import filecmp
from collections.abc import Iterable

from perdure import resources
from perdure.errors import NoAnswerError
from perdure.evidence import inputs
from perdure.persistency.engines import Options
from perdure.persistency.engines.comparison import Comparison
from perdure.persistency.explain import allowed, forbidden
from perdure.persistency.explain.story import Explanation
from perdure.persistency.litmus.question import Question

_HINT = "explanations come from the C machine and the rules that Perdure ships"


def _require_shipped(options: Options, engines: Iterable[str]) -> None:
    for folder in inputs.of_engines(options.root, engines):
        for path in sorted(folder.rglob("*")):
            shipped = resources.ROOT / path.relative_to(options.root)
            if path.is_file() and shipped.is_file() and not filecmp.cmp(path, shipped):
                raise NoAnswerError(f"{path} has been edited", hint=_HINT)


def explain(
    question: Question, options: Options, engines: Iterable[str] = ("native",)
) -> Explanation:
    """The outcome is one that meets the condition; under `forall`, one that breaks it.

    A cycle of orderings is given only if the engines' statements of the model are as shipped.
    """
    if found := allowed.explain(question, question.sought, options):
        return found
    _require_shipped(options, engines)
    return forbidden.explain(question, question.sought)


def explain_result(result: Comparison, options: Options) -> Explanation:
    """One that no engine's answer contradicts."""
    question = result.question
    is_native_alone = list(result.answers) == ["native"]
    found = explain(question if is_native_alone else question.bounded(), options, result.found)
    for engine, outcomes in result.found.items():
        sought = outcomes.satisfying if question.sought else outcomes.states - outcomes.satisfying
        if bool(sought) != found.is_allowed:
            raise NoAnswerError(f"{engine} and the C machine differ on the outcome", hint=_HINT)
    return found
