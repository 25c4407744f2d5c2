"""The distributions of sums of independent draws, and their distance from an approximation."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simlab.theory.normal import Array


class Gap(NamedTuple):
    """The largest gap between two CDFs: sign·(the true CDF - `approximation`), at `at`."""

    distance: float
    at: float
    approximation: float
    sign: float

    def score(self, draws: Array) -> Array:
        """Return a value for each draw whose mean is `distance`.

        The largest gap of a simulated CDF is biased upward. The gap at a point fixed in advance
        is a plain share, with an honest standard error.
        """
        return self.sign * ((draws <= self.at) - self.approximation)


def largest_gap(x: Array, cdf: Array, approximation: Array) -> Gap:
    """Return the Kolmogorov distance between two CDFs, given at the points x.

    It is the largest |`cdf` - `approximation`|.

    Example:
        >>> largest_gap(np.arange(2), np.array([0.5, 1]), np.array([0.25, 1])).distance
        0.25
    """
    gaps = cdf - approximation
    peak = np.abs(gaps).argmax()
    sign = math.copysign(1, gaps[peak])
    return Gap(float(abs(gaps[peak])), float(x[peak]), float(approximation[peak]), sign)


def uniform_sum_cdf(n: int, total: ArrayLike) -> Array:
    """Return the chance that n uniforms on (0, 1) add up to at most `total`.

    This is the Irwin-Hall distribution. Its usual alternating sum cancels badly, so with
    u = total/n - 1/2 it is taken as 1/2 + u + Σ sinc(k/n)^n sin(2πku) / (πk).

    >>> uniform_sum_cdf(2, 0.5).round(3).item()
    0.125
    """
    k = np.arange(1, 2000)
    weights = np.sinc(k / n) ** n / (np.pi * k)
    matter = abs(weights) > 1e-16
    place = np.clip(np.divide(total, n) - 0.5, -0.5, 0.5)
    waves = np.sin(2 * np.pi * np.multiply.outer(place, k[matter])) @ weights[matter]
    return np.asarray(np.clip(0.5 + place + waves, 0, 1))


def pareto_sum_cdf(n: int, total: ArrayLike, tail: float) -> Array:
    """Return the chance, to about 1e-5, that n Paretos add up to at most `total`.

    Each exceeds any x ≥ 1 with the chance x^-tail. They are convolved on a lattice by the FFT,
    with the exponential tilt of Grübel and Hermesmeier (1999).

    >>> pareto_sum_cdf(1, 2, tail=2).item()
    0.75
    """
    excess = np.maximum(np.subtract(total, n, dtype=float), 0)
    if n == 1:
        return np.asarray(1 - (1 + excess) ** -tail)
    limit = 1.01 * max(excess.max(), 1 / tail)
    cells = 2 ** max(14, math.ceil(math.log2(100 * limit * tail)))
    step, index = limit / cells, np.arange(cells + 1)
    # Each cell's mass is split between its two ends so as to keep a term's mean. The weights are
    # then the differences of the cells' average chances of being exceeded.
    exceeded = -np.diff((1 + step * index) ** (1 - tail)) / ((tail - 1) * step)
    fade = np.exp(-10 * index[:-1] / cells)  # so that nothing wraps round
    spectrum = np.fft.rfft(-np.diff(exceeded, prepend=1) * fade, 2 * cells)
    masses = np.fft.irfft(spectrum**n)[:cells] / fade
    cdf = np.interp(excess, (index[:-1] + 0.5) * step, np.cumsum(masses), left=0)
    return np.asarray(np.clip(cdf, 0, 1))
