"""Address spaces, as text and as a drawing."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from perdure.native.bindings import Data
from perdure.report import tabular
from perdure.vm.dvm.scenario import PERMISSIONS
from perdure.vm.library import PAGE_BYTES, Permission

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Extent = Data  # a struct perdure_extent
Spaces = Mapping[str, Sequence[Extent]]

MAX_DRAWN_PROCESSES = 8
_MAX_LINKS = 400  # from pages to frames, for one process
_MAX_LABELS = 32

_PERMISSION_NAMES = {permission: name for name, permission in PERMISSIONS.items()}
_COLORS = {"identity-mapped": "#2a7ab0", "paged": "#e08a1e"}
_VIRTUAL, _PHYSICAL, _BAR = 2.0, 0.0, 0.7  # heights


@dataclass
class Span:
    """Adjacent pages with one permission, either all identity-mapped or none."""

    page: int
    end: int
    permission: Permission
    kind: str
    resident: int = 0
    shared: int = 0


def _kind(extent: Extent) -> str:
    return "identity-mapped" if extent.is_resident and extent.frame == extent.page else "paged"


def spans(extents: Iterable[Extent]) -> list[Span]:
    found: list[Span] = []
    for extent in extents:
        permission, kind = Permission(extent.permission), _kind(extent)
        span = found[-1] if found else None
        if not span or (span.end, span.permission, span.kind) != (extent.page, permission, kind):
            found.append(span := Span(extent.page, extent.page, permission, kind))
        span.end += extent.count
        span.resident += extent.count if extent.is_resident else 0
        span.shared += extent.count if extent.is_shared else 0
    return found


def _bytes(pages: int) -> str:
    return tabular.size(pages * PAGE_BYTES)


def listing(spaces: Spaces) -> str:
    lines = []
    for process, extents in spaces.items():
        lines.append(f"{process}:" if extents else f"{process}: nothing is mapped")
        for span in spans(extents):
            notes = [span.kind]
            if span.kind == "paged":
                notes.append(f"{_bytes(span.resident)} resident")
            if span.shared:
                notes.append(f"{_bytes(span.shared)} shared")
            lines.append(
                f"  {span.page * PAGE_BYTES:012x}-{span.end * PAGE_BYTES:012x}"
                f"  {_PERMISSION_NAMES[span.permission]:4} {_bytes(span.end - span.page):>9}"
                f"  {', '.join(notes)}"
            )
    return "\n".join(lines)


def draw(title: str, spaces: Spaces, path: Path) -> None:
    """Virtual addresses over physical ones on one axis, so that identity mappings run straight."""
    from matplotlib.patches import Patch

    shown = dict(list(spaces.items())[:MAX_DRAWN_PROCESSES])
    if len(shown) < len(spaces):
        title += f" (the first {len(shown)} of {len(spaces)} processes)"
    links = {name: _largest_resident(extents) for name, extents in shown.items()}
    virtual = {name: spans(extents) for name, extents in shown.items()}
    edges = {0}
    for name in shown:
        for span in virtual[name]:
            edges |= {span.page, span.end}
        for run in links[name]:
            edges |= {run.page, run.page + run.count, run.frame, run.frame + run.count}
    x = _positions(sorted(edges))

    figure = tabular.new_figure(title, width=11, height=1.6 + 1.6 * max(len(shown), 1))
    for index, name in enumerate(shown, 1):
        axes = figure.add_subplot(len(shown), 1, index)
        is_partial = len(links[name]) < sum(extent.is_resident for extent in shown[name])
        note = f" (frames of its {_MAX_LINKS} largest runs)" if is_partial else ""
        axes.set_title(tabular.literal(name) + note, loc="left", fontsize="medium")
        _draw_space(axes, virtual[name], links[name], x)
        labelled = list(x)[:: math.ceil(len(x) / _MAX_LABELS)] if index == len(shown) else []
        labels = [f"{page * PAGE_BYTES:#x}" for page in labelled]
        axes.set_xticks([x[page] for page in labelled], labels, rotation=90, fontsize="x-small")
    keys = [Patch(color=color, label=kind) for kind, color in _COLORS.items()]
    keys.append(Patch(facecolor="white", edgecolor="black", hatch="//", label="shared frames"))
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    tabular.save(figure, path)


def _largest_resident(extents: Iterable[Extent]) -> list[Extent]:
    resident = (extent for extent in extents if extent.is_resident)
    return sorted(resident, key=lambda extent: -extent.count)[:_MAX_LINKS]


def _positions(edges: Sequence[int]) -> dict[int, float]:
    """Each stretch is as wide as its size's logarithm, so a page shows beside a terabyte."""
    widths = (2 + math.log2(end - start) for start, end in pairwise(edges))
    return dict(zip(edges, accumulate(widths, initial=0.0), strict=True))


def _draw_space(
    axes: "Axes", virtual: Sequence[Span], links: Sequence[Extent], x: Mapping[int, float]
) -> None:
    width = max(*x.values(), 1.0)
    for row in (_VIRTUAL, _PHYSICAL):
        axes.broken_barh([(0, width)], (row, _BAR), color="#eeeeee")
    axes.broken_barh(
        [(x[span.page], x[span.end] - x[span.page]) for span in virtual],
        (_VIRTUAL, _BAR),
        facecolors=[_COLORS[span.kind] for span in virtual],
        edgecolor="white",
    )
    for span in virtual:
        if x[span.end] - x[span.page] > width / 20:
            label = f"{_PERMISSION_NAMES[span.permission]}\n{_bytes(span.end - span.page)}"
            across, up = (x[span.page] + x[span.end]) / 2, _VIRTUAL + _BAR / 2
            axes.text(across, up, label, ha="center", va="center", color="white", size="x-small")
    for extent in links:
        color = _COLORS[_kind(extent)]
        pages = x[extent.page], x[extent.page + extent.count]
        frames = x[extent.frame], x[extent.frame + extent.count]
        heights = _VIRTUAL, _VIRTUAL, _PHYSICAL + _BAR, _PHYSICAL + _BAR
        axes.fill((*pages, *frames[::-1]), heights, color=color, alpha=0.25, linewidth=0)
        axes.broken_barh(
            [(frames[0], frames[1] - frames[0])],
            (_PHYSICAL, _BAR),
            facecolor=color,
            edgecolor="white",
            hatch="//" if extent.is_shared else None,
        )
    axes.set_xlim(0, width)
    axes.set_yticks([_PHYSICAL + _BAR / 2, _VIRTUAL + _BAR / 2], ["physical", "virtual"])
    axes.tick_params(left=False)
    axes.spines[:].set_visible(False)
