"""The C machine of HOPS gives only outcomes that TSO-BEP allows, and never deadlocks."""

from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from perdure.errors import BadInputError, NoAnswerError, Place
from perdure.evidence.settings import BaseSettings, Count, require_known
from perdure.evidence.task import Evidence, Strength, Task
from perdure.persistency.checks import suite
from perdure.persistency.engines import native
from perdure.persistency.hardware import VARIANTS, Hardware
from perdure.persistency.litmus import generate, parser
from perdure.persistency.litmus.program import Discard
from perdure.persistency.litmus.question import Outcomes, Question, in_order
from perdure.persistency.litmus.syntax import Test


class Settings(BaseSettings):
    folders: list[str] = []  # of litmus tests, under the claim's file
    programs: Count | None = None  # or else so many random ones
    hardware: Hardware = Hardware()
    alone: bool = False  # takes programs of one thread, and asks for all of TSO-BEP's outcomes
    table: bool = False  # lists the tests whose verdict changes

    def __post_init__(self) -> None:
        require_known("variant", [self.hardware.variant], VARIANTS)
        if bool(self.folders) == bool(self.programs):
            raise ValueError("give either `folders` or `programs`")


def _solve(
    task: Task[object], test: Test, hardware: Hardware
) -> tuple[Question, Outcomes, Outcomes]:
    """The question put to HOPS, its outcomes there, and its outcomes under TSO-BEP."""
    question, options = Question(test, "hops", hardware=hardware), suite.options(task)
    return (
        question,
        native.solve(question, options),
        native.solve(Question(test, "tso-bep"), options),
    )


def _fault(
    question: Question, hops: Outcomes, allowed: Outcomes, alone: bool = False
) -> str | None:
    name = question.test.name
    if forbidden := in_order(hops.states - allowed.states):
        return f"{name}: HOPS gives {question.show(forbidden[0])} which TSO-BEP forbids"
    if Discard.DEADLOCK in hops.discards:
        return f"{name}: HOPS can deadlock"
    if alone and (missing := in_order(allowed.states - hops.states)):
        return f"{name}: HOPS never gives {question.show(missing[0])} which TSO-BEP allows"
    return None


def demonstration(task: Task[object], file: Path, variant: str) -> str:
    """What goes wrong with a test on a variant, and not on the repaired design; then the test."""
    test = parser.load(file)
    fault = _fault(*_solve(task, test, Hardware(variant)))
    if not fault or _fault(*_solve(task, test, Hardware())):
        raise NoAnswerError(f"{file.name} does not tell `{variant}` from the repaired design")
    return f"{fault}\n\n{file.read_text('utf-8-sig')}"


def _random_tests(alone: bool) -> Iterator[Test]:
    for seed in count():
        test = parser.parse(generate.lisa(seed), f"seed {seed}")
        if not alone or len(Question(test).program.threads) == 1:
            yield test


def check(task: Task[Settings]) -> Evidence:
    settings = task.settings
    hardware, alone = settings.hardware, settings.alone
    tests: list[Test] = []
    if folders := settings.folders:
        strength = Strength.BOUNDED
        for name in folders:
            if not (files := sorted((task.file / name).rglob("*.litmus"))):
                raise BadInputError("there is no litmus test here", Place(str(task.file / name)))
            tests += map(parser.load, files)
    else:
        tests, strength = list(islice(_random_tests(alone), settings.programs)), Strength.SAMPLED

    stricter, rows = 0, [["test", "TSO-BEP", "HOPS"]]
    for test in tests:
        question, hops, allowed = _solve(task, test, hardware)
        if fault := _fault(question, hops, allowed, alone):
            return Evidence(strength, f"{len(tests):,} programs", fault)
        stricter += hops.states != allowed.states
        if hops.observation != allowed.observation:
            rows.append([test.name, allowed.summary, hops.summary])
    bounds = f"{len(tests):,} programs; HOPS is stricter on {stricter:,}"
    return Evidence(strength, bounds, table=rows if settings.table else ())
