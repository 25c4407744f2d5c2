"""The mean of independent draws: how near it is to normal, and how its t interval misses."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from simlab.checks import choose
from simlab.theory.lognormal_sums import LognormalSum
from simlab.theory.normal import Array, Normal
from simlab.theory.sums import Gap, largest_gap, pareto_sum_cdf, uniform_sum_cdf
from simlab.theory.t_tests import t_critical


class SampleMean(NamedTuple):
    """The distribution of the mean of `n` independent draws.

    Their total is Irwin-Hall, binomial, gamma or Cauchy, or else is found by convolution.

    Args:
        population: "uniform" on (0, 1), "Bernoulli", "Pareto" from 1 upward, or the standard
            "exponential", "lognormal" or "Cauchy".
        n: The draws in the mean.
        success: The Bernoulli's chance of a 1.
        tail: The Pareto's index, above 2.

    Example:
        >>> round(SampleMean("exponential", 30).gap().distance, 3)
        0.024
    """

    population: str
    n: int
    success: float = 0.5
    tail: float = 3.0

    @property
    def normal(self) -> Normal:
        """The normal with the same mean and SD or, for the Cauchy, the same quartiles."""
        pareto = self.tail / (self.tail - 1)
        moments = {
            "uniform": (0.5, 1 / 12),
            "Bernoulli": (self.success, self.success * (1 - self.success)),
            "exponential": (1, 1),
            "lognormal": (math.exp(0.5), math.e * (math.e - 1)),
            "Pareto": (pareto, pareto**2 / self.tail / (self.tail - 2)),
            "Cauchy": (0, self.n / float(Normal().quantile(0.75)) ** 2),  # it never narrows
        }
        mean, variance = moments[choose("population", self.population, moments)]
        return Normal(mean, math.sqrt(variance / self.n))

    def cdf(self, z: ArrayLike) -> Array:
        """Return the chance that the mean is at most z of `normal`'s SDs above its centre."""
        n, (centre, sd) = self.n, self.normal
        total = n * (centre + np.multiply(z, sd))
        match self.population.lower():
            case "uniform":
                return uniform_sum_cdf(n, total)
            case "bernoulli":
                ones = np.floor(total).astype(int)
                return np.where(ones < 0, 0.0, special.bdtr(ones.clip(0, n), n, self.success))
            case "exponential":
                return np.asarray(special.gammainc(n, np.maximum(total, 0)))
            case "lognormal":
                return LognormalSum(n, 1).cdf(total)
            case "pareto":
                return pareto_sum_cdf(n, total, self.tail)
        return np.asarray(0.5 + np.arctan(total / n) / np.pi)

    def gap(self) -> Gap:
        """Return the Kolmogorov distance from `normal`, sought within 3 SDs and located in SDs."""
        z = np.linspace(-3, 3, 2000)
        return largest_gap(z, self.cdf(z), Normal().cdf(z))


def bernoulli_misses(n: int, success: float, level: float = 0.95) -> tuple[float, float]:
    """Return the chances that a t interval from n Bernoulli draws is too low, and too high.

    Each is a sum of binomial probabilities, over the counts whose interval misses on that side.
    Brown, Cai and DasGupta (2001) show how erratic such an interval's coverage is.

    Args:
        n: The draws, at least 2.
        success: The true chance of a 1.
        level: Of the interval.

    Example:
        >>> round(bernoulli_misses(30, 0.02)[0], 3)  # 0.98^30: every draw is 0
        0.545
    """
    successes = np.arange(n + 1)
    chances = np.diff(special.bdtr(successes, n, success), prepend=0)
    share = successes / n
    reach = t_critical(n - 1, level) * np.sqrt(share * (1 - share) / (n - 1))
    too_low, too_high = share + reach < success, share - reach > success
    return float(chances[too_low].sum()), float(chances[too_high].sum())
