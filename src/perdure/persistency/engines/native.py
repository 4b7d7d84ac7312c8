"""The C engine."""

import time
from collections.abc import Iterator, Sequence

from perdure.compat import Self
from perdure.errors import NoAnswerError, TimeLimitError
from perdure.native.bindings import Bindings, Data
from perdure.persistency.engines import Answer, Options, in_batches, library
from perdure.persistency.litmus.question import Outcomes, Question
from perdure.tools import process

MAX_OUTCOMES = 1_000_000
_MAX_LIMIT = 2**64 - 1


class Search:
    """Iterates over a question's outcomes, as the words that its probes hold."""

    def __init__(
        self, question: Question, options: Options, engine: Bindings | None = None
    ) -> None:
        """Many searches in a row can share an `engine`, from `library.load`."""
        self._options = options
        self._engine = c = engine or library.load(options.root)
        self._program = library.encode(c, question.program)
        self._limits = c.struct(
            "search_options",
            model=c.constant(question.model),
            reduce=options.reduce,
            max_states=min(options.max_states, _MAX_LIMIT),
            max_bytes=min(options.max_memory << 20, _MAX_LIMIT),
            hops=library.hops_options(c, question.hardware),
        )
        created = c.ffi.new("struct perdure_search **")
        if status := c.perdure_search_create(created, self._program, self._limits):
            raise self._failure(status)
        self._handle = created[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.perdure_search_destroy(self._handle)

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        deadline = time.monotonic() + self._options.timeout
        c = self._engine
        outcome = c.ffi.new("perdure_value[]", self._program.probe_count)
        while (status := c.perdure_search_next(self._handle, outcome)) != c.PERDURE_FINISHED:
            if status == c.PERDURE_OK:
                yield tuple(outcome)
            elif status != c.PERDURE_PAUSED:
                raise self._failure(status)
            process.check_stop()
            if time.monotonic() > deadline:
                cause = f"the search did not finish within {self._options.timeout:g} s"
                raise TimeLimitError(cause, hint="raise --timeout")

    def witness(self) -> list[library.Step]:
        """The run that gave the latest outcome."""
        c = self._engine
        length = c.perdure_search_witness(self._handle, c.ffi.NULL, 0)
        events = c.ffi.new("struct perdure_event[]", length)
        c.perdure_search_witness(self._handle, events, length)
        return [library.decode(c, event) for event in events]

    def report(self) -> Data:
        return self._engine.perdure_search_report(self._handle)

    def _failure(self, status: int) -> NoAnswerError:
        c = self._engine
        match status:
            case c.PERDURE_STATE_LIMIT:
                cause = f"the search met more than {self._options.max_states:,} states"
                return NoAnswerError(cause, hint="raise --max-states")
            case c.PERDURE_MEMORY_LIMIT:
                cause = f"the search needs more than {self._options.max_memory:,} MiB"
                return NoAnswerError(cause, hint="raise --max-memory")
            case c.PERDURE_TOO_MANY_STORES:
                shared = c.PERDURE_MAX_STORES
                hint = f"the threads share {shared} evenly; on x86, flushes and sfences count too"
                return NoAnswerError("a run makes more stores than the engine holds", hint=hint)
        cause = c.enumerator("status", status).lower()
        return NoAnswerError(f"the engine refused the program: {cause}")


def solve(question: Question, options: Options, engine: Bindings | None = None) -> Outcomes:
    found = []
    with Search(question, options, engine) as search:
        for outcome in search:
            found.append(outcome)
            if len(found) > MAX_OUTCOMES:
                cause = f"the test has more than {MAX_OUTCOMES:,} outcomes"
                raise NoAnswerError(cause, hint="name fewer registers and locations")
        report = search.report()
    return question.outcomes(found, report.discards, report.states)


def answer(questions: Sequence[Question], options: Options) -> Iterator[Answer]:
    engine = library.load(options.root)
    # One at a time, so that --max-memory bounds the whole process.
    return in_batches(lambda batch: [solve(batch[0], options, engine)], questions, size=1, jobs=1)
