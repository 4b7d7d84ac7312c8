"""Running TLC's behaviours of specs/tla/mod/ModTraces.tla through the C library.

A behaviour is cut at its crashes into *lives*. The library makes the calls of a life, and
between each two fences must store to the same words and kinds of node as the spec does. Each of
the spec's persists then makes the matching store of the library's durable. Every image that
results is recovered by the library, and must hold what the spec says. The next life starts from
the last of them.
"""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from perdure.errors import NoAnswerError
from perdure.mod import build, trace
from perdure.tools import behaviours, process
from perdure.tools.replay import Replay, Step, differences
from perdure.tools.tla import State

_STEPS = 200
_CALLS, _ENDINGS = ("update", "sync"), ("crash", "kill")


class Store(NamedTuple):
    offset: int
    data: bytes

    def apply(self, image: bytearray) -> None:
        image[self.offset : self.offset + len(self.data)] = self.data


Epoch = dict[str, list[Store]]  # the stores between two fences, by word or kind of node


class MismatchError(NoAnswerError):
    """Along a behaviour, it is the answer."""


def _call(state: State) -> str:
    """A call as lists.c takes it. Assignments go first, since they read the old lists."""
    if state["step"]["name"] == "sync":
        return "sync"
    change = state["step"]["argument"]
    names = sorted(change, key=lambda name: change[name][0] != "assign")
    return " ".join([str(state["updates"]), *(f"{name} {change[name][-1]}" for name in names)])


class Library:
    """refimpl/mod/checks/lists.c, built with the tracer."""

    def __init__(self, root: Path, folder: Path, timeout: float) -> None:
        source = root / "refimpl" / "mod" / "checks" / "lists.c"
        self._program = build.traced(root, [source], folder / "lists", timeout)
        self._folder, self._timeout = folder, timeout
        self._layout = json.loads(self._run("create", "first", env=build.AS_ON_DAX))
        self._words = {offset: word for word, offset in self._layout["words"].items()}
        self._kinds = {number: kind for kind, number in self._layout["kinds"].items()}
        self.recoveries = 0
        self.first_image = (folder / "first").read_bytes()

    def _run(self, *arguments: str, env: dict[str, str]) -> str:
        command: process.Command = [self._program, *arguments]
        done = process.run(command, timeout=self._timeout, cwd=self._folder, env=env)
        if done.returncode != 0:
            raise MismatchError(f"the library ended with status {done.returncode}: {done.stderr}")
        return done.stdout

    def recover(self, images: Iterable[bytes]) -> dict[bytes, str]:
        """The lists in each image, from one run of the program."""
        names = {image: f"image-{n}" for n, image in enumerate(images)}
        for image, name in names.items():
            (self._folder / name).write_bytes(image)
        self.recoveries += len(names)
        shown = self._run("show", *names.values(), env=build.AS_ON_DAX) if names else ""
        return dict(zip(names, shown.splitlines(), strict=True))

    def epochs(self, start: bytes, calls: Sequence[str]) -> deque[Epoch]:
        """What the library stores, from its recovery of `start` onward."""
        file = self._folder / "trace"
        file.unlink(missing_ok=True)
        (self._folder / "heap").write_bytes(start)
        self._run("run", "heap", *calls, env=build.tracing_to(file))

        image = bytearray(start)
        epochs: deque[Epoch] = deque([{}])
        for event in trace.read(file):
            if event.kind == "write":
                Store(event.offset, event.data).apply(image)
            elif event.kind == "fence":
                epochs.append({})
            elif event.kind == "store" and event.offset in self._words:
                epochs[-1][f"word {self._words[event.offset]}"] = [Store(event.offset, event.data)]
            elif event.kind == "flush" and event.offset >= self._layout["first_node"]:
                node = bytes(image[event.offset : event.offset + event.size])
                kind = self._kinds.get(node[self._layout["kind_byte"]], "unknown")
                epochs[-1].setdefault(f"{kind} node", []).append(Store(event.offset, node))
        return epochs


class _Machine:
    """The library's file, as the spec's steps drive it."""

    def __init__(self, library: Library, behaviour: Sequence[State]) -> None:
        self.library, self.behaviour = library, behaviour
        self.visible, self.durable = bytearray(library.first_image), bytearray(library.first_image)
        self.pending: dict[Any, deque[Store]] = defaultdict(deque)
        self.epochs: deque[Epoch] = deque()  # the rest of this life's
        self.stored: list[str] = []  # by the spec, since its last fence

    def _begin_life(self, index: int) -> None:
        life = takewhile(lambda s: s["step"]["name"] not in _ENDINGS, self.behaviour[index:])
        calls = [_call(state) for state in life if state["step"]["name"] in _CALLS]
        self.epochs = self.library.epochs(bytes(self.visible), calls)
        if index == 1:
            self.epochs.popleft()  # the library opens with a recovery; the spec starts after one
        self.stored.clear()

    def _store(self, location: Sequence[Any], value: Any) -> None:
        is_node = location[0] == "node"
        part = f"{value['kind']} node" if is_node else f"word {location[0]}"
        stores, index = self.epochs[0].get(part, []), self.stored.count(part) if is_node else 0
        if index >= len(stores):
            raise MismatchError(f"the spec stores the {part} here, and the library does not")
        self.stored.append(part)
        stores[index].apply(self.visible)
        self.pending[tuple(location)].append(stores[index])

    def _fence(self) -> None:
        epoch = self.epochs.popleft()
        if not self.epochs:
            raise MismatchError("the spec fences here, and the library does not")
        for part, stores in epoch.items():
            if self.stored.count(part) < len(stores):
                raise MismatchError(f"the library stores the {part} before this fence")
        self.stored.clear()

    def take(self, index: int) -> None:
        if index == 1 or self.behaviour[index - 1]["step"]["name"] in _ENDINGS:
            self._begin_life(index)
        match self.behaviour[index]["step"]:
            case {"name": "store", "argument": store}:
                self._store(store["loc"], store["value"])
            case {"name": "fence"}:
                self._fence()
            case {"name": "persist", "argument": location}:
                self.pending[tuple(location)].popleft().apply(self.durable)
            case {"name": "crash"}:
                self.visible[:] = self.durable
                self.pending.clear()


def _lists(state: State) -> str:
    survivors = sorted(state["survivor"].items())
    return ", ".join(" ".join([f"{name}:", *map(str, items)]) for name, items in survivors)


def _follow(library: Library, behaviour: Sequence[State]) -> Iterator[Step]:
    """Takes every step before it tells of any, so that all the images are recovered at once."""
    machine = _Machine(library, behaviour)
    images: dict[int, bytes] = {}  # by step, as is `found`
    found: dict[int, list[str]] = {}
    try:
        for index in range(1, len(behaviour)):
            machine.take(index)
            if behaviour[index]["step"]["name"] == "persist":
                images[index] = bytes(machine.durable)
        recovered = library.recover(images.values())
        for index, image in images.items():
            given, lists = _lists(behaviour[index]), recovered[image]
            found[index] = list(
                differences("what survives", given, lists, "the spec", "the library")
            )
    except MismatchError as error:
        found[index] = [error.cause]
    for index, state in enumerate(behaviour[1:], 1):
        name = state["step"]["name"]
        yield Step([name, _call(state)] if name == "update" else [name], found.get(index, ()))


class Result(NamedTuple):
    covered: str
    divergence: str | None


def replay(root: Path, *, seed: int, count: int, timeout: float) -> Result:
    """Replays `count` random behaviours, up to the first on which spec and library differ."""
    specs, done = root / "specs" / "tla", Replay()
    module = specs / "mod" / "ModTraces.tla"
    config = module.with_suffix(".cfg").read_text("utf-8")
    simulated = behaviours.simulate(
        module, config, seed=seed, count=count, length=_STEPS, specs=specs, timeout=timeout
    )
    with process.scratch() as folder:
        library = Library(root, folder, timeout)
        done.diverges(simulated, partial(_follow, library))
    crashes = sum(done.taken[name] for name in _ENDINGS)
    covered = (
        f"{done.behaviours:,} behaviours, with {done.taken['update']:,} updates,"
        f" {crashes:,} crashes and {library.recoveries:,} images recovered"
    )
    return Result(covered, done.divergence)
