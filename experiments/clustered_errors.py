"""Are 800 pupils in 80 classes really 800 observations?

Rows come in clusters that share a shock, as pupils share a teacher. If the regressor is also alike
within a cluster, each extra row mostly repeats what its neighbours said, and classical intervals
are too narrow. HC3 is no help, because it too assumes independent rows. Cluster errors treat each
cluster as one observation, so they work only when there are many clusters.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER = lesson.Topic.INDEPENDENCE, 5
EXERCISES = (
    "Is a correlation of 0.05 small enough to ignore? Try `--icc 0.05`, then add `--size 100`.",
    "Which helps cluster errors more, rows or clusters? Compare `--clusters 5 --size 200` with "
    "`--clusters 200 --size 5`.",
)
REPS = 20_000
SLOPE, LEVEL = 1.0, 0.95
METHODS = ("classical", "HC3", "cluster")


class Parameters(lesson.Parameters):
    clusters: tuple[int, ...] = option(
        (3, 5, 10, 20, 80), "Numbers of clusters.", low=3, high=10_000
    )
    size: int = option(10, "Rows in each cluster.", low=2, high=5000)
    icc: float = option(0.5, "Correlation of two errors in one cluster.", low=0, high=0.99)
    x_icc: tuple[float, ...] = option(
        (0, 0.25, 0.5, 1), "The same for the regressor; 1 is one value a cluster.", low=0, high=1
    )

    def check(self) -> None:
        if max(self.clusters) * self.size > 500_000:
            raise simlab.SimlabError(
                "The limit on --clusters times --size is 500,000. Lower one of them."
            )

    @property
    def main(self) -> dict[str, Any]:
        """The condition with the most clusters and the most clustered regressor."""
        return {"clusters": max(self.clusters), "x_icc": max(self.x_icc)}


class Findings(NamedTuple):
    results: simlab.Results
    x: Any  # the first sample of the main condition, a cluster to a row
    y: Any


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    def sample(rng: simlab.Generator, clusters: int, x_icc: float) -> tuple[Any, Any]:
        x = _clustered(rng, clusters, p.size, x_icc)
        return x, SLOPE * x + _clustered(rng, clusters, p.size, p.icc)

    def trial(rng: simlab.Generator, clusters: int, x_icc: float) -> dict[Any, Any]:
        x, y = sample(rng, clusters, x_icc)
        fit, labels = simlab.ols(y, [x]), np.repeat(np.arange(clusters), p.size)
        out: dict[Any, Any] = {}
        for method in METHODS:
            groups = labels if method == "cluster" else None
            slope = fit.estimate(1, SLOPE, method, LEVEL, groups=groups)
            # With few clusters the slope's tails are too heavy to average, so only misses count.
            out |= {(method, "coverage"): slope.covers, (method, "first"): simlab.Keep(slope)}
        return out

    def exact(clusters: int, x_icc: float) -> dict[tuple[str, str], float | None]:
        covered = None
        if p.icc == 0 or x_icc == 0:  # the t test is exact if either is independent and normal
            covered = LEVEL
        elif x_icc == 1:
            covered = cluster_level_coverage(clusters, p.size, p.icc)
        return {("classical", "coverage"): covered}

    grid = [p.main | {"x_icc": it} for it in sorted(p.x_icc)]
    grid += [p.main | {"clusters": it} for it in sorted(p.clusters, reverse=True)[1:]]
    results = simulate(trial, grid, theory=exact)
    x, y = sample(simlab.Generator(results.seed), **p.main)
    return Findings(results, x.reshape(-1, p.size), y.reshape(-1, p.size))


def _clustered(rng: simlab.Generator, clusters: int, size: int, icc: float) -> Any:
    """Draw standard normals, a cluster at a time, that share `icc` of their variance within it."""
    shared = rng.normal(clusters, sd=icc**0.5).T.repeat(size, axis=0).T  # keeps the fast layout
    return rng.normal(clusters * size, mean=shared, sd=(1 - icc) ** 0.5)


def cluster_level_coverage(clusters: int, size: int, icc: float) -> float:
    """Return the classical slope interval's coverage when x is constant within equal clusters.

    The errors are normal, with correlation `icc` inside a cluster. The residual sum of squares
    then mixes two chi-squares, between and within clusters. Given the first one's share of their
    total, which is a beta variable, the t statistic is a rescaled Student's t, whatever x is.
    """
    df = clusters * size - 2
    nodes, weights = np.asarray(special.roots_legendre(200), float)
    between = special.betaincinv((clusters - 2) / 2, clusters * (size - 1) / 2, (nodes + 1) / 2)
    scale = np.sqrt(between + (1 - between) * (1 - icc) / (1 + (size - 1) * icc))
    reach = np.asarray(scale * theory.t_critical(df, LEVEL), float)
    return float(weights @ special.stdtr(df, reach) - 1)


def explain(p: Parameters, found: Findings) -> lesson.Message:
    def cover(method: str, **change: Any) -> str:
        return lesson.percent(found.results.value(method, "coverage", **p.main | change))

    most, fewest, x_icc = max(p.clusters), min(p.clusters), max(p.x_icc)
    setting = f"With {most:,} clusters of {p.size:,} rows"
    setting += " that share a shock" if p.icc else " and no shared shock"
    few = (
        f", or {cover('cluster', clusters=fewest)} with {fewest:,} clusters"
        if fewest < most
        else ""
    )
    if p.icc == 0:
        cause = "The errors are independent, so classical intervals are exact."
    elif x_icc == 0:
        cause = "The regressor is independent within clusters, so classical intervals are exact."
    else:
        cause = f"That is with a regressor correlated {x_icc:g} within clusters"
        if min(p.x_icc) < x_icc:
            least = min(p.x_icc)
            cause += f"; at {least:g}, classical intervals cover {cover('classical', x_icc=least)}"
        cause += "."
    return lesson.Message(
        f"{setting}, classical 95% intervals cover the truth {cover('classical')} of the time; "
        f"cluster errors cover {cover('cluster')}{few}",
        f"{setting}, classical 95% intervals cover {cover('classical')} and HC3 covers "
        f"{cover('HC3')}. {cause} Cluster errors cover {cover('cluster')}{few}.",
        ["cluster: CR1, with t critical values on one less than the number of clusters."],
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    results, most, x_icc = found.results, max(p.clusters), max(p.x_icc)
    key = (
        f"Unless an axis varies them: {most:,} clusters, regressor's correlation {x_icc:g}. "
        "Dashed: the true line and slope, the promised 95%. Whiskers: ±1.96 Monte Carlo SEs."
    )
    sample, by_x, by_count, *samples = slide.panels("ADB;AEC", right=0.9, key=key)
    _draw_sample(sample, found.x, found.y)
    kept = {it: results.kept((it, "first"), **p.main) for it in ("classical", "cluster")}
    plot.intervals(samples, kept, SLOPE, "Slope")

    plot.log_axis(by_count, "x", p.clusters)
    lowest = min(row["value"] or 0 for row in results.select(None, "coverage"))
    for axes, over, held in (by_x, "x_icc", "clusters"), (by_count, "clusters", "x_icc"):
        axes.set(ylim=(max(0, min(0.8, lowest - 0.05)), 1), ylabel="Coverage")
        plot.benchmark(axes, y=LEVEL)
        plot.percent_axis(axes)
        plot.curves(axes, results.select(None, "coverage", **{held: p.main[held]}), over)
    by_x.set(xlabel="Regressor's correlation in a cluster", title="As x gets more clustered")
    by_count.set(xlabel="Clusters", title="As clusters are added")


def _draw_sample(axes: Axes, x: Any, y: Any) -> None:
    plot.sample(axes, x[:, :50].ravel(), y[:, :50].ravel(), plot.PALE)
    # Clusters from across the range of x, so that they can be told apart
    shown = np.argsort(x[:, 0])[(len(x) * np.array([0.1, 0.5, 0.9])).astype(int)]
    for cluster, color, marker in zip(
        shown, (plot.ORANGE, plot.PURPLE, plot.INK), "o^s", strict=True
    ):
        plot.sample(axes, x[cluster, :50], y[cluster, :50], color, marker=marker, s=40, alpha=0.9)
    plot.line(axes, 0, SLOPE)
    axes.set(xlabel="Regressor, x", ylabel="Response", title="One sample, 3 clusters marked")
