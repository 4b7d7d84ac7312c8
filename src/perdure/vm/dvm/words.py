"""The words of one line of a scenario: names, keywords and quantities."""

import math
import re
from collections.abc import Collection
from fractions import Fraction

from perdure.errors import BadInputError, Place, suggest

_WORD = re.compile(
    r"""(?P<number> 0x[0-9a-f_]+ | [0-9][0-9_]*(\.[0-9]+)? )
        (\s* (?P<unit> [kmgt](i?b)? | b ))? (?![\w.,])
      | (?P<name> [^\W\d][\w.]* )
      | [-+:]
      | (?P<junk> [^-+:\s]+ )""",
    re.IGNORECASE | re.VERBOSE,
)
_UNITS = "bkmgt"
_LONGEST_NUMBER = 40  # characters


class Words:
    """Reads a line from left to right. Keywords and units may be in any case."""

    def __init__(self, line: str, place: Place) -> None:
        code = line.partition("#")[0].rstrip()
        self.text = " ".join(code.split())
        self._place = place
        self._end = len(code) + 1
        self._words = list(_WORD.finditer(code))
        self._next = 0

    def peek(self, ahead: int = 0) -> str:
        """A coming word in lower case, or an empty string."""
        index = self._next + ahead
        return self._words[index][0].lower() if index < len(self._words) else ""

    def has_number(self) -> bool:
        return self.peek()[:1].isdigit()

    def accept(self, keyword: str) -> bool:
        if found := self.peek() == keyword:
            self._next += 1
        return found

    def keyword(self, what: str, choices: Collection[str]) -> str:
        if (word := self.peek()) not in choices:
            raise self._expected(what, suggest(word, choices))
        self._next += 1
        return word

    def name(self, what: str) -> str:
        return self._take(what, "name")[0]

    def number(self, what: str, least: int = 0, most: int = 2**64 - 1) -> int:
        word = self._take(what, "number", "write a number as 4096, 0x1000, 4K or 1.5G")
        digits = word["number"].replace("_", "").lower()
        if len(digits) > _LONGEST_NUMBER or digits == "0x":
            raise self.error(f"{what} must have from 1 to {_LONGEST_NUMBER} digits")
        value = Fraction(int(digits, 16) if digits.startswith("0x") else digits)
        value *= 1024 ** _UNITS.index((word["unit"] or "b")[0].lower())
        if value.denominator != 1 and not word["unit"]:
            raise self.error(f"{what} must be a whole number")
        whole: int = math.ceil(value)
        if not least <= whole <= most:
            raise self.error(f"{what} must be from {least:,} to {most:,}, and is {whole:,}")
        return whole

    def finish(self) -> None:
        if self.peek():
            raise self._expected("the end of the line")

    def error(self, cause: str, hint: str | None = None) -> BadInputError:
        """About the word just read."""
        column = self._words[self._next - 1].start() + 1
        return BadInputError(cause, self._place._replace(column=column), hint)

    def _take(self, what: str, group: str, hint: str | None = None) -> re.Match[str]:
        if not (self.peek() and self._words[self._next][group]):
            raise self._expected(what, hint)
        self._next += 1
        return self._words[self._next - 1]

    def _expected(self, what: str, hint: str | None = None) -> BadInputError:
        found, column = "the end of the line", self._end
        if self.peek():
            word = self._words[self._next]
            found, column = f"`{repr(word[0][:_LONGEST_NUMBER])[1:-1]}`", word.start() + 1
        cause = f"expected {what}, but found {found}"
        return BadInputError(cause, self._place._replace(column=column), hint)
