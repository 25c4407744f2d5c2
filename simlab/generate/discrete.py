"""Turn uniform draws into counts, and index rows for resampling."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from simlab.checks import SimlabError
from simlab.kernels.jit import Array

Indices = NDArray[np.int64]


def binomial(uniforms: Array, trials: Array | float, p: Array | float) -> Array:
    """Return the binomial quantiles of these uniforms."""

    def cdf(k: Array, trials: Array, p: Array) -> Array:
        return np.where(k < trials, special.betainc(trials - k, k + 1, 1 - p), 1.0)

    return _invert(cdf, uniforms, (trials, p), trials * p, trials * p * (1 - p), 1 - 2 * p)


def poisson(uniforms: Array, mean: Array | float) -> Array:
    """Return the Poisson quantiles of these uniforms."""
    return _invert(special.pdtr, uniforms, (mean,), mean, mean, 1.0)


def _invert(
    cdf: Callable[..., Array], uniforms: Array, parameters: tuple[Any, ...], *cumulants: Any
) -> Array:
    """Return the least count whose `cdf` reaches each uniform.

    `cumulants` are the mean, the variance, and the third cumulant over the variance.
    """

    def guess(z: Any) -> Any:  # by Cornish and Fisher's expansion
        mean, variance, lean = cumulants
        return np.maximum(np.round(mean + np.sqrt(variance) * z + lean * (z * z - 1) / 6), 0)

    if not any(map(np.ndim, parameters)) and 20 * cumulants[1] ** 0.5 < uniforms.size:
        table = np.arange(max(guess(-10) - 40, 0), guess(10) + 40)
        return np.asarray(table[np.searchsorted(cdf(table, *parameters), uniforms.T)].T)
    counts = np.asarray(guess(special.ndtri(uniforms))).ravel("F")
    u, *flat = (part.ravel("F") for part in np.broadcast_arrays(uniforms, *parameters))
    at = np.flatnonzero(counts >= 0)  # NaN is a failed replication, and stays
    while (at := at[cdf(counts[at], *(part[at] for part in flat)) < u[at]]).size:
        counts[at] += 1
    at = np.flatnonzero(counts > 0)
    while (at := at[cdf(counts[at] - 1, *(part[at] for part in flat)) >= u[at]]).size:
        counts[at] -= 1
        at = at[counts[at] > 0]
    return counts.reshape(uniforms.shape, order="F")


def codes(labels: ArrayLike) -> Indices:
    """Number the distinct labels from 0."""
    if np.ndim(labels) != 1:
        raise SimlabError("clusters must hold one label for each row.")
    return np.unique(np.asarray(labels), return_inverse=True)[1]


def members(labels: ArrayLike, n: int) -> Indices:
    """Return each cluster's rows, (clusters, rows in each)."""
    sizes = np.bincount(cluster := codes(labels))
    if len(cluster) != n:
        raise SimlabError(f"clusters must hold one label for each of the {n} rows.")
    if sizes.min() < sizes.max():
        raise SimlabError(
            "The clusters differ in size, so their resamples would too. Give ols "
            "weights=rng.bootstrap_weights(clusters) instead."
        )
    return np.argsort(cluster, kind="stable").reshape(len(sizes), -1)


def take_rows(data: Any, rows: Indices, n: int) -> NDArray[Any]:
    """Index the rows of (n,), (batch, n), (n, k) or (batch, n, k) data, by each replication's."""
    data = np.asarray(data)
    is_matrix = data.ndim == 3 or (data.ndim == 2 and data.shape[1] != n)
    own = data.shape[: data.ndim - is_matrix]
    if own not in ((n,), (len(rows), n)):
        raise SimlabError(
            f"Data of shape {data.shape} do not have {n} rows. Give each the shape (n,) or "
            "(batch, n), with any columns on a further axis."
        )
    replication = np.arange(len(rows)).reshape(-1, *[1] * (rows.ndim - 1))
    return np.asarray(data[rows] if len(own) == 1 else data[replication, rows])
