"""If a curve fits the data well, can you trust it beyond them?

The true mean is 100 (x / 20)^power for x from 1 to 20, and lognormal noise multiplies it. Six
usual curves are fitted. A wrong shape leaves a pattern in the residuals, and curves that agree
within the data part company beyond it. Compare them on the scale of y, since R² for ln y answers
another question. The power and exponential forms fit ln y, so they aim at the median.
The pictures tell it as gardens: x is bags of compost, and y is the harvest in kilograms.
"""

from typing import Any

import numpy as np

import simlab
from simlab import FORMS, lesson, plot
from simlab.lesson import Control, Exercise, Guess, Step, number, option

TOPIC, ORDER, REPS = lesson.Topic.THE_MODEL, 1, 50_000
NOTE = lesson.Note(
    "The curve with the highest R² has the right shape, and so will forecast best.",
    "Within the data, the points hold every curve in place, so the curves all look alike. Beyond "
    "them only the formula is left, and a cubic's extra bends were fitted to noise. A residual "
    "plot can rule a shape out, but only knowledge of gardens can say what twice the compost will "
    "do. Ask what each curve says about a garden with none, or with a thousand bags.",
)
TABLE = ("mse_within", "mse_beyond", "shortfall")
FIRST, LAST = 1, 20
PLACES = (1, 1.5, 2, 3, 4, 6, 8, 10, 12, 14, 16, 18, 20)  # where residuals are averaged
RIVALS = {"linear": plot.GREEN, "cubic": plot.RED, "power": plot.BLUE}


class Parameters(lesson.Parameters):
    n: int = option(60, "Rows, evenly spaced in x.", label="Gardens", low=10, high=100_000)
    power: float = option(0.5, "The true exponent; 1 is a line.", label="Shape", low=-1, high=3)
    sigma: float = option(0.2, "SD of the noise in ln y.", label="Noise", low=0.01, high=0.8)
    beyond: float = option(40.0, "The x to extrapolate to.", label="Forecast at", low=21, high=60)

    @property
    def x(self) -> Any:
        return np.linspace(FIRST, LAST, self.n)

    @property
    def scored(self) -> Any:
        return np.concatenate([self.x, PLACES, [self.beyond]])

    def truth(self, x: Any) -> Any:
        return 100 * (x / LAST) ** self.power

    def curve(self, name: str, y: Any, at: Any) -> Any:
        return FORMS[name].predict(FORMS[name].fit(y, self.x), at)


View = lesson.View[Parameters, simlab.Results]


def measures(p: Parameters, name: str, miss: Any, squared: Any) -> dict[tuple[str, str], Any]:
    return {
        (name, "mse_within"): squared[..., : p.n].mean(axis=-1),
        (name, "mse_beyond"): squared[..., -1],
        (name, "shortfall"): miss[..., : p.n].sum(axis=-1) / p.truth(p.x).sum(),
    } | {(name, f"residual_at_{x}"): miss[..., i] for i, x in enumerate(PLACES, p.n)}


def design(p: Parameters) -> simlab.Design:
    def misses(sample: Any) -> dict[Any, Any]:
        y, out = np.exp(sample.y), dict[Any, Any]()
        for name in FORMS:
            miss = p.truth(p.scored) - p.curve(name, y, p.scored)
            out |= measures(p, name, miss, miss**2)
        return out

    coef = np.log(p.truth(1)) - p.sigma**2 / 2, p.power  # of ln y on ln x, a straight line
    in_logs = simlab.LinearModel(coef, np.log(p.x), simlab.Gaussian(sd=p.sigma))
    return simlab.Design(in_logs, methods=(), score=misses)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    return simulate(design(p), theory=lambda: exact(p))


def exact(p: Parameters) -> dict[tuple[str, str], float]:
    known: dict[tuple[str, str], float] = {}
    for name, form in FORMS.items():
        mean, variance = curve_moments(p.x, p.truth(p.x), p.sigma, p.scored, *form)
        miss = p.truth(p.scored) - mean
        known |= measures(p, name, miss, miss**2 + variance)
    return known


def curve_moments(
    x: Any, mean: Any, sigma: float, at: Any, degree: int, log_x: bool, log_y: bool
) -> tuple[Any, Any]:
    """Return the mean and variance, on the scale of y, of a fitted curve at the points `at`.

    y is lognormal with this `mean` at each x, and its logarithm has the SD `sigma`. The curve is a
    polynomial in x or ln x, fitted to y or ln y. In the last case it is itself lognormal.
    """
    design, rows = (np.vander(np.log(xs) if log_x else xs, degree + 1) for xs in (x, at))
    pull = np.linalg.pinv(design)
    noise = sigma**2 if log_y else mean**2 * np.expm1(sigma**2)
    centre = rows @ (pull @ (np.log(mean) - sigma**2 / 2 if log_y else mean))
    variance = np.sum(rows @ ((pull * noise) @ pull.T) * rows, axis=1)
    if not log_y:
        return centre, variance
    average = np.exp(centre + variance / 2)
    return average, average**2 * np.expm1(variance)


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    def span(measure: str) -> str:
        best, *_, worst = sorted((results.value(name, measure) ** 0.5, name) for name in FORMS)
        return " to ".join(f"{size(error)} ({name})" for error, name in (best, worst))

    title = (
        f"Within the data, six curves miss the true harvest by {span('mse_within')}; at "
        f"{p.beyond:g} bags they miss it by {span('mse_beyond')}"
    )
    skewed = p.sigma * p.beyond / LAST > 0.25 * p.n**0.5
    notes = [
        "mse: the squared distance of the fitted curve from the true mean.",
        "shortfall: the share by which the fitted values' total is below the true one.",
        "With so few noisy rows, the log fits' mse_beyond is too skewed for its MCSE." * skewed,
    ]
    median = f"the median, which is {-100 * np.expm1(-(p.sigma**2) / 2):.2g}% below the mean"
    shape = f"The power form has the true shape, but as a fit to ln y it aims at {median}."
    return lesson.Message(title, f"{title}, in root mean square. {shape}", notes)


def size(error: float) -> str:
    return number(error, 0 if error >= 10 else 1 if error >= 1 else 2)


def harvests(view: View, count: int = 1) -> Any:
    return np.exp(design(view.p).samples(view.seed, count).y)


def gardens(axes: plot.Axes, view: View, end: float) -> Any:
    """Draw one sample, with room for x up to `end`, and return its harvests."""
    p, y = view.p, harvests(view)[0]
    plot.sample(axes, p.x, y, alpha=0.6)
    if end > LAST:
        axes.axvspan(LAST + 0.3, end + 0.5, color=plot.PALE, alpha=0.25, linewidth=0)
        plot.label(axes, "no data", end, 0, plot.GREY, at=(-2, 4))
    top = max(1.15 * y.max(), 1.7 * p.truth(end) * (end > LAST))
    axes.set(xlim=(0, end + 0.5), ylim=(0, top), xlabel="Bags of compost", ylabel="Harvest, kg")
    return y


def one_curve(axes: plot.Axes, view: View) -> str:
    p, name, grid = view.p, view.value, np.linspace(FIRST, LAST, 200)
    y, color = gardens(axes, view, LAST), RIVALS.get(name, plot.PURPLE)
    axes.plot(grid, np.transpose([p.curve(form, y, grid) for form in FORMS]), plot.PALE, lw=1.5)
    axes.plot(grid, p.curve(name, y, grid), color, linewidth=4)
    r2 = {form: 1 - np.mean((y - p.curve(form, y, p.x)) ** 2) / y.var() for form in FORMS}
    plot.key(axes, {f"{name}: R² {number(r2[name])}": color, "five other curves": plot.PALE})
    low, high = min(r2.values()), max(r2.values())
    alike = "about equally well" if high - low < 0.15 else "the same data unequally"
    span = f"their R² runs from {number(low)} to {number(high)}"
    axes.set_title(f"Six different curves fit {alike}: {span}")
    return f"Each dot is one of {p.n:,} gardens. R² is 1 for a curve through every dot."


def residuals(axes: plot.Axes, view: View) -> str:
    p, name, grid = view.p, view.value, np.linspace(FIRST, LAST, 200)
    y, color = harvests(view)[0], RIVALS.get(name, plot.PURPLE)
    bend = p.truth(grid) - curve_moments(p.x, p.truth(p.x), p.sigma, grid, *FORMS[name])[0]
    plot.sample(axes, p.x, y - p.curve(name, y, p.x), alpha=0.5)
    axes.fill_between(grid, bend, color=color, alpha=0.2, linewidth=0)
    axes.plot(grid, bend, color=color, linewidth=3.5)
    plot.benchmark(axes, y=0)
    plot.key(axes, {"the average residual": color})
    reach = 1.3 * abs(y - p.curve("linear", y, p.x)).max()
    axes.set(ylim=(-reach, reach), xlabel="Bags of compost", ylabel="Residual, kg")
    shape = "bend: wrong shape" if np.ptp(bend) > reach / 5 else "are nearly level"
    axes.set_title(f"The {name} fit's residuals {shape}")
    return f"The right shape leaves a level line. This strays by up to {size(abs(bend).max())} kg."


def forecasts(axes: plot.Axes, view: View, end: float = 0) -> str:
    y, grid = gardens(axes, view, view.p.beyond), np.linspace(FIRST, end or view.value, 200)
    curves, truth = {name: view.p.curve(name, y, grid) for name in RIVALS}, view.p.truth(grid)
    for name, curve in curves.items():
        axes.plot(grid, curve, color=RIVALS[name], linewidth=3.5)
    axes.plot(grid, truth, **plot.BENCHMARK)
    plot.key(axes, RIVALS | {"dashed: the truth": plot.INK})
    low, _, high = (number(kg, 0) for kg in sorted(curve[-1] for curve in curves.values()))
    axes.set_title(f"At {grid[-1]:.3g} bags, forecasts run from {low} to {high} kg")
    kg = size(truth[-1])
    return f"All three fit the same gardens. At {grid[-1]:.3g} bags the truth is {kg} kg."


def many_curves(axes: plot.Axes, view: View) -> str:
    p, grid, misses = view.p, np.linspace(FIRST, view.p.beyond, 100), []
    gardens(axes, view, p.beyond)
    y = harvests(view, view.value)
    for name in "cubic", "power":
        curves = p.curve(name, y, grid)
        axes.plot(grid, curves.T, color=RIVALS[name], linewidth=1.5, alpha=view.value**-0.3)
        misses.append(size(np.mean((curves[:, -1] - p.truth(p.beyond)) ** 2) ** 0.5))
    axes.plot(grid, p.truth(grid), **plot.BENCHMARK)
    plot.key(axes, {"cubic": plot.RED, "power": plot.BLUE, "dashed: the truth": plot.INK})
    axes.set_title("Cubics miss by {} kg, and power curves by {}".format(*misses))
    return f"That is their typical miss at {p.beyond:g} bags, in {lesson.count(len(y), 'sample')}."


def scores(view: View) -> str:
    known, say = exact(view.p), "The {} curve misses by {} kg within the data, and {} kg beyond."
    errors = ([name, *(size(known[name, part] ** 0.5) for part in TABLE[:2])] for name in RIVALS)
    return " ".join(say.format(*numbers) for numbers in errors)


REACH = Control("reach", lambda p: np.linspace(LAST, p.beyond, 6).tolist(), "Bags of compost")
WORST = Guess(
    lambda view: f"At {view.p.beyond:g} bags, which curve will usually miss the harvest by most?",
    lambda view: int(np.argmax([exact(view.p)[name, "mse_beyond"] for name in RIVALS])),
    "Beyond the data nothing holds a curve in place. A wrong shape drifts off, and a flexible one "
    "also follows the noise.",
    choices=["The straight line, the simplest", "The cubic, the most flexible", "The power curve"],
    picture=lambda axes, view: forecasts(axes, view, LAST),
)
CUBIC, LINEAR = (Control("curve", [*FORMS], start=name) for name in ("cubic", "linear"))
STEPS = [
    Step("Six curves", one_curve, CUBIC, summary=True, resample=True),
    Step("What is left over", residuals, LINEAR, summary=True),
    Step("Beyond the data", forecasts, REACH, WORST, summary=True, resample=True),
    Step("Sample after sample", many_curves, lesson.pile_up(most=100), summary=True),
]
NOISY = {"n": 1000, "sigma": 0.6}
EXERCISES = [
    Exercise("With 1,000 noisy gardens, which curve does best within the data?", scores, NOISY),
    Exercise("If the truth is a straight line, how does each curve do?", scores, {"power": 1}),
]
