"""x86's flags: which instructions set them, and which jumps can read what each has set."""

from collections.abc import Sequence

from perdure.persistency.litmus.syntax import Cell, label_name, parts

SUFFIXES = {"b": 8, "w": 16, "l": 32, "q": 64}

#: The conditional jumps, by what they look at. `ON_ORDER` compare the sign with overflow.
ON_ZERO = frozenset({"je", "jne"})
ON_SIGN = frozenset({"js", "jns"})
ON_ORDER = frozenset({"jl", "jge", "jle", "jg"})
JUMPS = ON_ZERO | ON_SIGN | ON_ORDER
SYNONYMS = {"jz": "je", "jnz": "jne", "jlt": "jl", "jgt": "jg"}

SETTERS = frozenset(
    {"add", "sub", "and", "or", "xor", "shl", "inc", "dec", "cmp", "test", "xadd", "cmpxchg"}
)


def mnemonic(cell: Cell) -> str:
    """In lower case, under its usual name, and with no suffix if it sets the flags."""
    name = str(parts(cell.instruction)[1]).lower() if cell.instruction else ""
    if name not in SETTERS and name[:-1] in SETTERS:
        return name[:-1]
    return SYNONYMS.get(name, name)


def readers(cells: Sequence[Cell], setter: int) -> set[str]:
    """The jumps that may read the flags as the instruction at this index leaves them."""
    labelled = {label_name(label): n for n, cell in enumerate(cells) for label in cell.labels}
    jumps: set[str] = set()
    seen, ahead = {len(cells)}, [setter + 1]
    while ahead:
        if (index := ahead.pop()) in seen:
            continue
        seen.add(index)
        name, instruction = mnemonic(cells[index]), cells[index].instruction
        if name in JUMPS:
            jumps.add(name)
        if instruction and (name in JUMPS or name == "jmp"):
            ahead.append(labelled.get(str(instruction.children[-1]), len(cells)))
        if name not in SETTERS - {"shl"} and name != "jmp":  # a shift by 0 keeps the flags
            ahead.append(index + 1)
    return jumps
