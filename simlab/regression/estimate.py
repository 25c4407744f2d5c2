"""An estimate with its standard error: intervals and tests."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from simlab.checks import between
from simlab.kernels.jit import Array

NO_STANDARD_ERROR = "no standard error"  # the one cause that is not a failure


@dataclass(frozen=True)
class Estimate:
    """One estimate for each replication. Intervals and tests use t with `df` degrees of freedom.

    `Fit.estimate` builds one; build your own to have `simulate` score any other estimator.
    """

    value: Array
    se: Array
    truth: ArrayLike | None = None
    df: Array | float = np.inf
    level: float = 0.95
    causes: Mapping[str, NDArray[np.bool_]] | None = (
        None  # of failure: which replications each struck
    )

    def __post_init__(self) -> None:
        between("level", self.level, 0, 1)

    def __getitem__(self, index: Any) -> "Estimate":
        """Select from several estimates at once, as in `fit.predict(x)[:, 0]`."""

        def part(values: Any) -> Any:
            return np.broadcast_to(values, self.value.shape)[index] if np.ndim(values) else values

        return Estimate(*map(part, (self.value, self.se, self.truth, self.df, self.level)))

    @property
    def critical(self) -> Array | float:
        """How many standard errors the interval reaches on either side."""
        if not isinstance(self.df, np.ndarray):
            return _critical(float(self.df), self.level)
        distinct, index = np.unique(self.df, return_inverse=True)
        return np.asarray(special.stdtrit(distinct, (1 + self.level) / 2)[index])

    @property
    def low(self) -> Array:
        return self.value - self.critical * self.se

    @property
    def high(self) -> Array:
        return self.value + self.critical * self.se

    @property
    def covers(self) -> NDArray[np.bool_]:
        """Whether the interval holds the truth. A failed replication's does not."""
        return np.asarray(
            np.abs(self.value - np.asarray(self.truth, float)) <= self.critical * self.se
        )

    @property
    @np.errstate(divide="ignore", invalid="ignore")
    def t(self) -> Array:
        return np.divide(self.value, self.se)

    @property
    def p(self) -> Array:
        """The two-sided p-value against zero."""
        return cast(Array, 2 * special.stdtr(self.df, -np.abs(self.t)))


@functools.lru_cache(maxsize=1024)
def _critical(df: float, level: float) -> float:
    return float(special.stdtrit(df, (1 + level) / 2))
