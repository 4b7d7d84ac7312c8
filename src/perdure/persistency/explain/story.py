"""What an explanation is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from perdure.persistency.litmus.paths import Action
from perdure.persistency.litmus.program import Opcode
from perdure.persistency.litmus.question import Question


class Event(NamedTuple):
    thread: int
    position: int  # among the thread's events
    action: Action

    @property
    def opcode(self) -> Opcode:
        return self.action.opcode

    def text(self, question: Question) -> str:
        return question.program.threads[self.thread][self.action.pc].text

    def title(self, question: Question) -> str:
        return f"{question.program.titles[self.thread]}: {self.text(question)}"


@dataclass(frozen=True)
class Execution:
    threads: Sequence[Sequence[Event]]
    sources: Mapping[Event, Event]  # of each load that does not read an initial value
    survives: Mapping[Event, bool]  # of each persistent store whose fate is known


@dataclass(frozen=True)
class Case:
    """A run that gives the outcome, or one reason why none can."""

    heading: str
    steps: Sequence[str]
    execution: Execution
    #: The steps of a cycle that lead from one event to another, with their relations' names.
    arrows: Sequence[tuple[Event, Event, str]] = field(default=())


@dataclass(frozen=True)
class Explanation:
    question: Question
    is_allowed: bool
    cases: Sequence[Case]
    remark: str = ""

    def __str__(self) -> str:
        blocks = ["\n  ".join([case.heading, *case.steps]) for case in self.cases]
        return "\n".join(filter(None, [*blocks, self.remark])) + "\n"

    def as_json(self) -> dict[str, Any]:
        return {
            "allowed": self.is_allowed,
            "cases": [{"heading": case.heading, "steps": case.steps} for case in self.cases],
            "remark": self.remark,
        }
