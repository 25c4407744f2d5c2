"""What does a 95% confidence interval promise?

The true line stays put, and so do the evenly spaced values of x. Each sample has fresh normal
errors, and so a fitted line of its own. The standard error estimates, from one sample, how much
the slope varies over all of them, and 95% is the share of samples whose interval holds the truth.
The confidence band promises that for the line at any one x, and not at all of them together. A new
observation needs the wider prediction band. The pictures tell it as deliveries, of 0 to 10 km.
"""

import math
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, number, option, percent

TOPIC, ORDER, REPS = lesson.Topic.HOW_IT_WORKS, 2, 1_000_000
NOTE = lesson.Note(
    "A 95% interval holds 95% of the data, and with more data it is wrong less often.",
    "The truth stands still, and the interval jumps about. 95% is the record of the method: your "
    "own interval has either hit or missed, and you cannot tell which. More data buy a narrower "
    "interval, at the same odds. Ask which band a customer wants, and which the manager does.",
)
INTERCEPT, SLOPE, MIDDLE = 20.0, 1.0, 5.0
BANDS = NARROW, WIDE = "confidence band", "prediction band"
TARGETS = "line", "whole_line", "new"


class Parameters(lesson.Parameters):
    n: int = option(30, "Rows in each sample.", label="Deliveries", low=5, high=100_000)
    noise: float = option(3.0, "SD of the errors.", label="Noise", low=0.01, high=100)
    level: float = option(0.95, "Of intervals and bands.", label="Confidence", low=0.5, high=0.999)


View = lesson.View[Parameters, simlab.Results]


def design(p: Parameters, n: int) -> simlab.Design:
    model = simlab.LinearModel((INTERCEPT, SLOPE), {"km": km(n)}, simlab.Gaussian(sd=p.noise))
    return simlab.Design(model, methods={"slope": "classical"}, level=p.level, keep=10_000)


def km(n: int) -> Any:
    return np.linspace(0, 2 * MIDDLE, n)


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    line, variance = INTERCEPT + SLOPE * MIDDLE, km(p.n).var()

    def score(fit: simlab.Fit, rng: simlab.Generator) -> dict[Any, Any]:
        out: dict[Any, Any] = {"lines": simlab.Keep(fit.coef)}
        new = rng.normal(mean=line, sd=p.noise)
        for name in BANDS:
            middle = fit.predict([np.array([MIDDLE])], level=p.level, new=name == WIDE)[:, 0]
            low, high = middle.low, middle.high
            out[name, "covers_line"] = (low < line) & (line < high)
            out[name, "covers_new"] = (low < new) & (new < high)
            out[name, "width"] = high - low
        # The line is most SEs from the fit at this x or, if that is out of range, at an end.
        worst = MIDDLE + variance * (fit.coef[:, 1] - SLOPE) / (middle.value - line)
        x = np.clip(worst[:, None] + [-np.inf, 0, np.inf], 0, 2 * MIDDLE)
        holds = fit.predict([x], INTERCEPT + SLOPE * x, p.level).covers
        return out | {(NARROW, "covers_whole_line"): holds.all(axis=-1)}

    return simulate(design(p, p.n).replace(score=score), theory=lambda: exact(p))


def exact(p: Parameters) -> dict[tuple[str, str], float]:
    df, critical = p.n - 2, theory.t_critical(p.n - 2, p.level)
    width = 2 * critical * theory.mean_sd(df + 1) * p.noise / math.sqrt(p.n)
    wider = math.sqrt(p.n + 1)  # the prediction band over the confidence band, at the mean of x
    return {
        (NARROW, "covers_line"): p.level,
        (NARROW, "covers_whole_line"): theory.band_coverage(df, p.level, MIDDLE / km(p.n).std()),
        (NARROW, "covers_new"): theory.t_within(df, critical / wider),
        (NARROW, "width"): width,
        (WIDE, "covers_line"): theory.t_within(df, critical * wider),
        (WIDE, "covers_new"): p.level,
        (WIDE, "width"): width * wider,
    }


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    hits = percent(results.best("slope", "coverage"))
    at_one, whole, new = (percent(results.best(NARROW, f"covers_{what}")) for what in TARGETS)
    title = f"Samples vary: a {100 * p.level:g}% interval holds the true slope in {hits} of them"
    return lesson.Message(
        title,
        f"{title}. The confidence band holds the line at any one x in {at_one} of samples, and the "
        f"whole line in {whole}. At the mean of x it holds {new} of new observations.",
        ["The bands are scored at the mean of x; covers_whole_line is over all of x's range."],
    )


def deliveries(axes: plot.Axes, p: Parameters, noises: float) -> None:
    """Draw the true line, on axes that reach so many error SDs beyond it."""
    limits = INTERCEPT - noises * p.noise, INTERCEPT + 10 * SLOPE + noises * p.noise
    axes.set(xlim=(-0.2, 10.2), ylim=limits, xlabel="Distance, km", ylabel="Delivery time, minutes")
    plot.line(axes, INTERCEPT, SLOPE)


def lines(axes: plot.Axes, view: View) -> str:
    p, shown = view.p, view.found.kept("lines")[: view.value]
    deliveries(axes, p, 2.5)
    plot.sample(axes, km(p.n), design(p, p.n).sample(view.seed, len(shown) - 1).y)
    axes.plot([0, 10], ends := [[1, 0], [1, 10]] @ shown.T, color=plot.BLUE, alpha=0.2, linewidth=1)
    axes.plot([0, 10], ends[:, -1], color=plot.BLUE)
    plot.key(axes, {"dashed: the true line": plot.INK, "fitted lines": plot.BLUE})
    axes.set_title(f"Each sample gives another line: {len(shown)} so far")
    return f"Each km truly takes 1 minute. The sample in grey suggests {number(shown[-1, 1])}."


def slopes(axes: plot.Axes, view: View) -> str:
    shown = view.found.kept(("slope", "first"))[: view.value, 1]
    sd, se = view.found.theory("slope", "sd"), view.found.best("slope", "mean_se")
    grid = SLOPE + sd * np.linspace(-4, 4, 200)
    scale = plot.pile(axes, shown, (grid[0], grid[-1]))
    axes.plot(grid, scale * theory.Normal(SLOPE, sd).pdf(grid), **plot.BENCHMARK)
    plot.benchmark(axes, x=SLOPE, words="the true slope")
    axes.set(xlabel="Fitted slope, minutes per km", title=f"Slopes vary, with an SD of {sd:.2g}")
    return f"The standard error estimates that SD from a single sample. It averages {se:.2g}."


def hundred(axes: plot.Axes, view: View) -> str:
    p, found = view.p, design(view.p, view.p.n)(view.rng(100))["slope"]
    bounds = {"classical": np.c_[found.low, found.value, found.high]}
    title = f"With {p.n:,} deliveries, {{missed}} of 100 intervals miss"
    plot.intervals([axes], bounds, SLOPE, "Slope, minutes per km", title=title)
    axes.set_ylim(SLOPE - 0.5 * p.noise, SLOPE + 0.5 * p.noise)
    plot.key(axes, {"dashed: the true slope": plot.INK})
    return f"Whatever the size, {100 - 100 * p.level:.2g}% miss the dashed truth in the long run."


def one_band(axes: plot.Axes, view: View, name: str = NARROW) -> str:
    p, found = view.p, newcomers(view, name)[1]
    deliveries(axes, p, 3.5)
    color, alpha = (plot.BLUE, 0.3) if name == NARROW else (plot.GREEN, 0.12)
    axes.fill_between(km(100), found.low, found.high, color=color, alpha=alpha, linewidth=0)
    axes.set_title(f"One sample's {100 * p.level:g}% confidence band for the line")
    at_one, whole, _ = (percent(exact(p)[NARROW, f"covers_{what}"]) for what in TARGETS)
    return f"{at_one} of confidence bands hold the line at any one distance, and {whole} all of it."


def newcomers(view: View, name: str = NARROW) -> tuple[Any, simlab.Estimate]:
    """Return 100 new deliveries' times, and one sample's band with those as its target."""
    fit = simlab.ols(*design(view.p, view.p.n).sample(view.seed))
    y = design(view.p, 100).sample(view.seed, 1).y
    return y, fit.predict([km(100)], y, view.p.level, new=name == WIDE)


def next_delivery(axes: plot.Axes, view: View) -> str:
    (y, narrow), (_, wide) = (newcomers(view, name) for name in BANDS)
    one_band(axes, view, WIDE)
    sentence, inside, within = one_band(axes, view), narrow.covers, wide.covers
    plot.sample(axes, km(100), y, np.select([inside, within], [plot.BLUE, plot.GREEN], plot.GREY))
    holds = f"{WIDE} holds {within.sum()} of 100", f"{NARROW} holds {inside.sum()}"
    plot.key(axes, dict(zip(holds, (plot.GREEN, plot.BLUE), strict=True)))
    axes.set_title("Confidence band: for the average. Prediction band: for single deliveries")
    return f"{sentence} A new delivery needs the prediction band."


def widths(*views: View) -> str:
    say = "With {} deliveries and noise {:g}, they are {:.1f} and {:.1f} minutes wide."
    found = ([v.p.n, v.p.noise, *(exact(v.p)[name, "width"] for name in BANDS)] for v in views)
    return " ".join(say.format(*numbers) for numbers in found)


SIZE = Control("n", (10, 20, 30, 60, 120, 250, 500))
MORE_DATA = Guess(
    "Each sample gives an interval for the slope. As samples grow, what share of them miss?", 1,
    "The slopes come closer to the truth, and the intervals narrow by just as much.",
    choices=["Fewer and fewer", "The same share", "More, as the intervals narrow"],
)  # fmt: skip
NEW = Guess(
    "100 new deliveries are made. How many will fall inside one sample's confidence band?",
    lambda view: int(sum(newcomers(view)[1].covers.sum() < cut for cut in (90, 50))),
    "The band says where the line is. Deliveries scatter about the line, however well we know it.",
    choices=["90 or more", "50 to 89", "Fewer than 50"], picture=one_band,
)  # fmt: skip
STEPS = [
    Step("Sample after sample", lines, lesson.pile_up(most=100), summary=True),
    Step("All their slopes", slopes, lesson.pile_up(), summary=True),
    Step("A hundred intervals", hundred, SIZE, MORE_DATA, summary=True, resample=True),
    Step("The next delivery", next_delivery, SIZE, NEW, summary=True, resample=True),
]
EXERCISES = [
    Exercise("How do four times the data change each band's width?", widths, {}, {"n": 120}),
    Exercise("How does twice the noise change each band's width?", widths, {}, {"noise": 6}),
]
