"""Can you trust a regression on time series?

The errors and the regressor are independent AR(1) series of variance 1, with coefficients rho and
x-rho. The slope stays unbiased, but classical intervals are too narrow when the two share a sign,
too wide when they differ, and exact when either is zero. NW and EWC allow for correlation, and HC3
does not. Prais-Winsten takes it out of the data, and is at its best here: it assumes AR(1) errors.
"""

from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, option

TOPIC, ORDER, REPS, TABLE = lesson.Topic.INDEPENDENCE, 2, 20_000, ("coverage",)
NOTE = lesson.Note(
    "A hundred days are a hundred separate pieces of evidence.",
    "If today mostly repeats yesterday, a hundred days hold only a few spells. A warm spell that "
    "happens to meet a busy one tilts the line, and the usual formula counts each day of it as "
    "fresh proof. Wider intervals help, but a short series says little about its own streaks.",
)
SLOPE, LEVEL, CONTROL, TEST = 1.0, 0.95, "classical (x-rho 0)", "Durbin-Watson"
RHOS, LIMIT = (-0.8, -0.4, -0.2, 0, 0.2, 0.4, 0.6, 0.8), 0.999
METHODS = ("classical", "HC3", "NW", "EWC", "Prais-Winsten")
CHOICES = (*lesson.STANDARD_ERRORS, "Prais-Winsten")


class Parameters(lesson.Parameters):
    n: int = option(100, "Periods in each series.", label="Days", low=10, high=1_000_000)
    rho: tuple[float, ...] = option(
        RHOS, "Autocorrelation of the errors.", label="Carry-over", low=-LIMIT, high=LIMIT
    )
    x_rho: float = option(0.8, "The same for x.", label="Warm spells", low=-LIMIT, high=LIMIT)
    lags: int | None = option(None, "Lags for NW; by default 4 (n/100)^(2/9).", low=0, high=10_000)
    se: tuple[str, ...] = option(METHODS, "Methods to compare.", label="Interval", choices=CHOICES)

    def check(self) -> None:
        if self.lags is not None and self.lags >= self.n:
            raise simlab.SimlabError(f"There are too many --lags. Keep them below --n, {self.n}.")

    @property
    def worst(self) -> float:
        """The rho at which classical intervals are narrowest for their job."""
        return max(self.rho, key=lambda rho: (rho * self.x_rho > 0, abs(rho), rho))


View = lesson.View[Parameters, simlab.Results]


def design(p: Parameters, rho: float, x_rho: float) -> simlab.Design:
    model = simlab.LinearModel((0, SLOPE), simlab.Gaussian(x_rho), simlab.Gaussian(rho))
    methods = [simlab.methods.find(name).offered(lags=p.lags) for name in p.se]
    return simlab.Design(model, p.n, methods, keep=10_000)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    low, high = theory.durbin_watson_limits(p.n, p.x_rho)

    def test(durbin_watson: Any) -> dict[Any, Any]:
        alarm = (durbin_watson < low) | (durbin_watson > high)
        return {(TEST, "statistic"): durbin_watson, (TEST, "detection"): alarm}

    def control(rng: simlab.Generator, rho: float) -> dict[Any, Any]:
        slope = design(p, rho, 0).replace(methods=["classical"])(rng)["classical"]
        return {(CONTROL, "coverage"): slope.covers}

    grid, exact = {"rho": p.rho}, {(CONTROL, "coverage"): LEVEL}
    results = simulate(lambda rho: design(p, rho, p.x_rho).replace(score=test), grid)
    if "classical" in p.se and p.x_rho:
        results += simulate(control, grid, theory=lambda rho: exact, reps=min(results.reps, REPS))
    return results


def race(p: Parameters, results: simlab.Results) -> lesson.CoverageRace:
    """Prais-Winsten is told what form the errors take, so it is the rival only if no other is."""
    fair = [method for method in p.se if method != "Prais-Winsten" or len(p.se) < 3]
    return lesson.CoverageRace(results, fair, LEVEL, rho=p.worst)


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    setting = f"When the errors carry over by {lesson.number(p.worst, 'g')} from day to day"
    alarms = results.value(TEST, "detection", rho=p.worst)
    verdict = lesson.CoverageRace(results, p.se, LEVEL, rho=p.worst).verdict()
    notes = [lesson.describe_method(method, p.n, p.lags) for method in p.se]
    return lesson.Message(
        f"{setting}, {race(p, results).headline({'EWC': 'one robust to streaks'})}",
        f"{setting}, the {TEST} test raises the alarm in {alarms:.1%} of samples. {verdict}",
        [*notes, f"{TEST}: two-sided at 5%, with approximate critical values."],
    )


def runs(axes: plot.Axes, view: View) -> str:
    cafe = design(view.p, view.value, view.p.x_rho)
    resid = 10 * cafe.fit(cafe.samples(view.seed, 1)).resid[0, :200]  # more would be too thin
    good, days, colors = resid > 0, len(resid), np.where(resid > 0, plot.BLUE, plot.ORANGE)
    axes.vlines(range(1, days + 1), 0, resid, color=colors, linewidth=min(270 / days, 12))
    span = f"the first {days} days" if days < view.p.n else f"{days} days"
    found, chance = 1 + np.count_nonzero(np.diff(good)), 1 + 2 * good.mean() * np.sum(~good)
    plot.key(axes, {"good days": plot.BLUE, "bad days": plot.ORANGE})
    mine, luck = days / found, days / chance
    axes.set(xlabel="Day", ylabel="Drinks sold, less the forecast", ylim=(-33, 39))
    axes.set_title(f"Streaks last {mine:.1f} days; by luck they would last {luck:.1f}")
    return f"A café fits its sales to the temperature. The residuals make {found} runs in {span}."


def slopes(axes: plot.Axes, view: View) -> str:
    low, slope, high = race(view.p, view.found).kept()[: view.value].T
    missed, reach = (low > SLOPE) | (high < SLOPE), 9 / view.p.n**0.5
    plot.pile(axes, slope, (SLOPE - reach, SLOPE + reach), np.where(missed, plot.RED, plot.PALE))
    plot.benchmark(axes, x=SLOPE, words="the true slope")
    plot.key(axes, {"interval misses": plot.RED, "interval covers": plot.PALE})
    axes.set_xlabel("Slope: extra drinks sold for each degree")
    axes.set_title(f"{missed.sum():,} of {len(slope):,} miss with their 95% interval")
    return f"Each café finds its own slope, and so far they average {slope.mean():.2f}."


def hundred(axes: plot.Axes, view: View, rival: bool = False) -> str:
    pair = lesson.CoverageRace(view.found, race(view.p, view.found).pair, LEVEL, rho=view.value)
    return pair.hundred(axes, SLOPE, "Slope", rival=rival, reach=9 / view.p.n**0.5)


def remedies(axes: plot.Axes, view: View) -> str:
    rho, name = view.p.worst, lesson.plain_name(view.value)
    lesson.CoverageRace(view.found, [view.p.se[0], view.value], LEVEL, rho=rho).curves(axes, "rho")
    title = f"{name[0].upper()}{name[1:]}: {view.found.value(view.value, 'coverage', rho=rho):.0%}"
    axes.set(title=f"{title} cover the truth", xlabel="How streaky the days are (below 0: zigzag)")
    return coverage(view)


def coverage(view: View) -> str:
    return lesson.CoverageRace(view.found, view.p.se, LEVEL, rho=view.p.worst).verdict()


def by_lags(*views: View) -> str:
    covered = (f"{view.found.value('NW', 'coverage'):.0%} with {view.p.lags}" for view in views)
    return f"By lags, it covers {', '.join(covered)}. More see more of a streak, but add noise."


RHO = Control("rho", (-0.8, -0.4, 0, 0.2, 0.4, 0.6, 0.8, 0.95), start=lambda p: p.worst)
EACH_RHO = Control("rho", lambda p: sorted(p.rho), start=lambda p: p.worst)
METHOD = Control("se", lambda p: {method: lesson.plain_name(method) for method in p.se})
MISSES = Guess(
    "A hundred such cafés each give the usual 95% interval for the slope. How many will miss?",
    lambda view: race(view.p, view.found).missed(SLOPE),
    "Weather has spells too. The formula counts each day of a spell as fresh evidence.",
    between=(0, 100), unit="of 100",
)  # fmt: skip
STEPS = [
    Step("One café, day by day", runs, RHO, summary=True, resample=True),
    Step("A hundred cafés", hundred, EACH_RHO, MISSES, summary=True),
    Step("Café after café", slopes, lesson.pile_up("Cafés")),
    Step("The first hundred again", partial(hundred, rival=True), EACH_RHO, summary=True),
    Step("Method by method", remedies, METHOD, summary=True),
]
LAGS = [{"rho": 0.8, "se": "NW", "lags": lags} for lags in (4, 10, 40)]
EXERCISES = [
    Exercise("What if warm and cold days alternate?", coverage, {"rho": 0.8, "x_rho": -0.8}),
    Exercise("Does Newey-West cover better and better with more lags?", by_lags, *LAGS),
]
