"""Installing missing tools, through apt-get, mvn and opam as the machine has them configured."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from perdure.errors import NoAnswerError
from perdure.tools import apt, coq, process, unpack
from perdure.tools.catalog import COQC, HERD7, JAVA, Jar, Program, Tool, downloads

_DOWNLOAD_SECONDS = 900
_BUILD_SECONDS = 3600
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
                get_maven = partial(apt.install, ["maven"])
                steps.append(Step("mvn", "maven, by apt-get", get_maven, True))
                needs_maven = False
            description = f"{tool.artifact}, into {downloads()}"
            steps.append(Step(tool.name, description, partial(_fetch, tool)))
        elif tool is HERD7:
            has_opam = bool(shutil.which("opam"))
            description = f"herdtools7, into {downloads()}"
            if has_opam:
                description += ", or failing that with opam"
            steps.append(Step(tool.name, description, partial(_get, HERD7), has_opam))
        elif isinstance(tool, Program):
            description = f"{' or '.join(tool.packages)}, by apt-get"
            steps.append(Step(tool.name, description, partial(_get, tool), True))
    return steps


def _confirm(tool: Tool) -> None:
    if error := problem(tool):
        raise error


def _fetch(jar: Jar) -> None:
    with process.scratch() as folder:
        goal = ["dependency:copy", f"-Dartifact={jar.artifact}", f"-DoutputDirectory={folder}"]
        process.output(["mvn", "-B", "-q", *goal], timeout=_DOWNLOAD_SECONDS, cwd=folder)
        content = (folder / jar.download.name).read_bytes()
    if (digest := hashlib.sha256(content).hexdigest()) != jar.sha256:
        raise NoAnswerError(f"{jar.artifact} has SHA-256 {digest}, not {jar.sha256}")
    unpack.put(jar.download, content, 0o644)


def _get(tool: Program) -> None:
    """Tries each way until one gives a copy that will do."""
    failures = []
    for way in _ways(tool):
        try:
            way()
            _confirm(tool)
        except NoAnswerError as error:
            failures.append(error.cause)
        else:
            return
    cause = "\n".join([f"cannot get {tool.name}", *dict.fromkeys(failures)])
    raise NoAnswerError(cause, hint=tool.by_hand)


def _ways(tool: Program) -> Iterator[Callable[[], None]]:
    if tool is not HERD7:
        yield partial(apt.install, tool.packages)
        if tool is COQC:
            yield from _from_mirrors(unpack.COQ_SUITES, unpack.coq)
        return
    if named := os.environ.get(_HERD_SOURCE):
        yield partial(_from_source, named, unpack.herd)
    else:
        yield from _from_mirrors(unpack.HERD_SUITES, unpack.herd, own_first=True)
    if shutil.which("opam"):
        yield _herd_from_opam


def _from_mirrors(
    suites: Mapping[str, str], take: Callable[[apt.Archive], None], own_first: bool = False
) -> Iterator[Callable[[], None]]:
    # Sources that apt cannot even read name no mirror.
    with contextlib.suppress(NoAnswerError), apt.archive() as own:
        if own_first:
            yield partial(take, own)
        for source in own.mirrors_with(suites):
            yield partial(_from_source, source, take)


def _from_source(source: str, take: Callable[[apt.Archive], None]) -> None:
    with apt.archive(source) as archive:
        take(archive)


def _herd_from_opam() -> None:
    package = f"herdtools7>={HERD7.minimum}"
    process.output(["opam", "install", "--yes", package], timeout=_BUILD_SECONDS)
    folder = process.output(["opam", "var", "bin"], timeout=_DOWNLOAD_SECONDS).strip()
    for name in unpack.HERD_PROGRAMS:
        unpack.wrap(name, [Path(folder, name)])
