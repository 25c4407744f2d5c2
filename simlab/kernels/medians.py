"""Summarise values by their count and a few quantiles, in one row, and merge such rows.

Between the quantiles, the distribution function is taken as straight.
"""

import math

import numpy as np

from simlab.kernels.jit import Array, In1, Scratch, inline, kernel
from simlab.kernels.tallies import Sums

# The shares at which quantiles are kept, 0.002 apart in the middle. They are part of the format.
SHARES = 0.5 + 0.5 * np.sinh(np.linspace(-5.5, 5.5, 25)) / np.sinh(5.5)
_LAST = len(SHARES) - 1


@kernel
def write_quantiles(sums: Sums, row: int, ordered: In1) -> None:
    """Summarise sorted values, with any NaN last, in a row. Summarise their sizes in the next."""
    n = len(ordered)
    while n and math.isnan(ordered[n - 1]):
        n -= 1
    sums[row, 0] = sums[row + 1, 0] = n
    for j in range(len(SHARES) if n else 0):
        position = min(max(SHARES[j] * (n + 1) - 1, 0.0), n - 1.0)
        below = int(position)
        above, part = min(below + 1, n - 1), position - below
        sums[row, j + 1] = ordered[below] + part * (ordered[above] - ordered[below])
        low, high = _size(ordered, n, below), _size(ordered, n, above)
        sums[row + 1, j + 1] = low + part * (high - low)


@inline
def _size(ordered: Array, n: int, rank: int) -> float:
    """Return the absolute value of that rank. Those up to it lie together, so bisect for where."""
    low, high = 0, n - 1 - rank
    while low < high:
        middle = (low + high) // 2
        if -ordered[middle] > ordered[middle + rank + 1]:
            low = middle + 1
        else:
            high = middle
    return float(max(-ordered[low], ordered[low + rank]))


@kernel
def merge_quantiles(sums: Sums, later: Sums, row: int, room: Scratch) -> None:
    """Take in that row of `later`, by averaging the two distribution functions."""
    n, found = sums[row, 0] + later[row, 0], 0
    knot, reached = -math.inf, 0.0
    ours = theirs = 0  # how many quantiles of each have been passed
    while True:
        previous, knot = knot, min(_next(sums, row, ours), _next(later, row, theirs))
        if knot == math.inf:
            break
        count = _count(sums, row, ours, knot) + _count(later, row, theirs, knot)
        while found < _LAST and SHARES[found] * n < count:
            part = (SHARES[found] * n - reached) / (count - reached)
            room[0, found, 0] = previous + part * (knot - previous)
            found += 1
        reached, room[0, _LAST, 0] = count, knot
        if knot == _next(sums, row, ours):
            ours += 1
        else:
            theirs += 1
    sums[row, 0] = n
    for j in range(len(SHARES) if n else 0):
        sums[row, j + 1] = room[0, j, 0]


@inline
def _next(sums: Sums, row: int, passed: int) -> float:
    return float(sums[row, passed + 1]) if sums[row, 0] and passed <= _LAST else math.inf


@inline
def _count(sums: Sums, row: int, passed: int, point: float) -> float:
    """Return how many values lie below a point, which is between a row's last and next quantile."""
    if not 0 < passed <= _LAST:
        return float(sums[row, 0]) if passed else 0.0
    low, high = sums[row, passed], sums[row, passed + 1]
    part = (point - low) / (high - low) if high > low else 1.0
    return float(sums[row, 0] * (SHARES[passed - 1] + part * (SHARES[passed] - SHARES[passed - 1])))
