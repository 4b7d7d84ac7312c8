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


def suggest(word: str, choices: Iterable[str]) -> str:
    """A hint for a word that is none of the choices."""
    import difflib

    known = sorted(choices)
    if close := difflib.get_close_matches(word, known, n=1):
        return f"did you mean `{close[0]}`?"
    return "expected one of " + ", ".join(f"`{choice}`" for choice in known)
