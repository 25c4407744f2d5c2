"""What does a season do to a regression on sales?

A shop that is not growing fits a trend to its monthly sales. Left out of the model, the season
comes back in the errors every twelve months. Dummies remove that, but not the extra noise of busy
months. A total of many purchases has a variance in proportion to its mean, which square roots or
weights even out and logs overcorrect. Logs suit shocks that multiply a whole month's sales.
"""

from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, option

TOPIC, ORDER, TABLE = lesson.Topic.INDEPENDENCE, 3, ("lag_12", "variance_1", "variance_12")
NOTE = lesson.Note(
    "Monthly dummies deal with the season; and if the spread is uneven, take logs.",
    "Dummies mend a month's level, not its spread. Many separate purchases partly cancel, so four "
    "times the sales bring twice the noise: take roots. A storm takes a share of all: take logs.",
)
# From the quietest month, 0, to the busiest, 1, on a log scale
SEASON = np.array([0, 0.05, 0.2, 0.3, 0.4, 0.5, 0.45, 0.35, 0.3, 0.45, 0.7, 1])
MONTHS, LAGS = range(1, 13), range(1, 27)
CALENDAR: dict[str, Any] = {"xticks": MONTHS, "xticklabels": [*"JFMAMJJASOND"], "xlabel": "Month"}
KINDS = {"totals": "sales are a sum of purchases", "shocks": "noise is a percentage of sales"}
FITS = {"trend only": "a trend alone", "dummies": "an average for each month"}
SCALES = {"dummies": "dummies", "roots": "square roots", "logs": "logs", "weights": "weights"}
COLORS = dict(zip(SCALES, (plot.RED, plot.BLUE, plot.ORANGE, plot.GREEN), strict=True))


class Parameters(lesson.Parameters):
    years: int = option(20, "Years of monthly sales.", label="Years", low=3, high=50)
    purchases: int = option(30, "Purchases in January.", label="Purchases", low=5, high=1_000_000)
    peak: float = option(4.0, "How many times busier December is.", label="Peak", low=1, high=20)
    shock_sd: float = option(0.15, "SD of a shock's logarithm.", label="Shocks", low=0.01, high=0.5)

    @property
    def expected(self) -> Any:
        """Each month's purchases, and so its expected sales."""
        return np.tile(np.round(self.purchases * self.peak**SEASON), self.years)

    @property
    def x(self) -> Any:
        """The time, and a dummy for each month but January."""
        return np.c_[range(12 * self.years), np.tile(np.eye(12)[:, 1:], (self.years, 1))]

    @property
    def seasonal(self) -> bool:
        return bool(self.expected[11] > self.expected[0])


View = lesson.View[Parameters, simlab.Results]


def design(p: Parameters, sales: str = "totals") -> simlab.Design:
    mean = p.expected

    def totals(rng: simlab.Generator, months: int) -> Any:
        drawn = np.empty((rng.batch, months), order="F")
        for month in range(12):  # a sum of k exponential purchases is half a chi-square on 2k
            drawn[:, month::12] = rng.chi_square(p.years, df=2 * mean[month]) / 2
        return drawn - mean

    def shocks(rng: simlab.Generator, months: int) -> Any:
        return mean * (rng.lognormal(months, mu=-(p.shock_sd**2) / 2, sigma=p.shock_sd) - 1)

    january, growth, errors = mean[0], 0, shocks if sales == "shocks" else totals
    model = simlab.LinearModel((january, growth, *(mean[1:12] - january)), p.x, errors)
    return simlab.Design(model, methods=())


def residuals(y: Any, p: Parameters) -> dict[str, Any]:
    mean, x = p.expected, p.x
    return {
        "trend only": simlab.ols(y, x[:, :1]).resid,
        "dummies": simlab.ols(y, x).resid,
        "roots": simlab.ols(np.sqrt(y), x).resid,
        "logs": simlab.ols(np.log(y), x).resid,
        "weights": simlab.ols(y, x, weights=1 / mean).resid / np.sqrt(mean),
    }


def pairs(method: str) -> dict[str, Any]:
    """Return, for each measure, the two runs of residuals whose products it averages."""
    lags: dict[str, Any] = {f"lag_{lag}": (np.s_[lag:], np.s_[:-lag]) for lag in LAGS}
    months = {f"variance_{month}": (np.s_[month - 1 :: 12],) * 2 for month in MONTHS}
    return {"trend only": lags, "dummies": lags | months}.get(method, months)


def exact_products(p: Parameters, sales: str) -> dict[str, Any]:
    mean, x, shocks = p.expected, p.x, theory.lognormal_variances(p.expected, p.shock_sd)
    plain, roots, logs = shocks if sales == "shocks" else theory.gamma_variances(mean)
    return {
        "trend only": theory.residual_products(x[:, :1], plain, mean),
        "dummies": theory.residual_products(x, plain),
        "roots": theory.residual_products(x, roots),
        "logs": theory.residual_products(x, logs),
        "weights": theory.residual_products(x, plain, weights=1 / mean),
    }


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    x, products = p.x, {kind: exact_products(p, kind) for kind in KINDS}

    def moments(sales: str, sample: Any) -> dict[Any, Any]:
        out = {}
        for method, resid in residuals(sample.y, p).items():
            # Dividing by an exact variance, not each sample's own, keeps every row's theory exact.
            unit = products[sales][method].diagonal().mean()
            for measure, (one, other) in pairs(method).items():
                total = np.einsum("bi,bi->b", resid[:, one], resid[:, other])
                out[method, measure] = total / (len(x[one]) * unit)
        return out

    def exact(sales: str) -> dict[tuple[str, str], float]:
        return {
            (method, measure): matrix[pair].diagonal().mean() / matrix.diagonal().mean()
            for method, matrix in products[sales].items()
            for measure, pair in pairs(method).items()
        }

    return simulate(
        lambda sales: design(p, sales).replace(score=partial(moments, sales)),
        {"sales": list(KINDS)},
        theory=exact,
    )


def ratio(results: simlab.Results, method: str, sales: str) -> float:
    busy, quiet = (results.value(method, f"variance_{month}", sales=sales) for month in (12, 1))
    return busy / quiet


def ratios(results: simlab.Results, sales: str) -> str:
    found = (f"{ratio(results, method, sales):.2f} with {name}" for method, name in SCALES.items())
    return f"When {KINDS[sales]}, December's variance over January's is {', '.join(found)}."


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    year_apart = results.select(None, "lag_12", sales="totals")
    before, after = (lesson.number(np.clip(row["value"] or 0, -1, 1)) for row in year_apart)
    change = f"dummies take the correlation of residuals a year apart from {before} to {after}"
    change = f"Monthly {change}" if p.seasonal else f"With no season to remove, {change}"
    notes = [
        "lag_k, variance_m: the mean product of residuals k months apart, and their mean "
        "square in month m, each over the exact mean square of all months.",
        "roots, logs and weights (1 / purchases) all keep the dummies.",
        f"Fitting dummies itself leaves a correlation of about −1/{p.years - 1} a year apart.",
    ]
    takeaway = " ".join([f"{change}.", *(ratios(results, sales) for sales in KINDS)])
    return lesson.Message(change + ", but leave busy months noisier" * p.seasonal, takeaway, notes)


def shop(axes: plot.Axes, view: View) -> str:
    p, sales = view.p, 100 * design(view.p).sample(view.seed).y[:60]
    years = np.arange(1, len(sales) + 1) / 12
    axes.plot(years, sales, color=plot.BLUE)
    axes.fill_between(years, sales, color=plot.BLUE, alpha=0.12)
    axes.plot(years[11::12], sales[11::12], "o", color=plot.RED)
    plot.key(axes, {"dots: December": plot.RED})
    axes.set(ylim=(0, 140 * p.purchases * max(p.peak, 6)), xlabel="Year", ylabel="Monthly sales")
    plot.dollar_axis(axes)
    axes.set_title("Sales peak every December" if p.seasonal else "This shop has no season")
    return f"January has {p.purchases:,} purchases of about $100; December, {p.expected[11]:,.0f}."


def echoes(axes: plot.Axes, view: View) -> str:
    resid = 100 * residuals(design(view.p).sample(view.seed).y, view.p)[view.value][:60]
    years, reach = np.arange(1, len(resid) + 1) / 12, 100 * view.p.purchases * max(view.p.peak, 2)
    colors = np.where(np.arange(len(resid)) % 12 == 11, plot.RED, plot.GREY)
    axes.vlines(years, 0, resid, color=colors, linewidth=4)
    plot.key(axes, {"December": plot.RED})
    plot.dollar_axis(axes)
    axes.set(ylim=(-0.45 * reach, 0.8 * reach), xlabel="Year", ylabel="Sales, less the forecast")
    echo = view.found.value(view.value, "lag_12", sales="totals")
    errors = "the errors repeat each year" if echo > 0.2 else "no yearly pattern is left"
    axes.set_title(f"With {FITS[view.value]}, {errors}")
    return f"Residuals that are a year apart correlate {lesson.number(echo)}."


def by_month(axes: plot.Axes, view: View) -> str:
    p, resid = view.p, 100 * simlab.ols(*design(view.p).sample(view.seed)).resid
    band, reach = 200 * p.expected[:12] ** 0.5, 270 * (p.purchases * max(p.peak, 6)) ** 0.5
    plot.room(axes, left=0.15)
    axes.fill_between(MONTHS, -band, band, color=plot.RED, alpha=0.15, linewidth=0)
    plot.sample(axes, np.tile(MONTHS, p.years), resid, plot.RED, s=18)
    plot.dollar_axis(axes)
    axes.set(ylim=(-reach, reach), ylabel="Sales, less the month's average", **CALENDAR)
    axes.set_title("December is still the noisiest month" if p.seasonal else "Months vary alike")
    return f"The band holds 95% of errors. December's is {band[11] / band[0]:.1f} times January's."


def noisier(view: View, sales: str = "totals") -> int:
    """Return 0 if December is the noisier, 1 if January is, and 2 if they are about alike."""
    return 2 if abs(gap := np.log(ratio(view.found, view.value, sales))) < 0.18 else int(gap < 0)


def scales(axes: plot.Axes, view: View, sales: str = "totals") -> str:
    method, value = view.value, partial(view.found.value, sales=sales)
    variances = [[value(name, f"variance_{m}") for m in MONTHS] for name in (method, "dummies")]
    band, plain = 2 * np.sqrt(variances)
    axes.fill_between(MONTHS, -band, band, color=COLORS[method], alpha=0.45, linewidth=0)
    axes.plot(MONTHS, np.c_[plain, -plain], color=plot.INK, linewidth=1.5)
    axes.set(ylim=(-4.5, 6.5), yticks=[0], ylabel="Spread of forecast errors", **CALENDAR)
    plot.key(axes, {"lines: before": plot.INK, f"band: with {SCALES[method]}": COLORS[method]})
    found = ("leave December the noisiest", "make January the noisiest", "even out the noise")
    kind = "When noise is a percentage of sales," if sales == "shocks" else "Tried as a cure,"
    axes.set_title(f"{kind} {SCALES[method]} {found[noisier(view, sales)]}")
    storms = "Here a storm moves a whole month's sales at once. " * (sales == "shocks")
    wider = f"December's errors are {band[11] / band[0]:.1f} times as wide as January's"
    return f"{storms}With {SCALES[method]}, {wider}."


def summary(view: View) -> str:
    return explain(view.p, view.found).takeaway


PEAK = Control("peak", {peak: f"{peak} × January" for peak in (1, 1.5, 2, 3, 4, 6)})
FIT = Control("fit", FITS, "Forecast with", start="trend only")
SCALE = Control("scale", SCALES, "Even it out with", start="logs")
which_month = partial(Guess, choices=["December's", "January's", "Neither: they are now alike"])
SPREAD = which_month(
    "Dummies give each month its own average. Which month's residuals then vary more?",
    lambda view: 0 if view.p.seasonal else 2,
    "A dummy moves a month's level, not its spread. More purchases bring more noise.",
)
LOGS = which_month(
    "Now fit the logs of sales. Which month's residuals vary more?",
    noisier,
    "Logs measure noise as a share of sales, and a busy month's purchases average out more.",
)
STEPS = [
    Step("One shop", shop, PEAK, resample=True),
    Step("What a forecast misses", echoes, FIT, summary=True),
    Step("Month by month", by_month, PEAK, SPREAD, summary=True, resample=True),
    Step("On another scale", scales, SCALE, LOGS, summary=True),
    Step("Another shop", partial(scales, sales="shocks"), SCALE, summary=True),
]
EXERCISES = [
    Exercise("Predict the variances at a peak of 9 times.", summary, {"peak": 9, "years": 8}),
    Exercise("With only 3 years, what echo do dummies leave?", summary, {"years": 3}),
]
