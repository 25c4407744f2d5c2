"""Pictures of what a simulation found: its rows, histograms and kept intervals."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from simlab.checks import SimlabError, choose
from simlab.plot.labels import label, label_ends, percent_axis
from simlab.plot.marks import benchmark
from simlab.plot.style import BENCHMARK, GREY, INK, PALE, distinct_looks, look

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from simlab.engine.outputs import Bins
    from simlab.engine.results import Row

Theory = Callable[..., Mapping[tuple[str, str], float]]


def highest(rows: Iterable[Row]) -> float:
    """Return the largest simulated or exact value, for setting an axis that starts at zero.

    `rows` are results, as from `Results.select`.

    Example:
        >>> plot.highest([{"value": 0.4, "theory": 0.5}])
        0.5
    """
    return max(max(row["value"] or 0, row["theory"] or 0) for row in rows)


def bars(
    axes: Axes,
    rows: Mapping[str, Row],
    colors: Sequence[str],
    text: Callable[[float], str],
    *,
    exact: bool = True,
) -> None:
    """Draw a bar from zero for each named row, with its value and ±1.96 MCSE.

    With `exact`, a dash marks any exact value.

    Args:
        axes: The panel.
        rows: The results, by the label under each bar.
        colors: One for each bar.
        text: Writes a value.

    Example:
        >>> rows = {"usual": {"value": 0.9, "mcse": 0.003, "theory": None}}
        >>> plot.bars(axes, rows, [plot.BLUE], "{:.0%}".format)
    """
    for x, (row, color) in enumerate(zip(rows.values(), colors, strict=True)):
        value, reach = row["value"] or 0.0, 1.96 * (row["mcse"] or 0)
        axes.bar(x, value, 0.68, color=color)
        axes.vlines(x, value - reach, value + reach, color=INK, linewidth=1.2)
        ends = [value - reach, value + reach]
        if exact and row["theory"] is not None:
            axes.plot([x - 0.42, x + 0.42], [row["theory"]] * 2, clip_on=False, **BENCHMARK)
            ends.append(row["theory"])
        words = text(np.nan if row["value"] is None else value)
        down = value + reach < 0
        label(axes, words, x, min(ends) if down else max(ends), at=(0, -4 if down else 4), size=15)
    axes.set_xticks(range(len(rows)), list(rows), color=INK)
    axes.margins(y=0.18)


def density(axes: Axes, bins: Bins, color: str = PALE, **style: Any) -> None:
    """Draw a streamed histogram, filled unless `style` says otherwise.

    Args:
        axes: The panel.
        bins: From `Results.histogram`.
        color, **style: As in Matplotlib's `stairs`.

    Example:
        >>> results = simulate(lambda rng: {"z": Histogram(rng.normal(), -3, 3)})
        >>> plot.density(axes, results.histogram("z"))
    """
    style.setdefault("fill", True)
    axes.stairs(bins.density, bins.edges, color=color, **style)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)


def ridge(
    axes: Axes, bins: Bins, base: float, color: str, height: float = 0.8, **style: Any
) -> float:
    """Draw one of a stack of histograms, from `base` up to `base + height`.

    Return the factor that puts a density on the same scale.

    Args:
        axes: The panel.
        bins: From `Results.histogram`.
        color, **style: As in Matplotlib's `stairs`.

    Example:
        >>> results = simulate(lambda rng: {"z": Histogram(rng.normal(), -3, 3)})
        >>> scale = plot.ridge(axes, results.histogram("z"), 1, plot.BLUE)
    """
    scale = height / (float(bins.density.max()) or 1)
    outline = base + scale * bins.density
    axes.stairs(outline, bins.edges, baseline=base, color=color, fill=True, **style)
    return scale


def curves(
    axes: Axes,
    rows: Sequence[Row],
    over: str,
    *,
    by: str | tuple[str, ...] = "method",
    names: Mapping[Any, str] = {},
    looks: Mapping[Any, dict[str, Any]] = {},
    exact: bool | Theory = False,
    promise: float | None = None,
) -> None:
    """Plot rows against a condition: one curve for each method, with ±1.96 MCSE bars.

    Args:
        axes: The panel. Labels go at its right edge, so make `room` and set any limits first.
        rows: As from `results.select`.
        over: The condition along the horizontal axis.
        by: What splits the rows into curves: "method", "measure", a condition, or a tuple of these.
        names, looks: Replace a curve's label and style. An empty name leaves it unlabelled.
        exact: A function like `simulate`'s `theory`, to draw it as a dashed curve on a fine grid
            under the simulated points. Or True, for a short dash at each row's own exact value.
        promise: A level to rule across the panel, labelled "promised" among the curves' labels.

    Example:
        >>> results = simulate(Design(LinearModel((1, 0.5)), 10), {"n": [10, 30]}, reps=100)
        >>> plot.curves(axes, results.select(None, "rejection"), "n")
    """
    if rows:
        over = choose("condition", over, rows[0]["condition"])
    groups = _split(rows, by)
    usual = distinct_looks([str(key) for key in groups])
    ends, markers = [], {}
    for order, (key, members) in enumerate(groups.items()):
        points = [
            (row["condition"][over], row["value"], 1.96 * (row["mcse"] or 0))
            for row in members
            if row["value"] is not None
        ]
        if not points:
            continue
        x, y, reach = np.array(sorted(points)).T
        style = looks.get(key, usual[str(key)])
        if callable(exact):
            grid = _fine_grid([row["condition"][over] for row in members], axes.get_xscale())
            condition, which = (
                members[0]["condition"],
                (members[0]["method"], members[0]["measure"]),
            )
            known = [exact(**condition | {over: place}).get(which, np.nan) for place in grid]
            axes.plot(grid, known, **BENCHMARK)[0].set_zorder(2)  # under the points
            style = {"marker": "o"} | style | {"linestyle": ""}
        elif exact:
            marks = np.array([(row["condition"][over], row["theory"]) for row in members], float)
            axes.plot(*marks.T, "_", color=INK, markersize=18, zorder=2)
        axes.plot(x, y, clip_on=False, zorder=2.4 - order / 100, **style)
        axes.vlines(x, y - reach, y + reach, color=style["color"], linewidth=1.2)
        if name := names.get(key, str(key)):
            ends.append((name, x[-1], y[-1], style["color"]))
            markers[name] = style.get("marker", "")
    if len({color for *_, color in ends}) == len(ends):  # colour alone tells the curves apart
        markers = {}
    if len(levels := {row["condition"][over] for row in rows}) == 1:
        (level,) = levels
        axes.set_xticks([level])
        axes.set_xlim(
            (level / 2, level * 2) if axes.get_xscale() == "log" else (level - 1, level + 1)
        )
    if promise is not None:
        benchmark(axes, y=promise)
        ends.append(("promised", axes.get_xlim()[1], promise, INK))
    if ends:
        label_ends(axes, ends, markers=markers)


def _fine_grid(places: Sequence[float], scale: str) -> list[float]:
    """Return close steps from the least of `places` to the greatest: whole ones, if they are."""
    grid = (np.geomspace if scale == "log" else np.linspace)(min(places), max(places), 150)
    whole = all(isinstance(place, int | np.integer) for place in places)
    return sorted({*places, *(grid.round().astype(int) if whole else grid).tolist()})


def _split(rows: Iterable[Row], by: str | tuple[str, ...]) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        fields = {**row["condition"], "method": row["method"], "measure": row["measure"]}
        key = fields[by] if isinstance(by, str) else tuple(fields[name] for name in by)
        groups.setdefault(key, []).append(row)
    return groups


def coverage(
    axes: Axes, rows: Sequence[Row], over: str, level: float, lowest: float = 0.8, **labels: Any
) -> None:
    """Plot coverage against a condition, beside the level promised.

    Args:
        axes: The panel. Make `room` on its right for the labels.
        rows: Coverage rows, as from `results.select(None, "coverage")`.
        over: The condition along the horizontal axis.
        level: The coverage promised.
        lowest: Where the axis starts, unless the rows go lower.
        **labels: As in `curves`.

    Example:
        >>> results = simulate(Design(LinearModel((1, 2)), 30), {"gamma": [0, 1]}, reps=100)
        >>> plot.coverage(axes, results.select(None, "coverage"), "gamma", 0.95)
    """
    if not rows:
        raise SimlabError("There are no rows to plot. Check the names given to results.select.")
    worst = min(row["value"] or 0 for row in rows)
    axes.set(
        ylim=(max(0, min(lowest, np.floor(10 * worst - 0.2) / 10)), 1),
        ylabel="Intervals that cover the truth",
    )
    axes.locator_params("y", nbins=8, steps=[1, 2, 5, 10])
    percent_axis(axes)
    curves(axes, rows, over, promise=level, **labels)


def intervals(
    panels: Sequence[Axes],
    kept: Mapping[str, Any],
    truth: float,
    what: str,
    *,
    looks: Mapping[str, dict[str, Any]] = {},
    title: str = "{method}: {missed} of {count} miss",
) -> None:
    """Draw each method's first 100 intervals in its own panel, on one scale, marking misses.

    Args:
        panels: One for each method.
        kept: Each method's rows of (low, value, high), from `Results.kept`.
        truth: What the intervals should cover.
        what: Its name, for the axis.
        looks: Styles by method, in place of their own.
        title: Over each panel.

    Example:
        >>> plot.intervals([axes], {"HC3": np.array([[1.0, 2, 3], [3, 4, 5]])}, 2, "Slope")
    """
    shown = np.array([bounds[:100] for bounds in kept.values()])
    gaps = np.nan_to_num(np.abs(shown - truth))
    reach = 1.05 * max(np.quantile(gaps, 0.995), gaps[..., 1].max())
    for axes, method, bounds in zip(panels, kept, shown, strict=True):
        low, value, high = bounds.T
        number, color = np.arange(1, len(low) + 1), looks.get(method, look(method))["color"]
        missed = (low > truth) | (high < truth)
        axes.vlines(number, low, high, color=np.where(missed, color, PALE), linewidth=2)
        axes.plot(number[~missed], value[~missed], ".", color=GREY, markersize=2.5)
        axes.plot(number[missed], value[missed], "o", color=color, markersize=4)
        benchmark(axes, y=truth)
        axes.set(ylim=(truth - reach, truth + reach), xlabel="Sample", ylabel=what)
        axes.locator_params("x", integer=True)
        axes.locator_params("y", nbins=4)
        axes.set_title(
            title.format(method=method, missed=missed.sum(), count=len(low)), color=color
        )
