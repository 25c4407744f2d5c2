"""What does a 95% confidence interval promise?

The true line stays put, and so do the evenly spaced values of x. Each sample has fresh normal
errors, and so a fitted line of its own. The standard error estimates, from one sample, how much
the slope varies over all of them, and 95% is the share of samples whose interval holds the truth.
The confidence band is for the line. A new observation needs the wider prediction band.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER, REPS = lesson.Topic.HOW_IT_WORKS, 2, 1_000_000
EXERCISES = (
    "Predict the slope's SD with four times the rows, and check with `--n 120`. Which band hardly "
    "narrows, and why?",
    "Do noisier data make the intervals miss more often? Compare `--noise 1` and `--noise 10`.",
)
INTERCEPT, SLOPE, MIDDLE = 2.0, 1.0, 5.0
BANDS = {"confidence band": plot.BLUE, "prediction band": plot.GREEN}


class Parameters(lesson.Parameters):
    n: int = option(30, "Rows in each sample.", low=5, high=100_000)
    noise: float = option(3.0, "SD of the errors.", low=0.01, high=100)
    level: float = option(0.95, "Confidence level of intervals and bands.", low=0.5, high=0.999)

    @property
    def x(self) -> Any:
        return np.linspace(0, 2 * MIDDLE, self.n)

    @property
    def slope_sd(self) -> float:
        return self.noise / math.sqrt(self.n * self.x.var())


class Findings(NamedTuple):
    results: simlab.Results
    y: Any  # the first sample
    grid: Any
    bands: dict[str, simlab.Estimate]  # the first sample's, along the grid


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    x, reach = p.x, 4 * p.slope_sd

    def trial(rng: simlab.Generator) -> dict[Any, Any]:
        y = rng.normal(p.n, mean=INTERCEPT + SLOPE * x, sd=p.noise)
        fit = simlab.ols(y, [x], residuals=False)
        slope = fit.estimate(1, SLOPE, level=p.level)
        out: dict[Any, Any] = {
            "slope": slope,
            "slopes": simlab.Histogram(slope.value, SLOPE - reach, SLOPE + reach, 41),
            "intervals": simlab.Keep(slope),
            "lines": simlab.Keep(fit.coef),
            "y": simlab.Keep(y, 1),
        }
        line = INTERCEPT + SLOPE * MIDDLE
        targets: dict[str, Any] = {
            "covers_line": line,
            "covers_new": rng.normal(mean=line, sd=p.noise),
        }
        for name, bands in _bands(fit, np.array([MIDDLE]), p.level).items():
            low, high = bands.low[:, 0], bands.high[:, 0]
            out |= {(name, key): (low < it) & (it < high) for key, it in targets.items()}
            out[name, "width"] = high - low
        return out

    results = simulate(trial, theory=lambda: exact(p))
    y, grid = results.kept("y")[0], np.linspace(-0.5, 2 * MIDDLE + 0.5, 60)
    return Findings(results, y, grid, _bands(simlab.ols(y, [x]), grid, p.level))


def _bands(fit: simlab.Fit, x: Any, level: float) -> dict[str, simlab.Estimate]:
    return {name: fit.predict([x], level=level, new=name == "prediction band") for name in BANDS}


def exact(p: Parameters) -> dict[tuple[str, str], float]:
    df = p.n - 2
    critical, shrink = theory.t_critical(df, p.level), theory.mean_sd(df + 1)
    width = 2 * critical * shrink * p.noise / math.sqrt(p.n)
    wider = math.sqrt(p.n + 1)  # the prediction band over the confidence band, at the mean of x
    return {
        ("slope", "bias"): 0,
        ("slope", "sd"): p.slope_sd,
        ("slope", "rmse"): p.slope_sd,
        ("slope", "mean_se"): shrink * p.slope_sd,
        ("slope", "coverage"): p.level,
        ("slope", "rejection"): theory.t_power(df, SLOPE / p.slope_sd, 1 - p.level),
        ("slope", "width"): 2 * critical * shrink * p.slope_sd,
        ("confidence band", "covers_line"): p.level,
        ("confidence band", "covers_new"): t_within(df, critical / wider),
        ("confidence band", "width"): width,
        ("prediction band", "covers_line"): t_within(df, critical * wider),
        ("prediction band", "covers_new"): p.level,
        ("prediction band", "width"): width * wider,
    }


def t_within(df: float, reach: float) -> float:
    """Return the chance that Student's t is within `reach` of zero."""
    return 1 - 2 * float(special.stdtr(df, -reach))


def explain(p: Parameters, found: Findings) -> lesson.Message:
    best, level = found.results.best, f"{100 * p.level:g}%"
    covered = lesson.percent(best("slope", "coverage"), 1)
    narrow, wide = (lesson.percent(best(band, "covers_new"), 1) for band in BANDS)
    return lesson.Message(
        f"Every sample gives a different line, and {covered} of their {level} intervals hold the "
        f"true slope. Mid-range, the confidence band holds {narrow} of new observations",
        f"From sample to sample the slope varies with an SD of {best('slope', 'sd'):#.3g}, and its "
        f"standard error, which needs only one sample, averages {best('slope', 'mean_se'):#.3g}. "
        f"Any one {level} interval holds the true slope or does not; {covered} of them do. At the "
        f"mean of x the confidence band, which is meant for the line, holds {narrow} of new "
        f"observations, and the prediction band {wide}.",
        ["The bands are scored at the mean of x, against the true line and a new observation."],
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    error = lesson.largest_mcse(found.results.select(None, "covers_new"), shares=True)
    key = (
        "Dashed: the truth, and the slope's exact distribution. The bands' shares are over all "
        f"samples, at x = {MIDDLE:g}. {error}"
    )
    one, many, slopes, intervals, bands = slide.panels("ABE;CDE", widths=(1, 1, 1.35), key=key)
    outer = found.bands["prediction band"]
    low = min(found.y.min(), outer.low.min(), INTERCEPT)
    high = max(found.y.max(), outer.high.max(), INTERCEPT + 2 * MIDDLE * SLOPE)
    limits = {"xlim": found.grid[[0, -1]], "ylim": (low - 0.04 * (high - low), high)}
    for axes in one, many, bands:
        axes.set(xticks=[0, MIDDLE, 2 * MIDDLE], xlabel="Regressor", ylabel="Response", **limits)
        plot.line(axes, INTERCEPT, SLOPE)
    for axes in one, bands:
        plot.sample(axes, p.x, found.y, zorder=1.5)
        axes.plot(found.grid, outer.value, color=plot.BLUE)
    lines = found.results.kept("lines")
    one.set_title(f"One sample: slope {lesson.number(lines[0, 1])}")
    for intercept, slope in lines:
        plot.line(many, intercept, slope, color=plot.BLUE, alpha=0.18, linewidth=0.8)
    many.set_title(f"{len(lines)} samples, {len(lines)} lines" if len(lines) > 1 else "Its line")
    _draw_slopes(slopes, p, found.results)
    kept = {"classical": found.results.kept("intervals")}
    plot.intervals([intervals], kept, SLOPE, "Slope", title="Intervals: {missed} of {count} miss")
    _draw_bands(bands, found)


def _draw_slopes(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    bins, normal = results.histogram("slopes"), theory.Normal(SLOPE, p.slope_sd)
    grid = np.linspace(bins.edges[0], bins.edges[-1], 200)
    plot.density(axes, bins, plot.BLUE, alpha=0.35)
    axes.plot(grid, normal.pdf(grid), **plot.BENCHMARK)
    plot.benchmark(axes, x=SLOPE)
    top = 1.15 * float(normal.pdf(SLOPE))
    words = (
        f"SD\n{results.best('slope', 'sd'):#.3g}",
        f"mean SE\n{results.best('slope', 'mean_se'):#.3g}",
    )
    plot.label(axes, words[0], grid[0], top, plot.BLUE, at=(1, -1))
    plot.label(axes, words[1], grid[-1], top, plot.BLUE, at=(-1, -1))
    axes.set(xlim=grid[[0, -1]], ylim=(0, top), xlabel="Estimated slope", title="All the slopes")
    axes.locator_params("x", nbins=3)


def _draw_bands(axes: Axes, found: Findings) -> None:
    low, high = axes.get_ylim()
    low, high = low - 0.14 * (high - low), high + 0.2 * (high - low)
    for (name, color), alpha in zip(BANDS.items(), (0.3, 0.13), strict=True):
        band = found.bands[name]
        axes.fill_between(found.grid, band.low, band.high, color=color, alpha=alpha, linewidth=0)
    line, new = (
        lesson.percent(found.results.best("confidence band", it), 1)
        for it in ("covers_line", "covers_new")
    )
    words = f"Confidence band holds the line\nin {line} of samples, and {new}\nof new observations"
    plot.label(axes, words, found.grid[0], high, plot.BLUE, at=(8, -2))
    new = lesson.percent(found.results.best("prediction band", "covers_new"), 1)
    words = f"Prediction band holds {new}\nof new observations"
    plot.label(axes, words, found.grid[-1], low, plot.GREEN, at=(-2, 6))
    axes.set(ylim=(low, high), title="Two bands, two promises")
