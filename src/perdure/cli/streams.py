"""Standard output and error, made to fail in words, and never with the status of a violation."""

import io
import os
import sys
from typing import Any, TextIO

from perdure.errors import NoAnswerError


class ClosedPipeError(Exception):
    """Whoever was reading has stopped, as `head` does."""


class _Stream(io.FileIO):
    """Click and Rich each catch a broken pipe's `OSError` and exit with 1, so it raises none."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self.fileno())  # what is still buffered goes there
            if isinstance(error, BrokenPipeError):
                raise ClosedPipeError from error
            raise NoAnswerError(f"cannot write the output: {error.strerror}") from error


def _guarded(descriptor: int, original: TextIO | None) -> TextIO:
    return io.TextIOWrapper(
        io.BufferedWriter(_Stream(descriptor, "w", closefd=False)),
        original.encoding if original else None,
        original.errors if original else "backslashreplace",
        line_buffering=descriptor == 2 or os.isatty(descriptor),
    )


def guard() -> None:
    # A file that took the number of a closed stream would receive what is printed.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stdin = sys.stdin or open(0, closefd=False)  # noqa: SIM115
    sys.stdout, sys.stderr = _guarded(1, sys.stdout), _guarded(2, sys.stderr)
