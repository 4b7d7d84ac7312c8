"""The C machine: driving it through a trace, and recording random ones from it."""

from collections.abc import Iterable, Iterator
from random import Random

import msgspec

from perdure.errors import NoAnswerError, Place
from perdure.hops.traces.jsonl import Located
from perdure.hops.traces.machine import CRASH, READS, Machine, Seen, Step, Taken, Trace
from perdure.native.bindings import Bindings
from perdure.persistency.engines import Options, library
from perdure.tools import process


class _Running:
    """A C machine, from its initial state on."""

    def __init__(self, c: Bindings, machine: Machine) -> None:
        self._c = c
        self._text = c.ffi.new("char[]", 0)
        created = c.ffi.new("struct perdure_machine **")
        locations = [{"is_volatile": x in machine.volatile} for x in range(machine.locations)]
        if machine.is_hardware:
            create = c.perdure_hops_create
            design = library.hops_options(c, machine.hardware, machine.lines)
        else:
            create, design = c.perdure_machine_create, c.constant(machine.model)
        if status := create(created, design, machine.threads, locations, len(locations)):
            cause = c.enumerator("status", status).lower()
            raise NoAnswerError(f"the C machine did not start: {cause}")
        self._handle = c.own("machine", created[0])

    def look(self, read: int | None = None) -> Seen:
        c, room = self._c, len(self._text)
        if (length := c.perdure_trace_describe(self._handle, self._text, room)) >= room:
            self._text = c.ffi.new("char[]", 2 * length)
            return self.look(read)
        return Seen(read, **msgspec.json.decode(c.ffi.buffer(self._text, length)))

    def take(self, step: Step, place: Place | None = None) -> Seen | None:
        """None if the step is not enabled."""
        c, (name, *arguments) = self._c, step
        read = c.perdure_machine_read(self._handle, *arguments[:2]) if name in READS else None
        words = c.ffi.new("perdure_value[3]", arguments)
        status = c.perdure_trace_take(self._handle, name.encode(), words)
        if status == c.PERDURE_TOO_MANY_STORES:
            shared = c.PERDURE_MAX_STORES
            hint = f"the threads share {shared} evenly; `--engine tlc` has no such limit"
            raise NoAnswerError("the trace makes more stores than the C machine holds", place, hint)
        return None if status else self.look(read)


def follow(
    machine: Machine, lines: Iterable[Located], options: Options
) -> Iterator[tuple[Located, Seen | None]]:
    """What the machine shows after each line's step, or None if it cannot take it."""
    c = library.load(options.root)
    for located in lines:
        if located.line.n == 1:
            process.check_stop()
            running = _Running(c, machine)
        yield located, running.take(located.line.step, located.place)


def _draw(random: Random, machine: Machine, enabled: list[Step], value: int) -> Step:
    thread, location = random.randrange(machine.threads), random.randrange(machine.locations)
    steps = [["store", thread, location], ["ofence", thread], CRASH, *enabled]
    names = list(dict.fromkeys(step[0] for step in steps))
    [name] = random.choices(names, [machine.forms[name].weight for name in names])
    step = random.choice([step for step in steps if step[0] == name])
    return [*step, value] if "value" in machine.forms[name].arguments else step


def random_traces(
    machine: Machine, count: int, length: int, seed: int, options: Options
) -> Iterator[Trace]:
    """Each has `length` steps, and then a crash."""
    c, random = library.load(options.root), Random(seed)
    for _ in range(count):
        running = _Running(c, machine)
        trace: list[Taken] = []
        enabled = running.look().enabled
        for n in range(1, length + 2):
            step = _draw(random, machine, enabled, n) if n <= length else CRASH
            if not (seen := running.take(step)):
                raise NoAnswerError(f"the C machine lists {step} as enabled, and refuses it")
            trace.append(Taken(step, seen))
            enabled = seen.enabled
        yield trace
