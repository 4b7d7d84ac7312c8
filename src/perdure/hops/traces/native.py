"""The C machine: driving it through a trace, and recording random ones from it."""

import contextlib
import ctypes
from collections.abc import Iterable, Iterator
from ctypes import byref, c_int64, c_size_t, c_void_p
from random import Random

import msgspec

from perdure.errors import NoAnswerError, Place
from perdure.hops.traces.jsonl import Located
from perdure.hops.traces.machine import CRASH, READS, Machine, Seen, Step, Taken, Trace
from perdure.persistency.engines import Options, library
from perdure.persistency.engines.library import Status
from perdure.tools import process


class _Running:
    def __init__(self, engine: ctypes.CDLL, machine: Machine) -> None:
        self._engine = engine
        self._engine.perdure_machine_read.restype = c_int64
        self._engine.perdure_trace_describe.restype = c_size_t
        self._machine = machine
        self._handle = c_void_p()
        self._text = ctypes.create_string_buffer(0)

    def close(self) -> None:
        self._engine.perdure_machine_destroy(self._handle)
        self._handle = c_void_p()

    def restart(self) -> None:
        self.close()
        machine, count = self._machine, self._machine.locations
        locations = (library.Location * count)(
            *(library.Location(0, x in machine.volatile) for x in range(count))
        )
        sizes = c_size_t(machine.threads), locations, c_size_t(count)
        if machine.model == "hops":
            options = machine.hardware.for_c(machine.lines)
            status = self._engine.perdure_hops_create(byref(self._handle), byref(options), *sizes)
        else:
            model = library.MODEL_NUMBERS[machine.model]
            status = self._engine.perdure_machine_create(byref(self._handle), model, *sizes)
        if status:
            raise NoAnswerError(f"the C machine did not start: {Status(status).name.lower()}")

    def look(self, read: int | None = None) -> Seen:
        describe, room = self._engine.perdure_trace_describe, len(self._text)
        if (length := describe(self._handle, self._text, c_size_t(room))) >= room:
            self._text = ctypes.create_string_buffer(2 * length)
            return self.look(read)
        return Seen(read, **msgspec.json.decode(self._text.value))

    def take(self, step: Step, place: Place | None = None) -> Seen | None:
        """None if the step is not enabled."""
        name, *arguments = step
        read = None
        if name in READS:
            read = self._engine.perdure_machine_read(self._handle, *arguments[:2])
        words = (c_int64 * 3)(*arguments)
        status = self._engine.perdure_trace_take(self._handle, name.encode(), words)
        if status == Status.TOO_MANY_STORES:
            hint = "the threads share 256 evenly; `--engine tlc` has no such limit"
            raise NoAnswerError("the trace makes more stores than the C machine holds", place, hint)
        return None if status else self.look(read)


def follow(
    machine: Machine, lines: Iterable[Located], options: Options
) -> Iterator[tuple[Located, Seen | None]]:
    """What the machine shows after each line's step, or None if it cannot take it."""
    with contextlib.closing(_Running(library.load(options.root), machine)) as running:
        for located in lines:
            if located.line.n == 1:
                process.check_stop()
                running.restart()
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
    random = Random(seed)
    with contextlib.closing(_Running(library.load(options.root), machine)) as running:
        for _ in range(count):
            running.restart()
            trace: list[Taken] = []
            enabled = running.look().enabled
            for n in range(1, length + 2):
                step = _draw(random, machine, enabled, n) if n <= length else CRASH
                if not (seen := running.take(step)):
                    raise NoAnswerError(f"the C machine lists {step} as enabled, and refuses it")
                trace.append(Taken(step, seen))
                enabled = seen.enabled
            yield trace
