"""A test's comments, and the free-form lines before its opening brace."""

import re
from dataclasses import dataclass

from perdure.errors import BadInputError, Place, suggest
from perdure.persistency import hardware
from perdure.persistency.litmus.syntax import Dialect, Expectation, default_model
from perdure.persistency.models import MODELS

_STRING_OR_COMMENT = re.compile(r'"[^"\n]*"|\(\*|(?<![\w+.-])(?:#|//).*')
_BRACKET = re.compile(r"\(\*|\*\)")
_TITLE = re.compile(r"\s*(\S+)(?:[^\S\n]+([^\s{]+))?")
_HEADER_ITEM = re.compile(r'"[^"\n]*"|^[^\S\n]*(\w+)[^\S\n]*=(.*)|\{', re.M)
_RESULT = re.compile(r"\bResult(?:\[([\w/-]+)\])?:[ \t]*(\w+)(?:,\s+(\d{1,9})\s+states?)?")
_OBSERVATIONS = ("Never", "Sometimes", "Always")


@dataclass(frozen=True)
class Header:
    dialect: Dialect
    name: str
    fields: dict[str, str]
    expectations: dict[str, Expectation]
    body: str  # the whole text, with all but the body blanked so that positions stay true


def place_at(file: str, text: str, offset: int) -> Place:
    return Place(file, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def _comment_end(file: str, text: str, start: int) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket[0] == "(*" else -1
        if depth == 0:
            return bracket.end()
    place = place_at(file, text, start)
    raise BadInputError("this comment never ends", place, "comments nest: each `(*` needs a `*)`")


def _without_comments(file: str, text: str) -> tuple[str, list[tuple[int, int]]]:
    spans = []
    position = 0
    while mark := _STRING_OR_COMMENT.search(text, position):
        position = _comment_end(file, text, mark.start()) if mark[0] == "(*" else mark.end()
        if not mark[0].startswith('"'):
            spans.append((mark.start(), position))
    pieces, kept_from = [], 0
    for start, end in spans:
        pieces += [text[kept_from:start], _blank(text[start:end])]
        kept_from = end
    return "".join(pieces) + text[kept_from:], spans


def _expectations(
    file: str, text: str, comments: list[tuple[int, int]], dialect: Dialect
) -> dict[str, Expectation]:
    found = {}
    for result in (match for span in comments for match in _RESULT.finditer(text, *span)):
        model, word = result[1] or default_model(dialect), result[2].capitalize()
        if model not in (known := {*MODELS, *hardware.LABELS}):
            place = place_at(file, text, result.start(1))
            raise BadInputError(f"there is no model `{model}`", place, suggest(model, known))
        if word in _OBSERVATIONS:
            found[model] = Expectation(word, int(result[3]) if result[3] else None)
        elif (hint := suggest(word, _OBSERVATIONS)).startswith("did you mean"):
            # Anything further from the three is prose, or another tool's kind of result.
            place = place_at(file, text, result.start(2))
            raise BadInputError(f"`{result[2]}` is not a result", place, hint)
    return found


def split(file: str, text: str) -> Header:
    code, comments = _without_comments(file, text)
    example = "a test starts with its dialect and name, as in `LISA Publish`"
    title = _TITLE.match(code)
    if not title:
        raise BadInputError("there is no test in this file", Place(file, 1, 1), example)
    word, name = title.groups()
    place = place_at(file, text, title.start(1))
    if not word.isprintable() or "\ufffd" in word:
        raise BadInputError("this is not text in UTF-8", place, "save the test as UTF-8")
    if word not in list(Dialect):
        hint = suggest(word.upper(), Dialect)
        raise BadInputError(f"`{word[:40]}` is not a dialect that Perdure reads", place, hint)
    if not name or not name.isprintable():
        raise BadInputError("the test needs a name, of printable characters", place, example)

    fields: dict[str, str] = {}
    for item in _HEADER_ITEM.finditer(code, title.end()):
        if item[0] == "{":
            body = _blank(code[: item.start()]) + code[item.start() :].partition("<<")[0]
            expectations = _expectations(file, text, comments, Dialect(word))
            return Header(Dialect(word), name.removesuffix(".litmus"), fields, expectations, body)
        if item[1]:
            fields[item[1].lower()] = item[2].strip()
    raise BadInputError(
        "the initial state is missing",
        place_at(file, text, title.end()),
        "write `{ }` before the code if every value starts at 0",
    )
