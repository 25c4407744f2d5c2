"""The space that a fit projects onto, absorbed effects included."""

from typing import Any

import numpy as np

from simlab.kernels.jit import Array
from simlab.regression.fit import Fit


def bases(fit: Fit) -> list[Any]:
    """Return blocks of orthonormal columns, dense or sparse, that span the weighted design."""
    return [fit.basis, *(fit.effects.bases if fit.effects else ())]


def inner(one: Any, other: Any) -> float:
    """Return the sum of two blocks' products, cell by cell."""
    dense = isinstance(one, np.ndarray)  # vdot would copy columns into rows first
    return float(np.einsum("ij,ij->", one, other) if dense else (one * other).sum())


def left_over(fit: Fit, columns: Array) -> Array:
    """Return what the design leaves of columns, (n, ...), that carry the weights' roots."""
    columns = fit.effects.beyond(columns) if fit.effects else columns
    return columns - fit.basis @ (fit.basis.T @ columns)
