"""Small changes to a model's source, each of which some test should notice."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

#: By a file's suffix: what is not code, and each pattern with what replaces it.
_LANGUAGES: dict[str, tuple[str, list[tuple[str, str]]]] = {
    ".cat": (
        r'\(\*[\s\S]*?\*\)|"[^"]*"|(?m:^(show|flag) .*)',
        [
            (r"(?m)^(acyclic|empty) .*", ""),
            (r"(?m)^ +\| .*", ""),
            (r"(?<=\S) \| ", " & "),
            (r" & ", " | "),
            (r" \\ ", " | "),
            (r"\^-1", ""),
            (r"(?<=[\w)])[*+](?=[;\s])", ""),
        ],
    ),
    ".tla": (
        r"\(\*[\s\S]*?\*\)|\\\*.*",
        [
            (r"(?m)(?<=/\\ )(?!UNCHANGED|LET)[^'\n]* (=|#) [^'\n]*?(?= *$)", "TRUE"),
            (r" \\cup ", r" \\cap "),
            (r" \\notin ", r" \\in "),
            (r" # ", " = "),
            (r"(?<=\S)(?<!->) /\\ (?!UNCHANGED)", r" \\/ "),
            (r'(?<=\{)"\w+", |, "\w+"(?=[,}])', ""),
        ],
    ),
    ".c": (
        r"/\*[\s\S]*?\*/|(?m:^#.*)",
        [
            (r"(?m)(?<=    )[\w>.-]+(\(.*\)| = .*);$", ";"),
            (r" && ", " || "),
            (r" \|\| ", " && "),
            (r" == ", " != "),
            (r" != ", " == "),
            (r"!(?=\w)", ""),
            (r"return true", "return false"),
            (r"return false", "return true"),
        ],
    ),
}


class Mutant(NamedTuple):
    line: int
    becomes: str  # its line, or what is left out of it; this names the mutant
    text: str  # the whole file


def of(file: Path, start: str = "", end: str = "") -> Iterator[Mutant]:
    """Between the first `start` and the `end` that follows it."""
    text = file.read_text("utf-8")
    not_code, rules = _LANGUAGES[file.suffix]
    code = re.sub(not_code, lambda match: re.sub(".", " ", match[0]), text)
    first = text.index(start)
    last = text.index(end, first) if end else len(text)
    for pattern, replacement in rules:
        for match in re.compile(pattern).finditer(code, first, last):
            new = match.expand(replacement)
            mutated = code[: match.start()] + new + code[match.end() :]
            line = code.count("\n", 0, match.start())
            becomes = " ".join(mutated.split("\n")[line].split())
            if becomes in ("", ";") or new == "TRUE":
                becomes = f"without {' '.join(match[0].split())}"
            yield Mutant(line + 1, becomes, text[: match.start()] + new + text[match.end() :])
