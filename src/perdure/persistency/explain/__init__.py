"""Why a test's outcome is allowed, or forbidden."""

from perdure.persistency.engines import Options
from perdure.persistency.explain import allowed, forbidden
from perdure.persistency.explain.story import Explanation
from perdure.persistency.litmus.condition import Quantifier
from perdure.persistency.litmus.question import Question


def explain(question: Question, options: Options) -> Explanation:
    """The outcome is one that meets the condition; under `forall`, one that breaks it."""
    truth = question.test.quantifier is not Quantifier.FORALL
    return allowed.explain(question, truth, options) or forbidden.explain(question, truth)
