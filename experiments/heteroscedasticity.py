"""What goes wrong when the errors fan out?

The regressors are standard normal and redrawn each time, and the error's SD is exp(gamma·x1). The
target is the slope of x1. Least squares still gets it right on average, but the classical standard
error assumes one variance for every row. Robust errors (HC0 to HC4) drop that assumption; weighted
least squares uses the variances, which are either known (WLS) or estimated (WLS-estimated).
The pictures tell it as shops, with advertising of 30 + 10·x1 and sales of 200 + 10·y.
"""

from functools import partial

import numpy as np

import simlab
from simlab import lesson, plot
from simlab.lesson import Control, Exercise, Guess, Step, option

TOPIC, ORDER = lesson.Topic.INDEPENDENCE, 1
NOTE = lesson.Note(
    "If the errors fan out, the slope is wrong; and if the slope is right, so is its interval.",
    "Keep two questions apart: is the estimate right on average, and do we know how far off it "
    "may be? The big advertisers have the most pull on the line and also the most noise, so the "
    "slope swings more than the usual formula thinks. Robust errors leave the slope alone and "
    "mend only the width. Ask for other data in which the large cases are the noisy ones.",
)
REPS, TABLE = 100_000, ("coverage", "width")
SLOPE, LEVEL = 2.0, 0.95


class Parameters(lesson.Parameters):
    n: int = option(100, "Rows in each sample.", label="Shops", low=4, high=1_000_000)
    regressors: int = option(1, "Regressors; only the first affects y.", low=1, high=100)
    gamma: tuple[float, ...] = option(
        (0, 0.25, 0.5, 0.75, 1), "Growth of the error's SD with x1.", label="Fan", low=-5, high=5
    )
    se: tuple[str, ...] = option(
        ("classical", "HC0", "HC3", "WLS"),
        "The methods to compare.",
        label="Intervals",
        choices=(*lesson.STANDARD_ERRORS, "WLS", "WLS-estimated"),
    )

    def check(self) -> None:
        if self.n < self.regressors + 3:
            raise simlab.SimlabError(
                f"--n {self.n} is too small for {self.regressors} regressors and an intercept. "
                f"Use --n {self.regressors + 3} or more, or fewer --regressors."
            )
        if self.n * (self.regressors + 1) > 4_000_000:
            raise simlab.SimlabError(
                "The limit on --n times (--regressors + 1) is 4,000,000. Lower one of them."
            )

    @property
    def strongest(self) -> float:
        return max(self.gamma, key=abs)

    @property
    def heavy_tails(self) -> bool:
        """Whether a few wild slopes would swamp the average of any run."""
        return abs(self.strongest) > 1.5 or self.n < self.regressors + 5


View = lesson.View[Parameters, simlab.Results]


def design(p: Parameters, gamma: float) -> simlab.Design:
    model = simlab.LinearModel([1, SLOPE] + [0] * (p.regressors - 1), gamma=gamma)
    return simlab.Design(model, p.n, p.se, keep=10_000)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    return simulate(partial(design, p), {"gamma": p.gamma})


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    race = lesson.CoverageRace(results, p.se, LEVEL, gamma=p.strongest)
    setting = "When the errors fan out" if p.strongest else "With equal error variances"
    average = SLOPE + results.value(race.pair[0], "bias", gamma=p.strongest)
    evidence = f": its estimates average {lesson.number(average, '#.4g')} against a true {SLOPE:g}"
    notes = [lesson.describe_method(method, p.n) for method in p.se]
    if p.heavy_tails:
        evidence = ", though its tails are too heavy for an average to show it reliably"
        notes.append("The slope's tails are so heavy here that only shares have reliable MCSEs.")
    takeaway = f"{setting}, the slope is unbiased{evidence}. {race.verdict()}"
    return lesson.Message(f"{setting}, {race.headline()}", takeaway, notes)


def shops(axes: plot.Axes, view: View, residuals: bool = False) -> str:
    gamma, grid = view.value, np.linspace(0, 60, 100)
    y, x = design(view.p, gamma).sample(view.seed)
    x, y = 30 + 10 * x[:, 0], 200 + 10 * y
    # Batches of one reuse the run's kernels, where a single fit would compile its own.
    fit = simlab.ols(y[None], x[None, :, None])
    widest = design(view.p, max(view.p.strongest, 1, key=abs))
    middle = 0 * grid if residuals else 210 + SLOPE * (grid - 30)
    plot.room(axes, left=0.12)
    band = 20 * np.exp(gamma * (grid - 30) / 10)
    axes.fill_between(grid, middle - band, middle + band, color=plot.BLUE, alpha=0.1, linewidth=0)
    axes.plot(grid, middle, **plot.BENCHMARK)
    plot.sample(axes, x, fit.resid[0] if residuals else y, plot.BLUE)
    reach = 11 * np.abs(widest.fit(widest.samples(view.seed, 1)).resid).max() + 40 * (not residuals)
    axes.set(xlim=(0, 60), ylim=middle[50] + np.array([-reach, reach]))
    axes.set(xlabel="Advertising", ylabel="Residual" if residuals else "Sales")
    plot.dollar_axis(axes, "x", 1000)
    plot.dollar_axis(axes, "y", 1000)
    if residuals:
        axes.set_title("The residuals fan out" if gamma else "The residuals make an even band")
        return "A residual is what the line leaves over. The usual interval assumes an even band."
    plot.key(axes, {"dashed: the true line": plot.INK, "band: where 95% fall": plot.BLUE})
    who = "big" if gamma > 0 else "small"
    axes.set_title(f"Sales vary most for {who} advertisers" if gamma else "All shops vary alike")
    slope = fit.coef[0, 1]
    return f"Each $1 of advertising adds $2 of sales. {len(x):,} shops suggest ${slope:.2f}."


def race(view: View, gamma: float) -> lesson.CoverageRace:
    return lesson.CoverageRace(view.found, view.p.se, LEVEL, gamma=gamma)


def slopes(axes: plot.Axes, view: View) -> str:
    every = race(view, view.p.strongest).kept()[:, 1]
    shown, reach = every[: view.value], 1.3 * np.nanquantile(abs(every - SLOPE), 0.99)
    plot.pile(axes, shown, (SLOPE - reach, SLOPE + reach))
    plot.benchmark(axes, x=SLOPE, words="the true slope, 2")
    axes.set_xlabel("Slope: sales from $1 of advertising")
    average, samples = lesson.number(np.nanmean(shown), "#.3g"), lesson.count(len(shown), "sample")
    axes.set_title(f"{samples}: the slopes average {average}")
    return f"Each sample gives a slope. It is too steep in {np.sum(shown > SLOPE):,} of {samples}."


def misses(view: View) -> int:
    return race(view, view.value).missed(SLOPE)


def hundred(axes: plot.Axes, view: View, rival: bool = False) -> str:
    methods = race(view, view.value)
    cure = "Robust intervals allow each shop its own noise. " * methods.pair[-rival].startswith(
        "HC"
    )
    return cure + methods.hundred(axes, SLOPE, "Slope", rival=rival, reach=2.5)


def first_interval(axes: plot.Axes, view: View) -> str:
    return race(view, view.value).one(axes, SLOPE, "Slope", reach=2.5)


def coverage(axes: plot.Axes, view: View) -> str:
    methods = race(view, view.value)
    methods.curves(axes, "gamma")
    axes.set_xlabel("How wide the fan opens")
    return f"Over {view.found.reps:,} samples, {methods.headline()}."


def widths(view: View) -> str:
    say = "The {} interval covers {:.0%}, and is {:.2f} wide."
    found = ([name, *(view.found.value(name, part) for part in TABLE)] for name in view.p.se)
    return " ".join(say.format(*numbers) for numbers in found)


FANS = {0: "none", 0.125: "slight", 0.25: "mild", 0.5: "clear", 0.75: "wide", 1: "very wide"}
FAN = Control("gamma", FANS, start=lambda p: p.strongest)
EACH_FAN = Control(
    "gamma", lambda p: {fan: FANS.get(fan, "") for fan in sorted(p.gamma)}, start=FAN.start
)
BIASED = Guess(
    "With errors like these, is the fitted slope still right on average?",
    2,
    "A wild point is as likely to fall above the line as below it, so its pulls cancel out.",
    choices=["No, it is too steep", "No, it is too flat", "Yes, it is right on average"],
)
MISSES = Guess(
    "Take 100 samples, each with its usual 95% interval. How many will miss the true slope?",
    misses,
    "The usual formula pools the noise of all shops, but the slope rests on the most extreme ones.",
    between=(0, 70), unit="of 100", picture=first_interval,
)  # fmt: skip
STEPS = [
    Step("One sample of shops", shops, FAN, resample=True),
    Step("Its residual plot", partial(shops, residuals=True), FAN, summary=True, resample=True),
    Step("Sample after sample", slopes, lesson.pile_up(), BIASED),
    Step("A hundred intervals", hundred, FAN, MISSES, summary=True, resample=True),
    Step("The same hundred again", partial(hundred, rival=True), FAN, summary=True, resample=True),
    Step("As the fan opens", coverage, EACH_FAN, summary=True),
]
MANY = {"n": 2000, "gamma": 1, "se": "classical,HC3"}
FEW = {"n": 15, "gamma": 1, "se": "HC0,HC1,HC2,HC3,HC4"}
EXERCISES = [
    Exercise("How often does each interval cover with 2,000 shops?", widths, MANY),
    Exercise("With 15 shops, which robust interval covers best, and at what width?", widths, FEW),
]
