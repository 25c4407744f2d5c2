"""How much can one odd point move a line?

One point is shifted off a line of slope 1, among others whose x and errors have SD 1. Its pull is
the change in the slope when it joins them, and averages shift × distance / (n + distance²). So a
large residual needs leverage, a far-out x, to tilt the line, and a larger sample holds the line
steadier. Cook's distance combines residual and leverage; a common rule flags values above 1.
The pictures tell it as taxi trips, of 20 + 5·x minutes and with fares of 25 + 5·y dollars.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

import simlab
from simlab import lesson, plot
from simlab.lesson import Control, Exercise, Guess, Step, number, option

TOPIC, ORDER, REPS, TABLE = lesson.Topic.THE_MODEL, 5, 40_000, ("pull", "cooks_distance")
NOTE = lesson.Note(
    "The point furthest from the line is the one that moves it most.",
    "The line is a seesaw that balances on the average trip. Push at the pivot and it only lifts; "
    "push at the far end and it tilts. A far-out point can drag the line so close that its own "
    "residual looks small. So plot the data, and find out why a point is odd before dropping it.",
)
METHOD = "outlier"


class Parameters(lesson.Parameters):
    n: tuple[int, ...] = option(
        (20, 50, 100, 200, 500), "Points, counting the outlier.", label="Trips", low=6, high=10_000
    )
    distance: float = option(4.0, "Its x, in SDs from the mean.", label="Odd trip", low=0, high=20)
    shift: float = option(6.0, "SDs above the line.", label="Overcharge", low=-30, high=30)

    @property
    def worst(self) -> dict[str, Any]:
        """The condition that the others vary from: the fewest points, and the outlier in full."""
        return {"n": min(self.n), "distance": self.distance, "shift": self.shift}


View = lesson.View[Parameters, simlab.Results]


class Outlier(NamedTuple):
    """One of `n` points in a simple regression with standard normal errors.

    The others have fixed x, of mean 0 and mean square 1. This one is at x = `distance`, and its
    error has mean `shift`.
    """

    n: int
    distance: float
    shift: float

    @property
    def leverage(self) -> float:
        return (1 + self.distance**2) / (self.n + self.distance**2)

    @property
    def pull(self) -> float:
        """The mean change in the slope when the point is added."""
        return self.shift * self.distance / (self.n + self.distance**2)

    @property
    def mean_cooks_distance(self) -> float:
        # The point's share of the residual sum of squares is a Poisson mixture of betas.
        rate = self.shift**2 * (1 - self.leverage) / 2
        j = np.arange(rate + 12 * math.sqrt(rate) + 30)
        chances = np.exp(special.xlogy(j, rate) - rate - special.gammaln(j + 1))
        share = chances @ ((1 + 2 * j) / (self.n - 2 + 2 * j))
        return float(share * (self.n - 2) * self.leverage / (2 * (1 - self.leverage)))


def design(n: int, distance: float, shift: float) -> simlab.Design:
    others = np.linspace(-1, 1, n - 1)
    x = np.append(others / others.std(), distance)

    def score(fit: simlab.Fit, sample: Any) -> dict[Any, Any]:
        without = simlab.ols(sample.y[:, :-1], x[:-1], residuals=False)
        pull = fit.coef[:, 1] - without.coef[:, 1]
        return {(METHOD, "pull"): pull, (METHOD, "cooks_distance"): fit.cooks_distance[:, -1]}

    model = simlab.LinearModel((0, 1, shift), {"x": x, "last": np.arange(n) == n - 1})
    return simlab.Design(model, methods=(), terms=["intercept", "x"], score=score)


def exact(n: int, distance: float, shift: float) -> dict[tuple[str, str], float]:
    point = Outlier(n, distance, shift)
    return {(METHOD, "pull"): point.pull, (METHOD, "cooks_distance"): point.mean_cooks_distance}


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    distances, shifts = np.unique(np.linspace(0, p.distance, 5)), [p.shift, p.shift / 2, 0.0]
    grid = [p.worst | {"distance": x, "shift": y} for x in distances for y in dict.fromkeys(shifts)]
    return simulate(design, grid + [p.worst | {"n": n} for n in sorted(p.n)[1:]], theory=exact)


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    def say(measure: str, **change: float) -> str:
        return number(results.value(METHOD, measure, **p.worst | change))

    cook = f"Its Cook's distance averages {say('cooks_distance')}"
    if p.shift == 0 or p.distance == 0:
        point = "A point that follows the line" if p.shift == 0 else "An outlier at the mean of x"
        title = f"{point} does not bias the slope: its pull averages {say('pull')}"
        return lesson.Message(title, f"{title}. {cook}.")
    title = (
        f"A point {abs(p.shift):g} SDs off the line has no pull at the mean of x, but "
        f"{p.distance:g} SDs out it moves the slope by {say('pull')} among {min(p.n):,} points"
    )
    centre = say("cooks_distance", distance=0)
    return lesson.Message(title, f"{title}. {cook}, against {centre} at the centre.")


def trips(view: View, **change: Any) -> tuple[Any, Any]:
    """Return minutes and fares, with chance taken out: all but the last fit the true line."""
    plan = design(**view.p.worst | change)
    y, x = plan.sample(view.seed)
    errors = np.append(simlab.ols(y[:-1], x[:-1, 0]).resid, 0)
    return 20 + 5 * x[:, 0], 25 + 5 * (plan.model.mean(x) + errors)


def meter(axes: plot.Axes, view: View, points: dict[str, Any], fitted: bool = True) -> list[float]:
    """Draw the fair fares, and each named odd one with its fit. Return those fits' slopes."""
    x, y = np.concatenate([*points.values()], axis=1)
    minutes, fares = trips(view)
    plot.sample(axes, minutes[:-1], fares[:-1], zorder=3)
    axes.set_xlim(5, max(55, x.max() + 5))
    axes.set_ylim(min(0, 1.3 * y.min()), max(100, 1.17 * y.max()))
    axes.set(xlabel="Length of the trip, minutes", ylabel="Fare, $")
    plot.line(axes, 5, 1)
    plot.key(axes, {"dashed: the true $1 a minute": plot.INK})
    slopes: list[float] = []
    for (name, (x, y)), color in zip(points.items(), (plot.RED, plot.BLUE), strict=False):
        axes.plot([x[-1]] * 2, [5 + x[-1], y[-1]], "o:", color=color, markevery=[1], markersize=12)
        plot.label(axes, name, x[-1], y[-1], color, at=(-10 if slopes else 10, 0), size=17)
        intercept, slope = simlab.ols(y, x).coef
        plot.line(axes, intercept, slope, color=color, linewidth=3, visible=fitted)
        slopes.append(slope)
    return slopes


def two_fares(axes: plot.Axes, view: View, fitted: bool = False) -> str:
    shift, tilts = view.p.shift, view.p.shift and view.p.distance
    points = {"B": trips(view), "A": trips(view, distance=0, shift=1.5 * shift)}
    b, a = map(number, meter(axes, view, points, fitted))
    if fitted:
        axes.set_title("B tilts the line; A only shifts it" if tilts else "Neither tilts the line")
        return f"Fitted to the grey fares and A, the slope is {a}. With B instead, it is {b}."
    axes.set_title("Fare A is further off the line than B" if shift else "Every fare is fair")
    return f"A is ${7.5 * abs(shift):g} from the fair fare, and B is ${5 * abs(shift):g} from it."


def one_fare(axes: plot.Axes, view: View) -> str:
    x, y = trips(view)
    (slope,), fit = meter(axes, view, {"": (x, y)}), simlab.ols(y, x)
    axes.set_title(f"One fare in {len(x):,} takes the slope from 1 to {number(slope)}")
    residual, cook = number(fit.resid[-1], 0), fit.cooks_distance[-1]
    return f"Its residual is {residual} dollars, and its Cook's distance is {cook:.1f}."


def pulls(axes: plot.Axes, view: View) -> str:
    point = {"distance": view.p.distance, "shift": view.p.shift}
    plot.log_axis(axes, "x", view.p.n)
    axes.update_datalim([(1, 0), (1, math.copysign(0.1, view.p.shift))], updatex=False)
    rows, looks = view.found.select(METHOD, "pull", **point), {METHOD: {"color": plot.RED}}
    plot.curves(axes, rows, "n", names={METHOD: ""}, looks=looks, exact=exact)
    plot.highlight(axes, view.value)
    axes.set(xlabel="Trips in the sample", ylabel="The odd fare's pull on the slope")
    pull = number(view.found.value(METHOD, "pull", n=view.value, **point))
    axes.set_title("The more trips, the less one fare can pull")
    return f"Among {view.value:,} trips it moves the slope by {pull}. The dashed curve is exact."


def anscombe(axes: plot.Axes, view: View) -> str:
    x, y = (simlab.dataset("anscombe")[f"{name}{view.value}"] for name in "xy")
    fit, cause = simlab.ols(y, x), ("A fair cloud", "A curve", "An outlier", "One point alone")
    plot.sample(axes, x, y, plot.BLUE, s=90)
    axes.set(xlim=(2, 20), ylim=(2, 14), xlabel=f"x in Anscombe's set {view.value}", ylabel="y")
    plot.line(axes, *fit.coef, color=plot.RED, linewidth=3)
    axes.set_title(f"{cause[view.value - 1]} gives a slope of {fit.coef[1]:.2f}")
    return f"All four of Anscombe's sets (1973) give the same line, and an R² of {fit.r2:.2f}."


def influence(*views: View) -> str:
    return " ".join(
        f"At {20 + 5 * point.distance:g} minutes among {point.n} trips, the pull averages "
        f"{point.pull:.3f} and Cook's distance {point.mean_cooks_distance:.1f}."
        for point in (Outlier(**view.p.worst) for view in views)
    )


SHIFT = Control("shift", {sds: f"{number(5 * sds, 0)} dollars" for sds in range(-2, 9, 2)})
PLACE = Control("distance", {sds: f"{20 + 5 * sds} minutes" for sds in range(7)}, "B's trip")
WHICH = Guess(
    "We fit a line to the grey fares and one odd one. Which changes its slope more?",
    lambda view: 1 if view.p.shift and view.p.distance else 2,
    "The line is a seesaw that balances on the average trip, and A pushes right on the pivot.",
    choices=["A, which is further from the line", "B, on the longer trip", "Both the same"],
)
SIZE = Control("n", lambda p: sorted(p.n), start=lambda p: max(p.n))
STEPS = [
    Step("Two odd fares", two_fares, SHIFT),
    Step("A line for each", partial(two_fares, fitted=True), PLACE, WHICH, summary=True),
    Step("Move it yourself", one_fare, SHIFT, summary=True, drag=lesson.Drag("point", trips)),
    Step("More and more trips", pulls, SIZE, summary=True),
    Step("Four famous data sets", anscombe, Control("set", range(1, 5), "Data set"), summary=True),
]
EXERCISES = [
    Exercise("What changes if the odd trip takes two hours?", influence, {}, {"distance": 20}),
    Exercise("Do 500 trips keep the odd fare's pull under 0.05?", influence, {"n": 500}),
]
