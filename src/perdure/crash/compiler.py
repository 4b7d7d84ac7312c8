"""Building a program from its sources, in the ordinary way."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from perdure import resources
from perdure.errors import BadInputError
from perdure.tools import process
from perdure.tools.catalog import CC

INCLUDE = resources.ROOT / "refimpl" / "include"
_CXX_SUFFIXES = (".cc", ".cpp", ".cxx")
SOURCE_SUFFIXES = (".c", *_CXX_SUFFIXES, ".rs", ".s", ".S")

_SECONDS = 3600
# Neither changes the code. An older addr2line cannot read clang's DWARF 5.
_ADDED = (f"-I{INCLUDE}", "-gdwarf-4")
_INCOMPATIBLE = re.compile(r"-static(-pie)?|-m32|-mx32|-fsanitize=.*(address|thread|memory|leak).*")


def _find(name: str) -> Path:
    if found := replace(CC, name=name).search(None):
        return found
    raise BadInputError(f"there is no compiler `{name}`")


def _for_cxx(compiler: Path) -> Path:
    """The driver beside a C compiler that links C++'s library too."""
    name = re.sub(r"clang(?!\+)", "clang++", compiler.name).replace("gcc", "g++")
    return _find(str(compiler.with_name("c++" if name == "cc" else name)))


def _libraries(compiler: Path) -> Iterator[str]:
    for name in ("pmemobj", "pmem", "pmem2"):
        question = [str(compiler), f"-print-file-name=lib{name}.so"]
        if Path(process.output(question, timeout=_SECONDS).strip()).is_absolute():
            yield f"-l{name}"


def wrapped(arguments: Sequence[str]) -> list[str]:
    """What `perdure cc` runs."""
    is_question = all(word.startswith("-") and word != "-" for word in arguments)
    return [str(CC.path()), *arguments, *(() if is_question else _ADDED)]


def _command(name: str | None, arguments: Sequence[str]) -> list[str]:
    if any(word.endswith(".rs") for word in arguments):
        return [str(_find(name or "rustc")), "-g", *arguments]
    if refused := next(filter(_INCOMPATIBLE.fullmatch, arguments), None):
        raise BadInputError(f"the crash checker cannot be combined with `{refused}`")
    compiler = _find(name) if name else CC.path()
    if any(word.endswith(_CXX_SUFFIXES) for word in arguments):
        compiler = _for_cxx(compiler)
    libraries = ["-pthread", "-Wl,--as-needed", *_libraries(compiler), "-lm"]
    return [str(compiler), "-mclwb", "-mclflushopt", *arguments, *_ADDED, *libraries]


def build(compiler: str | None, arguments: Sequence[str], program: Path) -> str:
    """Builds a program with the usual libraries, and returns the compiler's warnings."""
    done = process.run([*_command(compiler, arguments), "-o", program], timeout=_SECONDS)
    if done.returncode != 0 or not program.exists():
        raise BadInputError(f"the program does not build\n{done.stderr}".rstrip())
    return done.stderr
