import sys

import click

from perdure.errors import BadInputError, Exit, NoAnswerError, suggest
from perdure.tools import install
from perdure.tools.catalog import TOOLS


@click.command("setup")
@click.argument("names", metavar="[TOOL]...", nargs=-1)
@click.option("-y", "--yes", is_flag=True, help="Do not ask before installing system packages.")
@click.option("-n", "--dry-run", is_flag=True, help="Only say what would be installed.")
def command(names: tuple[str, ...], yes: bool, dry_run: bool) -> Exit:
    """Install the tools that are missing, or only those named."""
    known = {tool.name: tool for tool in TOOLS}
    for name in names:
        if name not in known:
            raise BadInputError(f"there is no tool `{name}`", hint=suggest(name, known))

    steps = install.plan([known[name] for name in names or known])
    if not steps:
        click.echo("Every tool is installed.")
        return Exit.OK
    click.echo("To install:\n" + "\n".join(f"  {step.name}: {step.description}" for step in steps))
    if dry_run:
        return Exit.OK
    if not yes and any(step.changes_system for step in steps) and sys.stdin.isatty():
        click.confirm("Go on?", default=True, abort=True)
    failed = []
    for step in steps:
        try:
            step.perform()
        except NoAnswerError as error:
            click.echo(error, err=True)
            failed.append(step.name)
    if failed:
        raise NoAnswerError(
            f"still missing: {', '.join(failed)}",
            hint="`perdure verify` checks all that it can, and gives no answer for the rest",
        )
    click.echo("Done.")
    return Exit.OK
