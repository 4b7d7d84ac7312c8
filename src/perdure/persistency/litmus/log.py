"""herd7's log format."""

import re
from typing import NamedTuple

from perdure.persistency.litmus import condition
from perdure.persistency.litmus.condition import Quantifier
from perdure.persistency.litmus.program import Discard
from perdure.persistency.litmus.question import Outcomes, Question, in_order

_KINDS = {
    Quantifier.EXISTS: "Allowed",
    Quantifier.NEVER: "Forbidden",
    Quantifier.FORALL: "Required",
}
_BLOCK = re.compile(
    r"^Test (\S+) \w+\nStates \d+\n(.*?)^(Loop )?(?:Ok|No|Undef)\n(.*?)^Observation \S+ (\w+)",
    re.M | re.S,
)


def write(question: Question, outcomes: Outcomes) -> str:
    """herd7 counts executions as its witnesses. This counts states."""
    test = question.test
    true = len(outcomes.satisfying)
    false = len(outcomes.states) - true
    positive, negative = (false, true) if test.quantifier is Quantifier.NEVER else (true, false)
    loop = "Loop " if Discard.UNROLL_EXCEEDED in outcomes.discards else ""
    lines = [
        f"Test {test.name} {_KINDS[test.quantifier]}",
        f"States {len(outcomes.states)}",
        *map(question.show, in_order(outcomes.states)),
        loop + ("Ok" if outcomes.validates(test.quantifier) else "No"),
        "Witnesses",
        f"Positive: {positive} Negative: {negative}",
        f"Condition {test.quantifier} ({condition.show(test.condition)})",
        f"Observation {test.name} {outcomes.observation} {true} {false}",
    ]
    return "\n".join(lines) + "\n"


class Block(NamedTuple):
    name: str
    states: list[str]
    has_loop: bool
    flags: list[str]
    observation: str


def read(log: str) -> list[Block]:
    return [
        Block(name, states.splitlines(), bool(loop), re.findall(r"^Flag (.*)", rest, re.M), word)
        for name, states, loop, rest, word in _BLOCK.findall(log)
    ]
