"""Exact results for models with a variable missing, mismeasured, duplicated or led astray."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from simlab.theory.normal import Array
from simlab.theory.sampling import t_power

# A normal variable as 60 weighted points, for averaging smooth functions of it
_SCORES, _WEIGHTS = special.roots_hermitenorm(60)
_WEIGHTS /= _WEIGHTS.sum()


class Slope(NamedTuple):
    """A least squares slope when y and the regressors are jointly normal and redrawn each time.

    It aims at `centre`, the slope in the population, whether or not that is the causal effect.
    `noise` is the SD of y given the regressors, over the SD of this regressor given the others.
    With `df` residual degrees of freedom, the slope given the regressors is normal with variance
    noise² / W, and W is chi-square on df + 1.
    """

    centre: float
    noise: float
    df: int

    @property
    def sd(self) -> float:
        return self.noise / math.sqrt(self.df - 1)

    @property
    def mean_se(self) -> float:
        return self.noise / math.sqrt(self.df)

    def cdf(self, value: float) -> float:
        t = (value - self.centre) / self.noise * math.sqrt(self.df + 1)
        return float(special.stdtr(self.df + 1, t))

    def coverage(self, value: float, level: float = 0.95) -> float:
        """Return how often the classical interval holds `value`."""
        gaps = abs(value - self.centre) / self.noise * _chi(self.df + 1)
        # No test misses an effect of 100 SEs, and far larger ones are slow to evaluate.
        held = [1 - t_power(self.df, min(gap, 100), 1 - level) for gap in gaps]
        return float(_WEIGHTS @ held)

    def measures(self, method: str, truth: float) -> dict[tuple[str, str], float]:
        """Return every measure of a classical 95% estimate, keyed as `simulate` expects."""
        known = {
            "bias": self.centre - truth,
            "sd": self.sd,
            "rmse": math.hypot(self.centre - truth, self.sd),
            "mean_se": self.mean_se,
            "coverage": self.coverage(truth),
            "rejection": 1 - self.coverage(0),
            "width": 2 * float(special.stdtrit(self.df, 0.975)) * self.mean_se,
        }
        return {(method, measure): value for measure, value in known.items()}


class Outlier(NamedTuple):
    """One of `n` points in a simple regression with standard normal errors.

    The others have fixed x, of mean 0 and mean square 1. This one is at x = `distance`, and its
    error has mean `shift`.
    """

    n: int
    distance: float
    shift: float

    @property
    def leverage(self) -> float:
        return (1 + self.distance**2) / (self.n + self.distance**2)

    @property
    def pull(self) -> float:
        """The mean change in the slope when the point is added."""
        return self.shift * self.distance / (self.n + self.distance**2)

    @property
    def mean_cooks_distance(self) -> float:
        # The point's share of the residual sum of squares is a Poisson mixture of betas.
        rate = self.shift**2 * (1 - self.leverage) / 2
        j = np.arange(rate + 12 * math.sqrt(rate) + 30)
        chances = np.exp(special.xlogy(j, rate) - rate - special.gammaln(j + 1))
        share = chances @ ((1 + 2 * j) / (self.n - 2 + 2 * j))
        return float(share * (self.n - 2) * self.leverage / (2 * (1 - self.leverage)))


def chance_of_swapped_betas(n: int, rho: float, first: float, second: float) -> float:
    """Return how often the second of two standardised slopes comes out the larger in size.

    The regressors are standard normals of correlation `rho`, with true slopes `first` and
    `second`, and the errors are standard normal.
    """
    # Bartlett's decomposition gives the centred regressors' lengths and correlation.
    length, across, z = np.ix_(_chi(n - 1), _chi(n - 2), _SCORES)
    apart = math.sqrt(1 - rho**2)
    along = rho * length + apart * z
    other = np.hypot(along, apart * across)
    r = along / other
    # Given those, the betas' sum and difference are independent, and a swap is a clash of signs.
    total = special.ndtr((first * length + second * other) * np.sqrt((1 + r) / 2))
    gap = special.ndtr((first * length - second * other) * np.sqrt((1 - r) / 2))
    return float((total * (1 - gap) + gap * (1 - total)) @ _WEIGHTS @ _WEIGHTS @ _WEIGHTS)


def prediction_mse(n: int, regressors: int, novelty: float = 1.0) -> float:
    """Return the mean squared error for a new row, given normal regressors and errors of SD 1.

    `novelty` is the new row's mean squared Mahalanobis distance per regressor: 1 if it is drawn
    like the rest.
    """
    return 1 + 1 / n + regressors * (novelty + 1 / n) / (n - regressors - 2)


def _chi(df: int) -> Array:
    """Return the roots of a chi-square's quantiles, at the points that `_WEIGHTS` belong to."""
    tail = special.ndtr(-abs(_SCORES))
    lower, upper = special.gammaincinv(df / 2, tail), special.gammainccinv(df / 2, tail)
    return np.asarray(np.sqrt(2 * np.where(_SCORES < 0, lower, upper)))
