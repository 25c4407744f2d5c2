"""What does a mark in maths tell you about a mark in physics?

Give two marks the same mean and SD, and their cloud lies along a 45° axis. The best line for
predicting one from the other is not that axis: its slope is the correlation, r. The best line back
has slope r too, so on the same picture it leans the other way. Either explains r² of the variance.
The pictures show a class whose correlation is exactly r, with a mean of 50 and an SD of 15.
"""

from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, number, option

TOPIC, ORDER, REPS = lesson.Topic.REGRESSION_TO_THE_MEAN, 3, 50_000
NOTE = lesson.Note(
    "The best line runs along the middle of the cloud, and serves in both directions.",
    "The eye draws the long axis. A forecast asks something else: of the pupils in one upright "
    "strip, where is the middle? Cover all but that strip, and they lie mostly short of the axis. "
    "Going back, the strips are level, so the line is another. Ask when the two lines would agree.",
)
MEAN, SD, ENDS, AXIS = 50, 15, np.array([0, 100]), np.array([2, 98])


class Parameters(lesson.Parameters):
    n: int = option(300, "Pairs in each sample.", label="Pupils", low=10, high=100_000)
    r: float = option(0.46, "True correlation of x and y.", label="Correlation", low=-1, high=1)

    @property
    def axis(self) -> float:
        """The slope of the cloud's long axis."""
        return -1.0 if self.r < 0 else 1.0

    @property
    def noise(self) -> float:
        return float(np.sqrt(1 - self.r**2))


View = lesson.View[Parameters, simlab.Results]


def standardise(values: Any) -> Any:
    return (values - values.mean(axis=-1, keepdims=True)) / values.std(axis=-1, keepdims=True)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    def score(sample: Any) -> dict[Any, Any]:
        x, y = standardise(sample.x[..., 0]), standardise(sample.y)
        r, fit = np.mean(x * y, axis=-1), simlab.ols(y, [x], residuals=False)
        return {
            ("correlation", "r"): r,
            ("y from x", "slope"): fit.coef[:, 1],
            ("x from y", "slope"): simlab.ols(x, [y], residuals=False).coef[:, 1],
            ("y from x", "r2"): fit.r2,
            ("correlation squared", "r2"): r * r,
            ("y from x", "squared_error"): fit.residual_ss / p.n,
            ("45° axis", "squared_error"): np.var(y - p.axis * x, axis=-1),
            ("forecasts", "variance"): fit.explained_ss / p.n,
            ("outcomes", "variance"): np.var(y, axis=-1),
        }

    model = simlab.LinearModel((0, p.r), errors=lambda rng, n: rng.normal(n, sd=p.noise))
    return simulate(simlab.Design(model, p.n, (), score=score), theory=lambda: exact(p))


def exact(p: Parameters) -> dict[tuple[str, str], float]:
    r, r2 = theory.mean_correlation(p.n, p.r), theory.mean_r2(p.n, p.r)
    return {
        ("correlation", "r"): r,
        ("y from x", "slope"): r,
        ("x from y", "slope"): r,
        ("y from x", "r2"): r2,
        ("correlation squared", "r2"): r2,
        ("y from x", "squared_error"): 1 - r2,
        ("45° axis", "squared_error"): 2 * (1 - abs(r)),
        ("forecasts", "variance"): r2,
        ("outcomes", "variance"): 1,
    }


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    best, axis = (results.value(line, "squared_error") for line in ("y from x", "45° axis"))
    where = "lies on the 45° axis" if abs(p.r) == 1 else "is flatter than the 45° axis"
    where = where if p.r else "is level, so the best forecast is the mean"
    title = f"At r = {number(p.r)} the best line {where}. It explains {p.r**2:.0%} of the variance"
    error = f"squared error averages {number(best)}, against {number(axis)} for the axis"
    note = "Each sample's R² is its own r². As r varies, the mean of r² exceeds (mean of r)²."
    return lesson.Message(title, f"{title}, or r². In samples of {p.n:,}, its {error}.", [note])


def marks(view: View) -> tuple[Any, Any]:
    """Return a class's marks in maths and physics, whose correlation is exactly r."""
    p, (maths, chance) = view.p, standardise(view.rng(2).normal(view.p.n))
    physics = p.r * maths + p.noise * standardise(simlab.ols(chance, maths).resid)
    return MEAN + SD * maths, MEAN + SD * physics


def cloud(axes: plot.Axes, view: View, *lines: tuple[str, Any, Any, str]) -> str:
    """Draw the class with its long axis, and any `lines`: words, two x, two y and a colour."""
    plot.room(axes, right=1.85)  # which leaves a square
    plot.sample(axes, *marks(view), plot.GREY if lines else plot.BLUE, alpha=0.45, s=20)
    axes.set(xlim=ENDS, ylim=ENDS, xlabel="Mark in maths", ylabel="Mark in physics")
    lines += (("the cloud's long axis", AXIS, along(view.p.axis, AXIS), plot.GREEN),)
    for _, x, y, color in lines:
        axes.plot(x, y, color=color, linewidth=1.5 if color == plot.GREEN else 3.5)
    plot.label_ends(axes, [(words, max(x), y[x.argmax()], color) for words, x, y, color in lines])
    axes.set_title(f"{view.p.n:,} pupils, with a correlation of {number(view.p.r)}")
    return f"Each dot is a pupil. Both subjects have a mean of {MEAN} and an SD of {SD}."


def along(slope: float, mark: Any) -> Any:
    return MEAN + slope * (mark - MEAN)


def forecast(axes: plot.Axes, view: View) -> str:
    r, maths, physics = view.p.r, view.value, along(view.p.r, view.value)
    cloud(axes, view, (f"best forecast:\nslope {number(r)}", ENDS, along(r, ENDS), plot.BLUE))
    axes.axvspan(maths - 5, maths + 5, color=plot.BLUE, alpha=0.12, linewidth=0)
    axes.plot(maths, physics, "o", color=plot.INK, markersize=11, markeredgecolor="white")
    axes.set_title(f"{maths} in maths predicts {physics:.0f} in physics")
    return "The best line passes through the middle of each upright strip. Its slope is r."


def both_ways(axes: plot.Axes, view: View) -> str:
    r, fitted = view.p.r, along(view.p.r, ENDS)
    ahead = ("physics from maths", ENDS, fitted, plot.BLUE)
    cloud(axes, view, ahead, ("maths from physics", fitted, ENDS, plot.RED))
    axes.set_title("Each forecast needs its own line" if abs(r) < 1 else "The two lines are one")
    return f"80 in either subject predicts {along(r, 80):.0f} in the other."


def explained(axes: plot.Axes, view: View) -> str:
    share, spread = round(100 * view.p.r**2), SD * abs(view.p.r)
    parts = {f"{share}% explained by maths": (share, plot.BLUE)}
    plot.dots(axes, parts | {f"{100 - share}% unexplained": (100 - share, plot.PALE)})
    axes.set_title(f"r = {number(view.p.r)} explains {share}% of the variance")
    return f"The share is r². Physics marks have an SD of {SD}, and their forecasts {spread:.1f}."


def errors(*views: View) -> str:
    say = "At r = {:g} the axis misses by {:.1f} marks."
    misses = (say.format(v.p.r, np.subtract(*marks(v)).std()) for v in views)
    return f"In root mean square, the mean always misses by {SD}. {' '.join(misses)}"


def shares(*views: View) -> str:
    return " ".join(f"r = {view.p.r:g} explains {view.p.r**2:.0%}." for view in views)


STRENGTH = Control("r", (-0.8, -0.4, 0, 0.2, 0.46, 0.7, 0.9, 1))
MATHS = Control("maths", range(10, 100, 10), "Mark in maths", start=80)
FORECAST = Guess(
    "A pupil has 80 in maths. What is your best forecast of their mark in physics?",
    lambda view: along(view.p.r, view.value),
    "Only r times their lead of 30 marks carries over. The rest was particular to maths.",
    between=(0, 100), unit="marks", axis="y",
)  # fmt: skip
BACK = Guess(
    "Now forecast maths from physics. On this picture, which line does that best?",
    lambda view: int(abs(view.p.r) < 1),
    "It finds the middle of each level strip. Only a perfect correlation makes it the same line.",
    choices=["The same line, read backwards", "A steeper line", "A flatter line"],
)
SHARE = Guess(
    lambda view: f"At r = {number(view.p.r)}, how much of the variance does a line explain?",
    lambda view: view.p.r**2,
    "The forecasts have r times the SD of the marks, and a variance is an SD squared.",
    between=(0, 1), unit="%",
)  # fmt: skip
STEPS = [
    Step("Two marks each", cloud, STRENGTH, summary=True, resample=True),
    Step("A forecast", forecast, MATHS, FORECAST, summary=True),
    Step("The other way round", both_ways, STRENGTH, BACK, summary=True),
    Step("How much is explained?", explained, STRENGTH, SHARE, summary=True),
]
EXERCISES = [
    Exercise("At what r does the long axis beat guessing 50?", errors, {"r": 0.5}, {"r": 0.7}),
    Exercise("Which correlation explains half the variance?", shares, {"r": 0.5}, {"r": 0.71}),
]
