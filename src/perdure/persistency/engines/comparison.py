"""Several engines' answers to one question, judged against each other and the test's header."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from perdure.errors import Exit, NoAnswerError
from perdure.persistency.engines import Answer, Options, ask, chosen
from perdure.persistency.litmus.question import Discard, Outcomes, Question, State, in_order
from perdure.persistency.models import ENGINES

_MAX_LISTED = 20

_WARNINGS = {
    Discard.UNROLL_EXCEEDED: "runs past the unrolling bound were discarded; see --unroll",
    Discard.BAD_CONDITION: "runs that branch on a value other than 0 or 1 were discarded",
    Discard.BAD_ADDRESS: "runs that access an address which is no location's were discarded",
    Discard.DEADLOCK: "some runs deadlock; those in which a thread is stuck were discarded",
}


@dataclass(frozen=True)
class Comparison:
    question: Question
    answers: Mapping[str, Answer]  # by engine

    @property
    def found(self) -> dict[str, Outcomes]:
        return {name: a for name, a in self.answers.items() if isinstance(a, Outcomes)}

    @property
    def outcomes(self) -> Outcomes | None:
        """The first engine's that gave any."""
        return next(iter(self.found.values()), None)

    @property
    def errors(self) -> list[NoAnswerError]:
        return [a for a in self.answers.values() if isinstance(a, NoAnswerError)]

    def disputed(self) -> dict[State, list[str]]:
        """The states that only some engines found, with those engines."""
        found = self.found
        if len(found) < 2:
            return {}
        sets = [outcomes.states for outcomes in found.values()]
        states = in_order(frozenset.union(*sets) - frozenset.intersection(*sets))
        return {state: [name for name in found if state in found[name].states] for state in states}

    def violations(self) -> list[str]:
        name, found = self.question.test.name, self.found
        violations = []
        if disputed := self.disputed():
            lines = [f"{name}: {' and '.join(found)} disagree"]
            for state, engines in list(disputed.items())[:_MAX_LISTED]:
                lines.append(f"  only {', '.join(engines)}: {self.question.show(state)}")
            if len(disputed) > _MAX_LISTED:
                lines.append(f"  and {len(disputed) - _MAX_LISTED} more")
            violations.append("\n".join(lines))
        if expected := self.question.expectation:
            violations += [
                f"{name}: expected {expected}, but {engine} finds {outcomes.summary}"
                for engine, outcomes in found.items()
                if not outcomes.meets(expected)
            ]
        return violations

    def warnings(self) -> list[str]:
        if not (outcomes := self.outcomes):
            return []
        warnings = [text for discard, text in _WARNINGS.items() if discard in outcomes.discards]
        if not outcomes.states:
            warnings.append("no run finishes and passes the filter, so the verdict says nothing")
        return warnings

    @property
    def status(self) -> Exit:
        if self.violations():
            return Exit.VIOLATION
        return Exit.NO_ANSWER if self.errors else Exit.OK

    def as_json(self) -> dict[str, Any]:
        question, outcomes = self.question, self.outcomes
        state = question.by_name
        return {
            "file": question.test.file,
            "name": question.test.name,
            "model": question.model,
            "status": self.status.name.lower(),
            "states": outcomes and [state(s) for s in in_order(outcomes.states)],
            "observation": outcomes and outcomes.observation,
            "ok": outcomes and outcomes.validates(question.test.quantifier),
            "loop": outcomes and Discard.UNROLL_EXCEEDED in outcomes.discards,
            "expected": question.expectation and str(question.expectation),
            "engines": {
                name: {"states": len(a.states)} if isinstance(a, Outcomes) else {"error": a.cause}
                for name, a in self.answers.items()
            },
            "disputed": [{"state": state(s), "only": only} for s, only in self.disputed().items()],
            "warnings": self.warnings(),
        }


def compare(
    questions: Sequence[Question], engines: Sequence[str], options: Options
) -> Iterator[Comparison]:
    """Among the engines, `all` stands for each that has a question's model."""
    wanted = [chosen(engines, q.model) if "all" in engines else chosen(engines) for q in questions]
    streams = {
        engine: ask(
            engine, [q for q, w in zip(questions, wanted, strict=True) if engine in w], options
        )
        for engine in ENGINES
    }
    for question, names in zip(questions, wanted, strict=True):
        yield Comparison(question, {engine: next(streams[engine]) for engine in names})
    for engine in set().union(*wanted):
        next(streams[engine], None)  # lets it finish
