"""Running Alloy, and reading its instances."""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from perdure.errors import NoAnswerError
from perdure.tools import process
from perdure.tools.catalog import ALLOY, JAVA

#: Tuples of atoms, by name: `Sig`, `Sig<:field` or `skolem $x`. Modules' prefixes are dropped.
Instance = Mapping[str, Sequence[tuple[str, ...]]]

ALL = 0  # instances

_LABEL = "perdure_"
_BUILT_IN = {"univ", "Int", "seq/Int", "String", "none"}
_RELATION = re.compile(r"^(.+?)=\{(.*)\}$", re.M)


def _instance(text: str) -> Instance:
    def bare(name: str) -> str:
        return re.sub(rf"\w+/|{_LABEL}\d+_", "", name)

    return {
        bare(name): [tuple(bare(row).split("->")) for row in rows.split(", ") if row]
        for name, rows in _RELATION.findall(text)
        if name not in _BUILT_IN
    }


def show(instance: Instance) -> str:
    return "\n".join(
        f"{name} = {', '.join('->'.join(row) for row in rows)}"
        for name, rows in instance.items()
        if rows
    )


def solve(
    module: Path,
    commands: Sequence[str],
    *,
    specs: Path,
    timeout: float,
    declarations: str = "",
    instances: int = 1,
    memory_mb: int = 4096,
) -> list[list[Instance]]:
    """Up to so many instances of each `run` or `check`, in a module that lies under `specs`.

    The commands and declarations are added to a copy of the module, whose own are not run.
    """
    labelled = [f"{_LABEL}{n}: {command}" for n, command in enumerate(commands)]
    with process.scratch() as folder:
        copy = shutil.copytree(specs, folder / "specs") / module.relative_to(specs)
        copy.write_text("\n".join([module.read_text("utf-8"), declarations, *labelled]), "utf-8")
        done = process.run(
            [
                *(JAVA.path(), "-XX:+UseSerialGC", f"-Xmx{memory_mb}m", "-Xss64m"),
                *(f"-Djava.io.tmpdir={folder}", "-jar", ALLOY.path()),
                *("exec", "-s", "glucose", "-t", "text", "-r", str(instances)),
                *("-c", f"{_LABEL}*", "-o", "found", copy),
            ],
            timeout=timeout,
            cwd=folder,
            name="Alloy",
        )
        verdicts = re.findall(r"\b(?:UN)?SAT$", done.stderr, re.M)
        if done.returncode != 0 or len(verdicts) != len(commands):
            said = done.stderr.partition("\n\tat ")[0].replace(f"{folder}/specs/", "").strip()
            raise NoAnswerError(f"Alloy failed on {module.name}: {said[-2000:]}")
        found = [
            [
                _instance(path.read_text("utf-8"))
                for path in sorted((folder / "found").glob(f"{_LABEL}{n}-solution-*"))
            ]
            for n in range(len(commands))
        ]
    if [verdict == "SAT" for verdict in verdicts] != list(map(bool, found)):
        raise NoAnswerError(f"Alloy did not write the instances that it found in {module.name}")
    return found
