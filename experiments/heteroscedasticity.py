"""What goes wrong when the errors fan out?

The regressors are standard normal and redrawn each time, and the error's SD is exp(gamma·x1). The
target is the slope of x1. Least squares still gets it right on average, but the classical standard
error assumes one variance for every row. Robust errors (HC0 to HC4) drop that assumption; weighted
least squares uses the variances, which are either known (WLS) or estimated (WLS-estimated).
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

import simlab
from simlab import lesson, plot
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ORDER, REPS, TABLE = 60, 100_000, ("coverage", "width")
INTERCEPT, SLOPE, LEVEL = 1.0, 2.0, 0.95
WEIGHTED = {"WLS": "known weights", "WLS-estimated": "estimated weights"}
NAMES = {name: f"WLS with {how}" for name, how in WEIGHTED.items()}


class Parameters(lesson.Parameters):
    n: int = option(100, "Rows in each sample.", low=4, high=1_000_000)
    regressors: int = option(1, "Regressors; only the first affects y.", low=1, high=100)
    gamma: tuple[float, ...] = option(
        (0, 0.25, 0.5, 0.75, 1), "How fast the error's SD grows with x1.", low=-5, high=5
    )
    se: tuple[str, ...] = option(
        ("classical", "HC0", "HC3", "WLS"),
        "The methods to compare.",
        choices=(*lesson.STANDARD_ERRORS, *WEIGHTED),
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


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    coef = [INTERCEPT, SLOPE] + [0.0] * (p.regressors - 1)

    def trial(rng: simlab.Generator, gamma: float) -> dict[Any, Any]:
        y, x = simlab.LinearModel(coef, gamma=gamma).draw(rng, p.n)
        x1, fit = x[..., 0], simlab.ols(y, x)
        out: dict[Any, Any] = {"x": simlab.Keep(x1[:, :1000], 1), "y": simlab.Keep(y[:, :1000], 1)}
        for method in p.se:
            if method in WEIGHTED:
                growth = 2 * gamma if method == "WLS" else _variance_growth(fit, x1)
                weighted = simlab.ols(y, x, weights=np.exp(-growth * x1))
                out[method] = weighted.estimate(1, SLOPE, level=LEVEL)
            else:
                out[method] = fit.estimate(1, SLOPE, method, LEVEL)
            out[method, "intervals"] = simlab.Keep(out[method])
        return out

    def exact(gamma: float) -> dict[tuple[str, str], float]:
        # The errors are symmetric, so every method is unbiased.
        known = {(method, "bias"): 0.0 for method in p.se} | {("WLS", "coverage"): LEVEL}
        return known | ({("classical", "coverage"): LEVEL} if gamma == 0 else {})

    return simulate(trial, {"gamma": p.gamma}, theory=exact)


def _variance_growth(fit: simlab.Fit, x1: Any) -> Any:
    """Estimate 2·gamma, as the slope of the log squared residuals on x1."""
    return simlab.ols(np.log(fit.resid**2 + 1e-300), [x1]).coef[:, 1:]


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    gamma = p.strongest
    race = lesson.CoverageRace(results, p.se, LEVEL, gamma=gamma)
    if gamma == 0:
        setting = "With equal error variances"
    else:
        setting = f"When the errors fan out (gamma = {gamma:g})"
    bias = results.value(race.first, "bias", gamma=gamma)
    notes = [lesson.describe_method(method, p.n) for method in p.se]
    notes += [
        f"{name}: least squares with {how}." for name, how in WEIGHTED.items() if name in p.se
    ]
    if abs(gamma) > 1.5:
        notes.append(
            "Past gamma = 1.5 the tails are so heavy that only shares have reliable MCSEs."
        )
    return lesson.Message(
        f"{setting}, {race.headline(NAMES)}",
        f"{setting}, the slope is unbiased: its estimates average {SLOPE + bias:.3f} against a true "
        f"{SLOPE:g}. {race.verdict(NAMES)}",
        notes,
    )


def draw(p: Parameters, results: simlab.Results, slide: plot.Slide) -> None:
    gamma = p.strongest
    key = (
        f"Left and middle: gamma = {gamma:g}. Dashed: the true line, the true slope and the promised "
        "95%. Whiskers, mostly too short to see: ±1.96 Monte Carlo SEs."
    )
    pair = lesson.CoverageRace(results, p.se, LEVEL, gamma=gamma).pair
    layout = "ACB;ADB" if len(pair) == 2 else "ACB"
    fan, coverage, *samples = slide.panels(layout, widths=(1, 1.1, 1), right=1.3, key=key)
    _draw_fan(fan, results.kept("x", gamma=gamma)[0], results.kept("y", gamma=gamma)[0], gamma)
    kept = {method: results.kept((method, "intervals"), gamma=gamma) for method in pair}
    plot.intervals(samples, kept, SLOPE, "Slope")
    names = {"WLS": "WLS, known\nweights", "WLS-estimated": "WLS, estim.\nweights"}
    plot.coverage(coverage, results.select(None, "coverage"), "gamma", LEVEL, names=names)
    coverage.set_xlabel("Growth of the error's SD, gamma")


def _draw_fan(axes: Axes, x: Any, y: Any, gamma: float) -> None:
    grid = np.linspace(min(x.min(), -2), max(x.max(), 2), 100)
    line, band = INTERCEPT + SLOPE * grid, 2 * np.exp(gamma * grid)
    axes.fill_between(grid, line - band, line + band, color=plot.PALE, alpha=0.45, linewidth=0)
    axes.plot(grid, line, **plot.BENCHMARK)
    axes.scatter(x, y, s=24, color=plot.INK, alpha=0.7, linewidths=0)
    axes.set(xlim=(grid[0], grid[-1]), xlabel="Regressor, x1", ylabel="Response")
    axes.text(
        0.5,
        0.97,
        "band: ±2 error SDs",
        color=plot.GREY,
        size=13,
        ha="center",
        transform=axes.transAxes,
    )
    axes.set_title("One sample")
