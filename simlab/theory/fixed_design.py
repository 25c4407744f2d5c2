"""Regression on given regressors: an outlier, clusters, residuals and fitted curves."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from simlab.theory.normal import Array
from simlab.theory.t_tests import t_critical
from simlab.theory.variances import lognormal_variances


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


def cluster_level_coverage(clusters: int, size: int, icc: float, level: float = 0.95) -> float:
    """Return the classical slope interval's coverage when x is constant within equal clusters.

    The errors are normal, with correlation `icc` inside a cluster. The residual sum of squares
    then mixes two chi-squares, between and within clusters. Given the first one's share of their
    total, which is a beta variable, the t statistic is a rescaled Student's t, whatever x is.
    """
    df = clusters * size - 2
    nodes, weights = np.asarray(special.roots_legendre(200), float)
    between = special.betaincinv((clusters - 2) / 2, clusters * (size - 1) / 2, (nodes + 1) / 2)
    scale = np.sqrt(between + (1 - between) * (1 - icc) / (1 + (size - 1) * icc))
    reach = np.asarray(scale * t_critical(df, level), float)
    return float(weights @ special.stdtr(df, reach) - 1)


def residual_products(
    x: Array, variance: Array, mean: Array | float = 0.0, weights: Array | float = 1.0
) -> Array:
    """Return E[resid resid'], (n, n), when independent responses are fitted on 1 and x, (n, k).

    Each residual is multiplied by the root of its weight. `mean` matters only if x cannot fit it.
    """
    root = np.sqrt(weights) * np.ones(len(x))
    basis = np.linalg.qr(np.column_stack([root, root[:, None] * x]))[0]
    leave = (np.eye(len(x)) - basis @ basis.T) * root
    missed = leave @ np.broadcast_to(mean, len(x))
    return np.asarray(np.outer(missed, missed) + (leave * variance) @ leave.T)


def curve_moments(
    x: Array, mean: Array, sigma: float, at: Array, degree: int, log_x: bool, log_y: bool
) -> tuple[Array, Array]:
    """Return the mean and variance, on the scale of y, of a fitted curve at the points `at`.

    y is lognormal with this `mean` at each x, and its logarithm has the SD `sigma`. The curve is a
    polynomial in x or ln x, fitted to y or ln y. In the last case it is itself lognormal.
    """
    design, rows = (np.vander(np.log(it) if log_x else it, degree + 1) for it in (x, at))
    pull = np.linalg.pinv(design)
    on_y, _, on_log = lognormal_variances(mean, sigma)
    centre = rows @ (pull @ (np.log(mean) - sigma**2 / 2 if log_y else mean))
    variance = np.sum(rows @ ((pull * (on_log if log_y else on_y)) @ pull.T) * rows, axis=1)
    if not log_y:
        return centre, variance
    average = np.exp(centre + variance / 2)
    return average, average**2 * np.expm1(variance)
