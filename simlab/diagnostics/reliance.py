"""Find the coefficients that rest on a single row or cluster."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlab.kernels.jit import Array
from simlab.kernels.residuals import FULL_LEVERAGE
from simlab.methods.jackknife import principal
from simlab.regression.fit import Fit

# Past so many effects, only groups with so much of the regressors' leverage are looked at. A group
# that a slope rests on has more, unless it holds nine tenths of the levels that it shares.
_MANY_EFFECTS, _LEAST_LEVERAGE = 500, 0.1
_MOST_CELLS = 2 * 10**7  # of a group, past which the largest factor's effects are left out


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
        self._exact: list[tuple[NDArray[np.intp], NDArray[Any]]] = []
        if groups is None:
            self._exact = [(row, np.eye(1)) for row in np.argwhere(fit.leverage >= FULL_LEVERAGE)]
            return
        effects, leverage, sizes, means = fit.effects, fit.leverage, np.bincount(groups), False
        if effects:
            means = effects.count * sizes.max() <= _MOST_CELLS and not effects.nested_in(groups)
            leverage = leverage if means else leverage - effects.means.data**2
        # The leverages add up to the number of terms, so no more groups than that are decomposed.
        heavy = np.bincount(groups, leverage) >= FULL_LEVERAGE
        if effects and effects.count > _MANY_EFFECTS:
            heavy &= np.bincount(groups, fit.leverage - effects.leverage) >= _LEAST_LEVERAGE
        order = np.flatnonzero(heavy[groups])
        order = order[np.argsort(groups[order], kind="stable")]
        absorbed = [effects.columns(effects.shared(groups), order, means=means)] if effects else []
        for start, stop in itertools.pairwise([0, *np.cumsum(sizes[heavy])]):
            rows = order[part := slice(start, stop)]
            block = np.hstack([fit.basis[rows], *(columns(part) for columns in absorbed)])
            vectors, values = (each[0, 0] for each in principal(block[None, None]))
            if (full := values >= FULL_LEVERAGE).any():
                self._exact.append((rows, vectors[:, full]))

    def essential(self, contrast: Array) -> list[NDArray[np.intp]]:
        """Return the rows of each group without which Σ contrast × coefficient would be lost."""
        if not self._exact:
            return []
        pull = self._fit.influence(contrast)
        rounding = 1e-6 * np.linalg.norm(pull)
        return [rows for rows, exact in self._exact if np.abs(pull[rows] @ exact).max() > rounding]
