import shlex
from pathlib import Path
from typing import Any

import click

from perdure import resources
from perdure.cli import options
from perdure.errors import BadInputError, Exit, Place
from perdure.report import files
from perdure.report.english import counted
from perdure.tools import process

_timeout = click.option("--timeout", type=options.SECONDS, metavar="SECONDS", default=600)


@click.group("mod")
def command() -> None:
    """Check the MOD library, and programs that use it."""


# No option here is a single letter, which click would pick out of a compiler's flag.
@command.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("program", metavar="FILE.c... [COMPILER FLAGS]", nargs=-1, required=True)
@click.option(
    "--run", "runs", metavar="ARGS", multiple=True, help="Arguments; repeat to run again."
)
@click.option(
    "--output",
    type=options.Output(files.MOD_TRACE),
    required=True,
    help="Where to write the trace.",
)
@_timeout
def record(program: tuple[str, ...], runs: tuple[str, ...], output: Path, timeout: float) -> Exit:
    """Run a program in a scratch folder, and trace what MOD does to its heap."""
    from perdure.mod import build

    try:
        arguments = [shlex.split(run) for run in runs or [""]]
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--run") from error
    with process.scratch() as folder:
        executable = build.traced(resources.ROOT, program, folder / "program", timeout)
        files.save(output, files.MOD_TRACE, build.record(executable, arguments, timeout).decode())
    return Exit.OK


@command.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--rules",
    "rule_set",
    type=click.Choice(["mended", "thesis"]),
    default="mended",
    help="The thesis's two rules accept a commit that is not atomic.",
)
def check(file: Path, rule_set: Any) -> Exit:
    """Check that a trace keeps MOD's rules of ordering."""
    from perdure.mod import rules, trace

    verdict = rules.check(trace.read(file), rule_set)
    if verdict.violations:
        click.echo("\n".join(map(str, verdict.violations)))
        return Exit.VIOLATION
    if not verdict.commits:
        raise BadInputError("the trace has no commit to check", Place(str(file)))
    events, commits = counted(verdict.events, "event"), counted(verdict.commits, "commit")
    click.echo(f"ok: {events} and {commits} keep the rules")
    return Exit.OK


@command.command()
@click.option("--count", type=click.IntRange(1, 10**5), default=50)
@click.option("--seed", type=click.IntRange(0, 2**31), default=1)
@_timeout
def replay(count: int, seed: int, timeout: float) -> Exit:
    """Replay random crash behaviours of the TLA+ spec through the C library."""
    from perdure.mod import replay as replaying

    covered, divergence = replaying.replay(resources.ROOT, seed=seed, count=count, timeout=timeout)
    click.echo(divergence or f"ok: spec and library agree on {covered}")
    return Exit.VIOLATION if divergence else Exit.OK
