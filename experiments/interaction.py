"""How can one regression describe two groups?

A dummy variable gives each group its own intercept, and forces one slope on both. If the true
slopes differ, the fitted gap is right only in the middle. The product of the dummy and x frees the
slopes, and its t test asks whether they differ. It costs a little noise, and a small difference
takes many rows to detect. Both groups have the same evenly spaced x, from 0 to 10.
The pictures tell it as hourly pay by years of experience, with graduates as group B.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot, theory
from simlab.lesson import Control, Exercise, Guess, Step, number, option

TOPIC, ORDER, REPS, TABLE = lesson.Topic.THE_MODEL, 2, 50_000, ("squared_error", "detected")
NOTE = lesson.Note(
    "A dummy gives each group its own line; and with no significant product, the slopes are equal.",
    "Write the equation with the dummy at 0, and then at 1: only the intercept changes. Add the "
    "product and do it again. Then warn that a difference of two slopes is far noisier than either "
    "group's average, so a test that finds nothing is weak evidence that there is nothing.",
)
START, SLOPE, GAP = 15, 0.2, 1.0  # group A's line; group B's lead at x = 0
ALPHA, MORE, PLACES = 0.05, 4, (0, 5, 10)
GROUPS = {"others": plot.GREEN, "graduates": plot.PURPLE}
FITTED = {"parallel": "A graduate yes/no term alone forces parallel lines"}
FITTED["product"] = "Give each group its own slope, and the lines fit"


class Parameters(lesson.Parameters):
    n: int = option(30, "Rows in each group.", label="Workers in a group", low=3, high=100_000)
    difference: tuple[float, ...] = option(
        (0, 0.1, 0.2, 0.3, 0.4, 0.5), "B's slope less A's.", label="Extra raise", low=-5, high=5
    )
    noise_sd: float = option(1.5, "SD of the errors.", label="Noise", low=0.01, high=100)

    @property
    def largest(self) -> float:
        return max(self.difference, key=abs)

    @property
    def slightest(self) -> float:
        return min(filter(None, self.difference), key=abs, default=0)


View = lesson.View[Parameters, simlab.Results]


def design(p: Parameters, difference: float, method: str) -> simlab.Design:
    n = p.n * (MORE if method == "more rows" else 1)
    columns = {"years": np.tile(np.linspace(0, 10, n), 2), "graduate": np.repeat([0, 1], n)}
    coef = {"intercept": START, "years": SLOPE, "graduate": GAP, "years*graduate": difference}
    model = simlab.LinearModel(coef, columns, simlab.Gaussian(sd=p.noise_sd))
    return simlab.Design(model, terms=[*coef][: 3 if method == "parallel" else 4])


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    def trial(rng: simlab.Generator, difference: float) -> dict[Any, Any]:
        small, large = design(p, difference, "product"), design(p, difference, "more rows")
        y, x = small.model.draw(rng, small.n)
        fits = {name: design(p, difference, name).fit((y, x)) for name in FITTED}
        out: dict[Any, Any] = {"first": simlab.Keep(fits["product"].estimate(3, 0), 10_000)}
        for method, fit in fits.items():
            tilt = fit.coef[:, 3] if method == "product" else 0
            out |= {(method, f"gap_at_{at}"): fit.coef[:, 2] + tilt * at for at in PLACES}
            out[method, "squared_error"] = np.mean((y - fit.resid - small.model.mean(x)) ** 2, -1)
        fits["more rows"] = large.fit(large.model.draw(rng, large.n))
        for method in "product", "more rows":
            out[method, "detected"] = ~fits[method].estimate(3, 0, level=1 - ALPHA).covers
        return out

    return simulate(trial, {"difference": p.difference}, theory=partial(exact, p))


def exact(p: Parameters, difference: float) -> dict[tuple[str, str], float]:
    spread = {n: 100 * (n + 1) / (12 * (n - 1)) for n in (p.n, MORE * p.n)}  # the variance of x
    # Each coefficient costs the same noise, and one shared slope misses each group's by half.
    cost = p.noise_sd**2 / (2 * p.n)
    known = {("parallel", "squared_error"): 3 * cost + (difference / 2) ** 2 * spread[p.n]}
    known["product", "squared_error"] = 4 * cost
    for x in PLACES:
        known["parallel", f"gap_at_{x}"] = GAP + difference * 5
        known["product", f"gap_at_{x}"] = GAP + difference * x
    for method, n in ("product", p.n), ("more rows", MORE * p.n):
        se = p.noise_sd * (2 / (n * spread[n])) ** 0.5
        known[method, "detected"] = theory.t_power(2 * n - 4, difference / se, ALPHA)
    return known


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    value = partial(results.value, difference=p.largest)
    start, flat, end = (number(GAP + p.largest * x, ".4g") for x in PLACES)
    title = f"A dummy alone fits one gap of {flat} where the true gap runs from {start} to {end}"
    title = title if p.largest else "When the slopes are equal, parallel lines are right"
    finds = "detects the unequal slopes" if p.largest else "raises a false alarm"
    test = f"Its test {finds} in {value('product', 'detected'):.0%} of samples"
    return lesson.Message(
        title,
        f"{title}. The lines' mean squared error is {value('parallel', 'squared_error'):.3g}, or "
        f"{value('product', 'squared_error'):.3g} with a product term. {test}.",
        [f"more rows: the product model with {MORE * p.n:,} rows in each group."],
    )


def workers(axes: plot.Axes, view: View, method: str = "") -> str:
    plan = design(view.p, view.value, method)
    pay, x = sample = plan.sample(view.seed)
    truth, years = plan.model.mean(x).reshape(2, -1), x[: view.p.n, 0]
    lines = (pay - plan.fit(sample).resid).reshape(2, -1) if method else truth
    plot.room(axes, right=0.9)
    for group, color in enumerate(GROUPS.values()):
        plot.sample(axes, years, pay.reshape(2, -1)[group], color, alpha=0.4 if method else 0.8)
        axes.plot(years, lines[group], color=color, linewidth=4, visible=bool(method))
    axes.plot(years, truth.T, **plot.BENCHMARK)
    noise, rise = 2.2 * view.p.noise_sd, 3 + 10 * view.p.largest
    axes.set(ylim=(START + min(rise, 0) - noise, START + max(rise, 8) + noise))
    axes.set(xlabel="Years of experience", ylabel="Hourly pay, $")
    plot.label_ends(axes, [*zip(GROUPS, (10, 10), lines[:, -1], GROUPS.values(), strict=True)])
    plot.key(axes, {"dashed: the truth": plot.INK})
    pace = ("at the same pace", "faster", "more slowly")[int(np.sign(view.value))]
    axes.set_title(FITTED.get(method, f"Graduates' pay rises {pace}"))
    start, end = map(number, lines[1, [0, -1]] - lines[0, [0, -1]])
    kind = "fitted" if method else "true"
    return f"The {kind} gap is {start} dollars for beginners, and {end} after ten years."


def tests(axes: plot.Axes, view: View) -> str:
    truth = view.p.slightest
    low, value, high = view.found.kept("first", difference=truth)[: view.value].T
    found, reach = (low > 0) | (high < 0), 2 * view.p.noise_sd / view.p.n**0.5  # about 4 SEs
    plot.pile(axes, value, (truth - reach, truth + reach), np.where(found, plot.BLUE, plot.PALE))
    plot.benchmark(axes, x=truth, words=f"the truth, {number(truth, 'g')}")
    plot.key(axes, {"significant": plot.BLUE, "not significant": plot.PALE})
    axes.set_xlabel("Graduates' extra raise, estimated in $ a year")
    seen = f"A real difference of ${abs(truth):.2f}" if truth else "A false difference"
    axes.set_title(f"{seen} is found in {found.mean():.0%} of {lesson.count(len(found), 'sample')}")
    return f"Each sample has {view.p.n:,} workers in a group, and tests the product term at 5%."


def power(axes: plot.Axes, view: View) -> str:
    sizes = {"product": 2 * view.p.n, "more rows": 2 * MORE * view.p.n}
    names = {method: f"{size:,}\nworkers" for method, size in sizes.items()}
    looks = {"product": {"color": plot.BLUE}, "more rows": {"color": plot.ORANGE, "marker": "D"}}
    plot.room(axes, right=0.85)
    axes.set(ylim=(0, 1.05), xlabel="Graduates' extra raise, $ a year", ylabel="Tests that find it")
    plot.percent_axis(axes)
    rows = view.found.select(None, "detected")
    plot.curves(axes, rows, "difference", names=names, looks=looks, exact=partial(exact, view.p))
    plot.highlight(axes, view.value)
    axes.set_title("A small difference takes many workers to find")
    few, many = (view.found.value(name, "detected", difference=view.value) for name in names)
    return f"Here {few:.0%} of tests are significant, or {many:.0%} with {MORE} times the workers."


def errors(view: View) -> str:
    dummy, product = (exact(view.p, view.p.largest)[method, "squared_error"] for method in FITTED)
    return f"The mean squared error is {dummy:.3f} with a dummy alone, and {product:.3f} with both."


RAISE = Control("difference", lambda p: sorted(p.difference), start=lambda p: p.largest)
LINES = Guess(
    "We regress pay on years and a dummy: 1 for graduates, 0 for others. What lines will it fit?",
    1,
    "The dummy adds the same amount to every graduate's pay, whatever their experience.",
    choices=["Each group's own best line", "Two parallel lines", "Two lines from the same start"],
)
POWER = Guess(
    lambda view: f"Say that others gain {100 * SLOPE:g} cents a year, and graduates "
    f"{100 * (SLOPE + view.p.slightest):g}. How often will that difference test significant?",
    lambda view: view.found.value("product", "detected", difference=view.p.slightest),
    "Each slope is noisy, and the difference between two is noisier still.",
    between=(0, 1), unit="%", picture=lambda axes, v: workers(axes, replace(v, value=v.p.slightest))
)  # fmt: skip
STEPS = [
    Step("Two groups of workers", workers, RAISE, resample=True),
    Step("Add a dummy", partial(workers, method="parallel"), RAISE, LINES, summary=True),
    Step("Add one more term", partial(workers, method="product"), RAISE, summary=True),
    Step("Sample after sample", tests, lesson.pile_up(), POWER, summary=True),
    Step("Other raises", power, replace(RAISE, start=lambda p: p.slightest), summary=True),
]
EXERCISES = [
    Exercise("With 500 workers in a group, how far off is each model?", errors, {"n": 500}),
    Exercise("Which model is closer if the extra raise is 5 cents?", errors, {"difference": 0.05}),
]
