"""Running Alloy, and reading its instances."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from perdure.errors import NoAnswerError
from perdure.tools import process
from perdure.tools.catalog import ALLOY, JAVA

#: Tuples of atoms, by name: `Sig`, `Sig<:field` or `skolem $x`. Modules' prefixes are dropped.
Instance = Mapping[str, Sequence[tuple[str, ...]]]

_LABEL = "perdure_"
_BUILT_IN = {"univ", "Int", "seq/Int", "String", "none"}
_RELATION = re.compile(r"^(.+?)=\{(.*)\}$", re.M)
_WARNING = re.compile(r"^ *\d+\. line (\d+), column .*?filename=(.+?\.(?:als|md)) (.*)", re.M)
_NOT_CODE = re.compile(r'/\*.*?\*/|(?://|--)[^\n]*|"[^"\n]*"', re.S)
_OPEN = re.compile(r"\bopen\s+([\w/]+)")
_INTEGERS = re.compile(r"#|\b(?:sum|util/integer)\b|(?<!\d )\b(?:Int|int|seq)\b|[<>=\[] *\d+\b")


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


def _refuse_integers(module: Path, specs: Path) -> None:
    """They wrap at their bit width, which hides instances. So does forbidding overflow."""
    modules = [module]
    for path in modules:
        code = _NOT_CODE.sub(" ", path.read_text("utf-8"))
        if use := _INTEGERS.search(code):
            cause = f"{path.name} uses integers (`{use[0]}`), whose overflow can hide an instance"
            raise NoAnswerError(cause, hint="say it with `lone`, `disj` or util/ordering")
        for name in _OPEN.findall(code):
            modules += set(specs.rglob(f"{name}.als")) - set(modules)


def _warnings(said: str, module: Path, text: str) -> Iterator[str]:
    """Of expressions in the model that cannot mean what they say, such as one always empty."""
    for line, file, message in _WARNING.findall(said):
        is_generated = Path(file) == module and int(line) > text.count("\n") + 1
        if not is_generated and not message.startswith("Implicit in-line conjunction"):
            yield f"{file}:{line}: {message}"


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
    _refuse_integers(module, specs)
    text = module.read_text("utf-8")
    labelled = [f"{_LABEL}{n}: {command}" for n, command in enumerate(commands)]
    with process.scratch() as folder:
        copy = shutil.copytree(specs, folder / "specs") / module.relative_to(specs)
        copy.write_text("\n".join([text, declarations, *labelled]), "utf-8")
        command: list[str | Path] = [
            JAVA.path(),
            "-XX:+UseSerialGC",
            f"-Xmx{memory_mb}m",
            "-Xss64m",
        ]
        command += ["-XX:TieredStopAtLevel=1"]  # the solver is native, so the optimiser only costs
        command += [f"-Djava.io.tmpdir={folder}", "-jar", ALLOY.path(), "exec", "-s", "glucose"]
        command += ["-t", "text", "-r", str(instances), "-c", f"{_LABEL}*", "-o", "found", copy]
        done = process.run(command, timeout=timeout, cwd=folder, name="Alloy")
        verdicts = re.findall(r"\b(?:UN)?SAT$", done.stderr, re.M)
        said = done.stderr.partition("\n\tat ")[0].replace(f"{folder}/specs/", "").strip()
        if done.returncode != 0 or len(verdicts) != len(commands):
            raise NoAnswerError(f"Alloy failed on {module.name}: {said[-2000:]}")
        if warning := next(_warnings(said, module.relative_to(specs), text), None):
            raise NoAnswerError(f"Alloy warns of {warning}")
        found = []
        for number in range(len(commands)):
            paths = sorted((folder / "found").glob(f"{_LABEL}{number}-solution-*"))
            found.append([_instance(path.read_text("utf-8")) for path in paths])
    if [verdict == "SAT" for verdict in verdicts] != list(map(bool, found)):
        raise NoAnswerError(f"Alloy did not write the instances that it found in {module.name}")
    return found
