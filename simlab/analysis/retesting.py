"""`simlab retest`: how much of the movement between two measurements is regression to the mean."""

import functools
import math
from typing import Any

import numpy as np

from simlab import plot
from simlab.analysis.report import Report, Section, short
from simlab.checks import SimlabError
from simlab.data import files
from simlab.data.design import complete_rows
from simlab.kernels.jit import Array
from simlab.lesson.words import number
from simlab.regression.fit import ols

_SHOWN = 20
_COLORS = {"top": plot.BLUE, "bottom": plot.RED}


def retest(
    data: Any,
    first: str,
    second: str,
    *,
    top: float = 0.25,
    reliability: float | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Report:
    """Compare two measurements of the same units. `top` is the share in each extreme group.

    `reliability` is the two's correlation with no treatment, known from elsewhere.
    """
    if not 0 < top <= 0.5 or not (reliability is None or 0 <= reliability <= 1):
        raise SimlabError(
            "Give --top as a share above 0 and up to 0.5, and --reliability from 0 to 1."
        )
    first, second = first.strip("`"), second.strip("`")
    table = files.read(data, [first, second], sheet, decimal)
    if table.find(first) == table.find(second):
        raise SimlabError(
            f"Both measurements are the column {first!r}. Name two different columns."
        )
    x, y = table.numbers(first), table.numbers(second)
    keep, dropped, used = complete_rows(table, [x, y])
    x, y = x[keep], y[keep]
    for name, values in (first, x), (second, y):
        if len(values) < 4 or np.ptp(values) == 0:
            raise SimlabError(
                f"{name} needs at least 4 complete rows, not all the same. Check the column."
            )

    fit = ols(y, x)
    r = float(fit.standardised_coef[0])
    slope = fit.coef[1] if reliability is None else reliability
    forecast = y.mean() + slope * (x - x.mean())
    low, high = np.quantile(x, [top, 1 - top])
    # Ties at a cut-off go in the group, unless that would put a row in both.
    members = {
        "top": (x >= high) & ((x > low) | (x == x.max())),
        "bottom": (x <= low) & (x < x.max()) & ((x < high) | (x == x.min())),
    }
    members["top"] &= x > x.min()
    groups = {
        name: _group(x, y, forecast, inside, r if reliability is None else reliability)
        for name, inside in members.items()
    }
    columns = {"row": keep + 1, "first": x, "second": y, "forecast": forecast}
    rows = [
        dict(zip(columns, row, strict=True))
        for row in zip(*(it.tolist() for it in columns.values()), strict=True)
    ]
    facts = {
        "n": len(x),
        "dropped": dropped,
        "correlation": r,
        "reliability": reliability,
        "slope": slope,
        "mean_first": x.mean(),
        "mean_second": y.mean(),
        "sd_first": x.std(ddof=1),
        "sd_second": y.std(ddof=1),
        "groups": groups,
        "notes": [used, *table.notes, _caveat(reliability)],
        "forecasts": rows,
    }
    moved = groups["top"]
    title = (
        f"The top {moved['n']:,} moved by {_signed(moved['change'], facts)}; regression to "
        "the mean alone "
        f"predicts {_signed(moved['regression'], facts)}, at a "
        f"{'correlation' if reliability is None else 'reliability'} "
        f"of {r if reliability is None else reliability:.2f}"
    )
    draw = functools.partial(_draw, facts, (first, x), (second, y), members)
    footer = f"{short(first)} and then {short(second)}  ·  n = {len(x):,}"
    return Report("retest", facts, _describe(facts, first, second), rows, title, footer, draw)


def _group(x: Array, y: Array, forecast: Array, inside: Any, kept: float) -> dict[str, Any]:
    """Split a group's change into four parts that add up to it."""
    count, lead = int(inside.sum()), x[inside].mean() - x.mean()
    surprise = (y - forecast)[inside]
    # The forecasts share the overall mean, so the others' noise enters the comparison too.
    within = y - forecast - np.where(inside, surprise.mean(), (y - forecast)[~inside].mean())
    noise = np.linalg.norm((inside / count - 1 / len(x)) * within)
    return {
        "n": count,
        "first": x[inside].mean(),
        "second": y[inside].mean(),
        "forecast": forecast[inside].mean(),
        "change": (y - x)[inside].mean(),
        "regression": (kept - 1) * lead,
        "overall_mean": y.mean() - x.mean(),
        "overall_spread": forecast[inside].mean() - y.mean() - kept * lead,
        "unexplained": surprise.mean(),
        "unexplained_se": noise * (count / (count - 1)) ** 0.5 if count > 1 else None,
    }


def _caveat(reliability: float | None) -> str:
    if reliability is None:
        return (
            "These two columns alone cannot tell a treatment of one group from regression to the "
            "mean, because their correlation absorbs the treatment's effect. To tell them apart, "
            "give --reliability: the correlation between two such measurements with no treatment."
        )
    return (
        "The prediction rests on your reliability, and on both measurements having the same scale. "
        "What is unexplained may be a treatment's effect. Treating one group also moves "
        "the overall "
        "mean, so part of its effect appears there."
    )


def _write(value: float | None, facts: dict[str, Any], digits: int = 4) -> str:
    """Write a measurement, to so many digits of the first's SD."""
    decimals = max(0, digits - 1 - math.floor(math.log10(facts["sd_first"])))
    return "–" if value is None else number(value, decimals)


def _signed(value: float, facts: dict[str, Any]) -> str:
    text = _write(value, facts, 3)
    return f"+{text}" if value > 0 and text.strip("0.") else text


_PARTS = {
    "change": "observed change",
    "regression": "regression to the mean",
    "overall_mean": "change in overall mean",
    "overall_spread": "change in overall spread",
    "unexplained": "unexplained",
}


def _describe(facts: dict[str, Any], first: str, second: str) -> list[Section]:
    overall = [["", first, second, "change"]]
    for name, label in ("mean", "mean"), ("sd", "SD"):
        before, after = facts[f"{name}_first"], facts[f"{name}_second"]
        overall.append([label, *(_write(it, facts) for it in (before, after, after - before))])
    lines = {"first": f"mean of {first}", "second": f"mean of {second}"}
    lines |= {name: "  " * (name != "change") + label for name, label in _PARTS.items()} | {
        "unexplained_se": "  its standard error"
    }
    groups = [["", *(f"{name} {it['n']:,}" for name, it in facts["groups"].items())]]
    groups += [
        [label, *(_write(it[name], facts) for it in facts["groups"].values())]
        for name, label in lines.items()
    ]
    forecasts = [["row", first, "forecast", second]]
    forecasts += [
        [str(it["row"]), *(_write(it[name], facts) for name in ("first", "forecast", "second"))]
        for it in facts["forecasts"][:_SHOWN]
    ]
    rule = (
        f"Each keeps {facts['slope']:.3g} of its distance from the mean. The saved table "
        "has every row."
    )
    return [
        Section(
            "Everyone",
            overall,
            [f"The correlation is {facts['correlation']:.4f}.", *facts["notes"][:-1]],
        ),
        Section(f"Groups chosen on {first}", groups, facts["notes"][-1:]),
        Section("Shrunken forecasts", forecasts, [rule]),
    ]


def _draw(
    facts: dict[str, Any],
    first: tuple[str, Array],
    second: tuple[str, Array],
    members: dict[str, Any],
    slide: plot.Slide,
) -> None:
    key = (
        "Ties make larger dots. Solid: the same value twice. Dashed: the forecast. Whiskers: "
        "±1.96 standard "
        "errors. The lower four bars add up to the first."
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

    groups = facts["groups"]
    reach = (
        max(
            abs(it[name]) + 2 * (it["unexplained_se"] or 0) * (name == "unexplained")
            for it in groups.values()
            for name in _PARTS
        )
        or 1
    )
    for axes, (name, group) in zip(parts, groups.items(), strict=True):
        for y, part in enumerate(_PARTS):
            value = group[part]
            whisker = 1.96 * (group["unexplained_se"] or 0) * (part == "unexplained")
            axes.barh(
                y,
                value,
                0.7,
                color=_COLORS[name] if y < 2 else plot.PALE,
                alpha=1 if y != 1 else 0.6,
            )
            axes.hlines(y, value - whisker, value + whisker, color=plot.INK, linewidth=1.2)
            side = 1 if value >= 0 else -1
            plot.label(
                axes,
                _signed(value, facts),
                value + side * whisker,
                y,
                at=(4 * side, 0),
                size=12,
            )
        axes.axvline(0, color=plot.GREY, linewidth=1)
        axes.set_yticks(range(len(_PARTS)), list(_PARTS.values()), color=plot.INK)
        axes.set(
            xlim=(-1.75 * reach, 1.75 * reach), ylim=(len(_PARTS) - 0.5, -0.5), xlabel="Change"
        )
        axes.locator_params("x", nbins=4)
        axes.set_title(f"The {name} {group['n']:,}", color=_COLORS[name])
