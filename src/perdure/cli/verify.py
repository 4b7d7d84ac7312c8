import json
import sys
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path
from typing import BinaryIO

import click
from rich.console import Console

from perdure import resources
from perdure.claims import report, schema
from perdure.claims.runner import Result, Runner
from perdure.errors import BadInputError, Exit, suggest, worst
from perdure.tools import process

_SECONDS = {"quick": 600, "deep": 4 * 3600}
_PIPED_WIDTH = 140


def _select(
    root: Path, selectors: tuple[str, ...], engine: str | None, depth: schema.Depth
) -> list[tuple[str, schema.Claim]]:
    files = schema.subjects(root)
    chosen: dict[tuple[str, str], schema.Claim] = {}
    for selector in selectors or files:
        subject, _, pattern = selector.partition("/")
        if subject not in files:
            raise BadInputError(f"there is no subject `{subject}`", hint=suggest(subject, files))
        claims = schema.load(files[subject])
        matching = [claim for claim in claims if fnmatchcase(claim.id, pattern or "*")]
        if not matching:
            hint = suggest(pattern, (claim.id for claim in claims))
            raise BadInputError(f"`{subject}` has no claim `{pattern}`", hint=hint)
        chosen |= {(subject, c.id): c for c in matching if c.depth in ("quick", depth)}

    engines = {name for claim in chosen.values() for name in claim.engine.split("+")}
    if not chosen:
        raise BadInputError("no claim is selected at this depth", hint="add `--depth deep`")
    if engine and engine not in engines:
        raise BadInputError(f"no selected claim uses `{engine}`", hint=suggest(engine, engines))
    return [(s, c) for (s, _), c in chosen.items() if engine in (None, *c.engine.split("+"))]


@click.command("verify")
@click.argument("selectors", metavar="[SUBJECT[/CLAIM]]...", nargs=-1)
@click.option("--engine", help="Only the claims that use this engine.")
@click.option("--depth", type=click.Choice(list(_SECONDS)), default="quick", show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@click.option("--junit", type=click.File("wb", lazy=False), help="Write them as JUnit XML too.")
@click.option("--list", "only_list", is_flag=True, help="Print the claims, and check nothing.")
@click.option("-v", "--verbose", is_flag=True, help="Print statements and counterexamples.")
@click.option("-j", "--jobs", type=click.IntRange(1), default=process.cores, help="Cores to use.")
@click.option("--timeout", type=click.IntRange(1, 10**6), help="Seconds for each run of a checker.")
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=resources.ROOT,
    help="A folder with your own copy of specs/, litmus/ and refimpl/.",
)
def command(
    selectors: tuple[str, ...],
    engine: str | None,
    depth: schema.Depth,
    as_json: bool,
    junit: BinaryIO | None,
    only_list: bool,
    verbose: bool,
    jobs: int,
    timeout: int | None,
    root: Path,
) -> Exit:
    """Check Perdure's claims, and that no check is vacuous.

    CLAIM is an id, or a pattern with `*`.
    """
    selected = _select(root, selectors, engine, depth)
    if only_list:
        for subject, claim in selected:
            click.echo(f"{subject}/{claim.id} [{claim.engine}, {claim.expect}] {claim.statement}")
        return Exit.OK

    runner = Runner(root, depth, timeout or _SECONDS[depth], max(1, jobs // len(selected)))
    finished = count(1)

    def check(item: tuple[str, schema.Claim]) -> Result:
        result = runner.run(*item)
        name = f"{result.subject}/{result.claim.id}"
        click.echo(f"[{next(finished)}/{len(selected)}] {name}: {result.verdict}", err=True)
        return result

    results = list(process.in_parallel(check, selected, jobs))
    if junit:
        junit.write(report.as_junit(results))
    if as_json:
        click.echo(json.dumps(report.as_json(results, depth), indent=2))
    else:
        width = None if sys.stdout.isatty() else _PIPED_WIDTH
        report.show(
            results, Console(markup=False, highlight=False, emoji=False, width=width), verbose
        )
    return worst(result.status for result in results)
