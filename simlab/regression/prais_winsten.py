"""Feasible generalised least squares for AR(1) errors."""

from numpy.typing import ArrayLike

from simlab.methods import METHODS
from simlab.regression.fit import Fit
from simlab.regression.problem import Columns
from simlab.regression.refitting import Regression


def prais_winsten(y: ArrayLike, x: Columns) -> Fit:
    """Fit `y` on `x` and an intercept by two-step feasible GLS, for AR(1) errors.

    The arguments are those of `ols`, with the rows in time order. The fit returned is that of the
    quasi-differenced columns, so its residuals are the estimated shocks.

    Each row becomes y[t] - ρ·y[t - 1], and the first √(1 - ρ²)·y[0] (Prais and Winsten 1954).

    Returns:
        The `Fit` of the second step.

    Example:
        >>> prais_winsten([1, 3, 2, 5, 4, 7], [1, 2, 3, 4, 5, 6]).names
        ('intercept', 'x1')
    """
    return METHODS["Prais-Winsten"].refit(Regression(y, x))
