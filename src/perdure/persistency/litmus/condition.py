"""What a test asks of a final state."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from perdure.compat import StrEnum


@dataclass(frozen=True, order=True)
class Register:
    thread: int
    rank: int  # where herd7 lists it
    name: str

    def __str__(self) -> str:
        return f"{self.thread}:{self.name}"


@dataclass(frozen=True, order=True)
class Location:
    name: str
    index: int = -1  # within an array

    @property
    def bare(self) -> str:
        return self.name if self.index < 0 else f"{self.name}[{self.index}]"

    def __str__(self) -> str:
        return f"[{self.name}]" if self.index < 0 else self.bare


@dataclass(frozen=True, order=True)
class Address:
    name: str
    offset: int = 0

    def __str__(self) -> str:
        return f"{self.name}{self.offset:+}" if self.offset else self.name


Key = Register | Location
Value = int | Address


class Quantifier(StrEnum):
    EXISTS = "exists"
    NEVER = "~exists"
    FORALL = "forall"


@dataclass(frozen=True)
class Equal:
    left: Key
    right: Key | Value


@dataclass(frozen=True)
class Compound:
    connective: str  # one of the four below
    parts: tuple["Proposition", ...] = field(default=())


AND, OR, IMPLIES, NOT = "/\\", "\\/", "=>", "not"

Proposition = Equal | Compound
TRUE = Compound(AND)


def atoms(proposition: Proposition) -> Iterator[Equal]:
    if isinstance(proposition, Equal):
        yield proposition
    else:
        for part in proposition.parts:
            yield from atoms(part)


def keys(proposition: Proposition) -> set[Key]:
    sides = (side for atom in atoms(proposition) for side in (atom.left, atom.right))
    return {side for side in sides if isinstance(side, Key)}


def holds(proposition: Proposition, is_true: Callable[[Equal], bool]) -> bool:
    if isinstance(proposition, Equal):
        return is_true(proposition)
    parts = (holds(part, is_true) for part in proposition.parts)
    if proposition.connective == NOT:
        return not next(parts)
    if proposition.connective == IMPLIES:
        return not next(parts) or next(parts)
    return all(parts) if proposition.connective == AND else any(parts)


def show(
    proposition: Proposition, names: Mapping[Key, str] = {}, bracketed: tuple[str, ...] = ()
) -> str:
    """As herd7 prints it, with some keys renamed. `bracketed` connectives need brackets here."""
    if isinstance(proposition, Equal):
        sides = (proposition.left, proposition.right)
        return "=".join(names.get(s, str(s)) if isinstance(s, Key) else str(s) for s in sides)
    connective, parts = proposition.connective, proposition.parts
    if not parts:
        return "true" if connective == AND else "false"
    if connective == NOT:
        return f"not ({show(parts[0], names)})"
    inside = (IMPLIES,) if connective == OR else (IMPLIES, OR)
    if connective == IMPLIES:
        text = f"{show(parts[0], names, inside)} => {show(parts[1], names)}"
    else:
        text = f" {connective} ".join(show(part, names, inside) for part in parts)
    return f"({text})" if connective in bracketed else text
