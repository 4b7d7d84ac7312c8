"""A run of the HOPS machine, as the run of TSO-BEP that it stands for."""

from collections.abc import Iterable, Iterator

from perdure.persistency.engines.library import Step
from perdure.persistency.litmus.program import Program


def as_tso_bep(program: Program, run: Iterable[Step]) -> Iterator[Step | str]:
    """A drain or a write gets its store's thread and number. Evictions and switches are words."""
    thread_on = list(range(len(program.threads)))
    visible = [0 for _ in thread_on]  # how many stores, by thread
    buffered: list[list[Step]] = [[] for _ in thread_on]  # by core

    for step in run:
        match step.action:
            case "CRASH":
                yield step
            case "DRAIN" | "RMW":
                thread = thread_on[step.thread] if step.action == "DRAIN" else step.thread
                store = step._replace(thread=thread, entry=visible[thread])
                visible[thread] += 1
                if not program.locations[step.location].is_volatile:
                    buffered[thread_on.index(thread)].append(store._replace(action="PERSIST"))
                yield store
            case "WRITE":
                yield buffered[step.thread][step.entry]
            case "ACK":
                del buffered[step.thread][step.entry]
            case "EVICT":
                name = program.locations[step.location].name
                yield f"{name} leaves the cache of {program.titles[thread_on[step.thread]]}"
            case "DISCARD":
                yield f"{program.locations[step.location].name} leaves the last-level cache"
            case "SWITCH":
                first, second = thread_on.index(step.thread), thread_on.index(step.entry)
                thread_on[first], thread_on[second] = step.entry, step.thread
                yield f"{program.titles[step.thread]} and {program.titles[step.entry]} trade cores"
            case _ if step.opcode is not None:
                if step.opcode == program.threads[step.thread][step.instruction].opcode:
                    yield step  # else it only begins a dfence
