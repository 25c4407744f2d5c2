"""What is a year of school worth, if the able stay longer anyway?

A year of school adds $1 to hourly pay, but unseen ability raises both, so a regression overstates
it. A lottery for a grant keeps its winners in school, and touches pay in no other way. Their extra
pay over their extra schooling is the estimate of two-stage least squares. A weak lottery makes it
wild, and drags it towards the regression's. Only Anderson and Rubin's (1949) test is then exact.
"""

from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, option

TOPIC, ORDER, TABLE = lesson.Topic.CAUSE_AND_EFFECT, 3, ("bias", "too_high", "coverage", "F")
NOTE = lesson.Note(
    "Any instrument that is truly random gives the right answer, if a little less precisely.",
    "Winners and losers are equally able, so any gap in their pay came through school. Divide one "
    "gap by the other. Now shrink the grant: the gap in schooling is then mostly the luck of which "
    "group got the abler people, and we are back to measuring ability, while dividing by nearly "
    "zero. Always ask how far the instrument moves the cause, and what else it could move.",
)
EFFECT, SCHOOL_SD, PAY_SD, LEVEL, SLOPES = 1.0, 2.0, 3.0, 0.95, (-2, 5)
OLS, IV, ROBUST = "regression", "lottery", "Anderson-Rubin"


class Parameters(lesson.Parameters):
    n: int = option(200, "People; half win the grant.", label="People", low=10, high=100_000)
    rho: float = option(0.8, "How ability links school and pay.", label="Ability", low=0, high=0.95)
    push: tuple[float, ...] = option(
        (0.1, 0.25, 0.5, 1, 2), "Years that the grant adds.", label="Grant", low=0.01, high=4
    )

    @property
    def won(self) -> Any:
        return np.arange(self.n) % 2


View = lesson.View[Parameters, simlab.Results]


def design(p: Parameters, push: float) -> simlab.Design:
    def school_and_ability(rng: simlab.Generator, size: Any) -> Any:
        ability = rng.normal(p.n)
        return np.stack([12 + push * p.won + SCHOOL_SD * ability, ability], axis=-1)

    def by_lottery(sample: Any) -> dict[Any, Any]:
        pay, school = sample.y, sample.x[..., 0]
        fit = simlab.two_stage_least_squares(pay, [school], [p.won])
        slope = fit.estimate(1, EFFECT)  # it has no mean, so only shares are scored
        unexplained = simlab.ols(pay - EFFECT * school, p.won, residuals=False)
        return {
            (IV, "too_high"): slope.value > EFFECT,
            (IV, "coverage"): slope.covers,
            (IV, "F"): fit.first_stage_f[:, 0],
            (IV, "first"): simlab.Keep(slope.value, 10_000),
            (ROBUST, "coverage"): unexplained.estimate(1, 0).covers,
        }

    luck = simlab.Gaussian(sd=PAY_SD * (1 - p.rho**2) ** 0.5)
    pay = simlab.LinearModel((10, EFFECT, PAY_SD * p.rho), school_and_ability, luck)
    seen = ["intercept", "x1"]  # ability is not
    return simlab.Design(pay, p.n, {OLS: "classical"}, terms=seen, score=by_lottery)


def exact(p: Parameters, push: float) -> dict[tuple[str, str], float]:
    known = theory.Instrument(p.n, (push / SCHOOL_SD) ** 2 * p.n * p.won.var(), p.rho)
    return {
        (OLS, "bias"): known.ols_bias * PAY_SD / SCHOOL_SD,
        (IV, "too_high"): known.too_high,
        (IV, "F"): known.mean_f,
        (ROBUST, "coverage"): LEVEL,
    }


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    return simulate(partial(design, p), {"push": p.push}, theory=partial(exact, p))


def verdict(results: simlab.Results, push: float) -> str:
    high, covered = (results.value(IV, name, push=push) for name in ("too_high", "coverage"))
    return (
        f"With a grant worth {push:g} years, the lottery's estimate is too high {high:.0%} of the "
        f"time, and its 95% interval covers {covered:.0%}."
    )


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    naive = EFFECT + results.theory(OLS, "bias", push=max(p.push))
    middle = money(np.median(results.kept((IV, "first"), push=max(p.push))))
    title = f"A year of school adds $1 an hour: regression says {money(naive)}, a lottery {middle}"
    ends = " ".join(verdict(results, push) for push in sorted({max(p.push), min(p.push)}))
    return lesson.Message(title, f"{title}. {ends}", ["F: of schooling on the lottery."])


def money(dollars: float) -> str:
    return f"{'−' * int(dollars < 0)}${abs(dollars):,.2f}"


def in_years(push: float) -> str:
    return f"{push:g} year{'s' * (push != 1)}"


def when(push: float) -> str:
    return f"When the grant adds {in_years(push)} of school"


def workers(axes: plot.Axes, view: View, push: float, colors: Any) -> tuple[Any, Any]:
    pay, x = design(view.p, push).sample(view.seed)
    school = x[:, 0]
    axes.set(xlim=(6, 20), ylim=(8, 38), xlabel="Years of school", ylabel="Hourly pay")
    plot.dollar_axis(axes)
    for won, color in enumerate(colors):
        plot.sample(axes, school[won::2], pay[won::2], color, s=22, alpha=0.5)
    plot.line(axes, 10, EFFECT)
    plot.label(axes, "dashed: the truth, $1 a year", 20, 8, at=(-1, 5))
    return school, pay


def regression(axes: plot.Axes, view: View) -> str:
    school, pay = workers(axes, view, max(view.p.push), [plot.GREY] * 2)
    intercept, slope = simlab.ols(pay, school).coef
    plot.line(axes, intercept, slope, color=plot.RED, linewidth=3)
    if view.p.rho:
        plot.key(axes, {"hidden cause: ability raises both": plot.RED})
    axes.set_title(f"Regression says a school year adds {money(slope)} an hour; it really adds $1")
    return "The more that unseen ability raises both schooling and pay, the steeper the line."


def lottery(axes: plot.Axes, view: View) -> str:
    school, pay = workers(axes, view, view.value, [plot.ORANGE, plot.BLUE])
    x, y = ([values[won::2].mean() for won in (0, 1)] for values in (school, pay))
    years, dollars = x[1] - x[0], y[1] - y[0]
    plot.line(axes, y[0] - dollars / years * x[0], dollars / years, color=plot.GREEN, linewidth=3)
    axes.scatter(x, y, 170, [plot.ORANGE, plot.BLUE], edgecolors=plot.INK, linewidths=2, zorder=4)
    groups = {"won a study grant": plot.BLUE, "did not": plot.ORANGE}
    plot.key(axes, groups | {"big dots: averages": plot.INK})
    each = f"a school year adds {money(dollars / years)} an hour"
    axes.set_title(f"Grants go by lottery, not by ability. Comparing the two groups, {each}")
    gaps = f"They differ by {abs(years):.2f} years of school, and {money(abs(dollars))} of pay"
    return f"{gaps}. The green line divides one gap by the other."


def heap(axes: plot.Axes, view: View, piling: bool = False) -> str:
    push, count = (max(view.p.push), view.value) if piling else (view.value, None)
    slopes = view.found.kept((IV, "first"), push=push)[:count]
    naive = EFFECT + view.found.theory(OLS, "bias", push=push)
    plot.pile(axes, slopes, SLOPES, plot.GREEN, columns=56)
    plot.benchmark(axes, x=EFFECT)
    plot.label(axes, "truth", EFFECT, 1, at=(-6, -1), xycoords=("data", "axes fraction"))
    plot.benchmark(axes, x=naive, words="plain regression", color=plot.RED, linestyle="-")
    plot.dollar_axis(axes, "x")
    axes.set_xlabel("Pay for a year of school, from winners and losers")
    f, middle = view.found.theory(IV, "F", push=push), money(np.median(slopes))
    axes.set_title(f"{when(push)}, the studies' middle estimate is {middle}")
    strength = f"a {'strong' if f > 10 else 'weak'} effect on schooling (first-stage F: {f:,.0f})"
    lost = int(np.sum(slopes.clip(*SLOPES) != slopes))
    off = f" Off the picture: {lost:,} of {lesson.count(len(slopes), 'estimate')}." * (lost > 0)
    return f"Each study has a new lottery, with {strength}.{off}"


def coverage(axes: plot.Axes, view: View) -> str:
    plot.room(axes, right=1.1)
    plot.log_axis(axes, "x", view.p.push)
    rows = view.found.select(IV, "coverage") + view.found.select(ROBUST, "coverage")
    looks = {IV: {"color": plot.GREEN, "marker": "o"}, ROBUST: plot.look("HC3")}
    names = {IV: "the usual\ninterval", ROBUST: "a safer\ninterval"}
    plot.coverage(axes, rows, "push", LEVEL, names=names, looks=looks)
    plot.highlight(axes, view.value)
    covered = view.found.value(IV, "coverage", push=view.value)
    axes.set_xlabel("Years of school that the grant adds")
    axes.set_title(f"{when(view.value)}, the usual 95% interval covers {covered:.0%} of the time")
    return "The safer one, Anderson and Rubin's, grows as wide as a weak lottery makes necessary."


def answer(view: View) -> str:
    return verdict(view.found, *view.p.push)


def grants(p: Parameters) -> dict[float, str]:
    return {push: in_years(push) for push in sorted(p.push)}


PARTS = {0: "none", 0.2: "slight", 0.4: "mild", 0.6: "clear", 0.8: "strong"}
ABILITY = Control("rho", PARTS, "Ability's part")
PUSH = Control("push", grants, "Grant adds", start=lambda p: max(p.push))
WEAK = Control("push", grants, "Grant adds", start=lambda p: min(p.push))
DRIFT = Guess(
    "The grant is cut to almost nothing. The lottery is still fair. Where is the middle estimate?",
    lambda view: np.median(view.found.kept((IV, "first"), push=view.value)),
    "What gap in schooling remains is mostly chance in who is able, and ability raises pay too.",
    between=(-1, 3), unit="dollars", decimals=1, axis="x",
)  # fmt: skip
STEPS = [
    Step("School and pay", regression, ABILITY, summary=True),
    Step("A lottery for grants", lottery, PUSH, summary=True, resample=True),
    Step("Sample after sample", partial(heap, piling=True), lesson.pile_up()),
    Step("A smaller grant", heap, WEAK, DRIFT, summary=True),
    Step("Two intervals", coverage, WEAK, summary=True),
]
EXERCISES = [
    Exercise("How does a small grant do with 3,000 people?", answer, {"push": 0.25, "n": 3000}),
    Exercise("And with 200, if ability matters little?", answer, {"push": 0.25, "rho": 0.2}),
]
