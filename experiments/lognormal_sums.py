"""Is a sum of 10 or 20 lognormals nearly normal yet?

The central limit theorem says that sums become normal, but not how soon. Here each sum is set
beside the normal and the lognormal that have its mean and variance. The Kolmogorov distance is the
largest error that either makes in a cumulative probability.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER = lesson.Topic.NORMALITY, 2
EXERCISES = (
    "Halve the skew's source with `--sigma 0.5`. How many terms does the normal need now?",
    "A bank sets aside enough to cover the normal's 99th percentile of 20 such losses. Run "
    "`--terms 20` to find how often that is too little.",
)
REPS, TABLE = 1_000_000, ("ks_distance", "below_0.01", "above_0.01")
SHAPES = ("normal", "lognormal")
COLORS, MARKERS = {"normal": plot.RED, "lognormal": plot.BLUE}, {"normal": "o", "lognormal": "s"}
LEVELS = (0.1, 0.05, 0.01, 0.001)
FINEST = 1e-4  # a smaller exact distance is not known to two digits
LADDER = [digit * 10**power for power in range(5) for digit in (1, 2, 5)] + [100_000]


class Parameters(lesson.Parameters):
    terms: tuple[int, ...] = option(
        (10, 20, 100), "Terms in each sum. The first is shown in detail.", low=1, high=10_000
    )
    sigma: float = option(1.0, "SD of each term's logarithm.", low=0.1, high=2.5)
    tolerance: float = option(0.01, "Distance that counts as normal enough.", low=0.002, high=0.1)


class Findings(NamedTuple):
    results: simlab.Results
    distances: dict[int, tuple[float, ...]]  # exact, to each shape, by the number of terms
    needed: float  # terms for the normal to come within the tolerance; inf if off the ladder


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    sums = {terms: theory.LognormalSum(terms, p.sigma) for terms in p.terms}
    gaps = {m: {shape: it.gap(getattr(it, shape)) for shape in SHAPES} for m, it in sums.items()}
    cuts = {terms: _tail_cuts(total) for terms, total in sums.items()}

    def trial(rng: simlab.Generator, terms: int) -> dict[Any, Any]:
        total = simlab.lognormal_sum(rng, terms=terms, sigma=p.sigma)
        out: dict[Any, Any] = {}
        for shape, gap in gaps[terms].items():
            out[shape, "ks_distance"] = gap.score(total)
        for key, cut in cuts[terms].items():
            out[key] = total > cut if key[1].startswith("above") else total < cut
        if p.sigma <= 1:  # with heavier tails, the MCSE of a mean is too small
            out["sum", "mean"] = total
        return out | {"sum": simlab.Histogram(total, *_window(sums[terms]), bins=90)}

    def exact(terms: int) -> dict[tuple[str, str], float]:
        known = {(shape, "ks_distance"): gap.distance for shape, gap in gaps[terms].items()}
        for key, cut in cuts[terms].items():
            below = float(sums[terms].cdf(cut))
            known[key] = 1 - below if key[1].startswith("above") else below
        return known | {("sum", "mean"): sums[terms].normal.mean}

    return Findings(simulate(trial, {"terms": p.terms}, theory=exact), *_convergence(p))


def _tail_cuts(total: theory.LognormalSum) -> dict[tuple[str, str], float]:
    """Return the points past which each shape claims that the sum falls with each probability."""
    return {
        (shape, f"{side}_{level}"): float(getattr(total, shape).quantile(share))
        for shape in SHAPES
        for level in LEVELS
        for side, share in (("below", level), ("above", 1 - level))
    }


def _window(total: theory.LognormalSum) -> tuple[float, float]:
    mean, sd = total.normal
    high = min(mean + 4 * sd, float(total.lognormal.quantile(0.995 if sd < mean else 0.96)))
    return max(mean - 3.4 * sd, -0.25 * high), high


def _convergence(p: Parameters) -> tuple[dict[int, tuple[float, ...]], float]:
    distances, needed = {}, np.inf
    for terms in LADDER:
        total = theory.LognormalSum(terms, p.sigma)
        distances[terms] = tuple(total.gap(getattr(total, shape)).distance for shape in SHAPES)
        if distances[terms][0] <= p.tolerance and terms >= max(*p.terms, 10):
            break
    to_normal = np.array([each[0] for each in distances.values()])
    if to_normal[-1] <= p.tolerance:  # between rungs, distance is all but a power of the terms
        needed = np.exp(np.interp(-np.log(p.tolerance), -np.log(to_normal), np.log([*distances])))
    return distances, float(needed)


def explain(p: Parameters, found: Findings) -> lesson.Message:
    terms, results = p.terms[0], found.results
    normal, lognormal = (results.theory(shape, "ks_distance", terms=terms) for shape in SHAPES)
    below, above = (results.value("normal", name, terms=terms) for name in TABLE[1:])
    if terms == 1:
        claim = "One lognormal is exactly lognormal"
    elif lognormal < FINEST:
        claim = f"A sum of {terms:,} lognormals is far nearer a lognormal than a normal"
    elif normal > 1.1 * lognormal:
        times = float(f"{normal / lognormal:.2g}")
        claim = (
            f"A sum of {terms:,} lognormals is {times:,g} times nearer a lognormal than a normal"
        )
    else:
        claim = f"A sum of {terms:,} lognormals is fitted little better, if at all, by a lognormal"
    near = f"under {FINEST:g}" if 0 < lognormal < FINEST else f"{lognormal:.2g}"
    return lesson.Message(
        f"{claim}; the normal needs {_needed(found)} to come within {p.tolerance:g}",
        f"{claim}: the distances are {near} to the lognormal and {normal:.2g} to the "
        f"normal. The sum passes the normal's 99th percentile {above:.2%} of the time and falls "
        f"below its 1st {below:.2%} of the time, where both should be 1%. The normal needs "
        f"{_needed(found)} to get every probability right to within {p.tolerance:g}.",
        ["below_0.01 and above_0.01: how often the sum is past that shape's 1% and 99% points."],
    )


def _needed(found: Findings) -> str:
    if found.needed > LADDER[-1]:
        return f"over {LADDER[-1]:,} terms"
    rounded = float(f"{np.ceil(found.needed):.2g}")
    return "just 1 term" if rounded == 1 else f"about {rounded:,.0f} terms"


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    key = (
        "Both shapes have the sum's mean and variance. Dashed: a perfect fit; the tolerance. "
        "Right: exact curves, simulated points. Whiskers: ±1.96 Monte Carlo SEs."
    )
    shape, upper, lower, distance = slide.panels(
        "ABD;ACD", widths=(1.1, 1.1, 0.9), right=1.05, key=key
    )
    _draw_shape(shape, theory.LognormalSum(p.terms[0], p.sigma), found.results)
    _draw_tail(upper, "above", "Upper tail", p.terms[0], found.results)
    _draw_tail(lower, "below", "Lower tail", p.terms[0], found.results)
    _draw_distance(distance, p, found)


def _draw_shape(axes: Axes, total: theory.LognormalSum, results: simlab.Results) -> None:
    bins = results.histogram("sum", terms=total.terms)
    plot.density(axes, bins)
    x = np.linspace(bins.edges[0], bins.edges[-1], 400)
    top = 1.12 * max(bins.density.max(), total.lognormal.pdf(bins.centres).max())
    for shape in SHAPES:
        axes.plot(x, getattr(total, shape).pdf(x), color=COLORS[shape])
    names = {"simulated": plot.GREY} | COLORS
    for line, (name, color) in enumerate(names.items()):
        plot.label(axes, name, x[-1], top * (0.96 - 0.055 * line), color, at=(-1, 0), size=14)
    axes.set(xlim=(x[0], x[-1]), ylim=(0, top), xlabel="Value of the sum", ylabel="Density")
    axes.set_title(f"The sum of {total.terms:,}")


def _draw_tail(axes: Axes, side: str, title: str, terms: int, results: simlab.Results) -> None:
    highest = 1.0
    for shape, shift in zip(SHAPES, (-0.23, 0.23), strict=True):
        color = COLORS[shape]
        for x, level in enumerate(LEVELS):
            row = results.row(shape, f"{side}_{level}", terms=terms)
            ratio, reach = (row["value"] or 0) / level, 1.96 * (row["mcse"] or 0) / level
            axes.bar(x + shift, ratio, 0.42, color=color)
            axes.vlines(x + shift, ratio - reach, ratio + reach, color=plot.INK, linewidth=1)
            text = f"{ratio:.0f}" if ratio > 9.95 or ratio == 0 else f"{ratio:.1f}"
            clear = {"facecolor": "white", "edgecolor": "none", "pad": 0.4}
            plot.label(
                axes, text, x + shift, ratio + reach, color, at=(0, 3), size=11.5, bbox=clear
            )
            highest = max(highest, ratio + reach)
    plot.benchmark(axes, y=1)
    axes.set_xticks(range(len(LEVELS)), [f"{100 * level:g}%" for level in LEVELS])
    axes.set(
        ylim=(0, 1.18 * highest), xlabel="Chance claimed for the tail", ylabel="Real ÷ claimed"
    )
    axes.set_title(title)


def _draw_distance(axes: Axes, p: Parameters, found: Findings) -> None:
    plot.log_axis(axes, "x")
    plot.log_axis(axes, "y")
    ladder, ends = np.array([*found.distances]), []
    for shape, exact in zip(SHAPES, np.transpose([*found.distances.values()]), strict=True):
        color, shown = COLORS[shape], exact > 0
        axes.plot(ladder[shown], exact[shown], color=color)
        ends.append((shape, ladder[-1], exact[-1], color))
        for row in found.results.select(shape, "ks_distance"):
            x, y, reach = row["condition"]["terms"], row["value"] or 0, 1.96 * (row["mcse"] or 0)
            axes.plot(x, y, color=color, marker=MARKERS[shape], markersize=8)
            axes.vlines(x, max(y - reach, 1e-9), y + reach, color=color, linewidth=1.2)
    plot.benchmark(axes, y=p.tolerance)
    axes.set(xlim=(1, ladder[-1]), ylim=(min(0.001, 0.6 * min(end[2] for end in ends)), 0.6))
    axes.set(xlabel="Terms in the sum", ylabel="Largest error in a probability")
    if found.needed <= ladder[-1]:
        ring: dict[str, Any] = {"color": plot.INK, "markerfacecolor": "white", "markersize": 9}
        axes.plot(found.needed, p.tolerance, "o", zorder=4, clip_on=False, **ring)
    plot.label(axes, f"the normal needs\n{_needed(found)}", ladder[-1], 0.55, at=(-1, -1))
    plot.label_ends(axes, ends)
    axes.set_title("How fast the errors fall")
