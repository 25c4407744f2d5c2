"""Intervals from inverting the wild bootstrap t test, with the null hypothesis imposed."""

import numpy as np

from simlab.kernels.jit import Array
from simlab.regression.standard_errors import Groups

_REACH, _HALVINGS = 60, 20  # the search covers this many standard errors, to 1e-4 of one


def wild_interval(
    resid: Array, influence: Array, q: Array, signs: Array, groups: Groups, level: float
) -> tuple[Array, Array]:
    """Return how far the interval reaches below and above the estimate.

    `resid` is (batch, n), `influence` (n,), `q` (n, p), and `signs` (batch, draws, groups). A row
    may be its own group. Under a null d below the estimate, the residuals are resid + d·partial, so
    every resampled estimate is linear in d and its variance quadratic. One pass then serves all d.
    """
    resid, influence, q = resid[:, groups.order], influence[groups.order], q[groups.order]

    def by_group(rows: Array) -> Array:
        return np.add.reduceat(rows, groups.starts, axis=-2)

    carried = by_group(influence[:, None] * q)

    def resampled(values: Array) -> tuple[Array, Array]:
        """Return the estimates, and each group's score, when values·signs is the response."""
        scores = signs * by_group((values * influence)[..., None])[..., None, :, 0]
        return scores.sum(-1), scores - signs @ by_group(values[..., None] * q) @ carried.T

    se = np.linalg.norm(by_group((resid * influence)[..., None]), axis=(1, 2))
    # From here on, d and the estimates are in standard errors.
    a, first = resampled(resid / se[:, None])
    b, second = resampled(influence / (influence @ influence))
    aa, ab, bb = _dot(first, first), _dot(first, second), _dot(second, second)

    def reach(side: int) -> Array:
        inside, step = np.zeros((len(resid), 1)), float(_REACH)
        for _ in range(_HALVINGS):
            step /= 2
            d = side * (inside + step)
            # Ties, as when every sign is the same, count as at least as extreme.
            extreme = (a + d * b) ** 2 >= d * d * (aa + 2 * d * ab + d * d * bb) * (1 - 1e-9)
            p = (1 + extreme.sum(-1, keepdims=True)) / (1 + signs.shape[1])
            inside += step * (p > 1 - level + 1e-12)
        return np.asarray(np.where(inside[:, 0] > _REACH - 0.01, np.inf, inside[:, 0] * se))

    return reach(1), reach(-1)


def _dot(left: Array, right: Array) -> Array:
    return np.asarray(np.einsum("...g,...g->...", left, right))
