"""Regression when y and the regressors are jointly normal, and redrawn for every sample."""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from simlab.theory.normal import Array, mean_sd
from simlab.theory.t_tests import t_critical, t_power

# A normal variable as 60 weighted points, for averaging smooth functions of it
_SCORES, _WEIGHTS = special.roots_hermitenorm(60)
_WEIGHTS /= _WEIGHTS.sum()


def mean_correlation(n: int, r: float) -> float:
    """Return the mean of the sample correlation of n pairs whose true correlation is r.

    It is r c4² 2F1(1/2, 1/2; (n + 1)/2; r²), with c4 = `mean_sd(n)` (Hotelling 1953).

    >>> round(mean_correlation(10, 0.5), 3)
    0.479
    """
    # 2F1 is summed term by term, as in `mean_r2`.
    j = np.arange(1, 100_000 if n < 50 else 100)
    series = 1 + np.cumprod((j - 0.5) ** 2 * r * r / (j * ((n - 1) / 2 + j))).sum()
    return float(r * mean_sd(n) ** 2 * series)


def mean_r2(n: int, r: float, predictors: int = 1) -> float:
    """Return the mean of R² when the true correlation, or multiple correlation, is r.

    It is 1 - (n - predictors - 1)/(n - 1) × (1 - r²) 2F1(1, 1; (n + 1)/2; r²) (Wishart 1931).

    >>> round(mean_r2(11, 0, predictors=3), 3)  # predictors / (n - 1)
    0.3
    """
    # This series is 2F1. SciPy's hyp2f1 overflows for large n.
    j = np.arange(1, 100_000 if n < 50 else 100)
    series = 1 + np.cumprod(j * r * r / ((n - 1) / 2 + j)).sum()
    return float(1 - (n - predictors - 1) / (n - 1) * (1 - r * r) * series)


def prediction_mse(n: int, regressors: int, novelty: float = 1.0) -> float:
    """Return the mean squared error for a new row, given normal regressors and errors of SD 1.

    For k regressors it is 1 + 1/n + k (novelty + 1/n) / (n - k - 2); see Breiman and Freedman
    (1983). `novelty` is the new row's mean squared Mahalanobis distance per regressor: 1 if it is
    drawn like the rest. The model must hold all `regressors` that matter, and n must exceed k + 2.

    >>> round(prediction_mse(20, 3), 2)
    1.26
    """
    return 1 + 1 / n + regressors * (novelty + 1 / n) / (n - regressors - 2)


class Slope(NamedTuple):
    """A least squares slope when y and the regressors are jointly normal and redrawn each time.

    It aims at `centre`, the slope in the population, whether or not that is the causal effect.
    `noise` is the SD of y given the regressors, over the SD of this regressor given the others.
    With `df` residual degrees of freedom, the slope given the regressors is normal with variance
    noise² / W, and W is chi-square on df + 1.

    >>> round(Slope(centre=2, noise=1, df=18).coverage(2), 3)
    0.95
    """

    centre: float
    noise: float
    df: int

    @property
    def sd(self) -> float:
        """The slope's standard deviation."""
        return self.noise / math.sqrt(self.df - 1)

    @property
    def mean_se(self) -> float:
        """The mean of its classical standard error."""
        return self.noise / math.sqrt(self.df)

    def cdf(self, value: float) -> float:
        """Return the chance of a slope of `value` or less."""
        t = (value - self.centre) / self.noise * math.sqrt(self.df + 1)
        return float(special.stdtr(self.df + 1, t))

    def coverage(self, value: float, level: float = 0.95) -> float:
        """Return how often the classical interval holds `value`."""
        if value == self.centre:
            return level
        gaps = abs(value - self.centre) / self.noise * _chi(self.df + 1)
        # No test misses an effect of 100 SEs, and far larger ones are slow to evaluate.
        held = [1 - t_power(self.df, min(gap, 100), 1 - level) for gap in gaps]
        return float(_WEIGHTS @ held)

    def measures(
        self, method: str, truth: float, level: float = 0.95
    ) -> dict[tuple[str, str], float]:
        """Return every measure of a classical estimate, keyed as `simulate` expects."""
        known = {
            "bias": self.centre - truth,
            "sd": self.sd,
            "rmse": math.hypot(self.centre - truth, self.sd),
            "mean_se": self.mean_se,
            "coverage": self.coverage(truth, level),
            "rejection": 1 - self.coverage(0, level),
            "width": 2 * t_critical(self.df, level) * self.mean_se,
        }
        return {(method, measure): value for measure, value in known.items()}


def chance_of_swapped_betas(n: int, rho: float, first: float, second: float) -> float:
    """Return how often the second of two standardised slopes comes out the larger in size.

    The regressors are standard normals of correlation `rho`, with true slopes `first` and
    `second`, and the errors are standard normal. `n` is the sample size.

    Given the regressors, the betas' sum and difference are independent normals, and a swap is a
    clash of their signs. That chance is averaged over the regressors' Wishart distribution.

    Example:
        >>> round(chance_of_swapped_betas(30, rho=0.5, first=1, second=1), 3)
        0.5
    """
    # Bartlett's decomposition gives the centred regressors' lengths and correlation.
    length, across, z = np.ix_(_chi(n - 1), _chi(n - 2), _SCORES)
    apart = math.sqrt(1 - rho**2)
    along = rho * length + apart * z
    other = np.hypot(along, apart * across)
    r = along / other
    total = special.ndtr((first * length + second * other) * np.sqrt((1 + r) / 2))
    gap = special.ndtr((first * length - second * other) * np.sqrt((1 - r) / 2))
    return float((total * (1 - gap) + gap * (1 - total)) @ _WEIGHTS @ _WEIGHTS @ _WEIGHTS)


@functools.lru_cache(maxsize=256)
def _chi(df: int) -> Array:
    """Return the roots of a chi-square's quantiles, at the points that `_WEIGHTS` belong to."""
    tail = special.ndtr(-abs(_SCORES))
    lower, upper = special.gammaincinv(df / 2, tail), special.gammainccinv(df / 2, tail)
    return np.asarray(np.sqrt(2 * np.where(_SCORES < 0, lower, upper)))
