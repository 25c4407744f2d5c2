"""The normal distribution, and the bias of a sample's SD."""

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


def mean_sd(n: int) -> float:
    """Return the mean of the sample SD of n standard normals, the constant c4."""
    return float(math.sqrt(2 / (n - 1)) * special.poch((n - 1) / 2, 0.5))
