"""The traces that refimpl/mod/checks/tracer.c writes.

docs/reference/mod-traces.md gives their form.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from perdure.errors import BadInputError, Place, suggest

LINE = 64
WORD = 8
_MAX_SIZE = 16 << 20
_NUMBER = re.compile(r"0[xX][0-9a-fA-F]{1,16}|[0-9]{1,20}")

_RANGE = ("OFFSET", "SIZE")
_OPERANDS: dict[str, tuple[str, ...]] = {
    "open": (),
    "alloc": _RANGE,
    "write": _RANGE,
    "flush": _RANGE,
    "fence": (),
    "store": ("OFFSET", "VALUE"),
    "commit": (),
    "free": _RANGE,
}


@dataclass(frozen=True)
class Event:
    place: Place
    thread: str
    kind: str
    offset: int = 0
    size: int = 0
    data: bytes = b""  # of a store, and of a write if the trace has it

    @property
    def lines(self) -> range:
        end = self.offset + self.size
        return range(self.offset // LINE, -(-end // LINE)) if self.size else range(0)


def _number(word: str) -> int:
    base = 16 if "x" in word.lower() else 10
    if not _NUMBER.fullmatch(word) or int(word, base) >= 1 << 64:
        raise ValueError(f"`{word[:40]}` is not a number of 64 bits")
    return int(word, base)


def _event(place: Place, thread: str, kind: str, words: list[str]) -> Event:
    data = bytes.fromhex(words.pop()) if kind == "write" and len(words) == 3 else b""
    if len(words) != len(_OPERANDS[kind]):
        raise ValueError(f"expected `{' '.join(['THREAD', kind, *_OPERANDS[kind]])}`")
    offset, size = map(_number, words) if words else (0, 0)
    if kind == "store":
        data, size = size.to_bytes(WORD, "little"), WORD
        if offset % WORD:
            raise ValueError(f"a store at {offset} is not aligned, and so is not atomic")
    if kind in ("alloc", "free") and (offset % LINE or size % LINE):
        raise ValueError(f"memory is allocated in whole lines of {LINE} bytes")
    if size > _MAX_SIZE:
        raise ValueError("an event may cover at most 16 MiB")
    if data and len(data) != size:
        raise ValueError(f"the size is {size}, but {len(data)} bytes follow")
    return Event(place, thread, kind, offset, size, data)


def read(path: Path) -> Iterator[Event]:
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if not (words := line.partition("#")[0].split()):
                    continue
                place = Place(str(path), number)
                kind = words[1] if len(words) > 1 else ""
                if kind not in _OPERANDS:
                    cause = "expected a thread and then an event"
                    raise BadInputError(cause, place, suggest(kind, _OPERANDS))
                try:
                    yield _event(place, words[0], kind, words[2:])
                except ValueError as error:
                    raise BadInputError(str(error), place) from error
    except (OSError, UnicodeError) as error:
        raise BadInputError(f"cannot read it as UTF-8 text: {error}", Place(str(path))) from error
