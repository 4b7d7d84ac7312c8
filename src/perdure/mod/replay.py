"""Running TLC's behaviours of specs/tla/mod/ModTraces.tla through the C library.

A behaviour is cut at its crashes into *lives*. The library makes the calls of a life, and
between each two fences must store to the same words and kinds of node as the spec does. Each of
the spec's persists then makes the matching store of the library's durable. Every image that
results is recovered by the library, and must hold what the spec says. The next life starts from
the last of them.
"""

import json
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from perdure.mod import build, trace
from perdure.tools import behaviours, process
from perdure.tools.tla import State

_STEPS = 200
_KIND_BYTE = 14  # of a node, in refimpl/mod/format.h
_KINDS = {4: "cell", 9: "parent", 10: "log"}

Store = tuple[int, bytes]  # an offset, and what goes there
Epoch = dict[str, list[Store]]  # the stores between two fences, by word or kind of node


class MismatchError(Exception):
    pass


@dataclass
class Tally:
    behaviours: int = 0
    updates: int = 0
    crashes: int = 0
    images: int = 0
    mismatch: str | None = None

    def __str__(self) -> str:
        return (
            f"{self.behaviours:,} behaviours, with {self.updates:,} updates,"
            f" {self.crashes:,} crashes and {self.images:,} images recovered"
        )


def _call(state: State) -> str:
    """A call as lists.c takes it. Assignments go first, since they read the old lists."""
    if state["step"]["name"] == "sync":
        return "sync"
    change = sorted(state["step"]["argument"].items(), key=lambda pair: pair[1][0] != "assign")
    return " ".join([str(state["updates"]), *(f"{name} {how[-1]}" for name, how in change)])


def _lives(behaviour: Sequence[State]) -> Iterator[list[State]]:
    life: list[State] = []
    for state in behaviour[1:]:
        life.append(state)
        if state["step"]["name"] in ("crash", "kill") or state is behaviour[-1]:
            yield life
            life = []


def _put(image: bytearray, store: Store) -> None:
    offset, data = store
    image[offset : offset + len(data)] = data


class Library:
    """refimpl/mod/checks/lists.c, built with the tracer."""

    def __init__(self, root: Path, folder: Path, timeout: float) -> None:
        source = root / "refimpl" / "mod" / "checks" / "lists.c"
        self._program = build.traced(root, [source], folder / "lists", timeout)
        self._folder, self._timeout = folder, timeout
        offsets = json.loads(self._run("create", "first", env=build.AS_ON_DAX))
        self._first_node = offsets.pop("node")
        self._words = {offset: word for word, offset in offsets.items()}
        self.first_image = (folder / "first").read_bytes()

    def _run(self, *arguments: str, env: dict[str, str]) -> str:
        command: process.Command = [self._program, *arguments]
        done = process.run(command, timeout=self._timeout, cwd=self._folder, env=env)
        if done.returncode != 0:
            raise MismatchError(f"the library ended with status {done.returncode}: {done.stderr}")
        return done.stdout

    def recover(self, images: Sequence[bytes]) -> list[str]:
        names = [f"image-{n}" for n in range(len(images))]
        for name, image in zip(names, images, strict=True):
            (self._folder / name).write_bytes(image)
        return self._run("show", *names, env=build.AS_ON_DAX).splitlines() if names else []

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
                _put(image, (event.offset, event.data))
            elif event.kind == "fence":
                epochs.append({})
            elif event.kind == "store" and event.offset in self._words:
                epochs[-1][f"word {self._words[event.offset]}"] = [(event.offset, event.data)]
            elif event.kind == "flush" and event.offset >= self._first_node:
                node = bytes(image[event.offset : event.offset + event.size])
                kind = _KINDS.get(node[_KIND_BYTE], "unknown")
                epochs[-1].setdefault(f"{kind} node", []).append((event.offset, node))
        return epochs


@dataclass
class _Machine:
    """The library's file, as the spec's steps drive it."""

    visible: bytearray
    durable: bytearray
    pending: dict[Any, deque[Store]] = field(default_factory=lambda: defaultdict(deque))
    stored: list[str] = field(default_factory=list)  # by the spec, since its last fence

    def store(self, step: dict[str, Any], epoch: Epoch) -> None:
        is_node = step["loc"][0] == "node"
        part = f"{step['value']['kind']} node" if is_node else f"word {step['loc'][0]}"
        index = self.stored.count(part) if is_node else 0
        if index >= len(epoch.get(part, ())):
            raise MismatchError(f"the spec stores the {part} here, and the library does not")
        self.stored.append(part)
        _put(self.visible, epoch[part][index])
        self.pending[tuple(step["loc"])].append(epoch[part][index])

    def fence(self, epochs: deque[Epoch]) -> None:
        epoch = epochs.popleft()
        if not epochs:
            raise MismatchError("the spec fences here, and the library does not")
        for part, stores in epoch.items():
            if self.stored.count(part) < len(stores):
                raise MismatchError(f"the library stores the {part} before this fence")
        self.stored.clear()

    def live(self, life: Sequence[State], epochs: deque[Epoch]) -> Iterator[tuple[State, bytes]]:
        """Takes the steps, and yields each new image with the state that has it."""
        self.stored.clear()
        for state in life:
            name, argument = state["step"]["name"], state["step"]["argument"]
            if name == "store":
                self.store(argument, epochs[0])
            elif name == "fence":
                self.fence(epochs)
            elif name == "persist":
                _put(self.durable, self.pending[tuple(argument)].popleft())
                yield state, bytes(self.durable)
            elif name == "crash":
                self.visible[:] = self.durable
                self.pending.clear()


def _lists(state: State) -> str:
    return ", ".join(
        " ".join([f"{name}:", *map(str, items)])
        for name, items in sorted(state["survivor"].items())
    )


def _replay(library: Library, behaviour: Sequence[State], tally: Tally) -> None:
    machine = _Machine(bytearray(library.first_image), bytearray(library.first_image))
    expected: dict[tuple[bytes, str], None] = {}
    for number, life in enumerate(_lives(behaviour)):
        calls = [_call(state) for state in life if state["step"]["name"] in ("update", "sync")]
        epochs = library.epochs(bytes(machine.visible), calls)
        if number == 0:
            epochs.popleft()  # the library opens with a recovery, and the spec starts after one
        expected |= {(image, _lists(state)): None for state, image in machine.live(life, epochs)}
        tally.updates += len(calls) - calls.count("sync")
        tally.crashes += life[-1]["step"]["name"] in ("crash", "kill")

    recovered = library.recover([image for image, _ in expected])
    for (_, lists), found in zip(expected, recovered, strict=True):
        if found != lists:
            raise MismatchError(f"the spec recovers `{lists}`, and the library `{found}`")
    tally.images += len(expected)


def _story(behaviour: Sequence[State]) -> str:
    return "; ".join(
        _call(state) if state["step"]["name"] == "update" else state["step"]["name"]
        for state in behaviour
        if state["step"]["name"] in ("update", "sync", "crash", "kill")
    )


def replay(root: Path, *, seed: int, count: int, timeout: float) -> Tally:
    """Replays `count` random behaviours, up to the first on which spec and library differ."""
    specs, tally = root / "specs" / "tla", Tally()
    module = specs / "mod" / "ModTraces.tla"
    config = module.with_suffix(".cfg").read_text("utf-8")
    with process.scratch() as folder:
        library = Library(root, folder, timeout)
        for behaviour in behaviours.simulate(
            module, config, seed=seed, count=count, length=_STEPS, specs=specs, timeout=timeout
        ):
            tally.behaviours += 1
            try:
                _replay(library, behaviour, tally)
            except MismatchError as error:
                tally.mismatch = f"{error}\nin behaviour {tally.behaviours}: {_story(behaviour)}"
                break
    return tally
