"""Does a large sample make non-normal errors harmless?

The errors have an SD of 1, and are normal, skewed (a shifted gamma) or heavy-tailed (Student's t).
A slope averages many errors, so the central limit theorem repairs its interval as n grows. A new
observation has just one error, and nothing averages it: the prediction interval keeps the normal's
shape however large the sample. Its total misses at 95% can look right while each side is wrong.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import simlab
from simlab import lesson, plot
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER, REPS = lesson.Topic.NORMALITY, 4, 80_000
EXERCISES = (
    "Does `--n 30,3000` bring the 99% prediction interval's misses down to 1%? Why not?",
    "Evenly spaced x makes the slope symmetric. What happens to its two tails with "
    "`--regressor skewed`, and does a larger n help?",
)
TABLE = ("above_95", "below_95")
INTERCEPT, SLOPE, LEVELS = 1.0, 1.0, (95, 99)
COLORS = {"skewed": plot.RED, "heavy-tailed": plot.BLUE}


class Parameters(lesson.Parameters):
    n: tuple[int, ...] = option((10, 30, 100, 500), "Rows in each sample.", low=4, high=100_000)
    skew: float = option(
        2.0, "Skewness of the skewed errors; 2 is the exponential.", low=-4, high=4
    )
    df: float = option(5.0, "Degrees of freedom of the heavy-tailed errors.", low=2.5, high=1000)
    regressor: str = option("even", "How x is spread.", choices=("even", "skewed"))

    def x_at(self, share: Any) -> Any:
        """Return the regressor's quantiles."""
        return 5 * share if self.regressor == "even" else -np.log1p(-share)

    def x(self, n: int) -> Any:
        return self.x_at((np.arange(n) + 0.5) / n)

    def errors(self, rng: simlab.Generator, kind: str, size: int) -> Any:
        if kind == "heavy-tailed":
            return rng.student_t(size, df=self.df) * math.sqrt(1 - 2 / self.df)
        if kind == "normal" or abs(self.skew) < 1e-4:
            return rng.normal(size)
        df = 8 / self.skew**2
        draws = rng.exponential(size, scale=2) if df == 2 else rng.chi_square(size, df=df)
        return (draws - df) * (self.skew / 4)  # skew / 4 is ±1 / SD


class Findings(NamedTuple):
    results: simlab.Results
    x: Any  # one sample of the largest size, with skewed errors
    y: Any
    band: simlab.Estimate  # its 95% prediction intervals


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    def trial(rng: simlab.Generator, errors: str, n: int) -> dict[Any, Any]:
        x, new_x = p.x(n), p.x_at(rng.uniform(1))
        new_y = INTERCEPT + SLOPE * new_x + p.errors(rng, errors, 1)
        fit = simlab.ols(INTERCEPT + SLOPE * x + p.errors(rng, errors, n), [x], residuals=False)
        out = {}
        for level in LEVELS:
            slope = fit.estimate(1, level=level / 100)
            forecast = fit.predict([new_x], level=level / 100, new=True)[:, 0]
            intervals = {"slope": (slope, SLOPE), "prediction": (forecast, new_y[:, 0])}
            for name, (interval, truth) in intervals.items():
                above, below = truth > interval.high, truth < interval.low
                out[name, f"above_{level}"], out[name, f"below_{level}"] = above, below
                out[name, f"missed_{level}"] = above | below
        return out

    def exact(errors: str, n: int) -> dict[tuple[str, str], float]:
        if errors != "normal" and (errors != "skewed" or p.skew):
            return {}
        return {
            (name, f"{side}_{level}"): tails * (100 - level) / 200
            for name in ("slope", "prediction")
            for side, tails in {"above": 1, "below": 1, "missed": 2}.items()
            for level in LEVELS
        }

    # Normal errors are exact at every size, so the smallest will do as a control.
    grid = [{"errors": "normal", "n": min(p.n)}]
    grid += [{"errors": errors, "n": n} for errors in COLORS for n in sorted(p.n)]
    results = simulate(trial, grid, theory=exact)
    x = p.x(max(p.n))
    y = INTERCEPT + SLOPE * x + p.errors(simlab.Generator(results.seed), "skewed", len(x))[0]
    shown = np.linspace(0, len(x) - 1, min(len(x), 2000), dtype=int)
    return Findings(results, x[shown], y[shown], simlab.ols(y, [x]).predict([x[shown]], new=True))


def explain(p: Parameters, found: Findings) -> lesson.Message:
    n = max(p.n)

    def say(name: str, measure: str, errors: str = "skewed") -> str:
        return lesson.percent(found.results.best(name, measure, errors=errors, n=n), 1)

    setting = f"With {'skewed' if p.skew else 'normal'} errors and n = {n:,}"
    slope, new = (
        f"{say(name, 'above_95')} above and {say(name, 'below_95')} below"
        for name in ("slope", "prediction")
    )
    return lesson.Message(
        f"{setting}, a 95% slope interval's misses are {slope}; a prediction interval's are {new}",
        f"{setting}, a 95% slope interval's misses are {slope}, where 2.5% each is promised. A "
        f"prediction interval's are {new}, for a total of {say('prediction', 'missed_95')}. "
        f"Prediction intervals at 99% miss {say('prediction', 'missed_99')} of the time, and "
        f"{say('prediction', 'missed_99', 'heavy-tailed')} if the errors are t on {p.df:g} degrees "
        "of freedom.",
        ["above, below: which side of the interval the truth falls. --json adds the 99% level."],
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    key = (
        "Band: 95% prediction intervals. ▲ truth above the interval, ▼ below. Dashed: the true "
        "line and the promised misses. Whiskers: ±1.96 Monte Carlo SEs."
    )
    sample, *tails = slide.panels("ABC;ADE", widths=(1.45, 1, 1), right=1.5, key=key)
    _draw_sample(sample, p, found)
    _draw_tails(tails[:2], p, found.results, 95)
    _draw_tails(tails[2:], p, found.results, 99)


def _draw_sample(axes: Axes, p: Parameters, found: Findings) -> None:
    results, x, y, band = found
    above, below = y > band.high, y < band.low
    axes.fill_between(x, band.low, band.high, color=plot.PALE, alpha=0.45, linewidth=0)
    plot.sample(axes, x[~above & ~below], y[~above & ~below], s=12)
    for outside, marker in (above, "^"), (below, "v"):
        axes.scatter(x[outside], y[outside], s=42, color=plot.RED, marker=marker, linewidths=0)
    axes.plot(x, INTERCEPT + SLOPE * x, **plot.BENCHMARK)
    axes.margins(y=0.14)
    (left, right), (low, high) = axes.get_xlim(), axes.get_ylim()
    words = f"{above.sum()} of {len(x):,} above,\n{below.sum()} below"
    plot.label(axes, words, left, high, plot.RED, at=(8, -2))
    covered = 1 - results.best("prediction", "missed_95", errors="skewed", n=max(p.n))
    words = f"Over all samples the band holds\n{lesson.percent(covered, 1)} of new observations"
    plot.label(axes, words, right, low, at=(-1, 5))
    axes.set(xlabel="Regressor", ylabel="Response")
    axes.set_title(f"One sample, {'skewed' if p.skew else 'normal'} errors")


def _draw_tails(panels: list[Axes], p: Parameters, results: simlab.Results, level: int) -> None:
    promised, sides = (100 - level) / 200, {"above": ("^", "-"), "below": ("v", ":")}
    kinds = {"skewed": "skewed" if p.skew else "normal", "heavy-tailed": "heavy"}
    looks, names = {}, {}
    for errors, color in COLORS.items():
        for side, (marker, dash) in sides.items():
            curve = errors, f"{side}_{level}"
            looks[curve] = {"color": color, "marker": marker, "linestyle": dash}
            names[curve] = f"{kinds[errors]}, {side}"
    shown = [row for row in results.rows if (row["condition"]["errors"], row["measure"]) in looks]
    for axes, name in zip(panels, ["slope", "prediction"], strict=True):
        plot.log_axis(axes, "x", p.n)
        plot.percent_axis(axes)
        plot.benchmark(axes, y=promised)
        axes.set_ylim(0, 1.12 * max(plot.highest(shown), 2 * promised))
        axes.set(xlabel="Rows, n", title=f"{name.capitalize()}, {level}%")
        rows = [row for row in shown if row["method"] == name]
        labels = names if name == "prediction" else dict.fromkeys(names, "")
        plot.curves(axes, rows, "n", by=("errors", "measure"), looks=looks, names=labels)
    panels[0].set_ylabel("Misses, each side")
