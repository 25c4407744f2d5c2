"""Means and spreads within each replication's sample."""

import math

import numpy as np

from simlab.checks import SimlabError
from simlab.kernels import summaries
from simlab.kernels.jit import Array


def group_mean(values: Array, by: Array, *, above: float = -math.inf, below: float = math.inf) -> Array:
    """Average, along the last axis, the values whose `by` is strictly between the two limits.

    The mean of an empty group is NaN, which `simulate` counts as a failed replication.
    """
    values, by = np.asarray(values, float), np.asarray(by, float)
    if values.shape != by.shape or not values.ndim:
        raise SimlabError(f"values has shape {values.shape} and by has {by.shape}. Make them equal.")
    out, n = np.empty(values.shape[:-1]), values.shape[-1]
    summaries.mean_between(out.reshape(-1), values.reshape(-1, n), by.reshape(-1, n), above, below)
    return out[()]
