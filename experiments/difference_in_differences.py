"""Employment rose after the new law. Was it the law?

Half of the states pass a law half-way through the years. Their change, less the other states'
change, is the law's effect if both groups would have moved in parallel. Its standard error is
another matter. A state's good years come in runs, so the usual test finds effects of placebo laws
that were never passed (Bertrand, Duflo and Mullainathan, 2004). The simulation tests such laws, by
regression with a dummy for each state and year. The first pictures add growth and a real effect.
"""

from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot
from simlab.lesson import Control, Exercise, Guess, Step, number, option

TOPIC, ORDER, REPS, TABLE = lesson.Topic.CAUSE_AND_EFFECT, 2, 10_000, ("rejection", "width")
NOTE = lesson.Note(
    "What changed after the law was caused by it, and every year of every state is fresh evidence.",
    "The other states show what would have happened anyway, but only if the two groups were moving "
    "in parallel: always look at the years before. Then ask how many experiments there really are. "
    "A state that has a lucky decade has it once, not ten times, so count states and not rows. "
    "Any method can be tried on a made-up law, where we know that the right answer is nothing.",
)
EFFECT, GROWTH = 3.0, 0.4
TESTS = {"classical": "the usual test", "CR2": "clustered by state"}


class Parameters(lesson.Parameters):
    states: int = option(10, "States; half pass the law.", label="States", low=4, high=50)
    years: int = option(20, "Years; it starts half-way.", label="Years", low=4, high=40)
    rho: tuple[float, ...] = option(
        (0, 0.2, 0.4, 0.6, 0.8),
        "Shocks' yearly correlation.",
        label="Persistence",
        low=0,
        high=0.99,
    )

    @property
    def adopts(self) -> Any:
        return np.arange(self.states) < self.states // 2

    @property
    def after(self) -> Any:
        return np.arange(self.years) >= self.years // 2


View = lesson.View[Parameters, simlab.Results]


def design(p: Parameters, rho: float) -> simlab.Design:
    state, year = np.divmod(np.arange(p.states * p.years), p.years)
    law = p.adopts[state] & p.after[year]
    x = np.c_[law, np.eye(p.states)[state, 1:], np.eye(p.years)[year, 1:]]
    model = simlab.LinearModel([0] * (1 + x.shape[1]), x, simlab.Gaussian(rho=rho, panel=True))
    return simlab.Design(model, methods=[*TESTS], clusters=state, keep=10_000)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    # With equal groups, CR2 is the two-sample t test of the states' changes, which is exact.
    exact = {} if p.states % 2 else {("CR2", "rejection"): 0.05, ("CR2", "coverage"): 0.95}
    return simulate(partial(design, p), {"rho": p.rho}, theory=lambda rho: exact)


def alarms(results: simlab.Results, rho: float) -> str:
    usual, clustered = (results.value(test, "rejection", rho=rho) for test in TESTS)
    return (
        f"The usual test is fooled by {usual:.0%} of fake laws, a clustered one by {clustered:.0%}"
    )


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    title = alarms(results, max(p.rho))
    setting = f"That is for {p.states} states whose shocks have a persistence of {max(p.rho):g}."
    return lesson.Message(title, f"{title}. {setting} Both tests promise 5%.")


def employment(view: View, effect: float, growth: float = GROWTH, drift: float = 0) -> Any:
    """Return the yearly employment rate of the states with the law, and of the others."""
    p, time = view.p, np.linspace(-10, 10, view.p.years)
    shocks = design(p, max(p.rho)).sample(view.seed).y.reshape(p.states, p.years)
    adopters = 61 + (growth + drift) * time + effect * p.after + shocks[p.adopts]
    return adopters, 54.5 + growth * time + shocks[~p.adopts]


def follow(axes: plot.Axes, view: View, rates: Any, color: str, trend: bool = False) -> Any:
    """Draw a group of states, and return its averages before the law and after."""
    year, after = np.arange(view.p.years) + 0.5 - view.p.years // 2, view.p.after
    axes.plot(year, rates.T, color=color, linewidth=0.8, alpha=0.3)
    means = rates[:, ~after].mean(), rates[:, after].mean()
    if trend:
        axes.plot(year, rates.mean(axis=0), color=color, linewidth=4)
    else:
        axes.hlines(means, [year[0], 0], [0, year[-1]], color=color, linewidth=4)
    axes.axvline(0, color=plot.PALE, linewidth=1, zorder=0)
    axes.set(xlim=year[[0, -1]], ylim=(48, 74), xlabel="Years since the law", ylabel="% in work")
    axes.locator_params("x", integer=True)
    return means


def change(name: str, means: Any, end: float, color: str) -> tuple[str, float, float, str]:
    return f"{name}\n{number(means[1] - means[0], '+.1f')}", end, means[1], color


def before_and_after(axes: plot.Axes, view: View) -> str:
    plot.room(axes, right=0.8)
    adopters, _ = employment(view, EFFECT, view.value)
    before, after = law = follow(axes, view, adopters, plot.BLUE)
    plot.label_ends(axes, [change("with law", law, axes.get_xlim()[1], plot.BLUE)])
    axes.set_title(f"After the law, employment is {number(after - before, 1)} points up")
    return "Each thin line is a state that passed the law. The bars average before and after."


def differences(axes: plot.Axes, view: View, effect: float = EFFECT) -> str:
    plot.room(axes, right=0.9)
    adopters, others = employment(view, effect, view.value if effect else GROWTH)
    before, after = law = follow(axes, view, adopters, plot.BLUE)
    no_law = follow(axes, view, others, plot.ORANGE)
    end, anyway = axes.get_xlim()[1], no_law[1] - no_law[0]
    axes.hlines(before + anyway, 0, end, color=plot.GREY, linewidth=2.5, linestyle=":")
    arrow = {"arrowstyle": "->", "lw": 2, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", (end / 2, after), (end / 2, before + anyway), arrowprops=arrow)
    ends = change("with law", law, end, plot.BLUE), change("without", no_law, end, plot.ORANGE)
    plot.label_ends(axes, [*ends, ("at others'\npace", end, before + anyway, plot.GREY)])
    credit, top = after - before - anyway, max(after, before + anyway)
    plot.label(axes, f"credit: {number(credit, 1)}", end / 2, top, at=(0, 12), weight="bold")
    title = f"States with the law rose {abs(credit):.1f} {'more' if credit > 0 else 'less'}"
    axes.set_title(f"{title} than those without")
    gap = f"the law gets credit for {number(credit, 1)}"
    trend = f"The others moved {number(anyway, '+.1f')} with no law"
    return f"{trend}. Take that away, and {gap}. Its true effect is {effect:g}."


def drifting(axes: plot.Axes, view: View) -> str:
    groups = zip(employment(view, EFFECT, drift=view.value), (plot.BLUE, plot.ORANGE), strict=True)
    law, no_law = (follow(axes, view, *group, trend=True) for group in groups)
    plot.key(axes, {"with the law": plot.BLUE, "without": plot.ORANGE})
    credit = f"a law worth {EFFECT:g} is credited with {np.diff(law)[0] - np.diff(no_law)[0]:.1f}"
    apart = "If the gap was already widening, the law gets too much credit"
    axes.set_title(apart if view.value else "If the trends were parallel, the comparison is fair")
    return f"Here {credit}. Any drift between the groups counts as the law's: look for it before."


def placebos(view: View, test: str, count: int) -> tuple[Any, Any]:
    """Return the first placebo laws' estimates, and which of them are significant."""
    low, value, high = view.found.kept((test, "first"), rho=max(view.p.rho))[:count].T
    return value, (low > 0) | (high < 0)


def heap(axes: plot.Axes, view: View, test: str = "classical") -> str:
    estimates, significant = placebos(view, test, view.value)
    reach, color = 7 / view.p.states**0.5, plot.look(test)["color"]
    plot.pile(axes, estimates, (-reach, reach), np.where(significant, color, plot.PALE))
    plot.benchmark(axes, x=0, words="true effect: none")
    plot.key(axes, {"significant at 5%": color})
    axes.set_xlabel("Estimated effect of a made-up law (points)")
    found = f"{significant.sum():,} of {lesson.count(len(estimates), 'law')}"
    axes.set_title(f"{TESTS[test].capitalize()}: fooled by {found}")
    counts = "each year of each state" if test == "classical" else "only each state"
    return f"No law was passed. This test counts {counts} as a fresh piece of evidence."


def false_alarms(axes: plot.Axes, view: View) -> str:
    rows = view.found.select(None, "rejection")
    plot.room(axes, right=1.1)
    axes.set(ylim=(0, max(0.4, 1.1 * plot.highest(rows))), ylabel="Fake laws that “work”")
    axes.set_xlabel("How much of a shock lasts into the next year")
    plot.percent_axis(axes)
    plot.benchmark(axes, y=0.05)
    plot.label(axes, "5% promised", 0.68, 0.05, at=(0, 6), xycoords=("axes fraction", "data"))
    names = {test: "\n".join(name.rsplit(" ", 1)) for test, name in TESTS.items()}
    plot.curves(axes, rows, "rho", names=names)
    plot.highlight(axes, view.value)
    axes.set_title("The longer good or bad years linger, the more false alarms")
    return f"{alarms(view.found, view.value)}."


def answer(view: View) -> str:
    return f"{alarms(view.found, 0.8)}."


BOOM = Control("growth", (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6), "Growth a year", start=GROWTH)
DRIFT = Control("drift", (0, 0.1, 0.2, 0.3, 0.4), "Drift a year")
RHO = Control("rho", lambda p: sorted(p.rho), start=lambda p: max(p.rho))
CREDIT = Guess(
    "How much of that rise did the law cause?",
    1,
    "The whole economy grew. Only states without the law can show how much would have come anyway.",
    choices=["All of it", "We cannot tell from these states", "Just the jump in its first year"],
)
FOOLED = Guess(
    "We make up 100 laws that do nothing, and test each at the 5% level. How many seem to work?",
    lambda view: placebos(view, "classical", 100)[1].sum(),
    "A run of good years looks like a law's effect, and the test takes each year as new evidence.",
    between=(0, 100), unit="of 100", picture=partial(differences, effect=0),
)  # fmt: skip
LAWS = lesson.pile_up("Laws", 1000)
STEPS = [
    Step("Before and after", before_and_after, BOOM, resample=True),
    Step("A second look", differences, BOOM, CREDIT, summary=True, resample=True),
    Step("The years before", drifting, DRIFT),
    Step("Placebo laws", heap, LAWS, FOOLED, summary=True),
    Step("The same laws again", partial(heap, test="CR2"), LAWS, summary=True),
    Step("Shocks that last", false_alarms, RHO, summary=True),
]
EXERCISES = [
    Exercise("How do the tests fare with 30 states?", answer, {"states": 30, "rho": 0.8}),
    Exercise("And with 40 years?", answer, {"years": 40, "rho": 0.8}),
]
