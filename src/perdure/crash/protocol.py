"""What a server says, a line of JSON each. refimpl/crash/reply.c writes it."""

from typing import Literal, NamedTuple

import msgspec

#: Return addresses, innermost first. See refimpl/crash/sites.h.
Site = tuple[int, ...]
MODULE_SHIFT = 40


class Choice(NamedTuple):
    """See refimpl/crash/path.h."""

    span: int
    pick: int
    next: int
    end: int


Choices = tuple[Choice, ...]


def raw(text: str) -> bytes:
    """A server sends each byte as a character."""
    return text.encode("latin-1")


def readable(text: str) -> str:
    return raw(text).decode(errors="replace")


class _Part(msgspec.Struct, frozen=True):
    pass


class _Reply(msgspec.Struct, frozen=True, tag=True):
    pass


class Module(_Part, frozen=True):
    path: str
    is_instrumented: bool


class Hello(_Reply, frozen=True):
    modules: tuple[Module, ...]


class Sighting(_Part, frozen=True):
    """A store, and the read that found it kept or lost."""

    kind: Literal["store", "acknowledgement", "files"]
    time: int
    thread: int
    word: int
    bytes: int  # a mask of those that were read
    known: int  # and of those in `seen` that mean anything
    stored: int
    seen: int
    site: Site
    read_site: Site
    pool: str | None = None
    flush_time: int | None = None
    flush_site: Site = ()


class Loss(_Part, frozen=True):
    lost: Sighting
    survived: Sighting


class Crash(_Part, frozen=True):
    losses: tuple[Loss, ...]  # the one that recovery met last comes first
    last: Sighting | None = None
    next: Sighting | None = None


class Failure(_Reply, frozen=True):
    how: Literal["hang", "deadlock", "signal", "exit"]
    code: int
    site: Site
    output: str
    path: msgspec.Raw  # most are never needed
    crashes: tuple[Crash, ...]

    def choices(self) -> Choices:
        return msgspec.json.decode(self.path, type=Choices)


class Output(_Reply, frozen=True):
    text: str


class Tally(_Part, frozen=True):
    site: Site
    flushes: int
    idle_flushes: int
    fences: int
    idle_fences: int


class Recorded(_Reply, frozen=True):
    has_trace: bool
    uses_pm_h: bool
    tallies: tuple[Tally, ...]


class Done(_Reply, frozen=True):
    recoveries: int
    reads: int
    pools_mapped: int
    threads: int
    path: Choices | None = None  # where to go on from


class NoAnswer(_Reply, frozen=True):
    reason: str
    site: Site


Reply = Hello | Failure | Output | Recorded | Done | NoAnswer
decode = msgspec.json.Decoder(Reply).decode
