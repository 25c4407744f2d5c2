"""The residuals' second moments, and the variances of a response on three scales."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from simlab.theory.normal import Array


def residual_products(
    x: Array, variance: ArrayLike, mean: ArrayLike = 0.0, weights: ArrayLike = 1.0
) -> Array:
    """Return E[resid resid'], (n, n), when independent responses are fitted on 1 and x.

    With the residuals M y, this is M mean mean' M' + M diag(variance) M'.

    Args:
        x: The regressors, (n, k).
        variance: Each response's.
        mean: Each response's. It matters only if x cannot fit it.
        weights: Of the fit. Each residual is multiplied by the root of its weight.

    Example:
        >>> float(residual_products(np.arange(5.0)[:, None], 1).trace().round(9))
        3.0
    """
    root = np.sqrt(weights) * np.ones(len(x))
    basis = np.linalg.qr(np.column_stack([root, root[:, None] * x]))[0]
    leave = (np.eye(len(x)) - basis @ basis.T) * root
    missed = leave @ np.broadcast_to(mean, len(x))
    return np.asarray(np.outer(missed, missed) + (leave * variance) @ leave.T)


def gamma_variances(shape: Array) -> tuple[Array, Array, Array]:
    """Return the variances of a sum of `shape` unit exponentials, its root and its logarithm.

    For a shape k they are k, k - (Γ(k + 1/2) / Γ(k))², and the trigamma function ψ'(k).

    Example:
        >>> np.round(gamma_variances(100), 2).tolist()
        [100.0, 0.25, 0.01]
    """
    return shape, shape - special.poch(shape, 0.5) ** 2, special.polygamma(1, shape)


def lognormal_variances(mean: Array, sigma: float) -> tuple[Array, Array, Array]:
    """Return the variances of a lognormal, its root and its logarithm, whose SD is `sigma`.

    With m its own `mean`, they are m² (exp(σ²) - 1), m (1 - exp(-σ²/4)) and σ².

    Example:
        >>> np.round(lognormal_variances(100, sigma=0.1), 2).tolist()
        [100.5, 0.25, 0.01]
    """
    squared = np.full(np.shape(mean), sigma**2)
    return mean**2 * np.expm1(squared), -mean * np.expm1(-squared / 4), squared
