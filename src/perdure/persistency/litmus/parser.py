"""From a test's text to its `Test`."""

import contextlib
from functools import cache
from pathlib import Path
from typing import Any

import lark
from lark import Token, Tree

from perdure import resources
from perdure.errors import BadInputError, Place, suggest
from perdure.persistency.litmus import condition, header, registers, sources
from perdure.persistency.litmus.condition import (
    Address,
    Compound,
    Equal,
    Key,
    Location,
    Proposition,
    Quantifier,
    Value,
)
from perdure.persistency.litmus.program import MAX_LOCATIONS, MAX_THREADS
from perdure.persistency.litmus.syntax import (
    WORD,
    Cell,
    Dialect,
    Node,
    Test,
    Type,
    number,
    parts,
    place_of,
)

MAX_NESTING = 100

_TYPES = {
    **{f"int{bits}_t": Type(bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": Type(bits, signed=False) for bits in (8, 16, 32, 64)},
    "char": Type(8),
    "short": Type(16),
    "int": Type(32),
    "long": WORD,
    "intptr_t": WORD,
    "unsigned": Type(32, signed=False),
}
_CONNECTIVES = {
    "all": condition.AND,
    "true": condition.AND,
    "any": condition.OR,
    "false": condition.OR,
    "implies": condition.IMPLIES,
    "negated": condition.NOT,
}
_TERMINALS = {
    "NAME": "a name",
    "LABEL": "a label",
    "NUMBER": "a number",
    "REGISTER": "a register such as `0:r0`",
    "$END": "the end of the test",
}


@cache
def _grammar() -> lark.Lark:
    # Building the tables takes longer than most searches do.
    with contextlib.suppress(OSError):
        resources.cache().mkdir(parents=True, exist_ok=True)
    return lark.Lark(
        Path(__file__).with_name("grammar.lark").read_text("utf-8"),
        parser="lalr",
        start=["lisa", "x86"],
        cache=str(resources.cache() / "litmus-grammar"),
    )


def load(path: Path) -> Test:
    return parse(sources.read(path), str(path))


def parse(text: str, file: str = "<test>") -> Test:
    head = header.split(file, text)
    try:
        tree = _grammar().parse(head.body, "lisa" if head.dialect is Dialect.LISA else "x86")
    except (lark.UnexpectedCharacters, lark.UnexpectedToken) as error:
        raise _syntax_error(file, error) from None
    return _Reader(file, head).test(tree)


def _syntax_error(
    file: str, error: lark.UnexpectedCharacters | lark.UnexpectedToken
) -> BadInputError:
    place = Place(file, error.line, error.column)
    if isinstance(error, lark.UnexpectedCharacters):
        return BadInputError(f"unexpected character {error.char!r}", place)

    accepted = error.accepts or error.expected
    literal = {
        t.name: f"`{t.pattern.value}`" for t in _grammar().terminals if t.pattern.type == "str"
    }
    names = sorted({(literal | _TERMINALS).get(name, "") for name in accepted} - {""})
    hint = "expected " + " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
    if "BAR" in accepted and error.token.type != "CLOSE":
        hint = "each row ends in `;`, and the condition starts with `exists`, `~exists` or `forall`"
    found = "end of the test" if error.token.type == "$END" else f"`{error.token[:40]}`"
    return BadInputError(f"unexpected {found}", place, hint)


class _Reader:
    """Walks one test's parse tree."""

    def __init__(self, file: str, head: header.Header) -> None:
        self.file = file
        self.head = head
        self.thread_count = 0
        self.initial: dict[Key, Value] = {}
        self.types: dict[Key, Type] = {}
        self.arrays: dict[str, int] = {}
        self.places: dict[Key, Place] = {}
        self.addresses: dict[str, Place] = {}

    def error(self, at: Node, cause: str, hint: str | None = None) -> BadInputError:
        return BadInputError(cause, place_of(self.file, at), hint)

    def test(self, tree: Tree[Any]) -> Test:
        initial, names, rows, ending = tree.children
        *declarations, close = parts(initial)
        threads, code_end = self.code(names, rows)
        for declaration in declarations:
            self.declare(*declaration.children)
        declared = frozenset(self.places)
        shown, restriction, question = ending.children
        return Test(
            file=self.file,
            dialect=self.head.dialect,
            name=self.head.name,
            header=self.head.fields,
            directives=self.head.directives,
            expectations=self.head.expectations,
            declared=declared,
            initial=self.initial,
            types=self.types,
            arrays=self.arrays,
            threads=threads,
            shown=tuple(map(self.key, shown.find_data("key"))) if shown else (),
            filter=self.proposition(restriction.children[0]) if restriction else condition.TRUE,
            quantifier=Quantifier[question.data.upper()] if question else Quantifier.FORALL,
            condition=self.proposition(question.children[0]) if question else condition.TRUE,
            places=self.places,
            addresses=self.addresses,
            initial_text=" ".join(self.head.body[: close.end_pos].split()),
            ending_text=self.head.body[code_end:].strip(),
        )

    def code(self, names: Tree[Any], rows: Tree[Any]) -> tuple[tuple[tuple[Cell, ...], ...], int]:
        *titles, separator = parts(names)
        for index, title in enumerate(titles):
            if title != f"P{index}":
                raise self.error(title, f"expected `P{index}`", "threads are P0, P1, ... in order")
            if index > MAX_THREADS:
                raise self.error(title, f"a test may have {MAX_THREADS} threads and an observer")
        self.thread_count = len(titles)

        threads: list[list[Cell]] = [[] for _ in titles]
        column, start = 0, separator.end_pos
        for cell, separator in zip(parts(rows)[::2], parts(rows)[1::2], strict=True):
            if (separator == ";") != (column == len(titles) - 1):
                raise self.error(
                    separator,
                    f"this row has too {'few' if separator == ';' else 'many'} columns",
                    "give each thread a column, with `|` between them and `;` at the end",
                )
            if cell.children:
                labels = tuple(child for child in cell.children if isinstance(child, Token))
                last = cell.children[-1]
                text = self.head.body[labels[-1].end_pos if labels else start : separator.start_pos]
                instruction = last if isinstance(last, Tree) else None
                indent = place_of(self.file, last).column or 1
                threads[column].append(
                    Cell(labels, instruction, " ".join(text.split()), separator.line, indent)
                )
            column, start = (column + 1) % len(titles), separator.end_pos
        return tuple(map(tuple, threads)), start

    def type(self, tree: Tree[Any]) -> Type:
        name, *stars = parts(tree)
        if name not in _TYPES:
            raise self.error(name, f"there is no type `{name}`", suggest(name, _TYPES))
        return WORD if stars else _TYPES[name]

    def declare(self, kind: Tree[Any] | None, target: Tree[Any], given: Any) -> None:
        is_array = kind is not None and len(target.children) == 2
        values = parts(given) if isinstance(given, Tree) else [given] if given else []
        if is_array:
            name, length = str(target.children[0]), number(self.file, parts(target)[1])
            if not 0 < length <= MAX_LOCATIONS:
                raise self.error(target, f"an array has 1 to {MAX_LOCATIONS} elements")
            self.arrays[name] = length
            keys: list[Key] = [Location(name, index) for index in range(length)]
            self.places |= dict.fromkeys(keys, place_of(self.file, target))
        else:
            keys = [self.key(target)]
        if values and len(values) != len(keys):
            raise self.error(given, f"expected {len(keys)} initial values, not {len(values)}")

        for key, value in zip(keys, map(self.value, values), strict=False):
            if self.initial.setdefault(key, value) != value:
                raise self.error(target, f"`{key}` already has an initial value")
        if kind:
            self.types |= dict.fromkeys(keys, self.type(kind))

    def value(self, token: Token) -> Value:
        return number(self.file, token) if token.type == "NUMBER" else Address(str(token))

    def key(self, tree: Tree[Any]) -> Key:
        name, *indices = parts(tree)
        key: Key
        if name.type == "REGISTER":
            key = self.register(name)
        elif indices:
            key = Location(str(name), number(self.file, indices[0]))
            if not 0 <= key.index < self.arrays.get(name, 0):
                raise self.error(name, f"no array has an element `{name}[{key.index}]`")
        elif name in self.arrays:
            raise self.error(name, f"`{name}` is an array", f"name an element, as in `{name}[0]`")
        elif self.head.dialect is Dialect.LISA and registers.find(Dialect.LISA, 0, name):
            raise self.error(name, f"`{name}` is a register", f"name its thread, as in `0:{name}`")
        else:
            key = Location(str(name))
        self.places[key] = place_of(self.file, name)
        return key

    def register(self, token: Token) -> Key:
        thread, name = (part.strip() for part in token.removeprefix("P").split(":"))
        if int(thread) >= self.thread_count:
            raise self.error(token, f"there is no thread P{thread}")
        if found := registers.find(self.head.dialect, int(thread), name):
            return found[0]
        raise self.error(token, f"`{name}` is not a register", registers.hint(self.head.dialect))

    def proposition(self, tree: Tree[Any], depth: int = 0) -> Proposition:
        while tree.data in ("all", "any") and len(tree.children) == 1:
            tree = tree.children[0]
        if depth > MAX_NESTING:
            while tree.data in _CONNECTIVES and tree.children:
                tree = tree.children[0]
            raise self.error(tree, f"the condition nests more than {MAX_NESTING} deep")
        if tree.data in _CONNECTIVES:
            operands = tuple(self.proposition(part, depth + 1) for part in tree.children)
            return Compound(_CONNECTIVES[tree.data], operands)
        left, right = tree.children
        if isinstance(right, Token) and right.type == "NAME":
            self.addresses[str(right)] = place_of(self.file, right)
        atom = Equal(
            self.key(left), self.key(right) if isinstance(right, Tree) else self.value(right)
        )
        return atom if tree.data == "equal" else Compound(condition.NOT, (atom,))
