"""Saves a bug's image, with a script that runs recovery on it."""

import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from perdure.crash import confinement
from perdure.crash.program import Program
from perdure.crash.server import copy

_SCRIPT = """\
#!/bin/sh
# Runs recovery on a fresh copy of the image. Any arguments go before the program,
# as in `replay gdb --args` or `replay valgrind`. They too can change files only in work/.
set -e
cd "$(dirname "$0")"
rm -rf work
cp -a image work
cd work
export {environment}
export PERDURE_TMPDIR="$TMPDIR" TMPDIR="$PWD"
exec {confined} "$@" {command}
"""


def save(image: Path, folder: Path, program: Program, recover: Sequence[str]) -> str:
    """Replaces an earlier bug in the folder, and nothing else. Returns the command for gdb."""
    script = folder / "replay"
    if script.is_file() and (folder / "image").is_dir():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    copy(image, folder / "image")
    executable = str(program.path)
    if program.is_temporary:
        (folder / "bin").mkdir()
        shutil.copy(program.path, folder / "bin")
        executable = f"../bin/{program.path.name}"
    environment = shlex.join(f"{name}={value}" for name, value in program.environment().items())
    confined = shlex.join(confinement.prefix(Path(), debugs=True))
    command = shlex.join([executable, *recover])
    text = _SCRIPT.format(environment=environment, confined=confined, command=command)
    script.write_text(text, errors="surrogateescape")
    script.chmod(0o755)
    return shlex.join([str(script), "gdb", "--args"])
