"""perdure paging"""

import functools
import re
from collections.abc import Callable, Sequence
from itertools import combinations, product
from pathlib import Path
from typing import Any

import click
from click import option

from perdure.cli import options
from perdure.errors import BadInputError
from perdure.report import tabular
from perdure.vm import library
from perdure.vm.paging import curves, heaps, intents, pagers, trays
from perdure.vm.paging.trace import Trace

_PAGE_SIZES = {"4K": 1 << 12, "16K": 1 << 14, "64K": 1 << 16, "2M": 1 << 21, "1G": 1 << 30}
_MAX_BUFFER = 1 << 20
_MAX_TRAY_MEMORY = 1 << 22  # frames
_MAX_SIZES = 64


class _Count(click.IntRange):
    """A whole number, perhaps with K or M for 1,024 or its square."""

    name = "N"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if match := re.fullmatch(r"([0-9]{1,10})([KM])", str(value).strip().upper()):
            value = int(match[1]) << (10 if match[2] == "K" else 20)
        return super().convert(value, param, ctx)


_FRAMES = _Count(1, library.MAX_PAGES)


def _sizes(context: click.Context, parameter: click.Parameter, given: Sequence[str]) -> list[int]:
    sizes = {
        _FRAMES.convert(size, parameter, context) for text in given for size in text.split(",")
    }
    if len(sizes) > _MAX_SIZES:
        raise click.BadParameter(f"at most {_MAX_SIZES} sizes; `mrc` gives every size at once")
    return sorted(sizes)


_TRACE = click.argument("trace")
_PAGE_SIZE = option(
    "--page-size", type=click.Choice(list(_PAGE_SIZES), case_sensitive=False), default="4K"
)
_PAB = option(
    "--pab",
    type=_Count(0, _MAX_BUFFER),
    default=0,
    help="Entries in PATH's access buffer: 2048 in the paper, and 0 to filter nothing.",
)
_SIZES = option(
    "--frames",
    multiple=True,
    default=["64,256,1K,4K"],
    callback=_sizes,
    metavar="N,...",
    help="Sizes of memory.",
)
_EPOCH = option(
    "--epoch",
    type=_Count(1, 2**62),
    help="Logged accesses between changes of shares. By default 4 times the frames.",
)
_SEED = option("--seed", type=int, default=0)


@click.group()
def command() -> None:
    """Try paging policies on memory traces.

    A TRACE is the output of `valgrind --tool=lackey --trace-mem=yes`, or has one address a line.
    It may be gzipped, and - is standard input.
    """


def _experiment(build: Callable[..., tabular.Table]) -> click.Command:
    """A subcommand. `build` is also given `read`, which makes a Trace of an argument."""

    @functools.wraps(build)
    def run(
        as_csv: bool, plot: Path | None, data_only: bool, radix: str | None, **own: Any
    ) -> None:
        page_bytes = _PAGE_SIZES[own.pop("page_size", "4K")]
        read = functools.partial(
            Trace, page_bytes=page_bytes, data_only=data_only, radix=int(radix) if radix else None
        )
        tabular.show(build(read, **own), as_csv=as_csv, plot=plot)

    made = command.command()(run)
    options.table(made)
    option("--data-only", is_flag=True, help="Skip lackey's instruction fetches.")(made)
    option("--radix", type=click.Choice(["10", "16"]), help="Of addresses without 0x.")(made)
    return made


_Read = Callable[[str], Trace]


@_experiment
@_TRACE
@option(
    "--policy",
    type=click.Choice(curves.POLICIES, case_sensitive=False),
    multiple=True,
    default=["lru"],
    help="Give it twice for both.",
)
@_PAB
@option("--pab-sweep", is_flag=True, help="Show log volume and error for buffers of 128 to 32K.")
@option(
    "--group",
    type=_FRAMES,
    help="Pages between rows. By default 1 in CSV, while a table has a few growing sizes.",
)
@_PAGE_SIZE
def mrc(
    read: _Read, trace: str, policy: Sequence[str], pab: int, pab_sweep: bool, group: int | None
) -> tabular.Table:
    """The misses at every size of memory."""
    policies = list(dict.fromkeys(policy))
    if pab_sweep:
        if pab or group or len(policies) > 1:
            raise click.UsageError("--pab-sweep takes one policy, and neither --pab nor --group.")
        return curves.sweep_table(read(trace), policies[0])
    if click.get_current_context().params["as_csv"]:
        group = group or 1
    return curves.curve_table(read(trace), policies, pab, group)


@_experiment
@_TRACE
@_SIZES
@option(
    "--policy",
    type=click.Choice(pagers.ONE_PROCESS, case_sensitive=False),
    multiple=True,
    help="May be repeated. By default all.",
)
@option(
    "--region",
    multiple=True,
    metavar="START-END",
    help="Hexadecimal addresses; may be repeated. By default nearby pages form regions.",
)
@_PAB
@_EPOCH
@_PAGE_SIZE
def replace(
    read: _Read,
    trace: str,
    frames: Sequence[int],
    policy: Sequence[str],
    region: Sequence[str],
    pab: int,
    epoch: int | None,
) -> tabular.Table:
    """Faults under LRU, MRU, LIRS and region-specific replacement."""
    source = read(trace)
    if len(region) >= library.MAX_REGIONS:
        raise BadInputError(f"there can be at most {library.MAX_REGIONS - 1} regions")
    regions = tuple(intents.page_range(text, source.page_bytes) for text in region)
    for (a, a_pages), (b, b_pages) in combinations(zip(region, regions, strict=True), 2):
        if intents.overlap(a_pages, b_pages):
            raise BadInputError(f"the regions `{a}` and `{b}` share a page")
    names = dict.fromkeys(policy or pagers.ONE_PROCESS)
    setup = functools.partial(pagers.Setup, buffer=pab, epoch=epoch or 0, regions=regions)
    return pagers.replacement_table(source, [setup(n, name) for n, name in product(frames, names)])


@_experiment
@_TRACE
@_SIZES
@_PAB
@_PAGE_SIZE
def prefetch(read: _Read, trace: str, frames: Sequence[int], pab: int) -> tabular.Table:
    """Prefetching by address, and by the page proximity graph."""
    return pagers.prefetch_table(read(trace), frames, pab)


@_experiment
@click.argument("traces", nargs=-1, required=True, metavar="TRACE...")
@option("--frames", type=_FRAMES, default=1024, help="The size of memory.")
@option("--quantum", type=_Count(1, 1 << 24), default=1000, help="Accesses in a process's turn.")
@_PAB
@_EPOCH
@_PAGE_SIZE
def partition(
    read: _Read, traces: Sequence[str], frames: int, quantum: int, pab: int, epoch: int | None
) -> tabular.Table:
    """Processes under global LRU, equal shares and greedy shares."""
    if len(traces) > library.MAX_REGIONS:
        raise BadInputError(f"there can be at most {library.MAX_REGIONS} processes")
    if traces.count("-") > 1:
        raise BadInputError("only one trace can come from standard input")
    names = ("lru", "equal", "greedy")
    setups = [pagers.Setup(frames, name, buffer=pab, epoch=epoch or 0) for name in names]
    return pagers.partition_table(list(map(read, traces)), setups, quantum)


@_experiment
@click.argument("trace", required=False)
@option(
    "--workload",
    type=click.Choice(["staged", "memnice"], case_sensitive=False),
    help="Sections 8.1 and 7.2 of Jantz et al. (2013).",
)
@option("--intents", "intent_file", type=click.Path(path_type=Path), help="Colors and intents.")
@option("--memnice", type=_Count(1, library.MAX_TRAYS), help="Keep to the first so many trays.")
@option("--nodes", type=_Count(1, library.MAX_TRAYS), default=1)
@option(
    "--trays", "trays_per_node", type=_Count(1, library.MAX_TRAYS), default=8, help="In a node."
)
@option("--tray-frames", "frames_per_tray", type=_Count(1, library.MAX_TRAY_FRAMES), default=512)
@option("--scramble", type=_Count(0, 99), default=25, help="Percent of memory that others hold.")
@option("--window", type=_Count(1, 1 << 16), default=1000, help="Accesses a rank stays awake for.")
@_SEED
def trays_command(
    read: _Read,
    trace: str | None,
    workload: str | None,
    intent_file: Path | None,
    memnice: int | None,
    scramble: int,
    seed: int,
    window: int,
    **shape: int,
) -> tabular.Table:
    """Active ranks under colors and trays, beside a stock kernel.

    With neither a trace nor intents, it runs the staged workload.
    """
    memory = intents.Memory(**shape)
    if memory.trays > library.MAX_TRAYS or memory.frames > _MAX_TRAY_MEMORY:
        limits = f"{library.MAX_TRAYS} trays and {_MAX_TRAY_MEMORY:,} frames"
        raise BadInputError(f"the machine can have at most {limits}")
    if not (trace or intent_file):
        if memnice:
            raise click.UsageError("--memnice needs a trace or --intents.")
        if workload == "memnice":
            return trays.memnice_table(memory)
        return trays.staged_table(memory, scramble, seed)
    if workload:
        raise click.UsageError("--workload takes neither a trace nor --intents.")
    colors = intents.load(intent_file, memory) if intent_file else []
    allowed = min(memnice or memory.trays, memory.trays)
    guided = trays.Guided(memory, colors, allowed, scramble, seed, window)
    return guided.on_trace(read(trace)) if trace else guided.on_made_up_accesses()


@_experiment
@click.argument("trace", required=False)
@option(
    "--workload",
    type=click.Choice([*heaps.WORKLOADS, "pressure"], case_sensitive=False),
    help="By default all but pressure.",
)
@option("--frames", type=_FRAMES, default=1 << 20, help="The size of memory.")
@option("--batch", type=_Count(0, 1 << 16), default=64, help="Frames to ask for ahead of need.")
@option("--block", type=_Count(1, 1 << 18), default=16, help="Pages a trace allocates at once.")
@_SEED
def user(
    read: _Read,
    trace: str | None,
    workload: str | None,
    frames: int,
    batch: int,
    block: int,
    seed: int,
) -> tabular.Table:
    """Faults, clears and copies in user mode, beside demand paging."""
    if trace and workload:
        raise click.UsageError("give a trace or --workload, not both.")
    if trace:
        return heaps.trace_table(read(trace), frames, batch, block)
    if workload == "pressure":
        return heaps.pressure_table()
    names = [workload] if workload else list(heaps.WORKLOADS)
    return heaps.workload_table(names, frames, batch, seed)
