"""The wild bootstrap t test and its inversion, with a different draw in each lane.

Under a null that is d below the estimate, the residuals are resid + d·influence. A draw's estimate
is then a + d·b and its variance aa + 2d·ab + d²·bb, so whether its t is as far out as the sample's
is the sign of a quartic in d. Its coefficients come from a few sums of multiplier × group total.
"""

import math

from simlab.kernels.elementary import ONE
from simlab.kernels.jit import Array, In1, In2, In3, Out2, Scratch, inline, kernel
from simlab.kernels.lanes import (
    WIDTH,
    Pack,
    any_lane,
    as_floats,
    as_words,
    count_tiles,
    lane_index,
    lane_sum,
    where,
    widen,
)
from simlab.kernels.memory import empty, load, packs, scratch, store

FEW = 12  # groups, below which two signs give too few patterns
DIGITS = 48  # the groups whose multipliers are the digits of one uniform
TIE = 1 - 1e-9  # a statistic this near the sample's, as when all signs agree, counts as extreme
_FIRST, _REACH, _PRECISION = 3.0, 96, 3e-5  # of the search, in standard errors
_NARROW = _FIRST / 16  # a bracket in which few draws turn, and next to none turn twice

Squares = tuple[float, float, float]  # Σ s², Σ s·u and Σ u², where a group's score is s + d·u


@inline
def _read_digits(block: Pack, uniform: Pack, groups: int) -> None:
    """Write signs from a uniform's binary digits, or Webb's weights from those in base 6."""
    word = as_words(uniform + 1.0)  # its first 52 binary digits, of which the last is rounded
    if groups >= FEW:
        word >>= 52 - DIGITS
        for g in range(len(block)):
            block[g] = as_floats((word << 63) | ONE)
            word >>= 1
        return
    for g in range(len(block)):
        word &= 2**52 - 1
        word = (word << 2) + (word << 1)
        digit = word >> 52
        size = where((digit & 4) != 0, 1.5**0.5, where((digit & 2) != 0, 1.0, 0.5**0.5))
        block[g] = as_floats((digit << 63) | as_words(size))


def multipliers(uniforms: Array, groups: int) -> Array:
    """Return those that `invert` uses, (draws, groups), from one replication's uniforms."""
    _write_multipliers(out := empty(len(uniforms), groups), uniforms, scratch(1, DIGITS))
    return out


@kernel
def _write_multipliers(out: Out2, uniforms: In2, room: Scratch) -> None:
    groups = out.shape[1]
    for top in range(0, groups, DIGITS):
        block = packs(room)[0, : groups - top]
        for tile in range(count_tiles(out)):
            _read_digits(block, load(uniforms, (tile, top // DIGITS)), groups)
            for g in range(len(block)):
                store(out, (tile, top + g), block[g])


@inline
def _write_totals(
    totals: Array, scores: Array, effects: Array, overlaps: Array, carried: Array, loading: Array
) -> None:
    """Write some groups' scores, and in alternate rows what they add to a draw's f and h."""
    for g in range(len(scores)):
        scores[g] = 0.0
    for m in range(len(loading)):
        for g in range(len(scores)):
            totals[2 * m, g] = effects[m, g]
            scores[g] += loading[m] * effects[m, g]
    for m in range(len(loading)):
        for g in range(len(scores)):
            totals[2 * m + 1, g] = 2 * scores[g] * carried[m, g] - overlaps[m, g]


@inline
def _add_sums(sums: Pack, totals: Array, rows: int, block: Pack, afresh: bool) -> None:
    """Add each row's Σ multiplier × total over a block of groups."""
    for j in range(0, rows, 4):  # four sums at once keep the arithmetic units busy
        first = second = third = fourth = widen(0.0)
        four, out = totals[j:], sums[j:]
        for g in range(len(block)):
            first += four[0, g] * block[g]
            second += four[1, g] * block[g]
            third += four[2, g] * block[g]
            fourth += four[3, g] * block[g]
        if not afresh:
            first, second = first + out[0], second + out[1]
            third, fourth = third + out[2], fourth + out[3]
        out[0], out[1], out[2], out[3] = first, second, third, fourth


@inline
def _write_quartic(
    quartic: Pack, sums: Pack, loading: Array, scores: Array, block: Pack, squares: Squares,
    groups: int,
) -> None:  # fmt: skip
    """Write (a + d·b)² less the draw's variance times the sample's t², the highest power first."""
    aa, ab, bb = widen(squares[0]), widen(squares[1]), widen(squares[2])
    if groups < FEW:  # Webb's weights do not square to 1
        aa = ab = bb = widen(0.0)
        for g in range(len(block)):
            score, shift = block[g] * scores[0, g], block[g] * scores[1, g]
            aa, ab, bb = aa + score * score, ab + score * shift, bb + shift * shift
    a = b = widen(0.0)
    ab, shifts = 2.0 * ab, sums[2 * len(loading) :]
    for m in range(len(loading)):
        f, h, shift_f, shift_h = sums[2 * m], sums[2 * m + 1], shifts[2 * m], shifts[2 * m + 1]
        a, b = a + loading[m] * f, b + loading[m] * shift_f
        aa, ab, bb = aa - f * h, ab - f * shift_h - shift_f * h, bb - shift_f * shift_h
    weight = -TIE / squares[0]
    quartic[0], quartic[1], quartic[2] = weight * bb, weight * ab, weight * aa + b * b
    quartic[3], quartic[4] = 2.0 * a * b, a * a


@inline
def _extreme(quartics: Pack, tile: int, d: float) -> Pack:
    """Return 1 for each draw that is extreme under that null, and otherwise 0."""
    quartic = quartics[tile]
    excess = (((quartic[0] * d + quartic[1]) * d + quartic[2]) * d + quartic[3]) * d + quartic[4]
    return where(excess < 0.0, 0.0, 1.0)


@inline
def _count(quartics: Pack, d: float) -> float:
    count = widen(0.0)
    for tile in range(len(quartics)):
        count += _extreme(quartics, tile, d)
    total: float = lane_sum(count)
    return total


@inline
def _bisect(
    quartics: Pack, most: float, se: float, inside: float, step: float, least: float
) -> float:
    while step > least:
        step /= 2
        inside += step * (_count(quartics, se * (inside + step)) > most)
    return inside


@inline
def _reach(quartics: Pack, turning: Pack, most: float, se: float) -> float:
    """Return the multiple of `se` past which only `most` draws, or fewer, are extreme."""
    inside, step = 0.0, _FIRST
    while _count(quartics, se * (inside + step)) > most:
        inside = step = inside + step
        if inside >= _REACH:
            return math.inf
    inside = _bisect(quartics, most, se, inside, step, _NARROW)
    kept, settled = 0, widen(0.0)
    for tile in range(len(quartics)):
        near = _extreme(quartics, tile, se * inside)
        if any_lane(abs(near - _extreme(quartics, tile, se * (inside + _NARROW))) > 0.0):
            for power in range(5):
                turning[kept, power] = quartics[tile, power]
            kept += 1
        else:
            settled += near
    return _bisect(turning[:kept], most - lane_sum(settled), se, inside, _NARROW, _PRECISION)


def new_room(columns: int, draws: int) -> tuple[Array, ...]:
    """Return the working space of `invert`, for a basis of so many columns."""
    tiles = -(-draws // WIDTH)
    totals, sums = empty(DIGITS, 4 * columns + 2, 1).T, scratch(tiles, 4 * columns)
    return totals, scratch(1, DIGITS), sums, scratch(2 * tiles, 5)


@kernel
def invert(
    out: Out2, effects: In3, carried: In3, overlaps: In3, carried_overlaps: In3, loadings: In2,
    estimates: In1, uniforms: In3, level: float,
    total_room: Scratch, block_room: Scratch, sum_room: Scratch, quartic_room: Scratch,
) -> None:  # fmt: skip
    """Write each interval's ends, and the p-value against zero, in the scores' units.

    `effects` and `carried`, (batch, p, groups), are each group's totals of the basis times the
    residuals and times the influence. The overlaps are those times carried·carried', and `loadings`
    are the sums of `carried`. `uniforms` is (batch, draws, ⌈groups / DIGITS⌉).

    With multipliers v, a draw's effects are f = Σ v·effects, its estimate is loadings·f, and its
    variance Σ (v·score - carried·f)² is Σ (v·score)² - f·h, where h is a sum like f.
    """
    (_, p, groups), draws = effects.shape, uniforms.shape[1]
    totals, sums = total_room[0], packs(sum_room)
    quartics, turning = packs(quartic_room)[: len(sums)], packs(quartic_room)[len(sums) :]
    for row in range(len(out)):
        design, own = row % len(carried), uniforms[row % len(uniforms)]
        # With one design and one set of multipliers, the influence's sums stay as they are.
        rows = 2 * p if row and len(carried) == len(uniforms) == 1 else 4 * p
        loading, squares = loadings[design], (0.0, 0.0, 0.0)
        for top in range(0, groups, DIGITS):
            block = packs(block_room)[0, : groups - top]
            scores, pulls = totals[4 * p :, : len(block)], carried[design, :, top:]
            data = effects[row, :, top:], overlaps[row, :, top:]
            shifts = pulls, carried_overlaps[design, :, top:]
            for part, (own_effects, own_overlaps) in enumerate((data, shifts)):
                rest = totals[2 * p * part :]
                _write_totals(rest, scores[part], own_effects, own_overlaps, pulls, loading)
            for g in range(len(block)):
                s, u = scores[0, g], scores[1, g]
                squares = squares[0] + s * s, squares[1] + s * u, squares[2] + u * u
            for tile in range(len(sums)):
                _read_digits(block, load(own, (tile, top // DIGITS)), groups)
                _add_sums(sums[tile], totals, rows, block, top == 0)
                if top + DIGITS >= groups:
                    quartic = quartics[tile]
                    _write_quartic(quartic, sums[tile], loading, scores, block, squares, groups)
        drawn = lane_index() < draws - (len(sums) - 1) * WIDTH
        quartics[-1, 4] = where(drawn, quartics[-1, 4], -math.inf)

        se = math.sqrt(squares[0]) if squares[0] > 0 else math.nan
        most = (1 - level + 1e-12) * (1 + draws) - 1
        for end in range(2):
            out[row, end] = estimates[row] - se * _reach(quartics, turning, most, se)
            se = -se
        out[row, 2] = (1 + _count(quartics, estimates[row])) / (1 + draws) + 0 * se
