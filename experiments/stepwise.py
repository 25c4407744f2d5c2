"""Should you let the computer choose your predictors?

The response and every candidate predictor are independent normals, so each true slope is zero.
Forward selection adds the candidate with the smallest p-value until none is below the threshold.
The usual output then treats the winners as if they had been chosen in advance, so its R², p-values
and intervals are false. A holdout of as many rows, which the search never saw, gives honest ones.
"""

from functools import partial
from typing import Any

import numpy as np

import simlab
from simlab import lesson, plot
from simlab.lesson import Control, Exercise, Guess, Step, count, option, percent

TOPIC, ORDER, REPS = lesson.Topic.THE_MODEL, 7, 4000
NOTE = lesson.Note(
    "A model with a high R² and small p-values has found something, however it was chosen.",
    "Every predictor here is a random number. One in 20 passes the test by luck, and the search "
    "keeps just those, so its p-values are small because they were chosen for being small. The "
    "printout does not say how many were tried. Ask the class to demand that number, and new data.",
)
SEARCH, HOLDOUT = "search", "holdout"
COLORS = {SEARCH: plot.RED, HOLDOUT: plot.BLUE}
MOST, ALPHA = 10, 0.05  # the largest model allowed; the level of the reported tests
FARES, EDGES = ("worse than", "about as well as", "better than"), (-0.005, 0.1)  # by R²


class Parameters(lesson.Parameters):
    n: int = option(50, "Rows to search, and to hold out.", label="Pupils", low=20, high=300)
    candidates: tuple[int, ...] = option(
        (1, 10, 25, 50, 100), "Noise predictors on offer.", label="Predictors", low=1, high=200
    )
    enter: float = option(0.05, "The p-value to enter.", label="Threshold", low=0.001, high=0.5)


View = lesson.View[Parameters, simlab.Results]


def select_forward(y: Any, x: Any, enter: float) -> tuple[Any, Any]:
    """Return each replication's candidates in their order of entry, and how many of them enter."""
    (batch, n, k), each = x.shape, np.arange(len(x))
    x, resid = x - x.mean(axis=1, keepdims=True), y - y.mean(axis=1, keepdims=True)
    unused = np.einsum("bik,bik->bk", x, x)  # each sum of squares, outside the model so far
    products, residual_ss = np.einsum("bik,bi->bk", x, resid), (resid**2).sum(axis=1)
    order, size = np.zeros((batch, min(k, MOST)), int), np.zeros(batch, int)
    overlaps: list[Any] = []  # of the candidates with each direction added: a Cholesky factor
    for step in range(order.shape[1]):
        order[:, step] = best = (products**2 / unused).argmax(axis=1)
        length, df = np.sqrt(unused[each, best]), n - step - 2
        gain = products[each, best] / length
        residual_ss = residual_ss - gain**2
        size += (size == step) & (simlab.Estimate(gain, np.sqrt(residual_ss / df), df=df).p < enter)
        if size.max() <= step:
            break
        overlap = np.einsum("bik,bi->bk", x, x[each, :, best])
        overlap -= sum(earlier * earlier[each, best, None] for earlier in overlaps)
        overlaps.append(overlap / length[:, None])
        products, unused = products - overlaps[-1] * gain[:, None], unused - overlaps[-1] ** 2
        unused[each, best] = np.inf  # so that it is never chosen again
    return order, size


def assess(y: Any, x: Any) -> dict[str, tuple[Any, Any, Any, Any]]:
    """Return each half's y, the first half's predictions of it, their R², and its own p-values."""
    ys, xs, halves = np.split(y, 2, axis=-1), np.split(x, 2, axis=-2), {}
    fits = [simlab.ols(*half, residuals=False) for half in zip(ys, xs, strict=True)]
    coef, mean = fits[0].coef, ys[0].mean(axis=-1, keepdims=True)
    for half, actual, rows, fit in zip((SEARCH, HOLDOUT), ys, xs, fits, strict=True):
        predicted = coef[..., :1] + np.einsum("...ik,...k->...i", rows, coef[..., 1:])
        r2 = 1 - ((actual - predicted) ** 2).sum(axis=-1) / ((actual - mean) ** 2).sum(axis=-1)
        halves[half] = actual, predicted, r2, fit.p()[..., 1:]
    return halves


def design(p: Parameters, candidates: int) -> simlab.Design:
    """Return two classes of pupils, whose marks owe nothing to any of the candidates."""
    marks = simlab.LinearModel([60] + [0] * candidates, errors=simlab.Gaussian(sd=10))
    return simlab.Design(marks, 2 * p.n, methods=(), terms=["intercept"])


def compute(p: Parameters, simulate: lesson.Simulate) -> simlab.Results:
    def search_and_test(sample: Any) -> dict[Any, Any]:
        y, x = sample
        order, size = select_forward(y[:, : p.n], x[:, : p.n], p.enter)
        x = np.take_along_axis(x, order[:, None], axis=2)
        out = {(SEARCH, "finds_a_model"): size > 0, (SEARCH, "predictors"): size}
        for half in SEARCH, HOLDOUT:  # an empty model explains nothing, and has no slopes to test
            out[half, "r2"], out[half, "significant"] = 0.0 * size, np.nan * size
        for entered in np.unique(size[size > 0]):
            alike = size == entered
            for half, (*_, r2, p_values) in assess(y[alike], x[alike, :, :entered]).items():
                out[half, "r2"][alike] = r2
                out[half, "significant"][alike] = (p_values < ALPHA).mean(axis=1)
        return out | {"r2": simlab.Keep(np.c_[out[SEARCH, "r2"], out[HOLDOUT, "r2"]], 2000)}

    def exact(candidates: int) -> dict[tuple[str, str], float]:
        # Given y, the candidates' p-values at the first step are independent and uniform.
        found = 1 - (1 - p.enter) ** candidates
        return {(SEARCH, "finds_a_model"): found, (HOLDOUT, "significant"): ALPHA}

    return simulate(
        lambda candidates: design(p, candidates).replace(score=search_and_test),
        {"candidates": p.candidates},
        theory=exact,
    )


def explain(p: Parameters, results: simlab.Results) -> lesson.Message:
    value = partial(results.value, candidates=max(p.candidates))
    offer = f"Offered {count(max(p.candidates), 'pure-noise predictor')}, stepwise selection"
    notes = [f"At most {MOST} enter; if none does, r2 is 0. significant: slopes with p < {ALPHA}."]
    if not (finds := value(SEARCH, "finds_a_model")):
        title = f"{offer} found no model in this run"
        return lesson.Message(title, f"{title}. Raise --reps to see how often it does.", notes)
    claimed, honest = (percent(value(half, "r2")) for half in (SEARCH, HOLDOUT))
    title = f"{offer} reports an average R² of {claimed}; on new data it is {honest}"
    return lesson.Message(
        title,
        f"{title}. It finds a model in {finds:.1%} of samples. Of a model's slopes, "
        f"{value(SEARCH, 'significant'):.0%} have p < 0.05, against "
        f"{value(HOLDOUT, 'significant'):.0%} when it is refitted to new data.",
        notes,
    )


def pupils(view: View) -> tuple[Any, Any]:
    marks, x = design(view.p, max(view.p.candidates)).samples(view.seed, 1)
    return marks, x[..., : view.value]


def one_by_one(axes: plot.Axes, view: View) -> str:
    (marks,), (x,) = (values[:, : view.p.n] for values in pupils(view))
    r = np.corrcoef(marks, x.T)[0, 1:]
    lucky = simlab.Estimate(r, np.sqrt((1 - r**2) / (len(x) - 2)), df=len(x) - 2).p < ALPHA
    place, colors = np.arange(1, len(r) + 1), np.where(lucky, plot.RED, plot.PALE)
    axes.vlines(place, 0, r, color=colors, linewidth=1.5)
    axes.scatter(place, r, c=colors, s=np.where(lucky, 60, 20), zorder=2)
    axes.set(xlim=(0, max(view.p.candidates) + 1), ylim=np.array([-4, 4]) / len(x) ** 0.5)
    plot.benchmark(axes, y=0)
    axes.set(xlabel="Predictors: all just random numbers", ylabel="Correlation with exam marks")
    axes.set_title(f"Significant by pure luck: {lucky.sum()} of {len(r)}")
    return f"{len(x)} pupils each have a mark, and {count(len(r), 'random number')} to predict it."


def search(view: View) -> dict[str, tuple[Any, Any, Any, Any]]:
    marks, x = pupils(view)
    (order,), (size,) = select_forward(marks[:, : view.p.n], x[:, : view.p.n], view.p.enter)
    return assess(marks[0], x[0][:, order[:size]])


def model(half: str, axes: plot.Axes, view: View) -> str:
    marks, predicted, r2, p_values = search(view)[half]
    plot.predictions(axes, predicted, marks, (20, 100), COLORS[half], "mark")
    claim = f"The best {len(p_values)} of {view.value} random numbers “explain” {percent(r2)}"
    nothing = f"Of {count(view.value, 'predictor')}, none gets in: the model is just the average"
    claim = claim if len(p_values) else nothing
    test = f"On new pupils, the best model from {count(view.value, 'predictor')} does"
    test += f" {FARES[np.digitize(r2, EDGES)]} guessing the average"
    axes.set_title(claim if half == SEARCH else test)
    passed = f" Predictors with p < {ALPHA} here: {np.sum(p_values < ALPHA)} of {len(p_values)}."
    score = f"R² is {percent(r2)}, where always guessing the average scores 0%."
    return score + passed * bool(len(p_values))


def searches(axes: plot.Axes, view: View) -> str:
    r2 = view.found.kept("r2", candidates=max(view.p.candidates))[: view.value]
    plot.pile(axes, r2.ravel(), (-3, 1), [*COLORS.values()] * len(r2), columns=50, newest=False)
    plot.benchmark(axes, x=0)
    axes.vlines(means := r2.mean(axis=0), 0, 0.7 * axes.get_ylim()[1], plot.INK, linewidth=1.5)
    plot.key(axes, {"same pupils": plot.RED, "new pupils": plot.BLUE, "lines: averages": plot.INK})
    plot.percent_axis(axes, "x")
    axes.set_xlabel("Prediction score, R² (0 = guessing the average)")
    axes.set_title(f"On new pupils, models do {FARES[np.digitize(means[1], EDGES)]} guessing")
    same, new = map(percent, means)
    return f"Each search is in a new school. R² averages {same} there, and {new} on new pupils."


def chances(*views: View) -> str:
    shares = (
        f"{row['value']:.0%} with {view.p.n} pupils and {row['condition']['candidates']} predictors"
        for view in views
        for row in view.found.select(SEARCH, "finds_a_model")
    )
    return f"Searches that find a model: {'; '.join(shares)}."


OFFER = Control("candidates", lambda p: sorted(p.candidates), start=lambda p: max(p.candidates))
FIT = Guess(
    "The computer builds a model, adding the best predictor each time. What R² does it reach?",
    lambda view: search(view)[SEARCH][2],
    "Among so many, some predictor always happens to match the noise that is left.",
    between=(0, 1), unit="%",
)  # fmt: skip
NEW = Guess(
    "The model now predicts the marks of a new class. How does it do?",
    lambda view: 2 - int(np.digitize(search(view)[HOLDOUT][2], EDGES)),
    "It learnt the first class's luck, so for anyone else it adds noise to the average.",
    choices=["Still fairly well", "Like guessing the average", "Worse than guessing the average"],
)
STEPS = [
    Step("Random numbers and marks", one_by_one, OFFER, summary=True, resample=True),
    Step("The computer chooses", partial(model, SEARCH), OFFER, FIT, summary=True),
    Step("A new class", partial(model, HOLDOUT), OFFER, NEW, summary=True),
    Step("Search after search", searches, lesson.pile_up("Searches", 2000), summary=True),
]
FEW, LARGE = {"candidates": "10,14,20"}, [{"n": n, "candidates": 25} for n in (50, 200)]
EXERCISES = [
    Exercise("How many predictors give an even chance of finding a model?", chances, FEW),
    Exercise("Do 200 pupils, not 50, protect a search of 25 predictors?", chances, *LARGE),
]
