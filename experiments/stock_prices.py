"""If returns are normal, are prices and portfolios normal too?

Each month a stock's log price moves by a drift, plus beta times the market's surprise, plus news
of its own. Log returns add up, so they stay normal; prices multiply, so they are lognormal, and
most end below their mean. A portfolio, bought in equal parts and held, averages away only the
stocks' own news. Regression can find beta, but no month's return says anything about the next.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER, REPS = lesson.Topic.NORMALITY, 3, 500_000
EXERCISES = (
    "Do enough stocks remove the skew? Try `--stocks 20,500`, and then add `--beta 0`.",
    "Which does `--years 30` improve: the estimate of beta, or the forecast from last month?",
)
START, GROWTH, MARKET_SD = 100.0, 0.07, 0.15  # the expected growth and the SD are yearly


class Parameters(lesson.Parameters):
    years: int = option(10, "Years of monthly returns.", low=1, high=30)
    volatility: float = option(0.3, "Yearly SD of a stock's own news.", low=0.05, high=0.5)
    beta: float = option(1.0, "How strongly each stock follows the market.", low=-2, high=2)
    stocks: tuple[int, ...] = option((10, 20), "Stocks in each portfolio.", low=2, high=500)

    def check(self) -> None:
        if len(self.stocks) > 4:
            raise simlab.SimlabError("The figure has room for 4 portfolios. Give fewer --stocks.")

    @property
    def sizes(self) -> list[int]:
        return [1, *sorted(self.stocks)]

    @property
    def expected(self) -> float:
        return START * math.exp(GROWTH * self.years)

    @property
    def log_return(self) -> theory.Normal:
        """The distribution of one stock's log return over all the years."""
        variance = self.years * (self.volatility**2 + (self.beta * MARKET_SD) ** 2)
        return theory.Normal(GROWTH * self.years - variance / 2, math.sqrt(variance))


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    months, (mean, sd) = 12 * p.years, p.log_return
    own_sd, shared_sd = (it * math.sqrt(p.years) for it in (p.volatility, p.beta * MARKET_SD))

    def history(rng: simlab.Generator) -> dict[Any, Any]:
        market = rng.normal(months, sd=MARKET_SD / math.sqrt(12))
        returns = rng.normal(
            months, mean=p.beta * market + mean / months, sd=p.volatility / math.sqrt(12)
        )
        total = returns.sum(axis=-1)
        out: dict[Any, Any] = {
            "log return": total,
            ("log return", "below_mean"): total < mean,
            "log returns": simlab.Histogram(total, mean - 4 * sd, mean + 4 * sd, 40),
            "histories": simlab.Keep(returns),
        }
        # Each month is in one pair only, which keeps the rows independent and the t test exact.
        pairs = {"market": (market, returns), "last month": (returns[:, ::2], returns[:, 1::2])}
        for name, (x, y) in pairs.items():
            fit = simlab.ols(y, [x], residuals=False)
            slope = fit.estimate(1, p.beta if name == "market" else 0)
            out[name, "slope"], out[name, "r2"] = slope.value, fit.r2
            out[name, "coverage"] = slope.covers
            out[name, "rejection"] = abs(slope.t) > slope.critical
            for part, values in {"x": x, "y": y, "line": fit.coef}.items():
                out[name, part] = simlab.Keep(values, 1)
        return out

    def portfolio(rng: simlab.Generator, stocks: int) -> dict[Any, Any]:
        shared = START * rng.lognormal(mu=mean, sigma=abs(shared_sd))
        value = shared * simlab.lognormal_sum(rng, terms=stocks, sigma=own_sd) / stocks
        return {
            ("price", "below_mean"): value < p.expected,
            "prices": simlab.Histogram(value, 0, min(3, 1 + 4 * sd) * p.expected, 75),
        }

    beta = theory.Slope(p.beta, p.volatility / MARKET_SD, months - 2)
    known = {
        ("log return", "mean"): mean,
        ("log return", "sd"): sd,
        ("log return", "below_mean"): 0.5,
        ("market", "slope"): p.beta,
        ("market", "r2"): theory.mean_r2(months, shared_sd / sd),
        ("market", "coverage"): 0.95,
        ("market", "rejection"): 1 - beta.coverage(0),
        ("last month", "slope"): 0,
        ("last month", "r2"): theory.mean_r2(months // 2, 0),
        ("last month", "coverage"): 0.95,
        ("last month", "rejection"): 0.05,
    }

    def below(stocks: int) -> dict[tuple[str, str], float]:
        return {("price", "below_mean"): portfolio_below_mean(stocks, own_sd, shared_sd)}

    results = simulate(history, theory=lambda: known)
    return results + simulate(portfolio, {"stocks": p.sizes}, theory=below)


def portfolio_below_mean(stocks: int, own_sd: float, shared_sd: float) -> float:
    """Return the chance that a sum of lognormal prices ends below its mean.

    Each log price is a normal of the stock's own, plus one that all the stocks share.
    """
    if stocks == 1:
        return float(theory.Normal().cdf(math.hypot(own_sd, shared_sd) / 2))
    own = theory.LognormalSum(stocks, own_sd)
    z = np.linspace(-5.5, 5.5, 20_001)
    needed = own.normal.mean * np.exp(shared_sd**2 / 2 - shared_sd * z)
    return float(np.average(own.cdf(needed), weights=theory.Normal().pdf(z)))


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    most = max(p.stocks)
    one, many = (lesson.percent(results.best("price", "below_mean", stocks=it)) for it in (1, most))
    skewed = results.theory("price", "below_mean", stocks=most) > 0.52
    fooled = lesson.percent(results.best("last month", "rejection"), 1)
    shape = "is still skewed" if skewed else "is nearly symmetric"
    prices = (
        f"After {p.years} year{'s' * (p.years > 1)} of normal log returns, {one} of stocks end "
        f"below their expected price. A portfolio of {most} {shape}: {many} end below"
    )
    return lesson.Message(
        prices,
        f"{prices}. Estimates of beta average {lesson.number(results.best('market', 'slope'))} "
        f"against a true {lesson.number(p.beta)}, but last month's return predicts nothing: it is "
        f"significant in {fooled} of histories, where chance alone gives 5%.",
        [f"Prices start at {START:g} and are expected to reach {p.expected:.0f}."],
    )


def draw(p: Parameters, results: simlab.Results, slide: plot.Slide) -> None:
    error = lesson.largest_mcse(results.select(None, "below_mean"), shares=True)
    key = (
        "Dashed: the expected price and exact theory. Dots and solid lines: one history. Shares "
        f"are over all histories. {error}"
    )
    paths, logs, prices, market, past = slide.panels("ABC;DEC", widths=(1, 1, 1.2), key=key)
    _draw_paths(paths, p, results.kept("histories"))
    bins = results.histogram("log returns")
    plot.density(logs, bins)
    logs.plot(bins.centres, p.log_return.pdf(bins.centres), **plot.BENCHMARK)
    logs.set(xlabel="Log return over the whole period", title="Log returns are normal")
    _draw_prices(prices, p, results)
    _draw_regression(market, p, results, "market")
    market.set(xlabel="Market's surprise, same month", title="Beta can be estimated")
    _draw_regression(past, p, results, "last month")
    past.set(xlabel="Log return a month earlier", title="The past predicts nothing")


def _draw_paths(axes: Axes, p: Parameters, returns: Any) -> None:
    years = np.arange(12 * p.years + 1) / 12
    prices = START * np.exp(np.pad(returns, ((0, 0), (1, 0))).cumsum(axis=-1))
    axes.plot(years, prices.T, color=plot.GREY, alpha=0.25, linewidth=0.7)
    axes.plot(years, prices[0], color=plot.BLUE, linewidth=1.8)
    axes.plot(years, START * np.exp(GROWTH * years), **plot.BENCHMARK)
    top = min(4, 1 + 5 * p.log_return.sd) * p.expected
    axes.set(xlim=(0, p.years), ylim=(0, top), xlabel="Years", ylabel="Price")
    axes.set_title(f"{len(prices)} random walk{'s' * (len(prices) > 1)}")


def _draw_prices(axes: Axes, p: Parameters, results: simlab.Results) -> None:
    below = axes.axvspan(0, p.expected, visible=False)
    for row, stocks in enumerate(p.sizes):
        bins = results.histogram("prices", stocks=stocks)
        scale, end = plot.ridge(axes, bins, -row, plot.PALE), bins.edges[-1]
        plot.ridge(axes, bins, -row, plot.BLUE, alpha=0.6)
        axes.patches[-1].set_clip_path(below)
        share = lesson.percent(results.best("price", "below_mean", stocks=stocks))
        name = f"{stocks} stocks" if row else "1 stock: lognormal"
        plot.label(axes, name, end, 0.85 - row, at=(-1, -1))
        plot.label(axes, f"{share} below", end, 0.85 - row, plot.BLUE, at=(-1, -18), weight="bold")
        if row == 0:
            price = theory.Lognormal(
                theory.Normal(math.log(START) + p.log_return.mean, p.log_return.sd)
            )
            grid = np.linspace(0, end, 300)
            axes.plot(grid, scale * price.pdf(grid), **plot.BENCHMARK)
    plot.benchmark(axes, x=p.expected)
    axes.set(xlim=(0, end), ylim=(1 - len(p.sizes), 0.9), yticks=[])
    axes.set(xlabel=f"Final value of {START:g} invested", title="Final values and their mean")
    axes.spines["left"].set_visible(False)


def _draw_regression(axes: Axes, p: Parameters, results: simlab.Results, name: str) -> None:
    x, y, line = (results.kept((name, part))[0] for part in ("x", "y", "line"))
    truth, color = (p.beta, plot.GREEN) if name == "market" else (0, plot.RED)
    months, reach = 12 * p.years, 1.05 * abs(results.kept("histories")[0]).max()
    plot.sample(axes, x, y, s=16)
    axes.set(ylim=(-reach, 1.7 * reach), ylabel="Log return")
    plot.line(axes, *line, color=color)
    plot.line(axes, p.log_return.mean / months, truth)
    slope, found = results.best(name, "slope"), results.best(name, "rejection")
    words = f"slope averages {lesson.number(slope)};\nsignificant in {lesson.percent(found)}"
    plot.label(axes, words, axes.get_xlim()[0], 1.7 * reach, color, at=(6, -1))
    axes.locator_params("x", nbins=4)
