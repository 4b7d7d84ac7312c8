"""What binutils can say about a built program."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from perdure import resources
from perdure.crash.report import Frame
from perdure.errors import BadInputError, Place
from perdure.native.libraries import CRASH
from perdure.tools import process

_SECONDS = 600
_FUNCTION = re.compile(r"^[0-9a-f]+ <(.+)>:$", re.MULTILINE)
# Start-up code, the compiler's helpers, and the parts that it splits off a function.
_NOT_THE_USERS = re.compile(
    r"__.*|_start|_dl_.*|(de)?register_tm_clones|frame_dummy|at_?(quick_)?exit|pthread_atfork"
    r"|.*\.cold(\.\d+)?|perdure_(pm|crash)_announce.*"
)
_SEARCH_PATH = re.compile(r"^ +R(?:UN)?PATH +(.*)$", re.MULTILINE)
_SOURCE_LINE = re.compile(r"(.*):(\d+|\?)(?: \(discriminator \d+\))?")


def _ask(*command: str | Path, stdin: str = "") -> str:
    return process.output(command, timeout=_SECONDS, stdin=stdin, env={"LC_ALL": "C"})


def check_instrumented(program: Path) -> None:
    """Nothing would keep any other program away from the user's files."""
    done = process.run(["objdump", "--private-headers", program.absolute()], timeout=_SECONDS)
    if CRASH.binary not in done.stdout:
        hint = "give C sources, or build with CC='perdure cc'"
        raise BadInputError(
            "this is not a program that `perdure cc` built", Place(str(program)), hint
        )
    for folder in ":".join(_SEARCH_PATH.findall(done.stdout)).split(":"):
        if CRASH.digest_in(Path(folder)) not in (None, CRASH.digest(resources.ROOT)):
            cause = "this program is linked to a crash runtime that was built from other sources"
            raise BadInputError(cause, Place(str(program)), "build it again with `perdure cc`")


@cache
def wrapped_functions(runtime: Path) -> list[str]:
    return re.findall(r" __wrap_(\w+)", _ask("nm", "--dynamic", "--defined-only", runtime))


def has_foreign_code(module: Path) -> bool:
    """Whether any function was linked in without being instrumented, or that cannot be told."""
    listing = _ask("objdump", "--disassemble", "--section=.text", "--no-show-raw-insn", module)
    _, *parts = _FUNCTION.split(listing)
    names, bodies = parts[::2], parts[1::2]
    is_stripped = "frame_dummy" not in names
    return is_stripped or any(
        "<__tsan_" not in body and "<__sanitizer_cov" not in body
        for name, body in zip(names, bodies, strict=True)
        if not _NOT_THE_USERS.fullmatch(name)
    )


def _frame(function: str, place: str, module: Path) -> Frame:
    found = _SOURCE_LINE.fullmatch(place)
    if not found or found[1] in ("", "??"):
        return Frame(module.name, 0, function)
    file = Path(found[1]).resolve()
    shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
    return Frame(str(shown), int(found[2].replace("?", "0")), function)


def frames(module: Path, addresses: Iterable[int]) -> list[list[Frame]]:
    """For each address, its line and those of the calls that were inlined around it."""
    listing = _ask(
        *("addr2line", "--addresses", "--functions", "--inlines", "--demangle", "--exe", module),
        stdin="".join(f"{address:#x}\n" for address in addresses),
    )
    entries = [entry.splitlines() for entry in re.split(r"(?m)^0x[0-9a-f]+\n", listing)[1:]]
    return [
        [_frame(*pair, module) for pair in zip(lines[::2], lines[1::2], strict=True)]
        for lines in entries
    ]
