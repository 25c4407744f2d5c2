"""Sum what Morris, White and Crowther's further measures need, in one table for each method."""

import math

from simlab.kernels.jit import In1, Out1, Scratch, inline, kernel
from simlab.kernels.lanes import WIDTH, Pack, count_tiles, lane_sum, where, widen
from simlab.kernels.medians import merge_quantiles
from simlab.kernels.memory import load, packs, store
from simlab.kernels.tallies import BLOCK, Sums, add_column, join, padding

# The table's rows. Three hold moments. Two hold a count, four means and sixteen centred products:
# of the error, the SE or the reference's error, and their squares. The last two hold quantiles.
RELATIVE_ERROR, SQUARED_SE, COVERS_THE_MEAN, WITH_SE, WITH_REFERENCE, ERROR, SIZE, ROWS = range(8)


@kernel
def compare(
    sums: Sums, room: Scratch, errors: Out1, reference: In1,
    value: In1, se: In1, critical: In1, truth: In1, lean: In1,
) -> bool:  # fmt: skip
    """Fill all but the quantiles, and write the errors. Say whether they equal the reference's."""
    block, apart = packs(room), widen(0.0)
    for first in range(0, count_tiles(value), BLOCK):
        tiles = min(BLOCK, count_tiles(value) - first)
        for place in range(tiles):
            at, pad = (first + place,), padding(value, first + place)
            true = load(truth, at)
            error, spread = load(value, at) - true, load(se, at) + pad
            error += error * 0.0 + pad  # NaN unless it is finite
            store(errors, at, error)
            theirs = load(reference, at)
            apart += where(pad < 1.0, abs(error - theirs), 0.0)
            block[0, place], block[1, place], block[2, place] = error, spread, theirs
            block[3, place], block[4, place] = error / true, spread * spread
        add_column(sums, RELATIVE_ERROR, room, 3, tiles)
        add_column(sums, SQUARED_SE, room, 4, tiles)
        _add_pair(sums, WITH_SE, room, 1, tiles)
        _add_pair(sums, WITH_REFERENCE, room, 2, tiles)

    # The final mean is not known yet, so each chunk centres on its own. Stretching by
    # √(m / (m - 1)) restores the variance that this takes away.
    m, mean = sums[WITH_SE, 0], sums[WITH_SE, 1]
    stretch = math.sqrt(m / (m - 1)) if m > 1 else math.nan
    for first in range(0, count_tiles(value), BLOCK):
        tiles = min(BLOCK, count_tiles(value) - first)
        for place in range(tiles):
            at = (first + place,)
            gap = abs(load(errors, at) + load(lean, at) - mean) * stretch
            margin = load(critical, at) * load(se, at) - gap + padding(value, first + place)
            block[0, place] = where(margin < 0.0, 0.0, where(margin > -1.0, 1.0, math.nan))
        add_column(sums, COVERS_THE_MEAN, room, 0, tiles)
    return bool(lane_sum(apart) == 0)


@kernel
def _add_pair(sums: Sums, row: int, room: Scratch, column: int, tiles: int) -> None:
    """Take in the errors, another column of `room`, and their squares, where all are finite."""
    block, e, x, place = packs(room), math.nan, math.nan, 0
    while place < tiles * WIDTH and not e * e + x * x < math.inf:
        e, x = room[0, place // WIDTH, place % WIDTH], room[column, place // WIDTH, place % WIDTH]
        place += 1
    origin, used = (e, e * e, x, x * x), widen(0.0)
    for tile in range(tiles):
        error, other = block[0, tile], block[column, tile]
        finite = error * error + other * other < math.inf
        used += where(finite, 1.0, 0.0)
        error, other = where(finite, error, e), where(finite, other, x)
        block[4, tile], block[5, tile] = error - e, (error - e) * (error + e)
        block[6, tile], block[7, tile] = other - x, (other - x) * (other + x)
    n = lane_sum(used)
    if n == 0:
        return
    part = room[3]  # free by now: a mean and four products for each quantity
    for i in range(4):
        total = a = b = c = d = widen(0.0)
        for tile in range(tiles):
            gap = block[4 + i, tile]
            total += gap
            a, b = a + gap * block[4, tile], b + gap * block[5, tile]
            c, d = c + gap * block[6, tile], d + gap * block[7, tile]
        part[i, 0], part[i, 1], part[i, 2] = lane_sum(a), lane_sum(b), lane_sum(c)
        part[i, 3], part[i, 4] = lane_sum(d), lane_sum(total)
    for i in range(4):
        for j in range(4):
            part[i, j] -= part[i, 4] * part[j, 4] / n
    for i in range(4):
        part[i, 4] = origin[i] + part[i, 4] / n
    _join_pair(sums, row, n, part)


@inline
def _join_pair(sums: Sums, row: int, n: float, part: Pack) -> None:
    """Take in `n` more replications, whose products and mean for quantity i are `part[i]`."""
    share = n / max(sums[row, 0] + n, 1.0)
    for i in range(4):
        for j in range(4):
            between = (part[i, 4] - sums[row, 1 + i]) * (part[j, 4] - sums[row, 1 + j])
            sums[row, 5 + 4 * i + j] += part[i, j] + between * sums[row, 0] * share
    for i in range(4):
        sums[row, 1 + i] += (part[i, 4] - sums[row, 1 + i]) * share
    sums[row, 0] += n


@kernel
def merge_comparisons(sums: Sums, later: Sums, room: Scratch) -> None:
    """Take in the table of the replications that follow."""
    for row in range(WITH_SE):
        join(sums, row, later[row, 0], later[row, 1], later[row, 2], later[row, 3], later[row, 4])
    for row in range(WITH_SE, ERROR):
        for i in range(4):
            room[0, i, 4] = later[row, 1 + i]
            for j in range(4):
                room[0, i, j] = later[row, 5 + 4 * i + j]
        _join_pair(sums, row, later[row, 0], room[0])
    for row in range(ERROR, ROWS):
        merge_quantiles(sums, later, row, room)
