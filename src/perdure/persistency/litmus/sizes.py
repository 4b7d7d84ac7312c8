"""x86 accesses of mixed sizes, which no engine models, and which must not pass unnoticed."""

from collections.abc import Iterator
from itertools import product

from perdure.errors import BadInputError, NoAnswerError, Place
from perdure.persistency.litmus import paths
from perdure.persistency.litmus.assembler import Symbols
from perdure.persistency.litmus.program import Instruction, Program, Reg
from perdure.persistency.litmus.syntax import INT, WORD, Type


def _accesses(program: Program, pointed_to: list[int]) -> Iterator[tuple[Instruction, int]]:
    """Each sized instruction, with each address that it may use."""
    threads = (*program.threads, program.observer)
    sized = [instruction for code in threads for instruction in code if instruction.access_bits]
    for instruction in sized:
        if not isinstance(instruction.address, Reg):
            yield instruction, instruction.address
    if not any(isinstance(instruction.address, Reg) for instruction in sized):
        return
    try:
        running, values = paths.of_threads(program)
        observing = list(paths.branches(program, program.observer, values))
    except NoAnswerError:  # too many paths to list, so assume the worst
        indirect = [instruction for instruction in sized if isinstance(instruction.address, Reg)]
        yield from product(indirect, pointed_to)
        return
    for code, taken in zip(threads, (*running, observing), strict=True):
        reached = set()
        for path in taken:
            located = (action for action in path.actions if action.location is not None)
            reached |= {(a.pc, program.locations[a.location or 0].address) for a in located}
            reached |= {path.stray} if path.stray else set()
        for pc, address in sorted(reached):
            if code[pc].access_bits:
                yield code[pc], address


def check(program: Program, symbols: Symbols) -> None:
    """A location may be accessed at one size, which is its own unless its other bytes stay 0."""
    test = symbols.test
    sizes: dict[int, int] = {}
    pointed_to = [at for x, at in symbols.addresses.items() if x.name in symbols.pointed_to]
    for instruction, address in _accesses(program, pointed_to):
        bits = instruction.access_bits
        for location, start in symbols.addresses.items():
            whole = test.types.get(location, INT).bits
            widest = test.types.get(location, WORD).bits  # one with no type may be used as a word
            if not start - bits // 8 < address < start + widest // 8:
                continue
            narrow, initial = Type(bits, signed=False), symbols.initial(location)
            is_narrow = bits < whole
            if (
                address != start
                or sizes.setdefault(start, bits) != bits
                or (is_narrow and narrow.wrap(initial) != initial)
            ):
                cause = f"`{instruction.text}` accesses `{location.bare}` at mixed sizes"
                place = Place(test.file, instruction.line, instruction.column)
                raise BadInputError(f"{cause}, which is not modelled", place)
            if is_narrow:
                symbols.types[location] = narrow
