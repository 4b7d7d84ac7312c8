"""Local processes and a Dask cluster, behind one interface. Neither loses work with a worker."""

import contextlib
import multiprocessing
import signal
import traceback
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from concurrent import futures
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar, cast

from perdure.errors import NoAnswerError, PerdureError
from perdure.tools import process

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 15
_MAX_DEATHS = 3  # of workers, on one item
_AHEAD = 3  # tasks for each worker of a cluster


def _serve(work: Callable[[Item], Result], parent: Connection) -> None:
    for request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request, lambda *_: process.abandon())
    with contextlib.suppress(EOFError, OSError):  # the parent has hung up
        while True:
            item = parent.recv()
            try:
                answer: Result | Exception = work(item)
            except Exception as error:
                if not isinstance(error, PerdureError):
                    traceback.print_exc()  # a pipe does not carry it
                answer = error
            parent.send(answer)


def _start(work: Callable[[Item], Result]) -> Connection:
    """A worker with a pipe of its own, which closes if it dies.

    `ProcessPoolExecutor` shares its pipes, and can hang if a worker dies mid-message.
    """
    ours, theirs = multiprocessing.Pipe()
    with theirs:
        multiprocessing.get_context("spawn").Process(target=_serve, args=(work, theirs)).start()
    return ours


def local(
    work: Callable[[Item], Result], items: Iterable[tuple[int, Item]], jobs: int
) -> Generator[tuple[int, Result], None, None]:
    """Each numbered item's result, as it comes."""
    waiting = iter(items)
    busy: dict[Connection, tuple[int, Item]] = {}
    deaths = Counter[int]()

    def assign(worker: Connection, number: int, item: Item) -> None:
        busy[worker] = number, item
        with contextlib.suppress(OSError):  # a death shows when the answer is read
            worker.send(item)

    try:
        for first in islice(waiting, jobs):
            assign(_start(work), *first)
        while busy:
            for worker in cast("list[Connection]", wait(busy)):
                number, item = busy.pop(worker)
                try:
                    answer = worker.recv()
                except (EOFError, OSError):
                    deaths[number] += 1
                    if deaths[number] == _MAX_DEATHS:
                        hint = "they may be out of memory; lower --jobs"
                        raise NoAnswerError("the workers keep dying", hint=hint) from None
                    assign(_start(work), number, item)
                    continue
                if isinstance(answer, Exception):
                    raise answer
                yield number, answer
                if following := next(waiting, None):
                    assign(worker, *following)
    finally:
        for child in multiprocessing.active_children():
            child.terminate()
            child.join()


def cluster(
    work: Callable[[Item], Result], items: Iterable[tuple[int, Item]], address: str
) -> Generator[tuple[int, Result], None, None]:
    """Dask itself gives a lost worker's tasks to another."""
    try:
        import distributed
    except ImportError as error:
        raise NoAnswerError("Dask is not installed", hint="pip install 'perdure[dask]'") from error

    dask: Any = distributed  # much of it has no types
    waiting = iter(items)
    try:
        with dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
            numbers: dict[Any, int] = {}
            running = dask.as_completed(loop=client.loop)
            while True:
                room = _AHEAD * max(sum(client.nthreads().values()), 1) - len(numbers)
                for number, item in islice(waiting, max(room, 0)):
                    running.add(future := client.submit(work, item, pure=False))
                    numbers[future] = number
                if not numbers:
                    return
                finished = next(running)
                yield numbers.pop(finished), finished.result()
    except (OSError, ValueError, ImportError, futures.CancelledError, dask.KilledWorker) as error:
        hint = "every worker needs this version of Perdure; run again to resume"
        raise NoAnswerError(f"the cluster at {address} failed: {error}", hint=hint) from error
