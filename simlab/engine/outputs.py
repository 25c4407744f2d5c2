"""What a trial may return, besides estimates and plain arrays."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.ma import MaskedArray
from numpy.typing import NDArray

from simlab.checks import SimlabError, whole
from simlab.generate.keep import Keep
from simlab.kernels.jit import Array
from simlab.regression.estimate import Estimate

Key = str | tuple[str, str]
Trial = Callable[..., Any]  # a trial, a design, or a function that returns a design


@dataclass(frozen=True)
class Histogram:
    """An output that counts values in equal bins. `Results.histogram` has the totals.

    Args:
        values: Of shape (batch, ...). NaN and masked values are not counted.
        low: The first bin's lower edge.
        high: The last bin's upper edge.
        bins: How many there are.

    Example:
        >>> results = simulate(lambda rng: {"z": Histogram(rng.normal(), -3, 3, bins=6)})
        >>> results.histogram("z").total
        10000
    """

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
        """The middle of each bin."""
        return (self.edges[:-1] + self.edges[1:]) / 2

    @property
    def total(self) -> int:
        """How many values there were, inside the limits or not."""
        return int(self.counts.sum()) + self.below + self.above

    @property
    def density(self) -> Array:
        """The counts per unit of width, as a share of all values, inside the limits or not."""
        return np.asarray(self.counts / (max(self.total, 1) * np.diff(self.edges)))

    @property
    def cdf(self) -> Array:
        """The share of values below each edge."""
        return np.cumsum(np.append(self.below, self.counts) / max(self.total, 1), dtype=float)


def unmasked(output: Any) -> Any:
    """Return an output with NaN, the mark of a failure, wherever a masked array masks it."""
    if isinstance(output, MaskedArray):
        return np.ma.filled(output.astype(float), np.nan)
    if isinstance(output, (Estimate, Histogram, Keep)):
        masked = {
            name: unmasked(part)
            for name, part in vars(output).items()
            if isinstance(part, (MaskedArray, Estimate))
        }
        return replace(output, **masked) if masked else output
    return output
