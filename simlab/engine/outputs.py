"""What a trial may return, besides estimates and plain arrays."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simlab.checks import SimlabError, whole
from simlab.generate.keep import Keep as Keep
from simlab.kernels.jit import Array

Key = str | tuple[str, str]
Trial = Callable[..., Mapping[Any, Any]]


@dataclass(frozen=True)
class Histogram:
    """Count `values`, of shape (batch, ...), in equal bins. `Results.histogram` has the totals."""

    values: Array
    low: float
    high: float
    bins: int = 100

    def __post_init__(self) -> None:
        whole("bins", self.bins, 1, 10**6)
        if not 0 < self.high - self.low < math.inf:
            raise SimlabError(
                f"A histogram from {self.low} to {self.high} is empty or endless. "
                "Give finite limits, the lower first."
            )


class Bins(NamedTuple):
    """A finished histogram, with the counts that fell outside it."""

    edges: Array
    counts: NDArray[np.int64]
    below: int
    above: int

    @property
    def centres(self) -> Array:
        return (self.edges[:-1] + self.edges[1:]) / 2

    @property
    def total(self) -> int:
        return int(self.counts.sum()) + self.below + self.above

    @property
    def density(self) -> Array:
        """The counts per unit of width, as a share of all values, inside the limits or not."""
        return np.asarray(self.counts / (max(self.total, 1) * np.diff(self.edges)))

    @property
    def cdf(self) -> Array:
        """The share of values below each edge."""
        return np.cumsum(np.append(self.below, self.counts) / max(self.total, 1), dtype=float)
