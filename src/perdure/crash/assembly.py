"""Finds inline assembly, whose loads and stores no compiler instruments."""

import re

_LINE_MARKER = re.compile(r'^# \d+ ".*"([ \d]*)$', re.MULTILINE)
_STRING = r'"(?:[^"\\]|\\.)*"'
_QUALIFIER = r"(?:__)?(?:volatile|inline|goto)(?:__)?"
_STATEMENT = re.compile(rf"\b(?:__)?asm(?:__)?(?:\s+{_QUALIFIER})*\s*\(\s*((?:{_STRING}\s*)+)")
# The runtime sees these flushes and fences, and the rest touch no memory.
_HARMLESS = re.compile(
    r"(clwb|clflush|clflushopt|xsaveopt|prefetch\w+)\s.*|\.byte\s+0x66"
    r"|[slm]fence|pause|rep|nop|rep\s+nop|rdtscp?|cpuid|"
)
_SYSTEM_HEADER = "3"


def _own_code(preprocessed: str) -> str:
    first, *parts = _LINE_MARKER.split(preprocessed)
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return first + "".join(text for flags, text in pairs if _SYSTEM_HEADER not in flags)


def may_use_memory(preprocessed: str) -> bool:
    """Whether the output of `cc -E` has assembly that does more than flush, fence or wait."""
    for strings in _STATEMENT.findall(_own_code(preprocessed)):
        template = "".join(string[1:-1] for string in re.findall(_STRING, strings))
        instructions = re.split(r";|\\n", template.replace(r"\t", " "))
        if not all(_HARMLESS.fullmatch(instruction.strip()) for instruction in instructions):
            return True
    return False
