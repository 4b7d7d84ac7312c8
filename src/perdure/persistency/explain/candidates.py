"""Every execution that would give an outcome, if a model allowed it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import TypeVar

from perdure.persistency.explain.story import Event, Execution
from perdure.persistency.litmus import paths
from perdure.persistency.litmus.paths import Path
from perdure.persistency.litmus.program import Opcode, Reg
from perdure.persistency.litmus.question import Question
from perdure.tools import process

Item = TypeVar("Item")
Source = Event | None  # None is the initial value


@dataclass(frozen=True)
class Candidate:
    threads: Sequence[Sequence[Event]]
    reads: Mapping[Event, Source]
    coherence: Sequence[Sequence[Event]]  # by location
    observed: Mapping[tuple[Opcode, int], Source]  # by the observer's kind of read, and location

    def overwriting(self, location: int, source: Source) -> Sequence[Event]:
        stores = self.coherence[location]
        return stores[stores.index(source) + 1 :] if source else stores

    def execution(self) -> Execution:
        survives = {
            store: store not in self.overwriting(location, source)
            for (opcode, location), source in self.observed.items()
            if opcode is Opcode.READ_CRASH
            for store in self.coherence[location]
        }
        return Execution(self.threads, {k: v for k, v in self.reads.items() if v}, survives)


def _interleavings(sequences: Sequence[Sequence[Item]]) -> Iterator[list[Item]]:
    if not any(sequences):
        yield []
    for n, sequence in enumerate(sequences):
        if sequence:
            for rest in _interleavings([*sequences[:n], sequence[1:], *sequences[n + 1 :]]):
                yield [sequence[0], *rest]


def _orders(stores: Sequence[Sequence[Sequence[Event]]]) -> Iterator[list[list[Event]]]:
    """`product` would list each location's orders first, and there may be billions."""
    if not stores:
        yield []
        return
    for order in _interleavings(stores[0]):
        for rest in _orders(stores[1:]):
            yield [order, *rest]


def _events(thread: int, path: Path) -> list[Event]:
    return [Event(thread, position, action) for position, action in enumerate(path.actions)]


def _stores_to(location: int, threads: Sequence[Sequence[Event]]) -> list[list[Event]]:
    def is_one(event: Event) -> bool:
        return event.action.location == location and event.action.written is not None

    return [list(filter(is_one, thread)) for thread in threads]


def _of_paths(question: Question, truth: bool, taken: Sequence[Path]) -> Iterator[Candidate | None]:
    program = question.program
    *running, observer = taken
    threads = [_events(thread, path) for thread, path in enumerate(running)]
    stores = [_stores_to(location, threads) for location in range(len(program.locations))]

    def sources(location: int | None, value: int | None, but: Source = None) -> list[Source]:
        assert location is not None
        initial: list[Source] = [None] if program.locations[location].initial == value else []
        every = chain.from_iterable(stores[location])
        return initial + [s for s in every if s.action.written == value and s != but]

    def gives_outcome(final: Mapping[int, int]) -> bool:
        judged = question.judge(paths.probe(program, taken, final))
        return judged is not None and judged[1] == truth

    loads = [e for own in threads for e in own if e.action.read is not None]
    looks = {(a.opcode, a.location or 0): a.read for a in observer.actions}
    choices = [
        *(sources(load.action.location, load.action.read, but=load) for load in loads),
        *(sources(location, value) for (_, location), value in looks.items()),
    ]
    reads_final = not all(isinstance(probe, Reg) for probe in program.probes)
    if not all(choices) or any(
        looks[a.opcode, a.location or 0] != a.read for a in observer.actions
    ):
        return
    if not reads_final and not gives_outcome({}):
        return
    for coherence in _orders(stores):
        final = {
            x: (order[-1].action.written or 0) if order else program.locations[x].initial
            for x, order in enumerate(coherence)
        }
        if reads_final and not gives_outcome(final):
            yield None
            continue
        for chosen in product(*choices):
            reads = dict(zip(loads, chosen, strict=False))
            observed = dict(zip(looks, chosen[len(loads) :], strict=True))
            yield Candidate(threads, reads, coherence, observed)


def search(question: Question, truth: bool) -> Iterator[Candidate | None]:
    """None stands for a step of the search that found nothing, so that it can be given up."""
    program = question.program
    running, values = paths.of_threads(program)
    observing = list(paths.branches(program, program.observer, values))
    whole = [[path for path in thread if not path.discard] for thread in (*running, observing)]
    for taken in product(*whole):
        process.check_stop()
        yield None
        yield from _of_paths(question, truth, taken)
