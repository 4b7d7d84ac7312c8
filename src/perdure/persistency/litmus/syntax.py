"""A litmus test as its author wrote it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lark import Token, Tree

from perdure.compat import StrEnum
from perdure.errors import BadInputError, Place
from perdure.persistency.litmus.condition import Key, Proposition, Quantifier, Value

Node = Token | Tree[Token]


class Dialect(StrEnum):
    LISA = "LISA"
    X86 = "X86"
    X86_64 = "X86_64"


@dataclass(frozen=True)
class Type:
    bits: int = 32
    signed: bool = True

    def wrap(self, number: int) -> int:
        lowest = -(1 << (self.bits - 1)) if self.signed else 0
        return (number - lowest) % (1 << self.bits) + lowest


INT = Type()
WORD = Type(64)


@dataclass(frozen=True)
class Cell:
    """One thread's part of a row."""

    labels: tuple[Token, ...]
    instruction: Tree[Token] | None
    text: str  # of the instruction alone
    line: int


@dataclass(frozen=True)
class Expectation:
    observation: str
    states: int | None

    def __str__(self) -> str:
        count = f", {self.states} state{'s' * (self.states != 1)}"
        return self.observation + (count if self.states is not None else "")


@dataclass(frozen=True)
class Test:
    __test__ = False

    file: str
    dialect: Dialect
    name: str
    header: Mapping[str, str]  # its Key=value lines, with keys in lower case
    expectations: Mapping[str, Expectation]  # by model
    initial: Mapping[Key, Value]
    types: Mapping[Key, Type]
    arrays: Mapping[str, int]  # their lengths
    threads: tuple[tuple[Cell, ...], ...]
    shown: tuple[Key, ...]
    filter: Proposition
    quantifier: Quantifier
    condition: Proposition
    places: Mapping[Key, Place]  # of each key's last mention outside the code
    initial_text: str
    ending_text: str

    @property
    def default_model(self) -> str:
        return default_model(self.dialect)

    def error(self, at: Node, cause: str, hint: str | None = None) -> BadInputError:
        return BadInputError(cause, place_of(self.file, at), hint)


def default_model(dialect: Dialect) -> str:
    return "tso-bep" if dialect is Dialect.LISA else "px86"


def parts(tree: Tree[Any]) -> list[Any]:
    """A node's children, whose kinds the grammar fixes."""
    return tree.children


def place_of(file: str, node: Node) -> Place:
    tokens = iter([node]) if isinstance(node, Token) else node.scan_values(bool)
    first = next(tokens, None)
    return Place(file, first.line, first.column) if first else Place(file)


def number(file: str, token: Token) -> int:
    digits = token.lstrip("-").lower().removeprefix("0x").lstrip("0")
    if len(digits) <= len(str(1 << 64)):
        value = int(digits or "0", 16 if "x" in token.lower() else 10)
        value = -value if token.startswith("-") else value
        if -(1 << 63) <= value < 1 << 64:
            return value
    raise BadInputError("this number does not fit in 64 bits", place_of(file, token))
