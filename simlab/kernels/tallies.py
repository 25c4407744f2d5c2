"""Add a batch's outputs to running sums, and merge such sums.

A row of moments is a count, a mean, and the sums of the deviations to the powers 2, 3 and 4. What
is to be summed passes through `room`, a block of tiles at a time, so that it stays in the cache.
"""

import math
import threading
from typing import Annotated

import numpy as np
from numba import types
from numpy.typing import NDArray

from simlab.kernels.jit import Array, Counts, In1, Scratch, inline, kernel
from simlab.kernels.lanes import WIDTH, Pack, count_tiles, lane_index, lane_sum, where, widen
from simlab.kernels.memory import load, packs, scratch

Sums = Annotated[Array, types.float64[:, ::1]]
Events = Annotated[NDArray[np.bool_], types.Array(types.boolean, 1, "C", readonly=True)]

SCORES = 6  # of an estimate, a row of moments each
BLOCK = 1024 // WIDTH + 1  # tiles; odd, so that the columns do not compete for cache sets


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.room = scratch(8, BLOCK)


per_thread = _PerThread()


@inline
def padding(values: Array, tile: int) -> Pack:
    """Return what to add to a tile: 0, but NaN in the lanes past the last replication."""
    return where(lane_index() < len(values) - tile * WIDTH, 0.0, math.nan)


@kernel
def join(sums: Sums, row: int, n: float, mean: float, m2: float, m3: float, m4: float) -> None:
    """Take the moments of further values into a row, by Pébay's (2008) update formulas."""
    if n == 0:
        return
    before, own2, own3 = sums[row, 0], sums[row, 2], sums[row, 3]
    a, b = before / (before + n), n / (before + n)
    gap = mean - sums[row, 1] if before else 0.0
    between = gap * gap * a * n
    sums[row, 0] += n
    sums[row, 1] += gap * b if before else mean
    sums[row, 2] += m2 + between
    sums[row, 3] += m3 + gap * (between * (a - b) + 3 * (a * m2 - b * own2))
    sums[row, 4] += (
        m4
        + gap * gap * (between * (1 - 3 * a * b) + 6 * (a * a * m2 + b * b * own2))
        + 4 * gap * (a * m3 - b * own3)
    )


@kernel
def merge_moments(sums: Sums, later: Sums) -> None:
    """Take in each row of `later`."""
    for row in range(len(later)):
        join(sums, row, later[row, 0], later[row, 1], later[row, 2], later[row, 3], later[row, 4])


@kernel
def add_column(sums: Sums, row: int, room: Scratch, column: int, tiles: int) -> None:
    """Take the finite values in a column of `room` into a row of moments."""
    # Measured from one of the values, the powers lose nothing to a large offset.
    origin, place = math.nan, 0
    while place < tiles * WIDTH and not abs(origin) < math.inf:
        origin = room[column, place // WIDTH, place % WIDTH]
        place += 1
    block = packs(room)
    used = first = second = third = fourth = widen(0.0)
    for tile in range(tiles):
        gap = block[column, tile] - origin
        finite = abs(gap) < math.inf
        gap = where(finite, gap, 0.0)
        square = gap * gap
        used += where(finite, 1.0, 0.0)
        first += gap
        second += square
        third += square * gap
        fourth += square * square
    n, s1, s2, s3 = lane_sum(used), lane_sum(first), lane_sum(second), lane_sum(third)
    shift = s1 / n
    m3 = s3 - shift * (3 * s2 - 2 * shift * s1)
    m4 = lane_sum(fourth) - shift * (4 * s3 - shift * (6 * s2 - 3 * shift * s1))
    join(sums, row, n, origin + shift, s2 - shift * s1, m3, m4)


@kernel
def add_values(sums: Sums, row: int, room: Scratch, values: In1) -> None:
    """Take the finite values into a row of moments."""
    block = packs(room)
    for first in range(0, count_tiles(values), BLOCK):
        tiles = min(BLOCK, count_tiles(values) - first)
        for tile in range(first, first + tiles):
            block[0, tile - first] = load(values, (tile,)) + padding(values, tile)
        add_column(sums, row, room, 0, tiles)


@kernel
def add_events(sums: Sums, row: int, events: Events) -> None:
    """Take events, as zeros and ones, into a row of moments."""
    hits = np.int32(0)
    for i in range(len(events)):
        hits = np.int32(hits + events[i])  # a narrow sum takes fewer instructions
    p = hits / len(events)
    m2 = hits * (1 - p)
    join(sums, row, len(events), p, m2, m2 * (1 - 2 * p), m2 * (1 - 3 * p * (1 - p)))


@kernel
def add_scores(
    sums: Sums, row: int, room: Scratch, value: In1, se: In1, critical: In1, truth: In1, lean: In1
) -> bool:
    """Take what judges an estimator into the rows from `row` on. Say whether any estimate failed.

    That is its error, squared error, SE, whether it covers, whether it rejects zero, and width.
    The lean is how far the middle of the interval lies above the value.
    """
    block, before = packs(room), sums[row + 2, 0]
    for first in range(0, count_tiles(value), BLOCK):
        tiles = min(BLOCK, count_tiles(value) - first)
        for place in range(tiles):
            at = (first + place,)
            estimate, spread = load(value, at) + padding(value, first + place), load(se, at)
            error, reach = estimate - load(truth, at), spread * load(critical, at)
            offset = load(lean, at)
            poison = (reach + error) * 0.0  # NaN if either is not finite
            block[0, place] = error
            block[1, place] = error * error
            block[2, place] = spread + poison
            block[3, place] = where(abs(error + offset) > reach, 0.0, 1.0) + poison
            block[4, place] = where(abs(estimate + offset) > reach, 1.0, 0.0) + poison
            block[5, place] = 2.0 * reach + poison
        for column in range(SCORES):
            add_column(sums, row + column, room, column, tiles)
    return bool(sums[row + 2, 0] < before + len(value))


@kernel
def add_counts(counts: Counts, values: In1, low: float, high: float) -> None:
    """Add the values to equal bins. The first and last counts take those outside, bar NaN."""
    bins = len(counts) - 2
    per_unit = bins / (high - low)
    for i in range(len(values)):
        position = (values[i] - low) * per_unit + 1.0
        if not math.isnan(position):
            counts[int(min(max(position, 0.0), bins + 1.0))] += 1
