"""How much do 800 pupils in 80 classes tell you?

Rows come in clusters that share a shock, as pupils share a teacher. If the regressor is also alike
within a cluster, each extra row mostly repeats what its neighbours said, and classical intervals
are too narrow. HC3 is no help, because it too assumes independent rows. Cluster errors treat each
cluster as one observation, so they work only when there are many clusters.
"""

from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, option

TOPIC, ORDER, REPS = lesson.Topic.INDEPENDENCE, 5, 20_000
NOTE = lesson.Note(
    "Every row of the spreadsheet is one more observation, however the rows were gathered.",
    "Photocopy each pupil's answers ten times: the rows multiply and the knowledge does not. "
    "Classmates are partial photocopies, since they share a teacher, who also sets the homework. "
    "Ask what was sampled, and at what level x varies. Then count those: classes, not pupils.",
)
SLOPE, NOISE, LEVEL, METHODS = 3.0, 8.0, 0.95, ("classical", "HC3", "cluster")


class Parameters(lesson.Parameters):
    clusters: tuple[int, ...] = option(
        (3, 5, 10, 20, 80), "Numbers of clusters.", label="Classes", low=3, high=10_000
    )
    size: int = option(10, "Rows in each cluster.", label="Pupils in a class", low=2, high=5000)
    icc: float = option(
        0.5, "Correlation of two errors in one cluster.", label="Shared luck", low=0, high=0.99
    )
    x_icc: tuple[float, ...] = option(
        (0, 0.25, 0.5, 1), "The same for the regressor; 1 is one value a cluster.",
        label="Shared homework", low=0, high=1,
    )  # fmt: skip

    def check(self) -> None:
        if max(self.clusters) * self.size > 500_000:
            raise simlab.SimlabError("The limit on --clusters times --size is 500,000. Lower one.")

    @property
    def main(self) -> dict[str, Any]:
        """The condition with the most clusters and the most clustered regressor."""
        return {"clusters": max(self.clusters), "x_icc": max(self.x_icc)}

    @property
    def worth(self) -> float:
        """How many independent rows would be as precise, by Moulton's factor."""
        return max(self.clusters) * self.size / (1 + (self.size - 1) * self.icc * max(self.x_icc))


View = lesson.View[Parameters, simlab.Results]


def design(p: Parameters, clusters: int, x_icc: float) -> simlab.Design:
    homework, luck = simlab.Gaussian(mean=4, icc=x_icc), simlab.Gaussian(sd=NOISE, icc=p.icc)
    model = simlab.LinearModel((48, SLOPE), homework, luck)
    return simlab.Design(model, clusters * p.size, METHODS, clusters=clusters, keep=100)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    def trial(rng: simlab.Generator, clusters: int, x_icc: float) -> dict[Any, Any]:
        outputs = design(p, clusters, x_icc)(rng)
        # With few clusters the slope's tails are too heavy to average, so only misses count.
        return {(method, "coverage"): outputs.pop(method).covers for method in METHODS} | outputs

    def exact(clusters: int, x_icc: float) -> dict[tuple[str, str], float]:
        if p.icc == 0 or x_icc == 0:  # the t test is exact if either is independent and normal
            return {("classical", "coverage"): LEVEL}
        covered = theory.cluster_level_coverage(clusters, p.size, p.icc)
        return {("classical", "coverage"): covered} if x_icc == 1 else {}

    grid = [p.main | {"x_icc": x_icc} for x_icc in sorted(p.x_icc)]
    grid += [p.main | {"clusters": count} for count in sorted(p.clusters, reverse=True)[1:]]
    return simulate(trial, grid, theory=exact)


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    race = lesson.CoverageRace(results, METHODS, LEVEL, **p.main)
    setting = f"With {max(p.clusters):,} classes of {p.size:,}"
    setting += " that each share a shock" if p.icc else " and no shared shock"
    few = results.value("cluster", "coverage", **p.main | {"clusters": min(p.clusters)})
    return lesson.Message(
        f"{setting}, {race.headline()}",
        f"{race.verdict()} With {min(p.clusters):,} classes, cluster errors cover {few:.0%}.",
        ["cluster: CR1, with t critical values on one less than the number of clusters."],
    )


def classes(axes: plot.Axes, view: View) -> str:
    p, schools = view.p, design(view.p, **view.p.main)
    scores, hours = (part.reshape(-1, p.size)[:, :50] for part in schools.sample(view.seed))
    plot.sample(axes, hours.ravel(), scores.ravel(), plot.PALE)
    # Classes from across the range of homework, so that they can be told apart
    shown = np.argsort(hours[:, 0])[(len(hours) * np.array([0.1, 0.5, 0.9])).astype(int)]
    for row, color in zip(shown, (plot.ORANGE, plot.BLUE, plot.PURPLE), strict=True):
        plot.sample(axes, hours[row], scores[row], color, s=50, alpha=0.9)
    axes.set(xlim=(0.5, 7.5), ylim=(30, 96), xlabel="Homework, hours a week", ylabel="Test score")
    plot.line(axes, 48, SLOPE)
    plot.key(axes, {"each colour: one class": plot.BLUE, "dashed: the true line": plot.INK})
    together = "A whole class tends to sit above or below the line"
    axes.set_title(together if p.icc else "Classmates share no luck")
    return f"A teacher lifts or sinks a whole class. That is {p.icc:.0%} of each pupil's luck."


def worth(axes: plot.Axes, view: View) -> str:
    pupils, fresh = max(view.p.clusters) * view.p.size, view.p.worth
    dots = min(pupils, 1000)
    new = round(dots * fresh / pupils)
    plot.dots(axes, {"new evidence": (new, plot.BLUE), "adds nothing new": (dots - new, plot.PALE)})
    cause = "Classmates are alike" if fresh < pupils else "Nothing is repeated"
    axes.set_title(f"{cause}, so {pupils:,} pupils tell you as much as {fresh:,.0f} unrelated ones")
    return f"The slope is about as precise as if {fresh:,.0f} pupils each had their own teacher."


def race(view: View, **change: Any) -> lesson.CoverageRace:
    return lesson.CoverageRace(view.found, ("classical", "cluster"), LEVEL, **view.p.main | change)


def hundred(axes: plot.Axes, view: View, rival: bool = False) -> str:
    reach = 5 * NOISE / view.p.model_copy(update={"x_icc": [1]}).worth ** 0.5  # as at the last stop
    return race(view, x_icc=view.value).hundred(axes, SLOPE, "Slope", rival=rival, reach=reach)


def covered(view: View) -> float:
    return view.found.value("cluster", "coverage", **view.p.main | {"clusters": view.value})


def few_classes(axes: plot.Axes, view: View) -> str:
    plot.log_axis(axes, "x", view.p.clusters)
    race(view, clusters=view.value).curves(axes, "clusters")
    axes.set_title(f"With {view.value:,} classes, clustered intervals cover {covered(view):.0%}")
    axes.set_xlabel("Classes in the study")
    return race(view, clusters=view.value).verdict()


def compare(*views: View) -> str:
    say = "With {0.p.clusters[0]} classes of {0.p.size}, {1}."
    return " ".join(say.format(view, race(view).headline()) for view in views)


ICC = Control("icc", (0, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9))
SHARES = {share: f"{share:.0%}" for share in (0, 0.1, 0.25, 0.5, 0.75, 1)}
X_ICC = Control("x_icc", SHARES, start=lambda p: max(p.x_icc))
CLASSES = Control("clusters", lambda p: sorted(p.clusters), start=lambda p: min(p.clusters))
WORTH = Guess(
    "How many pupils, each from a different class, would tell you as much about the slope?",
    lambda view: view.p.worth,
    "When classmates share both their homework and their luck, each repeats what the others said.",
    between=lambda view: (0, max(view.p.clusters) * view.p.size), unit="pupils",
)  # fmt: skip
FEW = Guess(
    lambda view: f"With {view.value:,} classes, how often do clustered 95% intervals cover?",
    covered, "They learn the noise from whole classes, so they need many of them.",
    between=(0, 1), unit="%", axis="y",
)  # fmt: skip
STEPS = [
    Step("Pupils in classes", classes, ICC, summary=True, resample=True),
    Step("Counting the evidence", worth, ICC, WORTH, summary=True),
    Step("A hundred studies", hundred, X_ICC, summary=True),
    Step("The same hundred again", partial(hundred, rival=True), X_ICC),
    Step("Smaller studies", few_classes, CLASSES, FEW, summary=True),
]
FAINT = [{"icc": 0.05, "x_icc": 1, "clusters": 20, "size": size} for size in (5, 40)]
SPLIT = [{"x_icc": 1, "clusters": count, "size": 400 // count} for count in (5, 80)]
EXERCISES = [
    Exercise("Can you ignore a shared luck of 0.05 in classes of 5? Of 40?", compare, *FAINT),
    Exercise("You can test 400 pupils. Would you take 5 classes or 80?", compare, *SPLIT),
]
