"""The options that describe a HOPS machine."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from perdure.errors import Exit
from perdure.persistency.hardware import MAX_BUFFER_ENTRIES, MAX_CONTROLLERS, VARIANTS, Hardware
from perdure.persistency.models import MODELS

_OPTIONS = (
    click.option(
        "--variant",
        type=click.Choice(VARIANTS),
        metavar="NAME",
        help=f"HOPS: a reading of the design, of {', '.join(VARIANTS)}.  [default: repaired]",
    ),
    click.option(
        "--buffer-entries",
        type=click.IntRange(1, MAX_BUFFER_ENTRIES),
        metavar="N",
        help=f"HOPS: the size of each persist buffer.  [default: {Hardware.buffer_entries}]",
    ),
    click.option(
        "--controllers",
        type=click.IntRange(1, MAX_CONTROLLERS),
        metavar="N",
        help=f"HOPS: how many memory controllers.  [default: {Hardware.controllers}]",
    ),
    click.option("--write-queue", is_flag=True, help="HOPS: controllers have persistent queues."),
    click.option("--migration", is_flag=True, help="HOPS: threads may change cores."),
)


def options(command: Callable[..., Exit]) -> Callable[..., Exit]:
    """Gives a command that has `--model` these options, as its one argument `hardware`."""

    @functools.wraps(command)
    def with_hardware(**arguments: Any) -> Exit:
        given = {f.name: value for f in fields(Hardware) if (value := arguments.pop(f.name))}
        model = MODELS.get(arguments["model"])
        if given and not (model and model.implements):
            raise click.UsageError(f"--{next(iter(given)).replace('_', '-')} needs --model hops.")
        return command(**arguments, hardware=Hardware(**given))

    for option in reversed(_OPTIONS):
        option(with_hardware)
    return with_hardware
