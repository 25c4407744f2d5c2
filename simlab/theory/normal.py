"""The normal distribution, and the means of its selected parts."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Array = NDArray[np.float64]


class Normal(NamedTuple):
    mean: float = 0.0
    sd: float = 1.0

    def pdf(self, x: ArrayLike) -> Array:
        z = np.subtract(x, self.mean) / self.sd
        return np.asarray(np.exp(-z * z / 2) / (self.sd * math.sqrt(2 * math.pi)))

    def cdf(self, x: ArrayLike) -> Array:
        return np.asarray(special.ndtr(np.subtract(x, self.mean) / self.sd))

    def quantile(self, p: ArrayLike) -> Array:
        return np.asarray(self.mean + self.sd * special.ndtri(np.asarray(p, float)))


def tail_mean(share: float) -> float:
    """Return the mean of the highest `share` of a standard normal population."""
    return float(Normal().pdf(Normal().quantile(share))) / share


def mean_of_highest(count: int, n: int) -> float:
    """Return the expected average of the `count` highest of n standard normals."""
    # A value is among them if fewer than `count` of the others beat it. The integrand is smooth
    # and dies away at both ends, so a plain sum is accurate to rounding.
    z, step = np.linspace(-9, 9, 18_001, retstep=True)
    chosen = special.bdtr(count - 1, n - 1, Normal().cdf(-z))
    return float(n / count * (z * Normal().pdf(z) * chosen).sum() * step)


def middle_distance(share: float, r: float) -> float:
    """Return E|y| given that x is in its middle `share`, for standard normals of correlation r."""
    cut, noise = float(Normal().quantile((1 + share) / 2)), math.sqrt(max(1 - r * r, 1e-300))
    # Integrate E[|y| | x] by parts; both terms are then normal probabilities.
    edge = r * Normal().pdf(cut) * math.erf(r * cut / noise / math.sqrt(2))
    return float(2 * (Normal().pdf(0) * math.erf(cut / noise / math.sqrt(2)) - edge) / share)


def mean_sd(n: int) -> float:
    """Return the mean of the sample SD of n standard normals, the constant c4."""
    return float(math.sqrt(2 / (n - 1)) * special.poch((n - 1) / 2, 0.5))
