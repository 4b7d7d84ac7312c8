"""A misspelt name would stand for a value that is always 0, and make any outcome look safe."""

from collections.abc import Iterable

from perdure.errors import BadInputError, Place, suggest
from perdure.persistency.litmus.assembler import Symbols
from perdure.persistency.litmus.condition import Location, Register


def _refusal(cause: str, name: str, known: Iterable[str], place: Place) -> BadInputError:
    choices = set(known)
    hint = f"{suggest(name, choices)} " if choices else ""
    return BadInputError(cause, place, f"{hint}(If it is meant, declare it in `{{ }}`.)")


def check(symbols: Symbols) -> None:
    """Whatever the condition, the observer or the header names, the run must use or declare."""
    test = symbols.test
    declared = {key.name for key in test.declared if isinstance(key, Location)}
    locations = declared | symbols.used_names
    registers = {*symbols.registers, *(key for key in test.declared if isinstance(key, Register))}
    if not (locations or registers):
        return  # a test of `nop`, say, has no name to misspell

    mentions = {**test.addresses, **symbols.observed_names}
    for names, place in test.directives.same_lines:
        mentions |= dict.fromkeys(names, place)
    for key, place in test.places.items():
        if isinstance(key, Location):
            mentions[key.name] = place
        elif key not in registers:
            own = [register for register in registers if register.thread == key.thread]
            cause = f"thread P{key.thread} never uses `{key.name}`"
            raise _refusal(cause, str(key), map(str, own or registers), place)
    for name, place in mentions.items():
        if name not in locations:
            raise _refusal(f"no thread uses a location `{name}`", name, locations, place)
