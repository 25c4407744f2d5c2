"""Feasible generalised least squares for AR(1) errors."""

import numpy as np
from numpy.typing import ArrayLike

from simlab.kernels.jit import Array
from simlab.regression.fit import Fit, ols
from simlab.regression.problem import Columns, read_problem

_LARGEST_RHO = 0.999


def prais_winsten(y: ArrayLike, x: Columns) -> Fit:
    """Fit with an intercept by the two-step Prais-Winsten method.

    Regressing the OLS residuals on their own lag estimates rho. Every column then has rho times
    its lag taken off, and its first row is scaled by √(1 - rho²) rather than dropped. The fit
    returned is that of these transformed columns, so its residuals are the estimated shocks.
    """
    problem = read_problem(y, x, intercept=True, weights=None)
    resid = Fit(problem).resid.reshape(problem.y.shape)
    now, before = resid[:, 1:], resid[:, :-1]
    with np.errstate(invalid="ignore"):
        rho = np.einsum("bi,bi->b", now, before) / np.einsum("bi,bi->b", before, before)
    rho = np.clip(np.nan_to_num(rho), -_LARGEST_RHO, _LARGEST_RHO)[:, None]

    def transform(column: Array) -> Array:
        out = np.empty_like(resid)
        np.multiply(column[:, :-1], -rho, out=out[:, 1:])
        out[:, 1:] += column[:, 1:]
        out[:, :1] = column[:, :1] * np.sqrt(1 - rho * rho)
        return out.reshape(*problem.shape, -1)

    columns = np.ones_like(resid[:1]), *np.moveaxis(problem.x, -1, 0)
    design = dict(zip(problem.names, map(transform, columns), strict=True))
    return ols(transform(problem.y), design, intercept=False)
