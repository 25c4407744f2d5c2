"""The space that a fit projects onto, absorbed effects included."""

from typing import Any

import numpy as np

from simlab.kernels.jit import Array
from simlab.regression.fit import Fit


def hat(fit: Fit, rows: Any, others: Any) -> Array:
    """Return the hat matrix at pairs of rows, which are given as two slices or arrays."""
    own: Array = np.einsum("ij,ij->i", fit.basis[rows], fit.basis[others])
    return own + fit.effects.hat(rows, others) if fit.effects else own


def left_over(fit: Fit, columns: Array) -> Array:
    """Return what the design leaves of columns, (n, ...), that carry the weights' roots."""
    columns = fit.effects.beyond(columns) if fit.effects else columns
    return columns - fit.basis @ (fit.basis.T @ columns)
