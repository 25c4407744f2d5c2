"""Exact probabilities for a fixed design with normal errors, all from one integral.

That an interval misses, or that the Durbin-Watson statistic falls below a value, is the event that
a quadratic form in normals is positive. Each function here builds n × n matrices.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from simlab.theory.normal import Array
from simlab.theory.t_tests import t_critical


def chance_positive(weights: ArrayLike) -> float:
    """Return P(Σ weight·z² > 0) for independent standard normals z, by Imhof's integral."""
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
    se: str = "classical",
    level: float = 0.95,
    *,
    intercept: bool = True,
    df: float | None = None,
    lags: int = 0,
    cosines: int = 1,
    groups: ArrayLike | None = None,
) -> float:
    """Return how often a coefficient's t interval covers the truth.

    `x` is (n,) or (n, k). `covariance` is that of the errors: (n, n), or (n,) for variances alone.
    `se` is "classical", "HC0" to "HC4", "HC2-BM", "NW", "EWC" or "cluster".
    """
    design = _design(x, intercept)
    n, p = design.shape
    q, r = np.linalg.qr(design)
    pull, leverage = q @ np.linalg.inv(r)[term], (q * q).sum(1)

    # The estimated variance is e' middle e, for residuals e.
    own_df: float = n - p
    pairs = np.outer(pull, pull)
    if se == "classical":
        middle = np.eye(n) * (pull @ pull) / (n - p)
    elif se == "NW":
        apart = abs(np.arange(n)[:, None] - np.arange(n))
        middle = pairs * np.maximum(1 - apart / (lags + 1), 0)
    elif se == "EWC":
        waves = np.cos(np.outer(np.arange(n) + 0.5, np.arange(1, cosines + 1)) * math.pi / n)
        own_df, middle = cosines, pairs * (waves @ waves.T) * 2 / cosines
    elif se == "cluster":
        labels = np.asarray(groups)
        own_df = len(np.unique(labels)) - 1
        middle = pairs * (labels[:, None] == labels) * (1 + 1 / own_df) * (n - 1) / (n - p)
    elif se == "HC2-BM":
        middle, annihilator = np.diag(pull**2 / (1 - leverage)), np.eye(n) - q @ q.T
        spectrum = np.linalg.eigvalsh(annihilator @ middle @ annihilator)
        own_df = spectrum.sum() ** 2 / (spectrum @ spectrum)
    else:
        power = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2, "HC4": np.minimum(4, n * leverage / p)}[se]
        middle = np.diag(pull**2 / (1 - leverage) ** power) * (n / (n - p) if se == "HC1" else 1)

    errors = np.asarray(covariance, float)
    root = np.diag(np.sqrt(errors)) if errors.ndim == 1 else np.linalg.cholesky(errors)
    error, resid = pull @ root, root - q @ (q.T @ root)
    critical = t_critical(df or own_df, level)
    form = critical**2 * resid.T @ middle @ resid - np.outer(error, error)
    return chance_positive(np.linalg.eigvalsh(form))


def durbin_watson_cdf(x: ArrayLike, statistic: float, *, intercept: bool = True) -> float:
    """Return the chance of a Durbin-Watson statistic this low, if the errors are independent."""
    design = _design(x, intercept)
    residual_space = np.linalg.qr(design, mode="complete")[0][:, design.shape[1] :]
    steps = np.diff(residual_space, axis=0)
    return chance_positive(statistic - np.linalg.eigvalsh(steps.T @ steps))


def _design(x: ArrayLike, intercept: bool) -> Array:
    columns = np.asarray(x, float)
    columns = columns.reshape(len(columns), -1)
    return np.column_stack([np.ones(len(columns)), columns]) if intercept else columns
