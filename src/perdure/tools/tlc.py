"""Running TLC, and reading what it says."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from perdure.errors import BadInputError, NoAnswerError, Place
from perdure.tools import process
from perdure.tools.catalog import JAVA_FOR_TLC, TLC

_MESSAGE = re.compile(r"@!@!@STARTMSG (\d+):(\d) @!@!@\n(.*?)\n?@!@!@ENDMSG \1 @!@!@\n?", re.S)
_ERROR, _STATE = "1", "4"  # a message's classes
_COUNTS = re.compile(r"([\d,]+) states generated, ([\d,]+) distinct")
_VIOLATIONS = {11, 12, 13}  # exit statuses: deadlock, safety, liveness


@dataclass(frozen=True)
class Report:
    violation: str | None
    trace: list[str]  # the counterexample, one state after another
    states: int  # distinct ones
    printed: str  # by the spec itself


def _library(module: Path, specs: Path) -> str:
    """The folders in which TLC is to look for the modules that this one needs.

    A folder links to the modules that it borrows, so that plain TLC finds them. Copying the tree
    can make a link a file of its own, and then an edit to one of the two must not go unchecked.
    """
    paths = sorted(specs.rglob("*.tla"), key=lambda path: path.parent)
    originals: dict[str, Path] = {}
    for path in paths:
        original = originals.setdefault(path.name, path)
        if path.parent == module.parent and path.read_bytes() != original.read_bytes():
            raise BadInputError(
                f"this should be the same module as {original}, but the two differ",
                Place(str(path)),
                hint="copy the one that you edited over the other",
            )
    return os.pathsep.join(dict.fromkeys(str(path.parent) for path in paths))


def check(
    module: Path,
    config: str,
    *,
    specs: Path,
    timeout: float,
    workers: int = 1,
    memory_mb: int = 4096,
    options: Sequence[str | Path] = (),
    is_brief: bool = False,
) -> Report:
    """Model-checks a module, which may extend any under `specs`, with a configuration's text.

    For a run of a few seconds, `is_brief` halves the work by leaving Java's optimiser out.
    """
    library = _library(module, specs)
    with process.scratch() as folder:
        # TLC looks for the configuration beside the module, and writes there.
        (folder / module.name).write_bytes(module.read_bytes())
        (folder / f"{module.stem}.cfg").write_text(config)
        java: process.Command = [
            *(JAVA_FOR_TLC.path(), "-XX:+UseParallelGC", f"-Xmx{memory_mb}m", "-Xss64m"),
            *["-XX:TieredStopAtLevel=1"] * is_brief,
            *(f"-DTLA-Library={library}", f"-Djava.io.tmpdir={folder}", "-cp", TLC.path()),
        ]
        done = process.run(
            [*java, "tlc2.TLC", "-tool", "-workers", str(workers), *options, module.stem],
            timeout=timeout,
            cwd=folder,
            name="TLC",
        )

    messages = _MESSAGE.findall(done.stdout)
    errors = [text.strip() for _, kind, text in messages if kind == _ERROR]
    printed = _MESSAGE.sub("", done.stdout)
    violated = done.returncode in _VIOLATIONS and bool(errors)
    if not violated and errors:
        detail = printed if "Error" in printed else ""  # where the parser reports
        raise NoAnswerError(f"TLC failed on {module.name}: {' '.join(errors)[:2000]}{detail}")
    counts = _COUNTS.findall(done.stdout)
    if not violated and (done.returncode != 0 or not (counts or "-simulate" in options)):
        raise process.failure("TLC", done)
    return Report(
        violation=errors[0] if violated else None,
        trace=[text.strip() for _, kind, text in messages if kind == _STATE],
        states=int(counts[-1][1].replace(",", "")) if counts else 0,
        printed=printed,
    )
