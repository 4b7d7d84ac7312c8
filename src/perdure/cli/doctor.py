import click

from perdure.errors import Exit
from perdure.tools import install
from perdure.tools.catalog import TOOLS


@click.command("doctor")
def command() -> Exit:
    """Show which tools were found, and what needs them."""
    status = Exit.OK
    for tool in TOOLS:
        if error := install.problem(tool):
            click.echo(f"MISSING  {tool.name:<8} for {tool.purpose}: {error.cause}")
            status = Exit.NO_ANSWER
        else:
            click.echo(f"ok       {tool.name:<8} {tool.version()}  ({tool.path()})")
    if status:
        click.echo("`perdure setup` installs what is missing. `perdure litmus` needs none of it.")
    return status
