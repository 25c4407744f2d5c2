"""Solve a batch in which every replication has a design of its own."""

import numpy as np

from simlab.kernels import least_squares
from simlab.kernels.jit import Array
from simlab.kernels.memory import empty, empty_tiles
from simlab.regression.problem import Problem
from simlab.regression.solution import Solution

UNWEIGHTED = np.empty((1, 0))


def solve(problem: Problem) -> Solution:
    (batch, n), k = problem.y.shape, problem.x.shape[2]
    first = 0 if problem.intercept else 1  # the kernels always number the constant
    weights = UNWEIGHTED if problem.weights is None else problem.weights
    basis, recipe = empty_tiles(batch, k + 1, n), empty_tiles(batch, k + 2, k + 2)
    scratch = np.empty((4, k + 2, basis.shape[-1]))
    coef, unit_se = np.empty((2, k + 1, batch)).transpose(0, 2, 1)
    resid, summary = empty(batch, n), np.empty((4, batch))
    least_squares.orthogonalise(
        problem.x, problem.y, weights, problem.intercept, basis, recipe, scratch,
        coef, unit_se, resid, summary.T,
    )  # fmt: skip

    def weighted(values: Array) -> Array:
        return values if weights is UNWEIGHTED else np.multiply(values, weights, out=values)

    def leverage() -> Array:
        out = empty(batch, n)
        least_squares.leverage(out, basis, recipe, np.empty_like(scratch))
        return weighted(out)

    def influence(term: int) -> Array:
        out = empty(batch, n)
        least_squares.influence(out, basis, recipe, term + first, np.empty_like(scratch))
        return weighted(out)

    return Solution(
        coef=coef[:, first:],
        resid=resid,
        unit_se=unit_se[:, first:],
        residual_norm=summary[least_squares.RESIDUAL_NORM],
        explained_norm=summary[least_squares.EXPLAINED_NORM],
        rows=n if weights is UNWEIGHTED else summary[least_squares.ROWS],
        rank_deficient=summary[least_squares.RANK_LOST] > 0,
        leverage=leverage,
        influence=influence,
    )
