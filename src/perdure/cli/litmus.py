from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perdure.cli import options
from perdure.cli.hardware import options as hardware_options
from perdure.errors import BadInputError, Exit, NoAnswerError, Place, worst
from perdure.persistency.engines import Options, chosen
from perdure.persistency.engines.comparison import Comparison, compare
from perdure.persistency.hardware import Hardware
from perdure.persistency.litmus import for_herd7, log, parser, sources
from perdure.persistency.litmus.question import Question
from perdure.persistency.models import ENGINES
from perdure.report import documents, files

if TYPE_CHECKING:
    from perdure.persistency.explain.story import Explanation

JSON_VERSION = 1
_AT_ONCE = 1000  # tests held in memory


def _questions(paths: Sequence[str], *settings: Any) -> Iterator[Question | BadInputError]:
    for found in sources.find(paths):
        try:
            yield found if isinstance(found, Exception) else Question(parser.load(found), *settings)
        except BadInputError as error:
            yield error


def _results(
    items: Iterator[Question | BadInputError], choices: Sequence[str], limits: Options
) -> Iterator[Comparison | BadInputError]:
    while chunk := list(islice(items, _AT_ONCE)):
        questions = [item for item in chunk if isinstance(item, Question)]
        comparisons = compare(questions, choices, limits)
        for item in chunk:
            yield next(comparisons) if isinstance(item, Question) else item
        next(comparisons, None)  # lets the engines finish


class _Output:
    """All that is said of the tests, in each form that was asked for."""

    def __init__(self, as_json: bool, explain: bool, svg: Path | None, html: Path | None) -> None:
        self.as_json, self.explain, self.svg, self.html = as_json, explain or bool(svg), svg, html
        self.statuses: list[Exit] = []
        self.entries: list[dict[str, Any]] = []
        self.sections: list[tuple[Comparison | BadInputError, Explanation | None]] = []
        self.drawn: set[Path] = set()
        self.asked: Counter[str] = Counter()  # tests, by the engines that they went to
        self.agreed: Counter[str] = Counter()

    def refuse(self, error: BadInputError) -> None:
        click.echo(error, err=True)
        self.statuses.append(error.status)
        place = error.place._asdict() if error.place else {}
        self.entries.append(
            {**place, "status": "bad_input", "error": error.cause, "hint": error.hint}
        )
        self.sections.append((error, None))

    def add(self, result: Comparison, limits: Options) -> None:
        self.statuses.append(result.status)
        if result.verdict and not self.as_json:
            click.echo(log.write(result.question, result.verdict))
        file = result.question.test.file
        for line in (
            *(f"{file}: warning: {warning}" for warning in result.warnings()),
            *(f"{file}: {violation}" for violation in result.violations()),
            *result.errors,
            *result.doubts(),
        ):
            click.echo(line, err=True)
        if len(result.answers) > 1:
            engines = ", ".join(result.answers)
            self.asked[engines] += 1
            self.agreed[engines] += not result.errors and not result.disputed()

        is_wanted = result.outcomes and not result.doubts() and (self.explain or self.html)
        explanation = self._explanation(result, limits) if is_wanted else None
        if self.as_json:
            told = {"explanation": explanation.as_json()} if explanation and self.explain else {}
            self.entries.append({**result.as_json(), **told})
        elif explanation and self.explain:
            click.echo(explanation)
        if self.html:
            self.sections.append((result, explanation))

    def _explanation(self, result: Comparison, limits: Options) -> "Explanation | None":
        from perdure.persistency.explain import explain_result

        explanation = None
        try:
            explanation = explain_result(result, limits)
            if self.svg:
                self._draw(explanation, self.svg)
        except NoAnswerError as error:
            cause = f"there is no {'drawing' if explanation else 'explanation'}: {error.cause}"
            click.echo(NoAnswerError(cause, Place(result.question.test.file), error.hint), err=True)
            self.statuses.append(error.status)
        return explanation

    def _draw(self, explanation: "Explanation", folder: Path) -> None:
        from perdure.persistency.explain import drawing

        stem = Path(explanation.question.test.file).stem
        for picture in drawing.svgs(explanation):
            names = (f"{stem}.svg" if n == 1 else f"{stem}.{n}.svg" for n in count(1))
            path = next(folder / name for name in names if folder / name not in self.drawn)
            files.save(path, files.SVG, picture)
            self.drawn.add(path)

    def finish(self) -> Exit:
        if self.as_json:
            click.echo(documents.as_json({"version": JSON_VERSION, "tests": self.entries}))
        for engines, asked in self.asked.items():
            click.echo(f"{engines} agree on {self.agreed[engines]} of {asked} tests", err=True)
        if self.html:
            from perdure.persistency import page

            files.save(self.html, files.HTML, page.render(self.sections))
        return worst(self.statuses)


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
@options.html
@click.option(
    "--with-observer",
    is_flag=True,
    help="Run nothing, but print the test with an observer thread, as plain herd7 needs it.",
)
@options.limits
@click.option("--reduce/--no-reduce", default=True, help="The native engine's reductions.")
@options.jobs
@options.root
def command(
    paths: tuple[str, ...],
    model: str | None,
    crash: bool,
    unroll: int | None,
    hardware: Hardware,
    choices: tuple[str, ...],
    as_json: bool,
    explain: bool,
    svg: Path | None,
    html: Path | None,
    with_observer: bool,
    **limits: Any,
) -> Exit:
    """List the states that litmus tests can end in, or that a crash can leave.

    A PATH is a test, a folder of them, or one of herd7's @lists.
    """
    if with_observer:
        if len(paths) > 1:
            raise click.UsageError("--with-observer takes one test.")
        question = Question(parser.load(Path(paths[0])), model, crash=True)
        click.echo(for_herd7.Translation(question).whole(), nl=False)
        return Exit.OK
    if model:
        chosen(choices, model)  # refuses an engine that lacks the model, once for all
    settings, output = Options(**limits), _Output(as_json, explain, svg, html)
    for result in _results(_questions(paths, model, crash, unroll, hardware), choices, settings):
        if isinstance(result, BadInputError):
            output.refuse(result)
        else:
            output.add(result, settings)
    return output.finish()
