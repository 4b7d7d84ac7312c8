"""Finding and reading the files that a command line names."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from perdure import reading
from perdure.errors import BadInputError, Place

MAX_CHARACTERS = 256 * 1024
MAX_LIST_CHARACTERS = 64 * 1024 * 1024
MAX_LIST_NESTING = 32


def read(path: Path, limit: int = MAX_CHARACTERS) -> str:
    return reading.text(path, limit)


def find(paths: Iterable[str | Path]) -> Iterator[Path | BadInputError]:
    """The tests in files, folders and herd7's @lists. One bad path does not stop the rest."""
    for path in paths:
        yield from _expand(Path(path), ())


def _expand(path: Path, lists: tuple[Path, ...]) -> Iterator[Path | BadInputError]:
    try:
        if os.path.isdir(path):  # noqa: PTH112 - `Path.is_dir` raises on a name that is too long
            yield from _folder(path)
        elif path.name.startswith("@") and path.suffix != ".litmus":
            yield from _list(path, lists)
        else:
            yield path
    except BadInputError as error:
        yield error


def _folder(folder: Path) -> list[Path]:
    # Editors and archivers leave hidden files beside the real ones.
    tests = [
        path
        for path in sorted(folder.rglob("*.litmus"))
        if not path.name.startswith(".") and not path.is_dir()
    ]
    if not tests:
        raise BadInputError("this folder holds no .litmus file", Place(str(folder)))
    return tests


def _list(path: Path, lists: tuple[Path, ...]) -> Iterator[Path | BadInputError]:
    lines = [line.strip() for line in read(path, MAX_LIST_CHARACTERS).split("\n")]
    names = [line for line in lines if line and not line.startswith(("#", "%"))]
    if path.resolve() in lists:
        raise BadInputError("this list includes itself", Place(str(path)))
    if len(lists) == MAX_LIST_NESTING:
        raise BadInputError(f"lists nest more than {MAX_LIST_NESTING} deep", Place(str(path)))
    if not names and not lists:
        raise BadInputError("this list names no test", Place(str(path)))
    for name in names:
        yield from _expand(path.parent / name, (*lists, path.resolve()))
