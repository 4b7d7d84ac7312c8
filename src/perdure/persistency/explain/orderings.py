"""What must come before what in a candidate execution, as a graph over moments.

The rules are those of litmus/models/. A model forbids the execution when its graph has a cycle.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import networkx

from perdure.compat import StrEnum
from perdure.persistency.explain.candidates import Candidate
from perdure.persistency.explain.story import Event
from perdure.persistency.litmus.program import FLUSHES, READS, WRITES, Opcode
from perdure.persistency.litmus.question import Question

_ACCESSES = READS | WRITES
_BARRIERS = {Opcode.MFENCE, Opcode.DFENCE, Opcode.RMW}


class Phase(StrEnum):
    HAPPENS = "happens"  # for a store, becomes visible
    PERSISTS = "persists"
    RELAYS = "relays"  # passes a persist order on
    CRASH = "crash"


class Moment(NamedTuple):
    phase: Phase
    event: Event | None = None


CRASH = Moment(Phase.CRASH)


class Ordering(NamedTuple):
    before: Moment
    after: Moment
    relation: str
    reason: str


def _happens(a: Event, b: Event, relation: str, reason: str) -> Ordering:
    return Ordering(Moment(Phase.HAPPENS, a), Moment(Phase.HAPPENS, b), relation, reason)


def _program_order(candidate: Candidate) -> Iterator[tuple[Event, Event]]:
    for thread in candidate.threads:
        yield from combinations(thread, 2)


def _communication(candidate: Candidate, with_forwarding: bool) -> Iterator[Ordering]:
    for stores in candidate.coherence:
        for a, b in combinations(stores, 2):
            yield _happens(a, b, "co", "the store is overwritten by")
    for load, source in candidate.reads.items():
        if source and (with_forwarding or source.thread != load.thread):
            yield _happens(source, load, "rf", "the store is read by")
        for store in candidate.overwriting(load.action.location or 0, source):
            if store != load:
                yield _happens(load, store, "fr", "the value that it read is overwritten by")


def coherence(candidate: Candidate) -> Iterator[Ordering]:
    yield from _communication(candidate, with_forwarding=True)
    for a, b in _program_order(candidate):
        if {a.opcode, b.opcode} <= _ACCESSES and a.action.location == b.action.location:
            yield _happens(a, b, "po-loc", "a thread's accesses to one location stay in order")


def visibility(candidate: Candidate) -> Iterator[Ordering]:
    yield from _communication(candidate, with_forwarding=False)
    for a, b in _program_order(candidate):
        if a.opcode in _BARRIERS:
            yield _happens(a, b, "po", "nothing passes a fence or a locked instruction (3.4)")
        elif b.opcode in _BARRIERS:
            yield _happens(a, b, "po", "a fence or a locked instruction waits for it (3.4)")
        elif a.opcode is Opcode.LOAD:
            yield _happens(a, b, "po", "nothing passes an earlier load (3.1, 3.2)")
        elif a.opcode is b.opcode is Opcode.STORE:
            yield _happens(a, b, "po", "stores become visible in program order (3.3)")


def _persistent(question: Question, candidate: Candidate) -> list[Event]:
    pairs = zip(question.program.locations, candidate.coherence, strict=True)
    return [store for location, stores in pairs if not location.is_volatile for store in stores]


def _crash(question: Question, candidate: Candidate) -> Iterator[Ordering]:
    for store in _persistent(question, candidate):
        visible, durable = Moment(Phase.HAPPENS, store), Moment(Phase.PERSISTS, store)
        yield Ordering(visible, durable, "", "only a visible store can persist")
    for (opcode, location), source in candidate.observed.items():
        phase, kept, missed = (
            (Phase.PERSISTS, "it survives", "the crash loses the store")
            if opcode is Opcode.READ_CRASH
            else (Phase.HAPPENS, "the observer has seen it", "the observer has not yet seen")
        )
        if source:
            yield Ordering(Moment(phase, source), CRASH, "", kept)
        for store in candidate.overwriting(location, source):
            yield Ordering(CRASH, Moment(phase, store), "", missed)


def _dfences(candidate: Candidate, persistent: Sequence[Event]) -> Iterator[Ordering]:
    for a, b in _program_order(candidate):
        if a in persistent and b.opcode is Opcode.DFENCE:
            reason = "a dfence waits until its thread's stores are durable"
            yield Ordering(Moment(Phase.PERSISTS, a), Moment(Phase.HAPPENS, b), "dfence", reason)


def _epochs(question: Question, candidate: Candidate) -> Iterator[Ordering]:
    persistent = _persistent(question, candidate)
    yield from _dfences(candidate, persistent)

    def relays(a: Event, b: Event, reason: str, start: Phase = Phase.RELAYS) -> Iterator[Ordering]:
        yield Ordering(Moment(start, a), Moment(Phase.RELAYS, b), "ehb", reason)
        if b in persistent:
            yield Ordering(Moment(start, a), Moment(Phase.PERSISTS, b), "ehb", reason)

    for stores in candidate.coherence:
        for a, b in combinations([store for store in stores if store in persistent], 2):
            reason = "stores to one location persist in the order they became visible (3.5, 3.6)"
            yield Ordering(Moment(Phase.PERSISTS, a), Moment(Phase.PERSISTS, b), "co", reason)
    for a, b in _program_order(candidate):
        if b.opcode in WRITES:
            between = candidate.threads[a.thread][a.position + 1 : b.position]
            if a in persistent and {e.opcode for e in between} & {Opcode.OFENCE, Opcode.DFENCE}:
                yield from relays(a, b, "an earlier epoch persists first (3.8)", Phase.PERSISTS)
            yield from relays(a, b, "what precedes a thread precedes its later stores (3.10)")
    for load, source in candidate.reads.items():
        if source:
            yield from relays(source, load, "what precedes a store precedes its readers (3.9)")


def _visibility_order(question: Question, candidate: Candidate) -> Iterator[Ordering]:
    persistent = _persistent(question, candidate)
    yield from _dfences(candidate, persistent)

    def moments(event: Event | None) -> list[Moment]:
        phases = [Phase.RELAYS, Phase.PERSISTS] if event in persistent else [Phase.RELAYS]
        return [Moment(phase, event) for phase in phases]

    for before, after, relation, reason in visibility(candidate):
        for start, end in product(moments(before.event), moments(after.event)):
            yield Ordering(start, end, relation, f"persists follow visibility, and {reason}")


def _share_a_line(question: Question, a: Event, b: Event) -> bool:
    if a.action.location is None or b.action.location is None:
        return False
    first, second = (question.program.locations[e.action.location or 0] for e in (a, b))
    return first == second or 0 != first.cache_line == second.cache_line


def _holds_back(question: Question, a: Event, b: Event) -> bool:
    """Px86's store buffer."""
    kinds = {a.opcode, b.opcode}
    if not kinds <= FLUSHES | {Opcode.STORE, Opcode.SFENCE}:
        return False
    if Opcode.SFENCE in kinds or Opcode.CLFLUSHOPT not in kinds:
        return True
    passes = a.opcode is Opcode.CLFLUSHOPT and b.opcode is not Opcode.CLFLUSH
    return not passes and _share_a_line(question, a, b)


def _flushes(question: Question, candidate: Candidate) -> Iterator[Ordering]:
    held = [
        _happens(a, b, "po", "it must leave the store buffer before")
        for a, b in _program_order(candidate)
        if _holds_back(question, a, b)
    ]
    yield from held

    timeline = graph([*visibility(candidate), *_crash(question, candidate), *held])
    timeline.add_node(CRASH)
    routes = networkx.shortest_path(timeline, target=CRASH)
    survives = candidate.execution().survives
    lost = [store for store in _persistent(question, candidate) if survives.get(store) is False]
    for flush in (e for thread in candidate.threads for e in thread if e.opcode in FLUSHES):
        later = candidate.threads[flush.thread][flush.position :]
        fences = [e for e in later if e.opcode in _BARRIERS | {Opcode.SFENCE}]
        completion = [flush] if flush.opcode is Opcode.CLFLUSH else fences
        if not (route := completion and routes.get(Moment(Phase.HAPPENS, completion[0]))):
            continue
        events = dict.fromkeys(moment.event for moment in route if moment.event)
        chain = ", then ".join(event.title(question) for event in events)
        reason = (
            f"the crash loses the next store, so the flush came too early for it: the flush itself"
            f" was complete ({chain}, then the crash)"
        )
        for store in lost:
            if _share_a_line(question, store, flush):
                yield _happens(flush, store, "missed", reason)
    for kept, store in product(survives, lost):
        is_neighbour = kept.action.location != store.action.location
        if survives[kept] and is_neighbour and _share_a_line(question, kept, store):
            reason = "a cache line persists in order, so its survivor was visible before its loss"
            yield _happens(kept, store, "line", reason)


#: What a model's `orderings` may name.
_RULES = {"epochs": _epochs, "visibility": _visibility_order, "flushes": _flushes}


def persistency(question: Question, candidate: Candidate, rules: str) -> list[Ordering]:
    own = _RULES[rules](question, candidate)
    return [*visibility(candidate), *_crash(question, candidate), *own]


def graph(orderings: Sequence[Ordering]) -> "networkx.DiGraph[Moment]":
    return networkx.DiGraph((o.before, o.after, {"why": o}) for o in reversed(orderings))


def shortest_cycle(orderings: Sequence[Ordering]) -> list[Ordering]:
    """Empty if there is none. One through the crash starts just after it."""
    timeline = graph(orderings)
    loops = (c for c in networkx.strongly_connected_components(timeline) if len(c) > 1)
    best: list[Moment] = []
    for start in sorted((moment for loop in loops for moment in loop), key=str):
        routes = networkx.single_source_shortest_path(timeline, start)
        route = min((routes[m] for m in timeline.predecessors(start) if m in routes), key=len)
        best = route if not best or len(route) < len(best) else best
    turn = best.index(CRASH) + 1 if CRASH in best else 0
    best = best[turn:] + best[:turn]
    return [timeline[a][b]["why"] for a, b in zip(best, best[1:] + best[:1], strict=True)]
