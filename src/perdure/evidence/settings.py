"""A check's settings, and reading any table of a claim with no name overlooked."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from string import Formatter
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import inspect

from perdure.errors import suggest
from perdure.evidence.inputs import SOURCE_FOLDERS

Kind = TypeVar("Kind")
Layer = dict[str, Any]  # settings as the claim gives them
Count = Annotated[int, msgspec.Meta(ge=1)]
Names = Annotated[list[str], msgspec.Meta(min_length=1)]


class BaseSettings(msgspec.Struct, forbid_unknown_fields=True):
    """Each check declares its own `Settings`. A mistake in them is a `ValueError`."""

    @classmethod
    def shaped_by(cls, layers: Sequence[Layer]) -> type["BaseSettings"]:
        """The type to read a claim's layers as, if they can introduce names of their own."""
        return cls

    def match(self, file: Path) -> None:
        """Checks the names that refer to something in the claim's file."""

    def inputs(self, root: Path, file: Path) -> Iterable[Path]:
        """The files and folders, besides the claim's own, that the result depends on."""
        return [root / folder for folder in SOURCE_FOLDERS]


def require_known(what: str, names: Iterable[str], known: Iterable[str]) -> None:
    choices = list(known)
    for name in names:
        if name not in choices:
            raise ValueError(f"there is no {what} `{name}`; {suggest(name, choices)}")


def placeholders(text: str) -> list[str]:
    """Each name that the text has in braces."""
    return [name for _, name, _, _ in Formatter().parse(text) if name is not None]


def check_names(value: object, kind: inspect.Type, path: str = "") -> None:
    """Finds a misspelt key or choice at any depth. msgspec would not say what was meant."""
    match kind, value:
        case inspect.StructType(fields=fields) | inspect.DataclassType(fields=fields), dict(table):
            types = {field.name: field.type for field in fields}
            for name, part in table.items():
                if name not in types:
                    place = f" in `{path}`" if path else ""
                    raise ValueError(f"there is no `{name}`{place}; {suggest(name, types)}")
                check_names(part, types[name], f"{path}.{name}".lstrip("."))
        case inspect.CollectionType(item_type=item_type), list(items):
            for index, item in enumerate(items):
                check_names(item, item_type, f"{path}[{index}]")
        case inspect.UnionType(types=options), _:
            for option in options:
                check_names(value, option, path)
        case inspect.LiteralType(values=choices), str(choice):
            require_known(path, [choice], map(str, choices))


def read(table: object, kind: type[Kind]) -> Kind:
    check_names(table, inspect.type_info(kind))
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise ValueError(str(error).replace("`$.", "`")) from error


def merged(*layers: Layer) -> Layer:
    """Later layers win. Tables merge key by key."""
    result: Layer = {}
    for layer in layers:
        for key, value in layer.items():
            are_tables = isinstance(value, dict) and isinstance(result.get(key), dict)
            result[key] = merged(result[key], value) if are_tables else value
    return result
