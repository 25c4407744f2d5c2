"""What turns normal as a sample grows, and how soon?

The central limit theorem says that means become normal, but not how soon. Symmetric draws get there
almost at once. Skewed ones can take thousands, and until then a t interval misses mostly on one
side: a sample that lacks the rare large values has both a low mean and a small SD. Cauchy draws
have no mean or variance, and the average of any number of them is distributed like a single one.
In the pictures, calls are exponential, incomes lognormal, train waits uniform and towns Pareto.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, count, option, percent

TOPIC, ORDER, REPS, TABLE = lesson.Topic.NORMALITY, 1, 60_000, ("too_low",)
NOTE = lesson.Note(
    "A large sample makes the data normal, and 30 is always large enough.",
    "Ask what one dot stands for: first a call, and then a whole sample. More calls only show "
    "their own shape more clearly. It is their mean that turns normal, as long and short calls "
    "offset each other. The more lopsided the data, the longer that takes, so 30 is a habit and "
    "not a law. Ask which of the class's own data are like calls, and which are like incomes.",
)
CUT, SIDES = float(theory.Normal().quantile(0.975)), ("too_low", "too_high")
KINDS = {  # what one draw stands for, its unit, and how many of those a draw of 1 is worth
    "uniform": ("train wait", "minutes", 10),
    "Bernoulli": ("yes/no answer", "% yes", 100),
    "exponential": ("call", "minutes", 5),
    "lognormal": ("income", "$1,000s", 30),
    "Pareto": ("town size", "1,000s of people", 10),
    "Cauchy": ("wild Cauchy error", "metres", 1),
}


class Parameters(lesson.Parameters):
    n: tuple[int, ...] = option(
        (5, 10, 30, 100, 500), "Draws in each mean.", label="Sample size", low=2, high=10_000
    )
    success: float = option(
        0.2, "Chance that a Bernoulli draw is 1.", label="Chance of yes", low=0.01, high=0.99
    )
    tail: float = option(
        3.0, "The Pareto's tail index; lower is heavier.", label="Towns' tail", low=2.1, high=50
    )

    @property
    def middle(self) -> int:
        return sorted(self.n)[len(self.n) // 2]

    def mean(self, kind: str, n: int) -> theory.SampleMean:
        return theory.SampleMean(kind, n, self.success, self.tail)


View = lesson.View[Parameters, simlab.Results]


def samples(rng: simlab.Generator, p: Parameters, n: int) -> Iterator[tuple[str, Any]]:
    yield "uniform", (uniform := rng.uniform(n))
    yield "Bernoulli", (uniform < p.success).astype(float)
    yield "exponential", (exponential := -np.log(uniform))
    yield "Pareto", np.exp(exponential / p.tail)
    yield "lognormal", rng.lognormal(n)
    yield "Cauchy", rng.student_t(n, df=1)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    sizes = [1, *sorted(p.n)]
    gaps = {(kind, n): p.mean(kind, n).gap() for kind in KINDS for n in sizes}

    def trial(rng: simlab.Generator, n: int) -> dict[Any, Any]:
        out: dict[Any, Any] = {}
        for kind, draws in samples(rng, p, n):
            centre, sd = p.mean(kind, n).normal
            if n > 1:
                interval = simlab.ols(draws, [], residuals=False).estimate(0)
                out[kind, "too_low"] = interval.high < centre
                out[kind, "too_high"] = interval.low > centre
            z = (draws.mean(axis=-1) - centre) / sd
            out[kind, "lower_tail"], out[kind, "upper_tail"] = z < -CUT, z > CUT
            out[kind, "ks_distance"] = gaps[kind, n].score(z)
            out[kind, "means"] = simlab.Keep(z, 10_000)
        return out

    def exact(n: int) -> dict[tuple[str, str], float]:
        known = {}
        for kind in KINDS:
            below, within = p.mean(kind, n).cdf([-CUT, CUT])
            known[kind, "lower_tail"], known[kind, "upper_tail"] = below, 1 - within
            known[kind, "ks_distance"] = gaps[kind, n].distance
        if n > 1:
            misses = theory.bernoulli_misses(n, p.success)
            known["Bernoulli", "too_low"], known["Bernoulli", "too_high"] = misses
        return known

    return simulate(trial, {"n": sizes}, theory=exact)


def distances(p: Parameters) -> str:
    gaps = (f"{kind} {percent(p.mean(kind, p.middle).gap().distance, 1)}" for kind in KINDS)
    return f"For means of {p.middle:,}, the normal's worst error in a chance is: {', '.join(gaps)}."


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    low, high = (percent(results.value("lognormal", side, n=p.middle), 1) for side in SIDES)
    claim = f"a 95% interval is too low {low} of the time and too high {high}"
    return lesson.Message(
        f"Means turn normal, but slowly if the data are skewed: with {p.middle:,} incomes, {claim}",
        f"With {p.middle:,} lognormal draws, {claim}, against a promised 2.5% each. "
        f"{distances(p)} Only the Cauchy's never shrinks.",
        [
            "too_low: the whole interval is below the true mean (for the Cauchy, the median).",
            "--json adds too_high, the mean's own tails and its distance from normal.",
        ],
    )


def calls(axes: plot.Axes, view: View, few: int = 0) -> str:
    lengths = view.rng(few or view.value).exponential(scale=5)
    plot.pile(axes, lengths, (0, 25), plot.GREEN, columns=25, newest=False)
    axes.set_xlabel("Length of one call to a helpline (minutes)")
    axes.set_title(f"{len(lengths):,} calls" + ("" if few else ": lopsided, and not a bell"))
    return f"Half of these calls end within {np.median(lengths):.1f} minutes. The true mean is 5."


def shape(mean: theory.SampleMean) -> str:
    if (gap := mean.gap().distance) < 0.035:
        return "a bell" if gap < 0.01 else "nearly a bell"
    return {"Bernoulli": "lumpy", "Cauchy": "never a bell"}.get(mean.population, "lopsided")


def means(axes: plot.Axes, mean: theory.SampleMean, z: Any) -> str:
    """Pile up means, given in SDs from their centre, on an axis that zooms in as they narrow."""
    (thing, unit, worth), gap = KINDS[mean.population], mean.gap().distance
    normal, sample = theory.Normal(*np.multiply(worth, mean.normal)), count(mean.n, thing)
    grid = normal.mean + normal.sd * np.linspace(-4, 4, 200)
    area = plot.pile(axes, normal.mean + normal.sd * z, (grid[0], grid[-1]), columns=48)
    axes.set_xlabel(f"Mean of {sample} ({unit})")
    if len(z) < 500:
        axes.set_title(f"{count(len(z), 'sample')} of {sample}: one mean each")
        return f"The latest sample has a mean of {normal.mean + normal.sd * z[-1]:.1f} {unit}."
    axes.plot(grid, area * normal.pdf(grid), color=plot.RED, linewidth=2.8)
    axes.set_ylim(0, max(0.68 * area / normal.sd, 1.03 * axes.dataLim.y1))
    plot.key(axes, {f"{len(z):,} means": plot.BLUE, "normal curve": plot.RED}, side="right")
    axes.set_title(f"Means of {sample}: {shape(mean)}")
    return (
        f"For the chance that a mean of {sample} is under a given value, the normal curve is off "
        f"by up to {100 * gap:.1f} percentage points."
    )


def call_means(axes: plot.Axes, view: View, growing: bool = False) -> str:
    n, repeats = (view.value, 40_000) if growing else (view.p.middle, view.value)
    totals = view.rng(repeats).chi_square(df=2 * n) / 2  # a sum of n exponentials, in one draw
    return means(axes, view.p.mean("exponential", n), (totals - n) / math.sqrt(n))


def other_means(axes: plot.Axes, view: View) -> str:
    kind, n = view.value, view.p.middle
    return means(axes, view.p.mean(kind, n), view.found.kept((kind, "means"), n=n))


def misses(view: View) -> list[int]:
    return [round(100 * view.found.value("lognormal", side, n=view.value)) for side in SIDES]


def intervals(axes: plot.Axes, view: View) -> str:
    low, high = misses(view)
    hit = 100 - low - high
    missed = {f"{low} too low": (low, plot.RED), f"{high} too high": (high, plot.PURPLE)}
    plot.dots(axes, missed | {f"{hit} hit (95 should)": (hit, plot.PALE)})
    axes.set_title(f"With {view.value:,} incomes, {low + high} of 100 intervals miss")
    return (
        f"Each dot is a survey of {view.value:,} incomes, with its 95% interval for the mean. "
        f"Of every 100, about {low} are too low, where 2.5 should be."
    )


def rare_yes(view: View) -> str:
    return (
        f"In {view.found.value('Bernoulli', 'too_low', n=30):.0%} of polls. Nobody says yes in "
        f"{(1 - view.p.success) ** 30:.0%} of them, and the interval is then just 0."
    )


MORE = Control("calls", (30, 50, 100, 200, 500, 1000, 3000, 10_000), start=10_000)
SIZES = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 100, 200, 500, 1000)
GROWING = Control("size", SIZES, "Calls in each sample", start=500, play=True)
KIND = Control("data", {kind: f"{KINDS[kind][0]}s" for kind in KINDS}, start="lognormal")
EACH_N = Control("n", lambda p: sorted(p.n), start=lambda p: p.middle)
SHAPE = Guess(
    "Take 10,000 calls instead of 30. What shape will their lengths have?",
    1,
    "A larger sample shows the population's own shape more clearly, whatever that shape is.",
    choices=["A bell", "Lopsided: mostly short, a few long", "Flat: every length as common"],
    picture=partial(calls, few=30),
)
MEANS = Guess(
    lambda view: f"Now average {view.p.middle:,} calls, again and again. What shape are the means?",
    lambda view: 2 * ("bell" in shape(view.p.mean("exponential", view.p.middle))),
    "Within a sample, long and short calls offset each other: the more calls, the more so.",
    choices=["Much like that of the calls", "Flat", "Close to a bell"],
)
MISSES = Guess(
    lambda view: f"100 surveys of {view.value:,} incomes each give a 95% interval. How many miss?",
    lambda view: sum(misses(view)),
    "A survey that meets none of the few rich people has both a low mean and a narrow interval.",
    between=(0, 40), unit="of 100",
)  # fmt: skip
STEPS = [
    Step("One large sample", calls, MORE, SHAPE, summary=True),
    Step("Sample after sample", call_means, lesson.pile_up(), MEANS),
    Step("Larger and larger samples", partial(call_means, growing=True), GROWING, summary=True),
    Step("Other kinds of data", other_means, KIND, summary=True),
    Step("A hundred surveys", intervals, EACH_N, MISSES, summary=True),
]
RARE, LARGE = {"success": 0.02, "n": 30}, {"n": 2000}
EXERCISES = [
    Exercise("Poll 30 people where 2% say yes. How often is the interval too low?", rare_yes, RARE),
    Exercise("Is a sample of 2,000 always enough?", lambda view: distances(view.p), LARGE),
]
