"""Solve a batch in which every replication has a design of its own."""

import functools

import numpy as np

from simlab.kernels import least_squares
from simlab.kernels.cores import cut, in_parts
from simlab.kernels.jit import Array
from simlab.kernels.lanes import WIDTH
from simlab.kernels.memory import empty
from simlab.regression.problem import Problem
from simlab.regression.solution import UNWEIGHTED, Influence, Solution


@functools.lru_cache(maxsize=16)
def _equal_shares(n: int, intercept: bool) -> tuple[Array, Array]:
    """Return each row's leverage from the constant, and the constant at unit length."""
    return np.broadcast_to(intercept / n, (1, n)), np.broadcast_to((intercept / n) ** 0.5, (1, n))


def solve(problem: Problem) -> Solution:
    (batch, n), k, weights = problem.y.shape, problem.x.shape[2], problem.weights
    keep = problem.residuals
    kept = batch if keep else min(batch, WIDTH)
    basis, resid = empty(kept, n, k), empty(kept, n)
    inverse, summary = np.empty((batch, k + 1, k + 1), order="F"), np.empty((4, batch))
    coef, unit_se = np.empty((batch, k + 1), order="F"), np.empty((batch, k + 1), order="F")

    def fit(part: slice) -> None:
        given = cut(part, problem.x, problem.y, UNWEIGHTED if weights is None else weights)
        rows = cut(part, basis, resid) if keep else (empty(*basis.shape), empty(*resid.shape))
        least_squares.orthogonalise(
            given[0], given[1], given[2], problem.intercept, keep, least_squares.table(k + 1),
            rows[0], rows[1], inverse[part], coef[part], unit_se[part], summary.T[part],
        )  # fmt: skip

    in_parts(fit, batch, n * (k + 1))

    rows: Array | int
    failed = np.isnan(summary[least_squares.RESIDUAL_NORM])
    if keep and np.count_nonzero(failed):
        resid[failed] = np.nan
    if weights is None:
        rows, root = n, UNWEIGHTED
        share, constant = _equal_shares(n, problem.intercept)
    else:
        rows, root = np.maximum(summary[least_squares.ROWS], 1), np.sqrt(weights)
        with np.errstate(invalid="ignore", divide="ignore"):
            share = weights * (problem.intercept / weights.sum(axis=1, keepdims=True))
            if keep:
                basis *= root[..., None]
        constant = np.sqrt(share)
    first = 0 if problem.intercept else 1  # the kernel always numbers the constant
    return Solution(
        coef=coef[:, first:],
        resid=resid,
        inverse=inverse[:, first:, first:],
        unit_se=unit_se[:, first:],
        residual_norm=summary[least_squares.RESIDUAL_NORM],
        explained_norm=summary[least_squares.EXPLAINED_NORM],
        rows=rows,
        rank_deficient=summary[least_squares.RANK_LOST] > 0,
        root_weights=root,
        basis=basis,
        base_leverage=lambda: share,
        influence=lambda term: Influence(constant, basis, inverse[:, term + first]),
        orthonormal=lambda: np.dstack([np.broadcast_to(constant, resid.shape), basis])[..., first:],
    )
