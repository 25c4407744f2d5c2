"""Feasible generalised least squares for AR(1) errors."""

from typing import TYPE_CHECKING

import numpy as np

from simlab.methods.looks import GREEN, Look
from simlab.methods.method import Array, Dependence, Method

if TYPE_CHECKING:
    from simlab.regression.fit import Fit
    from simlab.regression.refitting import Regression

_LARGEST_RHO = 0.999


class PraisWinsten(Method):
    """Prais and Winsten's (1954) two steps.

    Regressing the residuals on their own lag estimates rho. Every column then has rho times its lag
    taken off, and its first row is scaled by √(1 - rho²) rather than dropped.
    """

    name, plain_name, rank, look = "Prais-Winsten", "modelling the streaks", 52, Look(GREEN, "P")
    sentence = "two-step, with rho estimated"
    allows = Dependence.SERIAL
    refits = True

    @np.errstate(invalid="ignore")
    def refit(self, regression: "Regression") -> "Fit":
        resid = regression.whitened(regression.fit.resid)
        now, before = resid[..., 1:], resid[..., :-1]
        rho = np.einsum("...i,...i", now, before) / np.einsum("...i,...i", before, before)
        rho = np.clip(np.nan_to_num(rho), -_LARGEST_RHO, _LARGEST_RHO)[..., None]

        def quasi_difference(column: Array) -> Array:
            out = np.empty_like(resid)
            np.multiply(column[..., :-1], -rho, out=out[..., 1:])
            out[..., 1:] += column[..., 1:]
            out[..., :1] = column[..., :1] * np.sqrt(1 - rho * rho)
            return out

        return regression.transformed(quasi_difference)
