import json
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perdure.cli import options
from perdure.cli.hardware import options as hardware_options
from perdure.engines import Options
from perdure.engines.comparison import Comparison, compare
from perdure.errors import BadInputError, Exit, NoAnswerError, Place, worst
from perdure.hops import Hardware
from perdure.litmus import log, parser, sources
from perdure.litmus.models import ENGINES, MODELS
from perdure.litmus.question import Question
from perdure.tools import process

if TYPE_CHECKING:
    from perdure.explain.story import Explanation

JSON_VERSION = 1
_AT_ONCE = 1000  # tests held in memory


def _engines(choices: Sequence[str], model: str | None) -> Sequence[str]:
    available = MODELS[model].engines if model else ENGINES
    if model is None and "all" in choices:
        return [e for e in available if all(e in MODELS[m].engines for m in ("tso-bep", "px86"))]
    if lacking := [engine for engine in choices if engine not in ("all", *available)]:
        hint = f"use {' or '.join(available)}"
        raise BadInputError(f"the {lacking[0]} engine has no model `{model}`", hint=hint)
    return available if "all" in choices else list(dict.fromkeys(choices))


def _questions(paths: Sequence[str], *settings: Any) -> Iterator[Question | BadInputError]:
    for found in sources.find(paths):
        try:
            yield found if isinstance(found, Exception) else Question(parser.load(found), *settings)
        except BadInputError as error:
            yield error


def _results(
    items: Iterator[Question | BadInputError], engines: Sequence[str], limits: Options
) -> Iterator[Comparison | BadInputError]:
    while chunk := list(islice(items, _AT_ONCE)):
        questions = [item for item in chunk if isinstance(item, Question)]
        comparisons = compare(questions, engines, limits)
        for item in chunk:
            yield next(comparisons) if isinstance(item, Question) else item
        next(comparisons, None)  # lets the engines finish


def _diagnose(result: Comparison) -> None:
    file = result.question.test.file
    for line in (
        *(f"{file}: warning: {warning}" for warning in result.warnings()),
        *(f"{file}: {violation}" for violation in result.violations()),
        *map(str, result.errors),
    ):
        click.echo(line, err=True)


def _explanation(question: Question, limits: Options) -> "Explanation":
    from perdure.explain import explain

    try:
        return explain(question, limits)
    except NoAnswerError as error:
        cause = f"there is no explanation, since {error.cause}"
        raise NoAnswerError(cause, Place(question.test.file), error.hint) from error


def _draw(explanation: "Explanation", folder: Path, drawn: set[Path]) -> None:
    from perdure.explain import drawing

    stem = Path(explanation.question.test.file).stem
    for picture in drawing.svgs(explanation):
        names = (f"{stem}.svg" if n == 1 else f"{stem}.{n}.svg" for n in count(1))
        path = next(folder / name for name in names if folder / name not in drawn)
        options.save(path, picture)
        drawn.add(path)


def _bad_input_as_json(error: BadInputError) -> dict[str, Any]:
    place = error.place._asdict() if error.place else {}
    return {**place, "status": "bad_input", "error": error.cause, "hint": error.hint}


@click.command("litmus")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@options.question
@hardware_options
@click.option(
    "--engine",
    "choices",
    type=click.Choice([*ENGINES, "all"]),
    multiple=True,
    default=["native"],
    show_default=True,
    help="Give several, or `all`, to compare their states.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of herd7's log format.")
@click.option("--explain", is_flag=True, help="Say how the outcome comes about, or why it cannot.")
@click.option(
    "--svg",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="Explain, and draw each execution in this folder.",
)
@options.limits
@click.option("--reduce/--no-reduce", default=True, help="The native engine's reductions.")
@click.option("-j", "--jobs", type=click.IntRange(1), default=process.cores, help="Cores to use.")
def command(
    paths: tuple[str, ...],
    model: str | None,
    crash: bool,
    unroll: int,
    hardware: Hardware,
    choices: tuple[str, ...],
    as_json: bool,
    explain: bool,
    svg: Path | None,
    **limits: Any,
) -> Exit:
    """List the states that litmus tests can end in, or that a crash can leave.

    A PATH is a test, a folder of them, or one of herd7's @lists.
    """
    engines, settings = _engines(choices, model), Options(**limits)
    statuses, entries, agreed, total = [], [], 0, 0
    drawn: set[Path] = set()
    for result in _results(_questions(paths, model, crash, unroll, hardware), engines, settings):
        total += 1
        statuses.append(result.status)
        if isinstance(result, BadInputError):
            click.echo(result, err=True)
            entries.append(_bad_input_as_json(result))
            continue
        if as_json:
            entries.append(result.as_json())
        elif result.outcomes:
            click.echo(log.write(result.question, result.outcomes))
        _diagnose(result)
        if (explain or svg) and result.outcomes:
            try:
                explanation = _explanation(result.question, settings)
                if as_json:
                    entries[-1]["explanation"] = explanation.as_json()
                else:
                    click.echo(explanation)
                if svg:
                    _draw(explanation, svg, drawn)
            except NoAnswerError as error:
                click.echo(error, err=True)
                statuses.append(error.status)
        agreed += not result.errors and not result.disputed()

    if as_json:
        click.echo(json.dumps({"version": JSON_VERSION, "tests": entries}, indent=2))
    if len(engines) > 1:
        click.echo(f"{', '.join(engines)} agree on {agreed} of {total} tests", err=True)
    return worst(statuses)
