import contextlib
import json
from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec

from perdure import resources
from perdure.claims import reuse
from perdure.cli import options
from perdure.errors import BadInputError, Exit, NoAnswerError
from perdure.evidence import inputs
from perdure.persistency.engines import chosen
from perdure.persistency.models import ENGINES, MODELS
from perdure.persistency.sweep import programs, workers
from perdure.persistency.sweep.journal import Journal
from perdure.persistency.sweep.work import Finding, Plan, Tally, examine

JSON_VERSION = 1
_LISTED = 5


def _summary(plan: Plan, total: Tally, is_whole: bool) -> str:
    scope = f"Sampled {total.programs:,} programs from seed {plan.seed}"
    if plan.size:
        extent = "all" if is_whole else "only"
        scope = f"Checked {extent} {total.programs:,} programs of up to {plan.size} instructions"
    return (
        f"{scope} on {plan.model}, with {total.outcomes:,} outcomes, in {', '.join(plan.engines)}:"
        f" {len(total.disputes):,} disagreements, {len(total.unanswered):,} with no answer."
    )


def _save(findings: tuple[Finding, ...], folder: Path) -> list[Finding]:
    """The distinct ones, smallest first."""
    ranked = sorted(findings, key=lambda f: (not f.is_shrunk, len(f.test), f.name), reverse=True)
    distinct = {finding.test.partition("\n")[2]: finding for finding in ranked}
    for finding in distinct.values():
        options.save(folder / f"{finding.name}.litmus", finding.test)
    return sorted(distinct.values(), key=ranked.index, reverse=True)


def _run(
    plan: Plan, journal: Journal, work: Any, jobs: int, scheduler: str | None, keep_going: bool
) -> bool:
    """Whether it reached the end. A chunk that lacked an answer is tried again."""
    finished = {number for number, tally in journal.done.items() if not tally.unanswered}
    count = sum(journal.done[number].programs for number in finished)
    if finished:
        click.echo(f"Resuming after {count:,} programs", err=True)
    chunks = (chunk for chunk in enumerate(plan.chunks()) if chunk[0] not in finished)
    results = (
        workers.cluster(work, chunks, scheduler) if scheduler else workers.local(work, chunks, jobs)
    )
    with contextlib.closing(results):
        for number, tally in results:
            if len(tally.unanswered) == tally.programs:
                raise NoAnswerError(tally.unanswered[0].about, hint="see `perdure doctor`")
            journal.add(number, tally)
            count += tally.programs
            click.echo(f"{count:,} programs", err=True)
            if tally.disputes and not keep_going:
                return False
    return True


@click.command("sweep")
@click.option(
    "--size",
    type=click.IntRange(1, programs.MAX_SIZE),
    help="Every LISA program of up to this many instructions.",
)
@click.option("--sample", type=click.IntRange(1, 10**9), metavar="N", help="Random programs.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the first random program.")
@click.option("--dialect", type=click.Choice(["lisa", "x86"]), default="lisa", help="Of a sample.")
@click.option(
    "--model",
    type=click.Choice([name for name, model in MODELS.items() if len(model.engines) > 1]),
    help="By default the dialect's own.",
)
@click.option(
    "--engine",
    "choices",
    type=click.Choice([*ENGINES, "all"]),
    multiple=True,
    default=["native", "herd7"],
    show_default=True,
    help="Give two or more, or `all`.",
)
@click.option(
    "--out",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    default="perdure-sweep",
    show_default=True,
    help="For the journal, from which a sweep resumes, and the tests that it finds.",
)
@click.option(
    "--scheduler", metavar="ADDRESS", help="A Dask scheduler, instead of local processes."
)
@click.option("--keep-going", is_flag=True, help="Do not stop at a disagreement.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@options.limits
@options.jobs
@options.root
def command(
    size: int | None,
    sample: int | None,
    seed: int,
    dialect: str,
    model: str | None,
    choices: tuple[str, ...],
    out: Path,
    scheduler: str | None,
    keep_going: bool,
    as_json: bool,
    jobs: int,
    root: Path,
    **limits: Any,
) -> Exit:
    """Run many generated programs through the engines, and shrink any disagreement."""
    if (size is None) == (sample is None):
        raise click.UsageError("Give either --size or --sample.")
    if size and (dialect != "lisa" or seed):
        raise click.UsageError("--dialect and --seed go with --sample.")
    model = model or ("tso-bep" if dialect == "lisa" else "px86")
    plan = Plan(size, sample, seed, dialect, model, tuple(chosen(choices, model)))
    if len(plan.engines) < 2:
        raise BadInputError("a sweep compares engines, so it needs two or more")

    work = partial(examine, plan, root=None if root == resources.ROOT else root, limits=limits)
    sources = reuse.fingerprint(root, inputs.of_engines(root, plan.engines))
    with contextlib.closing(Journal(out, plan, sources)) as journal:
        is_whole = _run(plan, journal, work, jobs, scheduler, keep_going)
        total = sum((journal.done[number] for number in sorted(journal.done)), Tally())

    disputes = _save(total.disputes, out / "disputed")
    unanswered = _save(total.unanswered, out / "unanswered")
    if as_json:
        report = {"plan": plan, "complete": is_whole, **msgspec.structs.asdict(total)}
        click.echo(json.dumps(msgspec.to_builtins({"version": JSON_VERSION, **report}), indent=2))
    else:
        for finding in (*disputes[:_LISTED], *unanswered[:_LISTED]):
            click.echo(f"{finding.test}{finding.about}\n")
        click.echo(_summary(plan, total, is_whole) + f" See {out}." * bool(disputes or unanswered))
    if disputes:
        return Exit.VIOLATION
    return Exit.NO_ANSWER if unanswered else Exit.OK
