"""The page of `perdure verify --html`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from perdure.claims import report
from perdure.claims.runner import Result
from perdure.errors import PerdureError
from perdure.evidence.task import Evidence, Example
from perdure.persistency.engines import Options
from perdure.persistency.explain import explain
from perdure.persistency.explain.figures import figures
from perdure.persistency.litmus import parser
from perdure.persistency.litmus.question import Question
from perdure.persistency.models import ENGINES
from perdure.report import pages

_SECONDS = 20  # to explain an example
_NEXT_STEP = re.compile(r"\n\n+|\n(?= *\d+\. )")


def _steps(evidence: Evidence | None) -> list[str]:
    """A counterexample's paragraphs or numbered lines, after its summary."""
    if not (evidence and evidence.counterexample):
        return []
    _, _, text = evidence.counterexample.partition("\n")
    return [step for step in _NEXT_STEP.split(text.strip("\n")) if step.strip()]


def _drawn(example: Example) -> dict[str, Any]:
    try:
        question = Question(parser.parse(example.text), example.model)
        drawn, remark = figures(explain(question, Options(timeout=_SECONDS))), ""
    except PerdureError as error:
        drawn, remark = [], error.cause
    return {"source": example.text, "figures": drawn, "remark": remark}


def render(results: Sequence[Result], depth: str, too_deep: int) -> str:
    subjects = defaultdict(list)
    for result in results:
        subjects[result.subject].append(
            {
                "result": result,
                "summary": report.summary(result.evidence),
                "steps": _steps(result.evidence),
                "trouble": report.trouble(result) if result.status else "",
                "canary": report.summary(result.canary),
                "canary_steps": _steps(result.canary),
                "examples": [*map(_drawn, result.evidence.examples)] if result.evidence else [],
            }
        )
    return pages.render(
        "claims.html",
        depth=depth,
        tally=report.tally(results),
        not_run=report.not_run(too_deep) if too_deep else "",
        subjects=subjects,
        engines=ENGINES,
        comparisons=[r for r in results if len(set(r.claim.engines) & set(ENGINES)) > 1],
        used=sorted({engine for result in results for engine in result.claim.engines}),
    )
