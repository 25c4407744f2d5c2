"""Does random error in a measurement just average out?

The true x is standard normal, and the same noise is added either to x or to y. Noise in y joins
the error term, so the slope stays unbiased and its interval widens to match. Noise in x spreads the
points sideways and flattens the line: the slope is multiplied by the reliability, the share of the
measured x's variance that is real. No sample is large enough to undo that.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER = lesson.Topic.THE_MODEL, 4
EXERCISES = (
    "Predict the average slope when the noise has twice the SD of x. Check with `--noise-sd 0,2`.",
    "With `--noise-sd 0,0.3`, compare coverage at `--n 50` and `--n 1000`. Why is more data worse?",
)
REPS, TABLE = 100_000, ("bias", "coverage", "width")
IN_X, IN_Y = "noise in x", "noise in y"
LOOKS = {IN_X: {"color": plot.RED, "marker": "o"}, IN_Y: {"color": plot.BLUE, "marker": "s"}}
ERROR_SD = 0.5


class Parameters(lesson.Parameters):
    n: int = option(50, "Rows in each sample.", low=10, high=100_000)
    slope: float = option(1.0, "The true slope.", low=-5, high=5)
    noise_sd: tuple[float, ...] = option(
        (0, 0.25, 0.5, 0.75, 1), "SDs of the noise; the true x has SD 1.", low=0, high=10
    )


class Findings(NamedTuple):
    results: simlab.Results
    true: tuple[Any, Any]  # the first sample's x and y
    measured: dict[str, tuple[Any, Any]]  # the same, with the most noise
    lines: dict[str, Any]


def reliability(noise_sd: float) -> float:
    return 1 / (1 + noise_sd**2)


def measure(rng: simlab.Generator, p: Parameters, noise_sd: float) -> dict[str, tuple[Any, Any]]:
    x = rng.normal(p.n)
    y, noise = rng.normal(p.n, mean=p.slope * x, sd=ERROR_SD), rng.normal(p.n, sd=noise_sd)
    return {"true": (x, y), IN_X: (x + noise, y), IN_Y: (x, y + noise)}


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    def trial(rng: simlab.Generator, noise_sd: float) -> dict[Any, Any]:
        data = measure(rng, p, noise_sd)
        out: dict[Any, Any] = {}
        for method in IN_X, IN_Y:
            x, y = data[method]
            slope = simlab.ols(y, [x], residuals=False).estimate(1, p.slope)
            out |= {method: slope, (method, "first"): simlab.Keep(slope)}
        return out

    def exact(noise_sd: float) -> dict[tuple[str, str], float]:
        real = reliability(noise_sd)
        unexplained = math.hypot(ERROR_SD, p.slope * math.sqrt(1 - real))
        in_x = theory.Slope(real * p.slope, unexplained * math.sqrt(real), p.n - 2)
        in_y = theory.Slope(p.slope, math.hypot(ERROR_SD, noise_sd), p.n - 2)
        return in_x.measures(IN_X, p.slope) | in_y.measures(IN_Y, p.slope)

    results = simulate(trial, {"noise_sd": sorted({0.0, *p.noise_sd})}, theory=exact)
    first = measure(simlab.Generator(results.seed), p, max(p.noise_sd))
    lines = {name: simlab.ols(y[0], x[0]).coef for name, (x, y) in first.items()}
    shown = {name: (x[0, :200], y[0, :200]) for name, (x, y) in first.items()}
    return Findings(results, shown.pop("true"), shown, lines)


def explain(p: Parameters, found: Findings) -> lesson.Message:
    noise_sd, value = max(p.noise_sd), found.results.value
    true, real = lesson.number(p.slope), lesson.percent(reliability(noise_sd))
    in_x, in_y = (lesson.number(p.slope + value(it, "bias", noise_sd=noise_sd)) for it in LOOKS)
    covered = [lesson.percent(value(it, "coverage", noise_sd=noise_sd)) for it in LOOKS]
    # The title gives directions, so its numbers are exact: chance could reverse simulated ones.
    shrunk = lesson.number(p.slope * reliability(noise_sd))
    wider = math.hypot(ERROR_SD, noise_sd) / ERROR_SD
    if noise_sd == 0:
        title = f"With no measurement error, the slope averages {in_x} against a true {true}"
        return lesson.Message(title, f"{title}. Its 95% intervals cover {covered[0]} of the time.")
    if p.slope == 0:
        effect = "With a true slope of 0, noise in x has nothing to shrink"
    else:
        effect = f"Noise in x shrinks a slope of {true} to {shrunk}, as the reliability is {real}"
    return lesson.Message(
        f"{effect}; the same noise in y only widens the interval, {wider:.1f} times",
        f"{effect}. Its estimates average {in_x}, and 95% intervals cover the truth {covered[0]} "
        f"of the time. With the same noise in y the slope averages {in_y}, and the intervals are "
        f"{wider:.1f} times as wide as with none and cover {covered[1]}.",
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    noise_sd = max(p.noise_sd)
    key = (
        f"Left and middle: noise SD = {noise_sd:g}; grey tails lead back to the true points. "
        "Reliability = 1 / (1 + noise SD²). Dashed: the truth, and on the right the exact average "
        "slope. Bands: the average 95% interval. Whiskers: ±1.96 Monte Carlo SEs."
    )
    *panels, summary = slide.panels("ACE;BDE", widths=(1, 1.2, 1.05), right=1.15, key=key)
    kept = {method: found.results.kept((method, "first"), noise_sd=noise_sd) for method in LOOKS}
    for method, axes in zip(LOOKS, panels[:2], strict=True):
        _draw_sample(axes, p, found, method)
    title = "{missed} of {count} intervals miss"
    plot.intervals(panels[2:], kept, p.slope, "Slope", looks=LOOKS, title=title)
    _draw_summary(summary, p, found.results)


def _draw_sample(axes: Axes, p: Parameters, found: Findings, method: str) -> None:
    (x, y), (true_x, true_y), color = found.measured[method], found.true, LOOKS[method]["color"]
    axes.plot([true_x, x], [true_y, y], color=plot.PALE, linewidth=0.9, zorder=0)
    plot.sample(axes, x, y, color, s=20)
    across, up = 1.1 * np.abs([*found.measured.values()]).max(axis=(0, 2))
    axes.set(xlim=(-across, across), ylim=(-up, up))
    plot.line(axes, *found.lines[method], color=color)
    plot.line(axes, 0, p.slope)
    x_name, y_name = ("Measured x", "True y") if method == IN_X else ("True x", "Measured y")
    axes.set(xlabel=x_name, ylabel=y_name)
    slope = lesson.number(found.lines[method][1])
    axes.set_title(f"{method.capitalize()}: slope {slope}", color=color)


def _draw_summary(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    slopes: list[Any] = [
        row | {"value": p.slope + (row["value"] or 0), "theory": p.slope + (row["theory"] or 0)}
        for row in results.select(None, "bias")
    ]
    levels = sorted({0.0, *p.noise_sd})
    for method, look in LOOKS.items():
        middle = np.array([row["value"] for row in slopes if row["method"] == method])
        reach = np.array([results.value(method, "width", noise_sd=it) for it in levels]) / 2
        axes.fill_between(
            levels, middle - reach, middle + reach, color=look["color"], alpha=0.16, linewidth=0
        )
    axes.update_datalim([(0, 0)])
    axes.set(xlabel="SD of the noise", ylabel="Average slope", title="Over all samples")
    names = {IN_X: f"{IN_X}:\nreliability\n{lesson.percent(reliability(levels[-1]))}"}
    plot.curves(axes, slopes, "noise_sd", names=names, looks=LOOKS, exact=True)
