"""Does p < 0.05 mean a 95% chance that the effect is real?

Each study tests one slope. The regressor is evenly spaced with an SD of 1, and the errors are
standard normal. A p-value is the chance of so steep an estimate if the true slope is zero. The
chance that a significant slope is real also depends on the power, and on how many of the ideas
tested are true: the prior. Nor does significance say how large an effect is, or how useful.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER, REPS = lesson.Topic.HOW_IT_WORKS, 3, 150_000
EXERCISES = (
    "Work out the share of significant results that are false when half the ideas tested are "
    "true. Check with `--prior 0.5`.",
    "Which cures the exaggeration of significant slopes: `--alpha 0.005` or `--n 300`?",
)
TABLE = ("significant", "false_share", "exaggeration", "squared_error")
SIZES = (10, 30, 100, 300, 1000)
EFFECTS = {"no effect": 0, "half the effect": 0.5, "the effect": 1, "twice the effect": 2}
REAL_COLOR, FALSE_COLOR, MISSED_COLOR = plot.BLUE, plot.RED, plot.ORANGE


class Parameters(lesson.Parameters):
    n: int = option(30, "Rows in each study.", low=4, high=10_000)
    effect: float = option(0.2, "The true slope, where there is one.", low=0.01, high=2)
    prior: float = option(0.1, "Share of studies in which the effect is real.", low=0, high=1)
    alpha: float = option(0.05, "A p-value below this is significant.", low=0.001, high=0.5)

    @property
    def largest(self) -> int:
        return max(self.n, *SIZES)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    def trial(rng: simlab.Generator, n: int) -> dict[Any, Any]:
        x = np.arange(n) - (n - 1) / 2
        fit = simlab.ols(rng.normal(n), [x / x.std()], residuals=False)
        null = fit.estimate(1, level=1 - p.alpha)
        # Adding b·x to y adds b to the fitted slope and changes nothing else, so one fit serves.
        significant = {
            name: abs(null.value + times * p.effect) > null.critical * null.se
            for name, times in EFFECTS.items()
        }
        out: dict[Any, Any] = {(name, "significant"): it for name, it in significant.items()}
        slope, found = null.value + p.effect, significant["the effect"]
        if n == p.largest:
            # The expected squared error on a new row: its noise, plus the error in the forecast.
            out["mean alone", "squared_error"] = 1 + fit.coef[:, 0] ** 2 + p.effect**2
            out["fitted line", "squared_error"] = 1 + fit.coef[:, 0] ** 2 + null.value**2
        if n != p.n:
            return out
        real = rng.uniform() < p.prior
        claimed = np.where(real, found, significant["no effect"])
        bins = p.effect - 4 / math.sqrt(n), p.effect + 4 / math.sqrt(n), 48
        return out | {
            ("significant studies", "false_share"): np.where(claimed, ~real, np.nan),
            ("the effect", "exaggeration"): np.where(found, abs(slope) / p.effect, np.nan),
            "null p": simlab.Histogram(null.p, 0, 1, 20),
            "real p": simlab.Histogram(simlab.Estimate(slope, null.se, df=null.df).p, 0, 1, 20),
            "slopes": simlab.Histogram(slope, *bins),
            "significant slopes": simlab.Histogram(np.where(found, slope, np.nan), *bins),
            "studies": simlab.Keep(np.stack([real, claimed], axis=-1), 1000),
        }

    return simulate(trial, {"n": sorted({*SIZES, p.n})}, theory=lambda n: exact(p, n))


def exact(p: Parameters, n: int) -> dict[tuple[str, str], float]:
    signal = p.effect * math.sqrt(n)
    power = {name: theory.t_power(n - 2, it * signal, p.alpha) for name, it in EFFECTS.items()}
    false, true = (1 - p.prior) * p.alpha, p.prior * power["the effect"]
    return {(name, "significant"): it for name, it in power.items()} | {
        ("significant studies", "false_share"): false / (false + true),
        ("the effect", "exaggeration"): exaggeration(n - 2, signal, p.alpha),
        ("mean alone", "squared_error"): 1 + 1 / n + p.effect**2,
        ("fitted line", "squared_error"): 1 + 2 / n,
    }


def exaggeration(df: float, noncentrality: float, alpha: float) -> float:
    """Return the mean size of a significant estimate, as a multiple of the true effect."""
    z = noncentrality + np.linspace(-9, 9, 36_001)
    # An estimate z true SEs from zero is significant if the estimated SE is small enough.
    significant = special.chdtr(df, df * (z / theory.t_critical(df, 1 - alpha)) ** 2)
    weights = theory.Normal(noncentrality).pdf(z) * significant
    return float(np.average(abs(z / noncentrality), weights=weights))


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    false = lesson.percent(results.best("significant studies", "false_share"))
    power, later = (results.best("the effect", "significant", n=n) for n in (p.n, p.largest))
    size = f"average {results.best('the effect', 'exaggeration'):.1f} times its true size"
    setting = f"If {100 * p.prior:g}% of the effects tested are real"
    return lesson.Message(
        f"{setting} and the power is {lesson.percent(power)}, then {false} of the results with "
        f"p < {p.alpha:g} are false",
        f"{setting}, {false} of the results with p < {p.alpha:g} are false. With n = {p.n:,} a "
        f"real slope of {p.effect:g} is missed in {lesson.percent(1 - power)} of studies, and its "
        f"significant estimates {size}. With n = {p.largest:,} it is significant in "
        f"{lesson.percent(later)} of studies, and using it {_gain(results)}.",
        ["exaggeration: the mean size of a significant slope, divided by the true slope."],
    )


def _gain(results: simlab.Results) -> str:
    line, mean = (results.best(it, "squared_error") for it in ("fitted line", "mean alone"))
    ratio = line / mean
    change = lesson.percent(abs(ratio - 1), 1)
    return f"{'cuts' if ratio < 1 else 'raises'} the squared prediction error by {change}"


def draw(p: Parameters, results: simlab.Results, slide: plot.Slide) -> None:
    key = (
        f"Significant: p < {p.alpha:g}. Dashed: exact theory and the true slope. Whiskers: ±1.96 "
        f"Monte Carlo SEs. Unless marked, n = {p.n:,} and a real slope is {p.effect:g}."
    )
    values, power, slopes, errors, studies = slide.panels(
        "ABE;CDE", widths=(1, 1, 0.85), right=1.35, key=key
    )
    _draw_p_values(values, results)
    _draw_power(power, p, results)
    _draw_slopes(slopes, p, results)
    rows = {name: results.row(name, "squared_error") for name in ("mean alone", "fitted line")}
    plot.bars(errors, rows, [plot.PALE, REAL_COLOR], lesson.number)
    later = lesson.percent(results.best("the effect", "significant", n=p.largest))
    errors.set(title="How well does it predict?", ylabel="Squared error")
    errors.set_xlabel(f"n = {p.largest:,}: {later} are significant")
    _draw_studies(studies, results.kept("studies").astype(bool))


def _draw_p_values(axes: Axes, results: simlab.Results) -> None:
    null, real = results.histogram("null p"), results.histogram("real p")
    axes.stairs(null.counts / null.total, null.edges, color=plot.PALE, fill=True)
    axes.stairs(real.counts / real.total, real.edges, color=REAL_COLOR, linewidth=2)
    plot.benchmark(axes, y=1 / len(null.counts))
    top = 1.1 * max(0.15, real.counts.max() / real.total)
    plot.label(axes, "real effect", 0.1, 0.85 * top, REAL_COLOR, at=(4, 0))
    plot.label(axes, "no effect: uniform", 1, 0.055, plot.GREY, at=(-1, 4))
    axes.set(xlim=(0, 1), ylim=(0, top), xlabel="p-value", ylabel="Studies")
    axes.set_title("Where p-values fall")
    plot.percent_axis(axes)


def _draw_power(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    styles = zip(EFFECTS, [plot.GREY, plot.PURPLE, REAL_COLOR, plot.GREEN], "vDos", strict=True)
    looks = {name: {"color": color, "marker": marker} for name, color, marker in styles}
    names = {name: f"{times * p.effect:g}" for name, times in EFFECTS.items()}
    plot.log_axis(axes, "x")
    plot.percent_axis(axes)
    axes.set(ylim=(0, 1.03), xlabel="Rows in each study, n", ylabel="Significant")
    axes.set_title("Power, by true slope")
    rows = results.select(None, "significant")
    plot.curves(axes, rows, "n", names=names, looks=looks, exact=True)


def _draw_slopes(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    every, found = results.histogram("slopes"), results.histogram("significant slopes")
    plot.density(axes, every, MISSED_COLOR, alpha=0.6)
    significant = every.density * found.counts / every.counts.clip(1)
    axes.stairs(significant, every.edges, color=REAL_COLOR, fill=True)
    plot.benchmark(axes, x=p.effect)
    top, ends = 0.6 * math.sqrt(p.n), every.edges[[0, -1]]
    missed = lesson.percent(1 - results.best("the effect", "significant", n=p.n))
    size = results.best("the effect", "exaggeration")
    plot.label(axes, f"real, but\nmissed: {missed}", ends[0], top, MISSED_COLOR, at=(1, -1))
    plot.label(axes, f"significant:\n{size:.1f} × truth", ends[1], top, REAL_COLOR, at=(-1, -1))
    inflated = results.theory("the effect", "exaggeration") > 1.05
    axes.set(xlim=ends, ylim=(0, top), xlabel="Estimated slope")
    axes.set_title("Significance exaggerates" if inflated else "Little exaggeration")
    axes.locator_params("x", nbins=4)


def _draw_studies(axes: Axes, studies: Any) -> None:
    real, claimed = studies.T
    groups = [
        ("significant\nand false", ~real & claimed, FALSE_COLOR),
        ("significant\nand real", real & claimed, REAL_COLOR),
        ("real,\nbut missed", real & ~claimed, MISSED_COLOR),
        ("null,\nnot significant", ~real & ~claimed, plot.GREY),
    ]
    across, start, ends = 20, 0, []
    for name, members, color in groups:
        count, alpha = members.sum(), 0.35 if color == plot.GREY else 1
        row, column = np.divmod(start + np.arange(count), across)
        axes.scatter(column, -row, s=40, color=color, alpha=alpha, linewidths=0)
        ends.append((f"{count} {name}", across - 1.0, -((start + count / 2) // across), color))
        start += count
    axes.set(xlim=(-0.6, across - 0.4), ylim=(-1000 / across, 1))
    axes.set_title(f"The first {len(studies):,} studies" if len(studies) > 1 else "One study")
    axes.set_axis_off()
    plot.label_ends(axes, ends[::-1])
