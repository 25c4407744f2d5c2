"""Do tall families stay tall?

In Galton's heights of 1886, parents and children have a correlation of 0.46. He had first seen the
effect in sweet peas, in 1877, where a seed has one parent and r is 1/3. The simulation is of those:
a child inherits r times its parent's lead, and the rest is fresh chance. Yet the population never
narrows, since chance makes new extremes as fast as the old ones fade. The table is in SDs from the
mean; the pictures give seeds a mean width of 4 mm and an SD of 0.5 mm.
"""

import math
from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot
from simlab.lesson import Control, Exercise, Guess, Step, number, option

TOPIC, ORDER, REPS = lesson.Topic.REGRESSION_TO_THE_MEAN, 2, 1_000_000
NOTE = lesson.Note(
    "If children are nearer the average than their parents, everyone must end up average.",
    "Galton himself first thought that a force pulled families back. But parents are nearer the "
    "average than their children too, and no force works backwards in time. Whoever is extreme "
    "was helped by chance, and their relatives were not. Ask where the next giants come from.",
)
MEAN, SD, STEADY = 4, 0.5, {("everyone", "mean"): 0.0, ("everyone", "sd"): 1.0}


class Parameters(lesson.Parameters):
    r: float = option(1 / 3, "Parent-child correlation.", label="Family likeness", low=0, high=1)
    parent: float = option(2.0, "The parent's lead, in SDs.", label="First seed", low=-3, high=3)
    generations: int = option(4, "Generations of descendants.", label="Generations", low=1, high=8)


View = lesson.View[Parameters, simlab.Results]


def descend(p: Parameters, rng: simlab.Generator, parent: Any) -> Any:
    return p.r * parent + math.sqrt(1 - p.r**2) * rng.normal()


def lineages(p: Parameters, rng: simlab.Generator, generations: int) -> Any:
    """Return the sizes in each generation of a random family, and of the one that we follow."""
    sizes = [np.broadcast_arrays(rng.normal(), p.parent)]
    for _ in range(generations):
        sizes.append(tuple(descend(p, rng, parent) for parent in sizes[-1]))
    return np.swapaxes(sizes, 0, 1)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    def one_lineage(rng: simlab.Generator, generation: int) -> dict[Any, Any]:
        anyone, descendant = lineages(p, rng, generation)[:, -1]
        return {("descendants", "mean"): descendant, "everyone": anyone}

    def exact(generation: int) -> dict[tuple[str, str], float]:
        return {("descendants", "mean"): p.parent * p.r**generation} | STEADY

    return simulate(
        lambda rng, parent: {("children", "child"): descend(p, rng, parent)},
        {"parent": sorted({*map(float, range(-3, 4)), p.parent})},
        theory=lambda parent: {("children", "child"): p.r * parent},
    ) + simulate(one_lineage, {"generation": range(p.generations + 1)}, theory=exact)


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    fate = "families drift back to the mean" if p.parent else "this family has no lead to lose"
    fate = fate if p.r < 1 else "with r = 1 no family moves"
    child = number(results.value("children", "child", parent=p.parent))
    sd = number(results.best("everyone", "sd", generation=p.generations))
    return lesson.Message(
        f"{fate.capitalize()}, and the population is as varied as ever",
        f"Parents at {number(p.parent)} SDs from the mean have children who average {child}: "
        f"{fate}. The population's SD starts at 1, and is {sd} in generation {p.generations}.",
        ["A replication is one line of descent. Sizes are in SDs from the population's mean."],
    )


def relatives(view: View, known: str = "parent") -> tuple[Any, Any, Any]:
    """Return Galton's heights of the `known` side, those of the other, and the chosen families."""
    heights = simlab.dataset("galton")
    x, y = heights[known], heights["child" if known == "parent" else "parent"]
    return x, y, np.isclose(x, view.value)


def families(axes: plot.Axes, view: View, known: str = "parent", hidden: bool = False) -> str:
    (x, y, chosen), height = relatives(view, known), view.value
    who, whom = ("Parents", "children") if known == "parent" else ("Children", "parents")
    axes.set(xlim=(61, 76), ylim=(61, 76), xlabel=f"{who}, inches", ylabel=f"Their {whom}, inches")
    plot.line(axes, 0, 1, color=plot.GREY, linewidth=1)
    plot.label(axes, "just as tall", 75.3, 75.3, plot.GREY, at=(-14, 0))
    if hidden:
        axes.axvspan(height - 0.5, height + 0.5, color=plot.BLUE, alpha=0.15, linewidth=0)
        axes.set_title(f"{chosen.sum()} children have parents of {height} inches")
        return f"Galton averaged each couple's heights. All his parents average {x.mean():.1f}."
    across, up = view.rng(2).uniform(len(x), low=-0.45, high=0.45)  # he rounded to an inch
    plot.sample(axes, x + across, y + up, np.where(chosen, plot.BLUE, plot.PALE), s=18)
    axes.plot(height, mean := y[chosen].mean(), "o", color=plot.INK, markersize=12, mec="white")
    plot.label(axes, f"{mean:.1f}", height + 0.5, mean, at=(4, 0), size=20, weight="bold")
    gap = f"{abs(mean - height):.1f} inches {'taller' if mean > height else 'shorter'}"
    axes.set_title(f"{height}-inch {who.lower()}: {whom} {gap}")
    return f"Black: the blue dots' average. In Galton's heights, r = {np.corrcoef(x, y)[0, 1]:.2f}."


def fading(axes: plot.Axes, view: View) -> str:
    p, steps = view.p, np.arange(view.p.generations + 1)
    axes.plot(MEAN + SD * lineages(p, view.rng(40), p.generations)[1], plot.BLUE, alpha=0.2, lw=1)
    axes.plot(means := MEAN + SD * p.parent * p.r**steps, marker="o", **plot.BENCHMARK)
    for step, mean in enumerate(means):
        plot.label(axes, f"{mean:.2f}", step, mean, at=(0, 8), size=15, weight="bold")
    axes.set(xlim=(-0.6, steps[-1] + 0.5), ylim=(2.2, 6), xticks=steps, xlabel="Generation")
    plot.benchmark(axes, y=MEAN, color=plot.RED, linestyle="-", zorder=1)
    plot.label(axes, "average pea", -0.6, MEAN, plot.RED, at=(5, 5 if p.parent < 0 else -8))
    fate = "drift back to average" if p.r < 1 and p.parent else "tend to match it"
    axes.set(ylabel="Pea width, mm", title=f"A {means[0]:g} mm pea's offspring {fate}")
    return f"Dashed: offspring keep {p.r:.0%} of a parent's lead. Galton's sweet peas had r = 1/3."


def garden(axes: plot.Axes, view: View) -> str:
    widths = MEAN + SD * lineages(view.p, view.rng(400), view.value)[0]
    colors = np.where(widths[0] > np.quantile(widths[0], 0.9), plot.BLUE, plot.PALE)
    for step, seeds in enumerate(widths):
        plot.sample(axes, step + np.linspace(-0.3, 0.3, len(seeds)), seeds, colors, s=10)
    plot.key(axes, {"the largest tenth, and their descendants": plot.BLUE})
    axes.set(xlim=(-0.6, 8.5), ylim=(2.2, 6.6), xticks=range(9), xlabel="Generation")
    axes.set(ylabel="Pea width, mm", title="The peas stay as varied as ever")
    return f"Their SD was {widths[0].std():.2f} mm, and is now {widths[-1].std():.2f} mm."


def leads(view: View) -> str:
    expected = view.p.parent * view.p.r ** np.arange(1, view.p.generations + 1)
    return f"Generation by generation, expect {', '.join(map(number, expected))} SDs."


PARENT = Control("height", [64.5 + inch for inch in range(9)], "Parents' height", start=71.5)
CHILD = Control("height", [64.2 + inch for inch in range(9)], "Child's height")
AHEAD = Guess(
    "Some parents are 71.5 inches tall, 3 above the average. How tall will their children be?",
    lambda view: np.average(relatives(view)[1], weights=relatives(view)[2]),
    "Very tall parents had both genes and chance on their side. Chance is not passed on.",
    between=(62, 74), unit="inches", decimals=1, axis="y", picture=partial(families, hidden=True),
)  # fmt: skip
BACK = Guess(
    "Now start from children of 72 inches. How tall were their parents, on average?", 1,
    "Chance helped these children, and not their parents. The effect runs both ways in time.",
    choices=["Taller still", "Shorter than they are", "Just as tall"],
)  # fmt: skip
SPREAD = Guess(
    "Every seed in a garden founds a family. Eight generations on, how varied are the seeds?", 2,
    "Chance gives ordinary seeds extreme offspring just as fast as the extreme families fade.",
    choices=["All much alike", "A little less than at first", "Just as varied as at first"],
)  # fmt: skip
LIKENESS = Control("r", {0: "0", 1 / 3: "1/3", 0.46: "0.46", 0.6: "0.6", 0.8: "0.8", 1: "1"})
TIME = Control("generations", range(1, 9), start=8, play=True)
STEPS = [
    Step("Galton's families", families, PARENT, AHEAD, summary=True),
    Step("Looking back", partial(families, known="child"), CHILD, BACK, summary=True),
    Step("One family of sweet peas", fading, LIKENESS, summary=True),
    Step("The whole garden", garden, TIME, SPREAD, summary=True),
]
EXERCISES = [
    Exercise("Predict the descendants of a seed 3 SDs below the mean.", leads, {"parent": -3}),
    Exercise("At r = 0.8, when is a lead of 2 SDs halved?", leads, {"r": 0.8}),
]
