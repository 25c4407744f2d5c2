"""Data that are kept at hand, for the methods that fit them again."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simlab.kernels.jit import Array
from simlab.methods import Method, find
from simlab.regression.effects import Effects
from simlab.regression.estimate import Estimate
from simlab.regression.fit import Fit, ols
from simlab.regression.problem import Columns, read_problem, same_rows


class Regression:
    """The arguments of `ols`, from which any method can estimate. All share one ordinary fit.

    To factor a fixed x only once, bring the same dict as `factors` with each batch of responses.

    >>> data = Regression([1, 3, 2, 5, 4], [1, 2, 3, 4, 5])
    >>> data.estimate(find("WLS", variance=1), term=1).value.round(2).item()
    0.8
    """

    def __init__(
        self,
        y: ArrayLike,
        x: Columns,
        intercept: bool = True,
        weights: ArrayLike | None = None,
        *,
        residuals: bool = True,
        absorb: Any = None,
        factors: dict[bytes, Any] | None = None,
    ) -> None:
        problem = read_problem(y, x, intercept and absorb is None, weights, residuals)
        self._effects = None if absorb is None else Effects.of(absorb, problem)
        self._problem = problem = problem._replace(factors=factors)
        self.y, self.x = self._shaped(problem.y), self._shaped(problem.x)

    @functools.cached_property
    def fit(self) -> Fit:
        """The ordinary fit."""
        problem, effects = self._problem, self._effects
        return Fit(effects.taken_from(problem) if effects else problem, effects)

    def whitened(self, column: Array) -> Array:
        """Return a column, (..., n), times the roots of any weights."""
        weights = self._problem.weights
        return column * np.sqrt(self._shaped(weights)) if weights.size else column

    def estimate(
        self,
        method: str | Method,
        term: int | str,
        truth: ArrayLike | None = None,
        level: float = 0.95,
    ) -> Estimate:
        """Return one coefficient and its interval under any method. See `Fit.estimate`."""
        if (method := find(method)).refits:
            same_rows(vars(method), self._problem.row_labels)
            fit = method.ready(self.y.shape[-1]).refit(self)
            return fit.estimate(term, truth, level=level, df=method.df)
        return self.fit.estimate(term, truth, method, level)

    def weighted(self, weights: Array) -> Fit:
        """Return the fit under these weights instead, which keeps no residuals."""
        problem = read_problem(self.y, self._columns, self._problem.intercept, weights, False)
        return Fit(problem._replace(names=self._problem.names, factors=self._problem.factors))

    def transformed(self, transform: Callable[[Array], Array]) -> Fit:
        """Return the fit once y and every weighted column, the intercept's too, are transformed."""
        ones = [np.ones(self.y.shape[-1])] * self._problem.intercept
        y, *x = (transform(self.whitened(column)) for column in [self.y, *ones, *self._columns])
        return ols(y, dict(zip(self._problem.names, x, strict=True)), intercept=False)

    @property
    def _columns(self) -> list[Array]:
        return list(np.moveaxis(self.x, -1, 0))

    def _shaped(self, values: Array) -> Array:
        shape = self._problem.shape
        shared = len(values) < math.prod(shape)
        return values[0] if shared else values.reshape(shape + values.shape[1:])
