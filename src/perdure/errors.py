"""How a command can fail, and the exit status that says so."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple


class Exit(IntEnum):
    OK = 0
    VIOLATION = 1
    BAD_INPUT = 2
    NO_ANSWER = 3


def worst(statuses: Iterable[Exit]) -> Exit:
    """One status for many results. A violation outranks a missing answer; bad input, both."""
    rank = [Exit.OK, Exit.NO_ANSWER, Exit.VIOLATION, Exit.BAD_INPUT]
    return max(statuses, key=rank.index, default=Exit.OK)


class Place(NamedTuple):
    """A file, or a position in one. Lines and columns count from 1."""

    file: str
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part is not None)


def place_at(file: str, text: str, offset: int) -> Place:
    return Place(file, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


class PerdureError(Exception):
    """A failure that the user is told of in words. Any other exception is a bug."""

    status: Exit

    def __init__(self, cause: str, place: Place | None = None, hint: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.place = place
        self.hint = hint

    def __str__(self) -> str:
        text = f"{self.place or 'perdure'}: error: {self.cause}"
        return f"{text}\n  hint: {self.hint}" if self.hint else text


class BadInputError(PerdureError):
    status = Exit.BAD_INPUT


class NoAnswerError(PerdureError):
    """A tool is missing or has failed, or a search has reached a limit."""

    status = Exit.NO_ANSWER


class TimeLimitError(NoAnswerError):
    pass


def nearest(word: str, choices: Iterable[str], likeness: float = 0.75) -> str | None:
    """The choice of which the word looks like a misspelling, if there is one."""
    import difflib

    return next(iter(difflib.get_close_matches(word, sorted(choices), 1, likeness)), None)


def suggest(word: str, choices: Iterable[str]) -> str:
    """A hint for a word that is none of the choices."""
    known = sorted(choices)
    if close := nearest(word, known, likeness=0.6):
        return f"did you mean `{close}`?"
    return "expected one of " + ", ".join(f"`{choice}`" for choice in known)
