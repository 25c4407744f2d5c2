"""The normal distribution, and the bias of a sample's SD."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Array = NDArray[np.float64]


class Normal(NamedTuple):
    """The normal distribution of this `mean` and `sd`.

    >>> Normal(100, 15).cdf(130).round(3).item()
    0.977
    """

    mean: float = 0.0
    sd: float = 1.0

    def pdf(self, x: ArrayLike) -> Array:
        """Return the density at x."""
        z = np.subtract(x, self.mean) / self.sd
        return np.asarray(np.exp(-z * z / 2) / (self.sd * math.sqrt(2 * math.pi)))

    def cdf(self, x: ArrayLike) -> Array:
        """Return the chance of x or less."""
        return np.asarray(special.ndtr(np.subtract(x, self.mean) / self.sd))

    def quantile(self, p: ArrayLike) -> Array:
        """Return the value that has a share p below it."""
        return np.asarray(self.mean + self.sd * special.ndtri(np.asarray(p, float)))


def mean_sd(n: int) -> float:
    """Return the mean of the sample SD of n standard normals, the constant c4.

    It is √(2 / (n - 1)) Γ(n/2) / Γ((n - 1)/2).

    >>> round(mean_sd(2), 3)  # √(2/π)
    0.798
    """
    return float(math.sqrt(2 / (n - 1)) * special.poch((n - 1) / 2, 0.5))


def tail_mean(share: float) -> float:
    """Return the mean of the highest `share` of a standard normal population.

    It is φ(z) / share, where z is the cut-off: the inverse Mills ratio.

    Example:
        >>> round(tail_mean(0.1), 3)
        1.755
    """
    return float(Normal().pdf(Normal().quantile(share))) / share


def mean_of_highest(count: int, n: int) -> float:
    """Return the expected average of the `count` highest of n standard normals.

    It is n / count × ∫ z φ(z) P(B < count) dz, for B binomial on n - 1 with the chance Φ(-z).
    Harter (1961) tabulates the order statistics that it averages.

    Example:
        >>> round(mean_of_highest(1, 2), 3)  # 1/√π
        0.564
    """
    # A value is among them if fewer than `count` of the others beat it. The integrand is smooth
    # and dies away at both ends, so a plain sum is accurate to rounding.
    z, step = np.linspace(-9, 9, 18_001, retstep=True)
    chosen = special.bdtr(count - 1, n - 1, Normal().cdf(-z))
    return float(n / count * (z * Normal().pdf(z) * chosen).sum() * step)


def middle_distance(share: float, r: float) -> float:
    """Return E|y| given that x is in its middle `share`, for standard normals of correlation r.

    With the middle ending at ±c, and s = √(2 - 2r²), it is
    2 [φ(0) erf(c/s) - r φ(c) erf(rc/s)] / share.

    Example:
        >>> round(middle_distance(1 / 3, r=0), 3)  # √(2/π), since x then says nothing of y
        0.798
    """
    normal = Normal()
    cut, noise = float(normal.quantile((1 + share) / 2)), math.sqrt(max(1 - r * r, 1e-300))
    # Integrate E[|y| | x] by parts; both terms are then normal probabilities.
    edge = r * normal.pdf(cut) * math.erf(r * cut / noise / math.sqrt(2))
    return float(2 * (normal.pdf(0) * math.erf(cut / noise / math.sqrt(2)) - edge) / share)
