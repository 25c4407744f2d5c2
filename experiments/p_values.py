"""Does p < 0.05 mean a 95% chance that the effect is real?

Each study tests one slope. The regressor is evenly spaced with an SD of 1, and the errors are
standard normal. A p-value is the chance of so steep an estimate if the true slope is zero. The
chance that a significant slope is real also depends on the power, and on how many of the ideas
tested are true: the prior. Nor does significance say how large an effect is, or how useful.
The pictures tell it as trials of diet pills, with a dose of 2 + x grams and y kg of weight lost.
"""

import math
from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, option

TOPIC, ORDER, REPS = lesson.Topic.HOW_IT_WORKS, 3, 150_000
NOTE = lesson.Note(
    "A result with p < 0.05 has at most a 5% chance of being a false alarm.",
    "5% is the share of useless pills that pass. What we want is the share of passing pills that "
    "are useless, and those are different questions. Count the dots aloud: a few per cent of a "
    "great many useless pills can outnumber the real ones that a small study catches. Ask what "
    "they would want to know before they believed a headline.",
)
TABLE = ("significant", "false_share", "exaggeration", "squared_error")
SIZES, STUDIES, DOSE = (10, 30, 100, 300, 1000), 1000, 2
EFFECTS = {"no effect": 0, "half the effect": 0.5, "the effect": 1, "twice the effect": 2}


class Parameters(lesson.Parameters):
    n: int = option(30, "Rows in each study.", label="Patients", low=4, high=10_000)
    effect: float = option(0.2, "The slope, where it is real.", label="Effect", low=0.01, high=2)
    prior: float = option(0.1, "Share of real effects.", label="Pills that work", low=0, high=1)
    alpha: float = option(0.05, "A lower p is significant.", label="Cut-off", low=0.001, high=0.5)

    @property
    def sizes(self) -> list[int]:
        return sorted({*SIZES, self.n})

    def power(self, n: int, times: float = 1) -> float:
        return theory.t_power(n - 2, times * self.effect * math.sqrt(n), self.alpha)

    @property
    def alarms(self) -> tuple[int, int]:
        """How many false and real significant results to expect, which words and dots share."""
        false, real = (1 - self.prior) * self.alpha, self.prior * self.power(self.n)
        return round(STUDIES * false), round(STUDIES * real)


View = lesson.View[Parameters, simlab.Results]


def design(n: int, slope: float = 0, score: Any = None) -> simlab.Design:
    x = np.arange(n) - (n - 1) / 2
    return simlab.Design(simlab.LinearModel((0, slope), {"dose": x / x.std()}), n, (), score=score)


def score(p: Parameters, n: int, fit: simlab.Fit, rng: simlab.Generator) -> dict[Any, Any]:
    null = fit.estimate(1, level=1 - p.alpha)
    # Adding b·x to y adds b to the fitted slope and changes nothing else, so one fit serves.
    significant = {
        name: abs(null.value + times * p.effect) > null.critical * null.se
        for name, times in EFFECTS.items()
    }
    slope, found = null.value + p.effect, significant["the effect"]
    out: dict[Any, Any] = {(name, "significant"): which for name, which in significant.items()}
    out["slopes"] = simlab.Keep(np.column_stack([slope, found]), 10_000)
    if n == p.sizes[-1]:
        # The expected squared error on a new row: its noise, plus the error in the forecast.
        out["mean alone", "squared_error"] = 1 + fit.coef[:, 0] ** 2 + p.effect**2
        out["fitted line", "squared_error"] = 1 + fit.coef[:, 0] ** 2 + null.value**2
    if n == p.n:
        real = rng.uniform() < p.prior
        claimed = np.where(real, found, significant["no effect"])
        out["significant studies", "false_share"] = np.where(claimed, ~real, np.nan)
        out["the effect", "exaggeration"] = np.where(found, abs(slope) / p.effect, np.nan)
        out["null p"] = simlab.Keep(null.p, 10_000)
    return out


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    return simulate(
        lambda n: design(n, score=partial(score, p, n)), {"n": p.sizes}, theory=partial(exact, p)
    )


def exact(p: Parameters, n: int) -> dict[tuple[str, str], float]:
    false, true = (1 - p.prior) * p.alpha, p.prior * p.power(n)
    return {(name, "significant"): p.power(n, times) for name, times in EFFECTS.items()} | {
        ("significant studies", "false_share"): false / (false + true),
        ("the effect", "exaggeration"): theory.exaggeration(n - 2, p.effect * n**0.5, p.alpha),
        ("mean alone", "squared_error"): 1 + 1 / n + p.effect**2,
        ("fitted line", "squared_error"): 1 + 2 / n,
    }


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    line, mean = (results.best(name, "squared_error") for name in ("fitted line", "mean alone"))
    (false, real), size = p.alarms, results.best("the effect", "exaggeration")
    gain = f"{'cuts' if line < mean else 'raises'} the squared error by {abs(line / mean - 1):.1%}"
    setting = f"If {100 * p.prior:g}% of {STUDIES:,} pills work, {false + real:,} should pass"
    return lesson.Message(
        title := f"{setting} at p < {p.alpha:g}, and {false} of those are false alarms",
        f"{title}. With {p.n:,} patients, {p.power(p.n):.0%} of studies find a real effect, at "
        f"{size:.1f} times its true size. With {p.sizes[-1]:,}, using it to predict {gain}.",
        ["exaggeration: the mean size of a significant slope, divided by the true slope."],
    )


def one_study(axes: plot.Axes, view: View) -> str:
    (y, x), ends = design(view.p.n, view.value).sample(view.seed), np.array([-2, 0, 2])
    slope = simlab.ols(y, x).estimate(1, level=1 - view.p.alpha)
    wedge = slope.critical * slope.se * ends
    axes.fill_between(DOSE + ends, y.mean() - wedge, y.mean() + wedge, color=plot.PALE, alpha=0.6)
    plot.sample(axes, DOSE + x[:, 0], y, plot.BLUE)
    axes.plot(DOSE + ends, y.mean() + slope.value * ends, color=plot.BLUE, linewidth=3.5)
    words = "grey: slopes a useless pill could give"
    leader: Any = {"arrowprops": {"arrowstyle": "-", "relpos": (1, 1)}}
    plot.label(axes, words, 3.8, max(y.mean() - 0.6 * wedge[-1], -1.2), at=(-8, -48), **leader)
    axes.set(xlim=(0, 4), ylim=(-4, 4), xlabel="Dose, grams", ylabel="Weight lost, kg")
    p_is = f"= {slope.p:.3f}" if slope.p >= 0.001 else "< 0.001"
    axes.set_title(f"p {p_is}: the slope is {'not ' * int(slope.p >= view.p.alpha)}significant")
    return "p is how often a useless pill would give a line at least this steep, up or down."


def useless(axes: plot.Axes, view: View) -> str:
    shown, alpha = view.found.kept("null p")[: view.value], view.p.alpha
    plot.pile(axes, shown, (0, 1), np.where(shown < alpha, plot.RED, plot.PALE))
    plot.key(axes, {f"p < {alpha:g}: a false alarm": plot.RED})
    axes.set_xlabel("p-value of a pill that does nothing")
    axes.set_title(f"Useless pills: {np.sum(shown < alpha):,} of {len(shown):,} are significant")
    return f"All p-values are equally likely, so {100 * alpha:g}% pass in the long run."


def working(axes: plot.Axes, view: View) -> str:
    p, n = view.p, view.value
    slopes, found = view.found.kept("slopes", n=n).T
    colors = np.where(found, plot.BLUE, plot.PALE)
    plot.pile(axes, slopes, (p.effect - 1, p.effect + 1), colors, columns=80)
    plot.benchmark(axes, x=p.effect, words="real effect")
    plot.key(axes, {"significant": plot.BLUE, "missed": plot.PALE})
    size = exact(p, n)["the effect", "exaggeration"]
    axes.set_xlabel("Each study's estimate: kg lost per gram of pill")
    detect = f"The pill works. {p.power(n):.0%} of studies detect that"
    axes.set_title(f"{detect}, and they report {size:.1f} times its real effect")
    return f"Each study has {n:,} patients. A small one passes only when luck inflates its slope."


def shelf(axes: plot.Axes, view: View) -> str:
    p, real = view.p, round(STUDIES * view.p.prior)
    plot.dots(axes, {f"{real:,} work": (real, plot.GREEN), "useless": (STUDIES - real, plot.PALE)})
    axes.set_title(f"{STUDIES:,} pills are each tested once")
    return f"A study of a pill that works is significant {p.power(p.n):.0%} of the time."


def verdicts(axes: plot.Axes, view: View) -> str:
    (false, real), rest = view.p.alarms, STUDIES - sum(view.p.alarms)
    groups = {"don't work": (false, plot.RED), "work": (real, plot.BLUE)}
    missed = f"not significant ({round(STUDIES * view.p.prior) - real} work)"
    plot.dots(axes, groups | {missed: (rest, plot.PALE)})
    axes.set_title(f"{false} of {false + real:,} significant pills don't work")
    return f"These are the counts to expect when {100 * view.p.prior:g}% of {STUDIES:,} pills work."


def false_share(view: View) -> str:
    return "Expect {} false alarms, and {} real finds.".format(*view.p.alarms)


def inflation(*views: View) -> str:
    say = "With {0.n} patients and p < {0.alpha:g}, they are {1:.1f} times the truth."
    return " ".join(say.format(v.p, exact(v.p, v.p.n)["the effect", "exaggeration"]) for v in views)


STRENGTH = Control("real effect", (0, 0.2, 0.4, 0.6, 0.8, 1), start=0.8)
SIZE = Control("patients", lambda p: p.sizes, start=lambda p: p.n)
PRIOR = Control("prior", {share: f"{share:.0%}" for share in (0.01, 0.05, 0.1, 0.2, 0.5, 0.8)})
WHERE = Guess(
    "Many studies test pills that do nothing. Where will their p-values fall?", 1,
    "That is how p is made: with no effect, it is below 0.3 in 30% of studies, and so on.",
    choices=["Mostly near 1", "Evenly, from 0 to 1", "Mostly near 0.5"],
)  # fmt: skip
FALSE = Guess(
    "Of the pills whose result is significant, what share do nothing?",
    lambda view: view.p.alarms[0] / max(sum(view.p.alarms), 1),
    "The cut-off sets the share of useless pills that pass, not of passes that are useless.",
    between=(0, 1), unit="%", picture=shelf,
)  # fmt: skip
STEPS = [
    Step("One study", one_study, STRENGTH, summary=True, resample=True),
    Step("Pills that do nothing", useless, lesson.pile_up("Studies"), WHERE, summary=True),
    Step("Pills that work", working, SIZE, summary=True),
    Step("A thousand pills", verdicts, PRIOR, FALSE, summary=True),
]
STRICTER, LARGER = {"alpha": 0.005}, {"n": 300}
EXERCISES = [
    Exercise("If half the pills work, how many passes are false?", false_share, {"prior": 0.5}),
    Exercise("Which gives truer finds: p < 0.005, or 300 patients?", inflation, STRICTER, LARGER),
]
