"""Shares out the tree of schedules and images among the cores.

Answers are taken in the order of their requests, and nothing here depends on how many cores
there are or how fast they run. So the same input gives the same findings, even if cut short.
"""

import contextlib
import shutil
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import count, pairwise
from pathlib import Path
from queue import LifoQueue

from perdure.crash import protocol
from perdure.crash.protocol import Choice, Choices
from perdure.crash.server import Answer, GaveUpError, Request, Worker
from perdure.crash.settings import Settings

_IN_FLIGHT = 128  # requests
_LEAVES = 32  # in one request
_SHARES = 4  # into which the rest of a request is split


@dataclass
class Witness:
    """A failure, and how many others were just like it."""

    failure: protocol.Failure
    trace: str
    images: int = 1


@dataclass
class Findings:
    witnesses: dict[object, Witness] = field(default_factory=dict)
    tallies: set[protocol.Tally] = field(default_factory=set)
    outputs: list[str] = field(default_factory=list)
    without_crash: protocol.Failure | None = None  # of the run, or of recovery on all that it left
    gave_up: protocol.NoAnswer | None = None
    limit: str | None = None  # which was reached
    preemptions: int | None = None  # the bound up to which the search is complete
    uses_pm_h: bool = False
    run_maps_pool: bool = False
    failures: int = 0
    recoveries: int = 0
    reads: int = 0
    schedules: int = 0
    threads: int = 1

    @property
    def is_cut_short(self) -> bool:
        return bool(self.without_crash or self.gave_up or self.limit)


def split(path: Choices) -> list[Choices]:
    """Divides what is left of a subtree, at its highest choice that still has options."""
    for depth, choice in enumerate(path):
        first = choice.next if depth < len(path) - 1 else choice.pick + 1
        if first < choice.end:
            edges = {first + (choice.end - first) * i // _SHARES for i in range(_SHARES + 1)}
            above = tuple(each._replace(end=each.pick + 1) for each in path[:depth])
            return [
                (*above, choice._replace(end=first), *path[depth + 1 :]),
                *((*above, Choice(choice.span, a, a, b)) for a, b in pairwise(sorted(edges))),
            ]
    return [path]


def _shape(failure: protocol.Failure) -> object:
    """Failures of one shape have one cause."""

    def of_loss(loss: protocol.Loss) -> object:
        lost, survived = loss.lost, loss.survived
        was_flushed = lost.flush_time is not None and lost.flush_time < survived.time
        relation = (was_flushed, lost.time == survived.time, lost.thread == survived.thread)
        return lost.site, survived.site, relation

    return failure.site, *(
        (tuple(map(of_loss, crash.losses)), *(s and s.site for s in (crash.last, crash.next)))
        for crash in failure.crashes
    )


class Search:
    """`new_worker` is given a path in `base` to name its folders after."""

    def __init__(
        self, new_worker: Callable[[Path], Worker], settings: Settings, base: Path
    ) -> None:
        self._new_worker, self._settings, self._base = new_worker, settings, base
        self._findings = Findings()
        self._waiting: list[Request] = []
        self._users = Counter[str]()  # the requests and witnesses that need each trace
        self._digests: set[bytes] = set()
        self._names = (f"trace-{number}" for number in count())

    @contextlib.contextmanager
    def _cores(self) -> Iterator[Callable[[Request], Future[Answer]]]:
        jobs = self._settings.jobs
        workers = [self._new_worker(self._base / f"worker-{number}") for number in range(jobs)]
        idle = LifoQueue[Worker]()

        def ask(request: Request) -> Answer:
            worker = idle.get()
            try:
                return worker.ask(request)
            finally:
                idle.put(worker)

        with contextlib.ExitStack() as stack:
            for worker in workers:
                idle.put(stack.enter_context(worker))
            threads = ThreadPoolExecutor(jobs)
            try:
                yield lambda request: threads.submit(ask, request)
            finally:
                threads.shutdown(wait=False, cancel_futures=True)
                for worker in workers:
                    worker.kill()
                threads.shutdown()

    def _add(self, request: Request) -> None:
        if request.verb == "run":
            request = replace(request, trace=next(self._names))
        self._users[request.trace] += 1
        self._waiting.append(request)

    def _release(self, trace: str) -> None:
        self._users[trace] -= 1
        if not self._users[trace]:
            del self._users[trace]
            shutil.rmtree(self._base / trace)

    def _take_run(self, request: Request, answer: Answer) -> None:
        findings = self._findings
        if not answer.recorded:
            findings.without_crash = answer.failures[0]
            return
        findings.schedules += 1
        findings.uses_pm_h |= answer.recorded.uses_pm_h
        findings.run_maps_pool |= answer.done.pools_mapped > 0
        # Most schedules differ in nothing that a crash could show.
        if answer.recorded.has_trace and answer.digest not in self._digests:
            self._digests.add(answer.digest)
            findings.tallies.update(answer.recorded.tallies)
            self._add(Request("recover", request.trace, self._settings.preemptions, (), _LEAVES))

    def _take_failure(self, failure: protocol.Failure, trace: str) -> None:
        findings = self._findings
        # The very first image is the one that the whole run leaves.
        is_early = not findings.recoveries and not findings.failures and len(failure.crashes) == 1
        if is_early and not any(choice.pick for choice in failure.choices()):
            findings.without_crash = failure
        findings.failures += 1
        if witness := findings.witnesses.get(shape := _shape(failure)):
            witness.images += 1
        else:
            findings.witnesses[shape] = Witness(failure, trace)
            self._users[trace] += 1
        if failure.how == "hang":
            findings.limit = "a recovery hung, and each hang takes long to tell"
        elif findings.failures >= self._settings.max_failures:
            findings.limit = "it reached --max-failures"

    def _take(self, request: Request, answer: Answer, is_short_of_work: bool) -> None:
        findings, done = self._findings, answer.done
        if done.path is not None:
            for path in split(done.path) if is_short_of_work else [done.path]:
                self._add(replace(request, path=path))
        if request.verb == "run":
            self._take_run(request, answer)
        else:
            for failure in answer.failures:
                self._take_failure(failure, request.trace)
        findings.recoveries += done.recoveries
        findings.reads += done.reads
        findings.threads = max(findings.threads, done.threads)
        findings.outputs += answer.outputs
        self._release(request.trace)

    def _drain(self, submit: Callable[[Request], Future[Answer]], deadline: float) -> None:
        findings, most = self._findings, self._settings.max_recoveries
        flying = deque[tuple[Request, Future[Answer]]]()
        while (flying or self._waiting) and not findings.is_cut_short:
            while self._waiting and len(flying) < _IN_FLIGHT:
                request = self._waiting.pop()
                flying.append((request, submit(request)))
            request, future = flying.popleft()
            try:
                if most is not None and findings.recoveries >= most:
                    findings.limit = "it reached --max-recoveries"
                elif (seconds := deadline - time.monotonic()) <= 0:
                    raise TimeoutError
                else:
                    is_short = len(flying) + len(self._waiting) < _IN_FLIGHT
                    self._take(request, future.result(seconds), is_short)
            except TimeoutError:
                findings.limit = f"it reached --timeout, {self._settings.timeout:g} s"
            except GaveUpError as error:
                findings.gave_up = error.reply

    def run(self) -> Findings:
        """Schedules with fewer preemptions come first, so witnesses are simple."""
        findings = self._findings
        deadline = time.monotonic() + self._settings.timeout
        with self._cores() as submit:
            for bound in range(self._settings.preemptions + 1):
                fewer, findings.schedules = findings.schedules, 0  # these include the others
                self._add(Request("run", "", bound))
                self._drain(submit, deadline)
                if findings.is_cut_short:
                    break
                findings.preemptions = bound
                is_one_thread = not any(self._digests)
                if is_one_thread or findings.schedules == fewer:
                    findings.preemptions = self._settings.preemptions
                    break
        return findings
