"""Jacobi's method against LAPACK."""

import numpy as np
import pytest

from simlab.kernels.eigen import eigh


@pytest.mark.parametrize(("size", "rank"), [(1, 1), (2, 2), (3, 0), (5, 2), (12, 30), (24, 24)])
def test_eigenvalues_are_lapacks_and_the_vectors_rebuild_the_matrix(size, rank):
    roots = np.random.default_rng(size).normal(size=(37, 3, size, rank))
    matrices = roots @ roots.mT / max(rank, 1)
    matrices[0, 0] = np.eye(size)
    values, vectors = eigh(matrices)
    np.testing.assert_allclose(np.sort(values), np.linalg.eigvalsh(matrices), atol=1e-13)
    np.testing.assert_allclose(vectors * values[..., None, :] @ vectors.mT, matrices, atol=1e-13)
    np.testing.assert_allclose(vectors @ vectors.mT - np.eye(size), 0, atol=1e-13)
