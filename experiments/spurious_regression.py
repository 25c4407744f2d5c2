"""Can two unrelated series be significantly related?

x and y are independent random walks, so neither says anything about the other. But each wanders,
a line through two wanderers usually tilts, and the t test counts every period as fresh evidence.
More data makes it worse. The residuals wander too, which a Durbin-Watson statistic near 0 gives
away. The changes from one period to the next are independent, so regress those instead.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER, REPS = lesson.Topic.INDEPENDENCE, 4, 50_000
EXERCISES = (
    "Does the false alarm rate still grow with n if shocks slowly fade? Try `--rho 0.9`.",
    "Is differencing always safe? Predict both curves at `--rho 0`, and explain the one above 5%.",
)
TABLE = ("significant", "durbin_watson")
ALPHA, CANDIDATES = 0.05, 25
LOOKS = {
    "levels": {"color": plot.RED, "marker": "o"},
    "changes": {"color": plot.BLUE, "marker": "s"},
}


class Parameters(lesson.Parameters):
    n: tuple[int, ...] = option(
        (10, 25, 50, 100, 250, 1000), "Periods in each series.", low=10, high=100_000
    )
    rho: float = option(
        1.0, "Share of each value that carries over; 1 is a random walk.", low=0, high=1
    )

    @property
    def longest(self) -> int:
        return max(self.n)


class Sample(NamedTuple):
    x: Any
    y: Any
    fit: simlab.Fit


class Findings(NamedTuple):
    results: simlab.Results
    typical: dict[str, Sample]  # one pair of the longest series


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    def series(rng: simlab.Generator, n: int) -> Any:
        return simlab.random_walk(rng, n) if p.rho == 1 else simlab.ar1(rng, n, rho=p.rho)

    def trial(rng: simlab.Generator, n: int) -> dict[Any, Any]:
        out: dict[Any, Any] = {}
        for method, (_, _, fit) in _regress(series(rng, n), series(rng, n)).items():
            slope, statistic = fit.estimate(1, truth=0, level=1 - ALPHA), fit.durbin_watson
            out[method, "significant"] = ~slope.covers
            out[method, "r2"] = fit.r2
            out[method, "durbin_watson"] = statistic
            out[method, "flagged"] = statistic < too_low[n][method]
            out[method] = simlab.Histogram(statistic, 0, 4, 80)
        return out

    def exact(n: int) -> dict[tuple[str, str], float]:
        # Whichever regression has independent rows obeys the textbook.
        if p.rho not in (0, 1):
            return {}
        method, rows = ("changes", n - 1) if p.rho else ("levels", n)
        textbook = {"significant": ALPHA, "r2": 1 / (rows - 1), "durbin_watson": 2.0}
        return {(method, measure): value for measure, value in textbook.items()}

    too_low = {
        n: {
            "levels": theory.durbin_watson_limits(n, min(p.rho, 0.999), 2 * ALPHA)[0],
            "changes": theory.durbin_watson_limits(n - 1, (p.rho - 1) / 2, 2 * ALPHA)[0],
        }
        for n in p.n
    }
    results = simulate(trial, {"n": p.n}, theory=exact)
    rng = simlab.Generator(results.seed, CANDIDATES)
    x, y = series(rng, p.longest), series(rng, p.longest)
    median = np.argsort(abs(simlab.ols(y, [x]).t()[:, 1]))[CANDIDATES // 2]
    return Findings(results, _regress(x[median], y[median]))


def _regress(x: Any, y: Any) -> dict[str, Sample]:
    pairs = {"levels": (x, y), "changes": (np.diff(x), np.diff(y))}
    return {method: Sample(x, y, simlab.ols(y, [x])) for method, (x, y) in pairs.items()}


def explain(p: Parameters, found: Findings) -> lesson.Message:
    def share(method: str, measure: str, n: int = p.longest) -> str:
        return lesson.percent(found.results.value(method, measure, n=n))

    kind = {1.0: "random walks", 0.0: "series with no memory"}.get(p.rho, "AR(1) series")
    title = (
        f"Two unrelated {kind}, {p.longest:,} periods long, give a significant slope "
        f"{share('levels', 'significant')} of the time; their changes do so "
        f"{share('changes', 'significant')} of the time"
    )
    rates = " and ".join(
        f"{share('levels', 'significant', n)} of samples of {n:,}"
        for n in sorted({min(p.n), p.longest})
    )
    statistic = lesson.number(found.results.value("levels", "durbin_watson", n=p.longest))
    cure = {
        1.0: "Differencing cures it",
        0.0: "There is nothing to cure, and differencing adds a correlation of its own",
    }.get(p.rho, "These are not random walks, so differencing is not an exact cure")
    return lesson.Message(
        title,
        f"A 5% test finds a relationship between two unrelated {kind} in {rates}. At "
        f"{p.longest:,} periods the Durbin-Watson statistic averages {statistic}, against 2 for "
        f"independent errors, and flags {share('levels', 'flagged')} of the regressions. {cure}: "
        f"the changes give a significant slope in {share('changes', 'significant')} of samples.",
        ["Durbin-Watson flags a value below its approximate one-sided 5% critical value."],
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    key = (
        f"Left and middle: {p.longest:,} periods. The pair shown has the median |t| of the first "
        f"{CANDIDATES}. Dashed: no slope, no autocorrelation, 5%. Whiskers: ±1.96 Monte Carlo SEs."
    )
    paths, levels, changes, alarm, rates = slide.panels("ABE;DCE", right=0.9, key=key)
    _draw_paths(paths, found.typical["levels"])
    _draw_fit(levels, "levels", found.typical["levels"], "Level of {}")
    _draw_fit(changes, "changes", found.typical["changes"], "Change in {}")
    _draw_alarm(alarm, p, found.results)

    plot.log_axis(rates, "x")
    rates.set_xlim(min(p.n) / 1.25, p.longest * 1.25)
    rates.set(ylim=(0, 1), xlabel="Periods", ylabel="Samples with a significant slope")
    rates.set_title("False alarms")
    plot.benchmark(rates, y=ALPHA)
    plot.percent_axis(rates)
    plot.curves(rates, found.results.select(None, "significant"), "n", looks=LOOKS)


def _draw_paths(axes: Axes, sample: Sample) -> None:
    periods = np.arange(1, len(sample.x) + 1)
    paths = [("x", sample.x, plot.GREY), ("y", sample.y, plot.PURPLE)]
    for _, values, color in paths:
        axes.plot(periods, values, color=color, linewidth=1.3)
    axes.set(xlabel="Period", ylabel="Level", title="Two unrelated series")
    plot.label_ends(axes, [(name, periods[-1], it[-1], color) for name, it, color in paths])


def _draw_fit(axes: Axes, method: str, sample: Sample, name: str) -> None:
    color = LOOKS[method]["color"]
    plot.sample(axes, sample.x, sample.y, alpha=0.5)
    plot.benchmark(axes, y=sample.y.mean())
    plot.line(axes, *sample.fit.coef, color=color)
    axes.set(xlabel=name.format("x"), ylabel=name.format("y"))
    axes.set_title(f"Their {method}: t = {lesson.number(sample.fit.t()[1], 1)}", color=color)


def _draw_alarm(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    bins = {method: results.histogram(method, n=p.longest) for method in LOOKS}
    top = 1.5 * max(it.density.max() for it in bins.values())
    for method, x, side in ("levels", 0, 1), ("changes", 4, -1):
        color, flagged = LOOKS[method]["color"], results.value(method, "flagged", n=p.longest)
        plot.density(axes, bins[method], color, alpha=0.8)
        words = f"{method}:\n{lesson.percent(flagged)} flagged"
        plot.label(axes, words, x, top, color, at=(side, -1), size=12)
    plot.benchmark(axes, x=2)
    axes.set(xlim=(0, 4), ylim=(0, top), xlabel="Durbin-Watson statistic")
    axes.set_title("Checking the residuals")
