"""Do monthly dummies fix everything that a season does to sales?

A shop that is not growing fits a trend to its monthly sales. Left out of the model, the season
comes back in the errors every twelve months. Dummies remove that, but not the extra noise of busy
months. A total of many purchases has a variance in proportion to its mean, which square roots or
weights even out and logs overcorrect. Logs suit shocks that multiply a whole month's sales.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

import simlab
from simlab import lesson, plot
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER, REPS = lesson.Topic.INDEPENDENCE, 3, 10_000
EXERCISES = (
    "Predict December's variance over January's, for both kinds of sales, at `--peak 9`.",
    "With dummies, why is the correlation a year apart below zero? Compare `--years 3` and "
    "`--years 50`.",
)
TABLE = ("lag_12", "variance_1", "variance_12")
# From the quietest month, 0, to the busiest, 1, on a log scale
SEASON = np.array([0, 0.05, 0.2, 0.3, 0.4, 0.5, 0.45, 0.35, 0.3, 0.45, 0.7, 1])
MONTHS, LAGS = range(1, 13), range(1, 27)
LOOKS: dict[str, dict[str, Any]] = {
    "trend only": {"color": plot.GREY, "marker": "o", "markersize": 4},
    "dummies": {"color": plot.RED, "marker": "o", "markersize": 4},
    "roots": {"color": plot.BLUE, "marker": "s", "markersize": 5},
    "logs": {"color": plot.ORANGE, "marker": "^", "markersize": 5},
    "weights": {"color": plot.GREEN, "marker": "D", "markersize": 10, "fillstyle": "none"},
}


class Parameters(lesson.Parameters):
    years: int = option(20, "Years of monthly sales.", low=3, high=50)
    purchases: int = option(30, "Purchases in January, averaging 1 each.", low=5, high=1_000_000)
    peak: float = option(4.0, "How many times busier December is.", low=1, high=20)
    shock_sd: float = option(0.15, "SD of a multiplying shock's logarithm.", low=0.01, high=0.5)

    @property
    def expected(self) -> Any:
        """Each month's purchases, and so its expected sales."""
        return np.tile(np.round(self.purchases * self.peak**SEASON), self.years)

    @property
    def seasonal(self) -> bool:
        return bool(self.expected[11] > self.expected[0])


class Findings(NamedTuple):
    results: simlab.Results
    totals: Any  # the first sample


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    mean, time = p.expected, np.arange(12.0 * p.years)
    design = np.column_stack([time, np.tile(np.eye(12)[:, 1:], (p.years, 1))])
    products = {sales: _exact_products(p, sales, design) for sales in ("totals", "shocks")}
    # Dividing by an exact variance, not each sample's own, keeps every row's theory exact.
    unit = {
        (sales, it): m.diagonal().mean() for sales in products for it, m in products[sales].items()
    }

    def trial(rng: simlab.Generator, sales: str) -> dict[Any, Any]:
        y, out = _draw_sales(rng, p, sales), {}
        resid = {
            "trend only": simlab.ols(y, time).resid,
            "dummies": simlab.ols(y, design).resid,
            "roots": simlab.ols(np.sqrt(y), design).resid,
            "logs": simlab.ols(np.log(y), design).resid,
            "weights": simlab.ols(y, design, weights=1 / mean).resid / np.sqrt(mean),
        }
        for method, e in resid.items():
            for measure, (one, other) in _pairs(method).items():
                total = np.einsum("bi,bi->b", e[:, one], e[:, other])
                out[method, measure] = total / (len(time[one]) * unit[sales, method])
        return out

    def exact(sales: str) -> dict[tuple[str, str], float]:
        return {
            (method, measure): matrix[pair].diagonal().mean() / unit[sales, method]
            for method, matrix in products[sales].items()
            for measure, pair in _pairs(method).items()
        }

    results = simulate(trial, {"sales": list(products)}, theory=exact)
    return Findings(results, _draw_sales(simlab.Generator(results.seed), p, "totals")[0])


def _draw_sales(rng: simlab.Generator, p: Parameters, sales: str) -> Any:
    mean = p.expected
    if sales == "shocks":
        return mean * rng.lognormal(len(mean), mu=-(p.shock_sd**2) / 2, sigma=p.shock_sd)
    totals = np.empty((rng.batch, len(mean)), order="F")
    for month in range(12):  # a sum of k exponential purchases is half a chi-square on 2k
        totals[:, month::12] = rng.chi_square(p.years, df=2 * mean[month]) / 2
    return totals


def _pairs(method: str) -> dict[str, Any]:
    """Return, for each measure, the two runs of residuals whose products it averages."""
    lags: dict[str, Any] = {f"lag_{lag}": (np.s_[lag:], np.s_[:-lag]) for lag in LAGS}
    months: dict[str, Any] = {
        f"variance_{it}": (np.s_[it - 1 :: 12], np.s_[it - 1 :: 12]) for it in MONTHS
    }
    return {"trend only": lags, "dummies": lags | months}.get(method, months)


def _exact_products(p: Parameters, sales: str, design: Any) -> dict[str, Any]:
    mean = p.expected
    plain, roots, logs = (
        gamma_variances(mean) if sales == "totals" else lognormal_variances(mean, p.shock_sd)
    )
    return {
        "trend only": residual_products(design[:, :1], plain, mean),
        "dummies": residual_products(design, plain),
        "roots": residual_products(design, roots),
        "logs": residual_products(design, logs),
        "weights": residual_products(design, plain, weights=1 / mean),
    }


def residual_products(x: Any, variance: Any, mean: Any = 0.0, weights: Any = 1.0) -> Any:
    """Return E[resid resid'], (n, n), when independent responses are fitted on 1 and x, (n, k).

    Each residual is multiplied by the root of its weight. `mean` matters only if x cannot fit it.
    """
    root = np.sqrt(weights) * np.ones(len(x))
    basis = np.linalg.qr(np.column_stack([root, root[:, None] * x]))[0]
    leave = (np.eye(len(x)) - basis @ basis.T) * root
    missed = leave @ np.broadcast_to(mean, len(x))
    return np.asarray(np.outer(missed, missed) + (leave * variance) @ leave.T)


def gamma_variances(shape: Any) -> tuple[Any, Any, Any]:
    """Return the variances of a sum of `shape` unit exponentials, its root and its logarithm."""
    return shape, shape - special.poch(shape, 0.5) ** 2, special.polygamma(1, shape)


def lognormal_variances(mean: Any, sigma: float) -> tuple[Any, Any, Any]:
    """Return the variances of a lognormal with this mean, its root and its logarithm."""
    squared = np.full_like(mean, sigma**2)
    return mean**2 * np.expm1(squared), -mean * np.expm1(-squared / 4), squared


def explain(p: Parameters, found: Findings) -> lesson.Message:
    def ratio(method: str, sales: str = "totals") -> str:
        busy, quiet = (found.results.value(method, f"variance_{it}", sales=sales) for it in (12, 1))
        return lesson.number(busy / quiet)

    before, after = (
        lesson.number(np.clip(found.results.value(method, "lag_12", sales="totals"), -1, 1))
        for method in ("trend only", "dummies")
    )
    change = f"dummies take the correlation of residuals a year apart from {before} to {after}"
    change = f"Monthly {change}" if p.seasonal else f"With no season to remove, {change}"
    yet, verb = ("but", "is still") if p.seasonal else ("and", "is")
    left = f"December's variance {verb} {ratio('dummies')} times January's"
    return lesson.Message(
        f"{change}, {yet} {left}",
        f"{change}. For totals of purchases, {left}; the ratio is {ratio('roots')} with square "
        f"roots, {ratio('weights')} with weights and {ratio('logs')} with logs. When shocks "
        f"multiply sales it is {ratio('dummies', 'shocks')}, or {ratio('roots', 'shocks')} with "
        f"square roots and {ratio('logs', 'shocks')} with logs.",
        [
            "lag_k, variance_m: the mean product of residuals k months apart, and their mean "
            "square in month m, each over the exact mean square of all months.",
            "roots, logs and weights (1 / purchases) all keep the dummies.",
            f"Fitting dummies itself leaves a correlation of about −1/{p.years - 1} a year apart.",
        ],
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    key = (
        "Left: totals. Dashed: expected sales, no correlation, equal variance. Band: ±2 SDs. "
        "Roots, logs and weights keep the dummies. Whiskers: ±1.96 Monte Carlo SEs."
    )
    series, lags, totals, shocks = slide.panels("AC;BD", widths=(1.1, 1), right=1.0, key=key)
    _draw_series(series, p, found.totals)
    _draw_lags(lags, found.results)
    titles = {"totals": "Totals of purchases", "shocks": "Shocks that multiply"}
    if p.seasonal:
        titles["totals"] += " need roots or weights"
        titles["shocks"] += " need logs"
    rows = {sales: _along(found.results, sales, "variance") for sales in titles}
    values = np.array([row["value"] for sales in rows for row in rows[sales]])
    reach = 1.2 * max(2, values.max(), 1 / values.min())
    ticks = (2.0 if reach < 8 else 10.0) ** np.arange(-2, 3)
    for axes, sales in (totals, "totals"), (shocks, "shocks"):
        plot.log_axis(axes, "y")
        axes.set_yticks(ticks)
        axes.set(ylim=(1 / reach, reach), xlabel="Month")
        axes.set(ylabel="Relative variance", title=titles[sales])
        axes.set_xticks(MONTHS, list("JFMAMJJASOND"))
        plot.benchmark(axes, y=1)
        plot.curves(axes, rows[sales], "at", looks=LOOKS, names={"dummies": "dummies\nalone"})


def _along(results: simlab.Results, sales: str, kind: str) -> list[Any]:
    """Return the rows of lag_1, lag_2, ... or of the variances, with that number as a condition."""
    rows = [row for row in results.select(sales=sales) if row["measure"].startswith(kind)]
    return [{**row, "condition": {"at": int(row["measure"].split("_")[1])}} for row in rows]


def _draw_series(axes: Axes, p: Parameters, totals: Any) -> None:
    mean = p.expected[:60]
    years, band = np.arange(1, len(mean) + 1) / 12, 2 * np.sqrt(mean)
    axes.fill_between(years, mean - band, mean + band, color=plot.PALE, alpha=0.6, linewidth=0)
    axes.plot(years, mean, **plot.BENCHMARK)
    plot.sample(axes, years, totals[:60], plot.INK, s=18)
    axes.set(ylim=(0, None), xlabel="Year", ylabel="Monthly sales", title="One shop's first years")


def _draw_lags(axes: Axes, results: simlab.Results) -> None:
    axes.set(xticks=[1, 6, 12, 18, 24], yticks=[-0.5, 0, 0.5, 1])
    axes.set(xlabel="Months apart", ylabel="Correlation", title="Correlation of the residuals")
    plot.benchmark(axes, y=0)
    unnamed = dict.fromkeys(LOOKS, "")
    plot.curves(axes, _along(results, "totals", "lag"), "at", looks=LOOKS, names=unnamed)
    year_apart = np.clip(results.value("trend only", "lag_12", sales="totals"), 0.2, 1)
    plot.label(axes, "trend only", 12, year_apart, plot.GREY, at=(0, 6))
    color, after = LOOKS["dummies"]["color"], results.value("dummies", "lag_12", sales="totals")
    axes.set_ylim(1.25 * min(after, 0) - 0.75, 1.35)
    leader = {"arrowstyle": "-", "color": color, "lw": 0.7}
    plot.label(axes, "with dummies", 12, after, color, at=(0, -24), arrowprops=leader)
