"""What a sweep is to do, and the piece of it that one worker does at a time."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from perdure import resources
from perdure.persistency.engines import Options
from perdure.persistency.engines.comparison import compare
from perdure.persistency.litmus import generate, parser
from perdure.persistency.litmus.question import Question
from perdure.persistency.sweep import programs
from perdure.persistency.sweep.shrink import shrink

CHUNK = 200  # programs; part of the journal's format
_GENERATORS = {"lisa": generate.lisa, "x86": generate.x86}
_SHRUNK = 3  # in a chunk: a broken model differs on most of it, and in the same way


class Plan(msgspec.Struct, frozen=True):
    """Either every program up to `size`, or `sample` random ones from `seed` on."""

    size: int | None
    sample: int | None
    seed: int
    dialect: str
    model: str
    engines: tuple[str, ...]

    def chunks(self) -> Iterator[list[str]]:
        seeds = range(self.seed, self.seed + (self.sample or 0))
        texts = programs.up_to(self.size) if self.size else map(_GENERATORS[self.dialect], seeds)
        while chunk := list(islice(texts, CHUNK)):
            yield chunk


class Finding(msgspec.Struct, frozen=True):
    name: str
    test: str
    about: str
    is_shrunk: bool = False


class Tally(msgspec.Struct, frozen=True):
    programs: int = 0
    outcomes: int = 0
    disputes: tuple[Finding, ...] = ()
    unanswered: tuple[Finding, ...] = ()

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.programs + other.programs,
            self.outcomes + other.outcomes,
            self.disputes + other.disputes,
            self.unanswered + other.unanswered,
        )


def examine(plan: Plan, texts: Sequence[str], root: Path | None, limits: dict[str, Any]) -> Tally:
    """With no `root`, a worker uses the models of its own installation."""
    options = Options(root or resources.ROOT, **limits)
    questions = [Question(parser.parse(text), plan.model) for text in texts]
    outcomes = 0
    disputes: list[Finding] = []
    unanswered = []
    for text, result in zip(texts, list(compare(questions, plan.engines, options)), strict=True):
        name = result.question.test.name
        if result.outcomes:
            outcomes += len(result.outcomes.states)
        if result.errors:
            unanswered.append(Finding(name, text, result.errors[0].cause))
        if result.disputed():
            if is_shrunk := len(disputes) < _SHRUNK:
                text, result = shrink(result, options)
            disputes.append(Finding(name, text, "\n".join(result.violations()), is_shrunk))
    return Tally(len(texts), outcomes, tuple(disputes), tuple(unanswered))
