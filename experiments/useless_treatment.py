"""How can you tell whether a sleeping pill works?

A score is a lasting level, of SD 1, plus fresh luck. Those who score worst are treated and tested
again. They were partly unlucky, so they improve even if the treatment does nothing. For the same
reason, punishing bad results seems to work and praising good ones seems to backfire. Two
comparisons are fair: treat only a random half of the worst, or regress everyone's second score on
the treatment and the first score. The pictures tell it as a night's sleep, of 7 + score hours.
"""

import dataclasses
import math
from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, number, option, percent

TOPIC, ORDER = lesson.Topic.REGRESSION_TO_THE_MEAN, 4
NOTE = lesson.Note(
    "They were bad, we treated them, and they got significantly better. So the treatment works.",
    "We chose these people on a bad night, and the next night is usually less bad. That is no "
    "placebo effect: nobody here believes anything. The test is right that they changed, and "
    "silent on why. Always ask what would have happened without the treatment. Then ask why a "
    "coach who shouts after bad games, and praises after good ones, comes to believe in shouting.",
)
REPS, TABLE = 100_000, ("bias", "rejection", "coverage", "change")
NAIVE, RANDOMISED, ADJUSTED = "before and after", "randomised control", "baseline adjusted"
METHODS = {
    NAIVE: "Each study tests whether the treated changed.",
    RANDOMISED: "A lottery gives the pill to half of the worst, and the halves are compared.",
    ADJUSTED: "Everyone's second night is regressed on the pill and their first night.",
}
LEVEL, ROUNDING, HOURS = 0.95, 1e-9, 7


class Parameters(lesson.Parameters):
    n: int = option(100, "People in each study.", label="People", low=20, high=20_000)
    worst: float = option(0.2, "Share who are treated.", label="Treated", low=0.05, high=0.5)
    luck_sd: float = option(1.0, "SD of luck, fresh for each test.", label="Luck", low=0, high=5)
    effect: float = option(0.0, "What the treatment adds.", label="Real effect", low=-2, high=2)

    def check(self) -> None:
        if self.chosen < 4:
            raise simlab.SimlabError(
                f"A trial needs at least 4 people, and this chooses {self.chosen}. "
                "Raise --n or --worst."
            )

    @property
    def chosen(self) -> int:
        return round(self.n * self.worst)

    @property
    def sd(self) -> float:
        return math.hypot(1, self.luck_sd)

    @property
    def lead(self) -> float:
        """How far the best, or the worst, are expected to lie from the mean on the first test."""
        return self.sd * theory.mean_of_highest(self.chosen, self.n)

    @property
    def rebound(self) -> float:
        """The part of that distance which is luck."""
        return self.lead * (self.luck_sd / self.sd) ** 2


View = lesson.View[Parameters, simlab.Results]


def ranked(p: Parameters, rng: simlab.Generator) -> list[Any]:
    """Return everyone's two scores without treatment, from the worst first score to the best."""
    _, *scores = simlab.skill_plus_luck(rng, p.n, luck_sd=p.luck_sd)
    ranking = np.argsort(scores[0], axis=-1)
    return [np.take_along_axis(test, ranking, axis=-1) for test in scores]


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    worst, best = np.s_[:, : p.chosen], np.s_[:, -p.chosen :]
    treated = (np.arange(p.n) < p.chosen).astype(float)

    def estimate(y: Any, *x: Any) -> simlab.Estimate:
        """Estimate the last coefficient. With no luck, rounding must not pass for significance."""
        found = simlab.ols(y, list(x), residuals=False).estimate(len(x), p.effect, level=LEVEL)
        return dataclasses.replace(found, se=np.maximum(found.se, ROUNDING))

    def trial(rng: simlab.Generator) -> dict[Any, Any]:
        first, untreated = ranked(p, rng)
        second = untreated + p.effect * treated
        lottery = (np.argsort(rng.uniform(p.chosen), axis=-1) % 2).astype(float)
        out: dict[Any, Any] = {
            NAIVE: estimate(second[worst] - first[worst]),
            RANDOMISED: estimate(untreated[worst] + p.effect * lottery, lottery),
            ADJUSTED: estimate(second, first, treated),
        }
        out |= {(method, "studies"): simlab.Keep(out[method], 10_000) for method in METHODS}
        for group, members in ("punished", worst), ("praised", best):
            before, after = first[members].mean(axis=-1), untreated[members].mean(axis=-1)
            out |= {(group, "first"): before, (group, "second"): after}
            out[group, "change"] = after - before
        return out

    return simulate(trial, theory=lambda: exact(p))


def exact(p: Parameters) -> dict[tuple[str, str], float]:
    lead, rebound = p.lead, p.rebound
    known = {(NAIVE, "bias"): rebound, (RANDOMISED, "bias"): 0, (ADJUSTED, "bias"): 0}
    for group, side in ("punished", -1), ("praised", 1):
        known[group, "first"], known[group, "second"] = side * lead, side * (lead - rebound)
        known[group, "change"] = -side * rebound
    if p.luck_sd > 1000 * ROUNDING:  # given the first scores, the second follow a normal model
        known[ADJUSTED, "coverage"] = LEVEL
        if p.effect == 0:
            known[ADJUSTED, "rejection"] = 1 - LEVEL
    return known


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    seen, randomised, adjusted = (number(p.effect + results.value(m, "bias")) for m in METHODS)
    pill = f"pill that really adds {number(p.effect)}" if p.effect else "pill that does nothing"
    claim = f"A {pill} seems to give the worst sleepers {seen} hours"
    claim = claim if p.luck_sd else f"With no luck there is no illusion: a {pill} shows {seen}"
    fooled, fair = results.value(NAIVE, "rejection"), f"randomised control finds {randomised}"
    return lesson.Message(
        f"{claim}; a {fair}",
        f"{claim}, which is significant in {percent(fooled)} of studies. A {fair}, and adjusting "
        f"for the first night {adjusted}: that works as the second score is linear in the first.",
        [f"punished, praised: the lowest and highest {p.chosen:,}, when feedback has no effect."],
    )


def one_study(axes: plot.Axes, view: View) -> str:
    p = view.p
    hours = HOURS + np.concatenate(ranked(p, view.rng()))[:, : p.chosen] + [[0], [p.effect]]
    axes.plot(hours[:, :: 1 + p.chosen // 100], "o-", color=plot.BLUE, alpha=0.3, lw=1, ms=5)
    axes.plot(means := hours.mean(axis=1), "o-", color=plot.INK, linewidth=3.5, markersize=10)
    for x, mean in enumerate(means):
        plot.label(axes, number(mean, 1), x, mean, at=(24 * x - 12, 0), size=20, weight="bold")
    axes.set_xticks([0, 1], ["Before", "With the pill"], color=plot.INK)
    reach = 3.3 * p.sd + abs(p.effect)
    axes.set(xlim=(-0.3, 1.3), ylim=(HOURS - reach, HOURS + 0.7 * reach), ylabel="Hours of sleep")
    better = np.sum(hours[1] > hours[0])
    axes.set_title(f"One study: {better:,} of the {p.chosen:,} worst sleepers improve")
    return f"We timed one night's sleep of {p.n:,} people, and gave those who slept least a pill."


def no_pill(axes: plot.Axes, view: View) -> str:
    without = view.found.row("punished", "change")
    gain = without["value"] or 0
    rows = {"With the pill": without | {"value": gain + view.value}, "With no pill": without}
    plot.bars(axes, rows, [plot.BLUE, plot.PALE], lambda hours: number(hours, "+.2f"), exact=False)
    low, high = gain + min(view.p.effect, -0.5) - 0.4, gain + max(view.p.effect, 1) + 0.4
    axes.set(ylim=(min(low, 0), high), ylabel="Average hours gained")
    axes.set_title(f"Over many studies, the worst sleepers gain {number(gain)} hours with no pill")
    return f"The pill's real effect is only the gap between the bars: {number(view.value)} hours."


def studies(axes: plot.Axes, view: View, piling: bool = False) -> str:
    method, count = (NAIVE, view.value) if piling else (view.value, None)
    p, (low, value, high) = view.p, view.found.kept((method, "studies"))[:count].T
    found, reach = (low > 0) | (high < 0), 6 * p.sd / math.sqrt(p.chosen)
    limits = p.effect - reach, p.effect + p.rebound + 0.7 * reach
    plot.room(axes, top=0.3)
    plot.pile(axes, value, limits, np.where(found, plot.RED, plot.PALE))
    plot.benchmark(axes, x=p.effect, words=f"real effect: {number(p.effect, 'g')}")
    plot.key(axes, {"p < 0.05": plot.RED, "not significant": plot.PALE}, above=True)
    axes.set_xlabel("Hours that a study credits to the pill")
    axes.set_title(f"{method.capitalize()}: {found.mean():.0%} find an effect")
    return f"{METHODS[method]} On average, the pill seems to add {number(value.mean())} hours."


def seems(*views: View) -> str:
    say = "With {0.n:,} people and luck of SD {0.luck_sd:g}, it seems to add {1} hours."
    return " ".join(say.format(view.p, number(view.p.effect + view.p.rebound)) for view in views)


WORST = Control("worst", {share: f"worst {share:.0%}" for share in (0.05, 0.1, 0.2, 0.3, 0.4, 0.5)})
EFFECT = Control("real effect", (-0.5, -0.25, 0, 0.25, 0.5, 1), start=lambda p: p.effect)
METHOD = Control("method", list(METHODS), start=RANDOMISED)
WITHOUT = Guess(
    "Choose the worst sleepers in the same way, and give them nothing. What will they gain?",
    lambda view: view.found.value("punished", "change"),
    "They were chosen on an unlucky night. The next night brings ordinary luck, pill or no pill.",
    between=(-1, 1.5), unit="hours", decimals=1,
)  # fmt: skip
FOOLED = Guess(
    "Many studies of this pill compare before and after. What share will find p < 0.05?",
    lambda view: view.found.value(NAIVE, "rejection"),
    "The test asks only whether sleep changed. It cannot tell the pill from luck wearing off.",
    between=(0, 1), unit="%",
)  # fmt: skip
STEPS = [
    Step("One study", one_study, WORST, summary=True, resample=True),
    Step("Without the pill", no_pill, EFFECT, WITHOUT, summary=True),
    Step("Many studies", partial(studies, piling=True), lesson.pile_up(), FOOLED, summary=True),
    Step("Other comparisons", studies, METHOD, summary=True),
]
EXERCISES = [
    Exercise("How does a pill look that costs 0.4 hours of sleep?", seems, {"effect": -0.4}),
    Exercise("What changes with 500 people? With less luck?", seems, {"n": 500}, {"luck_sd": 0.2}),
]
