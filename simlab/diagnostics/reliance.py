"""Find the coefficients that rest on a single row or cluster."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlab.kernels.residuals import FULL_LEVERAGE
from simlab.regression.fit import Fit


class Reliance:
    """Which groups of rows each coefficient cannot be estimated without.

    The fit passes exactly through part of such a group's errors, so the residuals show nothing of
    that part, and a standard error built from them leaves it out. With Q an orthonormal basis of
    the design, those parts are the singular vectors of the group's rows of Q whose value is 1.

    Args:
        fit: The fit of one data set.
        groups: A code from 0 up for each row. By default each row is a group of its own.
    """

    def __init__(self, fit: Fit, groups: NDArray[Any] | None = None) -> None:
        self._fit = fit
        self._groups = np.arange(fit.n) if groups is None else groups
        self._exact: list[tuple[NDArray[np.intp], NDArray[Any]]] = []
        # The leverages add up to the number of terms, so no more groups than that are decomposed.
        for group in np.flatnonzero(np.bincount(self._groups, fit.leverage) >= FULL_LEVERAGE):
            rows = np.flatnonzero(self._groups == group)
            vectors, values, _ = np.linalg.svd(fit.basis[rows], full_matrices=False)
            if (full := values**2 >= FULL_LEVERAGE).any():
                self._exact.append((rows, vectors[:, full]))

    def essential(self, term: int) -> list[NDArray[np.intp]]:
        """Return the rows of each group without which this coefficient would be lost."""
        if not self._exact:
            return []
        pull = self._fit.influence(term)
        rounding = 1e-6 * np.linalg.norm(pull)
        return [rows for rows, exact in self._exact if np.abs(pull[rows] @ exact).max() > rounding]
