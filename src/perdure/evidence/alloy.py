"""Alloy looks for a counterexample to an assertion, and for instances that meet its premises."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from perdure.errors import BadInputError, NoAnswerError, Place
from perdure.evidence.inputs import modules
from perdure.evidence.settings import BaseSettings, Layer, Names, placeholders
from perdure.evidence.task import Evidence, Strength, Task
from perdure.tools import alloy


class Settings(BaseSettings):
    """In `scope` and `bounds`, {name} stands for a further setting of that name."""

    assertion: str
    scope: str  # what follows `for`
    bounds: str  # a description
    witness: str | Names = ""  # predicates; an assertion that is to be refuted needs none

    @classmethod
    def shaped_by(cls, layers: Sequence[Layer]) -> type[BaseSettings]:
        texts = [f"{layer.get('scope')} {layer.get('bounds')}" for layer in layers]
        sizes = sorted(set(placeholders(" ".join(texts))) - set(cls.__struct_fields__))
        fields = [(name, int | str) for name in sizes]
        return msgspec.defstruct("Settings", fields, bases=(cls,), kw_only=True)  # type: ignore[return-value]

    def inputs(self, root: Path, file: Path) -> Iterable[Path]:
        return modules(file, root / "specs" / "alloy")


def _witnesses(task: Task[Settings]) -> list[str]:
    named = task.settings.witness
    if task.wants_counterexample:
        return []
    if not named:
        raise BadInputError("an assertion that holds needs a `witness`", Place(str(task.file)))
    return [named] if isinstance(named, str) else named


def check(task: Task[Settings]) -> Evidence:
    settings, values = task.settings, msgspec.structs.asdict(task.settings)
    scope, bounds = settings.scope.format_map(values), settings.bounds.format_map(values)
    names = _witnesses(task)
    commands = [f"check {settings.assertion} for {scope}"]
    commands += [f"run {name} for {scope}" for name in names]
    counterexamples, *witnesses = alloy.solve(
        task.file, commands, specs=task.root / "specs" / "alloy", timeout=task.timeout
    )
    if counterexamples:
        summary = f"{settings.assertion} is false within {bounds}"
        return Evidence(Strength.BOUNDED, bounds, f"{summary}\n\n{alloy.show(counterexamples[0])}")
    for name, instances in zip(names, witnesses, strict=True):
        if not instances:
            raise NoAnswerError(f"nothing within the scope meets `{name}`")
    return Evidence(Strength.BOUNDED, bounds)
