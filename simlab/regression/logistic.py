"""Logistic regression by iteratively reweighted least squares, for one data set or a batch."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from simlab.checks import SimlabError
from simlab.kernels.cores import cut, in_parts, split
from simlab.kernels.jit import Array
from simlab.kernels.lanes import WIDTH
from simlab.kernels.memory import empty
from simlab.methods import Method, find
from simlab.regression.estimate import Estimate
from simlab.regression.fit import Fit
from simlab.regression.linearised import LinearisedFit
from simlab.regression.problem import Columns, Problem, read_problem
from simlab.regression.solvers import solve

MOST_STEPS = 60
_SETTLED = 2e-4  # in the log odds. The error that such a step leaves is about its square.
_SAFE = 1.75  # a step that moves no log odds further is sure to raise the likelihood
_USUAL_STEPS = 6  # after which separation is worth looking for


def logit(y: ArrayLike, x: Columns, intercept: bool = True) -> "LogitFit":
    """Fit P(y = 1) = 1 / (1 + exp(-x·b)) by maximum likelihood.

    Newton's method takes the steps, each a weighted least squares fit (McCullagh and Nelder 1989,
    section 4.4), halved if it overshoots. Where a line separates the ones from the zeros, ties
    allowed, no maximum exists (Albert and Anderson 1984). That fails a replication, and is an error
    for one data set.

    Args:
        y: Zeros and ones, (..., n).
        x: The regressors, in any of the forms that `ols` takes.
        intercept: Whether to fit one.

    Returns:
        The fit, whose coefficients are in log odds.

    Example:
        >>> logit([0, 0, 1, 0, 1, 1], {"dose": [1, 2, 3, 4, 5, 6]}).coef.round(2).tolist()
        [-4.25, 1.21]
    """
    return LogitFit(read_problem(y, x, intercept, None))


class LogitFit(LinearisedFit):
    """What `logit` returns. Its intervals are Wald's, and normal unless the method has its own df.

    Attributes:
        separated: Which replications have no maximum.
    """

    @np.errstate(all="ignore")
    def __init__(self, problem: Problem) -> None:
        batch, n = problem.y.shape
        z, weights = empty(batch, n), empty(batch, n)
        # Newton's first step from zero is least squares, on twice the signs.
        signs = _signs(problem.y)
        start = solve(problem._replace(y=signs, residuals=False))
        coef = 2 * start.coef
        separated = np.zeros(batch, bool)

        @np.errstate(all="ignore")
        def climb(part: slice) -> None:
            some = problem._replace(y=signs[part], x=cut(part, problem.x))
            log_odds, separated[part] = _maximise(some, coef[part])
            z[part], weights[part] = _linearise(some.y, log_odds)

        in_parts(climb, split(batch, n * len(problem.names), WIDTH))
        causes = {
            "rank-deficient design": start.rank_deficient,
            "separation": separated,
            "no convergence": np.isnan(z[:, 0]) & np.isfinite(coef[:, 0]) & ~separated,
        }
        if not problem.shape and np.isnan(z[0, 0]):
            raise SimlabError(
                "The regressors separate the ones from the zeros, so a coefficient would be "
                "infinite. Drop the regressor that predicts y perfectly, or add rows."
                if separated[0]
                else "The logistic fit did not converge. Look for extreme values of x."
            )
        fit = Fit(problem._replace(y=z, weights=weights, shared=not problem.shape))
        super().__init__(fit, {key: flags.reshape(problem.shape) for key, flags in causes.items()})
        self.separated = self.causes["separation"]

    def estimate(
        self,
        term: int | str,
        truth: ArrayLike | None = None,
        se: str | Method = "classical",
        level: float = 0.95,
        **options: Any,
    ) -> Estimate:
        """Return one coefficient with its standard error, interval and test, as `Fit.estimate`."""
        method = find(se, **options)
        if method.df is None and type(method).degrees_of_freedom is Method.degrees_of_freedom:
            method = method.using(df=math.inf)
        found = super().estimate(term, truth, method, level)
        # The model fixes the variance, which least squares would estimate.
        return found if method.uses_residuals else replace(found, se=found.se / self._fit.sigma)

    def predict(self, x: Columns) -> Array:
        """Return the probability that y is 1 at each row of `x`, (..., rows)."""
        return np.asarray(special.expit(self._fit.predict(x).value))


def _signs(y: Array) -> Array:
    signs = np.multiply(y, 2, order="F")
    signs -= 1
    if not ((y == 0) | (y == 1) | np.isnan(y)).all():
        raise SimlabError("y has values besides 0 and 1. Code it so, as in y > 50.")
    return signs


def _linearise(signs: Array, log_odds: Array, rough: bool = False) -> tuple[Array, Array]:
    """Return the working response and its weights p(1 - p), in a form in which nothing cancels."""
    against = np.multiply(signs, log_odds)
    np.negative(against, out=against)
    # The odds against what happened. Single precision is several times as fast, and ends at e⁸⁸.
    np.exp(np.minimum(against, 80, dtype=np.float32) if rough else against, out=against)
    total = against + 1
    z = signs * total
    z += log_odds
    total *= total
    return z, np.divide(against, total, out=against)


def _log_odds(problem: Problem, coef: Array) -> Array:
    total = empty(*problem.y.shape)
    x = np.broadcast_to(problem.x, (len(coef), *problem.x.shape[1:]))
    np.einsum("bij,bj->bi", x, coef[:, problem.intercept :], out=total)
    if problem.intercept:
        total += coef[:, :1]
    return total


def _maximise(problem: Problem, coef: Array) -> tuple[Array, NDArray[np.bool_]]:
    """Return the fitted log odds for y = ±1, NaN if there are none, and which are separated.

    Each replication stops by itself, so that none depends on its batch.
    """
    log_odds, batch = _log_odds(problem, coef), len(coef)
    found, separated = np.full_like(log_odds, np.nan), np.zeros(batch, bool)
    going = np.arange(batch)
    for steps in range(MOST_STEPS):
        z, weights = _linearise(problem.y, log_odds, rough=steps < _USUAL_STEPS - 1)
        step = problem._replace(y=z, weights=weights, shape=(len(z),), shared=False)
        moved = _log_odds(problem, solve(step._replace(residuals=False)).coef)
        change = np.subtract(moved, log_odds, out=log_odds)
        size, log_odds = np.maximum(change.max(axis=1), -change.min(axis=1)), moved
        if (bold := size > _SAFE).any():
            log_odds[bold] = _shortened(problem.y[bold], log_odds[bold], change[bold])
        settled, more = size < _SETTLED, size >= _SETTLED
        if steps >= _USUAL_STEPS:  # a step that fits no row worse can be repeated for ever
            separated[going] = more & ((problem.y * change).min(axis=1) > -1e-7 * size)
            more &= ~separated[going]
        if not more.all():
            found.T[:, going[settled]] = _rows(log_odds, settled).T
            if not more.any():
                break
            x = _rows(problem.x, more) if len(problem.x) > 1 else problem.x
            problem = problem._replace(y=_rows(problem.y, more), x=x)
            going, log_odds = going[more], _rows(log_odds, more)
    return found, separated


def _shortened(signs: Array, moved: Array, change: Array) -> Array:
    """Halve each step to `moved`, for as long as it lowers the likelihood."""
    before = special.log_expit(signs * (moved - change)).sum(axis=1)
    for _ in range(MOST_STEPS):
        if not (worse := special.log_expit(signs * moved).sum(axis=1) < before).any():
            break
        change[worse] /= 2
        moved[worse] -= change[worse]
    return moved


def _rows(batch: Array, chosen: NDArray[np.bool_]) -> Array:
    """Select replications, and keep them side by side."""
    return batch.T.compress(chosen, axis=-1).T
