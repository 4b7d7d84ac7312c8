"""The C machine of HOPS gives only outcomes that TSO-BEP allows, and never deadlocks.

The programs are the litmus tests in the claim's `folders`, under its file, or else `programs`
random ones. Other settings: `hardware`, the machine's options; `alone`, to take programs of one
thread and ask for all of TSO-BEP's outcomes; `table`, to list the tests whose verdict changes.
"""

from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from perdure.errors import NoAnswerError
from perdure.evidence.task import Evidence, Strength, Task
from perdure.persistency.checks import suite
from perdure.persistency.engines import native
from perdure.persistency.hardware import Hardware
from perdure.persistency.litmus import generate, parser
from perdure.persistency.litmus.question import Discard, Outcomes, Question, in_order
from perdure.persistency.litmus.syntax import Test


def _solve(task: Task, test: Test, hardware: Hardware) -> tuple[Question, Outcomes, Outcomes]:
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


def demonstration(task: Task, file: Path, variant: str) -> str:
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


def check(task: Task) -> Evidence:
    settings = task.settings
    hardware, alone = Hardware(**settings.get("hardware", {})), settings.get("alone", False)
    if folders := settings.get("folders"):
        files = [file for name in folders for file in sorted((task.file / name).rglob("*.litmus"))]
        tests, strength = list(map(parser.load, files)), Strength.BOUNDED
    else:
        tests, strength = list(islice(_random_tests(alone), settings["programs"])), Strength.SAMPLED

    stricter, rows = 0, [["test", "TSO-BEP", "HOPS"]]
    for test in tests:
        question, hops, allowed = _solve(task, test, hardware)
        if fault := _fault(question, hops, allowed, alone):
            return Evidence(strength, f"{len(tests):,} programs", fault)
        stricter += hops.states != allowed.states
        if hops.observation != allowed.observation:
            rows.append([test.name, allowed.summary, hops.summary])
    bounds = f"{len(tests):,} programs; HOPS is stricter on {stricter:,}"
    return Evidence(strength, bounds, table=rows if settings.get("table") else ())
