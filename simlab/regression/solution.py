"""What a solver hands to `Fit`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simlab.kernels.jit import Array

UNWEIGHTED = np.empty((1, 0))  # how kernels are told that there are no weights


class Influence(NamedTuple):
    """Each row's pull on a coefficient, which is Σ influence·√weight·y.

    It is kept as a combination of columns, because writing it out costs more than using it.
    """

    base: Array  # (batch, n)
    basis: Array  # (batch, n, m)
    loading: Array  # (batch, 1 + m)

    def expand(self) -> Array:
        rest: Array = np.einsum("bim,bm->bi", self.basis, self.loading[:, 1:])
        return np.add(rest, self.base * self.loading[:, :1], order="F")


class Solution(NamedTuple):
    """Every array has the replication first, or length 1 there if all replications share it."""

    coef: Array
    resid: Array
    inverse: Array  # (batch, p, p): R⁻¹, whose product with its transpose is (X'WX)⁻¹
    unit_se: Array  # the classical standard errors if the errors' SD were 1
    residual_norm: Array  # the roots of the weighted sums of squares
    explained_norm: Array
    rows: Array | int  # how many have a positive weight
    rank_deficient: NDArray[np.bool_]
    root_weights: Array
    basis: Array  # a row's leverage is its sum of squares in `basis`, plus `base_leverage`
    base_leverage: Callable[[], Array]
    influence: Callable[[int], Influence]
    orthonormal: Callable[[], Array]  # (batch, n, p): Q of the weighted design, written out
    shared: bool = False  # whether one design serves all, with each influence wholly in its `base`
