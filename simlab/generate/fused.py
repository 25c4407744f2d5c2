"""Draw and fit in one kernel, without ever holding a batch of samples."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from simlab import watching
from simlab.checks import between, whole
from simlab.generate.generator import MAX_VALUES, Generator
from simlab.generate.processes import Gaussian
from simlab.kernels import least_squares, pipeline
from simlab.kernels.jit import Array
from simlab.kernels.lanes import WIDTH
from simlab.kernels.memory import empty, scratch

_CODES = {f"HC{kind}": kind for kind in range(5)} | {"NW": pipeline.NEWEY_WEST}
_LARGEST_DESIGN = 50_000  # cells; a tile of larger ones would not stay in the cache either


def applies(n: int, p: int, methods: Mapping[str, int]) -> bool:
    unseen = watching.data_sets() is None
    return unseen and n * p <= _LARGEST_DESIGN and methods.keys() <= {"classical", *_CODES}


def draw_and_fit(
    rng: Generator, n: int, truth: Sequence[float], x: Gaussian, errors: Gaussian, gamma: float,
    term: int, methods: Mapping[str, int], durbin_watson: bool,
) -> tuple[Array, dict[str, Array], Array | None]:  # fmt: skip
    """Return a coefficient, its standard errors by method, and the Durbin-Watson statistic.

    `methods` gives each method's number of lags.
    """
    p, lanes = len(truth), -(-rng.batch // WIDTH) * WIDTH
    robust = [method for method in methods if method != "classical"]
    wanted = [_CODES[method] for method in robust] + [pipeline.DURBIN_WATSON] * durbin_watson
    coef, unit_se, summary, sums = (empty(lanes, width) for width in (p, p, 4, len(wanted)))
    pipeline.draw_and_fit(
        rng.next_key(n * (p - 1)), rng.next_key(n), rng.start, np.array([x.steps, errors.steps]),
        np.asarray(truth, float), gamma, term, np.array(wanted, np.int64),
        np.broadcast_to([[n**-0.5], [1 / n]], (2, n)), np.array([p / n]),
        empty(WIDTH, n, 2 * p), least_squares.table(p), scratch(1, methods.get("NW", 0) + 1),
        empty(WIDTH, p, p), coef, unit_se, summary, sums,
    )  # fmt: skip
    rng.stored += 2 * p
    used = slice(rng.batch)
    sigma = summary[used, least_squares.RESIDUAL_NORM] / (n - p) ** 0.5
    se = {"classical": sigma * unit_se[used, term], **dict(zip(robust, sums[used].T, strict=False))}
    return (
        coef[used, term],
        {it: se[it] for it in methods},
        sums[used, -1] if durbin_watson else None,
    )


class ScoreSummary(NamedTuple):
    """One value of each for every replication. An empty group's means are NaN."""

    slope: Array  # of the second score on the first
    r2: Array
    sd_first: Array
    sd_second: Array
    bottom_first: Array
    top_first: Array
    bottom_second: Array
    top_second: Array


def summarise_scores(
    rng: Generator, n: int, *, skill_sd: float, luck_sd: float, cut: float
) -> ScoreSummary:
    """Summarise `skill_plus_luck(rng, n)`. First scores beyond ±`cut` make the two groups."""
    n, lanes = whole("n", n, 2, MAX_VALUES), min(rng.batch, WIDTH)
    sds = (between(*it, -1e-300, 1e150) for it in (("skill_sd", skill_sd), ("luck_sd", luck_sd)))
    coef, unit_se, summary, means = (empty(rng.batch, width) for width in (2, 2, 4, 4))
    pipeline.score_twice(
        rng.next_key(n), rng.next_key(n), rng.next_key(n), rng.start, next(sds), next(sds), cut,
        empty(lanes, n, 3), least_squares.table(2), empty(lanes, 2, 2),
        coef, unit_se, summary, means,
    )  # fmt: skip
    explained = summary[:, least_squares.EXPLAINED_NORM]
    total, root = np.hypot(explained, summary[:, least_squares.RESIDUAL_NORM]), (n - 1) ** 0.5
    return ScoreSummary(
        coef[:, 1], (explained / total) ** 2, 1 / (unit_se[:, 1] * root), total / root, *means.T
    )
