"""apt-get: on the system, and with a private state that needs no root and changes nothing."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from perdure.errors import NoAnswerError
from perdure.tools import process

_SECONDS = 900
KEYRINGS = Path("/usr/share/keyrings")

# The system's hooks act on the system's state, and its lists of icons and translations are large.
_PRIVATE = """
#clear APT::Update;
#clear APT::Default-Release;
#clear Acquire::IndexTargets::deb::DEP-11;
Acquire::Languages "none";
Dir::State "{folder}";
Dir::State::lists "{folder}/lists";
Dir::State::status "/dev/null";
Dir::Cache "{folder}";
Dir::Etc::preferences "/dev/null";
Dir::Etc::preferencesparts "/dev/null";
"""


def _as_root(*arguments: str) -> bool:
    sudo = ["sudo"] if os.geteuid() != 0 else []
    command = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", *arguments]
    # Not through `process`: sudo needs the terminal, and dpkg must not be killed half-way.
    return bool(shutil.which(command[0])) and subprocess.run(command).returncode == 0


@cache
def _can_install() -> bool:
    """Asked once, so that a user without sudo is not prompted again for each tool."""
    if not shutil.which("apt-get") or not _as_root("check"):
        return False
    _as_root("update")  # one broken source fails it, and leaves the others usable
    return True


def install(choices: Sequence[str]) -> None:
    """Installs the first choice that apt can. Each is a list of packages, with spaces between."""
    if not _can_install():
        raise NoAnswerError(f"cannot run apt-get as root, to install {choices[0]}")
    for packages in choices:
        if _as_root("install", "--yes", "--no-install-recommends", *packages.split()):
            return
    raise NoAnswerError(f"apt-get cannot install {' or '.join(choices)}")


class Archive:
    """The packages of one line of sources.list or, with none, of the system's own sources."""

    def __init__(self, folder: Path, source: str | None) -> None:
        (folder / "lists/partial").mkdir(parents=True)
        settings = _PRIVATE.format(folder=folder)
        if source:
            (folder / "sources.list").write_text(f"{source}\n")
            settings += f'Dir::Etc::sourcelist "{folder}/sources.list";\n'
            settings += 'Dir::Etc::sourceparts "/dev/null";\n'
        (folder / "apt.conf").write_text(settings)
        self._folder = folder
        self._apt = ["apt-get", "-qq", f"--config-file={folder}/apt.conf"]
        update = process.run([*self._apt, "update"], timeout=_SECONDS)
        if source and update.returncode != 0:
            raise process.failure("apt-get", update)

    def _output(self, *arguments: str) -> str:
        return process.output([*self._apt, *arguments], timeout=_SECONDS, cwd=self._folder)

    def mirrors_with(self, suites: Mapping[str, str]) -> list[str]:
        """Sources for another suite, on each mirror whose archive has that suite's label."""
        sources = []
        for label, suite in suites.items():
            keyring = KEYRINGS / f"{label.lower()}-archive-keyring.gpg"
            mirrors = self._output("indextargets", "--format", "$(REPO_URI)", f"Label: {label}")
            for mirror in dict.fromkeys(mirrors.split()):
                sources.append(f"deb [signed-by={keyring}] {mirror} {suite}")
        return sources

    def unpack(self, packages: Sequence[str], root: Path) -> None:
        self._output("download", *packages)
        for package in self._folder.glob("*.deb"):
            process.output(["dpkg-deb", "--extract", package, root], timeout=_SECONDS)


@contextlib.contextmanager
def archive(source: str | None = None) -> Iterator[Archive]:
    with process.scratch() as folder:
        yield Archive(folder, source)
