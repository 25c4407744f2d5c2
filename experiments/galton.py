"""If children are nearer average, does everyone end up average?

Heights are in SDs from the mean. A child inherits r times the parent's height, and the rest is
fresh chance. So a parent x SDs from the mean has children who average r·x, grandchildren who
average r²·x, and so on. Yet the population never narrows: chance gives ordinary parents
extraordinary children just as fast as the extraordinary families fade.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import simlab
from simlab import lesson, plot
from simlab.lesson import number, option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER = lesson.Topic.REGRESSION_TO_THE_MEAN, 2
EXERCISES = (
    "Predict the average grandchild of a parent 3 SDs below the mean. Check with `--parent -3`.",
    "With `--r 0.8 --generations 8`, how many generations does a family take to lose three "
    "quarters of its lead? What happens to the population's SD?",
)
REPS = 1_000_000
PARENTS = (-3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0)
FAMILIES, EDGE = 600, 4.0  # in the picture of one sample; the reach of its axes


class Parameters(lesson.Parameters):
    r: float = option(1 / 3, "Correlation between parent and child.", low=0, high=1)
    parent: float = option(2.0, "Height of the parent to follow, in SDs.", low=-3, high=3)
    generations: int = option(4, "Generations of descendants.", low=1, high=8)


class Findings(NamedTuple):
    results: simlab.Results
    parents: Any  # one sample of families
    children: Any


def child_of(parent: Any, r: float, rng: simlab.Generator) -> Any:
    return r * parent + math.sqrt(1 - r * r) * rng.normal()


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    def one_child(rng: simlab.Generator, parent: float) -> dict[Any, Any]:
        return {("children", "child"): child_of(parent, p.r, rng)}

    def one_lineage(rng: simlab.Generator, generation: int) -> dict[Any, Any]:
        anyone = rng.normal()
        descendant = np.full_like(anyone, p.parent)
        for _ in range(generation):
            anyone, descendant = child_of(anyone, p.r, rng), child_of(descendant, p.r, rng)
        return {
            ("descendants", "mean"): descendant,
            "everyone": anyone,
            "all heights": simlab.Histogram(anyone, -EDGE, EDGE, 64),
            "their heights": simlab.Histogram(descendant, -EDGE, EDGE, 64),
        }

    def exact(generation: int) -> dict[tuple[str, str], float]:
        return {
            ("descendants", "mean"): p.parent * p.r**generation,
            ("everyone", "mean"): 0,
            ("everyone", "sd"): 1,
        }

    results = simulate(
        one_child,
        {"parent": sorted({*PARENTS, p.parent})},
        theory=lambda parent: {("children", "child"): p.r * parent},
    )
    results += simulate(one_lineage, {"generation": range(p.generations + 1)}, theory=exact)
    rng = simlab.Generator(results.seed, batch=FAMILIES)
    parents = rng.normal()
    return Findings(results, parents, child_of(parents, p.r, rng))


def explain(p: Parameters, found: Findings) -> lesson.Message:
    results = found.results
    child = number(results.value("children", "child", parent=p.parent))
    last = number(results.value("descendants", "mean", generation=p.generations))
    before, after = (
        number(results.best("everyone", "sd", generation=it)) for it in (0, p.generations)
    )
    if p.r == 1:
        fate = "with r = 1 no family moves"
    elif p.parent == 0:
        fate = "an average family has no lead to lose"
    else:
        fate = "families drift back to the mean"
    start = f"Parents at {number(p.parent)} SDs from the mean have children who average {child}"
    return lesson.Message(
        f"{start}: {fate}, while the population's spread stays put",
        f"{start}, against r·x = {number(p.r * p.parent)}. In generation {p.generations} their "
        f"descendants average {last}: {fate}. The SD of the whole population is {before} at the "
        f"start and {after} at the end.",
        ["A replication is one line of descent. Heights are in SDs from the population's mean."],
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    key = (
        "Blue dots: averages over all replications. Dashed: exact theory. Shapes: histograms, "
        f"scaled to one width. {lesson.largest_mcse(found.results.rows)}"
    )
    families, generations = slide.panels("AB", widths=(1, 1.45), key=key)
    _draw_families(families, p, found)
    _draw_generations(generations, p, found.results)


def _draw_families(axes: Axes, p: Parameters, found: Findings) -> None:
    plot.sample(axes, found.parents, found.children, plot.PALE, s=16, alpha=1)
    ends = np.array([-3.3, 3.3])
    axes.plot(ends, ends, color=plot.GREY, linewidth=1)
    axes.plot(ends, p.r * ends, **plot.BENCHMARK)
    means = [found.results.value("children", "child", parent=it) for it in PARENTS]
    axes.plot(PARENTS, means, "o", color=plot.BLUE, zorder=3)
    child = found.results.value("children", "child", parent=p.parent)
    axes.plot([p.parent] * 2, [p.parent, child], color=plot.BLUE)
    axes.plot(p.parent, child, "o", color=plot.BLUE, markersize=12, zorder=3)
    axes.annotate(
        f"parents at {number(p.parent)}\nchildren at {number(child)}", (p.parent, child),
        (2.3, -3.6), color=plot.BLUE, size=14, ha="center", weight="bold",
        arrowprops={"arrowstyle": "-", "color": plot.BLUE, "lw": 0.7, "shrinkB": 8},
    )  # fmt: skip
    lines = "as tall as the parent", f"expected child: slope {p.r:.2f}"
    axes.legend(axes.lines[:2], lines, loc="upper left", fontsize=13, borderaxespad=0.1)
    axes.set(xlim=(-EDGE, EDGE), ylim=(-EDGE, EDGE + 1), title=f"One sample of {FAMILIES} families")
    axes.set(xlabel="Parent's height, in SDs from the mean", ylabel="Child's height, in SDs")


def _draw_generations(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    steps = range(p.generations + 1)
    shapes = ("all heights", -0.4, plot.PALE, 1), ("their heights", 0.4, plot.BLUE, 0.3)
    rows, size = results.select("descendants", "mean"), 14 if p.generations < 6 else 12
    for step, row in zip(steps, rows, strict=True):
        for name, width, color, alpha in shapes:
            bins = results.histogram(name, generation=step)
            if np.count_nonzero(bins.counts) > 1:  # identical heights need only their dot
                outline = step + width * bins.counts / bins.counts.max()
                axes.fill_betweenx(bins.centres, step, outline, color=color, alpha=alpha, lw=0)
        sd = results.best("everyone", "sd", generation=step)
        plot.label(axes, number(sd), step, -EDGE, plot.GREY, at=(0, 5), size=14)
        mean = results.value("descendants", "mean", generation=step)
        axes.plot(step, mean, "o", color=plot.BLUE, markersize=9, zorder=3)
        at = (4, 5 if (row["theory"] or 0) >= 0 else -5)
        plot.label(axes, number(mean), step, mean, plot.BLUE, at=at, size=size, weight="bold")
    axes.plot(steps, np.array([row["theory"] for row in rows]), **plot.BENCHMARK)
    axes.axhline(0, color=plot.GREY, linewidth=0.6)
    left, right = -0.5 - 0.08 * p.generations, p.generations + 0.7
    plot.label(axes, "SD", left, -EDGE, plot.GREY, at=(4, 5), size=14)
    plot.label(axes, "Grey: everyone, with their SD below", left, EDGE + 1, plot.GREY, at=(6, -4))
    family = f"Blue: descendants of parents at {number(p.parent)}, with their average"
    plot.label(axes, family, left, EDGE + 1, plot.BLUE, at=(6, -23))
    axes.set(xlim=(left, right), ylim=(-EDGE, EDGE + 1), xticks=steps)
    axes.set(xlabel="Generation", ylabel="Height, in SDs")
    fades = p.r < 1 and p.parent != 0
    axes.set_title("The lead fades; the spread does not" if fades else "The spread stays put")
