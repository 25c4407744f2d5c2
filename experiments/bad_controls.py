"""Should you control for everything that you can measure?

Each weekly hour of tutoring adds 3 marks, in all three stories. Last year's mark drives both
tutoring and marks (a confounder), and must be controlled for. Homework carries tutoring's effect
(a mediator), and controlling for it hides that part. Praise results from both (a collider), and
controlling for it invents a link. The data cannot tell these apart: only the arrows can.
"""

from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, number, option

TOPIC, ORDER, REPS, TABLE = lesson.Topic.CAUSE_AND_EFFECT, 1, 2000, ("bias", "coverage")
NOTE = lesson.Note(
    "Adding a control can only bring a slope nearer to the truth, so the more the safer.",
    "To control for something is to compare pupils who are alike in it. Among pupils who get the "
    "same praise, one who earned it without tutoring must have had a good mark. Show the two "
    "scatter plots side by side: both reverse, and the right slope is within the groups in one and "
    "across them in the other. Before adding a control, ask whether the treatment could change it.",
)
EFFECT, SLOPES, SHOCK_SDS = 3.0, (-4, 5), (1.5, 1, 5)
TUTORING, THIRD, MARK = range(3)
STORIES = {"confounder": "last year's mark", "mediator": "homework", "collider": "praise"}
FITS = {"no control": [TUTORING], "controlled": [TUTORING, THIRD]}


class Parameters(lesson.Parameters):
    n: int = option(300, "Pupils in each sample.", label="Pupils", low=20, high=100_000)
    strength: tuple[float, ...] = option(
        (0, 0.4, 0.6, 0.8, 1), "Of the third variable's links.", label="Links", low=0, high=1
    )


View = lesson.View[Parameters, simlab.Results]


def arrows(story: str, strength: float) -> dict[tuple[int, int], float]:
    """Return the direct effects, by (cause, result). Tutoring's total effect is always EFFECT."""
    links = {
        "confounder": {(THIRD, TUTORING): -1.5 * strength, (THIRD, MARK): 16 * strength},
        "mediator": {(TUTORING, THIRD): strength, (THIRD, MARK): EFFECT * strength},
        "collider": {(TUTORING, THIRD): strength, (MARK, THIRD): strength / 4},
    }[story]
    indirect = links.get((TUTORING, THIRD), 0) * links.get((THIRD, MARK), 0)
    return links | {(TUTORING, MARK): EFFECT - indirect}


def loadings(story: str, strength: float) -> Any:
    """Return each variable, in a row, as a sum of three independent standard normal shocks."""
    paths = np.zeros((3, 3))
    for (cause, result), size in arrows(story, strength).items():
        paths[result, cause] = size
    return np.linalg.solve(np.eye(3) - paths, np.diag(SHOCK_SDS))


def pupils(rng: simlab.Generator, n: int, story: str, strength: float) -> Any:
    return np.tensordot(loadings(story, strength), rng.normal((n, 3)).T, 1).T


def exact(n: int, story: str, strength: float) -> dict[tuple[str, str], float]:
    weights, known = loadings(story, strength), dict[Any, float]()
    for name, used in FITS.items():
        # With tutoring last among the regressors, Cholesky's factor holds its slope and noise.
        rows = weights[[*used[::-1], MARK]]
        (spread, _), (shared, rest) = np.linalg.cholesky(rows @ rows.T)[-2:, -2:]
        slope = theory.Slope(shared / spread, rest / spread, n - len(used) - 1)
        known |= slope.measures(name, EFFECT)
    return known


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    def trial(rng: simlab.Generator, story: str, strength: float) -> dict[Any, Any]:
        data, out = pupils(rng, p.n, story, strength), dict[Any, Any]()
        for name, used in FITS.items():
            fit = simlab.ols(data[..., MARK], data[..., : len(used)], residuals=False)
            out[name] = slope = fit.estimate(1, EFFECT)
            out[name, "slopes"] = simlab.Histogram(slope.value, *SLOPES, bins=80)
        return out

    grid = {"story": [*STORIES], "strength": p.strength}
    return simulate(trial, grid, theory=partial(exact, p.n))


def average(results: simlab.Results, fit: str, story: str, strength: float) -> float:
    return EFFECT + results.theory(fit, "bias", story=story, strength=strength)


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    found = [number(average(results, "controlled", story, max(p.strength)), 1) for story in STORIES]
    title = "An hour of tutoring adds 3 marks. Controlling for a confounder gives {}, for a "
    title = (title + "mediator {}, and for a collider {}").format(*found)
    return lesson.Message(title, f"{title}. Control for common causes, and not for results.")


def school(axes: plot.Axes, view: View, story: str = "confounder", split: bool = True) -> str:
    hours, third, marks = (pupils(view.rng(), view.p.n, story, view.value)[0] + [6, 0, 55]).T
    overall, reach = simlab.ols(marks, hours).coef, 3 * np.linalg.norm(loadings(story, 1)[MARK])
    plot.room(axes, top=0.3 * split)
    axes.set(xlim=(0, 12), ylim=(55 - reach, 55 + reach), xlabel="Hours tutored", ylabel="Mark")
    plot.sample(axes, hours, marks, "#DDDDDD" if split else plot.BLUE, s=22)
    plot.line(axes, *overall, color=plot.INK)
    said = f"Over all pupils, an hour goes with {number(overall[1], '+.1f')} marks."
    if not split:
        axes.set_title(f"Tutored pupils get {'higher' if overall[1] > 0 else 'lower'} marks")
        return f"{said} Is that what tutoring does?"
    bands = np.array_split(third.argsort(), 10)  # tenths, within which pupils are nearly alike
    groups, colors = [bands[1], bands[5], bands[8]], [plot.ORANGE, plot.GREEN, plot.PURPLE]
    within = simlab.ols(marks, [hours, third]).coef[1]
    for rows, color in zip(groups, colors, strict=True):
        x, y, ends = hours[rows], marks[rows], np.array([-3, 3])
        plot.sample(axes, x, y, color, s=26, alpha=1)
        axes.plot(x.mean() + ends, y.mean() + within * ends, color=color, linewidth=3.5)
    words = [f"{STORIES[story]}: low", "middle", "high"]
    plot.key(axes, dict(zip(words, colors, strict=True)), above=True)
    across, inside = ("up" if slope > 0 else "down" for slope in (overall[1], within))
    title = f"Marks go {across} overall, and {inside} within groups"
    if story == "collider":
        plot.label(axes, "true", 10.8, overall[0] + 10.8 * overall[1], at=(-4, 4))
        if within < 0 < overall[1] and view.value:
            title = "Grouping by praise creates a false downward slope"
    axes.set_title(title)
    right = "within groups" if story == "confounder" else "over all pupils"
    return f"{said} Like for like it is {number(within, '+.1f')}. Here, trust the slope {right}."


def diagram(axes: plot.Axes, story: str, strength: float) -> None:
    """Draw what causes what, above the panel."""
    plot.room(axes, top=1.05, left=0.35)
    names, places = ("tutoring", STORIES[story], "mark"), [(0, 1.15), (0.4, 1.46), (0.8, 1.15)]
    box = {"boxstyle": "round", "facecolor": "#F0F0F0", "linewidth": 0}
    style: dict[str, Any] = {"xycoords": "axes fraction", "ha": "center", "va": "center"}
    nodes = [axes.annotate(*node, bbox=box, **style) for node in zip(names, places, strict=True)]
    for (cause, result), size in arrows(story, strength).items():
        ends = {"patchA": nodes[cause].get_bbox_patch(), "patchB": nodes[result].get_bbox_patch()}
        arrow = ends | {"arrowstyle": "-|>", "lw": 2, "color": plot.INK, "mutation_scale": 20}
        if size:
            axes.annotate("", places[result], places[cause], arrowprops=arrow, **style)


def slopes(axes: plot.Axes, view: View, story: str, hide: bool = False) -> str:
    diagram(axes, story, view.value)
    found = {fit: average(view.found, fit, story, view.value) for fit in FITS}
    axes.set(xlim=SLOPES, ylim=(0, 2.3), xlabel="Slope: marks from an hour of tutoring")
    axes.set_yticks([1.3, 0.3], FITS, color=plot.INK)
    axes.spines["left"].set_visible(False)
    plot.benchmark(axes, x=EFFECT, words="true effect, 3")
    for base, fit in zip((1, 0), FITS, strict=True):
        if hide and not base:
            plot.label(axes, "?", -3.6, 0.3, size=26, weight="bold")
            axes.set_title(f"Now control for {STORIES[story]}")
            return "Arrows run from cause to result. The heap holds the slopes of many schools."
        bins = view.found.histogram((fit, "slopes"), story=story, strength=view.value)
        plot.ridge(axes, bins, base, plot.BLUE if np.isclose(found[fit], EFFECT) else plot.RED)
    does = "keeps" if not view.value else "mends" if story == "confounder" else "spoils"
    axes.set_title(f"Controlling for {STORIES[story]} {does} the slope")
    plain, controlled = (number(slope, 1) for slope in found.values())
    return f"This is a {story}. The slope averages {plain} without it, and {controlled} with it."


def controlling(story: str, why: str) -> Step:
    guess = Guess(
        f"With {STORIES[story]} in the regression, what will tutoring's slope be on average?",
        lambda view: average(view.found, "controlled", story, view.value),
        why, between=SLOPES, decimals=1, axis="x", picture=partial(slopes, story=story, hide=True),
    )  # fmt: skip
    return Step(f"Add {STORIES[story]}", partial(slopes, story=story), LINKS, guess, summary=True)


def covered(view: View) -> str:
    shares = (view.found.value("controlled", "coverage", story=story) for story in STORIES)
    say = "Intervals hold the truth {:.0%} of the time with the confounder controlled, "
    return (say + "{:.0%} with the mediator, and {:.0%} with the collider.").format(*shares)


LINKS = Control("strength", lambda p: sorted(p.strength), start=lambda p: max(p.strength))
HARMFUL = Guess(
    "Compare only pupils who did about equally well last year. What does more tutoring do?",
    2,
    "Tutoring goes to those who are behind. Like for like, it helps: this is Simpson's reversal.",
    choices=["It still lowers marks", "It makes no difference", "It raises marks"],
)
STEPS = [
    Step("One school", partial(school, split=False), LINKS, resample=True),
    Step("Like with like", school, LINKS, HARMFUL, summary=True, resample=True),
    Step("Add last year's mark", partial(slopes, story="confounder"), LINKS, summary=True),
    controlling("mediator", "Tutoring works through homework. Hold that still, and less is left."),
    controlling("collider", "Of two pupils praised alike, the less tutored had the better mark."),
    Step("Pupils who are praised alike", partial(school, story="collider"), LINKS),
]
EXERCISES = [
    Exercise("How do the three controls fare if the links are weak?", covered, {"strength": 0.3}),
    Exercise("What changes with 2,000 pupils?", covered, {"strength": 0.3, "n": 2000}),
]
