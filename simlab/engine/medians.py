"""A streamed median, with its Monte Carlo standard error."""

import math
from typing import NamedTuple, Self

import numpy as np

from simlab.engine.moments import Measure
from simlab.kernels.jit import Array

# The shares at which quantiles are kept, 0.002 apart in the middle. They are part of the format.
_SHARES = 0.5 + 0.5 * np.sinh(np.linspace(-5.5, 5.5, 25)) / np.sinh(5.5)
_Z = 1.96


class Median(NamedTuple):
    """A count and some quantiles, between which the distribution function is taken as straight."""

    n: int
    quantiles: list[float]

    @classmethod
    def of(cls, values: Array) -> Self:
        """Summarise the finite values."""
        ordered = np.sort(values[np.isfinite(values)])
        if not (n := len(ordered)):
            return cls(0, [])
        return cls(n, np.interp(_SHARES * (n + 1) - 1, np.arange(n), ordered).tolist())

    def merge(self, other: "Median") -> "Median":
        """Combine two summaries, by averaging their distribution functions."""
        if not (self.n and other.n):
            return self if self.n else other
        n, knots = self.n + other.n, np.array(self.quantiles + other.quantiles)
        knots = np.sort(np.append(knots, np.nextafter(knots, -np.inf)))  # both sides of a tie
        below = sum(part.n * np.interp(knots, part.quantiles, _SHARES, 0) for part in (self, other))
        return Median(n, np.interp(_SHARES * n, below, knots).tolist())

    def measure(self) -> Measure:
        """Return the median. Its MCSE is the width of Woodruff's (1952) 95% interval over 3.92."""
        if not self.n:
            return Measure(math.nan, math.nan, 0)
        reach = _Z / (2 * math.sqrt(self.n))
        low, middle, high = np.interp([0.5 - reach, 0.5, 0.5 + reach], _SHARES, self.quantiles)
        mcse = float(high - low) / (2 * _Z) if self.n > 1 else math.nan
        return Measure(float(middle), mcse, self.n)
