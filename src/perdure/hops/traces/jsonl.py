"""Trace files, which docs/reference/traces.md describes.

Reading and writing hold one line at a time.
"""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import IO, Any, NamedTuple, TypeVar

import msgspec

from perdure.errors import BadInputError, Place, suggest
from perdure.hops.traces.machine import READS, Machine, Trace
from perdure.persistency.hardware import Hardware
from perdure.report.english import counted

FORMAT = "perdure-traces"
VERSION = 1
MAX_LINE = 1 << 22  # characters

_Kind = TypeVar("_Kind")


class Line(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A step, and as much of what followed as its writer knows."""

    trace: int
    n: int
    step: list[str | int]
    read: int | None = None
    state: dict[str, Any] | None = None
    image: list[int] | None = None
    enabled: list[list[str | int]] | None = None


class Totals(msgspec.Struct, forbid_unknown_fields=True):
    traces: int = 0
    steps: int = 0

    def __str__(self) -> str:
        return f"{counted(self.traces, 'trace')} and {counted(self.steps, 'step')}"


class _End(msgspec.Struct, forbid_unknown_fields=True):
    end: Totals


class Located(NamedTuple):
    place: Place
    line: Line


def encode(machine: Machine, traces: Iterable[Trace], totals: Totals) -> Iterator[str]:
    """The lines of a file. `totals` starts at zero, and counts what has been given."""
    encoder = msgspec.json.Encoder(order="deterministic")
    header = {"format": FORMAT, "version": VERSION, **msgspec.to_builtins(machine)}
    if not machine.is_hardware:
        del header["lines"], header["hardware"]
    elif not machine.lines:
        header["lines"] = machine.line_of
    yield msgspec.json.encode(header).decode() + "\n"
    for trace in traces:
        totals.traces += 1
        for n, (step, seen) in enumerate(trace, 1):
            totals.steps += 1
            line = Line(totals.traces, n, step, seen.read, seen.state, seen.image, seen.enabled)
            yield encoder.encode(line).decode() + "\n"
    yield encoder.encode(_End(totals)).decode() + "\n"


def lines_of(file: IO[str]) -> Iterator[str]:
    """Reads no more of an endless line than it takes to refuse it."""
    return iter(lambda: file.readline(MAX_LINE + 1), "")


@contextlib.contextmanager
def _errors_at(place: Place) -> Iterator[None]:
    try:
        yield
    except BadInputError as error:
        raise BadInputError(error.cause, place, error.hint) from None
    except msgspec.ValidationError as error:
        raise BadInputError(str(error), place) from None


def _objects(name: str, texts: Iterable[str]) -> Iterator[tuple[Place, dict[str, Any]]]:
    decoder = msgspec.json.Decoder(dict[str, Any])
    for number, text in enumerate(texts, 1):
        place = Place(name, number)
        if len(text) > MAX_LINE:
            raise BadInputError(f"a line may have {MAX_LINE:,} characters", place)
        if text.isspace():
            continue
        try:
            found = decoder.decode(text)
        except RecursionError:
            raise BadInputError("this line is nested too deeply", place) from None
        except msgspec.MsgspecError as error:
            cause = "is cut short" if "truncated" in str(error) else f"is no JSON object: {error}"
            hint = "a trace file is UTF-8 text with one JSON object on each line"
            raise BadInputError(f"this line {cause}", place, hint) from None
        yield place, found


def _strictly(kind: type[_Kind], given: dict[str, Any]) -> _Kind:
    known = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    if unknown := next((name for name in given if name not in known), None):
        raise BadInputError(f"a header has no field `{unknown}`", hint=suggest(unknown, known))
    return msgspec.convert(given, kind)


def _machine(header: dict[str, Any]) -> Machine:
    if header.pop("format", None) != FORMAT:
        hint = f'traces start with {{"format": "{FORMAT}", "version": {VERSION}, ...}}'
        raise BadInputError("a header should be here", hint=hint)
    if (version := header.pop("version", None)) != VERSION:
        cause = f"the version is {msgspec.json.encode(version).decode()[:40]}"
        raise BadInputError(f"{cause}, and this Perdure reads version {VERSION}")
    if isinstance(header.get("hardware"), dict):
        _strictly(Hardware, header["hardware"])
    return _strictly(Machine, header)


def _steps(
    machine: Machine, place: Place, objects: Iterator[tuple[Place, dict[str, Any]]]
) -> Iterator[Located]:
    totals, n = Totals(), 0
    for place, found in objects:
        with _errors_at(place):
            if "format" in found:
                raise BadInputError("the traces before this header are cut short: they have no end")
            if "end" in found:
                if not totals.steps:
                    raise BadInputError("there is no trace to replay")
                if (stated := msgspec.convert(found, _End).end) != totals:
                    raise BadInputError(f"the end counts {stated}, but follows {totals}")
                return
            line = msgspec.convert(found, Line)
            due = [(totals.traces, n + 1), (totals.traces + 1, 1)] if n else [(1, 1)]
            if (line.trace, line.n) not in due:
                expected = " or ".join(f"step {step} of trace {trace}" for trace, step in due)
                cause = f"step {line.n} of trace {line.trace} is out of order"
                raise BadInputError(cause, hint=f"expected {expected}")
            machine.check(line.step)
            if line.read is not None and line.step[0] not in READS:
                raise BadInputError(f"`{line.step[0]}` reads nothing, so it has no `read`")
        totals.traces, totals.steps, n = line.trace, totals.steps + 1, line.n
        yield Located(place, line)
    hint = 'the last line is {"end": {"traces": ..., "steps": ...}}'
    raise BadInputError("the file is cut short after this line", place, hint)


def decode(name: str, texts: Iterable[str]) -> Iterator[tuple[Machine, Iterator[Located]]]:
    """Each header's machine and steps. Read all of the steps before asking for the next."""
    objects = _objects(name, texts)
    is_empty = True
    for place, header in objects:
        is_empty = False
        with _errors_at(place):
            machine = _machine(header)
        yield machine, _steps(machine, place, objects)
    if is_empty:
        raise BadInputError("this file is empty", Place(name, 1))
