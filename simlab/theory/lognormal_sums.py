"""The distribution of a sum of lognormals, by numerical convolution."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from simlab.theory.normal import Array, Normal
from simlab.theory.sums import Gap, largest_gap


class Lognormal(NamedTuple):
    """The distribution whose logarithm is the normal `log`. Its CDF is `log`'s at ln x.

    >>> Lognormal(Normal()).quantile(0.5).item()
    1.0
    """

    log: Normal

    def pdf(self, x: ArrayLike) -> Array:
        """Return the density at x."""
        return self.log.pdf(np.log(_positive(x))) / _positive(x)

    def cdf(self, x: ArrayLike) -> Array:
        """Return the chance of x or less."""
        return self.log.cdf(np.log(_positive(x)))

    def quantile(self, p: ArrayLike) -> Array:
        """Return the value that has a share p below it."""
        return np.exp(self.log.quantile(p))


class LognormalSum(NamedTuple):
    """The sum of `terms` independent lognormals whose logarithms have mean 0 and SD `sigma`.

    Its CDF has no closed form. The terms are convolved on a lattice by the FFT, with the
    exponential tilt of Grübel and Hermesmeier (1999).

    >>> LognormalSum(20, sigma=1).cdf(50).round(2).item()
    0.95
    """

    terms: int
    sigma: float

    @property
    def normal(self) -> Normal:
        """The normal of the same mean and variance."""
        mean = math.exp(self.sigma**2 / 2)
        return Normal(self.terms * mean, mean * math.sqrt(self.terms * math.expm1(self.sigma**2)))

    @property
    def lognormal(self) -> Lognormal:
        """The lognormal of the same mean and variance (Fenton 1960)."""
        mean, sd = self.normal
        variance = math.log1p((sd / mean) ** 2)
        return Lognormal(Normal(math.log(mean) - variance / 2, math.sqrt(variance)))

    def cdf(self, x: ArrayLike) -> Array:
        """Return P(sum ≤ x), to within about 1e-5."""
        if self.terms == 1:
            return self.lognormal.cdf(x)
        # A heavy tail spans many scales, so each factor of 8 in x gets a lattice of its own.
        points = np.maximum(x, self.terms * math.exp(-8 * self.sigma) / 2)
        base = 1.5 * self.normal.mean
        scales, out = np.ceil(np.log2(points / base) / 3), np.empty(points.shape)
        for scale in np.unique(scales):
            out[scales == scale] = np.interp(
                points[scales == scale], *_lattice(self, base * 8**scale)
            )
        return np.clip(out, 0.0, 1.0)

    def gap(self, approximation: Normal | Lognormal) -> Gap:
        """Return the Kolmogorov distance to an approximation."""
        x = self.lognormal.quantile(special.ndtr(np.linspace(-5, 2.5, 2000)))
        return largest_gap(x, self.cdf(x), approximation.cdf(x))


@functools.lru_cache(maxsize=32)
def _lattice(total: LognormalSum, limit: float) -> tuple[Array, Array]:
    """Return points up to `limit`, and the sum's CDF there. Larger terms cannot affect it."""
    terms, sigma = total
    term_sd = total.normal.sd / math.sqrt(terms)
    cells = 2 ** max(12, math.ceil(math.log2(min(limit, 3 * total.normal.mean) * 4 / term_sd)))
    step, index = 1.01 * limit / cells, np.arange(cells + 1.0)
    z = np.log(_positive(index * step)) / sigma

    def in_cells(power: int) -> Array:
        """Return each cell's part of E[(term / step)^power]."""
        whole = math.exp((power * sigma) ** 2 / 2) / step**power
        return np.asarray(-whole * np.diff(special.ndtr(power * sigma - z)))

    # Splitting each cell's mass between its two ends keeps a term's mean, but adds variance.
    mass = in_cells(0)
    upper = in_cells(1) - index[:-1] * mass
    weights = np.append(mass - upper, 0) + np.append(0, upper)
    added = weights @ index**2 - in_cells(2).sum()

    # An exponential tilt fades what would wrap round, and a second difference removes `added`.
    tilt = 10 / cells
    spectrum = np.fft.rfft(weights * np.exp(-tilt * index), 2 * cells)
    spectrum *= 1 + added * (1 - np.cosh(tilt + 1j * np.pi * index / cells))
    reach = np.arange(-16, cells)  # the difference moves a little mass below zero
    lasting = abs(spectrum) > 1e-20 ** (1 / terms)  # the other powers are slow, and all but zero
    powers = np.power(spectrum, terms, where=lasting, out=np.zeros_like(spectrum))
    masses = np.fft.irfft(powers)[reach] * np.exp(tilt * reach)
    return (reach + 0.5) * step, np.cumsum(masses)


def _positive(x: ArrayLike) -> Array:
    return np.asarray(np.maximum(x, 1e-300))


def chance_below_mean(terms: int, own_sd: float, shared_sd: float = 0.0) -> float:
    """Return the chance that a sum of lognormals with a common factor falls below its mean.

    For one term it is Φ(σ/2). For more, the sum's CDF is averaged over the common factor.

    Args:
        terms: How many are added, such as the stocks in a portfolio.
        own_sd, shared_sd: Of the two normals in each logarithm: its own, and one that all share.

    Example:
        >>> round(chance_below_mean(1, own_sd=1), 3)
        0.691
    """
    if terms == 1:
        return float(Normal().cdf(math.hypot(own_sd, shared_sd) / 2))
    own = LognormalSum(terms, own_sd)
    z = np.linspace(-5.5, 5.5, 20_001)
    needed = own.normal.mean * np.exp(shared_sd**2 / 2 - shared_sd * z)
    return float(np.average(own.cdf(needed), weights=Normal().pdf(z)))
