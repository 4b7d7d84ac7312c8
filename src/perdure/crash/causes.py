"""Sorts failures by their cause, and says what would mend each."""

import signal
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from perdure.crash import protocol, report
from perdure.crash.program import Program
from perdure.crash.report import Cause, Frame, Model
from perdure.crash.search import Witness

_NOWHERE = Frame("an unknown place", 0, "??")


class Suspicion(NamedTuple):
    """Recovery found what was stored at `present`, and not what was stored at `absent`."""

    cause: Cause
    absent: Frame
    present: Frame
    level: int  # which crash
    loss: protocol.Loss | None  # None if the crash simply fell between the two


@dataclass
class _Group:
    witness: Witness
    blamed: Suspicion
    failed_at: Frame
    images: int = 0
    absent: set[Frame] = field(default_factory=set)
    present: set[Frame] = field(default_factory=set)

    def explains(self, other: Suspicion) -> bool:
        """Whether the other is the same store missing, or the same two stores apart."""
        if "not in the transaction" in (self.blamed.cause, other.cause):
            return self.blamed.cause == other.cause and other.absent in self.absent
        if (other.loss is None) and (self.blamed.loss is not None):
            return False
        is_reversed = other.present in self.absent and other.absent in self.present
        return other.absent in self.absent or (self.blamed.loss is None and is_reversed)

    def shares_fix(self, other: Suspicion, failed_at: Frame) -> bool:
        mine = self.blamed
        if (mine.cause, mine.absent.function) != (other.cause, other.absent.function):
            return False
        if mine.cause == "missing sync":
            return False  # each file needs its own, and so do the names
        if mine.loss or mine.cause == "not in the transaction":
            return mine.present == other.present
        return self.failed_at == failed_at


def _are_one_store(one: protocol.Sighting, other: protocol.Sighting) -> bool:
    """One instruction's pieces, or the stores of one call to memcpy() or its kin."""
    is_copy = one.author == other.author == "primitive" and one.site == other.site
    is_flushed = one.flush_time is not None and one.time < one.flush_time < other.time
    return one.kind == "store" and (one.time == other.time or (is_copy and not is_flushed))


def _cause(loss: protocol.Loss, model: Model) -> Cause:
    lost, survived = loss.lost, loss.survived
    if lost.kind in ("names", "contents"):
        return "missing sync"
    if _are_one_store(lost, survived):
        return "torn store"
    if lost.thread != survived.thread:
        return "visible before durable"
    was_flushed = lost.flush_time is not None and lost.flush_time < survived.time
    return "missing fence" if was_flushed or model == "tso-bep" else "missing flush"


def _sites(failure: protocol.Failure) -> Iterator[protocol.Site]:
    yield failure.site
    for crash in failure.crashes:
        pairs = [(loss.lost, loss.survived) for loss in crash.losses]
        for pair in (*pairs, (crash.last, crash.next, crash.unlogged)):
            for sighting in filter(None, pair):
                yield from (sighting.site, sighting.read_site, sighting.flush_site)


def _pool_name(name: str) -> str:
    """The scratch folder's copy of /a/b is called %a%b."""
    return name.replace("%", "/") if name.startswith("%") else name


def describe(failure: protocol.Failure, program: Program) -> report.Failure:
    match failure.how:
        case "exit":
            how = f"exits with status {failure.code}"
        case "signal" if failure.code == signal.SIGABRT:
            how = "aborts"
        case "signal":
            how = f"dies of signal {failure.code} ({signal.strsignal(failure.code)})"
        case "output":
            how = "prints what no crash with every store in order gives"
        case _:
            how = f"{failure.how}s"
    output = protocol.readable(failure.output).rstrip()
    return report.Failure(how, program.stack(failure.site), output)


class Diagnosis:
    def __init__(self, program: Program, model: Model) -> None:
        self._program, self._model = program, model

    def _line(self, site: protocol.Site) -> Frame:
        return next(iter(self._program.stack(site)), _NOWHERE)

    def _suspicions(self, failure: protocol.Failure) -> list[Suspicion]:
        """The likeliest first: the loss that recovery met just before it failed."""
        crashes = list(enumerate(failure.crashes))[::-1]
        for level, crash in crashes:
            if crash.unlogged:
                line = self._line(crash.unlogged.site)
                loss = next((x for x in crash.losses if x.lost.site == crash.unlogged.site), None)
                return [Suspicion("not in the transaction", line, line, level, loss)]
        if lost := [
            Suspicion(
                _cause(loss, self._model),
                *(self._line(loss.lost.site), self._line(loss.survived.site), level, loss),
            )
            for level, crash in crashes
            for loss in crash.losses
        ]:
            return lost
        level, crash = next(((n, c) for n, c in crashes if c.next), crashes[0])
        absent, present = (self._line(s.site if s else ()) for s in (crash.next, crash.last))
        if crash.last and crash.next and _are_one_store(crash.last, crash.next):
            return [Suspicion("torn store", absent, present, level, None)]
        return [Suspicion("unrecoverable state", absent, present, level, None)]

    def _groups(self, witnesses: Iterable[Witness]) -> list[_Group]:
        def complexity(witness: Witness) -> tuple[int, int, int, int]:
            crashes, blamed = witness.failure.crashes, self._suspicions(witness.failure)[0]
            # A fix must come before the earliest survivor that shows the bug.
            gap = blamed.loss.survived.time - blamed.loss.lost.time if blamed.loss else 0
            losses = sum(len(crash.losses) for crash in crashes)
            return len(crashes), losses, blamed.absent.line, gap

        groups: list[_Group] = []
        for witness in sorted(witnesses, key=complexity):
            suspicions = self._suspicions(witness.failure)
            blamed, failed_at = suspicions[0], self._line(witness.failure.site)
            group = next((g for g in groups if any(map(g.explains, suspicions))), None)
            if group is None:
                group = next((g for g in groups if g.shares_fix(blamed, failed_at)), None)
                if group is None:
                    groups.append(group := _Group(witness, blamed, failed_at))
                group.absent.add(blamed.absent)
                group.present.add(blamed.present)
            group.images += witness.images
        return groups

    def _store(self, sighting: protocol.Sighting | None) -> report.Store | None:
        if sighting is None:
            return None
        first = (sighting.bytes & -sighting.bytes).bit_length() - 1
        size = sighting.bytes.bit_length() - first
        stored, seen = (
            v >> 8 * first & (1 << 8 * size) - 1 for v in (sighting.stored, sighting.seen)
        )
        is_known = sighting.kind != "store" or not sighting.bytes & ~sighting.known
        return report.Store(
            "files" if sighting.kind == "names" or sighting.kind == "contents" else sighting.kind,
            self._program.stack(sighting.site),
            sighting.thread,
            self._program.stack(sighting.read_site),
            sighting.pool and _pool_name(protocol.readable(sighting.pool)),
            sighting.word * 8 + first if sighting.kind == "store" else sighting.word,
            size,
            stored,
            seen if is_known else None,
        )

    def _crash(self, crash: protocol.Crash, blamed: protocol.Loss | None) -> report.Crash:
        loss = blamed or next(iter(crash.losses), None)
        pair = (loss.lost, loss.survived) if loss else (None, None)
        after, before, lost, survived = map(self._store, (crash.last, crash.next, *pair))
        return report.Crash(after, before, lost, survived)

    def _advise_on_state(self, blamed: Suspicion) -> tuple[str, str]:
        window = " and ".join(
            f"{word} {line}"
            for word, line in (("after", blamed.present), ("before", blamed.absent))
            if line != _NOWHERE
        )
        fix = (
            "no flush or fence will help, as every store so far has persisted: reorder the steps, "
            "commit them with one 8-byte store, or have recovery finish or undo them"
        )
        made, unmade = blamed.present, blamed.absent
        if made.function == unmade.function and 0 < unmade.line < made.line:
            fix += (
                f"; if {unmade} should have come first, the compiler has moved it, and "
                'asm volatile("" ::: "memory") after it keeps it in place'
            )
        return f"recovery cannot cope with a crash {window or 'at the end of a run'}", fix

    def _advise(self, blamed: Suspicion) -> tuple[str, str]:
        """A summary and a fix."""
        if blamed.cause == "not in the transaction":
            return (
                f"the store at {blamed.absent} is in a transaction that does not log it, so it is "
                "neither undone nor made durable",
                f"add the range to the transaction before the store at {blamed.absent}, with "
                "TX_ADD or pmemobj_tx_add_range()",
            )
        if blamed.cause == "torn store":
            return (
                f"the store at {blamed.absent} is not atomic, and survives in part",
                "write the value elsewhere, persist it, then switch to it with an 8-byte store",
            )
        if blamed.loss is None:
            return self._advise_on_state(blamed)
        lost, survived = blamed.loss.lost, blamed.loss.survived
        later = {
            "store": f"the store at {blamed.present}",
            "acknowledgement": f"the acknowledgement at {blamed.present}",
            "names": "a change to the program's files",
            "contents": "a change to the program's files",
        }[survived.kind]
        summary = f"the store at {blamed.absent} can be lost after {later} has taken effect"
        fence = "an ofence" if survived.kind == "store" else "a dfence"
        match blamed.cause, self._model:
            case "missing sync", _:
                name = _pool_name(protocol.readable(lost.pool or "a file"))
                what = f"the write to {name}" if lost.kind == "contents" else "the change of names"
                summary = summary.replace("the store", what, 1)
                synced = name if lost.kind == "contents" else "the folder"
                fix = f"call fsync() on {synced} after {blamed.absent}, and before {later}"
            case "visible before durable", "px86":
                fix = (
                    f"thread {lost.thread} should flush and fence it before other threads can see "
                    f"it, or thread {survived.thread} before {later}"
                )
            case "visible before durable", _:
                fix = (
                    f"thread {lost.thread} needs {fence} after it, before the store or unlock that "
                    f"lets thread {survived.thread} go on"
                )
            case "missing flush", _:
                fix = f"flush what {blamed.absent} stores, then fence, before {later}"
            case _, "px86" if lost.is_streamed:
                fix = f"put a fence between the non-temporal store at {blamed.absent} and {later}"
            case _, "px86":
                fix = f"put a fence between the flush at {self._line(lost.flush_site)} and {later}"
            case _:
                fix = f"put {fence} between the store at {blamed.absent} and {later}"
        return summary, fix

    def _bug(self, group: _Group) -> report.Bug:
        blamed, failure = group.blamed, group.witness.failure
        crashes = tuple(
            self._crash(crash, blamed.loss if level == blamed.level else None)
            for level, crash in enumerate(failure.crashes)
        )
        others = group.absent - {blamed.absent} if blamed.loss else set()
        return report.Bug(
            blamed.cause,
            *self._advise(blamed),
            crashes,
            describe(failure, self._program),
            tuple(sorted(others, key=lambda frame: (frame.file, frame.line))),
            group.images,
        )

    def outputs(self, witnesses: list[Witness]) -> tuple[report.OddOutput, ...]:
        self._program.look_up(site for each in witnesses for site in _sites(each.failure))
        return tuple(
            report.OddOutput(
                describe(each.failure, self._program).output,
                *self._advise(self._suspicions(each.failure)[0]),
            )
            for each in witnesses
        )

    def bugs(self, witnesses: Iterable[Witness]) -> list[tuple[report.Bug, Witness]]:
        """One bug a cause, in the order of the source, each with its simplest witness."""
        witnesses = list(witnesses)
        self._program.look_up(site for each in witnesses for site in _sites(each.failure))
        groups = self._groups(witnesses)
        groups.sort(key=lambda group: (group.blamed.absent.file, group.blamed.absent.line))
        return [(self._bug(group), group.witness) for group in groups]
