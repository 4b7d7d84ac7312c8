"""Reading the files that a user names."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from perdure.errors import BadInputError, Place


@contextlib.contextmanager
def blaming(file: str | Path) -> Iterator[None]:
    """Within it, a failure to read is bad input."""
    try:
        yield
    except OSError as error:
        raise BadInputError(f"cannot read this file: {error.strerror}", Place(str(file))) from error


def text(path: Path, limit: int) -> str:
    """All of a file, unless it has more than `limit` characters."""
    if "\0" in str(path):
        raise BadInputError("cannot read this file: embedded null byte", Place(str(path)))
    with blaming(path), path.open(encoding="utf-8-sig", errors="replace") as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise BadInputError(f"this file has more than {limit:,} characters", Place(str(path)))
    return content
