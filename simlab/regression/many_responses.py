"""Solve one design for many responses, side by side in the vector lanes."""

import numpy as np

from simlab.kernels import least_squares, projection
from simlab.kernels.cores import in_parts, split
from simlab.kernels.jit import Array
from simlab.kernels.lanes import WIDTH
from simlab.kernels.memory import empty, scratch, tiles_for, tiles_in
from simlab.regression.factors import anchors, factor_shared
from simlab.regression.problem import Problem
from simlab.regression.solution import ALL, Solution


class ManyResponses(Solution):
    """The design is factored once, and each tile of responses is projected onto it."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        (batch, n), p, keep = problem.y.shape, len(problem.names), problem.residuals
        self._factors = factors = factor_shared(problem)
        self.known = factors.known
        self._tiles = tiles_for(batch * keep, n)
        self.coef = empty(batch, p, like=problem.y)
        summary = empty(batch, least_squares.SUMMARY, like=problem.y)
        self.parts = split(batch, n * (1 + p // 8), WIDTH)
        q, weights = factors.q[0], self.weights
        weighted_q, roots = q * weights if weights.size else q, np.sqrt(weights)
        anchor = int(anchors(weights)[0]) if problem.intercept else -1

        def fit(part: slice) -> None:
            projection.project(
                problem.y[part], anchor, q, weighted_q, roots, factors.inverse[0],
                tiles_in(part, self._tiles) if keep else scratch(1, n), scratch(2, p),
                self.coef[part], summary[part],
            )  # fmt: skip

        in_parts(fit, self.parts)
        self.inverse, self.unit_se = factors.inverse, factors.unit_se
        self.residual_norm, self.explained_norm, self.residual_unit, _ = summary.T
        self.rank_deficient = np.zeros(batch, bool)

    def resid(self, part: slice = ALL) -> Array:
        tiles = tiles_in(part, self._tiles)[:, :, None]
        return least_squares.column(tiles, 0, self.residual_unit[part])

    def columns(self, part: slice = ALL) -> Array:
        return self._factors.q.mT

    def white(self, terms: range, kind: int) -> Array:
        settings = kind, self.weights, self.mean_leverage
        influence = self._factors.squared_influence(terms, *settings, ALL)[0].T

        def write(out: Array, part: slice) -> None:
            room = scratch(2, max(len(terms), projection.BLOCK_ROWS))
            projection.weigh_squares(out, tiles_in(part, self._tiles), influence, room)

        return self.by_parts(len(terms), write)
