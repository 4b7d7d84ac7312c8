"""The intent file of Jantz et al. (2013), section 4.1.

docs/reference/paging-trays.md describes it.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from perdure import reading
from perdure.errors import BadInputError, Place, suggest
from perdure.vm.library import MAX_COLORS, PAGE_BYTES, PAGE_LIMIT

MAX_NAMED_COLORS = MAX_COLORS - 2  # one is for pages with no color, and one for the scrambler
_MAX_CHARACTERS = 100_000
_MAX_NUMBER = 10**9

_COMMENT = re.compile(r"//.*|#.*|^\s*\d+\.\s.*")  # the last: the numbered captions of the paper
_ADDRESS_RANGE = re.compile(r"\s*((?:0x)?[0-9a-f]+)\s*-\s*((?:0x)?[0-9a-f]+)\s*", re.I)


@dataclass(frozen=True)
class Memory:
    nodes: int = 1
    trays_per_node: int = 8
    frames_per_tray: int = 512

    @property
    def trays(self) -> int:
        return self.nodes * self.trays_per_node

    @property
    def frames(self) -> int:
        return self.trays * self.frames_per_tray


@dataclass
class Color:
    name: str
    intensity: int | None = None  # 0 is the hottest
    capacity: int = 0  # percent
    limit: int = 0  # frames
    trays: frozenset[int] = frozenset()  # none for all
    ranges: list[range] = field(default_factory=list)  # of pages


def page_range(text: str, page_bytes: int = PAGE_BYTES) -> range:
    """The pages of START-END, written as in /proc/PID/maps."""
    if not (match := _ADDRESS_RANGE.fullmatch(text)):
        raise BadInputError(f"`{text}` is not a range of hexadecimal addresses, as in 1000-5000")
    start, end = int(match[1], 16), int(match[2], 16)
    if not start < end <= 1 << 64:
        raise BadInputError(f"the range `{text}` must end after it starts, and within 64 bits")
    return range(start // page_bytes, (end - 1) // page_bytes + 1)


def overlap(a: range, b: range) -> bool:
    return a.start < b.stop and b.start < a.stop


def _number(text: str, what: str, least: int, most: int) -> int:
    if not (re.fullmatch(r"[0-9]{1,10}", text := text.strip()) and least <= int(text) <= most):
        raise BadInputError(f"{what} is a whole number from {least:,} to {most:,}, not `{text}`")
    return int(text)


class _Reader:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.colors: dict[str, Color] = {}
        self.declared: set[str] = set()
        self.given: dict[tuple[str, str], int] = {}  # the line of each intent, for each color
        self.intents: dict[str, Callable[[Color, str], None]] = {
            "MEM-INTENSITY": self._intensity,
            "MEM-CAPACITY": self._capacity,
            "MEM-LIMIT": self._limit,
            "MEM-TRAYS": self._trays,
            "NODE-AFFINITY": self._node,
        }

    def read(self, number: int, keyword: str, name: str = "", value: str = "") -> None:
        if keyword == "INTENT":
            if not name or value:
                raise BadInputError("INTENT takes one name", hint="as in `INTENT MEM-INTENSITY`")
            if name not in self.intents:
                raise BadInputError(f"unknown intent `{name}`", hint=suggest(name, self.intents))
            self.declared.add(name)
        elif keyword not in (known := [*self.intents, "INTENT", "RANGE"]):
            raise BadInputError(f"unknown word `{keyword}`", hint=suggest(keyword, known))
        elif not value:
            raise BadInputError(f"{keyword} takes a color and a value")
        elif keyword == "RANGE":
            self._range(self._color(name), value)
        elif keyword not in self.declared:
            raise BadInputError(f"{keyword} is not declared", hint=f"add `INTENT {keyword}` above")
        elif (earlier := self.given.setdefault((keyword, name), number)) != number:
            raise BadInputError(f"line {earlier} already gives {keyword} for {name}")
        else:
            self.intents[keyword](self._color(name), value)

    def _color(self, name: str) -> Color:
        if name not in self.colors and len(self.colors) == MAX_NAMED_COLORS:
            raise BadInputError(f"there can be at most {MAX_NAMED_COLORS} colors")
        return self.colors.setdefault(name, Color(name))

    def _intensity(self, color: Color, value: str) -> None:
        color.intensity = _number(value, "an intensity", 0, _MAX_NUMBER)

    def _capacity(self, color: Color, value: str) -> None:
        color.capacity = _number(value.removesuffix("%"), "a capacity", 1, 100)
        if (total := sum(each.capacity for each in self.colors.values())) > 100:
            raise BadInputError(f"the capacities add up to {total}% of the resident pages")

    def _limit(self, color: Color, value: str) -> None:
        color.limit = _number(value, "a limit", 1, _MAX_NUMBER)

    def _trays(self, color: Color, value: str) -> None:
        trays: set[int] = set()
        for item in value.split(","):
            start, dash, end = item.partition("-")
            first = _number(start, "a tray", 0, self.memory.trays - 1)
            last = _number(end, "the last tray", first, self.memory.trays - 1) if dash else first
            trays.update(range(first, last + 1))
        self._restrict(color, frozenset(trays))

    def _node(self, color: Color, value: str) -> None:
        first = _number(value, "a node", 0, self.memory.nodes - 1) * self.memory.trays_per_node
        self._restrict(color, frozenset(range(first, first + self.memory.trays_per_node)))

    def _restrict(self, color: Color, trays: frozenset[int]) -> None:
        color.trays = trays & (color.trays or trays)
        if not color.trays:
            raise BadInputError(f"none of the trays of {color.name} is on its node")

    def _range(self, color: Color, value: str) -> None:
        pages = page_range(value)
        if pages.stop > PAGE_LIMIT:
            raise BadInputError(f"a process's addresses end at {PAGE_LIMIT * PAGE_BYTES:#x}")
        for other in self.colors.values():
            if other is not color and any(overlap(pages, taken) for taken in other.ranges):
                raise BadInputError(f"the range shares a page with one of {other.name}")
        color.ranges.append(pages)


def load(path: Path, memory: Memory) -> list[Color]:
    reader = _Reader(memory)
    for number, line in enumerate(reading.text(path, _MAX_CHARACTERS).split("\n"), 1):
        try:
            if words := _COMMENT.sub("", line).strip().upper().split(maxsplit=2):
                if not "".join(words).replace("\t", "").isprintable():
                    raise BadInputError("this is not text", hint="save the file as UTF-8")
                reader.read(number, *words)
        except BadInputError as error:
            error.place = Place(str(path), number)
            raise
    if not reader.colors:
        hint = "map an intent to one, as in `MEM-INTENSITY RED 0`"
        raise BadInputError("it names no color", Place(str(path)), hint)
    return list(reader.colors.values())
