"""Least squares with a different small design in each lane.

A tile's sample is a table of packs with a row for each observation. Its columns are the regressors,
the response and, if there are any, the weights. The constant is not stored, and is number 0 in
`cholesky`'s table. Fitting makes the columns orthonormal in place, so the response becomes the
residuals, in the unit that the summary gives.
"""

import math

from simlab.kernels import cholesky
from simlab.kernels.cholesky import CENTRE, DEPENDENT, LENGTH, UNIT_SE
from simlab.kernels.jit import Array, In1, In2, In3, Out2, Out3, Scratch, Tiles, inline, kernel
from simlab.kernels.lanes import Pack, any_lane, count_tiles, sqrt, where, widen
from simlab.kernels.memory import empty, load, packs, scratch, store

SUMMARY = 4  # columns
RESIDUAL_NORM, EXPLAINED_NORM, RESIDUAL_UNIT, RANK_LOST = range(SUMMARY)

BLOCK_PACKS = 128  # packs that stay in the fastest cache while they are worked on


def new_table(regressors: int) -> Array:
    """Return `fit_tile`'s working space."""
    return scratch(3 * (regressors + 2) + cholesky.NOTES, regressors + 2)


@inline
def block_height(columns: int) -> int:
    return max(BLOCK_PACKS // columns, 8)


@inline
def weigh(value: Pack, sample: Pack, i: int, columns: int) -> Pack:
    """Multiply by row i's weight, if the sample has one after that many columns."""
    return value * sample[i, columns] if sample.shape[1] > columns else value


@inline
def _choose_centre(sample: Pack, centre: Pack, intercept: bool) -> Pack:
    """Note the first row of greatest weight, which subtracts exactly. Return the total weight."""
    columns, centre[0] = len(centre) - 1, 0.0
    for j in range(columns):
        centre[j + 1] = sample[0, j] if intercept else widen(0.0)
    if sample.shape[1] == columns:
        return widen(len(sample))
    mass = most = widen(0.0)
    for i in range(len(sample)):
        weight = sample[i, columns]
        if intercept and any_lane(weight > most):
            for j in range(columns):
                centre[j + 1] = where(weight > most, sample[i, j], centre[j + 1])
        mass, most = mass + weight, where(weight > most, weight, most)
    return mass


@inline
def _measure(sample: Pack, centre: Pack, centred: bool, gram: Pack) -> None:
    """Centre the columns if they are not yet, and write their sums and inner products."""
    columns = len(gram) - 1
    for m in range(len(gram)):
        for j in range(m, len(gram)):
            gram[m, j] = 0.0
    height = block_height(columns)
    for top in range(0, len(sample), height):
        block = sample[top : top + height]
        for j in range(columns):
            total, square = gram[0, j + 1], gram[j + 1, j + 1]
            shift = widen(0.0) if centred else centre[j + 1]
            for i in range(len(block)):
                block[i, j] = value = block[i, j] - shift
                weighted = weigh(value, block, i, columns)
                total += weighted
                square += weighted * value
            gram[0, j + 1], gram[j + 1, j + 1] = total, square
        for j in range(1, columns):
            for m in range(0, j, 2):  # two at once keep the multipliers busy
                first, second = gram[m + 1, j + 1], gram[m + 2, j + 1]
                for i in range(len(block)):
                    value = weigh(block[i, j], block, i, columns)
                    first += value * block[i, m]
                    second += value * block[i, m + 1] if m + 1 < j else 0.0
                gram[m + 1, j + 1], gram[m + 2, j + 1] = first, second


@inline
def _apply(step: Pack, constant: Pack, sample: Pack) -> None:
    columns = len(step) - 1
    height = block_height(columns)
    for top in range(0, len(sample), height):
        block = sample[top : top + height]
        for j in range(columns - 1, -1, -1):
            shift, own = step[j + 1, 0] * constant, step[j + 1, j + 1]
            for i in range(0, len(block), 2):
                below = min(i + 1, len(block) - 1)
                first, second = own * block[i, j] + shift, own * block[below, j] + shift
                for m in range(j):
                    first += step[j + 1, m + 1] * block[i, m]
                    second += step[j + 1, m + 1] * block[below, m]
                block[i, j], block[below, j] = first, second


@inline
def _explained(recipe: Pack, rest: Pack) -> Pack:
    """Return the length of the centred fitted values, by back substitution, in residual units."""
    last, total = len(recipe) - 1, widen(0.0)
    for m in range(last):
        rest[m] = recipe[last, m]
    for j in range(last - 1, 0, -1):
        effect = rest[j] / recipe[j, j]
        total += effect * effect
        for m in range(1, j):
            rest[m] -= effect * recipe[j, m]
    return sqrt(total)


@kernel
def fit_tile(
    rows: Scratch, intercept: bool, keep: bool, room: Scratch, tile: int,
    inverse: Out3, coef: Out2, unit_se: Out2, summary: Out2,
) -> None:  # fmt: skip
    """Fit a sample, and write that tile of the results. A failed replication's are NaN.

    The sample is left orthonormal only if it is to be kept.
    """
    sample, table = packs(rows), packs(room)
    gram, step, recipe = cholesky.blocks(table)
    terms, constant = len(gram) - 1, widen(intercept)
    mass = _choose_centre(sample, table[CENTRE], intercept)
    for done in range(cholesky.ROUNDS):
        _measure(sample, table[CENTRE], done > 0, gram)
        for j in range(1, len(gram)):
            gram[0, j] *= constant
        gram[0, 0] = mass * constant * constant if intercept else widen(1.0)
        again = any_lane(cholesky.advance(table, terms, done == 0))
        if again or keep:
            _apply(step, constant, sample)
        constant *= step[0, 0]
        if not again:
            break

    lost = widen(0.0)
    for j in range(terms):
        lost += table[DEPENDENT, j]
    # This is also NaN if a value was not finite, or the residuals' unit is too small to hold.
    poison = where(lost > 0.0, math.nan, table[LENGTH, terms] * recipe[terms, terms] * 0.0)
    cholesky.conclude(table, terms)
    unit, found = 1.0 / recipe[terms, terms] + poison, gram
    found[0, 0] = constant
    for j in range(terms):
        for m in range(terms):
            store(inverse, (tile, j, m), found[j, m])
        store(unit_se, (tile, j), table[UNIT_SE, j] + poison)
        store(coef, (tile, j), 0.0 - found[j, terms] * unit)
    store(summary, (tile, RESIDUAL_NORM), table[LENGTH, terms] * unit)
    store(summary, (tile, EXPLAINED_NORM), _explained(recipe, step[0]) * unit)
    store(summary, (tile, RESIDUAL_UNIT), unit)
    store(summary, (tile, RANK_LOST), lost)


@kernel
def fit_batch(
    x: In3, y: In2, weights: In2, intercept: bool, keep: bool, tiles: Tiles, room: Scratch,
    inverse: Out3, coef: Out2, unit_se: Out2, summary: Out2,
) -> None:  # fmt: skip
    """Copy each tile's sample into `tiles`, or unless it is kept into the first, and fit it."""
    k = x.shape[2]
    for tile in range(count_tiles(coef)):
        rows = tiles[tile if keep else 0]
        sample = packs(rows)
        for i in range(len(sample)):
            for j in range(k):
                sample[i, j] = load(x, (tile, i, j))
            sample[i, k] = load(y, (tile, i))
            if weights.shape[1]:
                sample[i, k + 1] = load(weights, (tile, i))
        fit_tile(rows, intercept, keep, room, tile, inverse, coef, unit_se, summary)


def column(tiles: Array, j: int, factors: Array) -> Array:
    """Return one column of the samples as an ordinary batch, each times its factor."""
    _read_column(out := empty(len(factors), tiles.shape[1], like=factors), tiles, j, factors)
    return out


@kernel
def _read_column(out: Out2, tiles: Tiles, j: int, factors: In1) -> None:
    for tile in range(count_tiles(out)):
        sample, factor = packs(tiles)[tile], load(factors, (tile,))
        for i in range(len(sample)):
            store(out, (tile, i), sample[i, j] * factor)
