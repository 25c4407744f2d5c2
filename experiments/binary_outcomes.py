"""How do you fit a line to a yes or a no?

Learners practise for 0 to 10 hours, evenly spread, and pass or fail a test. The true chance of a
pass is a logistic curve, with even odds at 5 hours. A straight line through the zeros and ones (the
linear probability model) does well where that curve is gentle. Where it is steep, the line gives
chances below 0 and above 1. Logistic regression cannot, but it has no answer when one cut-off
separates all who pass from all who fail.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy import special

import simlab
from simlab import lesson, plot
from simlab.lesson import Control, Exercise, Guess, Step, option, percent

TOPIC, ORDER, REPS = lesson.Topic.THE_MODEL, 8, 3000
TABLE = ("top_chance", "miss", "separated")
NOTE = lesson.Note(
    "A slope is a slope: each hour adds the same chance, and twice the odds is twice the chance.",
    "The average of zeros and ones is a share, so a line through them predicts a chance. But a "
    "chance has a floor and a ceiling, and a line has neither. Odds have no ceiling: 1 to 1, then "
    "2 to 1, then 4 to 1. The logistic curve multiplies them by the same factor each hour, which "
    "is worth most to a learner on the edge. Report chances, since few people can think in odds.",
)
GRID = np.linspace(0, 10, 101)
LOOKS = {"line": {"color": plot.RED, "marker": "o"}, "curve": {"color": plot.BLUE, "marker": "s"}}


class Parameters(lesson.Parameters):
    n: int = option(100, "Learners in each sample.", label="Learners", low=10, high=20_000)
    slope: tuple[float, ...] = option(
        (0.1, 0.25, 0.5, 0.75, 1), "Log odds that an hour adds.", label="Steepness", low=0, high=2
    )

    @property
    def hours(self) -> Any:
        return np.linspace(0, 10, self.n)


View = lesson.View[Parameters, simlab.Results]


def chance(slope: float, hours: Any) -> Any:
    return special.expit(slope * (hours - 5))


def exact(p: Parameters, slope: float) -> dict[tuple[str, str], float]:
    truth = chance(slope, p.hours)
    # The chance that all before each cut-off fail and all after it pass, and of the reverse
    ordered = [
        np.cumprod(np.r_[1, first]) * np.cumprod(np.r_[1, 1 - first[::-1]])[::-1]
        for first in (1 - truth, truth)
    ]
    return {
        ("line", "top_chance"): np.polyval(np.polyfit(p.hours, truth, 1), 10),
        ("curve", "separated"): ordered[0].sum() + ordered[1][1:-1].sum(),
    }


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    def trial(rng: simlab.Generator, slope: float) -> dict[Any, Any]:
        passed = rng.bernoulli(p.n, p=chance(slope, p.hours))
        line, curve = simlab.ols(passed, p.hours), simlab.logit(passed, p.hours)
        out = {"curve": curve.estimate(1, slope), ("curve", "separated"): curve.separated}
        for name, fitted in ("line", line.predict(GRID).value), ("curve", curve.predict(GRID)):
            out[name, "top_chance"] = fitted[:, -1]
            out[name, "miss"] = abs(fitted - chance(slope, GRID)).mean(axis=-1)
        return out

    return simulate(trial, {"slope": p.slope}, theory=partial(exact, p))


def misses(results: simlab.Results, slope: float) -> str:
    line, curve = (100 * results.value(name, "miss", slope=slope) for name in LOOKS)
    if np.isnan(curve):
        return f"The line's chances are off by {line:.1f} points, and no curve could be fitted."
    return (
        f"On average the line's chances are off by {line:.1f} points, the curve's by {curve:.1f}."
    )


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    slope = max(p.slope)
    top, truth = results.theory("line", "top_chance", slope=slope), chance(slope, 10)
    title = f"After 10 hours {truth:.0%} of learners pass, and a straight line predicts {top:.0%}"
    notes = [
        "top_chance: the fitted chance at 10 hours. miss: its mean error over 0 to 10 hours.",
        "separated: samples with no logistic fit, which the curve's other rows leave out.",
    ]
    return lesson.Message(title, f"{title}. {misses(results, slope)}", notes)


def learners(view: View) -> tuple[Any, Any]:
    """Return who passes, and the fitted curve, in the first sample that has one."""
    p = view.p
    passed = view.rng(2 + 2000 // p.n).bernoulli(p.n, p=chance(view.value, p.hours))
    first = passed[simlab.logit(passed, p.hours).separated.argmin()]
    return first, simlab.logit(first, p.hours).predict(GRID)


def chances(axes: plot.Axes, margin: float = 0.25) -> None:
    axes.set(xlim=(-0.2, 10.2), ylim=(-margin, 1 + margin), yticks=[0, 0.5, 1])
    axes.set(xlabel="Hours of practice", ylabel="Chance of a pass")
    plot.percent_axis(axes)


def outcomes(axes: plot.Axes, view: View, fit: str = "") -> str:
    (passed, curve), hours = learners(view), view.p.hours
    chances(axes)
    plot.sample(axes, hours, passed + 0.025 * (np.arange(len(hours)) % 3 - 1), plot.GREY)
    if not fit:
        x, shares = ([part.mean() for part in np.array_split(each, 5)] for each in (hours, passed))
        axes.bar(x, shares, 1.8, color=plot.BLUE, alpha=0.3, zorder=0)
        plot.label(axes, "learners who passed", 10, 1, plot.GREY, at=(-1, 10))
        plot.label(axes, "learners who failed", 0, 0, plot.GREY, at=(1, -10))
        axes.set_title(f"{shares[0]:.0%} pass with least practice, {shares[-1]:.0%} with most")
        return (
            "Each dot is a learner, at 1 for a pass or 0 for a fail. The bars are their averages."
        )
    fitted = curve if fit == "curve" else simlab.ols(passed, hours).predict(GRID).value
    for edge, beyond in (0, -1), (1, 2):
        axes.axhspan(edge, beyond, color=plot.RED, alpha=0.08, linewidth=0)
    axes.plot(GRID, chance(view.value, GRID), **plot.BENCHMARK)
    axes.plot(GRID, fitted, color=LOOKS[fit]["color"], linewidth=3)
    plot.key(axes, {"impossible": plot.RED})
    plot.label(axes, "dashed: the truth", 10, 0.15, at=(-1, 0))
    axes.set_title(f"The {fit} runs from {percent(fitted[0])} to {percent(fitted[-1])}")
    if fit == "curve":
        return (
            "Logistic regression fits a curve that can come near 0 and 100%, but never pass them."
        )
    return f"The line has each hour add {lesson.number(10 * (fitted[-1] - fitted[0]), 1)} points."


def next_hour(axes: plot.Axes, view: View) -> str:
    slope, hour = max(view.p.slope), view.value
    stairs = chance(slope, np.arange(11))
    before, after = stairs[hour - 1 : hour + 1]
    colors = np.where(np.arange(1, 11) == hour, plot.BLUE, plot.PALE)
    axes.bar(np.arange(10) + 0.5, np.diff(stairs), 1, stairs[:-1], color=colors)
    chances(axes, margin=0.03)
    axes.plot(GRID, chance(slope, GRID), **plot.BENCHMARK)
    plot.key(axes, {f"hour {hour}: from {before:.0%} to {after:.0%}": plot.BLUE})
    axes.set_title("An hour counts most near 50%" if slope else "Practice changes nothing")
    return f"Every hour multiplies the odds of a pass by the same {np.exp(slope):.1f}."


def contest(axes: plot.Axes, view: View) -> str:
    rows = view.found.select(None, "miss")
    plot.room(axes, right=0.8)
    axes.set(ylim=(0, 1.15 * plot.highest(rows)), ylabel="Average error in the chance")
    axes.set_xlabel("Steepness of the true S-curve")
    plot.percent_axis(axes)
    names = {"line": "straight\nline", "curve": "S-curve"}
    plot.curves(axes, rows, "slope", looks=LOOKS, names=names)
    plot.highlight(axes, view.value)
    line, curve = (view.found.value(name, "miss", slope=view.value) for name in LOOKS)
    shape, fares = ("steep", "worse than") if line > 1.1 * curve else ("gentle", "as well as")
    axes.set_title(f"When the true S is {shape}, a straight line does {fares} a fitted S-curve")
    return misses(view.found, view.value)


def answer(view: View) -> str:
    share = view.found.value("curve", "separated")
    return f"{misses(view.found, 1)} In {share:.0%} of samples, separation leaves no curve."


STEEP = Control("slope", lambda p: sorted(p.slope), start=lambda p: max(p.slope))
TOP = Guess(
    "Fit a straight line to these dots. What chance will it give a learner who practises 10 hours?",
    lambda view: sum(simlab.ols(learners(view)[0], view.p.hours).coef @ [1, 10] > [0.9, 1]),
    "A line keeps climbing at one rate. Nothing tells it that a chance stops at 100%.",
    choices=["Under 90%", "Between 90% and 100%", "Over 100%"],
)
STEPS = [
    Step("Pass or fail", outcomes, STEEP, resample=True),
    Step("A straight line", partial(outcomes, fit="line"), STEEP, TOP, summary=True, resample=True),
    Step("Logistic regression", partial(outcomes, fit="curve"), STEEP, summary=True),
    Step("One more hour", next_hour, Control("hour", range(1, 11), start=6), summary=True),
    Step("Over many samples", contest, STEEP, summary=True),
]
EXERCISES = [
    Exercise("Do 1,000 learners help both fits alike?", answer, {"n": 1000, "slope": 1}),
    Exercise("With 12 learners, how often is there no curve?", answer, {"n": 12, "slope": 1}),
]
