"""What a check is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from perdure.compat import StrEnum

Settings = TypeVar("Settings", covariant=True)


@dataclass(frozen=True)
class Task(Generic[Settings]):
    root: Path  # read every spec and source from here: for a variant or canary, an edited copy
    file: Path  # the claim's, under `root`
    settings: Settings
    scratch: Path
    timeout: float
    workers: int  # how many cores the check may use
    wants_counterexample: bool  # if so, the check may stop at the first
    is_deep: bool = False


class Strength(StrEnum):
    PROVED = "proved"
    BOUNDED = "checked up to"
    SAMPLED = "sampled"


@dataclass(frozen=True)
class Example:
    """A litmus test that is worth drawing."""

    text: str
    model: str


@dataclass(frozen=True)
class Evidence:
    strength: Strength
    bounds: str  # reads on from the strength: "checked up to" "2 threads; 1,204 states"
    counterexample: str | None = None  # a line of summary, then paragraphs or numbered steps
    table: Sequence[Sequence[str]] = ()  # worth showing whatever the result; a header, then rows
    examples: Sequence[Example] = ()
