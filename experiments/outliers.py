"""Is the point furthest from the line the one that moves it most?

One point is shifted off a line of slope 1, among others whose x and errors have SD 1. Its pull is
the change in the slope when it joins them, and averages shift × distance / (n + distance²). So a
large residual needs leverage, a far-out x, to tilt the line, and a larger sample holds the line
steadier. Cook's distance combines residual and leverage; a common rule flags values above 1.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

import simlab
from simlab import lesson, plot
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER = lesson.Topic.THE_MODEL, 5
EXERCISES = (
    "Run `--distance 20`. Where does the pull peak, and why does Cook's distance keep rising?",
    "How many points keep the default outlier's pull under 0.05? Work it out, then try `--n`.",
)
REPS, TABLE = 40_000, ("pull", "cooks_distance")
SLOPE, METHOD = 1.0, "outlier"
LOOKS = [
    {"color": plot.RED, "marker": "o"},
    {"color": plot.ORANGE, "marker": "^"},
    {"color": plot.BLUE, "marker": "s"},
]


class Parameters(lesson.Parameters):
    n: tuple[int, ...] = option(
        (20, 50, 100, 200, 500), "Points, counting the outlier.", low=6, high=10_000
    )
    distance: float = option(4.0, "The outlier's x, in SDs from the others' mean.", low=0, high=20)
    shift: float = option(6.0, "How far it is above the line, in error SDs.", low=-30, high=30)

    @property
    def worst(self) -> dict[str, Any]:
        """The condition that the others vary from: the fewest points, and the outlier in full."""
        return {"n": min(self.n), "distance": self.distance, "shift": self.shift}

    @property
    def shifts(self) -> list[float]:
        return [self.shift, self.shift / 2, 0.0] if self.shift else [0.0]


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


class Sample(NamedTuple):
    x: Any  # the outlier comes first
    y: Any
    fit: simlab.Fit
    without: simlab.Fit


class Findings(NamedTuple):
    results: simlab.Results
    central: Sample  # for the picture, with the outlier at the mean of x
    far: Sample


def sample(errors: Any, distance: float, shift: float) -> Sample:
    others = np.linspace(-1, 1, errors.shape[-1] - 1)
    x = np.append(distance, others / others.std())
    y = SLOPE * x + errors
    y[..., 0] += shift
    return Sample(x, y, simlab.ols(y, x), simlab.ols(y[..., 1:], x[1:], residuals=False))


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    def trial(rng: simlab.Generator, n: int, distance: float, shift: float) -> dict[Any, Any]:
        _, _, fit, without = sample(rng.normal(n), distance, shift)
        return {
            (METHOD, "pull"): fit.coef[:, 1] - without.coef[:, 1],
            (METHOD, "cooks_distance"): fit.cooks_distance[:, 0],
        }

    def exact(n: int, distance: float, shift: float) -> dict[tuple[str, str], float]:
        point = Outlier(n, distance, shift)
        return {(METHOD, "pull"): point.pull, (METHOD, "cooks_distance"): point.mean_cooks_distance}

    distances = np.unique(np.linspace(0, p.distance, 5))
    grid = [p.worst | {"distance": x, "shift": shift} for x in distances for shift in p.shifts]
    grid += [p.worst | {"n": n} for n in sorted(p.n)[1:]]
    results = simulate(trial, grid, theory=exact)
    errors = simlab.Generator(results.seed).normal(min(p.n))[0]
    # Chance is taken out of the picture: the others fit the true line, and the shift is exact.
    errors = np.append(0, simlab.ols(errors[1:], np.arange(len(errors) - 1)).resid)
    return Findings(results, sample(errors, 0, p.shift), sample(errors, p.distance, p.shift))


def explain(p: Parameters, found: Findings) -> lesson.Message:
    def say(measure: str, **change: float) -> str:
        return lesson.number(found.results.value(METHOD, measure, **p.worst | change))

    leverage = Outlier(**p.worst).leverage
    cook = (
        f"Among {min(p.n):,} points its leverage is {leverage:.2f}, and its Cook's distance "
        f"averages {say('cooks_distance')}"
    )
    if p.shift == 0 or p.distance == 0:
        point = "A point that follows the line" if p.shift == 0 else "An outlier at the mean of x"
        title = f"{point} does not bias the slope: its pull averages {say('pull')}"
        return lesson.Message(title, f"{title}. {cook}.")
    title = (
        f"A point {abs(p.shift):g} SDs off the line has no pull at the mean of x, but "
        f"{p.distance:g} SDs out it moves the slope by {say('pull')} among {min(p.n):,} points"
    )
    if len(p.n) > 1:
        title += f", and by {say('pull', n=max(p.n))} among {max(p.n):,}"
    return lesson.Message(
        title,
        f"{title}. {cook}, against {say('cooks_distance', distance=0)} at the centre and "
        f"{say('cooks_distance', shift=0)} if it follows the line.",
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    key = (
        f"n = {min(p.n):,} except at top right. Left: the red line fits all points; the grey "
        "ones are levelled to fit the true line. A shift is a height above it, in error SDs; pull "
        "is the change in slope. Dashed: the true line, and exact averages. Whiskers: ±1.96 "
        "Monte Carlo SEs."
    )
    central, far, by_place, by_size, cook = slide.panels(
        "ACD;BCE", widths=(1.1, 1.1, 1), right=1.1, key=key
    )
    _draw_sample(central, found.central, found, "At x = 0")
    _draw_sample(far, found.far, found, f"At x = {p.distance:.3g}")

    rows = found.results.select(None, "pull", n=min(p.n))
    by_place.set(ylabel="Average pull on the slope", title="Leverage and residual")
    floor = [(1, 0), (1, math.copysign(0.1, p.shift))]  # or mere noise would fill the panel
    by_place.update_datalim(floor, updatex=False)
    by_place.margins(y=0.1)
    by_place.set_xlim(np.array([-0.05, 1.45]) * (p.distance or 1))  # with room for the labels
    by_place.set_xticks(np.unique(np.linspace(0, p.distance, 3)))
    _draw_by_distance(by_place, p, rows, labelled=False)
    apart = abs(found.results.theory(METHOD, "pull", **p.worst)) > 0.015  # or labels would collide
    for row, look in zip(rows[-len(p.shifts) :], LOOKS, strict=False):
        if apart or row["condition"]["shift"] == p.shift:
            name = _name(row["condition"]["shift"])
            plot.label(by_place, name, p.distance, row["theory"] or 0, look["color"], at=(9, 0))

    plot.log_axis(by_size, "x", p.n)
    rows = found.results.select(None, "pull", distance=p.distance, shift=p.shift)
    names = {METHOD: _name(p.shift)}
    by_size.update_datalim(floor, updatex=False)
    plot.curves(by_size, rows, "n", names=names, looks={METHOD: LOOKS[0]}, exact=True)
    by_size.set(xlabel="Points in the sample", ylabel="Average pull", title="Sample size")

    rows = found.results.select(None, "cooks_distance", n=min(p.n))
    cook.set(ylabel="Average D", title="Cook's distance, D")
    cook.set_ylim(0, 1.1 * max(1, plot.highest(rows)))
    _draw_by_distance(cook, p, rows, labelled=True)


def _name(shift: float) -> str:
    return f"shift {lesson.number(shift, '.3g')}"


def _draw_sample(axes: Axes, one: Sample, found: Findings, place: str) -> None:
    plot.sample(axes, one.x[1:], one.y[1:], s=22)
    axes.plot(one.x[0], one.y[0], "o", color=plot.RED, markersize=10, zorder=3)
    for other in found.central, found.far:  # so that both panels have the same limits
        axes.update_datalim(np.column_stack([other.x, other.y]))
    axes.margins(0.1)
    plot.line(axes, *one.fit.coef, color=plot.RED)
    plot.line(axes, 0, SLOPE)
    axes.vlines(one.x[0], one.y[0], one.y[0] - one.fit.resid[0], color=plot.RED, linewidth=0.8)
    axes.set(xlabel="Regressor, x", ylabel="Response")
    pull, cook = one.fit.coef[1] - one.without.coef[1], one.fit.cooks_distance[0]
    axes.set_title(f"{place}: pull {lesson.number(pull)}, D {lesson.number(cook, 1)}")


def _draw_by_distance(axes: Axes, p: Parameters, rows: list[Any], *, labelled: bool) -> None:
    looks = dict(zip(p.shifts, LOOKS, strict=False))
    names = {shift: _name(shift) if labelled else "" for shift in p.shifts}
    plot.curves(axes, rows, "distance", by="shift", names=names, looks=looks, exact=True)
    axes.set_xlabel("SDs from the mean of x")
