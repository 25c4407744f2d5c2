"""Critical values of the Durbin-Watson test."""

import math

import numpy as np
from scipy import special


def durbin_watson_limits(n: int, x_rho: float, level: float = 0.05) -> tuple[float, float]:
    """Return approximate two-sided critical values, for an intercept and one AR(1) regressor.

    With independent normal errors the statistic is Σ λ z² / Σ z², where the λ are the eigenvalues
    2 - 2 cos(πj / n) less one that stands for the regressor: its own typical statistic. A beta
    distribution with that ratio's mean and variance gives the quantiles (Durbin and Watson 1971).
    `n` is the sample size, `x_rho` the regressor's autocorrelation, and `level` the test's size.

    Example:
        >>> np.round(durbin_watson_limits(100, x_rho=0), 1).tolist()
        [1.6, 2.4]
    """
    lags = np.arange(1, n)
    variance_of_sum = n + 2 * np.sum((n - lags) * x_rho**lags)
    regressor = 2 * (n - 1) * (1 - x_rho) / (n - variance_of_sum / n)
    count, eigenvalues = n - 2, 2 - 2 * np.cos(math.pi * lags / n)
    mean = (eigenvalues.sum() - regressor) / count
    # A random regressor is spread over many frequencies, which the second moment has to allow for.
    spectrum = 1 / (1 + x_rho**2 - x_rho * (2 - eigenvalues))
    spread = np.cov(eigenvalues, aweights=spectrum, ddof=0)
    squares = np.sum(eigenvalues**2) - regressor**2 - 2 * spread
    variance = 2 * (squares - count * mean**2) / (count * (count + 2))
    strength = mean * (4 - mean) / variance - 1
    a, b = strength * mean / 4, strength * (1 - mean / 4)
    low, high = 4 * special.betaincinv(a, b, [level / 2, 1 - level / 2])
    return float(low), float(high)
