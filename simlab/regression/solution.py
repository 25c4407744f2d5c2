"""What a solver hands to `Fit`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.kernels.cores import cut, in_parts
from simlab.kernels.jit import Array
from simlab.kernels.lanes import WIDTH
from simlab.kernels.memory import empty
from simlab.regression.effects import Effects
from simlab.regression.problem import Problem

ALL = slice(None)


class Solution(ABC):
    """Every array has the replication first, or length 1 there if all replications share it.

    Scores, and sums of them, are in units of `unit_se` times `residual_unit`.
    """

    coef: Array
    inverse: Array  # (batch, p, p): R⁻¹, whose product with its transpose is (X'WX)⁻¹
    unit_se: Array  # the classical standard errors if the errors' SD were 1
    residual_norm: Array  # the roots of the weighted sums of squares
    explained_norm: Array
    residual_unit: Array  # positive, and near the residuals' norm
    rank_deficient: NDArray[np.bool_]
    parts: list[slice]  # of the batch, each a good size to work on
    effects: Effects | None = None
    scores_at_once = 0  # a batch that fills the lanes is best given one term at a time

    def __init__(self, problem: Problem) -> None:
        self.known: dict[object, Any] = {}  # results that the response plays no part in
        self.weights = problem.weights.copy("K")
        self.n: int = problem.y.shape[1]
        self._has_rows = problem.residuals
        self.rows: Array | int = self.n  # how many have a positive weight
        if self.weights.size:
            rows = np.maximum(np.count_nonzero(self.weights, axis=1), 1)
            self.rows = int(rows[0]) if problem.shared else rows.astype(float)
        self.mean_leverage = np.reshape(len(problem.names) / self.rows, -1)
        self.df = self.rows - len(problem.names)

    def count_in(self, effects: Effects) -> None:
        """Allow for effects that were taken out of y and a shared x before solving."""
        self.effects, self.df = effects, self.df - effects.count
        self.mean_leverage = self.mean_leverage + effects.count / self.rows

    @property
    def with_rows(self) -> Self:
        """Itself, for uses that read it row by row."""
        if not self._has_rows:
            raise SimlabError("That needs the residuals. Fit again without residuals=False.")
        return self

    @property
    def sigma(self) -> Array:
        """The residual standard deviation."""
        return np.divide(self.residual_norm, self.spare_rows() ** 0.5)

    def spare_rows(self) -> Array | int:
        """Return the residual degrees of freedom, or NaN where there are none."""
        if not isinstance(self.df, int):
            return np.where(self.df > 0, self.df, np.nan)
        if self.df == 0:
            raise SimlabError(
                f"{self.rows} coefficients pass exactly through as many rows, which leaves "
                "nothing to estimate the errors from. Add rows or drop regressors."
            )
        return self.df

    @abstractmethod
    def resid(self, part: slice = ALL) -> Array:
        """Return the residuals, not weighted."""

    @abstractmethod
    def columns(self, part: slice = ALL) -> Array:
        """Return the design made orthonormal under its weights, (batch, n, p)."""

    @abstractmethod
    def white(self, terms: range, kind: int) -> Array:
        """Return each term's √Σ score² / (1 - h)^d, for HC0 to HC4 by their digits."""

    def scores(self, terms: range, part: slice) -> Iterator[Array]:
        """Yield arrays of shape (series, n), which together hold each term's for the whole part."""
        wanted = slice(terms.start, terms.stop)
        loadings = cut(part, self.inverse)[:, wanted] / cut(part, self.unit_se)[:, wanted, None]
        pulls = (loadings @ self.columns(part).mT).swapaxes(0, 1)
        if self.weights.size:
            pulls *= cut(part, self.weights)
        resid = self.resid(part) * (1 / self.residual_unit[part, None])
        together = max(1, WIDTH // len(resid), self.scores_at_once // resid.size)  # terms
        for start in range(0, len(terms), together):
            yield (pulls[start : start + together] * resid).reshape(-1, resid.shape[1])

    def by_parts(self, columns: int, write: Callable[[Array, slice], None]) -> Array:
        """Return a (batch, columns) array, in which `write(rows, part)` has filled each part."""
        out = empty(len(self.coef), columns, like=self.coef)
        in_parts(lambda part: write(out[part], part), self.parts)
        return out

    def weighted(self, rows: Array) -> Array:
        """Multiply an array of shape (batch, n, ...) by the roots of the weights."""
        return (rows.T * np.sqrt(self.weights).T).T if self.weights.size else rows

    @cached_property
    def scaled_resid(self) -> Array:
        """The weighted residuals over `residual_unit`."""
        return self.weighted(self.resid()) / self.residual_unit[:, None]

    @cached_property
    def squared_resid(self) -> Array:
        """The squares of `scaled_resid`."""
        return self.scaled_resid**2

    def basis(self) -> Array:
        """Return Q of the weighted design, (batch, n, p)."""
        return self.weighted(self.columns())

    def leverage(self) -> Array:
        """Return the diagonal of the hat matrix, (batch, n)."""
        basis = self.basis()
        own: Array = np.einsum("bim,bim->bi", basis, basis)
        return own + self.effects.leverage if self.effects else own
