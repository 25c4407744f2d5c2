"""Does a large sample make non-normal errors harmless?

The errors have an SD of 1, and are normal, skewed (a shifted gamma) or heavy-tailed (Student's t).
A slope averages many errors, so the central limit theorem repairs its interval as n grows. A new
observation has just one error, and nothing averages it: the prediction interval keeps the normal's
shape however large the sample. The pictures tell it as deliveries of x km in 15 + 5·y minutes.
"""

import math
from functools import partial
from itertools import product
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot
from simlab.lesson import Control, Exercise, Guess, Step, option

TOPIC, ORDER, REPS, TABLE = lesson.Topic.NORMALITY, 4, 80_000, ("above_95", "below_95")
NOTE = lesson.Note(
    "With enough data, the central limit theorem makes the errors' shape harmless.",
    "Ask how many errors go into each answer. A slope blends them all, so it turns normal. The "
    "next delivery has one error of its own, and no amount of past data changes its shape. Its "
    "misses may total 5% and still all fall on one side. Ask which side a customer cares about.",
)
SLOPE, LEVELS, KINDS = 1.0, (95, 99), ("skewed", "heavy-tailed")
LOOKS = {"above": {"color": plot.RED, "marker": "^"}, "below": {"color": plot.GREEN, "marker": "v"}}
NAMES = {"slope": ("too flat", "too steep"), "prediction": ("late", "early")}
WHAT = {"slope": "slope intervals", "prediction": "delivery windows"}


class Parameters(lesson.Parameters):
    n: tuple[int, ...] = option((10, 30, 100, 500), "Sample size.", label="Size", low=4, high=10**5)
    skew: float = option(2.0, "Skewness; 2 is the exponential.", label="Skew", low=-4, high=4)
    df: float = option(5.0, "Heavy tails' degrees of freedom.", label="Tails", low=2.5, high=1000)
    regressor: str = option("even", "How x is spread.", label="Trips", choices=("even", "skewed"))

    def x_at(self, share: Any) -> Any:
        return 5 * share if self.regressor == "even" else -np.log1p(-share)

    def errors(self, kind: str, rng: simlab.Generator, size: int) -> Any:
        if kind == "heavy-tailed":
            return simlab.StudentT(self.df, sd=1)(rng, size)
        if kind == "normal" or abs(self.skew) < 1e-4:
            return rng.normal(size)
        shape = simlab.Exponential() if abs(self.skew) == 2 else simlab.ChiSquare(8 / self.skew**2)
        return shape.centred(rng, size) / math.copysign(shape.moments[1], self.skew)


View = lesson.View[Parameters, simlab.Results]


def design(p: Parameters, errors: str, n: int) -> simlab.Design:
    def misses(fit: simlab.Fit, rng: simlab.Generator) -> dict[Any, Any]:
        new_x, out = p.x_at(rng.uniform(1)), {}
        new_y = (1 + SLOPE * new_x + p.errors(errors, rng, 1))[:, 0]
        for level in LEVELS:
            slope = fit.estimate(1, level=level / 100)
            new = fit.predict([new_x], level=level / 100, new=True)[:, 0]
            for name, interval, truth in ("slope", slope, SLOPE), ("prediction", new, new_y):
                above, below = truth > interval.high, truth < interval.low
                out[name, f"above_{level}"], out[name, f"below_{level}"] = above, below
                out[name, f"missed_{level}"] = above | below
        return out

    x = p.x_at((np.arange(n)[:, None] + 0.5) / n)
    model = simlab.LinearModel((1, SLOPE), x, partial(p.errors, errors))
    return simlab.Design(model, methods=(), score=misses)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    def exact(errors: str, n: int) -> dict[tuple[str, str], float]:
        normal = errors == "normal" or (errors == "skewed" and not p.skew)
        return {
            (name, f"{side}_{level}"): (100 - level) / (100 if side == "missed" else 200)
            for name, side, level in product(NAMES, (*LOOKS, "missed"), LEVELS * normal)
        }

    cases = [("normal", min(p.n)), *product(KINDS, sorted(p.n))]  # one size will do as a control
    return simulate(partial(design, p), [{"errors": e, "n": n} for e, n in cases], theory=exact)


def sides(results: simlab.Results, name: str, n: int, case: str = "skewed 95") -> str:
    errors, level = case.split()
    above, below = (results.best(name, f"{side}_{level}", errors=errors, n=n) for side in LOOKS)
    return f"{above:.1%} above and {below:.1%} below"


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    slope, new = (sides(results, name, max(p.n)) for name in NAMES)
    setting = f"With {'skewed' if p.skew else 'normal'} errors and n = {max(p.n):,}"
    title = f"{setting}, a 95% slope interval's misses are {slope}; a prediction's are {new}"
    heavy = sides(results, "prediction", max(p.n), "heavy-tailed 99")
    takeaway = f"{title}. With heavy tails, a 99% prediction's are {heavy}, against 0.5% each."
    return lesson.Message(title, takeaway, ["above, below: the side on which the truth falls."])


def deliveries(axes: plot.Axes, view: View, n: int) -> tuple[Any, Any]:
    y, x = design(view.p, "skewed", n).sample(view.seed)
    plot.sample(axes, km := x[:, 0], minutes := 15 + 5 * y, plot.BLUE)
    axes.set(xlim=(0, view.p.x_at(0.999)), ylim=(5, 70), xlabel="Distance (km)", ylabel="Minutes")
    plot.line(axes, 20, 5 * SLOPE)
    return km, minutes


def one_week(axes: plot.Axes, view: View) -> str:
    km, minutes = deliveries(axes, view, 150)
    odd = "slow" if view.p.skew > 0 else "quick"
    axes.set_title(f"Skew: a few pizzas are very {odd}" if view.p.skew else "No skew: an even band")
    return f"Of 150 pizzas, {np.sum(minutes < 20 + 5 * km)} beat the dashed line, the true average."


def window(axes: plot.Axes, view: View) -> str:
    km, minutes = deliveries(axes, view, view.value)
    band = simlab.ols(minutes, km).predict([km], new=True)
    axes.fill_between(km, band.low, band.high, color=plot.BLUE, alpha=0.12, linewidth=0)
    late, early = minutes > band.high, minutes < band.low
    for out, look in zip((late, early), LOOKS.values(), strict=True):
        axes.plot(km[out], minutes[out], look["marker"], color=look["color"])
    axes.set_title(f"Outside the 95% window: {late.sum():,} late, {early.sum():,} early")
    return f"The window is the prediction interval. It should leave {len(km) / 40:,g} on each side."


def verdict(name: str, case: str, view: View) -> str:
    return f"At n = {(n := max(view.p.n)):,}, the misses are {sides(view.found, name, n, case)}."


def tails(name: str, axes: plot.Axes, view: View) -> str:
    (errors, level), n = view.value.split(), max(view.p.n)
    looks = {f"{side}_{level}": look for side, look in LOOKS.items()}
    last = [view.found.best(name, measure, errors=errors, n=n) for measure in looks]
    names = dict(zip(looks, map("{:.1%}\n{}".format, last, NAMES[name]), strict=True))
    rows = [row for measure in looks for row in view.found.select(name, measure, errors=errors)]
    plot.room(axes, right=0.9)
    plot.log_axis(axes, "x", view.p.n)
    plot.percent_axis(axes)
    top, promise = max(0.08, 1.1 * plot.highest(rows)), (100 - int(level)) / 200
    axes.set(ylim=(0, top), xlabel="Deliveries in the sample", ylabel="Intervals that miss")
    plot.curves(axes, rows, "n", by="measure", looks=looks, names=names, promise=promise)
    fate = f"mostly {NAMES[name][np.argmax(last)]}" if max(last) > 2 * min(last) else "both ways"
    fate = "as often as promised" if np.allclose(last, promise, rtol=0.25) else fate
    axes.set_title(f"{errors.capitalize()} errors, {n:,} trips: {WHAT[name]} miss {fate}")
    return verdict(name, view.value, view)


CASES = {f"{errors} {level}": f"{errors}, {level}%" for errors, level in product(KINDS, LEVELS)}
CASE = Control("case", CASES, "Errors and interval", start="skewed 95")
SKEW, SIZE = Control("skew", (0, 0.5, 1, 2, 3, 4)), Control("n", (30, 100, 200, 500, 1000, 2000))
MISSES = Guess(
    "The usual 95% interval for the minutes per km assumes normal errors. How often does it miss?",
    lambda view: view.found.best("slope", "missed_95", errors="skewed", n=max(view.p.n)),
    "A slope blends every delivery's error, and a blend of many errors is nearly normal.",
    between=(0, 0.4), unit="%", decimals=1,
)  # fmt: skip
SIDE = Guess(
    "Each customer is given a 95% window for their own delivery. Which way does it miss?",
    lambda view: int(1 + np.sign(view.p.skew)),
    "One delivery has one error, which keeps its shape. The window is symmetric all the same.",
    choices=["Mostly early", "Early and late alike", "Mostly late"], picture=one_week,
)  # fmt: skip
STEPS = [
    Step("Pizza deliveries", one_week, SKEW, summary=True, resample=True),
    Step("The minutes per km", partial(tails, "slope"), CASE, MISSES, summary=True),
    Step("A promise to the customer", window, SIZE, SIDE, summary=True, resample=True),
    Step("More and more deliveries", partial(tails, "prediction"), CASE, summary=True),
]
HEAVY = partial(verdict, "prediction", "heavy-tailed 99"), {"n": 100}
UNEVEN = partial(verdict, "slope", "skewed 95"), {"n": 20, "regressor": "skewed"}
EXERCISES = [
    Exercise("With heavy-tailed errors, how often does a 99% window miss on each side?", *HEAVY),
    Exercise("If a few of 20 trips are far longer, how does the slope's interval miss?", *UNEVEN),
]
