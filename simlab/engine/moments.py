"""Streaming moments, and the Monte Carlo standard errors that follow from them.

No formula here assumes that the values are normal.
"""

import math
from typing import NamedTuple


class Measure(NamedTuple):
    """A simulated value, its Monte Carlo standard error, and the replications behind it."""

    value: float
    mcse: float
    reps: int


class Moments(NamedTuple):
    """A count, a mean, and the sums of the deviations to the powers 2, 3 and 4."""

    n: float
    centre: float
    m2: float
    m3: float
    m4: float

    def mean(self) -> Measure:
        """Return the mean, whose MCSE is s / √n."""
        mcse = math.sqrt(self._variance / max(self.n, 1))
        return Measure(self.centre if self.n else math.nan, mcse, int(self.n))

    def sd(self) -> Measure:
        """Return s, whose MCSE is √((m₄ - s⁴ (n - 3)/(n - 1)) / n) / 2s by the delta method."""
        n, variance = self.n, self._variance
        if not variance > 0:
            return Measure(variance, variance, int(n))
        kurtosis = self.m4 / n / variance / variance
        relative = math.sqrt(max(kurtosis - (n - 3) / (n - 1), 0.0) / n) / 2
        return Measure(math.sqrt(variance), math.sqrt(variance) * relative, int(n))

    def root_mean(self) -> Measure:
        """Return the root of the mean, with its MCSE by the delta method."""
        mean, mcse, n = self.mean()
        root = math.sqrt(mean)
        return Measure(root, mcse / (2 * root) if root else mcse, n)

    @property
    def _variance(self) -> float:
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan
