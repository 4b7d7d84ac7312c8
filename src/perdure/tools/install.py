"""Installing missing tools, through apt-get, mvn and opam as the machine has them configured."""

import hashlib
import os
import shlex
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from perdure.errors import NoAnswerError
from perdure.tools import apt, coq, process
from perdure.tools.catalog import COQC, HERD7, JAVA, Jar, Program, Tool, downloads

_DOWNLOAD_SECONDS = 900
_BUILD_SECONDS = 3600
_HERD_PROGRAMS = ("diy7", "diyone7", "diycross7", "mcompare7", "herd7")  # the last stands for all
_HERD_SOURCE = "PERDURE_HERD7_SOURCE"


class Step(NamedTuple):
    name: str
    description: str
    perform: Callable[[], None]
    changes_system: bool = False


def problem(tool: Tool) -> NoAnswerError | None:
    """Why the tool cannot be used, if it cannot."""
    try:
        tool.version()
        if tool is COQC:
            coq.toolchain()
    except NoAnswerError as error:
        return error
    return None


def plan(tools: Sequence[Tool]) -> list[Step]:
    """Steps of which any may fail, and leave the others to be tried."""
    if JAVA not in tools and any(isinstance(tool, Jar) for tool in tools):
        tools = [JAVA, *tools]
    steps = []
    needs_maven = not shutil.which("mvn")
    for tool in filter(problem, tools):
        if os.environ.get(tool.variable):  # the setting would hide any copy that we installed
            description = f"nothing, while {tool.variable} is set"
            steps.append(Step(tool.name, description, partial(_confirm, tool)))
        elif isinstance(tool, Jar):
            if needs_maven:
                steps.append(
                    Step("mvn", "maven, by apt-get", partial(apt.install, ["maven"]), True)
                )
                needs_maven = False
            description = f"{tool.artifact}, into {downloads()}"
            steps.append(Step(tool.name, description, partial(_fetch, tool)))
        elif tool is HERD7:
            has_opam = bool(shutil.which("opam"))
            description = f"herdtools7, into {downloads()}"
            if has_opam:
                description += ", or failing that with opam"
            steps.append(Step(tool.name, description, _get_herd, has_opam))
        elif isinstance(tool, Program):
            description = f"{' or '.join(tool.packages)}, by apt-get"
            steps.append(Step(tool.name, description, partial(_from_apt, tool), True))
    return steps


def _confirm(tool: Tool) -> None:
    if error := problem(tool):
        raise error


def _from_apt(tool: Program) -> None:
    try:
        apt.install(tool.packages)
    except NoAnswerError as error:
        raise NoAnswerError(error.cause, hint=tool.by_hand) from error
    _confirm(tool)


def _fetch(jar: Jar) -> None:
    with process.scratch() as folder:
        goal = ["dependency:copy", f"-Dartifact={jar.artifact}", f"-DoutputDirectory={folder}"]
        process.output(["mvn", "-B", "-q", *goal], timeout=_DOWNLOAD_SECONDS, cwd=folder)
        content = (folder / jar.download.name).read_bytes()
    if (digest := hashlib.sha256(content).hexdigest()) != jar.sha256:
        raise NoAnswerError(f"{jar.artifact} has SHA-256 {digest}, not {jar.sha256}")
    _put(jar.download, content, 0o644)


def _put(path: Path, content: bytes, mode: int) -> None:
    """An interrupted set-up must leave nothing that looks installed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_file = path.with_name(f"{path.name}.part")
    partial_file.write_bytes(content)
    partial_file.chmod(mode)
    partial_file.replace(path)


def _wrap(name: str, command: process.Command) -> None:
    script = f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n'
    _put(downloads() / "bin" / name, script.encode(), 0o755)


def _get_herd() -> None:
    failures = []

    def succeeds(way: Callable[[], None]) -> bool:
        try:
            way()
            _confirm(HERD7)
        except NoAnswerError as error:
            (downloads() / "bin/herd7").unlink(missing_ok=True)
            failures.append(error.cause)
            return False
        return True

    sources = []
    if named := os.environ.get(_HERD_SOURCE):
        sources = [named]
    elif shutil.which("apt-get"):
        with apt.archive() as own:
            if succeeds(partial(_unpack_herd, own)):
                return
            sources = own.newer_sources()
    for source in sources:
        if succeeds(partial(_herd_from, source)):
            return
    if shutil.which("opam") and succeeds(_herd_from_opam):
        return
    raise NoAnswerError(
        "\n".join([f"found no herd7 {HERD7.minimum} or later", *dict.fromkeys(failures)]),
        hint=f"{HERD7.by_hand}; or set {_HERD_SOURCE} to a line of sources.list that has it",
    )


def _herd_from(source: str) -> None:
    with apt.archive(source) as archive:
        _unpack_herd(archive)


def _unpack_herd(archive: apt.Archive) -> None:
    """It comes with the C library that it was built for, which may be newer than the system's."""
    root = downloads() / "herdtools7"
    (downloads() / "bin/herd7").unlink(missing_ok=True)
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir(parents=True)
    archive.unpack(["herdtools7", "libc6", "libgmp10"], root)
    loader = next(root.glob("**/lib/*/ld-linux*"))
    libraries = f"{loader.parent}:{root / 'usr/lib' / loader.parent.name}"
    for name in _HERD_PROGRAMS:
        command: list[str | Path] = [loader, "--library-path", libraries, root / "usr/bin" / name]
        if name == "herd7":
            command += ["-set-libdir", root / "usr/share/herdtools7/herd"]
        _wrap(name, command)


def _herd_from_opam() -> None:
    package = f"herdtools7>={HERD7.minimum}"
    process.output(["opam", "install", "--yes", package], timeout=_BUILD_SECONDS)
    folder = process.output(["opam", "var", "bin"], timeout=_DOWNLOAD_SECONDS).strip()
    for name in _HERD_PROGRAMS:
        _wrap(name, [Path(folder, name)])
