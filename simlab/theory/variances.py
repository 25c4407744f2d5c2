"""The variance of a positive quantity, of its square root and of its logarithm."""

import numpy as np
from scipy import special

from simlab.theory.normal import Array


def gamma_variances(shape: Array) -> tuple[Array, Array, Array]:
    """Return the variances of a sum of `shape` unit exponentials, its root and its logarithm."""
    return shape, shape - special.poch(shape, 0.5) ** 2, special.polygamma(1, shape)


def lognormal_variances(mean: Array, sigma: float) -> tuple[Array, Array, Array]:
    """Return the variances of a lognormal with this mean, its root and its logarithm."""
    squared = np.full_like(mean, sigma**2)
    return mean**2 * np.expm1(squared), -mean * np.expm1(-squared / 4), squared
