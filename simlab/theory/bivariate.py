"""Exact results for correlation, fit and selection in jointly normal samples."""

import numpy as np
from scipy import special

from simlab.theory.normal import Normal, mean_r2, mean_sd


def mean_correlation(n: int, r: float) -> float:
    """Return the mean of the sample correlation of n pairs whose true correlation is r."""
    # r c4² 2F1(1/2, 1/2; (n + 1) / 2; r²), summed term by term as in `mean_r2`
    j = np.arange(1, 100_000 if n < 50 else 100)
    series = 1 + np.cumprod((j - 0.5) ** 2 * r * r / (j * ((n - 1) / 2 + j))).sum()
    return float(r * mean_sd(n) ** 2 * series)


def mean_multiple_r2(n: int, predictors: int, r: float) -> float:
    """Return the mean of R² on normal predictors whose true multiple correlation with y is r."""
    return 1 - (1 - mean_r2(n, r)) * (n - predictors - 1) / (n - 2)


def mean_adjusted_r2(n: int, r: float) -> float:
    """Return the mean of adjusted R², which is the same for any number of normal predictors."""
    return 1 - (1 - mean_r2(n, r)) * (n - 1) / (n - 2)


def prediction_error(n: int, predictors: int) -> float:
    """Return the mean squared error on a new row, in error variances, for normal predictors.

    The model must hold every predictor that matters, and n must exceed `predictors` + 2.
    """
    return (1 + 1 / n) * (n - 2) / (n - predictors - 2)


def mean_of_highest(count: int, n: int) -> float:
    """Return the expected average of the `count` highest of n standard normals."""
    # A value is among them if fewer than `count` of the others beat it. The integrand is smooth
    # and dies away at both ends, so a plain sum is accurate to rounding.
    z, step = np.linspace(-9, 9, 18_001, retstep=True)
    chosen = special.bdtr(count - 1, n - 1, Normal().cdf(-z))
    return float(n / count * (z * Normal().pdf(z) * chosen).sum() * step)
