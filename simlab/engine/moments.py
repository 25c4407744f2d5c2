"""Streaming moments, and the Monte Carlo standard errors that follow from them.

No formula here assumes that the values are normal.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from simlab.kernels import summaries
from simlab.kernels.jit import Array


class Measure(NamedTuple):
    """A simulated value, its Monte Carlo standard error, and the replications behind it."""

    value: float
    mcse: float
    reps: int


class Moments(NamedTuple):
    """A count, a mean, and the sums of the deviations to the powers 2, 3 and 4."""

    n: float = 0.0
    centre: float = 0.0
    m2: float = 0.0
    m3: float = 0.0
    m4: float = 0.0

    @classmethod
    def of(cls, rows: Array) -> list[Self]:
        """Summarise the finite values in each row."""
        out = np.empty((len(rows), 5))
        summaries.moments(out, rows.T)
        return [cls(*each) for each in out.tolist()]

    @classmethod
    def of_events(cls, hits: int, n: int) -> Self:
        """Summarise `hits` ones among `n` zeros and ones."""
        p = hits / n
        m2 = hits * (1 - p)
        return cls(n, p, m2, m2 * (1 - 2 * p), m2 * (1 - 3 * p * (1 - p)))

    def merge(self, other: "Moments") -> "Moments":
        """Combine two summaries, by Pébay's update formulas."""
        if not (self.n and other.n):
            return self if self.n else other
        n = self.n + other.n
        a, b, gap = self.n / n, other.n / n, other.centre - self.centre
        between = gap * gap * a * b * n
        return Moments(
            n,
            self.centre + gap * b,
            self.m2 + other.m2 + between,
            self.m3 + other.m3 + gap * (between * (a - b) + 3 * (a * other.m2 - b * self.m2)),
            self.m4
            + other.m4
            + gap * gap * (between * (1 - 3 * a * b) + 6 * (a * a * other.m2 + b * b * self.m2))
            + 4 * gap * (a * other.m3 - b * self.m3),
        )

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
