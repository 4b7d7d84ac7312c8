"""Writing a test out."""

from collections.abc import Sequence
from itertools import zip_longest

from perdure.litmus.syntax import Cell

Column = Sequence[str]


def cell_text(cell: Cell) -> str:
    return " ".join([*cell.labels, cell.text]).strip()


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
