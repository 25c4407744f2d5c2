"""Draw and fit in one kernel, without ever holding a batch of samples."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from simlab import watching
from simlab.checks import between, whole
from simlab.generate.generator import Generator
from simlab.generate.processes import Gaussian
from simlab.kernels import least_squares, pipeline, residuals
from simlab.kernels.jit import Array
from simlab.kernels.lanes import WIDTH
from simlab.kernels.least_squares import SUMMARY
from simlab.kernels.memory import empty, scratch

_CODES = {f"HC{kind}": kind for kind in range(5)} | {"NW": pipeline.NEWEY_WEST}
_LARGEST_DESIGN = 50_000  # cells; a tile of larger ones would not stay in the cache either
_MOST_PLAYERS = 10**6  # a tile of them takes half a gigabyte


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
    p, robust = len(truth), [method for method in methods if method != "classical"]
    wanted = [_CODES[method] for method in robust] + [pipeline.DURBIN_WATSON] * durbin_watson
    coef, unit_se, summary, sums = (
        empty(rng.batch, width) for width in (p, p, SUMMARY, len(wanted))
    )
    pipeline.draw_and_fit(
        rng.next_key(n * (p - 1)), rng.next_key(n), rng.start, np.array([x.steps, errors.steps]),
        np.asarray(truth, float), gamma, np.array([term]), np.array(wanted, np.int64),
        methods.get("NW", 0), np.array([p / n]), np.ones(1), residuals.new_room(1, p),
        empty(WIDTH, n), *_workspace(n, p), coef, unit_se, summary, sums,
    )  # fmt: skip
    rng.stored += 2 * p
    norm, _, unit, _ = summary.T
    found = {"classical": norm / (n - p) ** 0.5}
    found |= {method: sums[:, column] * unit for column, method in enumerate(robust)}
    se = {method: found[method] * unit_se[:, term] for method in methods}
    return coef[:, term], se, sums[:, -1] if durbin_watson else None


def _workspace(n: int, p: int) -> tuple[Array, Array, Array, Array]:
    """Return one tile's sample, as packs and as an ordinary batch, and the room to fit it in."""
    tiles = scratch(1, n, p)
    return tiles, tiles[0].transpose(2, 0, 1), least_squares.new_table(p - 1), empty(WIDTH, p, p)


class ScoreSummary(NamedTuple):
    """One value of each for every replication. An empty group's means are NaN."""

    slope: Array  # of the second score on the first
    r2: Array
    sd_first: Array
    sd_second: Array
    bottom_first: Array
    bottom_second: Array
    top_first: Array
    top_second: Array


def summarise_scores(
    rng: Generator, n: int, *, skill_sd: float, luck_sd: float, cut: float
) -> ScoreSummary:
    """Summarise `skill_plus_luck(rng, n)`. First scores beyond ±`cut` make the two groups."""
    n = whole("n", n, 2, _MOST_PLAYERS)
    skill_sd = between("skill_sd", skill_sd, -1e-300, 1e150)
    luck_sd = between("luck_sd", luck_sd, -1e-300, 1e150)
    coef, unit_se, summary, means = (empty(rng.batch, width) for width in (2, 2, SUMMARY, 4))
    pipeline.score_twice(
        rng.next_key(n), rng.next_key(n), rng.next_key(n), rng.start, skill_sd, luck_sd, cut,
        *_workspace(n, 2), coef, unit_se, summary, means,
    )  # fmt: skip
    explained = summary[:, least_squares.EXPLAINED_NORM]
    total, root = np.hypot(explained, summary[:, least_squares.RESIDUAL_NORM]), (n - 1) ** 0.5
    return ScoreSummary(
        coef[:, 1], (explained / total) ** 2, 1 / (unit_se[:, 1] * root), total / root, *means.T
    )
