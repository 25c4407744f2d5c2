"""The worst cases improved after treatment. Did it work?

A score is a lasting level, of SD 1, plus fresh luck. Those who score worst are treated and tested
again. They were partly unlucky, so they improve even if the treatment does nothing. For the same
reason, punishing bad results seems to work and praising good ones seems to backfire. Two
comparisons are fair: treat only a random half of the worst, or regress everyone's second score on
the treatment and the first score.
"""

from __future__ import annotations

import dataclasses
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import number, option, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER = lesson.Topic.REGRESSION_TO_THE_MEAN, 4
EXERCISES = (
    "Can a harmful treatment look helpful? Try `--effect -0.4`.",
    "Does a larger study remove the illusion, or a more reliable test? Compare `--n 500` with "
    "`--luck-sd 0.2`.",
)
REPS, TABLE = 100_000, ("bias", "rejection", "coverage", "change")
NAIVE, RANDOMISED, ADJUSTED = "before and after", "randomised control", "baseline adjusted"
COLORS = {NAIVE: plot.RED, RANDOMISED: plot.BLUE, ADJUSTED: plot.GREEN}
LEVEL, ROUNDING = 0.95, 1e-9


class Parameters(lesson.Parameters):
    n: int = option(100, "People in each study.", low=20, high=20_000)
    worst: float = option(0.2, "Share of them chosen for treatment.", low=0.05, high=0.5)
    luck_sd: float = option(1.0, "SD of luck, drawn afresh for each test.", low=0, high=5)
    effect: float = option(0.0, "What the treatment really adds to a score.", low=-2, high=2)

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
        return self.sd * mean_of_highest(self.chosen, self.n)

    @property
    def rebound(self) -> float:
        """The part of that distance which is luck."""
        return self.lead * (self.luck_sd / self.sd) ** 2


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    worst, best = np.s_[:, : p.chosen], np.s_[:, -p.chosen :]
    treated = (np.arange(p.n) < p.chosen).astype(float)
    reach = 6 * p.sd / math.sqrt(p.chosen)
    span = p.effect - reach, p.effect + max(reach, p.rebound + 0.7 * reach)

    def trial(rng: simlab.Generator) -> dict[Any, Any]:
        _, *scores = simlab.skill_plus_luck(rng, p.n, luck_sd=p.luck_sd)
        ranking = np.argsort(scores[0], axis=-1)
        first, untreated = (np.take_along_axis(it, ranking, axis=-1) for it in scores)
        second = untreated + p.effect * treated
        lottery = (np.argsort(rng.uniform(p.chosen), axis=-1) % 2).astype(float)
        estimates = {
            NAIVE: _effect(second[worst] - first[worst], [], p),
            RANDOMISED: _effect(untreated[worst] + p.effect * lottery, [lottery], p),
            ADJUSTED: _effect(second, [first, treated], p),
        }
        out: dict[Any, Any] = {"scores": simlab.Keep(np.stack([first[worst], second[worst]], 1), 1)}
        for method, estimate in estimates.items():
            out |= {method: estimate, (method, "all"): simlab.Histogram(estimate.value, *span, 70)}
        for group, members in ("punished", worst), ("praised", best):
            before, after = first[members].mean(axis=-1), untreated[members].mean(axis=-1)
            out |= {(group, "first"): before, (group, "second"): after}
            out[group, "change"] = after - before
        return out

    return simulate(trial, theory=lambda: exact(p))


def _effect(y: Any, columns: list[Any], p: Parameters) -> simlab.Estimate:
    """Estimate the last coefficient. With no luck, rounding must not pass for significance."""
    found = simlab.ols(y, columns, residuals=False).estimate(len(columns), p.effect, level=LEVEL)
    return dataclasses.replace(found, se=np.maximum(found.se, ROUNDING))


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


def mean_of_highest(count: int, n: int) -> float:
    """Return the expected average of the `count` highest of n standard normals."""
    # A value is among them if fewer than `count` of the others beat it. The integrand is smooth
    # and dies away at both ends, so a plain sum is accurate to rounding.
    z, step = np.linspace(-9, 9, 18_001, retstep=True)
    chosen = special.bdtr(count - 1, n - 1, theory.Normal().cdf(-z))
    return float(n / count * (z * theory.Normal().pdf(z) * chosen).sum() * step)


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    naive, randomised, adjusted = (number(p.effect + results.value(it, "bias")) for it in COLORS)
    punished, praised = (number(results.value(it, "change")) for it in ("punished", "praised"))
    treatment = f"that really adds {number(p.effect)}" if p.effect else "that does nothing"
    fair = f"a randomised control finds {randomised}, and adjusting for baseline {adjusted}"
    if p.luck_sd:
        claim = f"A treatment {treatment} seems to add {naive} to the worst scores"
    else:
        claim = f"With no luck there is no illusion: a treatment {treatment} shows {naive}"
    return lesson.Message(
        f"{claim}; {fair}",
        f"{claim}, and that change is significant in {percent(results.value(NAIVE, 'rejection'))} "
        f"of studies. When feedback has no effect, the punished change by {punished} and the "
        f"praised by {praised}. Of the fair comparisons, {fair}.",
        [
            f"The lowest {p.chosen} of {p.n:,} are treated; in the randomised trial, half of them.",
            "Adjusting works here because the second score is linear in the first.",
        ],
    )


def draw(p: Parameters, results: simlab.Results, slide: plot.Slide) -> None:
    dashed = "the true effect, exact theory" + ("" if p.effect else ", the promised 5%")
    key = (
        f"Scores are measured from the population's mean. Dashed: {dashed}. "
        "Whiskers: ±1.96 Monte Carlo SEs."
    )
    study, feedback, estimates, verdicts = slide.panels("ACD;BCD", widths=(1, 1.2, 1.1), key=key)
    _draw_study(study, p, results.kept("scores")[0])
    _draw_feedback(feedback, p, results)
    _draw_estimates(estimates, p, results)
    rows = {it.replace(" ", "\n", 1): results.row(it, "rejection") for it in COLORS}
    plot.bars(verdicts, rows, list(COLORS.values()), percent, exact=False)
    if p.effect == 0:
        plot.benchmark(verdicts, y=1 - LEVEL)
    plot.percent_axis(verdicts)
    verdicts.tick_params("x", labelsize=12)
    verdicts.set(ylim=(0, 1.07), ylabel="Studies that find an effect, at the 5% level")
    verdicts.set_title("Significant results" if p.effect else "False discoveries")


def _draw_study(axes: Axes, p: Parameters, scores: Any) -> None:
    axes.plot([0, 1], scores[:, :: 1 + p.chosen // 100], color=plot.PALE, linewidth=1)
    _draw_change(axes, scores.mean(axis=1), plot.RED)
    axes.set(ylabel="Score", title=f"One study: {p.chosen:,} treated")


def _draw_feedback(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    for group, color, side in ("praised", plot.PURPLE, 1), ("punished", plot.ORANGE, -1):
        means = [results.value(group, test) for test in ("first", "second")]
        _draw_change(axes, means, color, nudge=side)
        axes.plot(
            [0, 1], [results.theory(group, it) for it in ("first", "second")], **plot.BENCHMARK
        )
        words = f"{'best' if side > 0 else 'worst'}, {group}"
        plot.label(axes, words, 0.5, means[0], color, at=(0, 8 * side))
    axes.set(ylim=(-1.75 * p.lead, 1.75 * p.lead), ylabel="Average score")
    axes.set_title("Punishing seems to beat praise" if p.luck_sd else "Nobody moves")


def _draw_change(axes: Axes, means: Any, color: str, nudge: int = 0) -> None:
    axes.plot([0, 1], means, color=color, marker="o", linewidth=3.5)
    for x, mean in enumerate(means):
        plot.label(axes, number(mean), x, mean, color, at=(14 * x - 7, nudge * x), weight="bold")
    axes.set_xticks([0, 1], ["Before", "After"])
    axes.set_xlim(-0.55, 1.55)


def _draw_estimates(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    for base, (method, color) in zip((2, 1, 0), COLORS.items(), strict=True):
        bins = results.histogram((method, "all"))
        plot.ridge(axes, bins, base, color, 0.62, alpha=0.85)
        axes.axhline(base, color=plot.PALE, linewidth=1)
        words = f"{method}\naverage {number(p.effect + results.value(method, 'bias'))}"
        plot.label(axes, words, bins.edges[-1], base + 0.64, color, at=(-0.1, 1))
    plot.benchmark(axes, x=p.effect)
    plot.label(axes, f"truth\n{number(p.effect)}", p.effect, 2.64, at=(-6, 1))
    axes.set(xlim=bins.edges[[0, -1]], ylim=(0, 3), yticks=[], xlabel="Estimated effect")
    axes.spines["left"].set_visible(False)
    axes.set_title("Over all studies")
