"""Every LISA program up to a size, once whatever the order of its threads and locations."""

from collections.abc import Iterator, Sequence
from itertools import count, islice, permutations
from typing import NamedTuple

from perdure.persistency.litmus import layout

MAX_SIZE = 7
MAX_THREADS = 3

_NAMES = {False: "xyzabcd", True: "uvwhijk"}  # by whether the location is volatile


class _Step(NamedTuple):
    kind: str
    location: str = ""


_Program = tuple[tuple[_Step, ...], ...]


def _shapes(size: int, threads: int, longest: int) -> Iterator[tuple[int, ...]]:
    """The threads' lengths, longest first."""
    if size == 0:
        yield ()
    elif threads > 0:
        for first in range(min(size, longest), 0, -1):
            for rest in _shapes(size - first, threads - 1, first):
                yield (first, *rest)


def _sequences(size: int, persistent: int = 0, volatile: int = 0) -> Iterator[tuple[_Step, ...]]:
    """Each new location takes the next name of its kind."""
    if size == 0:
        yield ()
        return
    places = [
        *((_NAMES[False][n], max(persistent, n + 1), volatile) for n in range(persistent + 1)),
        *((_NAMES[True][n], persistent, max(volatile, n + 1)) for n in range(volatile + 1)),
    ]
    choices = [
        *((_Step(kind, name), p, v) for kind in ("w", "r", "rmw") for name, p, v in places),
        *((_Step(fence), persistent, volatile) for fence in ("ofence", "dfence", "mfence")),
    ]
    for step, p, v in choices:
        for rest in _sequences(size - 1, p, v):
            yield (step, *rest)


def _renamed(threads: Sequence[Sequence[_Step]]) -> _Program:
    unused = {kind: iter(names) for kind, names in _NAMES.items()}
    locations = dict.fromkeys(step.location for thread in threads for step in thread)
    names = {x: x and next(unused[x in _NAMES[True]]) for x in locations}
    return tuple(tuple(_Step(kind, names[x]) for kind, x in thread) for thread in threads)


def _canonical(size: int) -> Iterator[_Program]:
    for shape in _shapes(size, MAX_THREADS, size):
        for sequence in _sequences(size):
            steps = iter(sequence)
            program = tuple(tuple(islice(steps, length)) for length in shape)
            alike = (p for p in permutations(program) if tuple(map(len, p)) == shape)
            if all(program <= _renamed(other) for other in alike):
                yield program


def _test(name: str, program: _Program) -> str:
    """Every register is shown, with each location's value after the crash, or seen at it."""
    columns, keys, values = [], [], count(1)
    for t, thread in enumerate(program):
        column = []
        for n, (kind, x) in enumerate(thread):
            tag = "[vol]" if x and x in _NAMES[True] else "[]"
            operands = {"w": f"{x} {{}}", "r": f"r{n} {x}", "rmw": f"r{n} {{}} {x}"}.get(kind)
            column.append(
                f"{kind}{tag} {operands.format(next(values))}" if operands else f"f[{kind}]"
            )
            if kind in ("r", "rmw"):
                keys.append(f"{t}:r{n}")
        columns.append(column)
    written = sorted({x for thread in program for kind, x in thread if kind in ("w", "rmw")})
    observer = [
        f"r[{'seen' if x in _NAMES[True] else 'crash'}] r{n} {x}" for n, x in enumerate(written)
    ]
    keys += [f"{len(program)}:r{n}" for n in range(len(written))]
    if observer:
        columns.append(observer)
    return layout.write(f"LISA {name}", columns, f"locations [{'; '.join(keys)}]")


def up_to(size: int) -> Iterator[str]:
    """Size counts instructions. Smaller programs come first."""
    for instructions in range(1, size + 1):
        for number, program in enumerate(_canonical(instructions), 1):
            yield _test(f"size{instructions}-{number}", program)
