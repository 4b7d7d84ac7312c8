"""The files that a claim's result depends on.

A check's module may narrow them with `def inputs(root, claim) -> Iterable[Path]`, listing files
and folders. One that does not depends on every source, which is never wrong.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from perdure.evidence.claim import Claim

SOURCE_FOLDERS = ("coq", "examples", "litmus", "refimpl", "specs")

_OF_ENGINES = {
    "native": ["refimpl/include", "refimpl/machine", "refimpl/explorer"],
    "herd7": ["litmus/models"],
    "tlc": ["specs/tla"],
    "alloy": ["specs/alloy"],
    "coq": ["coq"],
}


def of_engines(root: Path, engines: Iterable[str]) -> list[Path]:
    return [
        root / folder for engine in engines for folder in _OF_ENGINES.get(engine, SOURCE_FOLDERS)
    ]


def of_litmus(root: Path, claim: Claim) -> list[Path]:
    """For a check that runs litmus tests, whose settings may name more engines at depth."""
    engines = {
        *claim.engines,
        *(name for layer in claim.layers for name in layer.get("engines", ())),
    }
    return of_engines(root, engines)


def modules(first: Iterable[Path], library: Path, suffix: str) -> set[Path]:
    """These files, and each module of the library that one of them names, however it does."""
    known = list(library.rglob(f"*{suffix}"))
    found: set[Path] = set()
    unread = [path for path in first if path.is_file()]
    while unread:
        found.add(path := unread.pop())
        words = set(re.findall(r"\w+", path.read_text("utf-8", errors="replace")))
        unread += [m for m in known if m.stem in words and m not in found and m not in unread]
    return found
