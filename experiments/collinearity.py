"""What do correlated predictors break, and what do they leave alone?

Two standard normal predictors have correlation rho, and both raise y; the error's SD is 1. When
they move together the data cannot say which deserves the credit. Each standard error grows by
√VIF, where the variance inflation factor is 1 / (1 − rho²), so signs flip and the standardised
betas change places. The two errors offset each other, though, in any row where the predictors
still move together: predictions suffer only for rows unlike the data.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER = lesson.Topic.THE_MODEL, 6
EXERCISES = (
    "How many rows give rho = 0.95 the standard error that 50 rows give rho = 0? Use the VIF, and "
    "check it, starting from `--n 200`.",
    "Run `--rho 0,0.99`. Do the 95% intervals still cover? Which predictions get worse, and why?",
)
REPS, TABLE = 100_000, ("mean_se", "coverage", "wrong_sign", "swapped", "squared_error")
STRONGER = 0.8
SIMILAR, UNLIKE = "similar rows", "unlike rows"


class Parameters(lesson.Parameters):
    n: int = option(50, "Rows in each sample.", low=12, high=100_000)
    rho: tuple[float, ...] = option(
        (0, 0.3, 0.6, 0.8, 0.9, 0.95), "Correlations of the predictors.", low=0, high=0.999
    )
    weaker: float = option(0.4, f"The slope of x2; that of x1 is {STRONGER}.", low=0.05, high=0.75)


class Findings(NamedTuple):
    results: simlab.Results
    x: Any  # the first sample's predictors, at the highest correlation


def vif(rho: float) -> float:
    return 1 / (1 - rho**2)


def rows(rng: simlab.Generator, p: Parameters, n: int, rho: float) -> tuple[Any, list[Any]]:
    x1 = rng.normal(n)
    x2 = rng.normal(n, mean=rho * x1, sd=math.sqrt(1 - rho**2))
    return rng.normal(n, mean=STRONGER * x1 + p.weaker * x2), [x1, x2]


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    def trial(rng: simlab.Generator, rho: float) -> dict[Any, Any]:
        fit = simlab.ols(*rows(rng, p, p.n, rho), residuals=False)
        betas = fit.standardised_coef
        out: dict[Any, Any] = {
            "x2": fit.estimate(2, p.weaker),
            ("x2", "wrong_sign"): betas[:, 1] < 0,
            ("betas", "swapped"): abs(betas[:, 1]) > abs(betas[:, 0]),
            "first betas": simlab.Keep(betas, 500),
        }
        for kind, new_rho in (SIMILAR, rho), (UNLIKE, 0):
            y, x = rows(rng, p, 1, new_rho)
            out[kind, "squared_error"] = (y - fit.predict(x).value)[:, 0] ** 2
        return out

    def exact(rho: float) -> dict[tuple[str, str], float]:
        slope = theory.Slope(p.weaker, math.sqrt(vif(rho)), p.n - 3)
        return slope.measures("x2", p.weaker) | {
            ("x2", "wrong_sign"): slope.cdf(0),
            ("betas", "swapped"): theory.chance_of_swapped_betas(p.n, rho, STRONGER, p.weaker),
            (SIMILAR, "squared_error"): theory.prediction_mse(p.n, 2),
            (UNLIKE, "squared_error"): theory.prediction_mse(p.n, 2, novelty=vif(rho)),
        }

    results = simulate(trial, {"rho": sorted({0.0, *p.rho})}, theory=exact)
    _, x = rows(simlab.Generator(results.seed), p, p.n, max(p.rho))
    return Findings(results, np.concatenate(x))


def explain(p: Parameters, found: Findings) -> lesson.Message:
    rho, value = max(p.rho), found.results.value
    sign = lesson.percent(value("x2", "wrong_sign", rho=rho), 1)
    swap = lesson.percent(value("betas", "swapped", rho=rho), 1)
    similar, unlike, plain = (
        lesson.number(value(kind, "squared_error", rho=at))
        for kind, at in [(SIMILAR, rho), (UNLIKE, rho), (SIMILAR, 0)]
    )
    flips = (
        f"The weaker slope has the wrong sign in {sign} of samples, and the larger standardised "
        f"beta in {swap}."
    )
    notes = [f"{UNLIKE}: new rows whose predictors are independent. rho = 0 is always run."]
    if rho == 0:
        title = "With uncorrelated predictors the VIF is 1, and standard errors are not inflated"
        return lesson.Message(title, f"{title}. {flips} Mean squared error is {plain}.", notes)
    growth = value("x2", "mean_se", rho=rho) / value("x2", "mean_se", rho=0)
    inflated = f"A correlation of {rho:g} multiplies standard errors by {growth:.1f}"
    return lesson.Message(
        f"{inflated}, and the weaker slope's sign is wrong in {sign} of samples; predictions for "
        "similar rows do not suffer",
        f"{inflated}, and √VIF is {math.sqrt(vif(rho)):.1f}. {flips} Predictions have a mean "
        f"squared error of {similar} for similar rows and {unlike} for unlike ones, against "
        f"{plain} with no correlation.",
        notes,
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    rho, select = max(p.rho), found.results.select
    key = (
        "Dashed: exact theory. Whiskers: ±1.96 Monte Carlo SEs. Swapped: x2 has the larger beta, "
        "ignoring sign. Similar rows are drawn like the sample; in unlike rows x1 and x2 are "
        "independent."
    )
    sample, errors, betas, flips, predictions = slide.panels(
        "ACD;BCE", widths=(0.85, 1.4, 0.9), right=0.9, key=key
    )
    plot.sample(sample, found.x[0], found.x[1], plot.RED, s=18)
    sample.set(xlim=(-3.5, 3.5), ylim=(-3.5, 3.5), xlabel="Predictor x1", ylabel="Predictor x2")
    sample.set_title(f"One sample, rho = {rho:g}")
    _draw_betas(betas, found.results, rho)

    _draw_curves(errors, select("x2", "mean_se"), {"x2": ("", plot.RED, "o")})
    errors.set(ylabel="Average SE", title=f"SEs grow by √VIF = {vif(rho) ** 0.5:.1f}")
    both = {
        "betas": ("ranks\nswapped", plot.PURPLE, "s"),
        "x2": ("x2's sign\nwrong", plot.ORANGE, "^"),
    }
    _draw_curves(flips, select("betas") + select("x2", "wrong_sign"), both)
    flips.set(ylabel="Samples", title="Wrong conclusions")
    plot.percent_axis(flips)
    both = {UNLIKE: ("unlike\nrows", plot.GREY, "v"), SIMILAR: ("similar\nrows", plot.GREEN, "D")}
    _draw_curves(predictions, select(None, "squared_error"), both)
    predictions.set(ylabel="Squared error", title="Predicting new rows")


def _draw_betas(axes: Axes, results: simlab.Results, rho: float) -> None:
    clouds = {at: results.kept("first betas", rho=at) for at in (rho, 0)}
    low, high = min(-0.3, np.min([*clouds.values()])), max(1, np.max([*clouds.values()]))
    low, high = low - 0.07 * (high - low), high + 0.07 * (high - low)
    ends = np.array([low, high])
    axes.axhspan(low, 0, color=plot.ORANGE, alpha=0.14, linewidth=0)
    axes.fill_betweenx(ends, -ends, ends, color=plot.PURPLE, alpha=0.14, linewidth=0)
    for line, (at, cloud) in enumerate(clouds.items()):
        color = plot.RED if at else plot.BLUE
        axes.scatter(cloud[:, 0], cloud[:, 1], s=10, color=color, alpha=0.6, linewidths=0)
        plot.label(axes, f"rho = {at:g}", high, high / 2, color, at=(-4, -1 - 18 * line))
    plot.label(axes, "ranks swapped", 0, high, plot.PURPLE, at=(1, -6))
    plot.label(axes, "x2's sign wrong", low, 0, plot.ORANGE, at=(6, -5))
    axes.set(xlim=(low, high), ylim=(low, high), title=f"{len(clouds[0])} samples at each rho")
    axes.set(xlabel="Standardised beta of x1, the stronger", ylabel="Standardised beta of x2")


def _draw_curves(axes: Axes, shown: list[Any], curves: dict[str, tuple[str, str, str]]) -> None:
    """`curves` gives each method's label, colour and marker."""
    top = plot.highest(shown)
    axes.set(xlim=(-0.04, 1), ylim=(0, max(1.12 * top, 0.01)), xlabel="Correlation, rho")
    axes.set_xticks([0, 0.5, 1])
    names = {method: name for method, (name, _, _) in curves.items()}
    looks = {method: {"color": it[1], "marker": it[2]} for method, it in curves.items()}
    plot.curves(axes, shown, "rho", names=names, looks=looks, exact=True)
