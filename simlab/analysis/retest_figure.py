"""The figure of a retest: every unit twice, and the parts of each extreme group's change."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from simlab import plot
from simlab.analysis.retest_tables import PARTS
from simlab.kernels.jit import Array
from simlab.report import short
from simlab.report.digits import change

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLORS = {"top": plot.BLUE, "bottom": plot.RED}
_NAMED = 5


def draw(
    facts: dict[str, Any],
    first: tuple[str, Array],
    second: tuple[str, Array],
    members: dict[str, Any],
    names: list[str],
    slide: plot.Slide,
) -> None:
    key = (
        "Ties make larger dots. Solid: the same value twice. Dashed: the forecast. Whiskers: "
        "±1.96 standard errors. The lower four bars add up to the first."
    )
    cloud, *parts = slide.panels("A.B;A.C", widths=(1.5, 0.12, 1), key=key)
    every = max(1, len(first[1]) // 2000 + 1)
    colors = np.select([*members.values()], [*_COLORS.values()], plot.GREY)
    pairs = np.column_stack([first[1], second[1]])[::every]
    points, one, counts = np.unique(pairs, return_index=True, return_counts=True, axis=0)
    areas = counts * np.clip(4000 / len(pairs), 6, 50)
    plot.sample(cloud, points[:, 0], points[:, 1], colors[::every][one], s=areas)
    plot.line(cloud, 0, 1, color=plot.GREY, linewidth=1)
    plot.line(cloud, facts["mean_second"] - facts["slope"] * facts["mean_first"], facts["slope"])
    cloud.set(xlabel=short(first[0]), ylabel=short(second[0]), title="Each unit, measured twice")
    if names:
        _name_extremes(cloud, first[1], second[1], members, names)

    groups = facts["groups"]
    reach = max(
        abs(group[part]) + _whisker(group, part) for group in groups.values() for part in PARTS
    )
    limit = 2.1 * reach or 1  # room for the labels
    for axes, (name, group) in zip(parts, groups.items(), strict=True):
        _draw_parts(axes, group, _COLORS[name], facts["sd_first"])
        axes.set_xlim(-limit, limit)
        axes.set_title(f"The {name} {group['n']:,}", color=_COLORS[name])


def _name_extremes(
    axes: Axes, x: Array, y: Array, members: dict[str, Any], names: list[str]
) -> None:
    """Name the furthest few of each group, in a column on their own side of the cloud."""
    low, high = axes.get_xlim()
    axes.set_xlim(low - 0.4 * (high - low), high + 0.4 * (high - low))
    for (group, inside), side in zip(members.items(), (1, -1), strict=True):
        rows = np.flatnonzero(inside)
        rows = rows[np.argsort(-side * x[rows], kind="stable")[:_NAMED]]
        rows = rows[np.argsort(y[rows], kind="stable")]
        for row, height in zip(rows, np.linspace(0, 1, len(rows) + 2)[1:-1], strict=True):
            leader = {"arrowstyle": "-", "color": plot.PALE, "linewidth": 0.8, "shrinkB": 4}
            axes.annotate(
                short(names[row], 16),
                (x[row], y[row]),
                (0.5 + 0.49 * side, height),
                textcoords="axes fraction",
                ha="right" if side > 0 else "left",
                color=_COLORS[group],
                size=12,
                arrowprops=leader | {"relpos": (0.5 - side / 2, 0.5)},
            )


def _whisker(group: dict[str, Any], part: str) -> float:
    return 1.96 * (group["unexplained_se"] or 0.0) if part == "unexplained" else 0.0


def _draw_parts(axes: Axes, group: dict[str, Any], color: str, sd: float) -> None:
    for y, part in enumerate(PARTS):
        value, whisker = group[part], _whisker(group, part)
        axes.barh(y, value, 0.7, color=color if y < 2 else plot.PALE, alpha=0.6 if y == 1 else 1)
        axes.hlines(y, value - whisker, value + whisker, color=plot.INK, linewidth=1.2)
        side = 1 if value >= 0 else -1
        plot.label(axes, change(value, sd), value + side * whisker, y, at=(4 * side, 0), size=12)
    axes.axvline(0, color=plot.GREY, linewidth=1)
    axes.set_yticks(range(len(PARTS)), list(PARTS.values()), color=plot.INK)
    axes.set(ylim=(len(PARTS) - 0.5, -0.5), xlabel="Change")
    axes.locator_params("x", nbins=4)
