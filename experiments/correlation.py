"""Why is the best line flatter than the cloud it runs through?

Standardise x and y, and their cloud lies along a 45° axis. The best line for predicting y is not
that axis: its slope is the correlation, r. The best line for predicting x from y has slope r too,
so on the same picture it leans the other way. Either line explains R² = r² of the variance, and
its forecasts have only |r| times the SD of what they forecast.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import number, option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER, REPS = lesson.Topic.REGRESSION_TO_THE_MEAN, 3, 50_000
EXERCISES = (
    "Below what correlation does the 45° axis forecast worse than always guessing the mean? Try "
    "`--r 0.3`, `--r 0.5` and `--r 0.7`.",
    "How strong must a correlation be to explain half of the variance? Check your answer, "
    "starting from `--r 0.5`.",
)
FORWARD, BACKWARD, AXIS = plot.BLUE, plot.RED, plot.GREEN
EDGE = 3.6


class Parameters(lesson.Parameters):
    n: int = option(300, "Pairs in each sample.", low=10, high=100_000)
    r: float = option(0.46, "True correlation between x and y.", low=-1, high=1)

    @property
    def axis(self) -> float:
        """The slope of the cloud's long axis."""
        return -1.0 if self.r < 0 else 1.0


class Findings(NamedTuple):
    results: simlab.Results
    x: Any  # the first sample
    y: Any
    r: float  # its correlation
    forecast_sd: float  # over all samples


def standardised_pairs(p: Parameters, rng: simlab.Generator) -> tuple[Any, Any]:
    x = rng.normal(p.n)
    y = p.r * x + math.sqrt(1 - p.r**2) * rng.normal(p.n)
    for column in x, y:
        column -= column.mean(axis=-1, keepdims=True)
        column /= np.sqrt(_mean_product(column, column))[:, None]
    return x, y


def _mean_product(a: Any, b: Any) -> Any:
    return np.einsum("ij,ij->i", a, b) / a.shape[-1]


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    def trial(rng: simlab.Generator) -> dict[Any, Any]:
        x, y = standardised_pairs(p, rng)
        r, fit, miss = _mean_product(x, y), simlab.ols(y, [x]), y - p.axis * x
        forecasts = y - fit.resid
        return {
            ("correlation", "r"): r,
            ("y from x", "slope"): fit.coef[:, 1],
            ("x from y", "slope"): simlab.ols(x, [y], residuals=False).coef[:, 1],
            ("y from x", "r2"): fit.r2,
            ("correlation squared", "r2"): r * r,
            ("y from x", "squared_error"): fit.residual_ss / p.n,
            ("45° axis", "squared_error"): _mean_product(miss, miss),
            ("forecasts", "variance"): _mean_product(forecasts, forecasts),
            ("outcomes", "variance"): _mean_product(y, y),
            "forecasts": simlab.Histogram(forecasts, -EDGE, EDGE, 71),
            "outcomes": simlab.Histogram(y, -EDGE, EDGE, 71),
        }

    results = simulate(trial, theory=lambda: exact(p))
    x, y = standardised_pairs(p, simlab.Generator(results.seed))
    forecast_sd = math.sqrt(results.value("forecasts", "variance"))
    return Findings(results, x[0], y[0], float(_mean_product(x, y)[0]), forecast_sd)


def exact(p: Parameters) -> dict[tuple[str, str], float]:
    r, r2 = theory.mean_correlation(p.n, p.r), theory.mean_r2(p.n, p.r)
    return {
        ("correlation", "r"): r,
        ("y from x", "slope"): r,
        ("x from y", "slope"): r,
        ("y from x", "r2"): r2,
        ("correlation squared", "r2"): r2,
        ("y from x", "squared_error"): 1 - r2,
        ("45° axis", "squared_error"): 2 * (1 - abs(r)),
        ("forecasts", "variance"): r2,
        ("outcomes", "variance"): 1,
    }


def explain(p: Parameters, found: Findings) -> lesson.Message:
    value = found.results.value
    slope, back = (number(value(it, "slope")) for it in ("y from x", "x from y"))
    best, axis = (number(value(it, "squared_error")) for it in ("y from x", "45° axis"))
    if abs(p.r) == 1:
        title = f"Only a perfect correlation puts the best line on the 45° axis: slope {slope}"
    elif p.r == 0:
        title = f"With no correlation, the best forecast is the mean: the slope averages {slope}"
    else:
        title = (
            f"On standardised data the best line's slope is the correlation, {slope} on average: "
            "flatter than the 45° axis. Predicting x from y leans the other way"
        )
    return lesson.Message(
        title,
        f"The slope averages {slope} for predicting y from x, and {back} for predicting x from y. "
        f"The best line's mean squared residual is {best}, against {axis} for the 45° axis. It "
        f"explains R² = r² = {number(value('y from x', 'r2'))} of the variance, and its forecasts "
        f"have an SD of {number(found.forecast_sd)} where the outcomes have 1.",
        ["Each sample is standardised by its own means and SDs, so its slope is its own r."],
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    key = (
        "Each sample is standardised. Bars and histograms cover all samples. Dashed: exact theory. "
        "Whiskers, where visible: ±1.96 Monte Carlo SEs."
    )
    cloud, slopes, errors, fit, spread = slide.panels("ABC;ADE", widths=(2.1, 1, 1), key=key)
    _draw_cloud(cloud, p, found)
    row = found.results.row
    _draw_pair(slopes, {it: row(it, "slope") for it in ("y from x", "x from y")}, BACKWARD, p.axis)
    slopes.set(title="Both slopes are r", ylabel="Slope")
    _draw_pair(errors, {it: row(it, "squared_error") for it in ("y from x", "45° axis")}, AXIS)
    errors.set(title="Error in the sample", ylabel="Mean square")
    _draw_pair(
        fit, {"R²": row("y from x", "r2"), "r²": row("correlation squared", "r2")}, plot.PALE
    )
    fit.set(title="R² is r squared", ylabel="Share of variance")
    _draw_spread(spread, p, found)


def _draw_cloud(axes: Axes, p: Parameters, found: Findings) -> None:
    plot.sample(axes, found.x, found.y, plot.GREY, s=18, alpha=0.4)
    ends = np.array([-EDGE, EDGE])
    axes.plot(ends, p.axis * ends, color=AXIS, linewidth=1.5)
    axes.plot(found.r * ends, ends, color=BACKWARD, linewidth=3)
    axes.plot(ends, found.r * ends, color=FORWARD, linewidth=3)
    # Each label takes a different side, because at |r| = 1 the three lines coincide.
    r, side = number(found.r), p.axis
    plot.label(axes, "45° axis", -EDGE * side, -EDGE, AXIS, at=(0, -5), size=14)
    plot.label(axes, f"x = {r} y", EDGE * found.r, EDGE, BACKWARD, at=(0, 5), size=14)
    plot.label(
        axes, f"y =\n{r} x", EDGE * side, EDGE * side * found.r, FORWARD, at=(6 * side, -1), size=14
    )
    axes.set(xlim=sorted([-4.4 * side, 5 * side]), ylim=(-4.3, 4.3), aspect="equal")
    axes.set(xlabel="Predictor x, in SDs from its mean", ylabel="Outcome y, in SDs from its mean")
    axes.set_title(f"One sample, with r = {r}")


def _draw_pair(axes: Axes, rows: dict[str, Any], color: str, sign: float = 1) -> None:
    """Set the best line's bar beside a rival's."""
    plot.bars(axes, rows, [FORWARD, color], number)
    top = max(1.0, *(abs(row["value"] or 0) for row in rows.values()))
    axes.set(ylim=sorted([0, 1.25 * sign * top]))
    axes.locator_params("y", nbins=3, steps=[1, 5, 10])


def _draw_spread(axes: Axes, p: Parameters, found: Findings) -> None:
    outcomes, forecasts = map(found.results.histogram, ["outcomes", "forecasts"])
    plot.density(axes, outcomes)
    plot.density(axes, forecasts, FORWARD, fill=False, linewidth=2)
    top = 1.55 * max(outcomes.density.max(), forecasts.density.max())
    plot.label(axes, "outcomes\nSD 1.00", -EDGE, top, plot.GREY, at=(-0.1, -1), ha="left", size=12)
    words = f"forecasts\nSD {number(found.forecast_sd)}"
    plot.label(axes, words, EDGE, top, FORWARD, at=(-0.1, -1), size=12)
    axes.set(xlim=(-EDGE, EDGE), ylim=(0, top), xlabel="Outcome y, in SDs")
    axes.set_title("Forecasts vary less" if abs(p.r) < 1 else "Perfect forecasts")
