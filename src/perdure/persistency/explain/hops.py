"""A run of the HOPS machine, as the run of TSO-BEP that it stands for."""

from collections.abc import Iterable, Iterator
from enum import IntEnum

from perdure.persistency.engines import library
from perdure.persistency.litmus.program import Opcode, Program


class _Action(IntEnum):
    """Those of refimpl/include/perdure/machine.h that bear on an outcome."""

    WRITE = 12
    ACK = 13
    EVICT = 16
    DISCARD = 17
    SWITCH = 18


def as_tso_bep(program: Program, run: Iterable[library.Event]) -> Iterator[library.Event | str]:
    """A drain or a write gets its store's thread and number. Evictions and switches are words."""
    thread_on = list(range(len(program.threads)))
    visible = [0 for _ in thread_on]  # how many stores, by thread
    buffered: list[list[library.Step]] = [[] for _ in thread_on]  # by core

    for event in run:
        step = event.step
        if event.is_crash:
            yield event
        elif step.action in (library.DRAIN, Opcode.RMW):
            if step.action == library.DRAIN:
                step.thread = thread_on[step.thread]
            step.entry = visible[step.thread]
            visible[step.thread] += 1
            if not program.locations[step.location].is_volatile:
                persist = library.Step(library.PERSIST, step.thread, step.location, step.entry)
                buffered[thread_on.index(step.thread)].append(persist)
            yield event
        elif step.action < library.DRAIN:
            if step.action == program.threads[step.thread][event.instruction].opcode:
                yield event  # else it only begins a dfence
        elif step.action == _Action.WRITE:
            yield library.Event(step=buffered[step.thread][step.entry])
        elif step.action == _Action.ACK:
            del buffered[step.thread][step.entry]
        elif step.action == _Action.EVICT:
            name = program.locations[step.location].name
            yield f"{name} leaves the cache of {program.titles[thread_on[step.thread]]}"
        elif step.action == _Action.DISCARD:
            yield f"{program.locations[step.location].name} leaves the last-level cache"
        elif step.action == _Action.SWITCH:
            first, second = thread_on.index(step.thread), thread_on.index(step.entry)
            thread_on[first], thread_on[second] = step.entry, step.thread
            yield f"{program.titles[step.thread]} and {program.titles[step.entry]} trade cores"
