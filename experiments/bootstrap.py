"""Can one sample tell you how far off it may be?

The bootstrap treats a sample as if it were the population, and draws from it with replacement. The
means of these resamples vary about as much as those of new samples would. It adds no information,
so a small sample that lacks the rare long waits gives an interval that is too low and too narrow.
Resampling the t statistic instead mends most of that (Efron and Tibshirani, 1993, chapter 12).
The waits follow a gamma distribution with a mean of 10 minutes. The first pictures show the one
of nine samples whose spread is in the middle.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy import special

import simlab
from simlab import lesson, plot
from simlab.lesson import Control, Exercise, Guess, Step, option

TOPIC, ORDER, REPS, TABLE = lesson.Topic.NORMALITY, 5, 2000, ("coverage", "variance_ratio")
NOTE = lesson.Note(
    "The bootstrap makes more data, so it brings us nearer the truth and rescues a small sample.",
    "Put the waits on slips in a hat, and have the class draw with replacement. The hat is our "
    "best picture of the population, and drawing from it shows how a mean wobbles from sample to "
    "sample. But nothing is in the hat that was not in the sample. More resamples smooth the heap "
    "and never move it or narrow it. Only more callers can do that.",
)
MEAN, LEVEL, RESAMPLES = 10.0, 0.95, 199
TAILS = [4, -5]  # of 199 values in order, these cut off 2.5% at each end
PLAIN, FORMULA, STUDENTISED = METHODS = "the bootstrap", "t formula", "bootstrap-t"
NAMES = {PLAIN: "plain bootstrap", FORMULA: "textbook interval", STUDENTISED: "improved bootstrap"}


class Parameters(lesson.Parameters):
    n: tuple[int, ...] = option(
        (5, 8, 12, 20, 40), "Callers in each sample.", label="Callers", low=5, high=5000
    )
    skew: float = option(2, "Skewness of the waits.", label="Skew", low=0.1, high=4)

    @property
    def shape(self) -> float:
        return 4 / self.skew**2

    @property
    def shown(self) -> int:
        """The size of the sample in the pictures."""
        return min(self.n, key=lambda n: abs(n - 20))


View = lesson.View[Parameters, simlab.Results]


def waits(p: Parameters, rng: simlab.Generator, n: int) -> Any:
    return rng.chi_square(n, df=2 * p.shape) * MEAN / (2 * p.shape)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    @np.errstate(divide="ignore")  # a resample of one caller alone has an endless t
    def trial(rng: simlab.Generator, n: int) -> dict[Any, Any]:
        sample = waits(p, rng, n)
        usual, again = (
            simlab.ols(sample, []).estimate(0, MEAN),
            rng.resample(sample, times=RESAMPLES),
        )
        means, errors = again.mean(axis=-1), again.std(axis=-1, ddof=1) / n**0.5
        t = np.sort((usual.value[:, None] - means) / errors)[:, TAILS].T
        middle = np.sort(means)[:, TAILS].T
        ends: Any = middle, (usual.low, usual.high), usual.value + t * usual.se
        ratio = means.var(axis=-1, ddof=1) / (MEAN**2 / p.shape / n)
        out: dict[Any, Any] = {(PLAIN, "variance_ratio"): ratio}
        for method, (low, high) in zip(METHODS, ends, strict=True):
            found = simlab.Estimate(usual.value, usual.se, MEAN, bounds=(low, high))
            out |= {(method, "coverage"): found.covers, (method, "first"): simlab.Keep(found, 100)}
        return out

    return simulate(trial, {"n": p.n}, theory=lambda n: {(PLAIN, "variance_ratio"): 1 - 1 / n})


def race(results: simlab.Results, n: int) -> lesson.CoverageRace:
    return lesson.CoverageRace(results, METHODS, LEVEL, n=n)


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    methods, setting = race(results, p.shown), f"With {p.shown:,} skewed waits"
    return lesson.Message(
        f"{setting}, {methods.headline()}",
        f"Resampling shows how a mean varies, but adds no data. {methods.verdict()}",
        [
            f"{PLAIN}: the middle 95% of the means of {RESAMPLES} resamples.",
            "variance_ratio: the variance of those means, over that of the means of new samples.",
        ],
    )


def callers(view: View, times: int = 1) -> tuple[Any, Any]:
    """Return a sample of middling spread, and which of its callers each resample holds."""
    samples = np.sort(waits(view.p, view.rng(9), n := min(view.p.shown, 200)))
    return samples[samples.std(axis=1).argsort()[4]], view.rng(times).integers(n, high=n)


def one_sample(axes: plot.Axes, view: View, resampled: bool = False) -> str:
    sample, drawn = callers(view, view.value if resampled else 1)
    n, counts = len(sample), np.bincount(drawn[-1], minlength=len(sample))
    colors: Any = np.where((counts > 0) | (not resampled), plot.BLUE, plot.PALE)
    axes.vlines(range(n), 0, sample, colors, linewidth=min(3, 200 / n))
    axes.scatter(range(n), sample, min(90, 2000 / n), colors, zorder=3)
    axes.set(xticks=[], xlabel="Callers to a help line, by their wait", ylabel="Wait (minutes)")
    axes.set_ylim(-2, 1.15 * max(sample[-1], 45))
    if not resampled:
        axes.set_title(f"{n} callers wait {sample.mean():.1f} minutes on average")
        return "Other callers would give another mean. How different? We have only these to go on."
    for caller in np.flatnonzero(counts).tolist() if n <= 25 else ():
        plot.label(axes, str(counts[caller]), caller, sample[caller], plot.BLUE, at=(0, 6))
    plot.key(axes, {"drawn, and how often": plot.BLUE, "left out": plot.PALE})
    axes.set_title(f"A resample repeats some callers, and skips {np.sum(counts == 0)}")
    return f"Draw {n} times, putting each caller back. This mean is {counts @ sample / n:.1f}."


def heap(axes: plot.Axes, view: View) -> str:
    sample, drawn = callers(view, view.value)
    means, mean, shape = sample[drawn].mean(axis=1), sample.mean(), view.p.shape * len(sample)
    sd = MEAN / shape**0.5
    grid = np.linspace(max(min(mean, MEAN) - 4 * sd, 1e-3), max(mean, MEAN) + 4.5 * sd, 200)
    scale = plot.pile(axes, means, (grid[0], grid[-1]))
    curve = scale * np.gradient(special.gammainc(shape, grid * shape / MEAN), grid)
    axes.plot(grid, curve, **plot.BENCHMARK)
    axes.set_ylim(0, max(axes.get_ylim()[1], 1.4 * curve.max()))
    plot.key(axes, {"resamples": plot.BLUE}, side="right")
    words, edge = "fresh samples\nof real callers", MEAN + 1.2 * sd
    plot.label(axes, words, edge, np.interp(edge, grid, curve), at=(4, 4))
    for name, x, other in ("our mean", mean, MEAN), ("true mean", MEAN, mean):
        plot.benchmark(axes, x=x, linestyle="--" if x == MEAN else "-", ymax=0.86)
        at = np.copysign(3, x - other), 0
        plot.label(axes, name, x, 0.84, at=at, xycoords=("data", "axes fraction"))
    axes.set_xlabel("Mean wait in minutes")
    axes.set_title("Resamples centre on our own mean, not on the true mean")
    spread = f"After {lesson.count(len(means), 'resample')}, the heap's SD is {means.std():.1f}"
    return f"{spread}. New samples, which in real life we never see, would give {sd:.1f}."


def hundred(axes: plot.Axes, view: View) -> str:
    sentence = race(view.found, view.value).hundred(axes, MEAN, "Mean wait")
    axes.set_ylim(0, 3 * MEAN)
    return sentence


def coverage(axes: plot.Axes, view: View) -> str:
    names = {method: name.replace(" ", "\n") for method, name in NAMES.items()}
    plot.room(axes, right=0.95)
    plot.log_axis(axes, "x", view.p.n)
    plot.coverage(axes, view.found.select(None, "coverage"), "n", LEVEL, lowest=0.7, names=names)
    plot.highlight(axes, view.value)
    covered = view.found.value(PLAIN, "coverage", n=view.value)
    axes.set_xlabel("Callers in the sample")
    axes.set_title(f"With {view.value:,} callers, the plain bootstrap covers {covered:.0%}")
    return f"The improved one is the {STUDENTISED}. {race(view.found, view.value).verdict(NAMES)}"


def verdict(view: View) -> str:
    return race(view.found, view.p.shown).verdict()


SIZE = Control("n", lambda p: sorted(p.n), start=lambda p: p.shown)
CENTRE = Guess(
    "We draw 10,000 resamples, and take the mean of each. Where will those means pile up?",
    1,
    "A resample knows only our callers. The heap's width is news to us, but its place is not.",
    choices=["Around the true mean", "Around our own sample's mean", "Half-way between the two"],
)
MISSES = Guess(
    "The middle 95% of such a heap is an interval. Of 100 samples, how many will miss the truth?",
    lambda view: race(view.found, view.value).missed(MEAN),
    "A sample without the rare long waits has a low mean and little spread, as do its resamples.",
    between=(0, 50), unit="of 100",
)  # fmt: skip
DRAW = Control("resample", range(1, 9), "Resample", start=1)
STEPS = [
    Step("One sample", one_sample, Control("skew", (0.5, 1, 1.5, 2, 3)), resample=True),
    Step("Out of the hat", partial(one_sample, resampled=True), DRAW, summary=True),
    Step("Resample after resample", heap, lesson.pile_up("Resamples"), CENTRE, summary=True),
    Step("A hundred samples", hundred, SIZE, MISSES, summary=True),
    Step("Three intervals", coverage, SIZE, summary=True),
]
EXERCISES = [
    Exercise("How do the intervals fare on 10 symmetric waits?", verdict, {"n": 10, "skew": 0.1}),
    Exercise("And on 50 that are very skewed?", verdict, {"n": 50, "skew": 4}),
]
