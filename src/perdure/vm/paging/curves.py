"""Miss-rate curves, and what PATH's filter costs them."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from perdure.native.bindings import Bindings, Data
from perdure.report.tabular import Cell, Chart, Column, Table, percent
from perdure.vm import library
from perdure.vm.paging.trace import Pages, Trace, in_c, within_limit

POLICIES = ("lru", "mru")
SWEPT_BUFFERS = tuple(128 << doublings for doublings in range(9))


@dataclass(frozen=True)
class Curve:
    accesses: int
    logged: int
    misses: Sequence[int]  # with 1 frame, with 2, and so on up to the distinct pages


def path_sizes(buffer: int) -> dict[str, int]:
    """PATH as in the paper, with a buffer of this size; for 0, with no filtering at all."""
    return {"tlb": 128, "buffer": buffer, "filter": 64, "log": 128} if buffer else {"log": 1024}


def measure(c: Bindings, trace: Iterable[Pages], wanted: Sequence[tuple[str, int]]) -> list[Curve]:
    """A curve for each policy and size of access buffer, from one pass."""
    curves = []
    for policy, buffer in wanted:
        path = c.struct("path_sizes", **path_sizes(buffer))
        curves.append(c.create("curve", c.constant(f"CURVE_{policy}"), path))
    accesses = 0
    for pages in trace:
        accesses += len(pages)
        for curve in curves:
            within_limit(c, c.perdure_curve_add(curve, in_c(c, pages), len(pages)))
    return [_finished(c, curve, accesses) for curve in curves]


def _finished(c: Bindings, curve: Data, accesses: int) -> Curve:
    report = c.perdure_curve_report(curve)
    misses = array("Q", bytes(8 * report.pages))
    c.perdure_curve_misses(curve, in_c(c, misses))
    return Curve(accesses, report.logged, misses)


def _sizes(pages: int, group: int | None) -> list[int]:
    """Multiples of the group, or with none a few sizes that grow geometrically."""
    if group:
        return [*range(group, pages, group), pages]
    powers = [1 << exponent for exponent in range(pages.bit_length())]
    steps = powers + [3 * power for power in powers]
    return [*sorted(size for size in steps if size < pages), pages]


def curve_table(trace: Trace, policies: Sequence[str], buffer: int, group: int | None) -> Table:
    curves = measure(library.loaded(), trace, [(policy, buffer) for policy in policies])
    first = curves[0]
    keys = ["misses"] if len(policies) == 1 else [f"{policy}_misses" for policy in policies]
    notes = [f"{first.accesses:,} accesses to {len(first.misses):,} pages."]
    if buffer:
        notes.append(f"A buffer of {buffer:,} entries let {first.logged:,} through to the log.")
    rows = []
    for size in _sizes(len(first.misses), group):
        rows.append([size] + [curve.misses[size - 1] for curve in curves])
    return Table(
        f"Misses of {trace.name} under {' and '.join(map(str.upper, policies))}",
        [Column("pages"), *map(Column, keys)],
        rows,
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
    exact, *filtered = measure(library.loaded(), trace, [(policy, b) for b in (0, *SWEPT_BUFFERS)])
    rows: list[Sequence[Cell]] = []
    for buffer, curve in zip(SWEPT_BUFFERS, filtered, strict=True):
        share, overflows = curve.logged / curve.accesses, curve.logged // path_sizes(buffer)["log"]
        error, beyond = mean_error(curve, exact, 1), mean_error(curve, exact, 2 * buffer)
        rows.append([buffer, curve.logged, share, overflows, error, beyond])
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
