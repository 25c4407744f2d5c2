"""Solve a batch of small designs side by side, one in each vector lane."""

from collections.abc import Iterator

import numpy as np

from simlab.kernels import least_squares, residuals
from simlab.kernels.cores import cut, in_parts, split
from simlab.kernels.jit import Array
from simlab.kernels.lanes import WIDTH
from simlab.kernels.memory import empty, scratch, tiles_for, tiles_in
from simlab.regression.problem import Problem
from simlab.regression.solution import ALL, Solution


class SmallDesigns(Solution):
    """Each replication is factored in place, in the tile that then keeps its Q and residuals."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        (batch, n), k, keep = problem.y.shape, problem.x.shape[2], problem.residuals
        shape = n, k + 1 + bool(self.weights.size)
        self._tiles = tiles_for(batch * keep, *shape)
        # The kernels always number the constant, whether or not the model has it.
        self._first = first = 0 if problem.intercept else 1
        shapes = (k + 1, k + 1), (k + 1,), (k + 1,), (least_squares.SUMMARY,)
        results = (empty(batch, *each, like=problem.y) for each in shapes)
        self._inverse, self._unit_se, coef, summary = results
        self.parts = split(batch, n * (k + 1), WIDTH)

        def fit(part: slice) -> None:
            tiles = tiles_in(part, self._tiles) if keep else scratch(1, *shape)
            least_squares.fit_batch(
                cut(part, problem.x), cut(part, problem.y), cut(part, self.weights),
                problem.intercept, keep, tiles, least_squares.new_table(k),
                self._inverse[part], coef[part], self._unit_se[part], summary[part],
            )  # fmt: skip

        in_parts(fit, self.parts)
        self.coef, self.unit_se = coef[:, first:], self._unit_se[:, first:]
        self.inverse = self._inverse[:, first:, first:]
        self.residual_norm, self.explained_norm, self.residual_unit, lost = summary.T
        self.rank_deficient = lost > 0

    def resid(self, part: slice = ALL) -> Array:
        last = self._inverse.shape[1] - 1
        return least_squares.column(tiles_in(part, self._tiles), last, self.residual_unit[part])

    def columns(self, part: slice = ALL) -> Array:
        sound = 1.0 + 0.0 * self.residual_unit[part]  # NaN where the fit failed
        tiles, inverse = tiles_in(part, self._tiles), self._inverse[part]
        out = empty(len(sound), tiles.shape[1], inverse.shape[1], like=sound)
        out[..., 0] = (inverse[:, 0, 0] * sound)[:, None]
        for j in range(1, out.shape[2]):
            out[..., j] = least_squares.column(tiles, j - 1, sound)
        return out[..., self._first :]

    def white(self, terms: range, kind: int) -> Array:
        def write(out: Array, part: slice) -> None:
            residuals.white(
                out, tiles_in(part, self._tiles), self._inverse[part], self._unit_se[part],
                np.add(terms, self._first), cut(part, self.mean_leverage), kind,
                residuals.new_room(len(terms), self._inverse.shape[1]),
            )  # fmt: skip

        return self.by_parts(len(terms), write)

    def scores(self, terms: range, part: slice) -> Iterator[Array]:
        tiles, inverse = tiles_in(part, self._tiles), self._inverse[part]
        out = empty(len(inverse), tiles.shape[1], like=inverse)
        room = residuals.new_room(1, inverse.shape[1])
        for term in terms:
            residuals.scores(out, tiles, inverse, self._unit_se[part], term + self._first, room)
            yield out
