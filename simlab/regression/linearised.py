"""Estimators that end in a least squares fit, and take their standard errors from it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simlab.checks import SimlabError
from simlab.kernels.jit import Array
from simlab.methods import Method, find
from simlab.regression.estimate import Estimate
from simlab.regression.fit import Fit


class LinearisedFit:
    """A fit whose coefficients and scores are those of least squares on transformed data.

    Attributes:
        names: The terms, intercept first.
        coef: Their coefficients, (..., p). A replication that failed has NaN.
        causes: For each cause of failure, the replications that it struck.
    """

    def __init__(self, fit: Fit, causes: Mapping[str, NDArray[np.bool_]]) -> None:
        self._fit, self.causes = fit, causes
        self.names, self.coef = fit.names, fit.coef

    @property
    def failures(self) -> int:
        """How many replications failed."""
        return self._fit.failures

    def __repr__(self) -> str:
        return repr(self._fit).replace("Fit", type(self).__name__, 1)

    def estimate(
        self,
        term: int | str,
        truth: ArrayLike | None = None,
        se: str | Method = "classical",
        level: float = 0.95,
        **options: Any,
    ) -> Estimate:
        """Return one coefficient with its standard error, interval and test, as `Fit.estimate`."""
        if (method := find(se, **options)).resamples:
            raise SimlabError(f"{method.name} is for least squares only. Use HC1 or cluster.")
        found = self._fit.estimate(term, truth, method, level)
        return replace(found, causes={**self.causes, **(found.causes or {})})

    def se(self, method: str | Method = "classical", **options: Any) -> Array:
        """Return the standard errors, (..., p)."""
        return np.stack([each.se for each in self._all(method, **options)], -1)

    def p(self, method: str | Method = "classical", **options: Any) -> Array:
        """Return the two-sided p-values, (..., p)."""
        return np.stack([each.p for each in self._all(method, **options)], -1)

    def interval(self, method: str | Method = "classical", **options: Any) -> Array:
        """Return the confidence intervals, (..., p, 2). `level` is 0.95 unless it is given."""
        ends = [np.stack([each.low, each.high], -1) for each in self._all(method, **options)]
        return np.stack(ends, -2)

    def _all(self, method: str | Method, **options: Any) -> list[Estimate]:
        return [self.estimate(term, se=method, **options) for term in range(len(self.names))]
