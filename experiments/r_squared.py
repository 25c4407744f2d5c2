"""Does a higher R² mean a better model?

The truth is y = slope·x + noise of SD 1. R² compares the noise with the spread of y, so sampling a
wider range of x raises it, though the line and the noise are the same. Junk predictors, unrelated
to anything, raise it too: each soaks up a little of this sample's noise. Adjusted R² charges
exactly enough to cancel that on average, and forecasts of new data get worse. The pictures tell it
as days, with a temperature of 20 + 2·x °C and 200 + 20·y ice creams sold.
"""

import math
from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, count, option, percent

TOPIC, ORDER, REPS, TABLE = lesson.Topic.HOW_IT_WORKS, 4, 50_000, ("r2", "squared_error")
NOTE = lesson.Note(
    "R² is a mark for the model: the higher it is, the truer the model and its forecasts.",
    "R² says only how much of this sample's variation the fit absorbs. Choose more varied days and "
    "it rises. Add dice rolls and it rises again, since least squares can always give a die a "
    "weight of zero and so never does worse. Those weights fit noise that will not recur. Ask what "
    "R² would be with as many coefficients as days, and how the class would test such a model.",
)
NEW_ROWS = 10
SPARE_ROWS = 10  # with fewer, forecast errors are too heavy-tailed to average reliably
LOOKS = {
    "R²": {"color": plot.RED, "marker": "o"},
    "adjusted R²": {"color": plot.BLUE, "marker": "s"},
}


class Parameters(lesson.Parameters):
    n: int = option(30, "Rows in each sample.", label="Days", low=10, high=1000)
    junk: int = option(20, "The most junk predictors, up to n - 10.", label="Junk", low=0, high=100)
    slope: float = option(1.0, "The true slope of x.", label="True slope", low=-5, high=5)
    spread: tuple[float, ...] = option(
        (0.5, 1, 2, 3), "SDs of x. Beside junk, its SD is 1.", label="Spread", low=0.1, high=10
    )

    @property
    def most(self) -> int:
        """As many of the junk predictors as the rows allow."""
        return min(self.junk, self.n - SPARE_ROWS)

    @property
    def counts(self) -> list[int]:
        return sorted({self.most * step // 4 for step in range(5)})

    def design(self, junk: int = 0, spread: float = 1, score: Any = None) -> simlab.Design:
        model = simlab.LinearModel([0, self.slope] + [0] * junk, simlab.Gaussian(sd=spread))
        return simlab.Design(model, self.n, methods=(), score=score)

    def exact(self, junk: int = 0, spread: float = 1) -> dict[tuple[str, str], float]:
        r = self.slope * spread / math.hypot(self.slope * spread, 1)
        return {
            ("x alone", "r2"): theory.mean_r2(self.n, r),
            ("x alone", "slope"): self.slope,
            ("R²", "r2"): theory.mean_r2(self.n, r, 1 + junk),
            ("adjusted R²", "r2"): theory.mean_r2(self.n, r, predictors=0),  # whatever the junk
            ("fitted data", "squared_error"): (self.n - junk - 2) / self.n,
            ("new data", "squared_error"): theory.prediction_mse(self.n, 1 + junk),
        }


View = lesson.View[Parameters, simlab.Results]


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    def alone(r2: Any, coef: Any) -> dict[Any, Any]:
        return {("x alone", "r2"): r2, ("x alone", "slope"): coef[:, 1]}

    def padded(rng: simlab.Generator, junk: int) -> dict[Any, Any]:
        (y, x), (new_y, new_x) = (p.design(junk).model.draw(rng, n) for n in (p.n, NEW_ROWS))
        fit = simlab.ols(y, x, residuals=False)
        forecasts = fit.coef[:, :1] + np.einsum("rij,rj->ri", new_x, fit.coef[:, 1:])
        return {
            ("R²", "r2"): fit.r2,
            ("adjusted R²", "r2"): fit.adjusted_r2,
            ("fitted data", "squared_error"): fit.residual_ss / p.n,
            ("new data", "squared_error"): np.square(new_y - forecasts).mean(axis=-1),
        }

    results = simulate(padded, {"junk": p.counts}, theory=p.exact)
    return results + simulate(partial(p.design, score=alone), {"spread": p.spread}, theory=p.exact)


def with_junk(p: Parameters) -> str:
    """Say what the junk does on average, and whether the rows left room for all of it."""
    before, after = (p.exact(junk) for junk in (0, p.most))
    r2, error = ("R²", "r2"), ("new data", "squared_error")
    limit = f" (all that {p.n} rows allow)" * (p.most < p.junk)
    if not p.most:
        return f"With no junk{limit}, R² averages {after[r2]:.0%}"
    return (
        f"Adding {count(p.most, 'junk predictor')}{limit} takes the average R² from "
        f"{before[r2]:.0%} to {after[r2]:.0%}, and the squared error on new data from "
        f"{before[error]:.2f} to {after[error]:.2f}"
    )


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    adjusted = percent(results.value("adjusted R²", "r2", junk=p.most))
    spreads = " and ".join(
        f"{percent(results.value('x alone', 'r2', spread=spread))} when its SD is {spread:g}"
        for spread in sorted({min(p.spread), max(p.spread)})
    )
    return lesson.Message(
        with_junk(p),
        f"{with_junk(p)}. Adjusted R² averages {adjusted}. With x alone, R² is {spreads}.",
        [f"Each fit forecasts {NEW_ROWS} new rows. The true line's squared error would be 1."],
    )


def weather(axes: plot.Axes, view: View) -> str:
    p, widest, r2 = view.p, max(view.p.spread), {}
    for times, color in (view.value, plot.ORANGE), (1, plot.BLUE):
        y, x = p.design(spread=widest * times / 6).sample(view.seed)
        plot.sample(axes, 20 + 2 * x[:, 0], 200 + 20 * y, color, alpha=1)
        r2[color] = percent(float(simlab.ols(y, x).r2))
    (wide, narrow), ends = r2.values(), np.array([-3, 3])
    axes.set(xlim=20 + 2 * widest * ends, ylim=200 + 20 * math.hypot(p.slope * widest, 1) * ends)
    plot.line(axes, 200 - 200 * p.slope, 10 * p.slope)
    names = {f"varied days: R² {wide}": plot.ORANGE, f"mild days: R² {narrow}": plot.BLUE}
    plot.key(axes, names, side="right" if p.slope < 0 else "left")
    axes.set(xlabel="Temperature (°C)", ylabel="Ice creams sold")
    axes.set_title(f"Same line, same noise: R² is {narrow} or {wide}")
    return f"Days that vary {view.value} times as much take R² from {narrow} to {wide}."


def predict(view: View, junk: int, new: bool = False) -> tuple[Any, Any, float]:
    """Fit the first sample with this much junk. Return predictions, actual sales and the R²."""
    (y, x), later = (view.p.design(view.p.most).sample(view.seed, which) for which in (0, int(new)))
    fit = simlab.ols(200 + 20 * y, x[:, : 1 + junk])
    return fit.coef[0] + later.x[:, : 1 + junk] @ fit.coef[1:], 200 + 20 * later.y, float(fit.r2)


def sales(axes: plot.Axes, view: View, new: bool = False, asking: bool = False) -> str:
    p, junk = view.p, 0 if asking else view.value
    fits = [predict(view, added, new) for added in (0, junk)]
    reach, color = 70 * math.hypot(p.slope, 1.3), plot.GREEN if new else plot.RED
    plot.predictions(axes, *fits[1][:2], (200 - reach, 200 + reach), color, "sales")
    before, after = (f"{abs(a - b).mean():.0f}" if new else percent(r2) for a, b, r2 in fits)
    days, what = ("new days", "the error") if new else ("the days used to fit", "R²")
    change = f"adding {count(junk, 'random predictor')} takes {what} from {before} to"
    change = change if junk else f"with the temperature as the only predictor, {what} is"
    axes.set_title(f"On {days}, {change} {after}" + " ice creams" * new)
    limit = f" That is all that {p.n} days allow." * (junk == p.most < p.junk)
    miss = " The error is the average miss on new days, in ice creams." * new
    return f"The model has the temperature and {count(junk, 'dice roll')} a day.{limit}{miss}"


def adjusted(axes: plot.Axes, view: View) -> str:
    rows = [row for method in LOOKS for row in view.found.select(method, "r2")]
    plain, fair = (percent(view.found.value(method, "r2", junk=view.value)) for method in LOOKS)
    plot.room(axes, right=1.05)
    axes.set(ylim=(-0.05, 1), xlabel="Junk predictors", ylabel="Average over all samples")
    plot.percent_axis(axes)
    plot.curves(axes, rows, "junk", looks=LOOKS, exact=True)
    plot.highlight(axes, view.value)
    axes.set(xticks=view.p.counts, title=f"R² claims {plain}; adjusted R² stays at {fair}")
    return f"Adjusted R² charges for each predictor just what junk gains by luck. It stays {fair}."


WIDTH = Control("times", (2, 3, 4, 5, 6), "Times as varied")
JUNK = Control("added", lambda p: p.counts, "Junk predictors")
RISE = Guess(
    lambda view: f"Add {count(view.value, 'dice roll')} a day as predictors. What is R² now?",
    lambda view: predict(view, view.value)[2],
    "Each die matches a little of the noise by luck, and least squares takes all that it can get.",
    between=(0, 1), unit="%", picture=partial(sales, asking=True),
)  # fmt: skip
FORECAST = Guess(
    "Now forecast new days. What do the dice do to the forecasts?",
    lambda view: 2 if view.value else 1,
    "The dice were fitted to the old days' noise. On new days they only add noise of their own.",
    choices=["Improve them", "Nothing: they average out", "Make them worse"],
)
STEPS = [
    Step("Ice cream and weather", weather, WIDTH, summary=True, resample=True),
    Step("Adding dice rolls", sales, JUNK, RISE, summary=True),
    Step("New days", partial(sales, new=True), JUNK, FORECAST, summary=True),
    Step("Adjusted R²", adjusted, JUNK, summary=True),
]
EXERCISES = [
    Exercise(question, lambda view: f"{with_junk(view.p)}.", settings)
    for question, settings in [
        ("What is R² if the temperature has nothing to do with sales either?", {"slope": 0}),
        ("What do the 20 dice do when there are 300 days?", {"n": 300}),
    ]
]
