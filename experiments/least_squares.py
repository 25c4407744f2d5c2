"""Does any line fit a sample better than the true one?

A residual is a point's vertical distance from a line. Tilt a line about the sample's means, and
its sum of squared residuals traces a bowl, whose bottom is at slope = cov(x, y) / var(x). That is
the least squares line, and on its own sample it beats even the true line. It splits the variance
of y into an explained and an unexplained part. As the noise shrinks, the second part vanishes.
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

TOPIC, ORDER = lesson.Topic.HOW_IT_WORKS, 1
EXERCISES = (
    "By how much does least squares beat the true line's sum of squares? Compare `--n 5` and "
    "`--n 100`, then predict the gap at `--noise 2`.",
    "Does a line explain any variance when there is no relationship? Try `--slope 0 --n 5`.",
)
REPS, TABLE = 200_000, ("slope", "squared_error", "explained", "unexplained", "r2")
INTERCEPT, FITTED = 2.0, "least squares"
LINE, RESIDUAL = plot.BLUE, plot.RED


class Parameters(lesson.Parameters):
    n: int = option(20, "Points in each sample.", low=5, high=10_000)
    slope: float = option(1.0, "The true slope; x is standard normal.", low=-5, high=5)
    noise: float = option(1.0, "SD of the errors.", low=0, high=5)

    def check(self) -> None:
        if math.hypot(self.slope, self.noise) < 0.1:
            raise simlab.SimlabError("y must vary. Raise --noise or --slope to 0.1 or more.")

    @property
    def noises(self) -> list[float]:
        """Levels of noise on the way to a perfect fit."""
        return [0, self.noise / 2, self.noise] if self.noise else [0, 0.5, 1]


class Findings(NamedTuple):
    results: simlab.Results
    x: Any  # the first sample
    y: Any
    fit: Any
    cov: float
    var: float
    slopes: Any  # the first sample's bowl
    squares: Any


def draw_sample(p: Parameters, rng: simlab.Generator, noise: float) -> tuple[Any, Any]:
    x = rng.normal(p.n)
    return x, INTERCEPT + p.slope * x + noise * rng.normal(p.n)


def covariance(a: Any, b: Any) -> Any:
    return np.einsum("...i,...i", a - a.mean(axis=-1, keepdims=True), b) / (a.shape[-1] - 1)


def squared_error(x: Any, y: Any, slope: float) -> Any:
    """Return the sum of squared residuals of the line with this slope through the means."""
    misses = y - slope * x
    misses -= misses.mean(axis=-1, keepdims=True)
    return np.einsum("...i,...i", misses, misses)


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    def best_line(rng: simlab.Generator) -> dict[Any, Any]:
        x, y = draw_sample(p, rng, p.noise)
        fit = simlab.ols(y, [x], residuals=False)
        return {
            (FITTED, "slope"): fit.coef[:, 1],
            ("cov / var", "slope"): covariance(x, y) / covariance(x, x),
            (FITTED, "squared_error"): fit.residual_ss,
            ("true line", "squared_error"): np.square(y - INTERCEPT - p.slope * x).sum(axis=-1),
            ("slope − 1", "squared_error"): squared_error(x, y, p.slope - 1),
            ("slope + 1", "squared_error"): squared_error(x, y, p.slope + 1),
        }

    def split(rng: simlab.Generator, noise: float) -> dict[Any, Any]:
        x, y = draw_sample(p, rng, noise)
        fit = simlab.ols(y, [x], residuals=False)
        return {
            (FITTED, "explained"): fit.explained_ss / (p.n - 1),
            (FITTED, "unexplained"): fit.residual_ss / (p.n - 1),
            (FITTED, "r2"): fit.r2,
        }

    results = simulate(best_line, theory=lambda: exact(p, p.noise))
    results += simulate(split, {"noise": p.noises}, theory=lambda noise: exact(p, noise))
    (x,), (y,) = draw_sample(p, simlab.Generator(results.seed), p.noise)
    fit = simlab.ols(y, x)
    slopes = fit.coef[1] + np.linspace(-1.5, 1.5, 101) * max(p.noise, 1)
    squares = np.array([squared_error(x, y, slope) for slope in slopes])
    return Findings(results, x, y, fit, covariance(x, y), covariance(x, x), slopes, squares)


def exact(p: Parameters, noise: float) -> dict[tuple[str, str], float]:
    known = {
        (FITTED, "slope"): p.slope,
        ("cov / var", "slope"): p.slope,
        (FITTED, "squared_error"): (p.n - 2) * noise**2,
        ("true line", "squared_error"): p.n * noise**2,
        ("slope − 1", "squared_error"): (p.n - 1) * (noise**2 + 1),
        ("slope + 1", "squared_error"): (p.n - 1) * (noise**2 + 1),
        (FITTED, "explained"): p.slope**2 + noise**2 / (p.n - 1),
        (FITTED, "unexplained"): noise**2 * (p.n - 2) / (p.n - 1),
    }
    if sd := math.hypot(p.slope, noise):  # a constant y has no R²
        known[FITTED, "r2"] = theory.mean_r2(p.n, p.slope / sd)
    return known


def explain(p: Parameters, found: Findings) -> lesson.Message:
    value = found.results.value
    best, true = (number(value(it, "squared_error"), 1) for it in (FITTED, "true line"))
    parts = [number(value(FITTED, it, noise=p.noise)) for it in ("explained", "unexplained")]
    r2 = percent(value(FITTED, "r2", noise=p.noise))
    if p.noise:
        title = (
            "The line with slope cov / var has the smallest sum of squared residuals, beating "
            f"even the true line. On average it explains {r2} of the variance"
        )
    else:
        title = "With no noise the fit is perfect: the slope cov / var leaves no residuals at all"
    return lesson.Message(
        title,
        f"The least squares slope, cov / var, averages {number(value(FITTED, 'slope'))} against a "
        f"true {number(p.slope)}. Its sum of squared residuals averages {best}, and the true "
        f"line's {true}. The variance of y splits into {parts[0]} explained and {parts[1]} "
        f"unexplained, and R² averages {r2}.",
        ["slope − 1 and slope + 1 are lines through the means, tilted from the true slope."],
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    error = lesson.largest_mcse(row for row in found.results.rows if row["condition"])
    key = (
        "Dashed: the truth, and exact theory. Pale dots: with noise. "
        f"Bars average all samples. {error}"
    )
    sample, bowl, limit, split = slide.panels("ABC;ABD", widths=(1.15, 1, 1.1), right=1.2, key=key)
    _draw_residuals(sample, p, found)
    _draw_bowl(bowl, p, found)
    _draw_limit(limit, p, found)
    _draw_split(split, p, found.results)


def _draw_residuals(axes: Axes, p: Parameters, found: Findings) -> None:
    x, y, resid = found.x[:200], found.y[:200], found.fit.resid[:200]
    residuals = axes.vlines(x, y - resid, y, color=RESIDUAL, linewidth=1.5)
    plot.sample(axes, x, y, plot.INK, alpha=1, zorder=3)
    axes.set_ylim(y.min() - 0.08 * np.ptp(y), y.max() + 0.3 * np.ptp(y))
    plot.line(axes, *found.fit.coef, color=LINE, linewidth=3)
    plot.line(axes, INTERCEPT, p.slope)
    names = "least squares line", "true line", "residual"
    axes.legend([*axes.lines, residuals], names, loc="upper left", fontsize=13, borderaxespad=0.1)
    axes.set(xlabel="Predictor, x", ylabel="Response, y", title="Residuals are vertical")


def _draw_bowl(axes: Axes, p: Parameters, found: Findings) -> None:
    slope, least, top = found.fit.coef[1], found.fit.residual_ss, 1.3 * found.squares.max()
    axes.plot(found.slopes, found.squares, color=RESIDUAL, linewidth=3)
    axes.plot([p.slope] * 2, [0, 0.76 * top], **plot.BENCHMARK)
    plot.label(axes, "true slope", p.slope, 0.76 * top, at=(0, 3))
    axes.plot(slope, least, "o", color=LINE, markersize=11, zorder=3, clip_on=False)
    axes.vlines(slope, 0, least, color=LINE)
    words = (
        f"lowest at cov / var\n= {number(found.cov, 3)} / {number(found.var, 3)} = {number(slope)}"
    )
    plot.label(axes, words, slope, top, LINE, at=(0, -4), size=14)
    axes.set(ylim=(0, top), xlabel="Slope tried", ylabel="Sum of squared residuals")
    axes.set_title("That sample's bowl")


def _draw_limit(axes: Axes, p: Parameters, found: Findings) -> None:
    x, y = found.x[:200], found.y[:200]
    plot.sample(axes, x, y, plot.PALE, s=18)
    plot.sample(axes, x, INTERCEPT + p.slope * x, plot.INK, s=22, alpha=1, zorder=3)
    plot.line(axes, INTERCEPT, p.slope, color=LINE)
    axes.set(xlabel="Predictor, x", ylabel="Response, y", title="Without noise, a perfect fit")


def _draw_split(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    for x, noise in enumerate(p.noises):
        base = exact_top = 0.0
        ends = []
        for part, color in ("explained", LINE), ("unexplained", RESIDUAL):
            height = results.value(FITTED, part, noise=noise)
            exact_top += results.theory(FITTED, part, noise=noise)
            axes.bar(x, height, 0.68, base, color=color)
            axes.plot([x - 0.42, x + 0.42], [exact_top] * 2, **plot.BENCHMARK)
            ends.append((part, x + 0.34, base + height / 2, color))
            base += height
        if math.isfinite(r2 := results.value(FITTED, "r2", noise=noise)):
            plot.label(axes, f"R² {percent(r2)}", x, max(base, exact_top), at=(0, 4), size=12)
    axes.set_xticks(range(len(p.noises)), [f"{noise:.3g}" for noise in p.noises])
    axes.set(ylim=(0, 1.25 * max(base, exact_top)), xlabel="SD of the noise")
    axes.set(ylabel="Variance of y", title="The variance splits in two")
    plot.label_ends(axes, ends)
