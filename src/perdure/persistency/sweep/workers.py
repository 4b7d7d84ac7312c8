"""Local worker processes, which talk over pipes. One that dies loses no work."""

import contextlib
import multiprocessing
import signal
import traceback
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import TypeVar, cast

from perdure.errors import NoAnswerError, PerdureError
from perdure.tools import process

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_DEATHS = 3  # of workers, on one item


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
        for number, item in islice(waiting, jobs):
            assign(_start(work), number, item)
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
