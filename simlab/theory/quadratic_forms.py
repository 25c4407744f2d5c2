"""Exact probabilities for a fixed design with normal errors, all from one integral.

That an interval misses, or that the Durbin-Watson statistic falls below a value, is the event that
a quadratic form in normals is positive. Each function here builds n × n matrices.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from simlab.checks import SimlabError, listed
from simlab.methods import Method, find
from simlab.theory.normal import Array
from simlab.theory.sandwiches import EXACT_METHODS
from simlab.theory.t_tests import t_critical


def chance_positive(weights: ArrayLike) -> float:
    """Return P(Σ weight·z² > 0) for independent standard normals z, by Imhof's (1961) integral."""
    scaled = np.asarray(weights, float) / np.abs(weights).max()
    # In log u the integrand is smooth and dies away at both ends, so the trapezoid rule excels.
    step = 0.04
    turns = np.outer(np.exp(np.arange(-36, 60, step)), scaled)
    angle, decay = np.arctan(turns).sum(1) / 2, np.log1p(turns**2).sum(1) / 4
    return float(np.clip(0.5 + step / math.pi * (np.sin(angle) @ np.exp(-decay)), 0, 1))


def exact_coverage(
    x: ArrayLike,
    covariance: ArrayLike,
    term: int = 1,
    se: str | Method = "classical",
    level: float = 0.95,
    *,
    intercept: bool = True,
    df: float | None = None,
    lags: int | None = None,
    cosines: int | None = None,
    groups: ArrayLike | None = None,
    times: ArrayLike | None = None,
) -> float:
    """Return how often the t interval for coefficient `term` covers the truth.

    `x` is (n,) or (n, k). `covariance` is that of the errors: (n, n), or (n,) for variances alone.
    `se` is one of `EXACT_METHODS`. It takes the options that apply, with the defaults of `ols`.
    Those are `df`, `lags`, `cosines`, `groups` and `times`, besides `level` and `intercept`.
    The errors are normal, and the interval covers when a quadratic form in them is negative.

    Example:
        >>> round(exact_coverage(range(10), np.ones(10)), 6)
        0.95
    """
    method = find(se).offered(df=df, lags=lags, cosines=cosines, groups=groups, times=times)
    if getattr(method, "second_groups", None) is not None:
        raise SimlabError("Exact coverage is known for one set of clusters. Simulate two.")
    if method.name not in EXACT_METHODS:
        raise SimlabError(f"Exact coverage is known for {listed(EXACT_METHODS)}. Simulate others.")
    q, r = np.linalg.qr(_design(x, intercept))
    method.ready(len(q))  # for its refusals alone
    pull = q @ np.linalg.inv(r)[term]
    own = {key: value for key, value in vars(method).items() if key not in ("df", "second_groups")}
    middle, own_df = EXACT_METHODS[method.name](pull, q, **own | method.settings(len(q)))

    errors = np.asarray(covariance, float)
    root = np.diag(np.sqrt(errors)) if errors.ndim == 1 else np.linalg.cholesky(errors)
    error, resid = pull @ root, root - q @ (q.T @ root)
    critical = t_critical(method.df or own_df, level)
    form = critical**2 * resid.T @ middle @ resid - np.outer(error, error)
    return chance_positive(np.linalg.eigvalsh(form))


def durbin_watson_cdf(x: ArrayLike, statistic: float, *, intercept: bool = True) -> float:
    """Return the chance of a Durbin-Watson statistic this low, if the errors are independent.

    The statistic is Σ(e[t] - e[t - 1])² / Σe[t]², of the residuals on `x` and on
    a constant if `intercept` is true. The errors are normal (Durbin and Watson 1950).

    Example:
        >>> round(durbin_watson_cdf(range(15), 1.36), 2)  # the 5% upper bound in their 1951 table
        0.05
    """
    design = _design(x, intercept)
    residual_space = np.linalg.qr(design, mode="complete")[0][:, design.shape[1] :]
    steps = np.diff(residual_space, axis=0)
    return chance_positive(statistic - np.linalg.eigvalsh(steps.T @ steps))


def _design(x: ArrayLike, intercept: bool) -> Array:
    columns = np.asarray(x, float)
    columns = columns.reshape(len(columns), -1)
    return np.column_stack([np.ones(len(columns)), columns]) if intercept else columns
