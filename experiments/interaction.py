"""Does a dummy variable give each group its own line?

It gives each its own intercept, and forces one slope on both. If the true slopes differ, the
fitted gap between the groups is right only in the middle. The product of the dummy and x frees the
slopes, and its t test asks whether they differ. It costs a little noise, and a small difference
takes many rows to detect. Both groups have the same evenly spaced x, from 0 to 10.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER, REPS = lesson.Topic.THE_MODEL, 2, 50_000
EXERCISES = (
    "Does more data shrink the parallel lines' error in the gap? Try `--n 500`.",
    "Can the wrong model predict better? Compare squared errors with "
    "`--difference 0,0.05,0.1,0.15,0.2`, and read off the power where they cross.",
)
TABLE = ("squared_error", "detected")
SLOPE, GAP, ALPHA, MORE = 0.2, 1.0, 0.05, 4  # group A's slope; group B's lead at x = 0
PLACES = (0, 5, 10)
LOOKS = {
    "parallel": {"color": plot.RED, "marker": "o"},
    "product": {"color": plot.BLUE, "marker": "s"},
    "more rows": {"color": plot.GREEN, "marker": "D"},
}


class Parameters(lesson.Parameters):
    n: int = option(30, "Rows in each group.", low=3, high=100_000)
    difference: tuple[float, ...] = option(
        (0, 0.1, 0.2, 0.3, 0.4, 0.5), "Group B's slope less group A's.", low=-5, high=5
    )
    noise_sd: float = option(1.5, "SD of the errors.", low=0.01, high=100)

    @property
    def largest(self) -> float:
        return max(self.difference, key=abs)


class Findings(NamedTuple):
    results: simlab.Results
    x: Any  # the first sample at the largest difference, a group to a row
    y: Any
    fitted: dict[str, Any]


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    def trial(rng: simlab.Generator, difference: float) -> dict[Any, Any]:
        out: dict[Any, Any] = {}
        design, truth = _design(p.n, difference)
        y = rng.normal(2 * p.n, mean=truth, sd=p.noise_sd)
        fits = _fit_both(y, design)
        for method, fit in fits.items():
            tilt = fit.coef[:, 3] if method == "product" else 0
            out |= {(method, f"gap_at_{x}"): fit.coef[:, 2] + tilt * x for x in PLACES}
            out[method, "squared_error"] = np.mean((y - fit.resid - truth) ** 2, axis=-1)
        design, truth = _design(MORE * p.n, difference)
        y = rng.normal(len(truth), mean=truth, sd=p.noise_sd)
        fits["more rows"] = simlab.ols(y, design, residuals=False)
        for method in "product", "more rows":
            out[method, "detected"] = ~fits[method].estimate(3, 0, level=1 - ALPHA).covers
        return out

    results = simulate(trial, {"difference": p.difference}, theory=lambda **at: exact(p, **at))
    design, truth = _design(p.n, p.largest)
    y = simlab.Generator(results.seed).normal(2 * p.n, mean=truth, sd=p.noise_sd)[0]
    fitted = {name: (y - fit.resid).reshape(2, -1) for name, fit in _fit_both(y, design).items()}
    return Findings(results, design[: p.n, 0], y.reshape(2, -1), fitted)


def _design(n: int, difference: float) -> tuple[Any, Any]:
    """Return the columns x, dummy and their product, and the true mean of each row."""
    x, dummy = np.tile(np.linspace(0, 10, n), 2), np.repeat([0, 1], n)
    design = np.column_stack([x, dummy, x * dummy])
    return design, design @ [SLOPE, GAP, difference]


def _fit_both(y: Any, design: Any) -> dict[str, simlab.Fit]:
    return {"parallel": simlab.ols(y, design[:, :2]), "product": simlab.ols(y, design)}


def exact(p: Parameters, difference: float) -> dict[tuple[str, str], float]:
    # Each coefficient costs the same noise, and one shared slope misses each group's by half.
    cost, spread = p.noise_sd**2 / (2 * p.n), float(np.linspace(0, 10, p.n).var())
    known = {
        ("parallel", "squared_error"): 3 * cost + (difference / 2) ** 2 * spread,
        ("product", "squared_error"): 4 * cost,
    }
    for x in PLACES:
        known["parallel", f"gap_at_{x}"] = GAP + difference * 5
        known["product", f"gap_at_{x}"] = GAP + difference * x
    for method, n in ("product", p.n), ("more rows", MORE * p.n):
        se = p.noise_sd * (2 / (n * np.linspace(0, 10, n).var())) ** 0.5
        known[method, "detected"] = theory.t_power(2 * n - 4, difference / se, ALPHA)
    return known


def explain(p: Parameters, found: Findings) -> lesson.Message:
    def value(method: str, measure: str) -> float:
        return found.results.value(method, measure, difference=p.largest)

    power, more = (lesson.percent(value(it, "detected")) for it in ("product", "more rows"))
    errors = (
        f"The fitted lines' mean squared error is {value('parallel', 'squared_error'):.3g} when "
        f"they are parallel and {value('product', 'squared_error'):.3g} with a product term."
    )
    notes = [f"more rows: the product model with {MORE * p.n:,} rows in each group."]
    if p.largest == 0:
        title = "When the slopes are equal, parallel lines are right"
        alarm = f"finds a false difference in {power} of samples"
        return lesson.Message(
            f"{title}, and a product term {alarm}", f"{title}. {errors} Its test {alarm}.", notes
        )
    decimals = 1 if abs(p.largest) >= 0.1 else 3
    start, end = (lesson.number(GAP + p.largest * x, decimals) for x in (0, 10))
    flat = lesson.number(value("parallel", "gap_at_0"), decimals)
    gap = (
        f"A dummy alone fits one gap of {flat} between groups whose gap runs from {start} to {end}"
    )
    return lesson.Message(
        f"{gap}; a product term detects the unequal slopes in {power} of samples",
        f"{gap}. {errors} Its test detects the difference in slopes in {power} of samples, or "
        f"{more} with {MORE} times the rows.",
        notes,
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    key = (
        f"Samples and gap: slopes differ by {lesson.number(p.largest, 'g')}. Dashed: the true "
        "lines and gap, and exact theory. Whiskers: ±1.96 Monte Carlo SEs."
    )
    parallel, product, gap, error, power = slide.panels("ACD;BCE", right=0.9, key=key)
    _draw_sample(parallel, p, found, "parallel", "Dummy alone: parallel")
    _draw_sample(product, p, found, "product", "With a product term")
    _draw_gap(gap, p, found.results)

    rows = found.results.select(None, "squared_error")
    error.set_ylim(0, 1.08 * plot.highest(rows))
    error.set(xlabel="Difference in slopes", ylabel="Mean square")
    error.set_title("Error of the fitted lines")
    plot.curves(error, rows, "difference", looks=LOOKS, exact=True)

    power.set(ylim=(0, 1.05), xlabel="Difference in slopes", ylabel="Significant at 5%")
    power.set_title("Power to detect it")
    plot.percent_axis(power)
    names = {"product": f"n = {p.n:,}", "more rows": f"n = {MORE * p.n:,}"}
    rows = found.results.select(None, "detected")
    plot.curves(power, rows, "difference", names=names, looks=LOOKS, exact=True)


def _draw_sample(axes: Axes, p: Parameters, found: Findings, method: str, title: str) -> None:
    color, ends = LOOKS[method]["color"], []
    for dummy, (group, shade, marker) in enumerate([("A", "#A8A8A8", "o"), ("B", plot.INK, "^")]):
        plot.sample(axes, found.x, found.y[dummy], shade, marker=marker, s=22)
        axes.plot(found.x, SLOPE * found.x + dummy * (GAP + p.largest * found.x), **plot.BENCHMARK)
        axes.plot(found.x, found.fitted[method][dummy], color=color)
        ends.append((group, 10.0, found.fitted[method][dummy, -1], color))
    axes.set(xticks=PLACES, xlabel="Regressor, x", ylabel="Response")
    axes.set_title(title, color=color)
    plot.label_ends(axes, ends)


def _draw_gap(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    def end(method: str) -> float:
        return results.value(method, "gap_at_10", difference=p.largest)

    for method, outward in zip(sorted(["parallel", "product"], key=end), (-1, 1), strict=True):
        rows = [results.row(method, f"gap_at_{x}", difference=p.largest) for x in PLACES]
        gaps, reach = [it["value"] or 0 for it in rows], [1.96 * (it["mcse"] or 0) for it in rows]
        color = LOOKS[method]["color"]
        axes.errorbar(PLACES, gaps, reach, color=color, marker=LOOKS[method]["marker"])
        plot.label(axes, method, PLACES[-1], gaps[-1], color, at=(-1, 9 * outward))
    axes.plot(PLACES, GAP + p.largest * np.array(PLACES), **plot.BENCHMARK)
    axes.axhline(0, color=plot.PALE, linewidth=1)
    axes.margins(y=0.12)
    axes.set_xticks(PLACES)
    axes.set(xlabel="Regressor, x", ylabel="Group B less group A", title="The average fitted gap")
