"""Make designs orthonormal by matrix products, one design after another."""

import math
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from simlab import watching
from simlab.checks import SimlabError, listed
from simlab.kernels import cholesky, rows
from simlab.kernels.cores import in_parts, split
from simlab.kernels.jit import Array
from simlab.kernels.lanes import WIDTH
from simlab.kernels.memory import empty, scratch
from simlab.regression.problem import Problem

_NARROW = 3  # columns, for which a matrix product costs more to set up than it saves


class Factors(NamedTuple):
    """The designs' QR factors. Each array has the design first."""

    q: Array  # (designs, p, n), orthonormal under the weights
    tables: Array  # as in `kernels.cholesky`
    known: dict[object, Any]  # costly results that depend on the designs alone

    @classmethod
    def empty(cls, designs: int, p: int, n: int) -> Self:
        """Return the room for so many designs of n rows and p terms."""
        q = empty(n + -n % 8, p, designs)[:n].T  # each column starts on a cache line
        return cls(q, np.empty((designs, 3 * p + cholesky.NOTES, p)), {})

    @property
    def inverse(self) -> Array:
        """R⁻¹, (designs, p, p)."""
        return self.tables[:, : self.tables.shape[2]]

    @property
    def steps(self) -> Array:
        """The column operations of the latest round of orthogonalising."""
        p = self.tables.shape[2]
        return self.tables[:, p : 2 * p]

    @property
    def unit_se(self) -> Array:
        """The classical standard errors if the errors' SD were 1."""
        return self.tables[:, cholesky.UNIT_SE]

    def of(self, part: slice) -> "Factors":
        """Return those of a part of the batch."""
        return Factors(self.q[part], self.tables[part], {}) if len(self.q) > 1 else self

    @np.errstate(all="ignore")  # a non-finite value fails its own design only
    def fill(self, x: Array, weights: Array) -> None:
        """Factor the designs x, (designs, n, k), under their weights."""
        q, p = self.q, self.q.shape[1]
        parts = split(q.shape[2], len(q) * p * (1 + p // 16), WIDTH)
        gram, steps = self.inverse, self.steps  # each round replaces the one by the inverse
        rows.centre_columns(q.T, self.tables[:, cholesky.CENTRE], x, anchors(weights))
        for done in range(cholesky.ROUNDS):
            roots = q * np.sqrt(weights)[:, None] if weights.size else q
            if p > _NARROW:
                np.matmul(roots, roots.mT, out=gram)
            else:
                np.vecdot(roots[:, None], roots[:, :, None], out=gram)
            again = cholesky.advance_each(self.tables, done == 0)
            in_parts(lambda part: rows.apply_steps(q.T[part], steps, scratch(1, p)), parts)
            if not again:
                break

    def squared_influence(
        self, terms: range, kind: int, weights: Array, mean_leverage: Array, part: slice
    ) -> Array:
        """Return what multiplies those rows' squared residuals in HC`kind`, (designs, n, terms)."""
        q, wanted = self.q.T[part], slice(terms.start, terms.stop)
        out = empty(len(q), len(terms), len(self.q))
        loadings = self.inverse[:, wanted] / self.unit_se[:, wanted, None]
        room = scratch(1, q.shape[1])
        rows.square_influence(
            out, q, loadings, terms.start, weights.T[part], mean_leverage, kind, room
        )
        return out.transpose(2, 0, 1)

    def refine(self, problem: Problem, coef: Array, resid: Array, size: float) -> None:
        """Correct one fit in place, by the normal equations of its exact residuals."""
        table, gradient, room = self.tables[0], np.empty(len(coef)), scratch(3, len(coef))
        shrink = 0.5 ** math.frexp(max(size, 1e-300))[1]  # a power of two multiplies exactly
        y, x, weights = problem.y[0], problem.x[0], problem.weights[0]
        rows.exact_gradient(
            gradient, resid, y, x, weights, shrink, coef, table[cholesky.CENTRE], room
        )
        effects = cholesky.blocks(table)[2] @ gradient / shrink
        coef += self.inverse[0] @ effects
        resid -= effects @ self.q[0]


def anchors(weights: Array) -> NDArray[np.int64]:
    """Return each design's first row of greatest weight, a centre that subtracts exactly."""
    return weights.argmax(axis=1) if weights.size else np.zeros(1, np.int64)


def factor_shared(problem: Problem) -> Factors:
    """Factor the one design that all responses share, or say why it cannot be."""
    if (kept := problem.factors) is None:
        if watch := watching.current.get():
            watch.refactored_terms = max(watch.refactored_terms, len(problem.names))
        return _factor_checked(problem)
    if (mass := problem.weights.tobytes()) not in kept:
        kept[mass] = _factor_checked(problem)
    return cast(Factors, kept[mass])


def _factor_checked(problem: Problem) -> Factors:
    factors = Factors.empty(1, len(problem.names), problem.y.shape[1])
    factors.fill(problem.x, problem.weights)
    table = factors.tables[0]
    if table[cholesky.DEPENDENT].any() or not math.isfinite(table[cholesky.LENGTH, -1]):
        _refuse(problem, table)
    return factors


def refuse_non_finite(name: str, values: Array) -> None:
    """Name the first row that holds NaN or infinity, if there is one."""
    if not np.isfinite(values).all():
        row = np.flatnonzero(~np.isfinite(values))[0]
        raise SimlabError(
            f"{name} is {values[row]} in row {row + 1}, counting from 1. Mend or drop that row."
        )


def _refuse(problem: Problem, table: Array) -> None:
    names, first, weights = problem.names, int(problem.intercept), problem.weights[0]
    refuse_non_finite("The weight", weights)
    for name, column in zip(names[first:], problem.x[0].T, strict=True):
        refuse_non_finite(f"Column {name!r}", column)
    if weights.size and (used := np.count_nonzero(weights)) < len(names):
        raise SimlabError(
            f"Fitting {len(names)} coefficients takes at least as many rows of positive "
            f"weight, and there are {used}. Add rows or drop regressors."
        )
    j = table[cholesky.DEPENDENT].argmax()
    shares = abs(cholesky.blocks(table)[2][j] * table[cholesky.SPREAD])[: j + 1]
    if others := [repr(names[m]) for m in range(first, j) if shares[m] > 1e-6 * shares.max()]:
        cause = f"a linear function of {listed(others)}. Drop one of these columns"
    else:
        cause = ("constant, like the intercept" if first else "zero throughout") + ". Drop it"
    raise SimlabError(f"The design is rank-deficient: column {names[j]!r} is {cause}.")
