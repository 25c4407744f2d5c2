"""Chance as outcomes that can be counted."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from simlab.plot.canvas import room
from simlab.plot.labels import key
from simlab.plot.style import BLUE, INK

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HEADROOM, _SMALLEST_DOT = 1.3, 0.6


def pile(
    axes: Axes,
    values: ArrayLike,
    limits: tuple[float, float],
    color: ArrayLike = BLUE,
    *,
    columns: int = 40,
    newest: bool = True,
) -> float:
    """Stack one dot for each value. When the dots no longer fit, their columns become bars.

    The top quarter of the panel stays free for labels.

    Args:
        axes: The panel.
        values: The values so far, in the order drawn. Those outside `limits` are left out.
        limits: The ends of the horizontal axis. Keep them still as the pile grows.
        color: One colour, or one for each value. The rarest colour lies at the bottom.
        columns: How many stacks. With more of them, more dots fit.
        newest: Whether to mark the last dot.

    Returns:
        The factor that puts a probability density on the scale of the pile.

    Example:
        >>> scale = plot.pile(axes, np.array([1.8, 2.1, 2.2]), (0, 4))
    """
    room(axes, left=-0.5, right=0.15)
    drawn = np.asarray(values, float)
    edges = np.linspace(*limits, columns + 1)
    inside = (limits[0] <= drawn) & (drawn < limits[1])
    places = np.digitize(drawn[inside], edges) - 1
    colors = np.broadcast_to(color, drawn.shape)[inside]
    names, counts = np.unique(colors, return_counts=True)
    tallest = np.bincount(places, minlength=1).max()
    rows = columns * axes.bbox.height / axes.bbox.width  # of round dots that touch
    top = max(rows, tallest * _HEADROOM)
    size = 72 * axes.bbox.height / axes.figure.dpi / top
    heights = np.zeros(columns)
    for name in names[np.argsort(counts, kind="stable")]:
        mine = places[colors == name]
        raised = heights + np.bincount(mine, minlength=columns)
        if rows < _SMALLEST_DOT * top:
            axes.stairs(raised, edges, baseline=heights, fill=True, color=name, linewidth=0)
        else:
            x = (edges[mine] + edges[mine + 1]) / 2
            y = heights[mine] + np.tril(mine == mine[:, None]).sum(axis=1) - 0.5
            axes.plot(x, y, "o", color=name, markersize=size * 0.92, markeredgewidth=0)
            if newest and inside[-1] and name == colors[-1]:
                axes.plot(x[-1], y[-1], "o", color=INK, markersize=size * 1.1, markeredgewidth=0)
        heights = raised
    axes.set(xlim=limits, ylim=(0, top), yticks=[])
    axes.spines["left"].set_visible(False)
    return float(len(drawn) * (edges[1] - edges[0]))


def dots(axes: Axes, groups: Mapping[str, tuple[int, str]], **style: Any) -> None:
    """Fill the panel with one dot for each outcome, under a key that names the groups.

    Args:
        axes: The panel.
        groups: For each group's words, its count and colour. The first fills the top left.
        style: Passed to `Axes.scatter`.

    Example:
        >>> plot.dots(axes, {"5 miss": (5, plot.RED), "95 cover": (95, plot.PALE)})
    """
    room(axes, left=-0.72, right=-0.07, bottom=-0.52, top=0.3)
    counts, colors = zip(*groups.values(), strict=True)
    total, shape = sum(counts), axes.bbox.width / axes.bbox.height
    across = min((10, 20, 25, 40, 50, 100), key=lambda n: abs(math.log(n * n / total / shape)))
    down = math.ceil(total / across)
    row, column = np.divmod(np.arange(total), across)
    size = 72 / axes.figure.dpi * min(axes.bbox.width / across, axes.bbox.height / down)
    style = {"s": (0.8 * size) ** 2, "linewidths": 0} | style
    axes.scatter(column, row, c=np.repeat(colors, counts), **style)
    axes.set(xlim=(-0.5, across - 0.5), ylim=(down - 0.5, -0.5))
    axes.set_axis_off()
    key(axes, dict(zip(groups, colors, strict=True)), above=True)
