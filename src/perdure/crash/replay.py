"""Saves a bug's image, with a script that runs recovery on it."""

import shlex
import shutil
from pathlib import Path

from perdure.crash import confinement, runtime
from perdure.crash.program import Program
from perdure.crash.server import copy
from perdure.crash.settings import Settings
from perdure.native.libraries import REPLAY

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
export PERDURE_ACKNOWLEDGED="$(cat .acknowledged)"
export PERDURE_TMPDIR="$TMPDIR" TMPDIR="$PWD"
exec {confined} "$@" {command}
"""


def save(image: Path, folder: Path, program: Program, settings: Settings) -> str:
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
    variables = {**program.environment(), "PERDURE_REPLAY": executable}
    environment = shlex.join(f"{name}={value}" for name, value in variables.items())
    confined = shlex.join(
        confinement.prefix(
            Path(), runtime.library(REPLAY), debugs=True, fixes_addresses=settings.persistent_malloc
        )
    )
    command = shlex.join([executable, *settings.recover])
    text = _SCRIPT.format(environment=environment, confined=confined, command=command)
    script.write_text(text, errors="surrogateescape")
    script.chmod(0o755)
    return shlex.join([str(script), "gdb", "--args"])
