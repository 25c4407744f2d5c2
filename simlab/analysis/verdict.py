"""Recommend an interval, or say why there is none and what to do next."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from simlab.analysis.contest import Contest, falls_short
from simlab.analysis.dependence import unnamed_dependence
from simlab.analysis.model import Model
from simlab.analysis.scenarios import Scenario
from simlab.methods import Dependence
from simlab.regression.estimate import Estimate
from simlab.report import short
from simlab.report.digits import interval

FEW = 20  # rows or clusters


def objection(model: Model, term: int, named: Dependence, independent: bool) -> str:
    """Say why the scenarios cannot stand for these data, or "" if they can."""
    if model.design.lagged_response:
        return (
            "The response's own past is a predictor. New errors would change that predictor too, "
            "which can bias its slope, and the table holds it fixed. Simulate the whole series "
            "with simlab.simulate, or stress the model without the lag."
        )
    # The search flips signs by independent units, and a series or a two-way layout has none.
    if independent or named is Dependence.SERIAL or model.design.second_groups is not None:
        return ""
    return unnamed_dependence(model, term)


def recommend(contest: Contest, method: str, own: Estimate, name: str) -> dict[str, Any]:
    """Return the verdict for `method`, under which `own` is the user's interval for `name`."""
    low, high, (lowest, scenario) = float(own.low), float(own.high), contest.worst(method)
    ends, percent = " to ".join(interval(low, high)), f"{100 * contest.level:g}%"
    return {
        "method": method,
        "low": low,
        "high": high,
        "worst_coverage": lowest,
        "headline": f"For {short(name)}, use {method}: its {percent} interval covers "
        f"{lowest:.1%} at worst",
        "text": f"Use the {method} interval, which for {name} is {ends}. Its worst coverage, "
        f"{lowest:.1%} ({scenario}), is no more than 2 points short of {percent}.",
    }


def refuse(name: str, level: float, reason: str, worst: float | None = None) -> dict[str, Any]:
    """Return the verdict that recommends nothing. The reason's first clause is the headline."""
    opening = f"No {100 * level:g}% interval for {{}} can be recommended."
    clause = re.split(r"\. |, (?:so|as) ", reason)[0]
    return {
        "method": None,
        "low": None,
        "high": None,
        "worst_coverage": worst,
        "headline": f"{opening.format(short(name))} {short(clause, 90)}",
        "text": f"{opening.format(name)} {reason}",
    }


def shortfall(
    contest: Contest, model: Model, term: int, cases: Mapping[str, Scenario]
) -> tuple[str, float]:
    """Say how and why even the best candidate falls short, and return its worst coverage too."""
    endless = [method for method in contest.candidates if contest.width(method) == np.inf]
    best = max(contest.candidates, key=lambda m: (m not in endless, contest.worst(m)))
    lowest, scenario = contest.worst(best)
    sentences = [f"The best that qualifies, {best}, covers only {lowest:.1%} ({scenario})."]
    sentences += (f"{method} gives no finite interval in too many samples." for method in endless)

    plain = contest.results.select(best, "coverage")[0]
    if falls_short(plain["value"] or 0, contest.level):
        sentences.append("It falls short even with independent, well-behaved errors.")

    # The effective number of clusters, after Carter, Schnepel and Steigerwald (2017)
    shares = np.bincount(model.units, model.fit.influence(term) ** 2)
    effective = 1 / np.sum((shares / shares.sum()) ** 2)
    if effective < FEW:
        kind = "rows" if model.design.groups is None else "clusters"
        count = f"only {effective:.0f} of the " if effective < 0.8 * len(shares) else "only "
        sentences.append(
            f"In effect the estimate rests on {count}{len(shares):,} {kind}: add more."
        )
    wider = f"{1 - (1 - contest.level) / 5:g}"
    sentences += [
        cases[scenario].remedy,
        f"For a wider interval, run again with --level {wider} and quote its worst coverage.",
    ]
    return " ".join(filter(None, sentences)), lowest
