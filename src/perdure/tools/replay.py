"""Holding an implementation to behaviours of a spec, step by step, up to the first divergence.

A subject says how its implementation follows one behaviour: as an iterator of `Step`s.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import msgspec

from perdure.errors import Place

_Behaviour = TypeVar("_Behaviour")


class Step(NamedTuple):
    call: Sequence[Any]  # its name, then its arguments
    differences: Sequence[str] = ()  # from the behaviour, once the implementation has tried it
    details: Iterable[str] = ()  # to show below those
    place: Place | None = None  # if it comes from a file, which then has the steps before it


def shown(value: Any) -> str:
    return msgspec.json.encode(value, order="deterministic").decode()


def differences(what: str, given: Any, found: Any, source: str, who: str) -> Iterator[str]:
    """The smallest parts in which two values differ."""
    if given == found:
        return
    if isinstance(given, dict) and isinstance(found, dict) and given.keys() == found.keys():
        for name in given:
            yield from differences(f"{what}.{name}", given[name], found[name], source, who)
    elif isinstance(given, list) and isinstance(found, list) and len(given) == len(found):
        for index in range(len(given)):
            yield from differences(f"{what}[{index}]", given[index], found[index], source, who)
    else:
        yield f"{what} is {shown(given)} in {source}, but {shown(found)} in {who}"


@dataclass
class Replay:
    """How far a replay has come."""

    noun: str = "behaviour"
    behaviours: int = 0
    taken: Counter[str] = field(default_factory=Counter)  # steps, by name
    divergence: str | None = None

    @property
    def steps(self) -> int:
        return self.taken.total()

    @property
    def never_taken(self) -> list[str]:
        """Of the names that `taken` was given in advance."""
        return [name for name, count in self.taken.items() if not count]

    def diverges(
        self, behaviours: Iterable[_Behaviour], follow: Callable[[_Behaviour], Iterable[Step]]
    ) -> bool:
        """Goes on through these behaviours."""
        for number, behaviour in enumerate(behaviours, 1):
            self.behaviours += 1
            story = ["The steps so far:"]
            for count, step in enumerate(follow(behaviour), 1):
                self.taken[step.call[0]] += 1
                if not step.place:
                    story.append(f"  {shown(step.call)}")
                if step.differences:
                    title = f"{self.noun} {number} diverges at step {count}, {shown(step.call)}"
                    lines = [f"{step.place}: {title}" if step.place else title]
                    lines += (f"  {difference}" for difference in step.differences)
                    lines += step.details if step.place else story
                    self.divergence = "\n".join(lines)
                    return True
        return False
