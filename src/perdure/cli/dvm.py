import contextlib
import os
import signal
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from perdure import reading
from perdure.cli import options
from perdure.errors import BadInputError, Exit, Place
from perdure.report import tabular
from perdure.vm.dvm import comparison, experiments, picture, scenario
from perdure.vm.dvm.machine import DEFAULT_MEMORY, DESIGNS, MAX_MEMORY, MIN_MEMORY, Design, Machine
from perdure.vm.dvm.player import Outcome, Player
from perdure.vm.dvm.words import Words
from perdure.vm.library import MAX_GRAPH_SCALE


def _size(text: str) -> int:
    words = Words(text, Place(""))
    try:
        memory = words.number("the size of memory", MIN_MEMORY, MAX_MEMORY)
        words.finish()
    except BadInputError as error:
        raise click.BadParameter(error.cause) from error
    return memory


_designs = click.option(
    "--design",
    "designs",
    type=click.Choice(list(DESIGNS), case_sensitive=False),
    multiple=True,
    callback=lambda _c, _o, names: [DESIGNS[name] for name in dict.fromkeys(names or DESIGNS)],
    help="Give several to compare them. By default, all.",
)
_seed = click.option("--seed", type=click.IntRange(0, 2**63), metavar="N", default=1)


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """Python would see a signal only once C returns, and there is nothing to clean up."""
    requests = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = {r: h for r in requests if (h := signal.getsignal(r)) is not signal.SIG_IGN}
    for request in handlers:
        signal.signal(request, signal.SIG_DFL)
    try:
        yield
    finally:
        for request, handler in handlers.items():
            signal.signal(request, handler)


class _Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        is_word = args[0].isalpha() and not os.path.lexists(args[0])
        is_file = args[0] not in self.commands and not is_word
        return super().resolve_command(ctx, ["run", *args] if is_file else args)


@click.group("dvm", cls=_Commands, context_settings={"ignore_unknown_options": True})
@click.pass_context
def command(context: click.Context) -> None:
    """Compare devirtualized memory with TLBs and page walks.

    `perdure dvm FILE` is short for `perdure dvm run FILE`.
    """
    context.with_resource(_interruptible())


def _report(line: scenario.Line, outcomes: dict[str, Outcome], trace: bool, err: bool) -> bool:
    """Prints what is worth saying of a line, and returns whether it went as expected."""
    alike: dict[str, list[str]] = {}
    for design, outcome in outcomes.items():
        alike.setdefault(str(outcome), []).append(design)
    for text, designs in alike.items():
        outcome = outcomes[designs[0]]
        under = f" under {', '.join(designs)}" if len(alike) > 1 else ""
        if not outcome.meets(line):
            click.echo(f"{line.place}: not as expected: {line.text} -> {text}{under}", err=True)
        elif trace or not (outcome.is_ok or line.expected is not None):
            click.echo(f"{line.place}: {line.text} -> {text}{under}", err=err)
    return all(outcome.meets(line) for outcome in outcomes.values())


@command.command()
@click.argument("file", type=click.Path(allow_dash=True))
@_designs
@click.option("--trace", is_flag=True, help="Print each line's outcome, not only the failures.")
@click.option("--map", "lists", is_flag=True, help="List the address spaces at the end.")
@click.option("--draw", type=options.Output(), help="Draw them, to a .svg, .png or .pdf file.")
@_seed
@options.table
def run(
    file: str,
    designs: Sequence[Design],
    trace: bool,
    lists: bool,
    draw: Path | None,
    seed: int,
    **output: Any,
) -> Exit:
    """Run a scenario of mappings and accesses, from FILE or `-`.

    \b
      memory 4G                  # optional
      mmap heap 100M rw          # none, r, rw or rx; then `demand` or `at ADDRESS`
      write heap+4K 42
      fork child                 # or `spawn`
      child: read heap+4K expect 42
      child: write heap over 1M step 64 random 1000
      child: exit
      mprotect heap 128K r
      munmap heap
      read heap expect unmapped
    """
    text = reading.text(Path("/dev/stdin" if file == "-" else file), scenario.MAX_CHARACTERS)
    script = scenario.parse(text, "<stdin>" if file == "-" else file)
    rows = []
    outcomes: list[dict[str, Outcome]] = [{} for _ in script.lines]
    spaces: picture.Spaces | None = None
    for design in designs:
        machine = Machine(design, script.memory)
        player, peak = Player(machine, seed), machine.footprint()
        for line, found in zip(script.lines, outcomes, strict=True):
            found[design.name] = player.play(line)
            peak = max(peak, machine.footprint())
        rows.append(comparison.row(machine, peak))
        if spaces is None and (lists or draw):
            spaces = {name: list(machine.extents(name)) for name in machine.processes}

    aside = output["as_csv"]  # standard output is then the CSV alone
    met = [_report(line, outcomes[n], trace, aside) for n, line in enumerate(script.lines)]
    if lists and spaces:
        click.echo(picture.listing(spaces), err=aside)
    tabular.show(comparison.table(script.name, machine.counts().accesses, rows), **output)
    if draw:
        picture.draw(script.name, spaces or {}, draw)
    return Exit.OK if all(met) else Exit.VIOLATION


def _add_graph_command(algorithm: str, summary: str) -> None:
    @command.command(algorithm.lower(), help=summary)
    @click.option(
        "--scale",
        type=click.IntRange(1, MAX_GRAPH_SCALE),
        default=18,
        help="The graph has 2^scale vertices, and 16 times as many edges.",
    )
    @click.option("--memory", type=_size, metavar="SIZE", default=tabular.size(DEFAULT_MEMORY))
    @_designs
    @_seed
    @options.table
    def _run(scale: int, memory: int, designs: Sequence[Design], seed: int, **output: Any) -> None:
        tabular.show(experiments.graph(algorithm, designs, scale, memory, seed), **output)


_add_graph_command("PageRank", "One iteration of PageRank on an R-MAT graph.")
_add_graph_command("BFS", "Breadth-first search on an R-MAT graph.")


@command.command()
@options.table
def tables(**output: Any) -> None:
    """Page-table sizes, beside Table 5.1 of Haria (2019)."""
    tabular.show(experiments.table_sizes(), **output)


@command.command()
@click.option(
    "--memory",
    "memories",
    type=_size,
    metavar="SIZE",
    multiple=True,
    help="Give several for a row each. By default 16G, 32G and 64G.",
)
@click.option("--uniform", is_flag=True, help="Draw sizes uniformly, not mostly small as shbench.")
@_seed
@options.table
def allocation(memories: Sequence[int], uniform: bool, seed: int, **output: Any) -> None:
    """How much memory can be identity-mapped, beside Table 5.4."""
    table = experiments.allocation(memories or experiments.THESIS_MEMORIES, uniform, seed)
    tabular.show(table, **output)
