"""Will enough data make up for a variable that was left out?

Test scores rise with hours of study and with hours of sleep, and by default those who study more
sleep less. Regress scores on study alone, and its slope takes on sleep's effect as well. The bias
is the effect of sleep times the slope of sleep on study. The sample size is not in that formula:
more students only narrow the interval around the wrong answer.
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

TOPIC, ORDER = lesson.Topic.THE_MODEL, 3
EXERCISES = (
    "Use the formula to find the effect of sleep at which study seems to do nothing. Check it, "
    "starting from `--sleep-effect 8`.",
    "With `--rho 0` there is no bias. Compare the widths: is sleep still worth including?",
)
REPS, TABLE = 40_000, ("bias", "coverage", "width")
SHORT, FULL = "sleep left out", "sleep included"
LOOKS = {SHORT: {"color": plot.RED, "marker": "o"}, FULL: {"color": plot.BLUE, "marker": "s"}}
MEAN_STUDY, MEAN_SLEEP, MEAN_SCORE = 4.0, 7.0, 60.0  # study and sleep have an SD of one hour
STUDY_EFFECT, ERROR_SD = 5.0, 8.0


class Parameters(lesson.Parameters):
    n: tuple[int, ...] = option(
        (10, 30, 100, 300, 1000), "Students in each sample.", low=10, high=100_000
    )
    rho: float = option(-0.5, "Correlation of study and sleep.", low=-0.95, high=0.95)
    sleep_effect: float = option(6.0, "Points gained by an hour of sleep.", low=-15, high=15)

    @property
    def bias(self) -> float:
        return self.sleep_effect * self.rho  # with equal SDs, the slope of sleep on study is rho

    def slopes(self, n: int) -> dict[str, theory.Slope]:
        apart = math.sqrt(1 - self.rho**2)
        unexplained = math.hypot(ERROR_SD, self.sleep_effect * apart)
        return {
            SHORT: theory.Slope(STUDY_EFFECT + self.bias, unexplained, n - 2),
            FULL: theory.Slope(STUDY_EFFECT, ERROR_SD / apart, n - 3),
        }


class Findings(NamedTuple):
    results: simlab.Results
    study: Any  # the first sample
    sleep: Any
    score: Any
    score_line: Any  # its intercepts and slopes on study alone
    sleep_line: Any


def students(rng: simlab.Generator, p: Parameters, n: int) -> tuple[Any, Any, Any]:
    study = rng.normal(n)
    sleep = rng.normal(n, mean=p.rho * study, sd=math.sqrt(1 - p.rho**2))
    score = rng.normal(n, mean=STUDY_EFFECT * study + p.sleep_effect * sleep, sd=ERROR_SD)
    return MEAN_STUDY + study, MEAN_SLEEP + sleep, MEAN_SCORE + score


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    def trial(rng: simlab.Generator, n: int) -> dict[Any, Any]:
        study, sleep, score = students(rng, p, n)
        out: dict[Any, Any] = {}
        for method, columns in (SHORT, [study]), (FULL, [study, sleep]):
            slope = simlab.ols(score, columns, residuals=False).estimate(1, STUDY_EFFECT)
            aim = p.slopes(n)[method]
            limits = aim.centre - 4 * aim.sd, aim.centre + 4 * aim.sd
            out |= {method: slope, (method, "slopes"): simlab.Histogram(slope.value, *limits, 32)}
        return out

    def exact(n: int) -> dict[tuple[str, str], float]:
        short, full = (it.measures(method, STUDY_EFFECT) for method, it in p.slopes(n).items())
        return short | full

    results = simulate(trial, {"n": p.n}, theory=exact)
    first = students(simlab.Generator(results.seed), p, min(max(p.n), 300))
    study, sleep, score = (column[0] for column in first)
    lines = (simlab.ols(y, study).coef for y in (score, sleep))
    return Findings(results, study, sleep, score, *lines)


def explain(p: Parameters, found: Findings) -> lesson.Message:
    n, results = max(p.n), found.results
    short, full = (lesson.number(STUDY_EFFECT + results.value(it, "bias", n=n)) for it in LOOKS)
    covered = [lesson.percent(results.value(it, "coverage", n=n)) for it in LOOKS]
    compared = (
        f"With {n:,} students, 95% intervals cover the true {STUDY_EFFECT:g} in {covered[0]} of "
        f"samples without sleep, and in {covered[1]} with it, when the slope averages {full}."
    )
    if p.bias == 0:
        reason = "is unrelated to study" if p.rho == 0 else "does not affect scores"
        title = f"When sleep {reason}, leaving it out causes no bias: the slope averages {short}"
        return lesson.Message(f"{title} against a true {STUDY_EFFECT:g}", f"{title}. {compared}")
    return lesson.Message(
        f"Leave out sleep, and an hour of study seems worth {short} points when it is worth "
        f"{STUDY_EFFECT:.2f}: more data does not shrink the bias",
        f"Without sleep the slope averages {short}. Its bias at every sample size is the effect of "
        f"sleep times the slope of sleep on study: {_formula(p)}. {compared}",
    )


def _formula(p: Parameters) -> str:
    effect, slope, bias = (lesson.number(it, ".4g") for it in (p.sleep_effect, p.rho, p.bias))
    return f"{effect} × {slope} = {bias}"


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    key = (
        "Bias = effect of sleep × slope of sleep on study. Darker dots slept more. Histograms are "
        "scaled to one height. Dashed: the true lines (for scores, at average sleep), the true "
        "slope, and exact coverage. Whiskers: ±1.96 Monte Carlo SEs."
    )
    scores, sleep, slopes, coverage = slide.panels(
        "ACD;BCD", widths=(1.15, 1.3, 0.9), right=0.85, key=key
    )
    _draw_sample(scores, found, found.score, found.score_line, MEAN_SCORE, STUDY_EFFECT, plot.RED)
    scores.set(ylabel="Test score", title=f"One sample of {len(found.study)}")
    _draw_sample(sleep, found, found.sleep, found.sleep_line, MEAN_SLEEP, p.rho, plot.GREEN)
    link = "more study, more sleep" if p.rho > 0 else "more study, less sleep"
    sleep.set(ylabel="Hours of sleep", title=link.capitalize() if p.rho else "Sleep is unrelated")
    _draw_slopes(slopes, p, found.results)

    plot.log_axis(coverage, "x")
    plot.percent_axis(coverage)
    coverage.set(ylim=(0, 1), xlabel="Students", ylabel="95% intervals that cover the truth")
    coverage.set_title("More data, more misses" if p.bias and len(p.n) > 1 else "Over all samples")
    names = {method: method.replace(" ", "\n", 1) for method in LOOKS}
    rows = found.results.select(None, "coverage")
    plot.curves(coverage, rows, "n", names=names, looks=LOOKS, exact=True)


def _draw_sample(
    axes: Axes, found: Findings, y: Any, fitted: Any, mean: float, slope: float, color: str
) -> None:
    axes.scatter(found.study, y, 16, found.sleep, cmap="Greys", vmin=2.5, vmax=10, linewidths=0)
    ends = np.array([0.5, 7.5])
    top = max(y.max(), mean + 3.5 * abs(slope), *(fitted[0] + fitted[1] * ends))
    top += 0.2 * (top - y.min())  # room for the labels
    axes.set(xlim=ends, ylim=(y.min() - 0.05 * np.ptp(y), top))
    plot.line(axes, *fitted, color=color)
    plot.line(axes, mean - slope * MEAN_STUDY, slope)
    plot.label(axes, f"fitted slope {lesson.number(fitted[1], 1)}", 0.5, top, color, at=(6, -1))
    plot.label(axes, f"true {lesson.number(slope, '.3g')}", 7.5, top, at=(-1, -1))
    axes.set_xlabel("Hours of study")


def _draw_slopes(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    sizes = sorted(p.n)[:: -math.ceil(len(p.n) / 5)]  # at most five, from the largest down
    for row, n in enumerate(sizes):
        for method, look in LOOKS.items():
            bins = results.histogram((method, "slopes"), n=n)
            plot.ridge(axes, bins, row, look["color"], alpha=0.6)
        axes.axhline(row, color=plot.PALE, linewidth=0.8)
    aim, top = STUDY_EFFECT + p.bias, len(sizes)
    axes.plot([STUDY_EFFECT] * 2, [0, top], **plot.BENCHMARK)
    axes.plot([aim] * 2, [0, top], color=plot.RED, linewidth=1.2)
    side = 1 if p.bias > 0 else -1
    plot.label(axes, SHORT, aim, top, plot.RED, at=(4 * side, 1))
    plot.label(axes, FULL, STUDY_EFFECT, top, plot.BLUE, at=(-4 * side, 1))
    middle = STUDY_EFFECT + p.bias / 2
    reach = abs(p.bias) + 2.2 * max(it.sd for it in p.slopes(sizes[-1]).values())
    axes.set_yticks(np.arange(top) + 0.4, [f"{n:,}" for n in sizes])
    axes.tick_params("y", length=0)
    axes.set(xlim=(middle - reach, middle + reach), ylim=(0, 1.06 * top), ylabel="Students")
    axes.set(xlabel="Estimated points per hour of study", title=f"Bias: {_formula(p)} at every n")
