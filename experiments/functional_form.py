"""If a curve fits the data well, can you trust it beyond them?

The true mean is 100 (x / 20)^power for x from 1 to 20, and lognormal noise multiplies it. Six
usual curves are fitted. A wrong shape leaves a pattern in the residuals, and curves that agree
within the data part company beyond it. Compare them on the scale of y, since R² for ln y answers
another question. The power and exponential forms fit ln y, so they aim at the median.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import simlab
from simlab import lesson, plot
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER, REPS = lesson.Topic.THE_MODEL, 1, 50_000
EXERCISES = (
    "The power form has the true shape. Why does it lose within the data at "
    "`--sigma 0.6 --n 1000`?",
    "At `--power 1` the truth is a line, so the cubic is not wrong. Why does it still fail beyond "
    "the data?",
)
TABLE = ("mse_within", "mse_beyond", "shortfall")
FIRST, LAST = 1, 20
PLACES = (1, 1.5, 2, 3, 4, 6, 8, 10, 12, 14, 16, 18, 20)  # where residuals are averaged
COLORS = {
    "linear": plot.GREY,
    "semi-log": plot.GREEN,
    "quadratic": plot.ORANGE,
    "cubic": plot.RED,
    "power": plot.BLUE,
    "exponential": plot.PURPLE,
}


class Parameters(lesson.Parameters):
    n: int = option(60, "Rows in each sample, evenly spaced in x.", low=10, high=100_000)
    power: float = option(0.5, "The true curve's exponent; 1 is a line.", low=-1, high=3)
    sigma: float = option(0.2, "SD of the noise in ln y.", low=0.01, high=0.8)
    beyond: float = option(40.0, "The x to extrapolate to.", low=21, high=60)

    def truth(self, x: Any) -> Any:
        return 100 * (x / LAST) ** self.power

    @property
    def median_shortfall(self) -> float:
        """How far the median of y is below its mean, as a share of the mean."""
        return -math.expm1(-(self.sigma**2) / 2)


class Findings(NamedTuple):
    results: simlab.Results
    x: Any  # the first sample, and each form's curve through it
    y: Any
    grid: Any
    curves: dict[str, Any]
    error: dict[str, dict[str, float]]  # root mean squared, "within" and "beyond", by form


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    x = np.linspace(FIRST, LAST, p.n)
    at = np.concatenate([x, PLACES, [p.beyond]])
    truth = p.truth(at)

    def sample(rng: simlab.Generator) -> Any:
        return truth[: p.n] * rng.lognormal(p.n, mu=-(p.sigma**2) / 2, sigma=p.sigma)

    def measures(name: str, miss: Any, squared: Any) -> dict[tuple[str, str], Any]:
        return {
            (name, "mse_within"): squared[..., : p.n].mean(axis=-1),
            (name, "mse_beyond"): squared[..., -1],
            (name, "shortfall"): miss[..., : p.n].sum(axis=-1) / truth[: p.n].sum(),
        } | {(name, f"residual_at_{it}"): miss[..., i] for i, it in enumerate(PLACES, p.n)}

    def trial(rng: simlab.Generator) -> dict[Any, Any]:
        y = sample(rng)
        out: dict[Any, Any] = {}
        for name, form in simlab.FORMS.items():
            miss = truth - form.predict(form.fit(y, x), at)
            out |= measures(name, miss, miss**2)
        return out

    def exact() -> dict[tuple[str, str], float]:
        known: dict[tuple[str, str], float] = {}
        for name, form in simlab.FORMS.items():
            mean, variance = curve_moments(x, p.truth(x), p.sigma, at, *form)
            known |= measures(name, truth - mean, (truth - mean) ** 2 + variance)
        return known

    results = simulate(trial, theory=exact)
    y, grid = sample(simlab.Generator(results.seed))[0], np.linspace(FIRST, p.beyond, 300)
    curves = {name: form.predict(form.fit(y, x), grid) for name, form in simlab.FORMS.items()}
    error = {
        where: {name: results.value(name, f"mse_{where}") ** 0.5 for name in simlab.FORMS}
        for where in ("within", "beyond")
    }
    return Findings(results, x, y, grid, curves, error)


def curve_moments(
    x: Any, mean: Any, sigma: float, at: Any, degree: int, log_x: bool, log_y: bool
) -> tuple[Any, Any]:
    """Return the mean and variance, on the scale of y, of a fitted curve at the points `at`.

    y is lognormal with this `mean` at each x, and its logarithm has the SD `sigma`. The curve is a
    polynomial in x or ln x, fitted to y or ln y. In the last case it is itself lognormal.
    """
    design, rows = (np.vander(np.log(it) if log_x else it, degree + 1) for it in (x, at))
    pull = np.linalg.pinv(design)
    noise = sigma**2 if log_y else mean**2 * np.expm1(sigma**2)
    centre = rows @ (pull @ (np.log(mean) - sigma**2 / 2 if log_y else mean))
    variance = np.sum(rows @ ((pull * noise) @ pull.T) * rows, axis=1)
    if not log_y:
        return centre, variance
    average = np.exp(centre + variance / 2)
    return average, average**2 * np.expm1(variance)


def explain(p: Parameters, found: Findings) -> lesson.Message:
    def span(where: str) -> str:
        ranked = sorted(found.error[where].items(), key=lambda it: it[1])
        ends = ranked[0], ranked[-1]
        return " to ".join(f"{_size(error)} ({name})" for name, error in ends)

    within = f"Within the data, six curves miss the true mean by {span('within')}"
    beyond = f"at x = {p.beyond:g} they miss it by {span('beyond')}"
    notes = [
        "mse: the squared distance of the fitted curve from the true mean.",
        "shortfall: the share by which the fitted values' total is below the true one.",
    ]
    if p.sigma * p.beyond / LAST > 0.25 * p.n**0.5:
        notes.append(
            "With so few noisy rows, the log fits' mse_beyond is too skewed for its MCSE to hold."
        )
    return lesson.Message(
        f"{within}; {beyond}",
        f"{within}, in root mean square on the scale of y. Extrapolated, {beyond}. The power form "
        f"has the true shape, but as a fit to ln y it aims at the median, which is "
        f"{100 * p.median_shortfall:.2g}% below the mean.",
        notes,
    )


def _size(error: float) -> str:
    return lesson.number(error, 0 if error >= 10 else 1 if error >= 1 else 2)


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    key = (
        "Shaded: beyond the data. Dashed: the true mean and median, a residual of 0. "
        "Residuals share one scale. Whiskers: ±1.96 Monte Carlo SEs."
    )
    fits, residuals, errors, shortfalls = slide.panels("ABC;ABD", widths=(1.25, 0.9, 1), key=key)
    _draw_fits(fits, p, found)
    _draw_residuals(residuals, found.results)
    _draw_errors(errors, p, found)
    _draw_shortfalls(shortfalls, p, found.results)
    for axes in errors, shortfalls:
        axes.set_yticks(range(len(COLORS)), list(COLORS))
        axes.set_ylim(len(COLORS) - 0.4, -0.6)
        axes.tick_params("y", length=0, labelsize=12)
        for tick, color in zip(axes.get_yticklabels(), COLORS.values(), strict=True):
            tick.set_color(color)


def _draw_fits(axes: Axes, p: Parameters, found: Findings) -> None:
    truth, ends = p.truth(found.grid), []
    top = max(1.8 * truth.max() if p.power >= 0 else 0, 1.1 * found.y.max())
    axes.axvspan(LAST, p.beyond, color=plot.PALE, alpha=0.25, linewidth=0)
    plot.sample(axes, found.x, found.y, s=18, alpha=0.55)
    axes.plot(found.grid, truth, **plot.BENCHMARK)
    for name, curve in found.curves.items():
        axes.plot(found.grid, curve, color=COLORS[name], linewidth=2)
        last = np.flatnonzero((curve >= 0) & (curve <= top))[-1]
        ends.append((name, found.grid[last], curve[last], COLORS[name]))
    axes.set(xlim=(0, p.beyond), ylim=(0, top), xlabel="Regressor, x", ylabel="Response, y")
    axes.set_title("One sample, six curves")
    plot.label_ends(axes, ends)


def _draw_residuals(axes: Axes, results: simlab.Results) -> None:
    means = np.array([[results.value(it, f"residual_at_{x}") for x in PLACES] for it in COLORS])
    scale = max(abs(means).max() / 0.5, 5)
    for row, (name, color) in enumerate(COLORS.items()):
        axes.fill_between(PLACES, -row, means[row] / scale - row, color=color, alpha=0.35, lw=0)
        axes.plot(PLACES, means[row] / scale - row, color=color, linewidth=1.8)
        axes.plot([FIRST, LAST], [-row, -row], **plot.BENCHMARK)
        clear = max(0, *means[row, 5:-2] / scale)  # the curve's height under its name
        plot.label(axes, name, 11, clear - row, color, at=(0, 3))
    axes.set(xlim=(-2, LAST), ylim=(-5.6, 0.75), xticks=[FIRST, 10, LAST], yticks=[])
    axes.set(xlabel="Regressor, x", facecolor="none")  # the first panel's labels reach into it
    axes.set_title("Average residuals", loc="right")
    axes.spines["bottom"].set_bounds(FIRST, LAST)
    axes.spines["left"].set_visible(False)


def _draw_errors(axes: Axes, p: Parameters, found: Findings) -> None:
    for row, (name, color) in enumerate(COLORS.items()):
        within, beyond = found.error["within"][name], found.error["beyond"][name]
        axes.plot([within, beyond], [row, row], color=color, linewidth=1.2)
        axes.plot(within, row, "o", color=color)
        axes.plot(beyond, row, "D", color=color, markerfacecolor="white", markeredgewidth=1.6)
    plot.log_axis(axes, "x")
    axes.locator_params("x", numticks=4)
    least = min(min(errors.values()) for errors in found.error.values())
    axes.set_xlim(10 ** np.floor(np.log10(0.8 * least)), None)
    axes.set(xlabel="Root mean squared error in y", title=f"Error: ● within, ◇ at {p.beyond:g}")


def _draw_shortfalls(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    for place, (name, color) in enumerate(COLORS.items()):
        row = results.row(name, "shortfall")
        reach = 1.96 * (row["mcse"] or 0)
        axes.errorbar(-results.value(name, "shortfall"), place, xerr=reach, fmt="o", color=color)
    for name, x, side in ("mean", 0, 1), ("median", -p.median_shortfall, -1):
        plot.benchmark(axes, x=x)
        plot.label(axes, name, x, 4 if side > 0 else 0.5, at=(5 * side, 0), size=12)
    axes.margins(x=0.62)
    axes.locator_params("x", nbins=4)
    plot.percent_axis(axes, "x")
    axes.set(xlabel="Fitted values against the mean", title="Log fits aim at the median")
