"""What makes one line the best?

A residual is a point's vertical distance from a line. Tilt a line about the sample's means, and
its sum of squared residuals traces a bowl, whose bottom is at slope = cov(x, y) / var(x). That is
the least squares line, and on its own sample it beats even the true line. It splits the variance
of y into an explained and an unexplained part. As the noise shrinks, the second part vanishes.
The pictures tell it as seedlings, with 6 + x hours of sun a day and a height of 18 + y cm.
"""

import math
from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, number, option, percent

TOPIC, ORDER = lesson.Topic.HOW_IT_WORKS, 1
NOTE = lesson.Note(
    "The best fitting line is the true line, and nothing could fit better than the truth.",
    "Let someone lay the line by hand first. One big miss costs more than several small ones, "
    "since it is squared. The true line is just one of the lines that least squares tried and "
    "turned down: the winner has bent towards this sample's noise. Ask which of the two they would "
    "use for a new tray of seedlings. This is why a fit always flatters itself.",
)
REPS, TABLE = 200_000, ("slope", "squared_error", "explained", "unexplained", "r2")
INTERCEPT, FITTED, SUN, HEIGHT = 2.0, "least squares", 6, 18


class Parameters(lesson.Parameters):
    n: int = option(20, "Points in each sample.", label="Seedlings", low=5, high=10_000)
    slope: float = option(1.0, "The true slope; x has SD 1.", label="True slope", low=-5, high=5)
    noise: float = option(1.0, "SD of the errors.", label="Noise", low=0, high=5)

    def check(self) -> None:
        if math.hypot(self.slope, self.noise) < 0.1:
            raise simlab.SimlabError("y must vary. Raise --noise or --slope to 0.1 or more.")

    @property
    def tilts(self) -> list[float]:
        """Slopes to try, on both sides of the true one."""
        return [self.slope + max(self.noise, 1) * step / 4 for step in range(-4, 5)]


View = lesson.View[Parameters, simlab.Results]


def design(p: Parameters, noise: float, score: Any = None) -> simlab.Design:
    model = simlab.LinearModel((INTERCEPT, p.slope), errors=lambda rng, n: rng.normal(n, sd=noise))
    return simlab.Design(model, p.n, (), score=score)


def covariance(a: Any, b: Any) -> Any:
    return np.einsum("...i,...i", a - a.mean(axis=-1, keepdims=True), b) / (a.shape[-1] - 1)


def squared_error(x: Any, y: Any, slope: Any) -> Any:
    """Return the sum of squared residuals of the line with this slope through the means."""
    return x.shape[-1] * np.var(y - slope * x, axis=-1)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    def rivals(sample: Any, fit: simlab.Fit) -> dict[Any, Any]:
        x, y = sample.x[..., 0], sample.y
        true = np.square(y - INTERCEPT - p.slope * x).sum(axis=-1)
        return {
            (FITTED, "slope"): fit.coef[:, 1],
            ("cov / var", "slope"): covariance(x, y) / covariance(x, x),
            (FITTED, "squared_error"): fit.residual_ss,
            ("true line", "squared_error"): true,
            ("slope − 1", "squared_error"): squared_error(x, y, p.slope - 1),
            ("slope + 1", "squared_error"): squared_error(x, y, p.slope + 1),
            "margins": simlab.Keep((true - fit.residual_ss).round(12), 10_000),
        }

    def split(fit: simlab.Fit) -> dict[Any, Any]:
        return {
            (FITTED, "explained"): fit.explained_ss / (p.n - 1),
            (FITTED, "unexplained"): fit.residual_ss / (p.n - 1),
            (FITTED, "r2"): fit.r2,
        }

    noises = {"noise": [0, p.noise / 2, p.noise] if p.noise else [0, 0.5, 1]}
    results = simulate(design(p, p.noise, rivals), theory=lambda: exact(p, p.noise))
    return results + simulate(partial(design, p, score=split), noises, theory=partial(exact, p))


def exact(p: Parameters, noise: float) -> dict[tuple[str, str], float]:
    known = {
        (FITTED, "slope"): p.slope,
        ("cov / var", "slope"): p.slope,
        (FITTED, "squared_error"): (p.n - 2) * noise**2,
        ("true line", "squared_error"): p.n * noise**2,
        ("slope − 1", "squared_error"): (p.n - 1) * (noise**2 + 1),
        ("slope + 1", "squared_error"): (p.n - 1) * (noise**2 + 1),
        (FITTED, "explained"): p.slope**2 + noise**2 / (p.n - 1),
        (FITTED, "unexplained"): noise**2 * (p.n - 2) / (p.n - 1),
    }
    if sd := math.hypot(p.slope, noise):  # a constant y has no R²
        known[FITTED, "r2"] = theory.mean_r2(p.n, p.slope / sd)
    return known


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    best, true = (number(results.value(line, "squared_error"), 1) for line in (FITTED, "true line"))
    slope, r2 = results.value(FITTED, "slope"), results.value(FITTED, "r2", noise=p.noise)
    title = "The least squares line fits its own sample better than any other, even the true line"
    return lesson.Message(
        title if p.noise else "With no noise the fit is perfect, and is the true line",
        f"The fitted slope, cov / var, averages {number(slope)}, and R² {percent(r2)}. With "
        f"{p.n:,} points its squares total {best} on average, and the true line's {true}.",
        ["slope − 1 and slope + 1 are lines through the means, tilted from the true slope."],
    )


def tray(view: View) -> tuple[Any, Any]:
    """Return the sun and the heights of a dozen seedlings, which is few enough to fit by hand."""
    y, x = design(view.p, view.p.noise).replace(n=min(view.p.n, 12)).sample(view.seed)
    return SUN + x[:, 0], HEIGHT + y


def squares(axes: plot.Axes, view: View, slope: float) -> float:
    """Draw the tray, a line through its means and each miss as a square; return their total."""
    (x, y), middle = tray(view), HEIGHT + INTERCEPT
    wide = max(3, 1.1 * abs(x - SUN).max())
    tall = max(3.3 * math.hypot(view.p.slope, max(view.p.noise, 1)), 1.1 * abs(y - middle).max())
    axes.set(xlim=(SUN - wide, SUN + wide), ylim=(middle - tall, middle + tall))
    axes.set(xlabel="Hours of sun a day", ylabel="Seedling height, cm")
    misses = y - y.mean() - slope * (x - x.mean())
    sides = -np.copysign(wide / tall * axes.bbox.height / axes.bbox.width, slope) * misses
    axes.bar(x, misses, sides, y - misses, align="edge", color=(plot.RED, 0.25), ec=plot.RED)
    plot.line(axes, y.mean() - slope * x.mean(), slope, color=plot.BLUE, linewidth=3)
    plot.sample(axes, x, y, plot.INK, alpha=1, zorder=3)
    return float(misses @ misses)


def by_hand(axes: plot.Axes, view: View) -> str:
    total = squares(axes, view, view.value)
    axes.set_title(f"At slope {number(view.value)}, the squared misses total {total:.1f}")
    return "Each square stands on one seedling's miss. Tilt the line to shrink their total area."


def bowl(axes: plot.Axes, view: View) -> str:
    (x, y), tilts = tray(view), view.p.tilts
    best, tried = covariance(x, y) / covariance(x, x), view.value
    slopes = np.linspace(min(tilts[0], best) - 0.2, max(tilts[-1], best) + 0.2, 100)
    axes.plot(slopes, totals := squared_error(x, y, slopes[:, None]), color=plot.RED, linewidth=3)
    for slope, color in (tried, plot.INK), (best, plot.BLUE):
        axes.plot(slope, squared_error(x, y, slope), "o", color=color, ms=11, clip_on=False)
    plot.key(axes, {"the slope tried": plot.INK, "least squares": plot.BLUE})
    axes.set(ylim=(0, 1.3 * totals.max()), xlabel="Slope, cm per hour", ylabel="Total of squares")
    axes.set_title(f"The squares are least at a slope of {number(best)}")
    return f"No search is needed: the bottom of the bowl is at cov / var, here {number(best)}."


def against_truth(axes: plot.Axes, view: View) -> str:
    (x, y), slope = tray(view), view.p.slope
    fit, start = simlab.ols(y, x), HEIGHT + INTERCEPT - slope * SUN
    plot.room(axes, top=0.3)
    best, true = squares(axes, view, fit.coef[1]), np.square(y - start - slope * x).sum()
    plot.line(axes, start, slope)
    totals = {f"fitted line: {best:.2f}": plot.BLUE, f"true line, dashed: {true:.2f}": plot.INK}
    plot.key(axes, totals, above=True)
    axes.set_title("The fit misses less than the true line" if view.p.noise else "No noise: a tie")
    return f"The fit bends towards any noise. It explains {fit.r2:.0%} of the variance in height."


def margins(axes: plot.Axes, view: View) -> str:
    shown, unit = view.found.kept("margins")[: view.value], view.p.noise**2 or 1
    plot.pile(axes, shown, (-5 * unit, 11 * unit), columns=32)
    plot.benchmark(axes, x=0, color=plot.GREY, linestyle="-")
    plot.key(axes, {"true line wins": plot.GREY})
    plot.key(axes, {"fitted line wins": plot.BLUE}, side="right")
    axes.set_xlabel("How much smaller than the true line's")
    wins = f"{np.sum(shown > 0):,} of {lesson.count(len(shown), 'sample')}"
    axes.set_title(f"The fitted line has smaller squares in {wins}")
    return f"With {view.p.n:,} seedlings each, least squares wins by {shown.mean():.2f} on average."


def margin(*views: View) -> str:
    say = "With noise of SD {:g}, the true line's total is {:.1f} higher on average."
    return " ".join(say.format(view.p.noise, view.found.kept("margins").mean()) for view in views)


def flattery(view: View) -> str:
    return f"On average, {percent(view.found.value(FITTED, 'r2', noise=1))} of the variance."


TILT = Control("tilt", lambda p: p.tilts, "Slope to try", start=lambda p: p.tilts[2])
NOISE = Control("noise", (0, 0.25, 0.5, 0.75, 1))
WINNER = Guess(
    "We made these data, so we know the true line. Whose squares are smaller: its, or the fit's?",
    lambda view: 1 if view.p.noise else 2,
    "Least squares has the smallest total of all lines, and the true line is one of those.",
    choices=["The true line's", "The fitted line's", "They are the same"],
)
STEPS = [
    Step("Lay a line", by_hand, TILT, summary=True, resample=True, drag=lesson.Drag("line", tray)),
    Step("Every slope at once", bowl, TILT, summary=True),
    Step("The true line", against_truth, NOISE, WINNER, summary=True, resample=True),
    Step("Sample after sample", margins, lesson.pile_up(), summary=True),
]
NO_LINK = {"slope": 0, "n": 5}
EXERCISES = [
    Exercise("How does noise change the gap between the two totals?", margin, {}, {"noise": 2}),
    Exercise("If sun does nothing, how much does a line on 5 points explain?", flattery, NO_LINK),
]
