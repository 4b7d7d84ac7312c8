"""Traces from one of TLC and the C machine replay on the other, and take every step.

Settings: `sets`, each with a `model`, `threads`, `persistent` and `volatile` locations, perhaps a
`line_size` and `hardware`, and either `cover` or `count` and `length`; `every_variant`, to make
each set for each; `source`, `tlc` or `native`; `faults`, edits of the C that replay must catch.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from perdure.evidence.claim import Edit, Settings, merged
from perdure.evidence.faults import edited_copy
from perdure.evidence.task import Evidence, Strength, Task
from perdure.hops.traces import jsonl, spec
from perdure.hops.traces.machine import Machine
from perdure.hops.traces.replay import ENGINES, replay
from perdure.persistency.checks import suite
from perdure.persistency.engines import Options
from perdure.persistency.hardware import VARIANTS, Hardware

_NAME = "traces"


def _lines(task: Task, plan: Settings, seed: int) -> Iterator[str]:
    sizes = (plan["threads"], plan["persistent"], plan["volatile"], plan.get("line_size", 1))
    machine = Machine.laid_out(plan["model"], *sizes, hardware=Hardware(**plan.get("hardware", {})))
    options = suite.options(task)
    if "cover" in plan:
        traces = spec.cover(machine, plan["cover"], options).covering_traces()
    else:
        source = ENGINES[task.settings.get("source", "tlc")]
        traces = source.random_traces(machine, plan["count"], plan["length"], seed, options)
    return jsonl.encode(machine, traces, jsonl.Totals())


def _catches(
    task: Task, lines: Sequence[str], options: Options
) -> Iterator[tuple[str, str | None]]:
    for number, fault in enumerate(task.settings.get("faults", ())):
        edit = Edit(fault["file"], fault["old"], fault["new"])
        root = edited_copy(task.root, [edit], task.scratch / str(number))
        divergence = replay(_NAME, lines, "native", replace(options, root=root)).divergence
        yield fault["about"], divergence and divergence.splitlines()[0].partition(": ")[2]


def check(task: Task) -> Evidence:
    plans, options = task.settings["sets"], suite.options(task)
    if task.settings.get("every_variant"):
        plans = [merged(p, {"hardware": {"variant": name}}) for p in plans for name in VARIANTS]
    lines = list(chain.from_iterable(_lines(task, plan, n) for n, plan in enumerate(plans)))
    engine = "tlc" if task.settings.get("source") == "native" else "native"
    result = replay(_NAME, lines, engine, options)
    if result.divergence:
        return Evidence(Strength.SAMPLED, str(result.totals), result.divergence)
    if result.never_taken and not task.wants_counterexample:
        return Evidence(
            Strength.SAMPLED, str(result.totals), f"no trace takes {result.never_taken}"
        )

    catches = list(_catches(task, lines, options))
    missed = next((f"replay misses a fault: {about}" for about, by in catches if not by), None)
    rows = [("planted fault", "caught by"), *((about, by or "nothing") for about, by in catches)]
    bounds = str(result.totals) + f", which catch {len(catches)} planted faults" * bool(catches)
    return Evidence(Strength.SAMPLED, bounds, missed, rows if catches else ())
