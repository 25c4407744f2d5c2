"""What a solver hands to `Fit`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simlab.kernels.jit import Array


class Solution(NamedTuple):
    """Every array has the replication first, or length 1 there if all replications share it."""

    coef: Array
    resid: Array
    unit_se: Array  # the classical standard errors if the errors' SD were 1
    residual_norm: Array  # the roots of the weighted sums of squares
    explained_norm: Array
    rows: Array | int  # how many have a positive weight
    rank_deficient: NDArray[np.bool_]
    leverage: Callable[[], Array]
    influence: Callable[[int], Array]  # a coefficient is the sum of its influence times y
