"""Can you trust a regression on time series?

The errors and the regressor are independent AR(1) series of variance 1, with coefficients rho and
x-rho. The slope stays unbiased, but classical intervals are too narrow when the two share a sign,
too wide when they differ, and exact when either is zero. HC3 allows for unequal variances, not
for correlation. NW and EWC allow for correlation, and Prais-Winsten takes it out of the data.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER = lesson.Topic.INDEPENDENCE, 2
EXERCISES = (
    "Predict the shape of the classical curve when the regressor alternates. Check with "
    "`--x-rho -0.8`.",
    "With `--rho 0.8 --se NW`, raise `--lags` from 4 to 40. Why does coverage stop improving?",
)
REPS, TABLE = 20_000, ("coverage",)
SLOPE, LEVEL = 1.0, 0.95
CONTROL, CONTROL_REPS = "classical (x-rho 0)", 20_000


class Parameters(lesson.Parameters):
    n: int = option(100, "Periods in each series.", low=10, high=1_000_000)
    rho: tuple[float, ...] = option(
        (-0.8, -0.4, -0.2, 0, 0.2, 0.4, 0.6, 0.8),
        "Autocorrelation of the errors.",
        low=-0.999,
        high=0.999,
    )
    x_rho: float = option(0.8, "Autocorrelation of the regressor.", low=-0.999, high=0.999)
    lags: int | None = option(None, "Lags for NW; by default 4 (n/100)^(2/9).", low=0, high=10_000)
    se: tuple[str, ...] = option(
        ("classical", "HC3", "NW", "EWC", "Prais-Winsten"),
        "The methods to compare.",
        choices=(*lesson.STANDARD_ERRORS, "Prais-Winsten"),
    )

    def check(self) -> None:
        if self.lags is not None and self.lags >= self.n:
            raise simlab.SimlabError(
                f"--lags {self.lags} is too many. Keep it below --n, {self.n}."
            )

    @property
    def worst(self) -> float:
        """The rho at which classical intervals are narrowest for their job."""
        return max(self.rho, key=lambda rho: (rho * self.x_rho > 0, abs(rho), rho))


class Findings(NamedTuple):
    results: simlab.Results
    resid: Any  # of the first sample, at the worst rho


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    low, high = theory.durbin_watson_limits(p.n, p.x_rho)
    plain = [method for method in p.se if method != "Prais-Winsten"]

    def trial(rng: simlab.Generator, rho: float) -> dict[Any, Any]:
        model = _model(rho, p.x_rho)
        out = model.estimate(rng, p.n, se=plain, level=LEVEL, lags=p.lags, durbin_watson=True)
        if "Prais-Winsten" in p.se:
            rng.rewind()  # every method sees the same samples
            fit = simlab.prais_winsten(*model.draw(rng, p.n))
            out["Prais-Winsten"] = fit.estimate(1, SLOPE, level=LEVEL)
        statistic = out["Durbin-Watson", "statistic"]
        out["Durbin-Watson", "detection"] = (statistic < low) | (statistic > high)
        return out | {(method, "first"): simlab.Keep(out[method]) for method in p.se}

    def control(rng: simlab.Generator, rho: float) -> dict[Any, Any]:
        slope = _model(rho, 0.0).estimate(rng, p.n, level=LEVEL)["classical"]
        return {(CONTROL, "coverage"): slope.covers}

    def exact(rho: float) -> dict[tuple[str, str], float]:
        known = {(method, "bias"): 0.0 for method in p.se}
        # The t test is exact if either the errors or the regressor are independent normals.
        valid = [CONTROL, "classical"] if rho == 0 or p.x_rho == 0 else [CONTROL]
        return known | {(name, "coverage"): LEVEL for name in valid}

    results = simulate(trial, {"rho": p.rho}, theory=exact)
    if "classical" in p.se and p.x_rho != 0:
        reps = min(results.reps, CONTROL_REPS)
        results += simulate(control, {"rho": p.rho}, theory=exact, reps=reps)
    first = simlab.ols(*_model(p.worst, p.x_rho).draw(simlab.Generator(results.seed), p.n))
    return Findings(results, first.resid[0, :200])


def _model(rho: float, x_rho: float) -> simlab.LinearModel:
    return simlab.LinearModel((0, SLOPE), simlab.Gaussian(x_rho), simlab.Gaussian(rho))


def explain(p: Parameters, found: Findings) -> lesson.Message:
    rho, results = p.worst, found.results
    race = lesson.CoverageRace(results, p.se, LEVEL, rho=rho)
    errors, regressor = (lesson.number(it, "g") for it in (rho, p.x_rho))
    setting = f"With autocorrelation of {errors} in the errors and {regressor} in the regressor"
    detection = results.value("Durbin-Watson", "detection", rho=rho)
    alarm = "notices" if rho else "raises a false alarm"
    return lesson.Message(
        f"{setting}, {race.headline()}",
        f"{setting}, the Durbin-Watson test {alarm} in {detection:.1%} of samples. "
        + race.verdict(),
        [
            *(lesson.describe_method(method, p.n, p.lags) for method in p.se),
            "Prais-Winsten: two-step, with rho estimated." if "Prais-Winsten" in p.se else "",
            "Durbin-Watson: two-sided at 5%, with approximate critical values.",
        ],
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    rho, results = p.worst, found.results
    key = (
        f"Residuals, intervals: rho = {lesson.number(rho, 'g')}. Dashed: the test's 5% level, "
        "the true slope, the promised 95%. Whiskers: ±1.96 Monte Carlo SEs."
    )
    if "NW" in p.se:
        key += " " + lesson.describe_method("NW", p.n, p.lags)
    pair = lesson.CoverageRace(results, p.se, LEVEL, rho=rho).pair
    layout = "ADC;BEC" if len(pair) == 2 else "ADC;BDC"
    runs, test, coverage, *samples = slide.panels(layout, widths=(1, 1.25, 1.1), right=1.3, key=key)
    _draw_runs(runs, found.resid)

    test.set(ylim=(0, 1.05), xlabel="Errors' autocorrelation, rho", ylabel="Samples flagged")
    looks = {"Durbin-Watson": {"color": plot.INK, "marker": "o"}}
    plot.curves(
        test, results.select(None, "detection"), "rho", names={"Durbin-Watson": ""}, looks=looks
    )
    plot.benchmark(test, y=1 - LEVEL)
    plot.percent_axis(test)
    test.set_title("Durbin-Watson's alarm")

    kept = {method: results.kept((method, "first"), rho=rho) for method in pair}
    plot.intervals(samples, kept, SLOPE, "Slope")
    names = {CONTROL: "classical, if\nx-rho were 0"}
    faint = {CONTROL: {"color": plot.GREY, "marker": ".", "linewidth": 1.4}}
    rows = results.select(None, "coverage")
    plot.coverage(coverage, rows, "rho", LEVEL, names=names, looks=faint)
    coverage.set_xlabel("Errors' autocorrelation, rho")


def _draw_runs(axes: Axes, resid: Any) -> None:
    periods, above = np.arange(1, len(resid) + 1), resid > 0
    width = min(170 / len(resid), 8)
    axes.vlines(periods, 0, resid, color=np.where(above, plot.INK, "#9A9A9A"), linewidth=width)
    axes.set(xlabel="Period", ylabel="Residual")
    axes.set_title(f"Residuals: {1 + np.count_nonzero(np.diff(above))} runs")
    chance = 1 + 2 * above.sum() * (~above).sum() / len(resid)
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + 0.2 * (high - low))
    plot.label(axes, f"shuffled, about {chance:.0f}", 1, axes.get_ylim()[1], plot.GREY, at=(1, -1))
