"""Solve a batch in which every replication has a design of its own."""

import numpy as np

from simlab.kernels import least_squares
from simlab.kernels.jit import Array
from simlab.kernels.memory import empty, scratch
from simlab.regression.problem import Problem
from simlab.regression.solution import UNWEIGHTED, Influence, Solution


def solve(problem: Problem) -> Solution:
    (batch, n), k, weights = problem.y.shape, problem.x.shape[2], problem.weights
    basis, resid = empty(batch, n, k), empty(batch, n)
    inverse, summary = np.empty((batch, k + 1, k + 1), order="F"), np.empty((4, batch))
    coef, unit_se = np.empty((batch, k + 1), order="F"), np.empty((batch, k + 1), order="F")
    least_squares.orthogonalise(
        problem.x, problem.y, UNWEIGHTED if weights is None else weights, problem.intercept,
        scratch(k + 6, k + 2), scratch(k + 1, n), basis, resid, inverse, coef, unit_se, summary.T,
    )  # fmt: skip

    rows: Array | int
    if weights is None:
        rows, root, share = n, UNWEIGHTED, np.full((1, n), problem.intercept / n)
    else:
        rows, root = summary[least_squares.ROWS], np.sqrt(weights)
        with np.errstate(invalid="ignore", divide="ignore"):
            share = weights * (problem.intercept / weights.sum(axis=1, keepdims=True))
            basis *= root[..., None]
    constant = np.sqrt(share)
    first = 0 if problem.intercept else 1  # the kernel always numbers the constant
    return Solution(
        coef=coef[:, first:],
        resid=resid,
        unit_se=unit_se[:, first:],
        residual_norm=summary[least_squares.RESIDUAL_NORM],
        explained_norm=summary[least_squares.EXPLAINED_NORM],
        rows=rows,
        rank_deficient=summary[least_squares.RANK_LOST] > 0,
        root_weights=root,
        basis=basis,
        base_leverage=share,
        influence=lambda term: Influence(constant, basis, inverse[:, term + first]),
    )
