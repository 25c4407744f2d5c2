"""A lineup: one real residual plot hidden among others that were simulated under the model."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from simlab.checks import whole
from simlab.plot.style import BLUE, INK, PALE, RED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS, ROWS = 5, 4
CELLS = COLUMNS * ROWS
_DOTS, _EXTREMES = 400, 5  # the most in a cell, and how many are chosen for their size
_GAP = 0.025  # round each cell, as a share of it


def lineup(axes: Axes, x: Any, residuals: Iterable[Any], *, reveal: int | None = None) -> None:
    """Draw 20 numbered residual plots on one scale, five to a row, inside one Axes.

    If the model is right, the real plot is picked out once in 20 tries (Buja and others 2009).
    Cell k has its lower left corner at ((k - 1) % 5, 3 - (k - 1) // 5), and is 1 by 1.

    Args:
        axes: The panel. It has no ticks or labels, so `plot.room` can take its margins back.
        x: What the residuals are plotted against, (n,) or (20, n).
        residuals: The 20 sets of n, in reading order, with the real one among them.
        reveal: The number, from 1 to 20, of a cell to mark as the real one.

    Example:
        >>> residuals = np.random.default_rng(1).normal(size=(20, 50))
        >>> plot.lineup(axes, np.arange(50), residuals, reveal=7)  # doctest: +SKIP
    """
    from matplotlib.collections import LineCollection
    from matplotlib.patches import Rectangle

    marked = None if reveal is None else whole("reveal", reveal, 1, CELLS) - 1
    across = np.broadcast_to(x, (CELLS, np.shape(x)[-1]))
    points = np.array([_thinned(*cell) for cell in zip(across, residuals, strict=True)])
    corners = np.array([(cell % COLUMNS, ROWS - 1 - cell // COLUMNS) for cell in range(CELLS)])
    # The dots keep clear of the strip at the left, which holds the cell's number.
    points -= ((points[..., 0].min() + points[..., 0].max()) / 2, 0)
    points *= (0.32, 0.42) / np.maximum(np.abs(points).max(axis=(0, 1)), 1e-300)
    points += corners[:, None] + (0.6, 0.5)

    colors = [RED if cell == marked else BLUE for cell in range(CELLS)]
    for cell, (left, bottom) in enumerate(corners):
        real, side = cell == marked, 1 - 2 * _GAP
        frame = Rectangle((left + _GAP, bottom + _GAP), side, side, facecolor="#F4F5F7", zorder=0)
        frame.set(edgecolor=RED if real else "none", linewidth=2)
        axes.add_artist(frame)
        style: dict[str, Any] = {"color": RED if real else INK, "size": 13, "va": "top"}
        axes.text(left + 2 * _GAP, bottom + 1 - 2 * _GAP, str(cell + 1), **style)
    zero = corners[:, None] + np.array([(0.25, 0.5), (0.95, 0.5)])
    axes.add_collection(LineCollection(list(zero), colors=PALE, linewidths=0.8, zorder=1))
    count, width = points.shape[1], axes.bbox.width / axes.figure.dpi / COLUMNS  # inches
    area = width * np.clip(250 / count, 1.5, 9)
    x, y = points.reshape(-1, 2).T
    axes.scatter(x, y, s=area, c=np.repeat(colors, count), linewidths=0)
    axes.set(xlim=(0, COLUMNS), ylim=(0, ROWS))
    axes.set_axis_off()


def _thinned(x: Any, residuals: Any) -> Any:
    """Return a cell's points: all of them, or an even selection and the most extreme."""
    points = np.column_stack([x, residuals]).astype(float)
    if len(points) <= _DOTS:
        return points
    even = np.linspace(0, len(points) - 1, _DOTS - _EXTREMES).astype(int)
    extreme = np.argpartition(-np.abs(points[:, 1]), _EXTREMES)[:_EXTREMES]
    return points[np.sort(np.append(even, extreme))]
