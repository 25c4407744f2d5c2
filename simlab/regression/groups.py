"""Means of groups within each replication's sample."""

import numpy as np

from simlab.checks import SimlabError
from simlab.kernels import summaries
from simlab.kernels.jit import Array


def tail_means(values: Array, by: Array, *, below: float, above: float) -> tuple[Array, Array]:
    """Average along the last axis: the values whose `by` is under `below`, and those over `above`.

    The mean of an empty group is NaN, which `simulate` counts as a failed replication.
    """
    values, by = np.asarray(values, float), np.asarray(by, float)
    if values.shape != by.shape or not values.ndim:
        raise SimlabError(
            f"values has shape {values.shape} and by has {by.shape}. Make them equal."
        )
    out, n = np.empty((2, *values.shape[:-1])), values.shape[-1]
    summaries.tail_means(
        out.reshape(2, -1).T, values.reshape(-1, n), by.reshape(-1, n), below, above
    )
    return out[0], out[1]
