"""Cutting a test down for as long as the engines still differ on it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from perdure.errors import BadInputError
from perdure.persistency.engines import Options
from perdure.persistency.engines.comparison import Comparison, compare
from perdure.persistency.litmus import layout, parser
from perdure.persistency.litmus.condition import Key, Register
from perdure.persistency.litmus.question import Question

_WEAKER = {"f[dfence]": ("f[ofence]", "f[mfence]")}


class _Draft(NamedTuple):
    columns: list[list[str]]
    keys: list[Key]


def _smaller(draft: _Draft) -> Iterator[_Draft]:
    """The largest cuts come first."""
    columns, keys = draft
    for t in range(len(columns) if len(columns) > 1 else 0):
        kept = [key for key in keys if not (isinstance(key, Register) and key.thread == t)]
        renumbered = [
            replace(key, thread=key.thread - (key.thread > t)) if isinstance(key, Register) else key
            for key in kept
        ]
        yield _Draft(columns[:t] + columns[t + 1 :], renumbered)
    for t, column in enumerate(columns):
        for n, cell in enumerate(column):
            for instead in ([], *([weaker] for weaker in _WEAKER.get(cell, ()))):
                changed = column[:n] + instead + column[n + 1 :]
                yield _Draft([*columns[:t], changed, *columns[t + 1 :]], keys)
    for key in keys:
        yield _Draft(columns, [other for other in keys if other != key])


def shrink(dispute: Comparison, options: Options) -> tuple[str, Comparison]:
    """A test from which no thread, instruction or shown value can go; and the engines' answers."""
    original, engines = dispute.question, list(dispute.found)

    def text(draft: _Draft) -> str:
        shown = "; ".join(str(key) if isinstance(key, Register) else key.bare for key in draft.keys)
        title = f"{original.test.dialect} {original.test.name}"
        header = ["Crash=yes"] * original.reads_after_crash
        return layout.write(title, draft.columns, f"locations [{shown}]", header)

    def askable(drafts: Iterator[_Draft]) -> Iterator[tuple[_Draft, Question]]:
        for draft in drafts:
            try:
                yield draft, Question(parser.parse(text(draft)), original.model)
            except BadInputError:
                continue  # a branch has lost its label, for instance

    def first_disputed(
        tries: Sequence[tuple[_Draft, Question]],
    ) -> tuple[_Draft, Comparison] | None:
        results = list(compare([question for _, question in tries], engines, options))
        pairs = zip((draft for draft, _ in tries), results, strict=True)
        return next((pair for pair in pairs if pair[1].disputed()), None)

    columns = [[layout.cell_text(cell) for cell in cells] for cells in original.test.threads]
    best = _Draft(columns, list(original.shown)), dispute
    while found := first_disputed(list(askable(_smaller(best[0])))):
        best = found
    return text(best[0]), best[1]
