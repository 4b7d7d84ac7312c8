"""TLC's configuration files, and giving their constants other values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from perdure.errors import BadInputError, Place, suggest

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|\\\*.*|\(\*[\s\S]*?\*\)")
_KEYWORD = re.compile(
    r'(?<![\w"])(CONSTANT|INVARIANT|PROPERT(?:Y|IE)|(?:ACTION_)?CONSTRAINT|SPECIFICATION|INIT|NEXT'
    r'|VIEW|SYMMETRY|ALIAS|POSTCONDITION|CHECK_DEADLOCK)S?(?![\w"])'
)
_ASSIGNMENT = re.compile(rf"(\w+)\s*=\s*({_STRING}|\{{[^=<]*\}}|-?\w+)")


@dataclass(frozen=True)
class Configuration:
    sections: Mapping[str, str]  # what follows each keyword, which is in the singular

    @classmethod
    def parse(cls, text: str) -> "Configuration":
        preamble, *pieces = _KEYWORD.split(_COMMENT.sub(lambda match: match[1] or " ", text))
        sections = {"": preamble.strip()}  # for TLC to complain of
        for spelling, body in zip(pieces[::2], pieces[1::2], strict=True):
            keyword = spelling.replace("PROPERTIE", "PROPERTY")
            sections[keyword] = f"{sections.get(keyword, '')} {body}".strip()
        return cls({keyword: body for keyword, body in sections.items() if body})

    @classmethod
    def read(cls, file: Path, constants: Mapping[str, str | int]) -> "Configuration":
        """The file, with other values for some of its constants. A string is TLA+ as it stands."""
        config = cls.parse(file.read_text("utf-8-sig", errors="replace"))
        values = config.constants
        for name, value in constants.items():
            if name not in values:
                cause = f"no constant `{name}` is assigned in {file.name}; {suggest(name, values)}"
                raise BadInputError(cause, Place(str(file)))
            values[name] = str(value).upper() if isinstance(value, bool) else str(value)
        old = config.sections.get("CONSTANT", "")
        return config.having(CONSTANT=_ASSIGNMENT.sub(lambda m: f"{m[1]} = {values[m[1]]}", old))

    @property
    def constants(self) -> dict[str, str]:
        return dict(_ASSIGNMENT.findall(self.sections.get("CONSTANT", "")))

    def having(self, **sections: str) -> "Configuration":
        """With these sections replaced, or left out if they are empty."""
        replaced = {**self.sections, **sections}
        return Configuration({keyword: body for keyword, body in replaced.items() if body})

    def __str__(self) -> str:
        return "".join(f"{keyword} {body}\n" for keyword, body in self.sections.items())
