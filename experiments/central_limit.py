"""Is a sample of 30 enough to make its mean normal?

The central limit theorem says that means become normal, but not how soon. Symmetric draws get there
almost at once. Skewed ones can take thousands, and until then a t interval misses mostly on one
side: a sample that lacks the rare large values has both a low mean and a small SD. Cauchy draws
have no mean or variance, and the average of any number of them is distributed like a single one.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER, REPS = lesson.Topic.NORMALITY, 1, 60_000
EXERCISES = (
    "Why is the Bernoulli interval so often too low with `--success 0.02`? Work out the chance "
    "that 30 draws are all zero.",
    "Do thousands of lognormal draws bring each side's misses to 2.5%? Try `--n 100,3000`.",
)
TABLE = ("too_low",)
LEVEL, NORMAL = 0.95, theory.Normal()
CUT = float(NORMAL.quantile((1 + LEVEL) / 2))
SCORES = np.linspace(-3, 3, 2000)  # where the largest gap from the normal is sought
LOOKS: dict[str, dict[str, Any]] = {
    "uniform": {"color": plot.GREEN, "marker": "D"},
    "Bernoulli": {"color": plot.PURPLE, "marker": "v"},
    "exponential": {"color": plot.ORANGE, "marker": "^"},
    "lognormal": {"color": plot.BLUE, "marker": "s"},
    "Pareto": {"color": plot.RED, "marker": "o"},
    "Cauchy": {"color": plot.GREY, "marker": "X"},
}


class Parameters(lesson.Parameters):
    n: tuple[int, ...] = option((5, 10, 30, 100, 500), "Draws in each mean.", low=2, high=10_000)
    success: float = option(0.2, "Chance that a Bernoulli draw is 1.", low=0.01, high=0.99)
    tail: float = option(3.0, "The Pareto's tail index; lower is heavier.", low=2.1, high=50)

    @property
    def shown(self) -> list[int]:
        """The smallest, middle and largest sizes."""
        return sorted({min(self.n), self.middle, max(self.n)})

    @property
    def middle(self) -> int:
        return sorted(self.n)[len(self.n) // 2]

    def normal(self, name: str, n: int) -> theory.Normal:
        """Return the normal with the mean's own mean and SD or, for the Cauchy, its quartiles."""
        if name == "Cauchy":
            return theory.Normal(0, 1 / float(NORMAL.quantile(0.75)))
        mean, variance = {
            "uniform": (0.5, 1 / 12),
            "Bernoulli": (self.success, self.success * (1 - self.success)),
            "exponential": (1, 1),
            "lognormal": (math.exp(0.5), math.e * (math.e - 1)),
            "Pareto": (
                self.tail / (self.tail - 1),
                self.tail / (self.tail - 1) ** 2 / (self.tail - 2),
            ),
        }[name]
        return theory.Normal(mean, math.sqrt(variance / n))

    def cdf(self, name: str, n: int, z: Any) -> Any:
        """Return the exact chance that the mean is at most z of that normal's SDs above centre."""
        centre, sd = self.normal(name, n)
        total = n * (centre + z * sd)
        match name:
            case "uniform":
                return theory.uniform_sum_cdf(n, total)
            case "Bernoulli":
                ones = np.floor(total).astype(int)
                return np.where(ones < 0, 0.0, special.bdtr(ones.clip(0, n), n, self.success))
            case "exponential":
                return special.gammainc(n, np.maximum(total, 0))
            case "lognormal":
                return theory.LognormalSum(n, 1).cdf(total)
            case "Pareto":
                return theory.pareto_sum_cdf(n, total, self.tail)
        return 0.5 + np.arctan(total / n) / np.pi


def _samples(rng: simlab.Generator, p: Parameters, n: int) -> Iterator[tuple[str, Any]]:
    yield "uniform", (uniform := rng.uniform(n))
    yield "Bernoulli", (uniform < p.success).astype(float)
    yield "exponential", (exponential := -np.log(uniform))
    yield "Pareto", np.exp(exponential / p.tail)
    yield "lognormal", rng.lognormal(n)
    yield "Cauchy", rng.student_t(n, df=1)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    sizes = [1, *sorted(p.n)]
    gaps = {
        (name, n): theory.largest_gap(SCORES, p.cdf(name, n, SCORES), NORMAL.cdf(SCORES))
        for name, n in itertools.product(LOOKS, sizes)
    }

    def trial(rng: simlab.Generator, n: int) -> dict[Any, Any]:
        out: dict[Any, Any] = {}
        for name, draws in _samples(rng, p, n):
            normal = p.normal(name, n)
            if n > 1:
                interval = simlab.ols(draws, [], residuals=False).estimate(0, level=LEVEL)
                out[name, "too_low"] = interval.high < normal.mean
                out[name, "too_high"] = interval.low > normal.mean
            # A plain mean gives equal counts equal values, so no bin edge splits a spike.
            z = (draws.mean(axis=-1) - normal.mean) / normal.sd
            out[name, "lower_tail"], out[name, "upper_tail"] = z < -CUT, z > CUT
            out[name, "ks_distance"] = gaps[name, n].score(z)
            out[name, "means"] = simlab.Histogram(z, -4, 4, 1600)
        return out

    def exact(n: int) -> dict[tuple[str, str], float]:
        known = {}
        for name in LOOKS:
            below, within = p.cdf(name, n, np.array([-CUT, CUT]))
            known[name, "lower_tail"], known[name, "upper_tail"] = below, 1 - within
            known[name, "ks_distance"] = gaps[name, n].distance
        if n > 1:
            misses = bernoulli_misses(n, p.success)
            known["Bernoulli", "too_low"], known["Bernoulli", "too_high"] = misses
        return known

    return simulate(trial, {"n": sizes}, theory=exact)


def bernoulli_misses(n: int, success: float) -> tuple[float, float]:
    """Return the chances that a t interval from n Bernoulli draws is too low, and too high."""
    successes = np.arange(n + 1)
    chances = np.diff(special.bdtr(successes, n, success), prepend=0)
    share = successes / n
    reach = theory.t_critical(n - 1, LEVEL) * np.sqrt(share * (1 - share) / (n - 1))
    too_low, too_high = share + reach < success, share - reach > success
    return float(chances[too_low].sum()), float(chances[too_high].sum())


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    def gap(name: str, n: int = p.middle) -> str:
        return lesson.percent(results.theory(name, "ks_distance", n=n), 1)

    low, high = (
        lesson.percent(results.value("lognormal", side, n=p.middle), 1)
        for side in ("too_low", "too_high")
    )
    misses = (
        f"With {p.middle:,} lognormal draws, a 95% t interval is too low "
        f"{low} of the time and too high {high}"
    )
    first, last = (gap("Cauchy", n) for n in (1, max(p.n)))
    gaps = ", ".join(f"{name} {gap(name)}" for name in LOOKS)
    return lesson.Message(
        f"{misses}. Means of Cauchy draws never become normal",
        f"{misses}, against a promised 2.5% each. At that size, the largest error in a normal "
        f"probability for the mean is: {gaps}. Only the Cauchy's never shrinks: it is {first} for "
        f"one draw and {last} for {max(p.n):,}.",
        [
            "too_low: the whole interval is below the true mean (for the Cauchy, the median).",
            "--json adds too_high, the mean's own tails and its distance from normal.",
        ],
    )


def draw(p: Parameters, results: simlab.Results, slide: plot.Slide) -> None:
    key = (
        "Dashed: the normal of the same mean and SD (for the Cauchy, the same quartiles), drawn to "
        "±4 SDs; no gap; the 2.5% that a 95% interval may miss on each side. Each gap is simulated "
        "where the exact one peaks, on a scale that is linear below 1%. Whiskers: ±1.96 Monte "
        "Carlo SEs. The lower two panels have different scales."
    )
    shapes, gaps, high, low = slide.panels("ABB;ACD", widths=(2.3, 1, 1), right=1.3, key=key)
    _draw_shapes(shapes, p, results)
    gaps.set_yscale("symlog", linthresh=0.01, linscale=0.4)
    lowest = min(row["value"] or 0 for row in results.select(None, "ks_distance"))
    gaps.set(yticks=[0, 0.01, 0.1, 1], ylim=(min(1.2 * lowest, -0.005), 1))
    gaps.set(ylabel="Largest CDF gap", title="How far the mean is from normal")
    plot.benchmark(gaps, y=0)
    for axes, side in (high, "high"), (low, "low"):
        worst = plot.highest(results.select(None, f"too_{side}"))
        axes.set(ylim=(0, 1.05 * max(worst, 0.04)), title=f"t interval too {side}")
        plot.benchmark(axes, y=(1 - LEVEL) / 2)
    high.set_ylabel("Samples")
    for axes, measure in (gaps, "ks_distance"), (high, "too_high"), (low, "too_low"):
        plot.log_axis(axes, "x", [1, *p.shown] if axes is gaps else p.shown)
        plot.percent_axis(axes)
        axes.set_xlabel("Draws, n")
        names = dict.fromkeys(LOOKS, "") if axes is high else {}
        looks = {name: it | {"markersize": 5.5, "linewidth": 1.7} for name, it in LOOKS.items()}
        plot.curves(axes, results.select(None, measure), "n", looks=looks, names=names)


def _draw_shapes(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    sizes, pitch = [1, *p.shown], 9
    for (row, name), (column, n) in itertools.product(enumerate(LOOKS), enumerate(sizes)):
        bins, color = results.histogram((name, "means"), n=n), LOOKS[name]["color"]
        z, bell = bins.centres + pitch * column, NORMAL.pdf(bins.centres)
        if name == "Bernoulli":  # its means lie on a lattice, so each gets a spike
            heights = bins.counts / bins.total * n * p.normal(name, n).sd
        else:
            heights = bins.density.reshape(-1, 40).mean(axis=1)
        scale = 0.85 / max(heights.max(), 0.55)
        if name == "Bernoulli":
            seen = heights > 0
            axes.vlines(z[seen], -row, scale * heights[seen] - row, color=color, linewidth=2.5)
        else:
            edges = bins.edges[::40] + pitch * column
            axes.stairs(
                scale * heights - row, edges, baseline=-row, color=color, alpha=0.75, fill=True
            )
        axes.plot(z, scale * bell - row, **plot.BENCHMARK)[0].set_linewidth(1)
        if column == 0:
            plot.label(axes, name, -4, 0.3 - row, color, at=(-4, 0))
    axes.set_xticks(pitch * np.arange(len(sizes)), [f"{n:,}" for n in sizes])
    axes.set(xlim=(-7, pitch * len(sizes) - 5), ylim=(-5.1, 0.9), yticks=[])
    axes.set(xlabel="Draws in each mean, n", title="The distribution of the mean")
    axes.spines[["left", "bottom"]].set_visible(False)
