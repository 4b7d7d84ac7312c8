"""A question as a test that herd7 accepts, changed no more than it must be."""

import re

from perdure.errors import NoAnswerError
from perdure.persistency.litmus import layout, registers
from perdure.persistency.litmus.condition import Key, Location, Register
from perdure.persistency.litmus.question import Question
from perdure.persistency.litmus.syntax import INT, Cell, Dialect

_X86_64_REGISTERS = 16
_INTEL_REGISTER = r"\bE([A-D]X|[SD]I|[BS]P)\b"


def _to_att(text: str) -> str:
    text = re.sub(_INTEL_REGISTER, lambda name: f"%{name[0].lower()}", text, flags=re.I)
    text = re.sub(r"\[%e(\w+)\]", r"(%r\1)", text)
    return re.sub(r"(?<= )([^ ,]+) ?, ?([^ ,]+)$", r"\2,\1", text)


def _cell(cell: Cell, thread: int, translate: bool, keeps_lfence: bool) -> str:
    text = re.sub(r"^clwb\b", "clflushopt", cell.text, flags=re.I)
    if text.lower() == "lfence" and not keeps_lfence:
        text = ""
    # A label is its thread's own to us, but herd7 wants it unique in the test.
    text = re.sub(r"^((?:b\b|[jJ]).*?)([\w.]+)$", rf"\1L{thread}_\2", text)
    labels = [f"L{thread}_{label}" for label in cell.labels]
    return " ".join([*labels, _to_att(text) if translate else text])


def _observer(question: Question, locations: list[Location]) -> tuple[list[str], list[str]]:
    """A thread that reads the locations after the crash, and the registers that it fills."""
    if question.test.dialect is Dialect.LISA:
        if any(location.index >= 0 for location in locations):
            raise NoAnswerError("herd7 cannot read an array after a crash")
        names = [f"r{n}" for n in range(len(locations))]
        return [f"r[crash] {r} {x.name}" for r, x in zip(names, locations, strict=True)], names
    if len(locations) > _X86_64_REGISTERS or any(location.index >= 0 for location in locations):
        raise NoAnswerError("herd7 cannot read an array, or this many locations, after a crash")
    loads = [
        f"mov ({x.name}),%{registers.x86_64_name(n, question.symbols.types.get(x, INT).bits)}"
        for n, x in enumerate(locations)
    ]
    return ["lfence", *loads], [registers.x86_64_name(n, 64) for n in range(len(locations))]


def write(question: Question, title: str) -> tuple[str, list[str]]:
    """The test, with no name or condition of its own; and herd7's name for each probed key."""
    test = question.test
    # herd7's X86 dialect has no flushes, and too few registers for an observer.
    translate = test.dialect is Dialect.X86 and (
        question.reads_after_crash
        or any(cell.text.lower().startswith("cl") for cells in test.threads for cell in cells)
    )
    columns = [
        [_cell(cell, n, translate, test.header.get("observer") == f"P{n}") for cell in cells]
        for n, cells in enumerate(test.threads)
    ]
    initial = test.initial_text
    names: dict[Key, str] = {key: str(key) for key in question.probed}
    if translate:
        initial = re.sub(_INTEL_REGISTER, lambda name: f"r{name[1].lower()}", initial, flags=re.I)
        for key in names:
            if isinstance(key, Register):
                names[key] = f"{key.thread}:{registers.x86_64_name(key.rank, 64)}"

    locations = [key for key in names if isinstance(key, Location)]
    if question.reads_after_crash and locations:
        column, filled = _observer(question, locations)
        for location, register in zip(locations, filled, strict=True):
            names[location] = f"{len(columns)}:{register}"
            initial = f"{{ int64_t {names[location]}; {initial.removeprefix('{')}"
        columns.append(column)

    shown = (re.sub(r"^\[(.*)\]$", r"\1", name) for name in names.values())
    text = layout.write(
        f"{Dialect.X86_64 if translate else test.dialect} {title}",
        columns,
        f"locations [{'; '.join(shown)}]",
        ["Variant=telechat"] * (test.header.get("variant") == "telechat"),  # it enables `ret`
        initial,
    )
    return text, list(names.values())
