"""The machines that a trace can be of, and their steps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from perdure.errors import BadInputError, suggest
from perdure.persistency.hardware import MAX_BUFFER_ENTRIES, MAX_CONTROLLERS, VARIANTS, Hardware
from perdure.persistency.litmus.program import MAX_LOCATIONS, MAX_THREADS
from perdure.persistency.models import MODELS

#: A name, and then numbers.
Step = list[Any]

CRASH: Step = ["crash"]
MAX_VALUE = 2**31 - 1  # TLC's


class Form(NamedTuple):
    arguments: tuple[str, ...]
    weight: int  # how often a random trace takes it, against the others


_COMMON = {
    "store": Form(("thread", "location", "value"), 12),
    "load": Form(("thread", "location"), 10),
    "rmw": Form(("thread", "location", "value"), 6),
    "mfence": Form(("thread",), 1),
    "ofence": Form(("thread",), 6),
    "dfence": Form(("thread",), 2),
    "drain": Form(("thread",), 16),
}
_OF_HARDWARE = {
    **_COMMON,
    "send": Form(("core", "entry"), 12),
    "write": Form(("core", "entry"), 12),
    "ack": Form(("core", "entry"), 12),
    "report": Form(("core",), 6),
    "retire": Form(("controller",), 4),
    "evict": Form(("core", "line"), 6),
    "discard": Form(("line",), 8),
    "switch": Form(("thread", "thread"), 3),
    "crash": Form((), 1),
}
_ABSTRACT = {**_COMMON, "persist": Form(("location",), 10), "crash": Form((), 1)}
FORMS = {m.name: _OF_HARDWARE if m.implements else _ABSTRACT for m in MODELS.values() if m.traces}

#: These can always be taken, so no list of enabled steps has them.
ALWAYS_ENABLED = ("store", "ofence", "crash")
READS = ("load", "rmw")


class Seen(NamedTuple):
    """What a machine shows of a step that it has taken."""

    read: int | None
    state: dict[str, Any]
    image: list[int]
    enabled: list[Step]


class Taken(NamedTuple):
    step: Step
    seen: Seen


Trace = Sequence[Taken]


def _require(holds: bool, cause: str, hint: str | None = None) -> None:
    if not holds:
        raise BadInputError(cause, hint=hint)


def _require_range(name: str, number: int, most: int) -> None:
    _require(1 <= number <= most, f"`{name}` is {number}, but must be from 1 to {most}")


@dataclass(frozen=True)
class Machine:
    """Making one that cannot exist raises `BadInputError`."""

    model: str
    threads: int
    locations: int
    volatile: tuple[int, ...] = ()
    lines: tuple[int, ...] = ()  # each location's; by default it has one of its own
    hardware: Hardware = field(default_factory=Hardware)

    def __post_init__(self) -> None:
        model, variant = self.model, self.hardware.variant
        _require(model in FORMS, f"no trace has the model `{model}`", suggest(model, FORMS))
        _require_range("threads", self.threads, MAX_THREADS)
        _require_range("locations", self.locations, MAX_LOCATIONS)
        _require(
            all(0 <= x < self.locations for x in self.volatile),
            f"`volatile` may only list locations from 0 to {self.locations - 1}",
        )
        _require(
            self.is_hardware or (not self.lines and self.hardware == Hardware()),
            "only the model `hops` has cache lines and hardware",
        )
        hint = suggest(variant, VARIANTS)
        _require(variant in VARIANTS, f"there is no variant `{variant}`", hint)
        _require_range("buffer_entries", self.hardware.buffer_entries, MAX_BUFFER_ENTRIES)
        _require_range("controllers", self.hardware.controllers, MAX_CONTROLLERS)

        lines = self.line_of
        _require(
            len(lines) == self.locations and set(lines) == set(range(len(set(lines)))),
            "`lines` must give each location a line, numbered from 0 without gaps",
        )
        kinds = {(line, x in self.volatile) for x, line in enumerate(lines)}
        _require(len(kinds) == len(set(lines)), "a line mixes volatile and persistent locations")

    @property
    def is_hardware(self) -> bool:
        return MODELS[self.model].implements is not None

    @classmethod
    def laid_out(
        cls, model: str, threads: int, persistent: int, volatile: int, line_size: int, **rest: Any
    ) -> "Machine":
        """Persistent locations come first, and each kind fills its lines in turn."""
        lines = [x // line_size for x in range(persistent)]
        lines += [lines[-1] + 1 + x // line_size for x in range(volatile)]
        in_dram = tuple(range(persistent, len(lines)))
        return cls(
            model, threads, len(lines), in_dram, tuple(lines) if line_size > 1 else (), **rest
        )

    @property
    def line_of(self) -> tuple[int, ...]:
        return self.lines or tuple(range(self.locations))

    @property
    def forms(self) -> dict[str, Form]:
        return FORMS[self.model]

    @cached_property
    def _ranges(self) -> dict[str, range]:
        return {
            "thread": range(self.threads),
            "core": range(self.threads),
            "location": range(self.locations),
            "line": range(max(self.line_of) + 1),
            "entry": range(self.hardware.buffer_entries),
            "controller": range(self.hardware.controllers),
            "value": range(-MAX_VALUE, MAX_VALUE + 1),
        }

    def check(self, step: Step) -> None:
        """Raises `BadInputError` unless this is a step of the machine, enabled or not."""
        name = str(step[0]) if step else ""
        if not (form := self.forms.get(name)):
            raise BadInputError(
                f"`{name[:40]}` is not a step of `{self.model}`", hint=suggest(name, self.forms)
            )
        if len(step) != 1 + len(form.arguments):
            raise BadInputError(f"`{name}` takes {', '.join(form.arguments) or 'nothing'}")
        for kind, number in zip(form.arguments, step[1:], strict=True):
            allowed = self._ranges[kind]
            if not isinstance(number, int) or number not in allowed:
                cause = (
                    f"the {kind} of `{name}` must be a number from {allowed[0]} to {allowed[-1]}"
                )
                raise BadInputError(cause)

    def listed(self, enabled: Iterable[Step]) -> list[Step]:
        """Enabled steps as a trace lists them: in order, and with no values."""
        names = list(self.forms)
        steps = (step[:3] for step in enabled if step[0] not in ALWAYS_ENABLED)
        return sorted(steps, key=lambda step: (names.index(step[0]), step))
