"""Does a higher R² mean a better model?

The truth is y = slope·x + noise of SD 1. R² compares the noise with the spread of y, so sampling a
wider range of x raises it, though the line and the noise are the same. Junk predictors, unrelated
to anything, raise it too: each soaks up a little of this sample's noise. Adjusted R² charges
exactly enough to cancel that on average, and forecasts of new data get worse.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import number, option, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER = lesson.Topic.HOW_IT_WORKS, 4
EXERCISES = (
    "Predict R² when none of the 21 predictors has anything to do with y. Check with `--slope 0`.",
    "Do 20 junk predictors do as much harm in a larger sample? Try `--n 300`.",
)
REPS, TABLE = 50_000, ("r2", "squared_error")
NEW_ROWS = 10
NARROW, WIDE = plot.ORANGE, plot.PURPLE
LOOKS = {
    "R²": {"color": plot.RED, "marker": "o"},
    "adjusted R²": {"color": plot.BLUE, "marker": "s"},
    "fitted data": {"color": plot.RED, "marker": "o"},
    "new data": {"color": plot.GREEN, "marker": "D"},
    "x alone": {"color": plot.RED, "marker": "o"},
}


class Parameters(lesson.Parameters):
    n: int = option(30, "Rows in each sample.", low=10, high=1000)
    junk: int = option(20, "The most junk predictors to add.", low=0, high=100)
    slope: float = option(1.0, "The true slope of x.", low=-5, high=5)
    spread: tuple[float, ...] = option(
        (0.5, 1, 2, 3), "SDs of x to compare. Beside junk, its SD is 1.", low=0.1, high=10
    )

    def check(self) -> None:
        # With fewer spare rows, forecast errors are too heavy-tailed to average reliably.
        if self.n < self.junk + 10:
            raise simlab.SimlabError(
                f"--n {self.n} is too small for {self.junk} junk predictors. "
                f"Use --n {self.junk + 10} or more, or less --junk."
            )

    @property
    def counts(self) -> list[int]:
        return sorted({self.junk * step // 4 for step in range(5)})

    def correlation(self, spread: float) -> float:
        return self.slope * spread / math.hypot(self.slope * spread, 1)


class Findings(NamedTuple):
    results: simlab.Results
    samples: dict[float, tuple[Any, Any, float]]  # x, y and R², at the widest and narrowest spread


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    def draw_line(rng: simlab.Generator, spread: float) -> tuple[Any, Any]:
        x = rng.normal(p.n, sd=spread)
        return x, p.slope * x + rng.normal(p.n)

    def with_spread(rng: simlab.Generator, spread: float) -> dict[Any, Any]:
        x, y = draw_line(rng, spread)
        fit = simlab.ols(y, [x], residuals=False)
        return {("x alone", "r2"): fit.r2, ("x alone", "slope"): fit.coef[:, 1]}

    def with_junk(rng: simlab.Generator, junk: int) -> dict[Any, Any]:
        x, new_x = rng.normal((p.n, 1 + junk)), rng.normal((NEW_ROWS, 1 + junk))
        y, new_y = (p.slope * it[..., 0] + rng.normal(it.shape[1]) for it in (x, new_x))
        fit = simlab.ols(y, x, residuals=False)
        forecasts = fit.coef[:, :1] + np.einsum("rij,rj->ri", new_x, fit.coef[:, 1:])
        return {
            ("R²", "r2"): fit.r2,
            ("adjusted R²", "r2"): fit.adjusted_r2,
            ("fitted data", "squared_error"): fit.residual_ss / p.n,
            ("new data", "squared_error"): np.square(new_y - forecasts).mean(axis=-1),
        }

    def exact(junk: int = 0, spread: float = 1) -> dict[tuple[str, str], float]:
        r = p.correlation(spread)
        return {
            ("x alone", "r2"): theory.mean_r2(p.n, r),
            ("x alone", "slope"): p.slope,
            ("R²", "r2"): theory.mean_r2(p.n, r, 1 + junk),
            ("adjusted R²", "r2"): theory.mean_r2(p.n, r, predictors=0),  # whatever the junk
            ("fitted data", "squared_error"): (p.n - junk - 2) / p.n,
            ("new data", "squared_error"): theory.prediction_mse(p.n, 1 + junk),
        }

    results = simulate(with_junk, {"junk": p.counts}, theory=exact)
    results += simulate(with_spread, {"spread": p.spread}, theory=exact)
    samples = {}
    for spread in max(p.spread), min(p.spread):
        (x,), (y,) = draw_line(simlab.Generator(results.seed), spread)
        samples[spread] = x, y, float(simlab.ols(y, x).r2)
    return Findings(results, samples)


def explain(p: Parameters, found: Findings) -> lesson.Message:
    value, low, high = found.results.value, min(p.spread), max(p.spread)
    r2, adjusted = (
        [percent(value(it, "r2", junk=junk)) for junk in (0, p.junk)]
        for it in ("R²", "adjusted R²")
    )
    error = [number(value("new data", "squared_error", junk=junk)) for junk in (0, p.junk)]
    narrow, wide = (percent(value("x alone", "r2", spread=it)) for it in (low, high))
    if p.junk:
        title = (
            f"Adding {p.junk} junk predictor{'s' * (p.junk > 1)} takes R² from {r2[0]} to {r2[1]}, "
            f"while the squared error on new data goes from {error[0]} to {error[1]}"
        )
        charge = f"Adjusted R² is {adjusted[0]} without the junk and {adjusted[1]} with it."
    else:
        title = f"With no junk, R² averages {r2[0]} and the squared error on new data {error[0]}"
        charge = f"Adjusted R² averages {adjusted[0]}."
    spread = f"With x alone, R² is {narrow} when its SD is {low:g}"
    if high > low:
        spread += f" and {wide} when it is {high:g}, for the same line and the same noise"
    return lesson.Message(
        title,
        f"{title}. {charge} {spread}.",
        [f"Each fit forecasts {NEW_ROWS} new rows. The true line's squared error would be 1."],
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    key = (
        "Left: x alone. Middle and right: x has SD 1. Markers average all samples. Dashed: the "
        "true line, and exact theory. Whiskers: ±1.96 Monte Carlo SEs."
    )
    samples, spread, fit, error = slide.panels("ACD;BCD", widths=(1.15, 1, 1), right=0.7, key=key)
    _draw_samples(samples, p, found)
    _draw_spread(spread, p, found.results)
    _draw_fit(fit, p, found.results)
    _draw_error(error, p, found.results)


def _draw_samples(axes: Axes, p: Parameters, found: Findings) -> None:
    for (spread, (x, y, r2)), color in zip(found.samples.items(), (WIDE, NARROW), strict=False):
        plot.sample(axes, x, y, color, s=22, alpha=0.9)
        at = (-6 if p.slope < 0 else 6, -18 if color == NARROW else -1)
        words = f"SD {spread:g}: R² {percent(r2)}"
        plot.label(axes, words, float(p.slope < 0), 1, color, at=at, xycoords="axes fraction")
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + (0.15 if abs(p.slope) >= 1 else 0.5) * (high - low))
    plot.line(axes, 0, p.slope)
    axes.set(xlabel="Predictor, x", ylabel="Response, y", title="Same line, same noise")


def _draw_spread(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    rows = results.select("x alone", "r2")
    plot.curves(axes, rows, "spread", names={"x alone": ""}, looks=LOOKS, exact=True)
    plot.percent_axis(axes)
    axes.set(ylim=(0, 1), yticks=[0, 0.5, 1], xlabel="SD of x", ylabel="Average R²")
    axes.set_title("R² follows the spread of x" if p.slope else "With no slope, R² stays put")


def _draw_fit(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    methods = {"R²": 1, "adjusted R²": -1}  # labelled above and below
    rows = [row for method in methods for row in results.select(method, "r2")]
    plot.curves(axes, rows, "junk", names=dict.fromkeys(methods, ""), looks=LOOKS, exact=True)
    for method, side in methods.items():
        value = results.value(method, "r2", junk=p.junk)
        words, color = f"{method}: {percent(value)}", LOOKS[method]["color"]
        plot.label(axes, words, p.junk, value, color, at=(-1 if p.junk else 0, 9 * side), size=14)
    plot.percent_axis(axes)
    axes.set(ylim=(min(0, *((row["value"] or 0) - 0.1 for row in rows)), 1.07), xticks=p.counts)
    axes.set(xlabel="Junk predictors", ylabel="Share of variance explained")
    axes.set_title("Junk raises R²" if p.junk else "R² with no junk")


def _draw_error(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    rows = results.select(None, "squared_error")
    names = {
        method: "\n".join(
            [*method.split(), number(results.value(method, "squared_error", junk=p.junk))]
        )
        for method in ("new data", "fitted data")
    }
    axes.set_ylim(0, 1.1 * plot.highest(rows))
    plot.curves(axes, rows, "junk", names=names, looks=LOOKS, exact=True)
    axes.set(xticks=p.counts, xlabel="Junk predictors", ylabel="Mean squared error")
    axes.set_title("Junk spoils forecasts" if p.junk else "Error with no junk")
