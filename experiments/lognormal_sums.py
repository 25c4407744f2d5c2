"""Is a sum of 10 or 20 lognormals nearly normal yet?

The central limit theorem says that sums become normal, but not how soon. Here each term is an
insurance claim, in thousands of dollars, and each sum is set beside the normal and the lognormal
that have its mean and variance. The Kolmogorov distance is the largest error that either makes in
a cumulative probability.
"""

import functools
import math
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, option

TOPIC, ORDER = lesson.Topic.NORMALITY, 2
REPS, TABLE = 1_000_000, ("ks_distance", "below_0.01", "above_0.01")
NOTE = lesson.Note(
    "Add up 20 or 30 of anything, and the total is normal.",
    "The theorem promises that a sum gets there, and says nothing of when. One huge claim can "
    "still outweigh all the others, so the total keeps a long tail. The middle of the curve comes "
    "right first and the tail last, and it is the tail that an insurer cares about. Ask what the "
    "class would set aside, and how often the firm would then go broke.",
)
COLORS = {"normal": plot.RED, "lognormal": plot.BLUE}
LEVELS = (0.1, 0.05, 0.01, 0.001)
FINEST = 1e-4  # a smaller exact distance is not known to two digits
LADDER = [digit * 10**power for power in range(5) for digit in (1, 2, 5)] + [100_000]


class Parameters(lesson.Parameters):
    terms: tuple[int, ...] = option(
        (10, 20, 100), "Terms in each sum.", label="Claims added", low=1, high=10_000
    )
    sigma: float = option(1.0, "SD of each term's logarithm.", label="Skew", low=0.1, high=2.5)
    tolerance: float = option(0.01, "Distance that counts as normal enough.", low=0.002, high=0.1)

    @property
    def shown(self) -> int:
        return 20 if 20 in self.terms else self.terms[0]


View = lesson.View[Parameters, simlab.Results]


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    sums = {terms: theory.LognormalSum(terms, p.sigma) for terms in p.terms}
    cuts = {terms: tail_cuts(total) for terms, total in sums.items()}

    def trial(rng: simlab.Generator, terms: int) -> dict[Any, Any]:
        total = simlab.lognormal_sum(rng, terms=terms, sigma=p.sigma)
        out: dict[Any, Any] = {}
        for shape, gap in gaps(terms, p.sigma).items():
            out[shape, "ks_distance"] = gap.score(total)
        for key, cut in cuts[terms].items():
            out[key] = total > cut if key[1].startswith("above") else total < cut
        # With heavier tails, the MCSE of a mean is too small.
        return out | {("sum", "mean"): total} if p.sigma <= 1 else out

    def exact(terms: int) -> dict[tuple[str, str], float]:
        known = {(name, "ks_distance"): gap.distance for name, gap in gaps(terms, p.sigma).items()}
        for key, cut in cuts[terms].items():
            below = float(sums[terms].cdf(cut))
            known[key] = 1 - below if key[1].startswith("above") else below
        return known | {("sum", "mean"): sums[terms].normal.mean}

    return simulate(trial, {"terms": p.terms}, theory=exact)


def tail_cuts(total: theory.LognormalSum) -> dict[tuple[str, str], float]:
    """Return the points past which each shape claims that the sum falls with each probability."""
    return {
        (shape, f"{side}_{level}"): float(getattr(total, shape).quantile(share))
        for shape in COLORS
        for level in LEVELS
        for side, share in (("below", level), ("above", 1 - level))
    }


@functools.lru_cache(maxsize=256)
def gaps(terms: int, sigma: float) -> dict[str, Any]:
    total = theory.LognormalSum(terms, sigma)
    return {shape: total.gap(getattr(total, shape)) for shape in COLORS}


def needed(p: Parameters) -> float:
    """Return how many terms bring the normal within the tolerance, or inf if off the ladder."""
    distances = []
    for terms in LADDER:
        distances.append(gaps(terms, p.sigma)["normal"].distance)
        if distances[-1] <= p.tolerance:  # between rungs, distance is all but a power of the terms
            rungs = np.log(LADDER[: len(distances)])
            return math.exp(np.interp(-np.log(p.tolerance), -np.log(distances), rungs))
    return math.inf


def how_many(p: Parameters, what: str = "term") -> str:
    if (terms := needed(p)) == math.inf:
        return f"over {LADDER[-1]:,} {what}s"
    return "about " * (terms > 1) + lesson.count(round(float(f"{math.ceil(terms):.2g}")), what)


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    normal, lognormal = (results.theory(shape, "ks_distance", terms=p.shown) for shape in COLORS)
    claim = f"A sum of {p.shown:,} lognormals is "
    if p.shown == 1:
        claim = "One lognormal is exactly lognormal"
    elif normal > 1.1 * lognormal:
        times = "far" if lognormal < FINEST else f"{float(f'{normal / lognormal:.2g}'):,g} times"
        claim += f"{times} nearer a lognormal than a normal"
    else:
        claim += "fitted little better, if at all, by a lognormal"
    return lesson.Message(
        f"{claim}; the normal needs {how_many(p)}",
        f"{claim}. It passes the normal's 99th percentile "
        f"{results.value('normal', 'above_0.01', terms=p.shown):.1%} of the time, not 1%. The "
        f"normal needs {how_many(p)} to get every cumulative probability right to within "
        f"{p.tolerance:g}.",
        ["below_0.01 and above_0.01: how often the sum is past that shape's 1% and 99% points."],
    )


def one_claim(axes: plot.Axes, view: View) -> str:
    claims = view.rng(10_000).lognormal(sigma=view.p.sigma)
    plot.pile(axes, claims, (0, 10), plot.GREY, columns=50)
    if beyond := np.sum(claims >= 10):
        plot.key(axes, {f"{beyond:,} more, past $10k →": plot.GREY}, side="right")
    plot.dollar_axis(axes, "x", 1000)
    axes.set_xlabel("Size of one claim")
    axes.set_title("Insurance claims: most are small, a few are large")
    return (
        f"Of 10,000 claims, half are under ${1000 * np.median(claims):,.0f}, yet the largest is "
        f"${1000 * claims.max():,.0f}. This lopsided shape is called lognormal."
    )


def totals(axes: plot.Axes, view: View, terms: int, years: int, shapes: tuple[str, ...]) -> Any:
    """Pile up yearly totals under the curves that claim to describe them, on a steady scale."""
    total = theory.LognormalSum(terms, view.p.sigma)
    mean, sd = total.normal
    x = np.linspace(mean - 3.2 * sd, mean + 4.8 * sd, 8 * 48 + 1)
    # Inverting the exact CDF takes one random number for a year, however many claims it has.
    drawn = np.interp(view.rng(years).uniform(), total.cdf(x), x, -np.inf, np.inf)
    scale = plot.pile(axes, drawn, (x[0], x[-1]), plot.PALE, columns=48)
    for shape in shapes:
        axes.plot(x, scale * getattr(total, shape).pdf(x), color=COLORS[shape], linewidth=2.8)
    names = {f"{shape} curve": COLORS[shape] for shape in shapes}
    plot.key(axes, {lesson.count(years, "year"): plot.GREY} | names, side="right")
    plot.dollar_axis(axes, "x", 1000)
    axes.set_xlabel(f"A year's total of {lesson.count(terms, 'claim')}")
    return drawn


def shape_of(terms: int, sigma: float) -> int:
    """Return 0 for a bell, 1 for a shape that is still lopsided, and 2 for that of one term."""
    return 2 if terms == 1 else int(gaps(terms, sigma)["normal"].distance > 0.02)


def year_by_year(axes: plot.Axes, view: View) -> str:
    terms, enough = view.p.shown, view.value >= 1000
    drawn = totals(axes, view, terms, view.value, ("normal",) * enough)
    verdict = "still lopsided" if shape_of(terms, view.p.sigma) else "nearly a bell"
    axes.set_title(f"Totals of {terms:,} claims are {verdict}" if enough else "The years pile up")
    below = np.sum(drawn < theory.LognormalSum(terms, view.p.sigma).normal.mean)
    years = lesson.count(view.value, "year")
    return f"{below:,} of {years} cost less than the average year. For a bell, it would be half."


def more_terms(axes: plot.Axes, view: View) -> str:
    terms = view.value
    totals(axes, view, terms, 20_000, tuple(COLORS))
    axes.set_ylim(0, max(20_000 / 6 * 0.6, 1.03 * axes.dataLim.y1))  # a column is 1/6 of an SD
    off = {shape: 100 * gap.distance for shape, gap in gaps(terms, view.p.sigma).items()}
    verdict = f"the {min(off, key=off.__getitem__)} curve fits better"
    verdict = verdict if off["normal"] > 100 * view.p.tolerance else "now the normal curve fits too"
    axes.set_title(f"{lesson.count(terms, 'claim')}: {verdict}")
    return (
        f"For the chance of staying under a given total, the normal curve is off by up to "
        f"{off['normal']:.1f} percentage points, and the lognormal by up to {off['lognormal']:.1f}."
    )


def overruns(view: View) -> int:
    total = theory.LognormalSum(view.value, view.p.sigma)
    return round(1000 * (1 - float(total.cdf(total.normal.quantile(0.999)))))


def bad_years(axes: plot.Axes, view: View, asking: bool = False) -> str:
    count = 1 if asking else max(overruns(view), 1)
    extra = {f"{count - 1} more": (count - 1, plot.RED)} if count > 1 else {}
    safe = {f"{1000 - count} safe years": (1000 - count, plot.PALE)}
    plot.dots(axes, {"1 that the normal predicts": (1, plot.INK)} | extra | safe)
    reserve = float(theory.LognormalSum(view.value, view.p.sigma).normal.quantile(0.999))
    plan = (
        f"Trusting the normal curve, an insurer of {lesson.count(view.value, 'claim')} a year sets "
        f"aside ${round(1000 * reserve, -2):,.0f}. That should run out once in 1,000 years."
    )
    if asking:
        axes.set_title("The plan: money runs out once in 1,000 years")
        return plan
    claims = lesson.count(view.value, "claim")
    axes.set_title(f"{claims}: the normal says 1 ruinous year in 1,000; really {overruns(view)}")
    return f"{plan} It runs out {lesson.count(overruns(view), 'time')}."


def convergence(axes: plot.Axes, view: View) -> str:
    p, ladder = view.p, LADDER[:13]
    plot.room(axes, right=0.2)
    plot.log_axis(axes, "x")
    for shape, color in COLORS.items():
        errors = [gaps(terms, p.sigma)[shape].distance for terms in ladder]
        axes.plot(ladder, errors, "o-", color=color, markersize=4)
    axes.set(xlim=(1, ladder[-1]), ylim=(0, 0.25), xlabel="Claims in a year's total")
    axes.set_ylabel("Largest error in probability")
    plot.benchmark(axes, y=p.tolerance)
    axes.plot(min(needed(p), 1e9), p.tolerance, "o", color=plot.RED, markersize=13, zorder=3)
    plot.percent_axis(axes)
    names = {f"{shape} curve": color for shape, color in COLORS.items()}
    plot.key(axes, names | {"dashed: close enough": plot.INK}, side="right")
    axes.set_title(f"The normal fits only after {how_many(p, 'claim')}")
    return terms_needed(view)


def terms_needed(view: View) -> str:
    return (
        f"With a skew (sigma) of {view.p.sigma:g}, it takes {how_many(view.p, 'claim')} before the "
        "normal curve gets the chance of staying under any total right to within "
        f"{100 * view.p.tolerance:g} in 100."
    )


SKEW = Control("sigma", (0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 1, 1.2))
MANY = Control("terms", (1, 2, 3, *LADDER[2:11]), start=lambda p: p.shown, play=True)
FEW = Control("terms", LADDER[:8], start=lambda p: p.shown)
SHAPE = Guess(
    lambda view: f"A year's total adds up {view.p.shown:,} such claims. What shape do totals have?",
    lambda view: shape_of(view.p.shown, view.p.sigma),
    "Adding evens out the skew, but slowly: one huge claim can outweigh all the others.",
    choices=["A symmetric bell", "Less lopsided, but still lopsided", "As lopsided as one claim"],
)
BROKE = Guess(
    "In how many years of 1,000 does the money really run out?",
    overruns,
    "The normal curve's tail is too thin, and the tail is the last part of a sum to come right.",
    between=(0, 30), unit="years", picture=functools.partial(bad_years, asking=True),
)  # fmt: skip
STEPS = [
    Step("One claim", one_claim, SKEW, summary=True),
    Step("A year's total", year_by_year, lesson.pile_up("Years"), SHAPE),
    Step("More and more claims", more_terms, MANY, summary=True),
    Step("A bad year", bad_years, FEW, BROKE, summary=True),
    Step("How many are enough?", convergence, SKEW, summary=True),
]
EXERCISES = [
    Exercise("At half the skew, when is a total close to normal?", terms_needed, {"sigma": 0.5}),
    Exercise(
        "A bank covers the normal's 99th percentile of 20 losses. How often is that too little?",
        lambda view: f"{view.found.value('normal', 'above_0.01'):.1%} of the time, not 1%.",
        {"terms": 20},
    ),
]
