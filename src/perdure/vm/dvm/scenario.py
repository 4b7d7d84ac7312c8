"""Reading a scenario of mappings and accesses, which docs/reference/dvm.md describes."""

from dataclasses import dataclass, field
from typing import NamedTuple

from perdure.errors import BadInputError, Place, suggest
from perdure.vm.dvm.machine import DEFAULT_MEMORY, FIRST_PROCESS, MAX_MEMORY, MIN_MEMORY
from perdure.vm.dvm.words import Words
from perdure.vm.library import PAGE_BYTES, Permission

MAX_CHARACTERS = 10_000_000
MAX_PROCESSES = 256
MAX_ACCESSES = 10_000_000

PERMISSIONS = {
    "none": Permission.NO_PERMISSION,
    "r": Permission.READ_ONLY,
    "rw": Permission.READ_WRITE,
    "rx": Permission.READ_EXECUTE,
}
#: What a scenario calls each status of types.h.
OUTCOMES = {
    "VM_OK": "ok",
    "VM_UNMAPPED": "unmapped",
    "VM_DENIED": "denied",
    "VM_INVALID": "EINVAL",
    "VM_NO_MEMORY": "ENOMEM",
    "VM_OCCUPIED": "EEXIST",
    "VM_NO_PROCESS": "ESRCH",
}
_EXPECTED = {outcome.lower(): outcome for outcome in OUTCOMES.values()}
_ACCESSES = ("read", "write", "execute")
_COMMANDS = ("memory", "spawn", "fork", "exit", "mmap", "munmap", "mprotect", *_ACCESSES)


class Address(NamedTuple):
    region: str | None
    offset: int


class Start(NamedTuple):
    child: str
    is_fork: bool


class End(NamedTuple):
    pass


class Map(NamedTuple):
    region: str
    size: int
    permission: Permission
    placement: str  # as system.h names it
    at: Address


class Range(NamedTuple):
    start: Address
    size: int


class Unmap(NamedTuple):
    range: Range


class Protect(NamedTuple):
    range: Range
    permission: Permission


class Touch(NamedTuple):
    kind: str  # the command
    address: Address
    value: int
    size: int
    step: int
    times: int
    is_random: bool


Action = Start | End | Map | Unmap | Protect | Touch


@dataclass(frozen=True)
class Line:
    place: Place
    text: str
    process: str
    action: Action
    expected: str | None
    expected_value: int | None


@dataclass
class Scenario:
    name: str
    memory: int = DEFAULT_MEMORY
    lines: list[Line] = field(default_factory=list)


def parse(text: str, file: str) -> Scenario:
    reader = _Reader(Scenario(file))
    for number, line in enumerate(text.split("\n"), 1):
        place = Place(file, number)
        if (words := Words(line, place)).text:
            reader.read(words, place)
    if not reader.scenario.lines:
        raise BadInputError("it has no calls or accesses", Place(file), "try `mmap heap 1G rw`")
    return reader.scenario


class _Reader:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._has_memory = False
        self._sizes: dict[str, int] = {}  # of regions
        self._is_running = {FIRST_PROCESS: True}
        self._accesses = 0

    def read(self, words: Words, place: Place) -> None:
        process = words.name("a process") if words.peek(1) == ":" else FIRST_PROCESS
        if process not in self._is_running:
            hint = f"start it with `spawn` or `fork`; {suggest(process, self._is_running)}"
            raise words.error(f"there is no process `{process}`", hint)
        words.accept(":")
        command = words.keyword("a command", _COMMANDS)
        if not self._is_running[process] and command != "spawn":
            raise words.error(f"the process `{process}` has exited")
        if command == "memory":
            self._memory(words)
        else:
            action = self._action(command, words, process)
            outcome, value = self._expectation(words, action)
            self.scenario.lines.append(Line(place, words.text, process, action, outcome, value))
        words.finish()

    def _memory(self, words: Words) -> None:
        if self.scenario.lines or self._has_memory:
            raise words.error("`memory` may come only once, before any other command")
        self._has_memory = True
        self.scenario.memory = words.number("the size of memory", MIN_MEMORY, MAX_MEMORY)

    def _action(self, command: str, words: Words, process: str) -> Action:
        match command:
            case "spawn" | "fork":
                return Start(self._new_process(words), command == "fork")
            case "exit":
                self._is_running[process] = False
                return End()
            case "mmap":
                return self._map(words)
            case "munmap":
                return Unmap(self._range(words))
            case "mprotect":
                return Protect(self._range(words), self._permission(words))
        return self._touch(command, words)

    def _new_process(self, words: Words) -> str:
        name = words.name("a name for the process")
        if name in self._is_running:
            raise words.error(f"there has already been a process `{name}`")
        if len(self._is_running) == MAX_PROCESSES:
            raise words.error(f"a scenario may have at most {MAX_PROCESSES} processes")
        self._is_running[name] = True
        return name

    def _map(self, words: Words) -> Map:
        region = words.name("a name for the region")
        size, permission = words.number("a size"), self._permission(words)
        placement, at = "PLACE_IDENTITY", Address(None, 0)
        if words.accept("demand"):
            placement = "PLACE_DEMAND"
        elif words.accept("at"):
            placement, at = "PLACE_FIXED", self._address(words)
        self._sizes[region] = size
        return Map(region, size, permission, placement, at)

    def _touch(self, kind: str, words: Words) -> Touch:
        address = self._address(words)
        value = words.number("a value") if kind == "write" and words.has_number() else 1
        size = words.number("a size", least=1) if words.accept("over") else None
        step = words.number("a step", least=1) if size and words.accept("step") else PAGE_BYTES
        is_random = bool(size) and words.accept("random")
        times = words.number("a count", least=1) if is_random else -(-(size or 1) // step)
        self._accesses += times
        if self._accesses > MAX_ACCESSES:
            raise words.error(
                f"a scenario may make at most {MAX_ACCESSES:,} accesses",
                "use a longer `step`, or `random` with a count",
            )
        return Touch(kind, address, value, size or 1, step, times, is_random)

    def _permission(self, words: Words) -> Permission:
        return PERMISSIONS[words.keyword("a permission", PERMISSIONS)]

    def _address(self, words: Words) -> Address:
        region, offset = None, 0
        if words.has_number():
            offset = words.number("an address")
        elif (region := words.name("an address or a region")) not in self._sizes:
            hint = suggest(region, self._sizes) if self._sizes else "make it with `mmap`"
            raise words.error(f"there is no region `{region}`", hint)
        while (is_added := words.accept("+")) or words.accept("-"):
            distance = words.number("an offset")
            offset += distance if is_added else -distance
        return Address(region, offset)

    def _range(self, words: Words) -> Range:
        """With no size, the rest of the region."""
        address = self._address(words)
        if address.region and not words.has_number():
            rest = self._sizes[address.region] - address.offset
            if address.offset >= 0 and rest > 0:
                return Range(address, rest)
        return Range(address, words.number("a size"))

    def _expectation(self, words: Words, action: Action) -> tuple[str | None, int | None]:
        if not words.accept("expect"):
            return None, None
        if words.has_number() and isinstance(action, Touch) and action.kind == "read":
            return "ok", words.number("a value")
        return _EXPECTED[words.keyword("an outcome", _EXPECTED)], None
