"""Can you read a residual plot?

A new gym fits a line to its weekly visits. Each of four flaws leaves its own mark on the residuals,
but pure noise makes patterns too. A lineup settles it: hide the real plot among 19 simulated under
the model. If the model is right, anyone picks it once in 20 tries (Buja and others 2009). The
sharp eye is not told the flaw. It tests each plot for all four, and picks the most extreme.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from scipy import special

import simlab
from simlab import lesson, plot
from simlab.lesson import Control, Exercise, Guess, Step, option

TOPIC, ORDER, REPS = lesson.Topic.HOW_IT_WORKS, 5, 4000
NOTE = lesson.Note(
    "A good residual plot is perfectly even, so any shape in it means that the model is wrong.",
    "Noise is lumpy, and eyes are made to find shapes. So never ask whether you can see a pattern. "
    "Ask whether it is plainer than those that noise makes. In the game, take a vote before each "
    "answer: a class that agrees has found something, and a class that scatters has not.",
)
NOISE, PLOTS = 15, 20  # the errors' SD, in visits; the plots in a lineup
NAMES = {"curve": "a curve", "fan": "a fan", "runs": "runs", "outlier": "an outlier"}
FLAWS = {
    "curve": "a straight line is the wrong shape",
    "fan": "the noise is not the same size throughout",
    "runs": "one week's luck carries over to the next",
    "outlier": "one week needs looking into",
}
# Each round's flaw and its strength
ROUNDS = [("curve", 1.3), ("outlier", 1.1), ("fan", 1.1), ("runs", 0.9), ("fan", 0.7),
          ("curve", 0), ("curve", 0.6), ("runs", 0.5)]  # fmt: skip


class Parameters(lesson.Parameters):
    n: int = option(60, "Rows in each sample.", label="Weeks", low=10, high=1000)
    strength: tuple[float, ...] = option(
        (0, 0.25, 0.5, 0.75, 1, 1.25), "Of each flaw; 0 is none, and 1 is plain.",
        label="Strength of the flaw", low=0, high=2,
    )  # fmt: skip


View = lesson.View[Parameters, simlab.Results]


def errors(rng: simlab.Generator, n: int, flaw: str, strength: float) -> Any:
    noise = simlab.ar1(rng, n, rho=math.tanh(1.1 * strength) if flaw == "runs" else 0)
    place = np.linspace(-1, 1, n)
    if flaw == "curve":
        noise -= 3 * strength * place**2
    elif flaw == "fan":
        noise *= np.exp(1.2 * strength * (place - 0.5))
    elif flaw == "outlier":
        noise[:, 2 * n // 3] += 6 * strength
    return NOISE * noise


def design(n: int, flaw: str = "curve", strength: float = 0) -> simlab.Design:
    luck = partial(errors, flaw=flaw, strength=strength)
    return simlab.Design(simlab.LinearModel((50, 80 / n), {"week": np.arange(1, n + 1)}, luck))


def residuals(rng: simlab.Generator, gym: simlab.Design) -> Any:
    """Draw residuals, (batch, n), in units of their own SD, so that only their shape can tell."""
    fit = gym.fit(gym.model.draw(rng, gym.n))
    return fit.resid / fit.sigma[:, None]


def oddness(resid: Any) -> Any:
    """Return a score for each of the flaws, (4, ...). For pure noise, each is about normal."""
    n = resid.shape[-1]
    place = np.linspace(-1, 1, n)
    bend, squares = place**2 - np.mean(place**2), resid**2
    curve = np.abs(np.sum(resid * bend, -1)) / np.linalg.norm(bend)
    fan = np.abs(np.sum(squares * place, -1)) / np.linalg.norm(place) / 2**0.5
    runs = np.sum(resid[..., 1:] * resid[..., :-1], -1) / n**0.5
    chance = np.minimum(n * special.ndtr(-np.sqrt(squares.max(-1))), 0.5)  # by Bonferroni
    return np.array([curve, fan, runs, -special.ndtri(chance)])


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    sound = design(p.n)

    def trial(rng: simlab.Generator, strength: float) -> dict[Any, Any]:
        decoys = np.max([oddness(residuals(rng, sound)) for _ in range(PLOTS - 1)], axis=(0, 1))
        real = {flaw: oddness(residuals(rng, design(p.n, flaw, strength))) for flaw in FLAWS}
        return {(flaw, "found"): real[flaw].max(axis=0) > decoys for flaw in FLAWS}

    def exact(strength: float) -> dict[tuple[str, str], float]:
        return {} if strength else {(flaw, "found"): 1 / PLOTS for flaw in FLAWS}

    return simulate(trial, {"strength": p.strength}, theory=exact)


def finds(results: simlab.Results, strengths: tuple[float, ...]) -> str:
    strength = min(strengths, key=lambda strength: abs(strength - 0.5))  # where the flaws differ
    rows = results.select(None, "found", strength=strength)
    rates = ", ".join(f"{NAMES[row['method']]} in {row['value']:.0%}" for row in rows)
    return f"At strength {strength:g}, a sharp eye finds {rates} of lineups."


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    return lesson.Message(
        "Noise makes patterns too, so believe one only if it stands out from 19 plots of noise",
        f"With no flaw, the real plot is picked once in 20 tries. {finds(results, p.strength)}",
        ["found: the real plot has the highest of 80 scores, which are four for each of 20 plots."],
    )


def leftovers(axes: plot.Axes, view: View) -> str:
    gym = design(view.p.n)
    visits, weeks = sample = gym.sample(view.seed)
    resid = gym.fit(sample).resid
    line = (1 - view.value) * (visits - resid)
    axes.vlines(weeks, line, line + resid, color=plot.ORANGE, linewidth=1.5)
    axes.plot(weeks, line, color=plot.INK)
    plot.sample(axes, weeks, line + resid, plot.BLUE, alpha=1, zorder=3)
    plot.key(axes, {"each stick: a residual": plot.ORANGE})
    flat = "Laid flat, it becomes the residual plot"
    axes.set_title(flat if view.value else "A residual is what the line leaves over")
    axes.set(ylim=(-50, 180), xlabel="Week", ylabel="Visits" + ", less the line" * bool(view.value))
    return f"A gym fits a line to its visits. It misses by {np.abs(resid).mean():.0f} on average."


def patterns(axes: plot.Axes, view: View) -> str:
    plot.room(axes, left=-0.75, right=-0.1, bottom=-0.55)
    axes.set_axis_off()
    for index, flaw in enumerate(FLAWS):
        cell = axes.inset_axes((0.51 * (index % 2), 0.51 * (index < 2), 0.49, 0.49))
        resid = residuals(view.rng(4), design(view.p.n, flaw, view.value))[index]
        cell.plot(resid, "o-" if flaw == "runs" else "o", color=plot.BLUE, ms=4, linewidth=0.8)
        plot.benchmark(cell, y=0)
        plot.key(cell, {NAMES[flaw] if view.value else "nothing": plot.INK})
        cell.set(xticks=[], yticks=[], facecolor="#F4F5F7", ymargin=0.22)
        cell.spines[:].set_visible(False)
    axes.set_title("Four signs of trouble in residuals" if view.value else "No flaw, and no shape")
    return " ".join(f"{NAMES[flaw].capitalize()}: {meaning}." for flaw, meaning in FLAWS.items())


def noise(axes: plot.Axes, view: View, told: bool = True) -> str:
    every, weeks = residuals(view.rng(PLOTS), design(view.p.n)), np.arange(1, view.p.n + 1)
    scores = oddness(every)
    chosen = np.argsort(-scores.max(axis=0))[view.value - 1]
    plot.sample(axes, weeks, NOISE * every[chosen], plot.BLUE)
    plot.benchmark(axes, y=0)
    axes.set(ylim=(-4 * NOISE, 4 * NOISE), xlabel="Week", ylabel="Residual, in visits")
    if not told:
        axes.set_title("What do you see in these residuals?")
        return "Another gym has fitted a line to its visits."
    trend = np.polynomial.Polynomial.fit(weeks, NOISE * every[chosen], 2)
    axes.plot(weeks, trend(weeks), color=plot.ORANGE)
    plot.key(axes, {"the curve that fits best": plot.ORANGE}, side="right")
    likeness, odd = [*NAMES.values()][scores[:, chosen].argmax()], scores[:, chosen].max() > 1.8
    axes.set_title(f"Pure noise, yet it hints at {likeness}" if odd else "Pure noise is lumpy")
    return f"Of {PLOTS} gyms whose model is exactly right, this one ranks {view.value} for oddness."


def sharp_eye(axes: plot.Axes, view: View) -> str:
    axes.set(ylim=(0, 1), ylabel="How often an expert spots it")
    axes.set_xlabel(f"Strength of the flaw, {NAMES[view.value]} (0 is none)")
    plot.percent_axis(axes)
    plot.benchmark(axes, y=1 / PLOTS)
    plot.label(axes, "luck: 1 in 20", max(view.p.strength), 1 / PLOTS, at=(-2, 4))
    looks = {view.value: {"color": plot.BLUE, "marker": "o"}}
    plot.curves(
        axes, view.found.select(view.value), "strength", names={view.value: ""}, looks=looks
    )
    axes.set_title("The stronger the flaw, the easier it is to tell from noise")
    return finds(view.found, view.p.strength)


def hidden(view: View, number: int) -> tuple[Any, int]:
    """Return a round's 20 sets of residuals, and the real one's index. Round 0 is for practice."""
    rng = simlab.Generator(view.seed, PLOTS, start=PLOTS * (number + 1))
    plots, place = residuals(rng, design(view.p.n)), int(PLOTS * rng.uniform()[0])
    if number:
        plots[place] = residuals(rng, design(view.p.n, *ROUNDS[number - 1]))[0]
    return plots, place


def lineup(axes: plot.Axes, view: View, number: int | None = None, told: bool = False) -> str:
    plots, place = hidden(view, view.value if number is None else number)
    plot.room(axes, left=-0.78, right=-0.13, bottom=-0.56)
    plot.lineup(axes, np.arange(view.p.n), plots, reveal=place + 1 if told else None)
    if not told:
        axes.set_title("One plot is real, and 19 are pure noise")
        return "The 19 were simulated from the fitted line, with errors just as the model assumes."
    flaw, strength = ROUNDS[view.value - 1]
    axes.set_title(f"The real plot is {place + 1}: it has {NAMES[flaw] if strength else 'no flaw'}")
    pick, lucky = oddness(plots).max(axis=0).argmax() + 1, special.bdtrc(2, len(ROUNDS), 1 / PLOTS)
    return (
        f"A sharp eye picks {pick}. Luck alone wins a round 1 time in {PLOTS}, and three or more "
        f"of the {len(ROUNDS)} rounds 1 time in {1 / lucky:.0f}."
    )


def why(view: View) -> str:
    flaw, strength = ROUNDS[view.value - 1]
    return f"Here {FLAWS[flaw]}." if strength else "This model is right, so only luck can find it."


def answer(view: View) -> str:
    return finds(view.found, view.p.strength)


FLAT = Control("flat", {step / 4: f"{step / 4:.0%}" for step in range(5)}, "Lay it flat", start=0)
STRENGTH = Control("strength", (0, 0.25, 0.5, 0.75, 1, 1.5), start=1.5)
RANK = Control("rank", (1, 2, 3, 5, 10, 15, 20), "From oddest to calmest", start=1)
FLAW = Control("flaw", NAMES, "Flaw", start="curve")
ROUND = Control("round", range(1, len(ROUNDS) + 1), "Round", start=1)
DIAGNOSIS = Guess(
    "What is wrong with this gym's model?",
    "Nothing",
    f"It is the oddest of {PLOTS} plots of pure noise: about the worst that one class would get.",
    choices=["A curve", "A fan", "Nothing", "Runs", "An outlier"],
    picture=partial(noise, told=False),
)
LUCK = Guess(
    "An expert picks the oddest plot. If the model has no flaw, how often is that the real one?",
    1 / PLOTS,
    "Then the real plot is one more plot of noise, and as likely as any other to be the oddest.",
    between=(0, 1), unit="%", axis="y", picture=partial(lineup, number=0),
)  # fmt: skip
REAL = Guess(
    "Which plot is the real one?",
    lambda view: hidden(view, view.value)[1],
    why,
    choices=[str(cell + 1) for cell in range(PLOTS)], grid=(5, 4), rounds=True, picture=lineup,
)  # fmt: skip
STEPS = [
    Step("What the line leaves over", leftovers, FLAT),
    Step("Four patterns", patterns, STRENGTH, summary=True, resample=True),
    Step("Another gym", noise, RANK, DIAGNOSIS, summary=True),
    Step("A lineup", sharp_eye, FLAW, LUCK, summary=True),
    Step("Your turn", partial(lineup, told=True), ROUND, REAL, summary=True),
]
SHORT, LONG = {"n": 15, "strength": 1}, {"n": 200, "strength": 0.4}
EXERCISES = [
    Exercise("With only 15 weeks, how often is a plain flaw found?", answer, SHORT),
    Exercise("With 200 weeks, which faint flaw is the hardest to find?", answer, LONG),
]
