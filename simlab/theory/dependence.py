"""Exact results for errors that depend on one another, and for models of the wrong shape."""

import numpy as np
from scipy import special

from simlab.theory.normal import Array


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
    reach = np.asarray(scale * special.stdtrit(df, (1 + level) / 2), float)
    return float(weights @ special.stdtr(df, reach) - 1)


def gamma_variances(shape: Array) -> tuple[Array, Array, Array]:
    """Return the variances of a sum of `shape` unit exponentials, its root and its logarithm."""
    return shape, shape - special.poch(shape, 0.5) ** 2, special.polygamma(1, shape)


def lognormal_variances(mean: Array, sigma: float) -> tuple[Array, Array, Array]:
    """Return the variances of a lognormal with this mean, its root and its logarithm."""
    squared = np.full_like(mean, sigma**2)
    return mean**2 * np.expm1(squared), -mean * np.expm1(-squared / 4), squared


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
