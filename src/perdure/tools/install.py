"""Installing missing tools, through apt-get and mvn as the machine has them configured."""

import hashlib
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from perdure.errors import NoAnswerError
from perdure.tools import process
from perdure.tools.catalog import HERD7, JAVA, Jar, Program, Tool, downloads

_DOWNLOAD_SECONDS = 900
_HERD_PROGRAMS = ("herd7", "diy7", "diyone7", "diycross7", "mcompare7")
_DEBIAN_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


class Step(NamedTuple):
    description: str
    perform: Callable[[], None]
    changes_system: bool = False


def plan(tools: Sequence[Tool]) -> list[Step]:
    if any(isinstance(tool, Jar) for tool in tools):
        tools = [*tools, JAVA]
    missing = [tool for tool in tools if not tool.find()]
    for tool in missing:
        if os.environ.get(tool.variable):
            tool.path()  # raises: the setting would hide any copy that we installed

    jars = [tool for tool in missing if isinstance(tool, Jar)]
    packages = {name for tool in missing if isinstance(tool, Program) for name in tool.packages}
    if jars and not shutil.which("mvn"):
        packages.add("maven")

    steps = []
    if packages:
        names = sorted(packages)
        steps.append(Step(f"{' '.join(names)}, with apt-get", partial(_apt_install, names), True))
    steps += [Step(f"{jar.artifact}, into {downloads()}", partial(_fetch, jar)) for jar in jars]
    if HERD7 in missing:
        steps.append(Step(f"herdtools7 from Debian testing, into {downloads()}", _unpack_herd))
    return steps


def _apt_install(packages: Sequence[str]) -> None:
    if not shutil.which("apt-get"):
        raise NoAnswerError(
            "this machine has no apt-get", hint=f"install the equivalents of {' '.join(packages)}"
        )
    sudo = ["sudo"] if os.geteuid() != 0 else []
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    for arguments in (["update"], ["install", "--yes", "--no-install-recommends", *packages]):
        # Not through `process`: sudo needs the terminal, and dpkg must not be killed half-way.
        try:
            subprocess.run([*apt, *arguments], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise NoAnswerError(f"cannot install {' '.join(packages)}: {error}") from error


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


def _debian_mirror() -> str:
    if shutil.which("apt-get"):
        query = [
            "apt-get",
            "indextargets",
            "--no-release-info",
            "--format",
            "$(REPO_URI) $(RELEASE)",
        ]
        for line in process.output(query, timeout=_DOWNLOAD_SECONDS).splitlines():
            mirror, _, suite = line.partition(" ")
            if mirror.rstrip("/").endswith("/debian") and "-" not in suite:
                return mirror
    raise NoAnswerError(
        "this machine uses no Debian mirror, which is where herd7 would come from",
        hint="install it with `opam install herdtools7`",
    )


def _unpack_herd() -> None:
    """Debian 12 and 13 lack herd7, so testing's is unpacked with the C library that it needs.

    apt gets a state of its own: the system's sources and packages stay as they are.
    """
    root = downloads() / "herdtools7"
    root.mkdir(parents=True, exist_ok=True)
    with process.scratch() as state:
        for folder in ("lists/partial", "archives/partial", "parts"):
            (state / folder).mkdir(parents=True)
        (state / "status").touch()
        (state / "sources.list").write_text(
            f"deb [signed-by={_DEBIAN_KEYRING}] {_debian_mirror()} testing main\n"
        )
        settings = {
            "Dir::State": state,
            "Dir::State::status": state / "status",
            "Dir::Cache": state,
            "Dir::Etc::sourcelist": state / "sources.list",
            "Dir::Etc::sourceparts": state / "parts",
        }
        apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
        for arguments in (["update"], ["download", "herdtools7", "libc6", "libgmp10"]):
            process.output([*apt, *arguments], timeout=_DOWNLOAD_SECONDS, cwd=state)
        for package in state.glob("*.deb"):
            process.output(["dpkg-deb", "-x", package, root], timeout=_DOWNLOAD_SECONDS)

    loader = next(root.glob("usr/lib/*/ld-linux*"))
    for name in reversed(_HERD_PROGRAMS):  # herd7 last, since it stands for them all
        command = [loader, "--library-path", loader.parent, root / "usr/bin" / name]
        if name == "herd7":
            command += ["-set-libdir", root / "usr/share/herdtools7/herd"]
        script = f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n'
        _put(downloads() / "bin" / name, script.encode(), 0o755)
