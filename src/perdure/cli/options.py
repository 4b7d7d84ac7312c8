"""Options that several commands share."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from perdure import resources
from perdure.errors import BadInputError, Place
from perdure.persistency.engines import Options
from perdure.persistency.litmus.program import DEFAULT_UNROLL, MAX_UNROLL
from perdure.persistency.models import MODELS
from perdure.tools import process

Function = TypeVar("Function", bound=Callable[..., Any])


class _Seconds(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        seconds = super().convert(value, param, ctx)
        if math.isnan(seconds):  # it is inside every range
            self.fail(f"{value} is not a number.", param, ctx)
        return seconds


class _Output(click.Path):
    """Refused at once if it cannot be written, rather than after a long run."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(str(super().convert(value, param, ctx)))
        folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
        if not (path.exists() or (folder.is_dir() and os.access(folder, os.W_OK))):
            self.fail(f"{folder} is not a folder that can be written.", param, ctx)
        return path


OUTPUT = _Output(dir_okay=False, writable=True, readable=False)
SECONDS = _Seconds(0, 10**6, min_open=True)


def save(path: Path, text: str) -> None:
    """Writes a file that an option asked for."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", errors="replace")
    except OSError as error:
        raise BadInputError(
            f"cannot write this file: {error.strerror}", Place(str(path))
        ) from error


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


#: The arguments of `Question`.
question = _together(
    click.option(
        "--model",
        type=click.Choice(list(MODELS)),
        help="By default tso-bep for LISA tests, and px86 for X86 and X86_64.",
    ),
    click.option("--crash", is_flag=True, help="Read the condition's locations after a crash."),
    click.option(
        "--unroll",
        type=click.IntRange(0, MAX_UNROLL),
        default=DEFAULT_UNROLL,
        show_default=True,
        help="How often a run may jump back to a label.",
    ),
)

#: Fields of `Options`.
limits = _together(
    click.option(
        "--timeout",
        type=SECONDS,
        metavar="SECONDS",
        default=Options.timeout,
        show_default=True,
        help="For each test.",
    ),
    click.option(
        "--max-states",
        type=click.IntRange(1, 2**63),
        metavar="N",
        default=Options.max_states,
        show_default=True,
        help="For the native engine.",
    ),
    click.option(
        "--max-memory",
        type=click.IntRange(1, 2**30),
        metavar="MIB",
        default=Options.max_memory,
        show_default=True,
        help="For the native engine, TLC and Alloy.",
    ),
)

html = click.option("--html", type=OUTPUT, help="Write a self-contained page too.")

jobs = click.option(
    "-j", "--jobs", type=click.IntRange(1, 4096), default=process.cores, help="Cores to use."
)

root = click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=resources.ROOT,
    help="A folder with your own copy of specs/, litmus/, refimpl/ and coq/.",
)
