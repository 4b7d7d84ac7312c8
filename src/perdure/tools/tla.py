"""TLA+ values, between TLC's notation and Python's.

A sequence or a set is a list, the latter in TLC's order. A record or a function is a dict, in
which a key that is a sequence is a tuple. A model value is its name. TLC prints a function on
1..n as a sequence, and so the empty function too.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

State = dict[str, Any]

_STRING = re.compile(r'("(?:[^"\\]|\\.)*")')
_INTERVAL = re.compile(r"(-?\d+)\.\.(-?\d+)")
_WORD = re.compile(r"\b(\d*[A-Za-z_]\w*)")
_CONJUNCT = re.compile(r"^(?:/\\ )?(\w+) = ", re.M)

# Rewriting to JSON is many times quicker than any parser in Python, and dumps are large.
# A function becomes an object whose one field, which has no name, lists keys and values in turn.
_AS_JSON = (
    *(("[", "\1"), ("]", "\2"), ("{", "["), ("}", "]"), ("\1", "{"), ("\2", "}")),
    *(("<<", "["), (">>", "]"), ("|->", ":"), ('"TRUE"', "true"), ('"FALSE"', "false")),
    *(("(", '{"":['), (")", "]}"), (":>", ","), ("@@", ",")),
)


def _hashable(key: Any) -> Any:
    if isinstance(key, dict):
        return tuple((name, _hashable(part)) for name, part in sorted(key.items()))
    return tuple(map(_hashable, key)) if isinstance(key, list) else key


def _function_or_record(fields: dict[str, Any]) -> dict[Any, Any]:
    if "" not in fields:
        return fields
    return dict(zip(map(_hashable, fields[""][::2]), fields[""][1::2], strict=True))


def _array_or_record(fields: dict[str, Any]) -> list[Any] | dict[Any, Any]:
    value = _function_or_record(fields)
    return [value[index] for index in range(len(value))] if "" in fields else value


def _members(interval: re.Match[str]) -> str:
    return f"{{{','.join(map(str, range(int(interval[1]), int(interval[2]) + 1)))}}}"


def parse_value(text: str, *, arrays: bool = False) -> Any:
    """With `arrays`, every function is one on 0..n, and becomes a list."""
    pieces = _STRING.split(text)
    code = "\0".join(pieces[::2])
    if ".." in code:
        code = _INTERVAL.sub(_members, code)
    code = '"'.join(_WORD.split(code))
    for old, new in _AS_JSON:
        code = code.replace(old, new)
    pieces[::2] = code.split("\0")
    hook = _array_or_record if arrays else _function_or_record
    return json.loads("".join(pieces), object_hook=hook)


def parse_state(text: str) -> State:
    """A state as TLC prints it. A heading, as in each of `tlc.Report.trace`, is passed over."""
    _, *pieces = _CONJUNCT.split(text)
    return dict(zip(pieces[::2], map(parse_value, pieces[1::2]), strict=True))


def expression(value: Any) -> str:
    """TLA+ for a Boolean, a number, a string, or a sequence, set or record of such."""
    match value:
        case bool():
            return str(value).upper()
        case int() | str():
            return json.dumps(value)
        case set() | frozenset():
            return f"{{{', '.join(sorted(map(expression, value)))}}}"
        case Mapping():
            return f"[{', '.join(f'{name} |-> {expression(v)}' for name, v in value.items())}]"
    return f"<<{', '.join(map(expression, value))}>>"
