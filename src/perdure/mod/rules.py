"""The trace checker of Haria 2019, section 4.4, as printed and strengthened.

Both sets of rules allow a write only to memory allocated since the last commit. Then:

    thesis    a thread flushes what it wrote before its next fence
    mended    a commit's store comes after its shadow is durable, and after earlier commits are;
              what a commit freed is not written until that commit is durable

Durable means flushed and then fenced by the thread that wrote it, as TSO-BEP requires.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from perdure.errors import Place
from perdure.mod.trace import LINE, Event

Rules = Literal["mended", "thesis"]

_BROKEN_BY = {
    "overwrite": "a write to memory that was not allocated since the last commit",
    "unflushed": "a fence, though this thread has not flushed what it wrote",
    "shadow-not-durable": "a commit's store, though its shadow may not be durable",
    "commits-unordered": "a commit's store, though an earlier commit's may not be durable",
    "early-reuse": "a write to freed memory, though the commit that freed it may not be durable",
}
_IN_FORCE: dict[Rules, set[str]] = {
    "thesis": {"overwrite", "unflushed"},
    "mended": set(_BROKEN_BY) - {"unflushed"},
}


@dataclass(frozen=True)
class Violation:
    rule: str
    place: Place
    cause: Place | None  # of the write or store that is not durable

    def __str__(self) -> str:
        note = f"\n{self.cause}: note: that is this one" if self.cause else ""
        return f"{self.place}: {self.rule}: {_BROKEN_BY[self.rule]}{note}"


@dataclass
class _InFlight:
    """A line or a word that may not be durable."""

    since: Place
    commit: int  # how many had ended by then
    thread: str  # the last to write it, whose fence can make it durable
    flushed: bool = False


@dataclass
class _Heap:
    """One opening of a heap. A step yields the rules that its event breaks."""

    commits: int = 0
    fresh: set[int] = field(default_factory=set)  # lines
    shadow: dict[int, _InFlight] = field(default_factory=dict)  # by line
    words: dict[int, _InFlight] = field(default_factory=dict)  # by offset
    values: dict[int, bytes] = field(default_factory=dict)
    # For a freed line, the words whose durable values may still reach it.
    guards: dict[int, dict[int, _InFlight]] = field(default_factory=dict)

    def step(self, event: Event) -> Iterator[tuple[str, _InFlight | None]]:
        match event.kind:
            case "alloc":
                self.fresh.update(event.lines)
            case "write":
                yield from self._write(event)
            case "flush":
                self._flush(event)
            case "fence":
                yield from self._fence(event)
            case "store":
                yield from self._store(event)
            case "commit":
                self.commits += 1
                self.fresh.clear()
            case "free":
                self._free(event)

    def _write(self, event: Event) -> Iterator[tuple[str, _InFlight | None]]:
        for line in event.lines:
            if line not in self.fresh:
                yield "overwrite", None
            for offset, word in self.guards.pop(line, {}).items():
                if self.words.get(offset) is word:
                    yield "early-reuse", word
            self.shadow[line] = _InFlight(event.place, self.commits, event.thread)

    def _flush(self, event: Event) -> None:
        covered = [word for offset, word in self.words.items() if offset // LINE in event.lines]
        covered += [self.shadow[line] for line in event.lines if line in self.shadow]
        for written in covered:
            written.flushed |= written.thread == event.thread

    def _fence(self, event: Event) -> Iterator[tuple[str, _InFlight | None]]:
        for table in (self.shadow, self.words):
            for key, written in list(table.items()):
                if written.thread == event.thread and written.flushed:
                    del table[key]
                elif written.thread == event.thread:
                    yield "unflushed", written

    def _store(self, event: Event) -> Iterator[tuple[str, _InFlight | None]]:
        word = self.words.get(event.offset)
        # Storing a word's value again commits nothing, and hands it to this thread's fence.
        if self.values.get(event.offset) != event.data:
            if self.shadow:
                yield "shadow-not-durable", next(iter(self.shadow.values()))
            if (oldest := next(iter(self.words.values()), None)) and oldest.commit < self.commits:
                yield "commits-unordered", oldest
            self.values[event.offset] = event.data
            word = self.words.setdefault(
                event.offset, _InFlight(event.place, self.commits, event.thread)
            )
        if word:
            word.thread, word.flushed = event.thread, False

    def _free(self, event: Event) -> None:
        in_flight = dict(self.words)
        for line in event.lines:
            self.shadow.pop(line, None)
            if line not in self.fresh:
                self.guards[line] = in_flight
            self.fresh.discard(line)


@dataclass
class Verdict:
    events: int = 0
    commits: int = 0
    violations: list[Violation] = field(default_factory=list)  # the first of each rule


def check(events: Iterable[Event], rules: Rules) -> Verdict:
    verdict, heap = Verdict(), _Heap()
    unbroken = set(_IN_FORCE[rules])
    for event in events:
        if event.kind == "open":
            heap = _Heap()
        verdict.events += 1
        verdict.commits += event.kind == "commit"
        for rule, cause in heap.step(event):
            if rule in unbroken:
                unbroken.remove(rule)
                verdict.violations.append(
                    Violation(rule, event.place, cause.since if cause else None)
                )
    return verdict
