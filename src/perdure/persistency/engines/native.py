"""The C engine."""

import time
from collections.abc import Iterator, Sequence
from ctypes import byref, c_int64, c_size_t, c_void_p, pointer

from perdure.compat import Self
from perdure.errors import NoAnswerError, TimeLimitError
from perdure.persistency.engines import Answer, Options, in_batches, library
from perdure.persistency.engines.library import Status
from perdure.persistency.litmus.question import Outcomes, Question
from perdure.tools import process

MAX_OUTCOMES = 1_000_000


class Search:
    """Iterates over a question's outcomes, as the words that its probes hold."""

    def __init__(self, question: Question, options: Options) -> None:
        self._options = options
        self._engine = library.load(options.root)
        self._program = library.encode(question.program)
        self._handle = c_void_p()
        limits = library.SearchOptions(
            library.MODEL_NUMBERS[question.model],
            options.reduce,
            options.max_states,
            options.max_memory << 20,
            pointer(question.hardware.for_c()),
        )
        create = self._engine.perdure_search_create
        if status := create(byref(self._handle), byref(self._program), byref(limits)):
            raise self._failure(Status(status))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.perdure_search_destroy(self._handle)

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        deadline = time.monotonic() + self._options.timeout
        outcome = (c_int64 * self._program.probe_count)()
        while (
            status := self._engine.perdure_search_next(self._handle, outcome)
        ) != Status.FINISHED:
            if status == Status.OK:
                yield tuple(outcome)
            elif status != Status.PAUSED:
                raise self._failure(Status(status))
            process.check_stop()
            if time.monotonic() > deadline:
                cause = f"the search did not finish within {self._options.timeout:g} s"
                raise TimeLimitError(cause, hint="raise --timeout")

    def witness(self) -> list[library.Event]:
        """The run that gave the latest outcome."""
        length = self._engine.perdure_search_witness(self._handle, None, c_size_t(0))
        events = (library.Event * length)()
        self._engine.perdure_search_witness(self._handle, events, c_size_t(length))
        return list(events)

    def report(self) -> library.Report:
        report: library.Report = self._engine.perdure_search_report(self._handle)
        return report

    def _failure(self, status: Status) -> NoAnswerError:
        match status:
            case Status.STATE_LIMIT:
                cause = f"the search met more than {self._options.max_states:,} states"
                return NoAnswerError(cause, hint="raise --max-states")
            case Status.MEMORY_LIMIT:
                cause = f"the search needs more than {self._options.max_memory:,} MiB"
                return NoAnswerError(cause, hint="raise --max-memory")
            case Status.TOO_MANY_STORES:
                hint = "the threads share 256 evenly; on x86, flushes and sfences count too"
                return NoAnswerError("a run makes more stores than the engine holds", hint=hint)
        return NoAnswerError(f"the engine refused the program: {status.name.lower()}")


def solve(question: Question, options: Options) -> Outcomes:
    found = []
    with Search(question, options) as search:
        for outcome in search:
            found.append(outcome)
            if len(found) > MAX_OUTCOMES:
                cause = f"the test has more than {MAX_OUTCOMES:,} outcomes"
                raise NoAnswerError(cause, hint="name fewer registers and locations")
        report = search.report()
    return question.outcomes(found, report.discards, report.states)


def answer(questions: Sequence[Question], options: Options) -> Iterator[Answer]:
    # One at a time, so that --max-memory bounds the whole process.
    return in_batches(lambda batch: [solve(batch[0], options)], questions, size=1, jobs=1)
