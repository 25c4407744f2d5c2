"""Does random error in a measurement just average out?

The true x is standard normal, and the same noise is added either to x or to y. Noise in y joins
the error term, so the slope stays unbiased and its interval widens to match. Noise in x spreads the
points sideways and flattens the line: the slope is multiplied by the reliability, the share of the
measured x's variance that is real. No sample is large enough to undo that.
The pictures tell it as households: x is income and y is spending, in thousands above $5,000.
"""

from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import Gaussian, lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, number, option

TOPIC, ORDER, REPS, TABLE = lesson.Topic.THE_MODEL, 4, 100_000, ("bias", "coverage", "width")
NOTE = lesson.Note(
    "Errors that are as often up as down cancel out, whichever variable they are in.",
    "Look at those who report the highest incomes: many have overstated them, and spend like the "
    "middling households that they are. The low end is the mirror image, so the line flattens. "
    "Better measurement cures this, and more data cannot. Ask which surveys rely on memory.",
)
IN_X, IN_Y, ERROR_SD = "noise in x", "noise in y", 0.5
LOOKS = {IN_X: {"color": plot.RED}, IN_Y: {"color": plot.BLUE}}
NAMES = {IN_X: "Errors in income", IN_Y: "Errors in spending"}


class Parameters(lesson.Parameters):
    n: int = option(50, "Rows in each sample.", label="Households", low=10, high=100_000)
    slope: float = option(1.0, "The true slope.", label="True slope", low=-5, high=5)
    noise_sd: tuple[float, ...] = option(
        (0, 0.25, 0.5, 0.75, 1), "SDs of the noise; x has SD 1.", label="Errors", low=0, high=10
    )


View = lesson.View[Parameters, simlab.Results]


def reported(sample: Any, noise_sd: float) -> dict[str, tuple[Any, Any]]:
    """Return y and x as they are, and with each household's mistake in one or the other."""
    y, x, noise = sample.y, sample.x[..., 0], noise_sd * sample.x[..., 1]
    return {"true": (y, x), IN_X: (y, x + noise), IN_Y: (y + noise, x)}


def design(p: Parameters, noise_sd: float) -> simlab.Design:
    def fit_reports(sample: Any) -> dict[Any, Any]:
        data, out = reported(sample, noise_sd), dict[Any, Any]()
        for method in LOOKS:
            y, x = data[method]
            slope = simlab.ols(y, [x], residuals=False).estimate(1, p.slope)
            out |= {method: slope, (method, "first"): simlab.Keep(slope, 10_000)}
        return out

    household = {"income": Gaussian(), "mistake": Gaussian()}
    spending = simlab.LinearModel({"income": p.slope}, household, Gaussian(sd=ERROR_SD))
    return simlab.Design(spending, p.n, methods=(), score=fit_reports)


def exact(p: Parameters, noise_sd: float) -> dict[tuple[str, str], float]:
    reliability = 1 / (1 + noise_sd**2)
    unexplained = np.hypot(ERROR_SD, p.slope * np.sqrt(1 - reliability))
    in_x = theory.Slope(reliability * p.slope, unexplained * np.sqrt(reliability), p.n - 2)
    in_y = theory.Slope(p.slope, np.hypot(ERROR_SD, noise_sd), p.n - 2)
    return in_x.measures(IN_X, p.slope) | in_y.measures(IN_Y, p.slope)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    grid = {"noise_sd": sorted({0.0, *p.noise_sd})}
    return simulate(partial(design, p), grid, theory=partial(exact, p))


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    noise_sd, true = max(p.noise_sd), number(p.slope)
    shrunk, wider = number(p.slope / (1 + noise_sd**2)), np.hypot(1, noise_sd / ERROR_SD)
    title = f"Noise in x (income) shrinks a slope of {true} to {shrunk}"
    title = title if p.slope else "With a true slope of 0, noise in x has nothing to shrink"
    title += f"; the same noise in y (spending) only widens the interval, {wider:.1f} times"
    title = title if noise_sd else f"With no measurement error, the slope aims at the true {true}"
    covered = [lesson.percent(results.value(name, "coverage", noise_sd=noise_sd)) for name in LOOKS]
    verdict = "95% intervals cover the truth {} of the time with noise in x, and {} with it in y."
    reliability = f"The reliability of x is {1 / (1 + noise_sd**2):.0%}."
    return lesson.Message(title, f"{title}. {reliability} {verdict.format(*covered)}")


def households(axes: plot.Axes, view: View, method: str = IN_Y) -> str:
    sample, color = design(view.p, view.value).sample(view.seed), LOOKS[method]["color"]
    data = reported(sample, view.value)
    (true_y, true_x), (y, x) = (5 + np.array(data[name]) for name in ("true", method))
    fit, across, up = simlab.ols(y, x).coef, max(5, 3 * view.value), 3 * abs(view.p.slope) + 2
    axes.plot([true_x[:200], x[:200]], [true_y[:200], y[:200]], plot.PALE, linewidth=1.5, zorder=0)
    plot.sample(axes, x, y, color)
    axes.set(xlim=(5 - across, 5 + across), ylim=(5 - up, 5 + up))
    axes.set(xlabel="Monthly income, $1,000s", ylabel="Monthly spending, $1,000s")
    plot.line(axes, *fit, color=color, linewidth=3)
    plot.line(axes, 5 - 5 * view.p.slope, view.p.slope)
    plot.key(axes, {f"slope {number(fit[1])}": color, f"truth {number(view.p.slope)}": plot.INK})
    if not view.value:
        axes.set_title("Nobody misreports")
        return "Each dot is a household, and gives its true income and spending."
    plot.label(axes, "grey stick: a reporting error", 5 + across, 5 - up, plot.GREY, at=(-1, 5))
    effect = "flatten the line" if method == IN_X and view.p.slope else "tilt the line only by luck"
    axes.set_title(f"{NAMES[method]} {effect}")
    return f"Each dot is a household, whose answer is off by about ${1000 * view.value:,.0f}."


def slopes(axes: plot.Axes, view: View) -> str:
    noise_sd, truth = max(view.p.noise_sd), view.p.slope
    every = np.array([view.found.kept((name, "first"), noise_sd=noise_sd)[:, 1] for name in LOOKS])
    shown, reach = every[:, : view.value], 1.05 * abs(every - truth).max()
    colors = np.repeat([plot.RED, plot.BLUE], shown.shape[1])
    plot.pile(axes, shown.ravel(), (truth - reach, truth + reach), colors, newest=False)
    plot.key(axes, {NAMES[name].lower(): look["color"] for name, look in LOOKS.items()})
    plot.benchmark(axes, x=truth, words="the truth")
    title = "Only errors in income bias the slope" if noise_sd * truth else "Neither is biased"
    axes.set(xlabel="Slope: spending from $1 of income", title=title)
    in_x, in_y = map(number, shown.mean(axis=1))
    return f"So far the slopes average {in_x} with errors in income, and {in_y} in spending."


def hundred(axes: plot.Axes, view: View) -> str:
    slope, truth = design(view.p, max(view.p.noise_sd))(view.rng(100))[IN_X], view.p.slope
    kept = {IN_X: np.c_[slope.low, slope.value, slope.high]}
    title = f"{view.p.n:,} households: {{missed}} of {{count}} intervals miss"
    plot.intervals([axes], kept, truth, "Slope, with errors in income", looks=LOOKS, title=title)
    axes.set_ylim(truth - abs(truth) - 0.2, truth + abs(truth) + 0.2)
    plot.key(axes, {"dashed: the truth": plot.INK})
    return f"Each stroke is a 95% interval. The slopes average {number(slope.value.mean())}."


def long_run(view: View, *more: View) -> str:
    known = exact(view.p, max(view.p.noise_sd))
    slope, covered = view.p.slope + known[IN_X, "bias"], known[IN_X, "coverage"]
    said = f"With {view.p.n:,} households the slope averages {slope:.2f}"
    return " ".join([f"{said}, and {covered:.0%} of intervals cover.", *map(long_run, more)])


SDS = {0: "none"} | {sd: f"about ${1000 * sd:,.0f}" for sd in (0.25, 0.5, 0.75, 1, 1.25, 1.5)}
NOISE = Control("noise_sd", SDS, start=lambda p: max(p.noise_sd))
FLATTER = Guess(
    "Now the same errors are in income instead. What happens to the line, on average?",
    lambda view: int(bool(view.value and view.p.slope)),
    "Many who report an extreme income have an ordinary one, and so have ordinary spending. The "
    "slope is multiplied by the reliability: the share of reported income's variance that is real.",
    choices=["Nothing: the errors cancel", "It gets flatter", "It gets steeper"],
)
STEPS = [
    Step("Spending is misreported", households, NOISE, summary=True, resample=True),
    Step("Income is misreported", partial(households, method=IN_X), NOISE, FLATTER, summary=True),
    Step("Survey after survey", slopes, lesson.pile_up("Surveys"), summary=True),
    Step("More data", hundred, Control("n", (10, 30, 100, 300, 1000), start=300), summary=True),
]
SMALL = [{"noise_sd": 0.3, "n": n} for n in (50, 1000)]
EXERCISES = [
    Exercise("What if incomes are off by about $2,000?", long_run, {"noise_sd": 2}),
    Exercise("With errors of $300, is a survey of 50 or of 1,000 safer?", long_run, *SMALL),
]
