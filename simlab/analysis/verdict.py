"""Choose the narrowest method whose coverage never falls far short."""

import math
import statistics
from collections.abc import Mapping
from typing import Any

from simlab.engine.results import Results
from simlab.regression.estimate import Estimate
from simlab.report import short
from simlab.report.digits import interval

TOLERANCE = 0.02


def falls_short(coverage: float, level: float) -> bool:
    return coverage < level - TOLERANCE - 1e-12


def choose_method(
    results: Results, own: dict[str, Estimate], level: float, name: str
) -> dict[str, Any]:
    """`own` holds the user's interval for the coefficient `name` under each method."""
    methods = [method for method in own if math.isfinite(own[method].high - own[method].low)]
    worst = {it: min(results.select(it, "coverage"), key=_value) for it in methods}
    width = {it: _mean_width(results, it, worst[it]["reps"]) for it in methods}
    safe = [
        it for it in methods if width[it] < math.inf and not falls_short(_value(worst[it]), level)
    ]
    if safe:
        best = min(safe, key=width.__getitem__)
    else:
        best = max(methods, key=lambda method: _value(worst[method]))
    percent, lowest = f"{100 * level:g}%", _value(worst[best])
    scenario = worst[best]["condition"]["scenario"]

    if safe:
        low, high = float(own[best].low), float(own[best].high)
        found: dict[str, Any] = {"method": best, "low": low, "high": high}
        headline = (
            f"For {short(name)}, use {best}: the narrowest {percent} interval that never falls "
            "more than 2 points short"
        )
        text = (
            f"Use {best}, the narrowest method whose worst coverage, {lowest:.1%} ({scenario}), "
            f"is no more than 2 points short of {percent}. Your interval for {name} is then "
            f"{' to '.join(interval(low, high))}."
        )
    else:
        found = {"method": None, "low": None, "high": None}
        headline = (
            f"No {percent} interval for {short(name)} can be trusted: even {best} covers only "
            f"{lowest:.1%} in its worst case"
        )
        text = f"{headline} ({scenario})."
    if _is_close(worst[best], level):
        text += " That coverage is within Monte Carlo error of the cut-off; more --reps may tell."
    return found | {"worst_coverage": lowest, "headline": headline, "text": text}


def _value(row: Mapping[str, Any]) -> float:
    return float(row["value"] or 0)


def _mean_width(results: Results, method: str, reps: int) -> float:
    rows = results.select(method, "width")
    if any(row["reps"] < reps for row in rows):  # the bootstrap's endless intervals were left out
        return math.inf
    return statistics.fmean(map(_value, rows))


def _is_close(row: Mapping[str, Any], level: float) -> bool:
    """Whether a coverage is within two standard errors of the cut-off."""
    cut = max(level - TOLERANCE, 0)
    return bool((_value(row) - cut) ** 2 * row["reps"] < 4 * cut * (1 - cut) or row["reps"] < 100)
