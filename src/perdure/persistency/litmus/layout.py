"""Writing a test out."""

from collections.abc import Sequence
from itertools import zip_longest

from perdure.persistency.litmus.syntax import Cell, Test

Column = Sequence[str]


def cell_text(cell: Cell) -> str:
    return " ".join([*cell.labels, cell.text]).strip()


def columns_of(test: Test) -> list[list[str]]:
    return [list(map(cell_text, cells)) for cells in test.threads]


def write(
    title: str,
    columns: Sequence[Column],
    ending: str,
    header: Sequence[str] = (),
    initial: str = "{ }",
) -> str:
    titled = [[f"P{index}", *column] for index, column in enumerate(columns)]
    widths = [max(map(len, column)) for column in titled]
    rows = (
        " " + " | ".join(map(str.ljust, row, widths)) + " ;"
        for row in zip_longest(*titled, fillvalue="")
    )
    return "\n".join([title, *header, initial, *rows, ending]) + "\n"


def source(test: Test) -> str:
    """Without its comments."""
    title = f"{test.dialect} {test.name}"
    return write(
        title, columns_of(test), test.ending_text, test.directives.lines(), test.initial_text
    )
