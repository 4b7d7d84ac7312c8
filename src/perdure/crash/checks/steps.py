"""Little generated programs, which refimpl/crash/checks/interpreter.c runs."""

from collections.abc import Sequence
from typing import Any

from perdure.crash.check import Check
from perdure.crash.program import Program
from perdure.crash.report import Model
from perdure.crash.settings import Settings
from perdure.errors import NoAnswerError

#: A name, an address, a size and a value.
Step = tuple[str, int, int, int]
Steps = Sequence[Step]
Output = tuple[int, ...]

VOLATILE = 4096  # addresses from here on are not in the pool


def _words(*threads: Steps) -> tuple[str, ...]:
    texts = [[" ".join(map(str, step)) for step in steps] for steps in threads]
    return tuple(word for steps in texts for word in ("|", *steps))[1:]


def printed(
    interpreter: Program, model: Model, threads: Sequence[Steps], recovery: Steps, **limits: Any
) -> set[Output]:
    """All that the checker finds that recovery can print."""
    settings = Settings(_words(*threads), _words(recovery), collects_outputs=True, **limits)
    findings, bugs = Check(interpreter, settings, None, print).search(model)
    if bugs or findings.is_cut_short:
        raise NoAnswerError(f"the search did not end well: {findings.gave_up or findings.limit}")
    return {tuple(map(int, output.split())) for output in findings.outputs}
