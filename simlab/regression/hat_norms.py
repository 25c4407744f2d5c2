"""The sum of the squares of Q'DQ, for several diagonal matrices D."""

import numpy as np

from simlab.kernels.cores import in_parts, split
from simlab.kernels.jit import Array

_ROWS = 256  # of the hat matrix at one time


def hat_norms(q: Array, diagonals: Array) -> Array:
    """Return it for each of `diagonals`, (batch, terms, n), where q is (batch, n, p).

    The products take np² operations for each term. It is also Σ d[i]·d[j]·H[i, j]², with H = QQ',
    which takes n²(p + terms) for them all.
    """
    (n, p), terms = q.shape[1:], diagonals.shape[1]
    return (_by_columns if p * p * terms < n * (p + terms) else _by_rows)(q, diagonals)


def _by_columns(q: Array, diagonals: Array) -> Array:
    (n, p), by_term = q.shape[1:], diagonals.swapaxes(0, 1)

    def norm(diagonal: Array) -> Array:
        blocks = (q[:, rows] * np.sqrt(diagonal[:, rows, None]) for rows in split(n, p))
        total: Array = np.square(sum(block.mT @ block for block in blocks)).sum((1, 2))
        return total

    parts = in_parts(lambda terms: [*map(norm, by_term[terms])], split(len(by_term), n * p))
    return np.stack([each for part in parts for each in part], 1)


def _by_rows(q: Array, diagonals: Array) -> Array:
    norms = np.zeros_like(diagonals[..., 0])
    for top in range(0, q.shape[1], _ROWS):
        squares = np.square(q[:, top:] @ q[:, top : top + _ROWS].mT)
        squares[:, _ROWS:] *= 2  # for their mirror images
        norms += np.vecdot(diagonals[..., top:] @ squares, diagonals[..., top : top + _ROWS])
    return norms
