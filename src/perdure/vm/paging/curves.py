"""Miss-rate curves, and what PATH's filter costs them."""

from array import array
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import fmean

from perdure.report.tabular import Cell, Chart, Column, Table, percent
from perdure.vm.paging import library
from perdure.vm.paging.library import Library, Pages
from perdure.vm.paging.trace import Trace

POLICIES = ("lru", "mru")
SWEPT_BUFFERS = tuple(128 << doublings for doublings in range(9))


@dataclass(frozen=True)
class Curve:
    accesses: int
    logged: int
    misses: Sequence[int]  # with 1 frame, with 2, and so on up to the distinct pages


def measure(c: Library, trace: Iterable[Pages], wanted: Sequence[tuple[str, int]]) -> list[Curve]:
    """A curve for each policy and size of access buffer, from one pass."""
    with ExitStack() as stack:
        made = (
            c.perdure_curve_create(POLICIES.index(policy), library.path_sizes(buffer))
            for policy, buffer in wanted
        )
        curves = [stack.enter_context(library.owning(m, c.perdure_curve_destroy)) for m in made]
        accesses = 0
        for pages in trace:
            accesses += len(pages)
            for curve in curves:
                library.within_limit(c.perdure_curve_add(curve, *library.span(pages)))
        return [_finished(c, curve, accesses) for curve in curves]


def _finished(c: Library, curve: int, accesses: int) -> Curve:
    report = c.perdure_curve_report(curve)
    misses = array("Q", bytes(8 * report.pages))
    c.perdure_curve_misses(curve, library.span(misses)[0])
    return Curve(accesses, report.logged, misses)


def _sizes(pages: int, group: int | None) -> list[int]:
    """Multiples of the group, or with none a few sizes that grow geometrically."""
    if group:
        return [*range(group, pages, group), pages]
    steps = {base << power for power in range(pages.bit_length()) for base in (1, 3)}
    return [*sorted(size for size in steps if size < pages), pages]


def curve_table(trace: Trace, policies: Sequence[str], buffer: int, group: int | None) -> Table:
    curves = measure(library.load(), trace, [(policy, buffer) for policy in policies])
    first = curves[0]
    keys = ["misses"] if len(policies) == 1 else [f"{policy}_misses" for policy in policies]
    notes = [f"{first.accesses:,} accesses to {len(first.misses):,} pages."]
    if buffer:
        notes.append(f"A buffer of {buffer:,} entries let {first.logged:,} through to the log.")
    return Table(
        f"Misses of {trace.name} under {' and '.join(map(str.upper, policies))}",
        [Column("pages"), *map(Column, keys)],
        [
            (size, *(curve.misses[size - 1] for curve in curves))
            for size in _sizes(len(first.misses), group)
        ],
        [Chart("pages", keys, y_title="misses", log_x=True, log_y=True)],
        notes,
    )


def mean_error(filtered: Curve, exact: Curve, smallest: int) -> float | None:
    """The relative error in misses, averaged over the memories of this size or more."""
    pairs = zip(filtered.misses[smallest - 1 :], exact.misses[smallest - 1 :], strict=True)
    errors = [abs(estimate / truth - 1) for estimate, truth in pairs]
    return fmean(errors) if errors else None


def sweep_table(trace: Trace, policy: str) -> Table:
    """Section 6.4 of Azimi et al. (2007): the log's volume against the curve's error."""
    exact, *filtered = measure(library.load(), trace, [(policy, b) for b in (0, *SWEPT_BUFFERS)])
    rows: list[Sequence[Cell]] = [
        (
            *(buffer, curve.logged, curve.logged / curve.accesses),
            curve.logged // library.path_sizes(buffer).log,
            *(mean_error(curve, exact, 1), mean_error(curve, exact, 2 * buffer)),
        )
        for buffer, curve in zip(SWEPT_BUFFERS, filtered, strict=True)
    ]
    return Table(
        f"What the access buffer does to the {policy.upper()} curve of {trace.name}",
        [
            Column("buffer"),
            Column("logged"),
            Column("logged_share", "of all\naccesses", "{:.3%}".format),
            Column("overflows"),
            Column("error", "error,\nall sizes", percent),
            Column("error_beyond", "error, from\ntwice the buffer", percent),
        ],
        rows,
        [
            Chart("buffer", ["logged"], y_title="accesses logged", log_x=True, log_y=True),
            Chart("buffer", ["error", "error_beyond"], y_title="mean error in misses", log_x=True),
        ],
        [f"{exact.accesses:,} accesses to {len(exact.misses):,} pages."],
    )
