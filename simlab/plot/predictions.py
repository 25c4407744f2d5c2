"""A model's predictions beside what happened."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from simlab.plot.labels import key
from simlab.plot.panels import line, sample
from simlab.plot.style import INK

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
