"""Weighted least squares, which gives less say to the noisier rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike

from simlab.methods.looks import GREEN, Look
from simlab.methods.method import Array, Method

if TYPE_CHECKING:
    from simlab.regression.fit import Fit
    from simlab.regression.refitting import Regression


@dataclass(frozen=True, kw_only=True)
class KnownWeights(Method):
    """Weights of 1 / `variance`, which holds each row's error variance, up to a constant."""

    name, plain_name, rank, look = "WLS", "known weights", 50, Look(GREEN, "D")
    sentence = "weighted least squares, with the errors' true variances"
    needs = ("variance",)
    refits, uses_residuals = True, False

    variance: ArrayLike | None = None

    def refit(self, regression: "Regression") -> "Fit":
        return regression.weighted(np.divide(1, cast(Array, self.variance)))


class EstimatedWeights(Method):
    """Weights of exp(-g·x1), with g the slope of the log squared residuals on x1 (Harvey 1976)."""

    name, plain_name, rank, look = "WLS-estimated", "estimated weights", 51, Look(GREEN, "X", ":")
    sentence = "weighted least squares, with a log variance fitted as a line in the first regressor"
    refits = True

    def refit(self, regression: "Regression") -> "Fit":
        x1 = regression.x[..., 0]
        x1 = x1 - x1.mean(axis=-1, keepdims=True)
        log_squares = np.log(regression.fit.resid**2 + 1e-300)
        growth = np.einsum("...i,...i", x1, log_squares) / np.einsum("...i,...i", x1, x1)
        return regression.weighted(np.exp(-growth[..., None] * x1))
