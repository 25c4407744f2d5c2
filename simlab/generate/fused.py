"""Draw and fit in one kernel, without ever holding a batch of samples."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from simlab import watching
from simlab.checks import between, whole
from simlab.generate.distributions.common import Gaussian
from simlab.generate.generator import Generator
from simlab.kernels import least_squares, pipeline, residuals
from simlab.kernels.jit import Array
from simlab.kernels.lanes import WIDTH
from simlab.kernels.least_squares import SUMMARY
from simlab.kernels.memory import empty, scratch
from simlab.methods import METHODS, Method
from simlab.regression.estimate import Estimate

if TYPE_CHECKING:
    from simlab.generate.design import Design

_CODES = {f"HC{kind}": kind for kind in range(5)} | {"NW": pipeline.NEWEY_WEST}
_LARGEST_DESIGN = 50_000  # cells; a tile of larger ones would not stay in the cache either
_MOST_PLAYERS = 10**6  # a tile of them takes half a gigabyte


def applies(design: "Design") -> bool:
    """Say whether `run` can do all that a design asks for."""
    model, x, methods = design.model, design.model.x, design.labelled.values()
    drawn_in_one_call = not (x.fixed or x.correlation is not None or (x.one_by_one and x.names[1:]))
    return (
        drawn_in_one_call
        and all(map(_is_plain_gaussian, [model.errors, *x.processes]))
        and model.plain
        and design.fitted == list(model.truth)
        and design.weights is None
        and design.n * len(design.fitted) <= _LARGEST_DESIGN
        and all(map(_is_compiled, methods))
        and len({getattr(method, "lags", None) for method in methods if method.name == "NW"}) < 2
        and {*design.wanted} <= {"estimates", "rng", "coef", "r2", "durbin_watson"}
        and watching.data_sets() is None
    )


def _is_plain_gaussian(process: Any) -> bool:
    return type(process) is Gaussian and not (process.mean or process.icc or process.panel)


def _is_compiled(method: Method) -> bool:
    # By type, since a subclass inherits its name and may compute something else.
    known = any(type(method) is type(METHODS[name]) for name in ("classical", *_CODES))
    return known and getattr(method, "times", None) is None


def run(design: "Design", rng: Generator) -> tuple[dict[str, Estimate], dict[str, Any]]:
    """Return a batch's estimates, and the statistics of its fit that `score` may ask for."""
    model, n, p, term = design.model, design.n, len(design.fitted), design.term
    methods = {method.name: method for method in design.labelled.values()}
    robust = [name for name in methods if name != "classical"]
    wanted = [_CODES[name] for name in robust]
    wanted += [pipeline.DURBIN_WATSON] * ("durbin_watson" in design.wanted)
    lags = methods["NW"].settings(n)["lags"] if "NW" in methods else 0
    x_key, error_key = rng.next_key(n * (p - 1)), rng.next_key(n)
    if model.x.one_by_one:  # in the order of `LinearModel.draw`
        x_key, error_key = error_key, x_key
    steps = np.array([process.steps for process in (model.x.processes[0], model.errors)])
    coef, unit_se, summary, sums = (
        empty(rng.batch, width) for width in (p, p, SUMMARY, len(wanted))
    )
    pipeline.draw_and_fit(
        x_key, error_key, rng.start, steps,
        np.array([*model.truth.values()], float), model.gamma, np.array([term]),
        np.array(wanted, np.int64), lags, np.array([p / n]), np.ones(1), residuals.new_room(1, p),
        empty(WIDTH, n), *_workspace(n, p), coef, unit_se, summary, sums,
    )  # fmt: skip
    rng.stored += 2 * p
    norm, explained, unit, _ = summary.T
    scales = {"classical": norm / (n - p) ** 0.5}
    scales |= {name: sums[:, column] * unit for column, name in enumerate(robust)}
    estimates = {
        label: Estimate(
            coef[:, term], scales[method.name] * unit_se[:, term], design.truth,
            method.df or n - p, design.level,
        )
        for label, method in design.labelled.items()
    }  # fmt: skip
    found = {"coef": coef, "durbin_watson": sums[:, -1] if wanted else None}
    if "r2" in design.wanted:
        found["r2"] = 1 / (1 + (norm / explained) ** 2)
    return estimates, found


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
    """Summarise `skill_plus_luck(rng, n)`. First scores beyond ±`cut` make the two groups.

    Args:
        rng, n: The generator, and the players in each replication.
        skill_sd, luck_sd: As in `skill_plus_luck`.

    Returns:
        Each replication's slope of second scores on first, and its groups' means.

    Example:
        >>> summarise_scores(Generator(1, batch=4), 500, skill_sd=1, luck_sd=1, cut=2).slope.shape
        (4,)
    """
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
