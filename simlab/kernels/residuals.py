"""Sums over residuals: the middle of each sandwich estimator, and serial correlation.

A row's score is its weighted residual times its influence on a coefficient. Residuals come in a
unit near their length, and influences are divided by theirs, so no square overflows or vanishes.
"""

import math

from simlab.kernels.elementary import exp, log
from simlab.kernels.jit import (
    Array,
    Counts,
    In1,
    In2,
    In3,
    Out1,
    Out2,
    Scratch,
    Tiles,
    inline,
    kernel,
)
from simlab.kernels.lanes import Pack, count_tiles, sqrt, where, widen
from simlab.kernels.least_squares import BLOCK_PACKS, block_height
from simlab.kernels.memory import load, packs, scratch, store

# Past this leverage a residual is rounding error, and dividing it by 1 - h gives noise.
FULL_LEVERAGE = 1 - 1e-10


def new_room(terms: int, columns: int) -> Array:
    """Return the working space of `white` and `scores`, for some of a sample's terms."""
    return scratch(terms + 1, max(columns + 1, BLOCK_PACKS))


@inline
def discount(square: Pack, h: Pack, typical: Pack, kind: int) -> Pack:
    """Divide a squared score as HC0 to HC4 do, given its leverage and the mean leverage."""
    if kind < 2:
        return square / (1.0 - typical) if kind else square  # n / (n - p)
    divisor = 1.0 - h
    if kind == 3:
        divisor *= divisor
    elif kind == 4:
        divisor = exp(log(divisor) * where(h < 4.0 * typical, h / typical, 4.0))
    return where(h < FULL_LEVERAGE, square / divisor, math.nan)


@inline
def _weigh(value: Pack, row: Pack, columns: int) -> Pack:
    """Multiply by a row's weight, if it has one after that many columns."""
    return value * row[columns] if len(row) > columns else value


@inline
def _read_loading(loading: Pack, inverse: In3, unit_se: In2, tile: int, term: int) -> None:
    """Write how much of a term's influence is constant, and how much is each column."""
    shrink = 1.0 / load(unit_se, (tile, term))
    for m in range(inverse.shape[2]):
        loading[m] = load(inverse, (tile, term, m)) * shrink
    loading[0] *= load(inverse, (tile, 0, 0))


@inline
def _add_products(total: Pack, factors: Pack, row: Pack) -> Pack:
    for m in range(len(factors)):
        total += factors[m] * row[m]
    return total


@kernel
def white(
    out: Out2, tiles: Tiles, inverse: In3, unit_se: In2, terms: Counts,
    mean_leverage: In1, kind: int, room: Scratch,
) -> None:  # fmt: skip
    """Write the root of each term's sum of discounted squared scores, for fitted samples."""
    loadings, squares = packs(room), packs(room)[-1]
    columns, k, height = inverse.shape[1], inverse.shape[1] - 1, block_height(tiles.shape[2])
    for tile in range(count_tiles(out)):
        constant, typical = load(inverse, (tile, 0, 0)), load(mean_leverage, (tile,))
        for t in range(len(terms)):
            _read_loading(loadings[t], inverse, unit_se, tile, terms[t])
            loadings[t, columns] = 0.0
        for top in range(0, tiles.shape[1], height):
            block = packs(tiles)[tile, top : top + height]
            for t in range(len(terms)):
                first, total = max(terms[t], 1), loadings[t, columns]
                shares, later = loadings[t, first:columns], block[:, first - 1 :]
                for i in range(len(block)):
                    if t == 0:  # in this loop, other work hides the wait for a division
                        row = block[i]
                        h = _weigh(_add_products(constant * constant, row[:k], row), row, columns)
                        resid = _weigh(row[k], row, columns)
                        squares[i] = discount(resid * resid, h, typical, kind)
                    influence = _add_products(loadings[t, 0], shares, later[i])
                    total += influence * influence * squares[i]
                loadings[t, columns] = total
        for t in range(len(terms)):
            store(out, (tile, t), sqrt(loadings[t, columns]))


@kernel
def scores(out: Out2, tiles: Tiles, inverse: In3, unit_se: In2, term: int, room: Scratch) -> None:
    """Write each row's score, for fitted samples."""
    loading, columns = packs(room)[0], inverse.shape[1]
    for tile in range(count_tiles(out)):
        sample = packs(tiles)[tile]
        _read_loading(loading, inverse, unit_se, tile, term)
        level, first = loading[0], max(term, 1)
        shares, later = loading[first:columns], sample[:, first - 1 :]
        for i in range(len(sample)):
            resid = _weigh(sample[i, columns - 1], sample[i], columns)
            store(out, (tile, i), _add_products(level, shares, later[i]) * resid)


@kernel
def bartlett(out: Out1, scores: In2, lags: int) -> None:
    """Write the root of the Bartlett-weighted sum, as squared moving sums: O(n) at any lag."""
    n = scores.shape[1]
    for tile in range(count_tiles(out)):
        window = total = widen(0.0)
        for i in range(n + lags):
            entering = load(scores, (tile, i)) if i < n else widen(0.0)
            window += entering - load(scores, (tile, i - lags - 1)) if i > lags else entering
            total += window * window
        store(out, (tile,), sqrt(total / (lags + 1)))


@kernel
def clustered(out: Out1, scores: In2, order: Counts, starts: Counts) -> None:
    """Write the root of the sum of the groups' squared totals. `order` has each group together."""
    for tile in range(count_tiles(out)):
        total, stop = widen(0.0), len(order)
        for group in range(len(starts) - 1, -1, -1):
            within = widen(0.0)
            for i in range(starts[group], stop):
                within += load(scores, (tile, order[i]))
            total, stop = total + within * within, starts[group]
        store(out, (tile,), sqrt(total))


@kernel
def durbin_watson(out: Out1, unit: In1, resid: In2, weights: In2) -> None:
    """Write the statistic of weighted residuals, passing over rows of weight zero."""
    for tile in range(count_tiles(out)):
        shrink, previous = 1.0 / load(unit, (tile,)), widen(math.nan)
        steps = total = widen(0.0)
        for i in range(resid.shape[1]):
            value = load(resid, (tile, i)) * shrink
            if weights.size:
                root = sqrt(load(weights, (tile, i)))
                value *= root
                total += value * value
                value = where(root > 0.0, value, previous)
            else:
                total += value * value
            square = (value - previous) * (value - previous)
            steps += where(square > 0.0, square, 0.0)
            previous = value
        store(out, (tile,), steps / total)
