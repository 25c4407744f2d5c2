"""Test several linear restrictions at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from simlab.checks import SimlabError
from simlab.kernels.jit import Array
from simlab.methods import Method
from simlab.methods.method import wald_statistic
from simlab.regression.coefficients import Coefficients
from simlab.regression.problem import numbers


class Wald(NamedTuple):
    """A joint test. It is NaN where the restrictions' estimated covariance is singular.

    Attributes:
        f: The statistic.
        df: Its degrees of freedom: the number of restrictions, and the denominator's.
        p: Its p-value.
    """

    f: Array
    df: tuple[int, Array]
    p: Array


def read_contrasts(contrasts: ArrayLike, p: int) -> Array:
    """Return multipliers of p coefficients as a matrix, with a row for each combination."""
    rows = np.atleast_2d(numbers("contrasts", contrasts))
    if rows.shape[1:] != (p,) or not (rows.size and np.isfinite(rows).all() and rows.any(1).all()):
        raise SimlabError(
            f"A contrast needs a finite number for each of the {p} coefficients, not all zero."
        )
    return rows


@np.errstate(divide="ignore", invalid="ignore")
def wald(of: Coefficients, method: Method, values: ArrayLike) -> tuple[Array, Array, Array]:
    """Return F, its denominator's degrees of freedom and p, each (batch,), for `of` = `values`."""
    count, loadings = of.values.shape[1], of.loadings
    if np.linalg.matrix_rank(np.nan_to_num(loadings), 1e-9).max() < count:
        raise SimlabError("Some of the restrictions repeat or contradict the others. Drop those.")
    distances = (of.values - numbers("values", values)) / of.in_units(np.ones_like(of.values))
    f = wald_statistic(distances, method.covariance(of)) / count
    scale, df = (1.0, method.df) if method.df else method.joint_reference(of)
    f, df = np.broadcast_arrays(f * np.ravel(scale), np.ravel(df))
    f, df = np.where(df > 0, f, np.nan), np.where(df > 0, df, np.nan)
    if method.resamples:
        return f, df, method.resample_jointly(of, distances) + 0 * f
    return (
        f,
        df,
        np.where(df < np.inf, special.fdtrc(count, df, f), special.chdtrc(count, count * f)),
    )
