"""The page of `perdure litmus --html`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from perdure.errors import BadInputError, Exit
from perdure.persistency.engines.comparison import Comparison
from perdure.persistency.explain.figures import figures
from perdure.persistency.explain.story import Explanation
from perdure.persistency.litmus import layout
from perdure.persistency.litmus.question import State, in_order
from perdure.report import pages
from perdure.report.english import counted

MAX_STATES = 500


def _entry(result: Comparison, explanation: Explanation | None) -> dict[str, Any]:
    question, found = result.question, result.found
    states = in_order({state for outcomes in found.values() for state in outcomes.states})
    satisfying = {state for outcomes in found.values() for state in outcomes.satisfying}

    def row(state: State) -> dict[str, Any]:
        finds = [state in outcomes.states for outcomes in found.values()]
        return {"state": question.show(state), "is_true": state in satisfying, "finds": finds}

    return {
        "result": result,
        "source": layout.source(question.test),
        "rows": list(map(row, states[:MAX_STATES])),
        "unlisted": max(len(states) - MAX_STATES, 0),
        "figures": figures(explanation) if explanation else [],
        "remark": explanation.remark if explanation else "",
    }


def _standing(result: Comparison | BadInputError) -> str:
    if isinstance(result, BadInputError):
        return "refused"
    if result.status is Exit.OK:
        return "as expected" if result.question.expectation else "with no expectation"
    return "not as expected" if result.status is Exit.VIOLATION else "with no answer"


def _tally(results: Sequence[Comparison | BadInputError]) -> str:
    counts = Counter(map(_standing, results))
    standings = ", ".join(f"{count:,} {standing}" for standing, count in sorted(counts.items()))
    return f"{counted(len(results), 'test')}: {standings}."


def render(sections: Sequence[tuple[Comparison | BadInputError, Explanation | None]]) -> str:
    return pages.render(
        "litmus.html",
        tests=[_entry(result, told) for result, told in sections if isinstance(result, Comparison)],
        tally=_tally([result for result, _ in sections]),
        refusals=[error for error, _ in sections if isinstance(error, BadInputError)],
    )
