"""Can a model full of significant predictors be pure noise?

The response and every candidate predictor are independent normals, so each true slope is zero.
Forward selection adds the candidate with the smallest p-value until none is below the threshold.
The usual output then treats the winners as if they had been chosen in advance, so its R², p-values
and intervals are false. A holdout of as many rows, which the search never saw, gives honest ones.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import simlab
from simlab import lesson, plot
from simlab.lesson import option

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOPIC, ORDER = lesson.Topic.THE_MODEL, 7
EXERCISES = (
    "How many candidates give a better than even chance of finding a model? Check with "
    "`--candidates 5,10,15,20`.",
    "Does more data cure it? With `--n 300`, see what happens to R², and to the significant share.",
)
REPS = 4000
SEARCH, HOLDOUT = "search", "holdout"
LOOKS = {SEARCH: {"color": plot.RED, "marker": "o"}, HOLDOUT: {"color": plot.BLUE, "marker": "s"}}
MOST, ALPHA = 10, 0.05  # the largest model allowed; the level of the reported tests


class Parameters(lesson.Parameters):
    n: int = option(50, "Rows to search in; the holdout has as many.", low=20, high=300)
    candidates: tuple[int, ...] = option(
        (1, 10, 25, 50, 100), "Noise predictors to choose from.", low=1, high=200
    )
    enter: float = option(0.05, "A predictor enters below this p-value.", low=0.001, high=0.5)


class Example(NamedTuple):
    """One search, seen in its own rows or in the holdout."""

    y: Any
    predicted: Any
    r2: float
    fit: simlab.Fit


class Findings(NamedTuple):
    results: simlab.Results
    chosen: Any  # by the first search, among the most candidates
    examples: dict[str, Example]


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


def assess(y: Any, x: Any) -> dict[str, Example]:
    """Fit the first half of the rows. Predict both halves from that, and refit the second."""
    (own_y, new_y), (own_x, new_x) = np.split(y, 2, axis=-1), np.split(x, 2, axis=-2)
    fit, mean = simlab.ols(own_y, own_x, residuals=False), own_y.mean(axis=-1, keepdims=True)

    def example(y: Any, x: Any, refit: simlab.Fit) -> Example:
        predicted = fit.coef[..., :1] + np.einsum("...ik,...k->...i", x, fit.coef[..., 1:])
        r2 = 1 - ((y - predicted) ** 2).sum(axis=-1) / ((y - mean) ** 2).sum(axis=-1)
        return Example(y, predicted, r2, refit)

    return {
        SEARCH: example(own_y, own_x, fit),
        HOLDOUT: example(new_y, new_x, simlab.ols(new_y, new_x, residuals=False)),
    }


def compute(p: Parameters, simulate: lesson.Simulate) -> Findings:
    def search(rng: simlab.Generator, candidates: int) -> tuple[Any, Any, Any, Any]:
        y, x = rng.normal(2 * p.n), rng.normal((2 * p.n, candidates))
        order, size = select_forward(y[:, : p.n], x[:, : p.n], p.enter)
        return y, np.take_along_axis(x, order[:, None], axis=2), order, size

    def trial(rng: simlab.Generator, candidates: int) -> dict[Any, Any]:
        y, x, _, size = search(rng, candidates)
        out = {(SEARCH, "finds_a_model"): size > 0, (SEARCH, "predictors"): size}
        for method in LOOKS:  # an empty model explains nothing, and has no slopes to test
            out[method, "r2"] = np.zeros(rng.batch)
            out[method, "significant"] = np.full(rng.batch, np.nan)
        for count in np.unique(size[size > 0]):
            alike = size == count
            for method, seen in assess(y[alike], x[alike, :, :count]).items():
                out[method, "r2"][alike] = seen.r2
                out[method, "significant"][alike] = (seen.fit.p()[:, 1:] < ALPHA).mean(axis=1)
        return out

    def exact(candidates: int) -> dict[tuple[str, str], float]:
        # Given y, the candidates' p-values at the first step are independent and uniform.
        found = 1 - (1 - p.enter) ** candidates
        return {(SEARCH, "finds_a_model"): found, (HOLDOUT, "significant"): ALPHA}

    results = simulate(trial, {"candidates": p.candidates}, theory=exact)
    y, x, order, (size,) = search(simlab.Generator(results.seed), max(p.candidates))
    return Findings(results, order[0, :size], assess(y[0], x[0, :, :size]))


def explain(p: Parameters, found: Findings) -> lesson.Message:
    most = max(p.candidates)

    def value(method: str, measure: str) -> float:
        return found.results.value(method, measure, candidates=most)

    offer = f"Offered {most} pure-noise predictor{'s' * (most > 1)}, stepwise selection"
    claimed, honest = (lesson.number(value(method, "r2")) for method in LOOKS)
    notes = [
        f"At most {MOST} predictors enter. r2: the share of squared error saved against predicting "
        "the search rows' mean, 0 for an empty model. significant: a model's share of slopes with "
        "p < 0.05."
    ]
    if value(SEARCH, "finds_a_model") == 0:
        title = f"{offer} found no model in this run"
        return lesson.Message(title, f"{title}. Raise --reps to see how often it does.", notes)
    false, fair = (lesson.percent(value(method, "significant")) for method in LOOKS)
    return lesson.Message(
        f"{offer} reports an average R² of {claimed}, with {false} of its slopes significant; on "
        f"a holdout, R² is {honest}",
        f"{offer} finds a model in {lesson.percent(value(SEARCH, 'finds_a_model'), 1)} of samples. "
        f"Of a model's slopes, {false} have p < 0.05 and a 95% interval that misses the true zero, "
        f"against {fair} when it is refitted on the holdout. R² averages {claimed} in the rows "
        f"searched, and {honest} when predicting the holdout.",
        notes,
    )


def draw(p: Parameters, found: Findings, slide: plot.Slide) -> None:
    key = (
        f"Left and middle: one search, which keeps at most {MOST}. Bars are 95% intervals; with "
        "p < 0.05 they miss the truth. Dashed: the truth (no relationship), and the promised 5%. "
        "Where R² is below 0, the mean predicts better than the model. Whiskers: ±1.96 Monte "
        "Carlo SEs."
    )
    own, new, slopes, r2, significant = slide.panels(
        "ACD;BCE", widths=(0.95, 1.25, 1), right=0.8, key=key
    )
    new.sharex(own)
    new.sharey(own)
    for axes, (method, seen) in zip((own, new), found.examples.items(), strict=True):
        color = LOOKS[method]["color"]
        plot.sample(axes, seen.predicted, seen.y, color, s=22)
        axes.update_datalim([(-1, 0), (1, 0)])  # an empty model predicts one value
        plot.benchmark(axes, y=0)
        axes.set(xlabel="Predicted", ylabel="Actual")
        axes.set_title(f"{method.capitalize()} rows: R² {lesson.number(seen.r2)}", color=color)
    _draw_slopes(slopes, found)

    r2.set(ylabel="Average R²", title="Over all searches")
    significant.set(ylim=(0, 1.08), ylabel="With p < 0.05", title="Slopes that look real")
    plot.percent_axis(significant)
    for axes, measure, truth in (r2, "r2", 0), (significant, "significant", ALPHA):
        plot.benchmark(axes, y=truth)
        plot.curves(axes, found.results.select(None, measure), "candidates", looks=LOOKS)
        axes.set_xlabel("Candidate predictors")


def _draw_slopes(axes: Axes, found: Findings) -> None:
    count, reach = len(found.chosen), 0.1
    for offset, (method, seen) in zip((-0.17, 0.17), found.examples.items(), strict=True):
        for row in range(count):
            slope, look = seen.fit.estimate(row + 1), LOOKS[method]
            axes.hlines(row + offset, slope.low, slope.high, color=look["color"])
            axes.plot(slope.value, row + offset, color=look["color"], marker=look["marker"])
            reach = max(reach, -float(slope.low), float(slope.high))
            p_value = "p < 0.001" if slope.p < 0.001 else f"p = {slope.p:.3f}"
            place = {"xycoords": axes.get_yaxis_transform(), "size": 12}
            plot.label(axes, p_value, 1, row + offset, look["color"], at=(-1, 0), **place)
    plot.benchmark(axes, x=0)
    axes.set_yticks(range(count), [f"x{column + 1}" for column in found.chosen])
    axes.set(xlim=(-1.1 * reach, 2.1 * reach), ylim=(max(count, 1) - 0.5, -0.5), xlabel="Slope")
    axes.set_title("Slopes: search, then holdout" if count else "This search chose nothing")
