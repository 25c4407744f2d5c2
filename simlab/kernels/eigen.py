"""Eigenvalues of many small symmetric matrices, one replication's in each lane."""

import numpy as np

from simlab.kernels.jit import Array, In3, Out3, Scratch, inline, kernel
from simlab.kernels.lanes import WIDTH, Pack, any_lane, count_tiles, sqrt, where, widen
from simlab.kernels.memory import empty, load, packs, scratch, store

_LARGEST, _SWEEPS = 24, 30  # LAPACK is as fast on larger ones; ten sweeps are many


def eigh(matrices: Array) -> tuple[Array, Array]:
    """Return the eigenvalues, in any order, and eigenvectors of (batch, count, size, size).

    The matrices must be positive semidefinite. What comes of one that holds NaN means nothing.
    """
    batch, count, size, _ = matrices.shape
    if batch < WIDTH // 2 or size > _LARGEST:
        return np.linalg.eigh(np.nan_to_num(matrices))
    values, vectors = (empty(batch, count, width, like=matrices) for width in (size, size * size))
    flat = matrices.reshape(vectors.shape, order="F")
    _jacobi(values, vectors, flat, scratch(2 * size, size))
    return values, vectors.reshape(matrices.shape, order="F")


@inline
def _rotate(table: Pack, i: int, j: int, negligible: Pack) -> bool:
    """Make entry (i, j) zero, by a rotation that the eigenvectors below the matrix share."""
    off, first, second = table[i, j], table[i, i], table[j, j]
    if not any_lane(abs(off) > negligible):
        return False
    gap = second - first
    root = sqrt(gap * gap + 4.0 * off * off)
    tangent = where(abs(off) > negligible, 2.0 * off / (gap + where(gap < 0.0, -root, root)), 0.0)
    cosine = 1.0 / sqrt(1.0 + tangent * tangent)
    sine = tangent * cosine
    for row in range(len(table)):
        a, b = table[row, i], table[row, j]
        table[row, i], table[row, j] = cosine * a - sine * b, sine * a + cosine * b
    for column in range(table.shape[1]):
        table[i, column], table[j, column] = table[column, i], table[column, j]
    table[i, i], table[j, j] = first - tangent * off, second + tangent * off
    table[i, j] = table[j, i] = where(abs(off) > negligible, 0.0, off)
    return True


@kernel
def _jacobi(values: Out3, vectors: Out3, matrices: In3, room: Scratch) -> None:
    """Diagonalise by Jacobi's cyclic method (Golub and Van Loan, section 8.5)."""
    table, size = packs(room), values.shape[2]
    for tile in range(count_tiles(values)):
        for each in range(values.shape[1]):
            trace = widen(0.0)
            for i in range(size):
                for j in range(size):
                    table[i, j] = load(matrices, (tile, each, i + size * j))
                    table[size + i, j] = widen(i == j)
                trace += table[i, i]
            for _ in range(_SWEEPS):
                moved = False
                for j in range(size):
                    for i in range(j):
                        moved |= _rotate(table, i, j, 1e-16 * trace)
                if not moved:
                    break
            for i in range(size):
                store(values, (tile, each, i), table[i, i])
                for j in range(size):
                    store(vectors, (tile, each, i + size * j), table[size + i, j])
