"""Local processes and a Dask cluster, behind one interface. Neither loses work with a worker."""

import contextlib
import multiprocessing
import signal
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from itertools import islice
from typing import Any, TypeVar

from perdure.errors import NoAnswerError
from perdure.tools import process

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 15
_MAX_BREAKDOWNS = 3  # in a row, with no result between them
_AHEAD = 3  # tasks for each worker


def _stop_with_parent() -> None:
    for request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request, lambda *_: process.abandon())


@contextlib.contextmanager
def _pool(jobs: int) -> Iterator[futures.Executor]:
    pool = futures.ProcessPoolExecutor(
        jobs, multiprocessing.get_context("spawn"), _stop_with_parent
    )
    try:
        yield pool
    finally:
        for child in multiprocessing.active_children():
            child.terminate()
        pool.shutdown(cancel_futures=True)


def local(
    work: Callable[[Item], Result], items: Iterable[tuple[int, Item]], jobs: int
) -> Generator[tuple[int, Result], None, None]:
    """Each numbered item's result, as it comes."""
    waiting, begun = iter(items), dict[int, Item]()
    breakdowns = 0
    while breakdowns < _MAX_BREAKDOWNS:
        with contextlib.suppress(futures.BrokenExecutor), _pool(jobs) as pool:
            running: dict[futures.Future[Result], int] = {}
            while True:
                begun |= islice(waiting, _AHEAD * jobs - len(begun))
                if not begun:
                    return
                for number in sorted(begun.keys() - running.values()):
                    running[pool.submit(work, begun[number])] = number
                finished = next(futures.as_completed(running))
                yield running[finished], finished.result()
                del begun[running.pop(finished)]
                breakdowns = 0
        breakdowns += 1
    raise NoAnswerError("the workers keep dying", hint="they may be out of memory; lower --jobs")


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
