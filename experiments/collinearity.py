"""What goes wrong when two predictors move together?

Two standard normal predictors have correlation rho, and both raise y; the error's SD is 1. When
they move together the data cannot say which deserves the credit. Each standard error grows by
√VIF, where the variance inflation factor is 1 / (1 − rho²), so signs flip and the standardised
betas change places. The two errors offset each other, though, in any row where the predictors
still move together: predictions suffer only for rows unlike the data.
The pictures tell it as towns, with budgets for TV (x1) and radio (x2), and sales of 10·y.
"""

from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, number, option

TOPIC, ORDER, REPS = lesson.Topic.THE_MODEL, 6, 100_000
NOTE = lesson.Note(
    "Correlated predictors ruin a regression, and a slope with the wrong sign must be a mistake.",
    "Two people always push a cart together. You can tell how hard the pair push, but not who does "
    "the work. So each slope is unsure, and its interval honestly says so, while the forecast is "
    "fine until one of them pushes alone. Ask what experiment would tell TV from radio.",
)
TABLE = ("mean_se", "coverage", "wrong_sign", "swapped", "squared_error")
STRONGER, SIMILAR, UNLIKE = 0.8, "similar rows", "unlike rows"


class Parameters(lesson.Parameters):
    n: int = option(50, "Rows in each sample.", label="Towns", low=12, high=100_000)
    rho: tuple[float, ...] = option(
        (0, 0.3, 0.6, 0.8, 0.9, 0.95), "Between x1 and x2.", label="Correlation", low=0, high=0.999
    )
    weaker: float = option(0.4, "The slope of x2; x1's is 0.8.", label="Radio", low=0.05, high=0.75)


View = lesson.View[Parameters, simlab.Results]


def design(p: Parameters, rho: float) -> simlab.Design:
    apart, together = (simlab.LinearModel((0, STRONGER, p.weaker), correlation=r) for r in (0, rho))

    def score(sample: Any, fit: simlab.Fit, rng: simlab.Generator) -> dict[Any, Any]:
        first, second = (fit.coef[:, 1:] * sample.x.std(axis=1)).T  # in the ratio of the betas
        out = {("x2", "wrong_sign"): second < 0, ("betas", "swapped"): abs(second) > abs(first)}
        for kind, model in (SIMILAR, together), (UNLIKE, apart):
            y, x = model.draw(rng, 1)
            out[kind, "squared_error"] = (y - fit.predict(x).value)[:, 0] ** 2
        return {**out, "dollars": simlab.Keep(10 * fit.coef[:, 1:], 10_000)}

    return simlab.Design(together, p.n, {"x2": "classical"}, target="x2", score=score)


def forecast_errors(p: Parameters, rho: float) -> dict[tuple[str, str], float]:
    return {
        (SIMILAR, "squared_error"): theory.prediction_mse(p.n, 2),
        (UNLIKE, "squared_error"): theory.prediction_mse(p.n, 2, novelty=1 / (1 - rho**2)),
    }


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    def exact(rho: float) -> dict[tuple[str, str], float]:
        return forecast_errors(p, rho) | {
            ("x2", "wrong_sign"): theory.Slope(p.weaker, (1 - rho**2) ** -0.5, p.n - 3).cdf(0),
            ("betas", "swapped"): theory.chance_of_swapped_betas(p.n, rho, STRONGER, p.weaker),
        }

    return simulate(partial(design, p), {"rho": sorted({0.0, *p.rho})}, theory=exact)


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    rho, value = max(p.rho), partial(results.value, rho=max(p.rho))
    growth = value("x2", "mean_se") / value("x2", "mean_se", rho=0)
    title = f"A correlation of {rho:g} multiplies standard errors by {growth:.1f}"
    title = title if rho else "With uncorrelated predictors, standard errors are not inflated"
    similar, unlike = (number(value(kind, "squared_error")) for kind in (SIMILAR, UNLIKE))
    return lesson.Message(
        f"{title}; forecasts for similar rows do not suffer",
        f"{title}. The weaker slope has the wrong sign in {value('x2', 'wrong_sign'):.1%} of "
        f"samples, and the larger standardised beta in {value('betas', 'swapped'):.1%}. Forecasts "
        f"have a mean squared error of {similar} for similar rows and {unlike} for unlike ones.",
        [f"{UNLIKE}: new rows whose predictors are independent. rho = 0 is always run."],
    )


def budgets(axes: plot.Axes, view: View) -> str:
    tv, radio = 5 + design(view.p, view.value).sample(view.seed).x.T
    plot.sample(axes, tv, radio, plot.BLUE, s=np.clip(4500 / len(tv), 7, 90), alpha=0.6)
    axes.set(xlim=(1.8, 8.2), ylim=(1.8, 8.2))
    axes.set(xlabel="TV budget, $1,000s", ylabel="Radio budget, $1,000s")
    axes.set_title(f"The two budgets {'move together' if view.value else 'are unrelated'}")
    return f"Each dot is a town. $1 of TV adds $8 of sales; $1 of radio, ${10 * view.p.weaker:g}."


def slopes(axes: plot.Axes, view: View) -> str:
    rho, truth = max(view.p.rho), 10 * view.p.weaker
    shown = view.found.kept("dollars", rho=rho)[: view.value, 1]
    step = 2 * view.found.theory("x2", "sd", rho=rho)  # a fifth of an SD, in dollars
    limits = step * (round(truth / step) + np.array([-20, 20]))  # so that a column starts at 0
    plot.pile(axes, shown, tuple(limits), np.where(shown < 0, plot.RED, plot.BLUE))
    plot.benchmark(axes, x=truth, words=f"the truth, ${truth:g}")
    plot.dollar_axis(axes, "x")
    axes.set_xlabel("Estimated sales from $1 of radio")
    samples = lesson.count(len(shown), "sample")
    axes.set_title(f"Radio seems to hurt in {np.sum(shown < 0):,} of {samples}")
    return f"Below $0 the sign is wrong. So far the slopes average {number(shown.mean())}."


def credit(axes: plot.Axes, view: View) -> str:
    tv, radio = view.found.kept("dollars", rho=view.value)[:500].T
    truth = 10 * np.array([STRONGER, view.p.weaker])
    reach = 35 * view.found.theory("x2", "sd", rho=max(view.p.rho)) * np.array([-1, 1])
    plot.sample(axes, tv, radio, np.where(radio < 0, plot.RED, plot.BLUE), s=16, alpha=0.5)
    axes.set(xlim=truth[0] + reach, ylim=truth[1] + reach)
    axes.set(xlabel="Estimated sales from $1 of TV", ylabel="Estimated sales from $1 of radio")
    plot.benchmark(axes, x=truth[0], y=truth[1], words="truth")
    plot.key(axes, {"dot: one sample": plot.BLUE, "radio below $0": plot.RED}, side="right")
    axes.set_title("Samples that overrate TV underrate radio" if view.value else "Unlinked errors")
    return f"A dot is a sample. Variances are inflated {1 / (1 - view.value**2):.1f} times."


def forecasts(axes: plot.Axes, view: View) -> str:
    names = {SIMILAR: "Its two budgets\nare in step too", UNLIKE: "Its two budgets\nare unrelated"}
    rows = {names[kind]: view.found.row(kind, "squared_error", rho=view.value) for kind in names}
    plot.bars(axes, rows, [plot.BLUE, plot.RED], number)
    top = 1.25 * plot.highest(view.found.select(None, "squared_error"))
    axes.set(ylim=(0, top), ylabel="Forecast error, squared")
    verdict = "suffer only if it breaks the pattern" if view.value else "are alike either way"
    axes.set_title(f"Forecasts for a new town {verdict}")
    similar, unlike = (view.found.value(kind, "squared_error", rho=view.value) for kind in names)
    return f"The error is {similar:.2f} in a town like the others, and {unlike:.2f} in an odd one."


def precision(view: View, *more: View) -> str:
    known = design(view.p, max(view.p.rho)).exact(view.seed)
    error, covered = 10 * known["x2", "mean_se"], known["x2", "coverage"]
    said = f"With {view.p.n} towns radio's standard error is ${error:.2f}; coverage, {covered:.0%}."
    return " ".join([said, *map(precision, more)])


RHO = Control("rho", lambda p: sorted({0, *p.rho}), start=lambda p: max(p.rho))
WRONG_SIGN = Guess(
    "We regress sales on both budgets. In what share of samples will radio seem to lose sales?",
    lambda view: view.found.value("x2", "wrong_sign", rho=max(view.p.rho)),
    "Only towns whose budgets are out of step can tell TV from radio, and there are few.",
    between=(0, 0.6), unit="%",
)  # fmt: skip
FORECAST = Guess(
    "What does the correlation do to the forecast of sales in a new town like these?",
    2,
    "Too much credit for TV comes with too little for radio, and the two errors cancel.",
    choices=["It ruins it", "It makes it a little worse", "It does no harm"],
)
STEPS = [
    Step("Two budgets", budgets, RHO, summary=True, resample=True),
    Step("Sample after sample", slopes, lesson.pile_up(), WRONG_SIGN, summary=True),
    Step("Both slopes at once", credit, RHO, summary=True),
    Step("A new town", forecasts, RHO, FORECAST, summary=True),
]
MORE_TOWNS = {"rho": 0}, {"rho": 0.95, "n": 500}
EXERCISES = [
    Exercise("Can ten times the towns make up for a correlation of 0.95?", precision, *MORE_TOWNS),
    Exercise("At a correlation of 0.99, are the intervals still honest?", precision, {"rho": 0.99}),
]
