"""One sample's points, and the lines that a panel is read against."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from simlab.plot.labels import key, label
from simlab.plot.style import BENCHMARK, GREY, INK, PALE

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def benchmark(
    axes: Axes, *, x: float | None = None, y: float | None = None, words: str = "", **style: Any
) -> None:
    """Rule a dashed line at the truth, or at the level promised. Set the limits first.

    Args:
        axes: The panel.
        x, y: Where an upright line stands, or a level one.
        words: A label for it: at the top, on the side with more room, or over its left end.
        style: Changes to the line, for one that is not the truth.

    Example:
        >>> plot.benchmark(axes, x=2, words="true slope")
    """
    style = BENCHMARK | style
    if x is not None:
        axes.axvline(x, **style)
    if y is not None:
        axes.axhline(y, **style)
    if words and x is not None:
        side = -6 if axes.transLimits.transform(axes.transScale.transform((x, 1)))[0] > 0.67 else 6
        label(axes, words, x, 1, style["color"], at=(side, -1), xycoords=("data", "axes fraction"))
    elif words and y is not None:
        label(axes, words, 0, y, style["color"], at=(5, 5), xycoords=("axes fraction", "data"))


def highlight(axes: Axes, x: float) -> None:
    """Shade an upright band of the panel `axes` at `x`, to show where the control stands.

    Example:
        >>> plot.highlight(axes, 30)
    """
    axes.axvline(x, color=PALE, linewidth=16, alpha=0.4, zorder=0)


def sample(axes: Axes, x: Any, y: Any, color: Any = GREY, **style: Any) -> None:
    """Scatter one sample, in dots that shrink as it grows. It is thinned to at most 2,000.

    Args:
        axes: The panel.
        x, y: The points.
        color, **style: As in Matplotlib's `scatter`.

    Example:
        >>> plot.sample(axes, [1, 2, 3], [2, 1, 4])
    """
    size, step = np.clip(2500 / len(x), 7, 42), math.ceil(len(x) / 2000)
    style = {"s": size, "alpha": 0.75, "linewidths": 0} | style
    axes.scatter(x[::step], y[::step], color=color, **style)


def line(axes: Axes, intercept: float, slope: float, **style: Any) -> None:
    """Rule a line across the panel without moving its limits. Unstyled, it is the truth.

    Args:
        axes: The panel.
        intercept, slope: The line's.
        **style: As in Matplotlib's `plot`.

    Example:
        >>> plot.line(axes, 1, 2, color=plot.BLUE)
    """
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    x = np.array(limits["xlim"])
    axes.plot(x, intercept + slope * x, **(style or BENCHMARK))
    axes.set(**limits)


def predictions(
    axes: Axes, predicted: Any, actual: Any, limits: tuple[float, float], color: str, what: str
) -> None:
    """Scatter actual values against predicted ones, each joined to where it would be if perfect.

    Args:
        axes: The panel.
        predicted, actual: One value for each row.
        limits: Of both axes. Keep them still as the model changes.
        color: Of the points.
        what: The name of the response.

    Example:
        >>> predicted, marks = np.array([55, 70]), np.array([48, 81])
        >>> plot.predictions(axes, predicted, marks, (0, 100), plot.RED, "mark")
    """
    axes.vlines(predicted, predicted, actual, color=color, alpha=0.35, linewidth=1.2)
    sample(axes, predicted, actual, color, alpha=1)
    axes.set(xlim=limits, ylim=limits, xlabel=f"Predicted {what}", ylabel=f"Actual {what}")
    line(axes, 0, 1)
    key(axes, {"dashed: a perfect prediction": INK})
