"""Finds inline assembly, whose loads and stores no compiler instruments."""

import re
from collections.abc import Iterator
from typing import Literal

_LINE_MARKER = re.compile(r'^# \d+ ".*"([ \d]*)$', re.MULTILINE)
_STRING = r'"(?:[^"\\]|\\.)*"'
_QUALIFIER = r"(?:__)?(?:volatile|inline|goto)(?:__)?"
_STATEMENT = re.compile(rf"\b(?:__)?asm(?:__)?(?:\s+{_QUALIFIER})*\s*\(\s*((?:{_STRING}\s*)+)")
# 0x66 before clflush or xsaveopt spells clflushopt or clwb, for an old assembler.
_FLUSH = re.compile(r"(clwb|clflush|clflushopt|xsaveopt)\s.*|\.byte\s+0x66")
# The prelude turns fences into calls.
_HARMLESS = re.compile(r"[slm]fence|prefetch\w+\s.*|pause|rep|nop|rep\s+nop|rdtscp?|cpuid|")
_SYSTEM_HEADER = "3"


def _own_code(preprocessed: str) -> str:
    first, *parts = _LINE_MARKER.split(preprocessed)
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return first + "".join(text for flags, text in pairs if _SYSTEM_HEADER not in flags)


def _instructions(preprocessed: str) -> Iterator[str]:
    for strings in _STATEMENT.findall(_own_code(preprocessed)):
        template = "".join(string[1:-1] for string in re.findall(_STRING, strings))
        yield from map(str.strip, re.split(r";|\\n", template.replace(r"\t", " ")))


def reach(preprocessed: str) -> Literal["nothing", "flushes", "anything"]:
    """What the assembly in the output of `cc -E` may do to memory."""
    unseen = [each for each in _instructions(preprocessed) if not _HARMLESS.fullmatch(each)]
    if not unseen:
        return "nothing"
    return "flushes" if all(map(_FLUSH.fullmatch, unseen)) else "anything"
