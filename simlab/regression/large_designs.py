"""Solve by matrix products: one data set, a few responses to one design, or large designs."""

import numpy as np

from simlab.kernels import cholesky
from simlab.kernels.cores import cut, in_parts, split
from simlab.kernels.jit import Array
from simlab.kernels.lanes import WIDTH
from simlab.regression.factors import Factors, anchors, factor_shared, refuse_non_finite
from simlab.regression.problem import Problem
from simlab.regression.solution import ALL, Solution


class LargeDesigns(Solution):
    """Responses are worked on as (designs, responses to each, n), in which one axis is 1."""

    scores_at_once = 2**15

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        (batch, n), p = problem.y.shape, len(problem.names)
        shared = problem.shared
        self._factors = factor_shared(problem) if shared else Factors.empty(batch, p, n)
        self.inverse, self.unit_se = self._factors.inverse, self._factors.unit_se
        self.known = self._factors.known
        self._resid = np.empty_like(problem.y, order="K" if shared and batch > n else "C")
        self.coef = np.empty((batch, p))
        self.residual_norm, self.explained_norm = np.empty((2, batch))
        self.parts = split(batch, n, 4 * p) if shared else split(batch, n * p * (1 + p // 16))
        self.rank_deficient = np.zeros(batch, bool)

        def fit(part: slice) -> None:
            factors, weights = self._factors.of(part), cut(part, self.weights)
            if not shared:
                factors.fill(cut(part, problem.x), weights)
                self.rank_deficient[part] = factors.tables[:, cholesky.DEPENDENT].any(axis=1)
            self._project(problem, factors, weights, part)

        in_parts(fit, self.parts)
        if np.count_nonzero(failed := self.rank_deficient | ~np.isfinite(self.residual_norm)):
            own = () if shared else (self._factors.q, self.unit_se)
            for result in self.coef, self._resid, self.residual_norm, self.explained_norm, *own:
                result[failed] = np.nan
        self.residual_unit = self.residual_norm + (self.residual_norm == 0)

    @np.errstate(invalid="ignore", over="ignore")  # a non-finite response fails by itself
    def _project(self, problem: Problem, factors: Factors, weights: Array, part: slice) -> None:
        y, resid, coef = problem.y[part], self._resid[part], self.coef[part]
        first = int(problem.intercept)
        centre = y[np.arange(len(y)), anchors(weights)] * first
        np.subtract(y, centre[:, None], out=resid)
        effects = self._grouped(resid * weights if weights.size else resid) @ factors.q.mT
        np.matmul(effects, factors.inverse.mT, out=self._grouped(coef))
        coef[:, 0] += centre
        if problem.shape:
            grouped = self._grouped(resid)
            grouped -= np.matmul(effects, factors.q, out=np.empty_like(grouped))
        else:
            if not np.isfinite(coef).all():
                refuse_non_finite("y", y[0])
            factors.refine(problem, coef[0], resid[0], _norms(resid)[0])
        self.residual_norm[part] = _norms(resid * np.sqrt(weights) if weights.size else resid)
        self.explained_norm[part] = _norms(effects.reshape(coef.shape)[:, first:])

    def _grouped(self, rows: Array) -> Array:
        return rows[:, None] if len(self._factors.q) > 1 else rows[None]

    def resid(self, part: slice = ALL) -> Array:
        return self._resid[part]

    def columns(self, part: slice = ALL) -> Array:
        return self._factors.of(part).q.mT

    def white(self, terms: range, kind: int) -> Array:
        def write(out: Array, part: slice) -> None:
            factors, resid = self._factors.of(part), self._resid[part]
            settings = kind, cut(part, self.weights), cut(part, self.mean_leverage)
            shrink = 1 / self.residual_unit[part, None]

            def total(rows: slice) -> Array:
                squares = resid[:, rows] * shrink
                squares *= squares
                return self._grouped(squares) @ factors.squared_influence(terms, *settings, rows)

            designs, p, n = factors.q.shape
            totals = in_parts(total, split(n, len(resid) + 2 * designs * p, 8 * WIDTH))
            np.sqrt(sum(totals), out=self._grouped(out))

        if len(self._factors.q) > 1:
            return self.by_parts(len(terms), write)
        write(out := np.empty((len(self.coef), len(terms))), ALL)
        return out


def _norms(rows: Array) -> Array:
    norms: Array = np.sqrt(np.vecdot(rows, rows))
    if np.count_nonzero(extreme := (norms < 1e-100) | (norms > 1e100)):  # squares may be lost
        norms[extreme] = np.hypot.reduce(rows[extreme], axis=1, initial=0.0)
    return norms
