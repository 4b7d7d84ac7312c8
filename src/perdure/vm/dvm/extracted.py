"""The page tables of coq/definitions/dvm/, extracted to OCaml, as a reference for the C model.

coq/walker/main.ml reads what this writes. A permission is its 2-bit code.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from perdure import resources
from perdure.errors import NoAnswerError
from perdure.tools import process
from perdure.tools.coq import Development, RejectedError
from perdure.vm.library import PAGE_BYTES

_ENTRY_BYTES = 8


class Walk(NamedTuple):
    frame: int  # 0 if there is no permission
    permission: int
    reads: int  # how many entries it read


class Edit(NamedTuple):
    """Maps pages to consecutive frames, or with no permission unmaps them."""

    page: int
    pages: int
    frame: int
    permission: int


class Snapshot(NamedTuple):
    """A compact table, after an edit."""

    tables: int  # the top one included
    walks: list[Walk]


class Walker:
    def __init__(self, root: Path = resources.ROOT, timeout: float = 600) -> None:
        """Builds the program, unless it is in the cache folder."""
        self._timeout = timeout
        try:
            development = Development(root, timeout)
            self._program = development.program("walker/WalkerExtraction.v", "walker/main.ml")
        except RejectedError as rejection:
            raise NoAnswerError(f"the Coq walker does not build: {rejection}") from rejection

    def walk(self, words: Mapping[int, int], top: int, pages: Iterable[int]) -> list[Walk]:
        """Walks 64-bit entries, given by physical address, from the table at address `top`.

        Memory that `words` leaves out is zero.
        """
        commands = [
            f"word {address // PAGE_BYTES} {address % PAGE_BYTES // _ENTRY_BYTES} {word}"
            for address, word in words.items()
        ]
        commands += (f"walk {top // PAGE_BYTES} {page}" for page in pages)
        return [Walk(*numbers) for numbers in self._ask(commands)]

    def edit(self, edits: Iterable[Edit], pages: Sequence[int]) -> list[Snapshot]:
        """Edits a compact table that starts empty, and walks the same pages after each edit."""
        commands = []
        for page, count, frame, permission in edits:
            commands += [f"edit {page} {page + count} {frame} {permission:d}", "count"]
            commands += (f"look {page}" for page in pages)
        answers = iter(self._ask(commands))
        snapshots = []
        for (tables,) in answers:
            snapshots.append(Snapshot(tables, [Walk(*next(answers)) for _ in pages]))
        return snapshots

    def _ask(self, commands: Iterable[str]) -> list[list[int]]:
        printed = process.output(
            [self._program], timeout=self._timeout, stdin="\n".join(commands), name="the Coq walker"
        )
        return [[*map(int, line.split())] for line in printed.splitlines()]
