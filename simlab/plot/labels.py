"""Words on a panel: direct labels and tick formats."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from simlab.plot.style import INK, readable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIZE = 13


def label(
    axes: Axes,
    text: str,
    x: float,
    y: float,
    color: str = INK,
    *,
    at: tuple[float, float] = (0, 0),
    **style: Any,
) -> None:
    """Write `text` beside the point (x, y), `at` an offset in points that also aligns it.

    `axes` is the panel. `color` is darkened if need be, and `style` goes to Matplotlib.

    Example:
        >>> plot.label(axes, "the truth", 1, 2, at=(6, 0))
    """
    across, up = (int(np.sign(offset)) for offset in at)
    place: dict[str, Any] = {
        "ha": ("center", "left", "right")[across],
        "va": ("center", "bottom", "top")[up],
    }
    options: dict[str, Any] = {
        "color": readable(color),
        "size": _SIZE,
        "textcoords": "offset points",
        "zorder": 5,
    }
    axes.annotate(text, (x, y), at, **options | place | style)


def key(axes: Axes, colors: Mapping[str, str], *, side: str = "left", above: bool = False) -> None:
    """Name each series in its own colour, in a top corner of the panel.

    Args:
        axes: The panel.
        colors: Each series' words, and its colour.
        side: "left" or "right".
        above: Write one line over the panel instead, with a dot for each. Make `room` first.

    Example:
        >>> plot.key(axes, {"normal": plot.RED, "simulated": plot.GREY})
    """
    style: dict[str, Any] = {"size": _SIZE + 1, "textcoords": "offset points", "zorder": 5}
    last: Any = None
    for words, color in colors.items():
        if above:
            anchor, offset = ((1, 0), (10, 0)) if last else ((0, 1), (0, 6))
            style |= {"va": "bottom"}
            # Without a dot before each, the entries would read as one phrase.
            last = axes.annotate("●", anchor, offset, last or "axes fraction", color=color, **style)
            anchor, offset = (1, 0), (2, 0)
        else:
            x = int(side == "right")
            anchor, offset = ((x, 0), (0, -4)) if last else ((x, 1), (5 - 7 * x, 0))
            style |= {"ha": side, "va": "top"}
        corner = last or "axes fraction"
        last = axes.annotate(words, anchor, offset, corner, color=readable(color), **style)


def label_ends(
    axes: Axes,
    ends: Sequence[tuple[str, float, float, str]],
    side: str = "right",
    markers: Mapping[str, str] = {},
) -> None:
    """Label curves down one edge, without overlap. Call it after the limits are set.

    Args:
        axes: The panel. Make `room` beside it first.
        ends: Each curve's words, the x and y of its end, and its colour.
        side: "right" or "left".
        markers: By a curve's words, the marker to set before them.

    Example:
        >>> plot.label_ends(axes, [("usual", 1, 0.8, plot.RED), ("robust", 1, 0.95, plot.BLUE)])
    """
    from matplotlib.transforms import offset_copy

    axes.autoscale_view()
    to_panel = axes.transData + axes.transAxes.inverted()
    ends = sorted(ends, key=lambda end: -end[2] if axes.yaxis_inverted() else end[2])
    wanted = np.array([to_panel.transform((x, y))[1] for _, x, y, _ in ends])
    line = 1.25 * _SIZE / 72 * axes.figure.dpi / axes.bbox.height
    heights = line * np.array([text.count("\n") + 1.15 for text, *_ in ends])
    edge, align, inner = (1.04, "left", 0) if side == "right" else (-0.04, "right", 1)
    for (text, x, y, color), place in zip(ends, _spread(wanted, heights), strict=True):
        leader = {"arrowstyle": "-", "color": color, "lw": 0.7, "relpos": (inner, 0.5)}
        axes.annotate(
            text, (x, y), (edge, place), textcoords="axes fraction", color=readable(color),
            size=_SIZE, ha=align, va="center", arrowprops=leader | {"shrinkB": 5},
        )  # fmt: skip
        if marker := markers.get(text):
            beside = offset_copy(axes.transAxes, axes.get_figure(True), 12 * inner - 6, 0, "points")
            axes.plot(edge, place, marker=marker, color=color, transform=beside, clip_on=False)


def _spread(wanted: Any, heights: Any) -> Any:
    """Return the nearest positions within 0 to 1 at which labels of these heights do not touch."""
    stacked = np.cumsum(heights) - heights / 2
    slack = wanted - stacked
    # Less the room taken below them, positions only have to rise: an isotonic regression.
    count = len(slack)
    rising = [
        max(min(slack[a : b + 1].mean() for b in range(i, count)) for a in range(i + 1))
        for i in range(count)
    ]
    return np.clip(rising, 0, 1.03 - heights.sum()) + stacked


def percent_axis(axes: Axes, which: Literal["x", "y"] = "y") -> None:
    """Show shares as percentages.

    `which` picks the axis of the panel `axes`.

    Example:
        >>> plot.percent_axis(axes, "x")
    """
    getattr(axes, f"{which}axis").set_major_formatter(
        lambda share, _: f"{100 * share:z.4g}%".replace("-", "−")
    )


def log_axis(axes: Axes, which: Literal["x", "y"], ticks: Sequence[float] = ()) -> None:
    """Use a logarithmic scale with plain numbers on it, at least two however short it is.

    Given `ticks`, it marks the largest and as many of the others as have room.

    `which` picks the axis of the panel `axes`.

    Example:
        >>> plot.log_axis(axes, "x", ticks=[1, 10, 100])
    """
    from matplotlib.ticker import LogLocator, MaxNLocator

    class Ticks(LogLocator):
        def tick_values(self, vmin: float, vmax: float) -> Any:
            low, high = sorted([vmin, vmax])
            for digits in (1,), (1, 3), (1, 2, 5):
                self.set_params(subs=digits)
                ticks = np.asarray(super().tick_values(low, high))
                if np.count_nonzero((low <= ticks) & (ticks <= high)) > 1:
                    return ticks
            return [tick for tick in MaxNLocator(2).tick_values(low, high) if tick > 0]

    getattr(axes, f"set_{which}scale")("log")
    axis = getattr(axes, f"{which}axis")
    axis.set_major_locator(Ticks())
    axis.set_major_formatter(lambda value, _: f"{value:,g}")
    axis.minorticks_off()
    if ticks:
        span, kept = max(ticks) / min(ticks), [max(ticks)]
        for tick in sorted(ticks, reverse=True):
            room = 0.025 * len(f"{tick:,g}  {kept[-1]:,g}")  # as a share of a small panel
            if tick * span**room < kept[-1]:
                kept.append(tick)
        axis.set_ticks(kept)


def dollar_axis(axes: Axes, which: Literal["x", "y"] = "y", unit: float = 1) -> None:
    """Show amounts as $500, $20k or $3M. One step along the axis is worth `unit` dollars.

    `which` picks the axis of the panel `axes`.

    Example:
        >>> plot.dollar_axis(axes, "y", unit=1000)
    """
    from matplotlib.ticker import EngFormatter

    short = EngFormatter(sep="")
    getattr(axes, f"{which}axis").set_major_formatter(
        lambda amount, _: ("−$" if amount < 0 else "$") + short(abs(amount) * unit)
    )
