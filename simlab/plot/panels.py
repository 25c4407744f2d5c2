"""Pictures that several lessons use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from simlab.plot.labels import label_ends, percent_axis
from simlab.plot.style import BENCHMARK, GREY, PALE, look

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from simlab.engine.outputs import Bins
    from simlab.engine.results import Row


def benchmark(axes: Axes, *, x: float | None = None, y: float | None = None) -> None:
    """Rule a line at the truth, or at the nominal level."""
    if x is not None:
        axes.axvline(x, **BENCHMARK)
    if y is not None:
        axes.axhline(y, **BENCHMARK)


def density(axes: Axes, bins: Bins, color: str = PALE, **style: Any) -> None:
    """Draw a streamed histogram, filled unless `style` says otherwise."""
    style.setdefault("fill", True)
    axes.stairs(bins.density, bins.edges, color=color, **style)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)


def curves(
    axes: Axes,
    rows: Sequence[Row],
    over: str,
    *,
    names: Mapping[str, str] | None = None,
    looks: Mapping[str, dict[str, Any]] | None = None,
) -> None:
    """Plot rows against the condition `over`: one curve for each method, with ±1.96 MCSE bars.

    Each curve is labelled at the right edge, so set any limits first. `names` and `looks`
    replace a method's label and style; an empty name leaves the curve unlabelled.
    """
    ends = []
    for order, method in enumerate(dict.fromkeys(row["method"] for row in rows)):
        points = [
            (row["condition"][over], row["value"], 1.96 * (row["mcse"] or 0))
            for row in rows
            if row["method"] == method and row["value"] is not None
        ]
        if points:
            x, y, reach = np.array(sorted(points)).T
            style = (looks or {}).get(method) or look(method)
            axes.plot(x, y, clip_on=False, zorder=2.4 - order / 100, **style)
            axes.vlines(x, y - reach, y + reach, color=style["color"], linewidth=1.2)
            if name := (names or {}).get(method, method):
                ends.append((name, x[-1], y[-1], style["color"]))
    if len(levels := {row["condition"][over] for row in rows}) == 1:
        axes.set_xticks(list(levels))
    if ends:
        label_ends(axes, ends)


def coverage(axes: Axes, rows: Sequence[Row], over: str, level: float, **labels: Any) -> None:
    """Plot coverage against a condition, beside the level promised. `labels` are as in `curves`."""
    lowest = min(row["value"] or 0 for row in rows)
    axes.set(
        ylim=(max(0, min(0.8, np.floor(10 * lowest - 0.2) / 10)), 1),
        ylabel="Intervals that cover the truth",
    )
    axes.set_title("Over all samples")
    axes.locator_params("y", nbins=8, steps=[1, 2, 5, 10])
    benchmark(axes, y=level)
    percent_axis(axes)
    curves(axes, rows, over, **labels)


def intervals(panels: Sequence[Axes], kept: Mapping[str, Any], truth: float, what: str) -> None:
    """Draw each method's first 100 intervals in its own panel, on one scale, marking misses."""
    shown = np.array([bounds[:100] for bounds in kept.values()])
    gaps = np.nan_to_num(np.abs(shown - truth))
    reach = 1.05 * max(np.quantile(gaps, 0.995), gaps[..., 1].max())
    for axes, method, bounds in zip(panels, kept, shown, strict=True):
        low, value, high = bounds.T
        number, color = np.arange(1, len(low) + 1), look(method)["color"]
        missed = (low > truth) | (high < truth)
        axes.vlines(number, low, high, color=np.where(missed, color, PALE), linewidth=1.5)
        axes.plot(number[~missed], value[~missed], ".", color=GREY, markersize=2.5)
        axes.plot(number[missed], value[missed], "o", color=color, markersize=4)
        benchmark(axes, y=truth)
        axes.set(ylim=(truth - reach, truth + reach), xlabel="Sample", ylabel=what)
        axes.locator_params("x", integer=True)
        axes.locator_params("y", nbins=4)
        axes.set_title(f"{method}: {missed.sum()} of {len(low)} miss", color=color)
