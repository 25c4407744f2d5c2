"""A study's figures: coverage and power curves, and zip plots."""

import itertools
import math
import textwrap
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from simlab import plot
from simlab.checks import listed
from simlab.engine.results import Results, Row
from simlab.plot.style import distinct_looks
from simlab.report import short
from simlab.study.tables import Condition, Factors

Heading = tuple[tuple[str, str], ...]  # the factors that are fixed in a column, with their values
Facet = list[tuple[Any, Condition]]  # each condition, after its number or name along the x axis

MOST_METHODS, _MOST_FACETS, _LETTERS_ACROSS, _HEADING = 8, 3, 72, 26
_LETTER = 0.105  # inches in a curve's label
_SHARES = ("coverage", "rejection")


def pages(methods: Sequence[str]) -> list[Sequence[str]]:
    """Share methods evenly among as many figures as they need."""
    size = math.ceil(len(methods) / math.ceil(len(methods) / MOST_METHODS)) if methods else 1
    return [methods[first : first + size] for first in range(0, len(methods) or 1, size)]


def plotted(results: Results) -> tuple[list[str], list[str]]:
    """Return the measures that a study's curves show, and the methods that have them."""
    found = list(dict.fromkeys(row["measure"] for row in results.rows if row["value"] is not None))
    measures = [share for share in _SHARES if share in found] or found[:2]
    methods = (row["method"] for row in results.rows if row["measure"] in measures)
    return measures, list(dict.fromkeys(methods))


def draw_power(
    results: Results, conditions: list[Condition], factors: Factors, aim: float, slide: plot.Slide
) -> None:
    """Plot power against the key that was solved for."""
    methods = pages(plotted(results)[1])[0]
    draw_curves(results, conditions, factors, lambda _: {}, methods, slide, aim)


def draw_curves(
    results: Results,
    conditions: list[Condition],
    factors: Factors,
    levels: Callable[[Condition], Mapping[str, float]],
    methods: Sequence[str],
    slide: plot.Slide,
    aim: float | None = None,
) -> None:
    """Plot against the first factor that varies, with a column for each of the first few others."""
    defined = [row for row in results.rows if row["value"] is not None]
    measures, every = plotted(results)
    measures = ["rejection"] if aim else measures
    if not measures:
        (axes,) = slide.panels("A")
        axes.set_axis_off()
        axes.text(0.5, 0.5, "No measure has a value to plot.", ha="center")
        return
    rows: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in defined:
        rows[row["measure"], repr(row["condition"])].append(row)
    over, all_facets = _facets(conditions, factors, crossed=bool(aim))
    facets = dict(itertools.islice(all_facets.items(), _MOST_FACETS))
    promised = {heading: _promised(facet, levels) for heading, facet in facets.items()}

    key = "Whiskers: ±1.96 Monte Carlo SEs."
    if any(promised.values()):
        key += " Dashed: the promised coverage, and the test's level."
    if aim:
        key += " Dashed: the power aimed at."
    drawn = {row["method"] for row in defined if row["measure"] in measures}
    if empty := [short(method, 14) for method in methods if method not in drawn]:
        key += f" No replication gave a value for {listed(empty)}."
    left_out = [f"{len(every)} methods"] if len(every) > len(methods) else []
    if len(all_facets) > len(facets):
        left_out.append(f"{len(all_facets):,} settings")
    if left_out:
        key += f" The tables have all {' and '.join(left_out)}."
    across = len(facets) if len(facets) > 1 else len(measures)
    panels = slide.panels(_layout(len(measures) * len(facets), across), key=key)
    words = "\n".join(_curve_names(methods).values())
    margin = 0.3 + _LETTER * max(map(len, words.split("\n")))

    places = itertools.product(measures, facets.items())
    for index, (axes, (measure, (heading, facet))) in enumerate(zip(panels, places, strict=True)):
        if column := index % len(facets):
            axes.sharey(panels[index - column])
        if measure in _SHARES:
            plot.percent_axis(axes)
            if level := promised[heading]:
                plot.benchmark(axes, y=level if measure == "coverage" else 1 - level)
            if aim:
                plot.benchmark(axes, y=aim)
        lines = [rows[measure, repr(condition)] for _, condition in facet]
        if len(conditions) == 1:
            _draw_methods(axes, lines[0], methods, _LETTERS_ACROSS // across)
        else:
            plot.room(axes, right=margin if index % across == across - 1 else margin - 0.3)
            values = [value for value, _ in facet]
            _draw_lines(axes, values, lines, methods, _LETTERS_ACROSS // (across + 1))
            axes.set_xlabel(short(over))
        label = (
            ("Power" if aim else "Rejects zero")
            if measure == "rejection"
            else short(measure).capitalize()
        )
        axes.set_ylabel("" if column else label)
        if heading and measure == measures[0]:
            axes.set_title("\n".join(map(_fitted, heading[:3])), size="small")


def _draw_lines(
    axes: Any, values: list[Any], rows: list[list[Row]], methods: Sequence[str], room: int
) -> None:
    """Draw a curve for each method, given the rows at each of a factor's values."""
    numeric = all(type(value) in (int, float) for value in values)
    xs = values if numeric else range(len(values))
    points = [
        _at(x, row)
        for x, here in zip(xs, rows, strict=True)
        for row in here
        if row["method"] in methods
    ]
    plot.curves(axes, points, "x", names=_curve_names(methods), looks=distinct_looks(methods))
    if not numeric:
        _name_places(axes, values, room)


def _curve_names(methods: Sequence[str]) -> dict[str, str]:
    """Give each method its share of the lines beside a panel."""
    lines = min(MOST_METHODS // max(len(methods), 1), 3)
    return {method: _wrapped(method, 14, lines) for method in methods}


def _wrapped(name: str, width: int, lines: int) -> str:
    """Break a name over a few lines, and cut only what the last cannot hold."""
    parts = textwrap.wrap(short(name, 2 * width * lines), width)
    parts[lines - 1 :] = [" ".join(parts[lines - 1 :])]
    return "\n".join(short(part, width) for part in parts).strip()


def _draw_methods(axes: Any, rows: list[Row], methods: Sequence[str], room: int) -> None:
    """Set one condition's methods side by side."""
    points = [_at(methods.index(row["method"]), row) for row in rows if row["method"] in methods]
    plot.curves(axes, points, "x", names=dict.fromkeys(methods, ""), looks=distinct_looks(methods))
    _name_places(axes, methods, room)
    axes.set_xlim(-0.5, len(methods) - 0.5)


def _at(x: float, row: Row) -> Any:
    return row | {"condition": {"x": x}}


def _fitted(setting: tuple[str, str]) -> str:
    """Write a factor and its value over a column, cutting the name before the value."""
    name, value = setting[0], short(setting[1], 16)
    room = _HEADING - len(value)
    return f"{short(name if len(name) <= room else '…' + name[1 - room :])} = {value}"


def _promised(facet: Facet, levels: Callable[[Condition], Mapping[str, float]]) -> float | None:
    """Return the level of the intervals, if it is the same at both ends of the curves."""
    found = {
        level for _, condition in (facet[0], facet[-1]) for level in levels(condition).values()
    }
    return found.pop() if len(found) == 1 else None


def _name_places(axes: Any, names: Sequence[str], room: int) -> None:
    """Write names under the x axis, slanted if `room` letters will not hold them side by side."""
    if (max(map(len, names)) + 1) * len(names) <= room:
        axes.set_xticks(range(len(names)), names)
        return
    step = math.ceil(len(names) * 3 / room)
    shown = [short(name, 20) for name in names[::step]]
    axes.set_xticks(range(0, len(names), step), shown, rotation=30, ha="right", size="x-small")


def _layout(count: int, across: int) -> str:
    letters = "ABCDEFGH"[:count].ljust(across * math.ceil(count / across), ".")
    return ";".join(letters[i : i + across] for i in range(0, len(letters), across))


def _facets(
    conditions: list[Condition], factors: Factors, crossed: bool
) -> tuple[str, dict[Heading, Facet]]:
    """Return the factor to plot against, and the conditions under headings that give the rest.

    A factor that moves in step with the first gets no headings, unless they are `crossed`.
    """
    written = list(map(factors.written, conditions))

    def count(*names: str) -> int:
        return len({tuple(map(texts.get, names)) for texts in written})

    def case_name(texts: dict[str, str]) -> str:
        own = (f"{name.rpartition('.')[2]} = {texts[name]}" for name in varying if name in texts)
        return ", ".join(own) or "base"

    varying = [name for name in factors if count(name) > 1]
    everywhere = [name for name in varying if all(name in texts for texts in written)]
    if varying and not everywhere:  # cases that each set keys of their own
        return "Case", {(): list(zip(map(case_name, written), conditions, strict=True))}
    over = (everywhere or [*factors, ""])[0]
    free = [
        name for name in varying if name != over and (crossed or count(over, name) > count(over))
    ]
    numeric = all(type(condition.get(over)) in (int, float) for condition in conditions)
    facets: dict[Heading, Facet] = defaultdict(list)
    for condition, texts in zip(conditions, written, strict=True):
        heading = tuple((name, texts[name]) for name in free if name in texts)
        facets[heading].append(((condition if numeric else texts).get(over, ""), condition))
    return over, facets


def draw_zips(intervals: Mapping[str, Any], levels: Mapping[str, float], slide: plot.Slide) -> None:
    """Rank each method's intervals, rows of (low, value, high) less the truth, by their miss."""
    key = (
        "Intervals are ranked by |error| / width, and coloured if they miss. "
        "Dashed: the truth, and where the misses should start."
    )
    layout = _layout(len(intervals), across := min(len(intervals), 4))
    sound = {name: rows[np.isfinite(rows).all(axis=1)] for name, rows in intervals.items()}
    ends = np.abs(np.concatenate(list(sound.values())))
    reach = np.quantile(ends, 0.98) if ends.any() else 1
    for axes, (name, bounds) in zip(slide.panels(layout, key=key), sound.items(), strict=True):
        with np.errstate(all="ignore"):
            order = np.argsort(np.abs(bounds[:, 1]) / (bounds[:, 2] - bounds[:, 0]))
        low, _, high = bounds[order].T
        missed, color = (low > 0) | (high < 0), distinct_looks(list(sound))[name]["color"]
        ranks = np.arange(1, len(low) + 1) / max(len(low), 1)
        axes.hlines(ranks, low, high, color=np.where(missed, color, plot.PALE), linewidth=0.7)
        plot.benchmark(axes, x=0, y=levels[name])
        plot.percent_axis(axes)
        axes.set(xlim=(-reach, reach), ylim=(0, 1), xlabel="Interval less the truth")
        axes.locator_params("x", nbins=3)
        title = _wrapped(name, _LETTERS_ACROSS // (across + 1), 2)
        axes.set_title(f"{title}\n{missed.sum():,} miss", color=color, size="small")
        axes.set_ylabel("Rank" if name == next(iter(sound)) else "")
