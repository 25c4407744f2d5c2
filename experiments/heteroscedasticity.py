"""What goes wrong when the errors fan out?

The regressors are standard normal and redrawn each time, and the error's SD is exp(gamma·x1). The
target is the slope of x1. Least squares still gets it right on average, but the classical standard
error assumes one variance for every row. Robust errors (HC0 to HC4) drop that assumption; weighted
least squares uses the variances, which are either known (WLS) or estimated (WLS-estimated).
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import simlab
from simlab import lesson, plot
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER = lesson.Topic.INDEPENDENCE, 1
EXERCISES = (
    "Does more data rescue the classical interval? Try `--n 2000`.",
    "At `--n 15`, rank `--se HC0,HC1,HC2,HC3,HC4` by coverage. What does the winner cost in width?",
)
REPS, TABLE = 100_000, ("coverage", "width")
INTERCEPT, SLOPE, LEVEL = 1.0, 2.0, 0.95
WEIGHTED = {"WLS": "known weights", "WLS-estimated": "estimated weights"}
NAMES = {name: f"WLS with {how}" for name, how in WEIGHTED.items()}
SHORT_TICKS = (-3, 3)  # past these powers of ten, an axis shows a multiplier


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

    @property
    def heavy_tails(self) -> bool:
        """Whether a few wild slopes would swamp the average of any run."""
        return abs(self.strongest) > 1.5 or self.n < self.regressors + 5


class Findings(NamedTuple):
    results: simlab.Results
    x: Any  # the first sample, at the strongest gamma
    y: Any


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    coef = [INTERCEPT, SLOPE] + [0.0] * (p.regressors - 1)
    unweighted = [method for method in p.se if method not in WEIGHTED]

    def trial(rng: simlab.Generator, gamma: float) -> dict[Any, Any]:
        model = simlab.LinearModel(coef, gamma=gamma)
        out = model.estimate(rng, p.n, se=unweighted, level=LEVEL) if unweighted else {}
        for method in WEIGHTED.keys() & p.se:
            rng.rewind()  # every method sees the same samples
            y, x = model.draw(rng, p.n)
            growth = 2 * gamma if method == "WLS" else _variance_growth(y, x)
            fit = simlab.ols(y, x, weights=np.exp(-growth * x[..., 0]), residuals=False)
            out[method] = fit.estimate(1, SLOPE, level=LEVEL)
        return {it: out[it] for it in p.se} | {
            (it, "first"): simlab.Keep(out[it], 5000) for it in p.se
        }

    def exact(gamma: float) -> dict[tuple[str, str], float]:
        # The errors are symmetric, so every method is unbiased.
        known = {(method, "bias"): 0.0 for method in p.se} | {("WLS", "coverage"): LEVEL}
        return known | ({("classical", "coverage"): LEVEL} if gamma == 0 else {})

    results = simulate(trial, {"gamma": p.gamma}, theory=exact)
    y, x = simlab.LinearModel(coef, gamma=p.strongest).draw(simlab.Generator(results.seed), p.n)
    return Findings(results, x[0, :1000, 0], y[0, :1000])


def _variance_growth(y: Any, x: Any) -> Any:
    """Estimate 2·gamma, as the slope of the log squared residuals on x1."""
    log_squares = np.log(simlab.ols(y, x).resid ** 2 + 1e-300)
    return simlab.ols(log_squares, x[..., :1], residuals=False).coef[:, 1:]


def explain(p: Parameters, found: Findings) -> lesson.Message:
    gamma, results = p.strongest, found.results
    race = lesson.CoverageRace(results, p.se, LEVEL, gamma=gamma)
    if gamma == 0:
        setting = "With equal error variances"
    else:
        setting = f"When the errors fan out (gamma = {lesson.number(gamma, 'g')})"
    average = lesson.number(SLOPE + results.value(race.pair[0], "bias", gamma=gamma), "#.4g")
    notes = [lesson.describe_method(method, p.n) for method in p.se]
    notes += [
        f"{name}: least squares with {how}." for name, how in WEIGHTED.items() if name in p.se
    ]
    evidence = f": its estimates average {average} against a true {SLOPE:g}"
    if p.heavy_tails:
        evidence = ", though its tails are too heavy for an average to show it reliably"
        notes.append("The slope's tails are so heavy here that only shares have reliable MCSEs.")
    return lesson.Message(
        f"{setting}, {race.headline(NAMES)}",
        f"{setting}, the slope is unbiased{evidence}. {race.verdict(NAMES)}",
        notes,
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    gamma, results = p.strongest, found.results
    key = (
        f"Left and middle: gamma = {lesson.number(gamma, 'g')}. Band: ±2 error SDs. Dashed: the "
        "true line, the true slope, the promised 95%. Whiskers: ±1.96 Monte Carlo SEs."
    )
    pair = lesson.CoverageRace(results, p.se, LEVEL, gamma=gamma).pair
    layout = "ADC;BEC" if len(pair) == 2 else "ADC;BDC"
    fan, slopes, coverage, *samples = slide.panels(
        layout, widths=(1, 1.25, 1.1), right=1.3, key=key
    )
    _draw_fan(fan, found.x, found.y, gamma)
    kept = {method: results.kept((method, "first"), gamma=gamma) for method in pair}
    _draw_slopes(slopes, p, kept[pair[0]][:, 1], results.value(pair[0], "bias", gamma=gamma))
    plot.intervals(samples, kept, SLOPE, "Slope")
    for axes in samples:
        axes.ticklabel_format(axis="y", scilimits=SHORT_TICKS)
    names = {"WLS": "WLS, known\nweights", "WLS-estimated": "WLS, estim.\nweights"}
    plot.coverage(coverage, results.select(None, "coverage"), "gamma", LEVEL, names=names)
    coverage.set_xlabel("Growth of the error's SD, gamma")


def _draw_fan(axes: Axes, x: Any, y: Any, gamma: float) -> None:
    grid = np.linspace(min(x.min(), -2) - 0.15, max(x.max(), 2) + 0.15, 100)
    line, band = INTERCEPT + SLOPE * grid, 2 * np.exp(gamma * grid)
    axes.fill_between(grid, line - band, line + band, color=plot.PALE, alpha=0.45, linewidth=0)
    axes.plot(grid, line, **plot.BENCHMARK)
    axes.scatter(x, y, s=14, color=plot.INK, alpha=0.7, linewidths=0)
    margin = 0.15 * np.ptp(y)
    axes.set(xlim=(grid[0], grid[-1]), ylim=(y.min() - margin, y.max() + margin))
    axes.set(xlabel="Regressor, x1", ylabel="Response", title="One sample")
    axes.ticklabel_format(axis="y", scilimits=SHORT_TICKS)


def _draw_slopes(axes: Axes, p: Parameters, slopes: Any, bias: float) -> None:
    reach = 1.1 * np.nanquantile(abs(slopes - SLOPE), 0.99)
    heights, *_ = axes.hist(slopes, 35, range=(SLOPE - reach, SLOPE + reach), color=plot.PALE)
    top = 1.3 * np.max(heights)
    plot.benchmark(axes, x=SLOPE)
    plot.label(axes, f"truth\n{SLOPE:g}", SLOPE, top, at=(-8, -1))
    average = "unreliable" if p.heavy_tails else lesson.number(SLOPE + bias, "#.4g")
    plot.label(axes, f"average\n{average}", SLOPE, top, plot.GREY, at=(8, -1))
    axes.locator_params("x", nbins=4)
    axes.ticklabel_format(axis="x", scilimits=SHORT_TICKS)
    axes.set(
        ylim=(0, top), xlabel="Estimated slope", ylabel="Samples", title="The slope is unbiased"
    )
