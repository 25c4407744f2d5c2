"""A study's figures: coverage and power curves, and zip plots."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from simlab import plot
from simlab.analysis.report import short
from simlab.engine.results import Results
from simlab.study.tables import describe, written

MOST_METHODS, _MOST_FACETS = 8, 3


def draw_curves(
    results: Results, conditions: list[dict[str, Any]], level: float | None, slide: plot.Slide
) -> None:
    """Plot against the first factor that varies, with a column for each of the first few others."""
    measures = list(
        dict.fromkeys(row["measure"] for row in results.rows if row["value"] is not None)
    )
    measures = [it for it in ("coverage", "rejection") if it in measures] or measures[:2]
    over, facets = _facets(conditions)
    key = (
        "Whiskers: ±1.96 Monte Carlo SEs."
        + " Dashed: the promised coverage, and the test's level." * bool(level)
    )
    if len(facets) > _MOST_FACETS:
        key += f" The tables have all {len(facets):,} combinations of the other factors."
    facets = facets[:_MOST_FACETS]
    letters = np.array(list("ABCDEF"[: max(len(measures), 1) * len(facets)]))
    layout = (
        "".join(letters)
        if len(facets) == 1
        else ";".join(map("".join, letters.reshape(-1, len(facets))))
    )
    panels = iter(slide.panels(layout, right=1.4, key=key))
    methods = list(dict.fromkeys(row["method"] for row in results.rows))[:MOST_METHODS]

    for measure in measures:
        first = None
        for facet in facets:
            axes, values = next(panels), [it.get(over, "") for it in facet]
            numeric = all(isinstance(it, int | float) for it in values)
            places = values if numeric else range(len(values))
            rows: list[Any] = [
                row | {"condition": {"x": x}}
                for x, condition in zip(places, facet, strict=True)
                for row in results.select(None, measure, **condition)
                if row["method"] in methods
            ]
            first = first or axes
            if axes is not first:
                axes.sharey(first)
            if measure in ("coverage", "rejection"):
                plot.percent_axis(axes)
                if level:
                    plot.benchmark(axes, y=level if measure == "coverage" else 1 - level)
            last = facet is facets[-1] and (len(facets) > 1 or measure == measures[-1])
            plot.curves(
                axes,
                rows,
                "x",
                names={it: short(it, 14) * last for it in methods},
                looks=_looks(methods),
            )
            if not numeric:
                axes.set_xticks(
                    places,
                    [short(written(it), 48 // len(values) // len(facets) + 3) for it in values],
                )
            heading = describe(
                {
                    name: it
                    for name, it in facet[0].items()
                    if _varies(name, [it[0] for it in facets])
                }
            )
            axes.set(
                xlabel=short(over),
                ylabel="Rejects zero" if measure == "rejection" else short(measure).capitalize(),
            )
            axes.set_title(short(heading, 26) if measure == measures[0] else "")


def _looks(methods: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Give each method its usual look, or a spare one if another has taken that."""
    spares = (plot.look(it) for it in ["NW", "EWC", "WLS", "classical", "HC3", "HC0", "HC2", "HC4"])
    looks: dict[str, dict[str, Any]] = {}
    for method in methods:
        look = plot.look(method)
        while look in looks.values():
            look = next(spares)
        looks[method] = look
    return looks


def _varies(name: str, conditions: list[dict[str, Any]]) -> bool:
    return len({written(it.get(name, "")) for it in conditions}) > 1


def _facets(conditions: list[dict[str, Any]]) -> tuple[str, list[list[dict[str, Any]]]]:
    """Return the factor to plot against, and the conditions grouped by the factors free of it."""
    names = list(dict.fromkeys(name for it in conditions for name in it))
    varying = [name for name in names if _varies(name, conditions)] or names[:1] or [""]
    over = varying[0]

    def count(*chosen: str) -> int:
        return len({tuple(written(it.get(name, "")) for name in chosen) for it in conditions})

    free = [name for name in varying[1:] if count(over, name) > count(over)]
    facets: dict[tuple[str, ...], list[dict[str, Any]]] = {}
    for condition in conditions:
        facets.setdefault(tuple(written(condition.get(name, "")) for name in free), []).append(
            condition
        )
    return over, list(facets.values())


def draw_zips(intervals: Mapping[str, Any], level: float, slide: plot.Slide) -> None:
    """Rank each method's intervals, rows of (low, value, high) less the truth, by their miss."""
    key = (
        "Intervals are ranked by |error| / width, and coloured if they miss. "
        "Dashed: the truth, and where the misses should start."
    )
    letters, across = "ABCDEFGH"[: len(intervals)], min(len(intervals), 4)
    letters = letters.ljust(across * math.ceil(len(letters) / across), ".")
    layout = ";".join(letters[i : i + across] for i in range(0, len(letters), across))
    sound = {name: it[np.isfinite(it).all(axis=1)] for name, it in intervals.items()}
    ends = np.abs(np.concatenate(list(sound.values())))
    reach = np.quantile(ends, 0.98) if ends.any() else 1
    for axes, (name, bounds) in zip(slide.panels(layout, key=key), sound.items(), strict=True):
        with np.errstate(all="ignore"):
            low, _, high = bounds[
                np.argsort(np.abs(bounds[:, 1]) / (bounds[:, 2] - bounds[:, 0]))
            ].T
        missed, color = (low > 0) | (high < 0), _looks(sound)[name]["color"]
        ranks = np.arange(1, len(low) + 1) / max(len(low), 1)
        axes.hlines(ranks, low, high, color=np.where(missed, color, plot.PALE), linewidth=0.7)
        plot.benchmark(axes, x=0, y=level)
        plot.percent_axis(axes)
        axes.set(xlim=(-reach, reach), ylim=(0, 1), xlabel="Interval less the truth")
        axes.locator_params("x", nbins=3)
        axes.set_title(f"{short(name, 10)}: {missed.sum():,} miss", color=color)
        axes.set_ylabel("Rank" * (name == next(iter(sound))))
