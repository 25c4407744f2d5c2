"""What happens when a regression leaves something out?

Test scores rise with hours of study and with hours of sleep, and by default those who study more
sleep less. Regress scores on study alone, and its slope takes on sleep's effect as well. The bias
is the effect of sleep times the slope of sleep on study. The sample size is not in that formula:
more students only narrow the interval around the wrong answer.
"""

from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import Gaussian, lesson, plot
from simlab.lesson import Control, Exercise, Guess, Step, number, option

TOPIC, ORDER, REPS, TABLE = lesson.Topic.THE_MODEL, 3, 40_000, ("bias", "coverage", "width")
NOTE = lesson.Note(
    "A slope is the effect of its variable, and with enough data it must come out right.",
    "The line compares keen students with idle ones, and they differ in sleep as well. Study gets "
    "the blame for the sleep that they lose. It takes two links: the missing variable affects the "
    "score, and it moves with study. More data makes us surer of the same wrong number. Ask what "
    "is left out of a headline such as 'coffee drinkers live longer', and which way it pushes.",
)
SHORT, FULL, EFFECT, CLASS = "sleep left out", "sleep included", 5.0, 300
LOOKS = {SHORT: {"color": plot.RED}, FULL: {"color": plot.BLUE}}


class Parameters(lesson.Parameters):
    n: tuple[int, ...] = option(
        (10, 30, 100, 300, 1000), "Students in each sample.", label="Students", low=10, high=100_000
    )
    rho: float = option(-0.5, "Correlation of study and sleep.", label="Link", low=-0.95, high=0.95)
    sleep_effect: float = option(6.0, "Points per hour of sleep.", label="Sleep", low=-15, high=15)

    @property
    def bias(self) -> float:
        return self.sleep_effect * self.rho  # with equal SDs, the slope of sleep on study is rho


View = lesson.View[Parameters, simlab.Results]


def design(p: Parameters, n: int, method: str = SHORT) -> simlab.Design:
    hours = {"study": Gaussian(mean=4), "sleep": Gaussian(mean=7)}
    coef = 40 - 7 * p.sleep_effect, EFFECT, p.sleep_effect  # scores average 60
    model = simlab.LinearModel(coef, hours, Gaussian(sd=8), correlation=p.rho)
    terms = ["intercept", "study"] if method == SHORT else None
    return simlab.Design(model, n, {method: "classical"}, terms=terms, keep=10_000)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    def with_sleep(sample: Any) -> dict[Any, Any]:
        slope = simlab.ols(*sample, residuals=False).estimate(1, EFFECT)
        return {FULL: slope, (FULL, "first"): simlab.Keep(slope)}

    def both(n: int) -> simlab.Design:
        return design(p, n).replace(score=with_sleep)

    return simulate(both, {"n": p.n}, theory=lambda n: design(p, n, FULL).exact(seed=0))


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    short, full = (number(EFFECT + results.value(name, "bias", n=max(p.n))) for name in LOOKS)
    covered = [lesson.percent(results.value(name, "coverage", n=max(p.n))) for name in LOOKS]
    compared = (
        f"With {max(p.n):,} students, 95% intervals cover the true {EFFECT:g} in {covered[0]} of "
        f"samples without sleep, and in {covered[1]} with it, when the slope averages {full}."
    )
    if p.bias == 0:
        reason = "is unrelated to study" if p.rho == 0 else "does not affect scores"
        title = f"When sleep {reason}, leaving it out causes no bias: the slope averages {short}"
        return lesson.Message(f"{title} against a true {EFFECT:g}", f"{title}. {compared}")
    title = f"Leave out sleep, and an hour of study seems worth {short} points, not {EFFECT:g}"
    return lesson.Message(f"{title}: more data does not help", f"{title}. {why(p)} {compared}")


def why(p: Parameters) -> str:
    effect, slope, bias = (number(value, ".3g") for value in (p.sleep_effect, p.rho, p.bias))
    return f"The bias is sleep's effect times its slope on study: {effect} × {slope} = {bias}."


def students(axes: plot.Axes, view: View, n: int) -> tuple[Any, Any, Any]:
    """Draw one sample's line with sleep left out. Return the scores, the hours and that line."""
    score, hours = design(view.p, n).sample(view.seed)
    short, reach = simlab.ols(score, hours[:, 0]).coef, 22 + 2.5 * abs(view.p.sleep_effect)
    axes.set(xlim=(0.5, 7.5), ylim=(60 - reach, 60 + reach))
    axes.set(xlabel="Hours of study a day", ylabel="Test score")
    plot.line(axes, *short, color=plot.RED, linewidth=3)
    return score, hours, short


def survey(axes: plot.Axes, view: View) -> str:
    score, hours, short = students(axes, view, view.value)
    plot.sample(axes, hours[:, 0], score, plot.BLUE, s=26, alpha=0.55)
    axes.set_title(f"An hour of study seems worth {number(short[1], 1)} points")
    return f"We ask {len(score):,} students how long they study, and fit a line to their scores."


def by_sleep(axes: plot.Axes, view: View) -> str:
    plot.room(axes, right=0.85)
    score, hours, short = students(axes, view, CLASS)
    full, colors = simlab.ols(score, hours).coef, np.where(hours[:, 1] > 7, plot.BLUE, plot.GREEN)
    plot.sample(axes, hours[:, 0], score, colors, s=22, alpha=0.4)
    ends = [("sleep\nleft out", 7.5, short @ (1, 7.5), plot.RED)]
    for sleep, color in (6, plot.GREEN), (8, plot.BLUE):
        plot.line(axes, full[0] + full[2] * sleep, full[1], color=color, linewidth=3)
        ends.append((f"{sleep} h sleep", 7.5, full @ (1, 7.5, sleep), color))
    plot.label_ends(axes, ends)
    seems, really = number(short[1], 1), number(full[1], 1)
    axes.set_title(f"Study seems worth {seems}; at equal sleep, {really}")
    return f"An hour of study is truly worth {EFFECT:g} points. {why(view.p)}"


def slopes(axes: plot.Axes, view: View) -> str:
    n, aim = sorted(view.p.n)[len(view.p.n) // 2], EFFECT + view.p.bias
    shown = view.found.kept((SHORT, "first"), n=n)[: view.value, 1]
    reach = 4 * view.found.theory(SHORT, "sd", n=n)
    plot.pile(axes, shown, (min(aim, EFFECT) - reach, max(aim, EFFECT) + reach), plot.RED)
    plot.benchmark(axes, x=EFFECT, words=f"the truth, {EFFECT:g}")
    axes.set_xlabel("Points for an hour of study, with sleep left out")
    samples = lesson.count(len(shown), "sample")
    axes.set_title(f"{samples}: the slopes average {number(shown.mean(), 1)}")
    return f"Each has {n:,} students. The slope is too low in {np.sum(shown < EFFECT):,} of them."


def hundred(axes: plot.Axes, view: View, method: str = SHORT, n: int = 0) -> str:
    n, reach = n or view.value, abs(view.p.bias) + 7
    kept = {method: view.found.kept((method, "first"), n=n)}
    title = f"{n:,} students, {{method}}: {{missed}} of {{count}} miss"
    plot.room(axes, right=0.35)
    plot.intervals([axes], kept, EFFECT, "Points per hour of study", looks=LOOKS, title=title)
    axes.set(xlim=(-1, 102), ylim=(EFFECT - reach, EFFECT + reach))
    plot.label(axes, "truth", 102, EFFECT, at=(4, 0), annotation_clip=False)
    covered = view.found.value(method, "coverage", n=n)
    return f"Each stroke is a 95% interval. In the long run, {covered:.0%} of them cover the truth."


def both_slopes(view: View) -> str:
    say = "With {}, the slope averages {} and its interval is {:.1f} wide."
    value = view.found.value
    return " ".join(
        say.format(name, number(EFFECT + value(name, "bias"), 1), value(name, "width"))
        for name in LOOKS
    )


AT_EQUAL_SLEEP = Guess(
    lambda view: f"An hour of sleep is worth {number(view.p.sleep_effect, 'g')} points, and keen "
    f"students sleep {('as long', 'more', 'less')[int(np.sign(view.p.rho))]}. Among students who "
    "sleep the same, what is an hour of study worth?",
    lambda view: 1 - np.sign(view.p.bias),
    "Left out, sleep hides in study's slope, if it both affects scores and moves with study.",
    choices=["Less than it seemed", "Just what it seemed", "More than it seemed"],
)  # fmt: skip
MISSES = Guess(
    lambda view: f"With {max(view.p.n):,} students in each sample, how many intervals will miss?",
    lambda view: lesson.CoverageRace(view.found, [SHORT], 0.95, n=view.value).missed(EFFECT),
    "More students narrow each interval, but do not move what it aims at.",
    between=(0, 100), unit="of 100", picture=lambda axes, v: hundred(axes, v, n=min(v.p.n)),
)  # fmt: skip
SIZE = Control("n", lambda p: sorted(p.n), start=lambda p: max(p.n))
LINK = Control("rho", (-0.9, -0.7, -0.5, -0.25, 0, 0.25, 0.5, 0.9), "Link of study and sleep")
STEPS = [
    Step("A survey", survey, Control("n", (10, 30, 100, 300, 1000), start=CLASS), resample=True),
    Step("Ask about sleep", by_sleep, LINK, AT_EQUAL_SLEEP, summary=True),
    Step("Sample after sample", slopes, lesson.pile_up(), summary=True),
    Step("Bigger surveys", hundred, SIZE, MISSES, summary=True),
    Step("The same surveys, with sleep", partial(hundred, method=FULL), SIZE, summary=True),
]
STRONG, UNRELATED = {"sleep_effect": 10, "n": 100}, {"rho": 0, "n": 100}
EXERCISES = [
    Exercise("What if an hour of sleep adds 10 points?", both_slopes, STRONG),
    Exercise("If sleep is unrelated to study, is it worth including?", both_slopes, UNRELATED),
]
