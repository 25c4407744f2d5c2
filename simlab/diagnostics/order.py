"""Tell rows that were sorted by the response from rows in which it happens to rise."""

import numpy as np

from simlab.kernels.jit import Array

_LAG = 4


def sorted_by_response(y: Array, fitted: Array) -> bool:
    """Say whether the rows are sorted by y, up or down, throughout or within blocks.

    Such an order makes neighbouring residuals alike whatever the errors are, so it says nothing
    about their independence. A growing time series rises too, but its fitted values move smoothly,
    while sorting leaves them scattered: hardly further apart four rows on than one row on.
    """
    steps = np.diff(y)
    if np.sum(steps < 0) > np.sum(steps > 0):
        steps = -steps
    rises, falls = steps[steps > 0], -steps[steps < 0]
    # Where a new block starts y falls, but rarely, and by more than it usually rises.
    if 4 * len(falls) >= len(rises) or (len(falls) and np.median(falls) < 2 * np.median(rises)):
        return False
    if np.mean(steps == 0) > 0.5:  # rows that tie in y may be sorted by a predictor too
        return True
    block = np.cumsum(np.append(False, steps < 0))
    near, far = (
        np.abs(fitted[lag:] - fitted[:-lag])[block[lag:] == block[:-lag]] for lag in (1, _LAG)
    )
    return bool(len(far) and far.mean() <= 1.5 * near.mean() + 1e-9 * np.abs(y).max())
