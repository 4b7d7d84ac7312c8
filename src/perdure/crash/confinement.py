"""Commands that keep a program from the user's files. See refimpl/confine."""

from functools import cache
from pathlib import Path

from perdure.errors import NoAnswerError
from perdure.native.libraries import CONFINE
from perdure.tools import process

_SECONDS = 600
# A debugger writes to its terminal, and to the program's memory.
_FOR_DEBUGGERS = ("/dev/tty", "/dev/pts", "/dev/ptmx", "/proc")


@cache
def _launcher() -> Path:
    return CONFINE.built() / CONFINE.binary


def prefix(
    folder: Path,
    preloaded: Path | None = None,
    *,
    name: str | None = None,
    debugs: bool = False,
    fixes_addresses: bool = False,
) -> list[str]:
    """Goes before a command, which can then change files only in `folder`. `name` is argv[0]."""
    options = [f"-w{path}" for path in _FOR_DEBUGGERS if debugs] + (["-a", name] if name else [])
    options += ["-p", str(preloaded)] * bool(preloaded) + ["-s"] * fixes_addresses
    return [str(_launcher()), *options, str(folder)]


def require(folder: Path) -> None:
    """Refuses a system on which no program can be confined."""
    done = process.run(prefix(folder), timeout=_SECONDS)
    if done.returncode != 0:
        hint = (
            "the checker needs Linux 5.13 or later, with seccomp and with `landlock` in "
            "/sys/kernel/security/lsm; a container must allow their system calls"
        )
        raise NoAnswerError(done.stderr.strip(), hint=hint)
