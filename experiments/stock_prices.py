"""If returns are normal, what can you expect of a stock?

Each month a stock's log price moves by a drift, plus beta times the market's surprise, plus news
of its own. Log returns add up, so they stay normal; prices multiply, so they are lognormal, and
most end below their mean. A portfolio, bought in equal parts and held, averages away only the
stocks' own news. Regression can find beta, but no month's return says anything about the next.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, count, number, option, percent

TOPIC, ORDER, REPS = lesson.Topic.NORMALITY, 3, 500_000
NOTE = lesson.Note(
    "The expected price is what a typical stock reaches, so half of them end above it.",
    "Start with $100, gain 50% and then lose 50%: you have $75. Returns multiply, so a price "
    "can fall only to zero but can rise without limit. A few huge winners hold the average up, "
    "and the typical stock falls short. A portfolio is likelier to hold one of those winners, "
    "but its stocks all share one market. Ask where else a few winners lift an average.",
)
START, GROWTH, MARKET_SD = 100.0, 0.07, 0.15  # the expected growth and the SD are yearly


class Parameters(lesson.Parameters):
    years: int = option(10, "Years of monthly returns.", label="Years", low=1, high=30)
    volatility: float = option(0.3, "Yearly SD of own news.", label="Risk", low=0.05, high=0.5)
    beta: float = option(1.0, "How far a stock follows the market.", label="Beta", low=-2, high=2)
    stocks: tuple[int, ...] = option((10, 20), "Portfolio sizes.", label="Stocks", low=2, high=500)

    @property
    def expected(self) -> float:
        return START * math.exp(GROWTH * self.years)

    @property
    def sds(self) -> tuple[float, float]:
        """The SDs of a stock's own news, and of its part in the market's, over all the years."""
        return self.volatility * self.years**0.5, abs(self.beta) * MARKET_SD * self.years**0.5

    @property
    def log_return(self) -> theory.Normal:
        sd = math.hypot(*self.sds)
        return theory.Normal(GROWTH * self.years - sd**2 / 2, sd)

    @property
    def history(self) -> simlab.Design:
        """A stock's monthly log returns, from the market's surprises and its own news."""
        market, own = (simlab.Gaussian(sd=sd / 12**0.5) for sd in (MARKET_SD, self.volatility))
        drift = self.log_return.mean / (months := 12 * self.years)
        return simlab.Design(simlab.LinearModel((drift, self.beta), market, own), months, ())

    def portfolio(self, rng: simlab.Generator, stocks: int) -> Any:
        """Draw the final value of `START`, spread over this many stocks."""
        own, shared = self.sds
        market = START * rng.lognormal(mu=self.log_return.mean, sigma=shared)
        return market * simlab.lognormal_sum(rng, terms=stocks, sigma=own) / stocks

    def below(self, stocks: int) -> float:
        return theory.chance_below_mean(stocks, *self.sds)


View = lesson.View[Parameters, simlab.Results]


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    months, (mean, sd) = 12 * p.years, p.log_return

    def regressions(sample: Any) -> dict[Any, Any]:
        returns, market = sample.y, sample.x[..., 0]
        total = returns.sum(axis=-1)
        out: dict[Any, Any] = {"log return": total, ("log return", "below_mean"): total < mean}
        # Each month is in one pair only, which keeps the rows independent and the t test exact.
        pairs = {"market": (market, returns), "last month": (returns[:, ::2], returns[:, 1::2])}
        for name, (x, y) in pairs.items():
            fit = simlab.ols(y, [x], residuals=False)
            slope = fit.estimate(1, p.beta if name == "market" else 0)
            out[name, "slope"], out[name, "r2"] = slope.value, fit.r2
            out[name, "coverage"] = slope.covers
            out[name, "rejection"] = abs(slope.t) > slope.critical
        return out

    beta = theory.Slope(p.beta, p.volatility / MARKET_SD, months - 2)
    known = {
        ("log return", "mean"): mean,
        ("log return", "sd"): sd,
        ("log return", "below_mean"): 0.5,
        ("market", "slope"): p.beta,
        ("market", "r2"): theory.mean_r2(months, p.sds[1] / sd),
        ("market", "coverage"): 0.95,
        ("market", "rejection"): 1 - beta.coverage(0),
        ("last month", "slope"): 0,
        ("last month", "r2"): theory.mean_r2(months // 2, 0),
        ("last month", "coverage"): 0.95,
        ("last month", "rejection"): 0.05,
    }
    return simulate(p.history.replace(score=regressions), theory=known.copy) + simulate(
        lambda rng, stocks: {("price", "below_mean"): p.portfolio(rng, stocks) < p.expected},
        {"stocks": [1, *sorted(p.stocks)]},
        theory=lambda stocks: {("price", "below_mean"): p.below(stocks)},
    )


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    many, fooled = p.below(max(p.stocks)), percent(results.best("last month", "rejection"), 1)
    prices = (
        f"After {count(p.years, 'year')} of normal log returns, {p.below(1):.0%} of stocks end "
        f"below their expected price. A portfolio of {max(p.stocks)} is "
        f"{'still skewed' if many > 0.52 else 'nearly symmetric'}: {many:.0%} end below"
    )
    return lesson.Message(
        prices,
        f"{prices}. Estimates of beta average {number(results.best('market', 'slope'))} against a "
        f"true {number(p.beta)}, but last month's return predicts nothing: it is significant in "
        f"{fooled} of histories, where chance alone gives 5%.",
        [f"Prices start at {START:g} and are expected to reach {p.expected:.0f}."],
    )


def futures(axes: plot.Axes, view: View) -> str:
    p, returns = view.p, view.p.history.samples(view.seed, view.value).y
    prices = START * np.exp(np.pad(returns, ((0, 0), (1, 0))).cumsum(axis=-1))
    years = np.arange(12 * p.years + 1) / 12
    axes.plot(years, prices.T, color=plot.BLUE, alpha=0.35, linewidth=1)
    axes.plot(years, prices[0], color=plot.RED)
    axes.set(xlim=(0, p.years), ylim=(0, min(3, 1 + 4 * p.log_return.sd) * p.expected))
    axes.set(xlabel="Years from now", ylabel="Price")
    axes.set_title(f"One $100 stock, {count(view.value, 'possible future')}")
    plot.dollar_axis(axes)
    return f"Each line is one way that it could go. The orange one ends at ${prices[0, -1]:,.0f}."


def endings(axes: plot.Axes, view: View, stocks: int, repeats: int) -> int:
    """Pile up final values, and return how many are below the expected one."""
    p, values = view.p, view.p.portfolio(view.rng(repeats), stocks)
    low, top = values < p.expected, min(4, 1 + 4 * p.log_return.sd) * p.expected
    plot.pile(axes, values, (0, top), np.where(low, plot.RED, plot.BLUE), columns=48)
    plot.benchmark(axes, x=p.expected, words=f"the average, ${p.expected:,.0f}")
    axes.set_xlabel(f"$100 in {count(stocks, 'stock')}, after {count(p.years, 'year')}")
    plot.dollar_axis(axes, "x")
    return int(low.sum())


def one_stock(axes: plot.Axes, view: View) -> str:
    below, typical = endings(axes, view, 1, view.value), START * math.exp(view.p.log_return.mean)
    share = f"{view.p.below(1):.0%} in the long run"
    axes.set_title(f"Below the average: {below:,} of {count(view.value, 'future')} ({share})")
    return f"Half of all futures end under ${typical:,.0f}, and a few end far above the average."


def many_stocks(axes: plot.Axes, view: View) -> str:
    endings(axes, view, view.value, 10_000)
    often = f"{view.p.below(view.value):.0%} of the time; a single stock, {view.p.below(1):.0%}"
    axes.set_title(f"A portfolio of {view.value} stocks ends below the average {often}")
    return "Holding more stocks evens out their own news, but not the market's, which they share."


def forecast(axes: plot.Axes, view: View) -> str:
    lag, (returns, market) = view.value, view.p.history.sample(view.seed)
    x, y = returns[:-lag] if lag else market, returns[lag:]
    (mean, sd), slope, months = view.p.log_return, 0 if lag else view.p.beta, len(returns)
    plot.sample(axes, x, y, plot.BLUE)
    clue = f"Its own return {CLUES[lag]}" if lag else "The market's surprise in the same month"
    reach = np.array([-3.5, 3.5]) * sd / math.sqrt(months)
    axes.set(xlim=reach, ylim=reach, xlabel=clue, ylabel="The stock's return")
    plot.line(axes, mean / months, slope)
    plot.percent_axis(axes, "x")
    plot.percent_axis(axes, "y")
    beta = f"Its slope on the market, or beta, is {number(slope, 'g')}"
    axes.set_title("A good month says nothing about later ones" if lag else beta)
    return f"Dashed is the truth. These months give a slope of {number(simlab.ols(y, x).coef[1])}."


def shortfall(*views: View) -> str:
    shares = (f"{view.p.below(max(view.p.stocks)):.0%} with beta {view.p.beta:g}" for view in views)
    return f"The share that end below their expected value is {', and '.join(shares)}."


def slopes(view: View) -> str:
    sd = theory.Slope(view.p.beta, view.p.volatility / MARKET_SD, 12 * view.p.years - 2).sd
    return f"Beta, with an SD of {sd:.2f}. No length of history makes last month a useful guide."


CLUES = {lag: f"{count(lag, 'month')} earlier" for lag in (6, 3, 2, 1)} | {0: "the market"}
BELOW = Guess(
    lambda view: f"The average future ends at ${view.p.expected:,.0f}. What share end lower?",
    lambda view: view.p.below(1),
    "A price can fall only to zero but can rise without limit, so a few winners lift the average.",
    between=(0, 1), unit="%",
)  # fmt: skip
NEXT = Guess(
    "The stock has just had a very good month. What should you expect of the next?",
    2,
    "In a random walk each month's news is fresh. The price keeps no streak, and owes no fall.",
    choices=["Better than usual: it is on a run", "Worse: it is due a fall", "The same as ever"],
    picture=lambda axes, view: futures(axes, replace(view, value=1)),
)
CLUE = Control("clue", CLUES, "Clue", start=1)
STEPS = [
    Step("Possible futures", futures, Control("futures", (1, 2, 5, 10, 20, 50)), summary=True),
    Step("Where it ends", one_stock, lesson.pile_up("Futures"), BELOW, summary=True),
    Step("A portfolio", many_stocks, Control("stocks", (2, 3, 5, 10, 20, 100)), summary=True),
    Step("Month by month", forecast, CLUE, NEXT, summary=True, resample=True),
]
WIDE = {"stocks": 500}, {"stocks": 500, "beta": 0}
EXERCISES = [
    Exercise("How do 500 stocks fare if they follow the market, and if not?", shortfall, *WIDE),
    Exercise("What can regression learn from 30 years of returns?", slopes, {"years": 30}),
]
