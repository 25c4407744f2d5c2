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
from simlab.tracing.arrays import floats

NO_STANDARD_ERROR = "no standard error"  # the one cause that is not a failure


@dataclass(frozen=True)
class Estimate:
    """One estimate for each replication, with its interval and its test against zero.

    `Fit.estimate` builds one; build your own to have `simulate` score any other estimator against
    `truth`. The interval at `level` and the test use t on `df` degrees of freedom, unless `bounds`
    (low, high) or `p_value` give them. `causes` marks the replications that each failure struck.

    The interval is `value` ± t · `se`, and its ends are `low` and `high`.

    Example:
        >>> Estimate(np.array(3.0), se=np.array(1.0)).low.round(2).item()
        1.04
    """

    value: Array
    se: Array
    truth: ArrayLike | None = None
    df: Array | float = np.inf
    level: float = 0.95
    causes: Mapping[str, NDArray[np.bool_]] | None = None
    bounds: tuple[Array, Array] | None = None
    p_value: Array | None = None

    def __post_init__(self) -> None:
        between("level", self.level, 0, 1)

    def __getitem__(self, index: Any) -> "Estimate":
        """Select from several estimates at once, as in `fit.predict(x)[:, 0]`."""

        def part(values: Any) -> Any:
            return np.broadcast_to(values, self.value.shape)[index] if np.ndim(values) else values

        value, se, truth, df, p = map(
            part, (self.value, self.se, self.truth, self.df, self.p_value)
        )
        bounds = self.bounds and (part(self.low), part(self.high))
        return Estimate(value, se, truth, df, self.level, bounds=bounds, p_value=p)

    @property
    def critical(self) -> Array | float:
        """Half the interval's width, in standard errors."""
        if self.bounds:
            return (self.high - self.low) / (2 * self.se)
        if not isinstance(self.df, np.ndarray):
            return _critical(float(self.df), self.level)
        distinct, index = np.unique(self.df, return_inverse=True)
        return np.asarray(special.stdtrit(distinct, (1 + self.level) / 2)[index])

    @property
    def low(self) -> Array:
        """The interval's lower end."""
        return self.bounds[0] if self.bounds else self.value - self.critical * self.se

    @property
    def high(self) -> Array:
        """The interval's upper end."""
        return self.bounds[1] if self.bounds else self.value + self.critical * self.se

    @property
    def covers(self) -> NDArray[np.bool_]:
        """Whether the interval holds the truth. Failed replications are masked, not misses."""
        truth = floats(self.truth)
        if self.bounds:
            margin = np.minimum(truth - self.low, self.high - truth)
            failed = np.isnan(margin)
        else:
            margin = self.critical * self.se - np.abs(self.value - truth)
            failed = ~np.isfinite(margin)
        return (
            np.ma.array(margin >= 0, mask=failed) if failed.any() else np.greater_equal(margin, 0)
        )

    @property
    @np.errstate(divide="ignore", invalid="ignore")
    def t(self) -> Array:
        """The estimate in standard errors."""
        return np.divide(self.value, self.se)

    @property
    def p(self) -> Array:
        """The two-sided p-value against zero."""
        if self.p_value is not None:
            return self.p_value
        return cast(Array, 2 * special.stdtr(self.df, -np.abs(self.t)))


@functools.lru_cache(maxsize=1024)
def _critical(df: float, level: float) -> float:
    return float(special.stdtrit(df, (1 + level) / 2))
