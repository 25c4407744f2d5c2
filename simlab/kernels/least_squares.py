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
from simlab.kernels.lanes import WIDTH, Pack, any_lane, count_tiles, sqrt, where, widen
from simlab.kernels.memory import empty, load, packs, scratch, store

SUMMARY = 4  # columns
RESIDUAL_NORM, EXPLAINED_NORM, RESIDUAL_UNIT, RANK_LOST = range(SUMMARY)

BLOCK_PACKS = 24_576 // (8 * WIDTH)  # so many stay in the fastest cache while they are worked on


def new_table(regressors: int) -> Array:
    """Return `fit_batch`'s working space."""
    return scratch(3 * (regressors + 2) + cholesky.NOTES, regressors + 2)


@inline
def block_height(columns: int) -> int:
    return max(BLOCK_PACKS // columns, 8)


@inline
def _centre(column: Array, weights: Array, tile: int) -> Pack:
    """Return the value in the first row of greatest weight, which subtracts exactly."""
    centre = most = widen(0.0)
    for i in range(max(weights.shape[1], 1)):
        weight = load(weights, (tile, i)) if weights.size else 1.0
        if any_lane(weight > most):
            centre = where(weight > most, load(column, (tile, i)), centre)
            most = where(weight > most, weight, most)
    return centre


@inline
def _measure(block: Pack, weighted: bool, gram: Pack) -> None:
    """Add the columns' sums and inner products to `gram`.

    Columns go in pairs, which keeps the multipliers busy. An odd last one is its own partner.
    """
    columns = len(gram) - 1
    for a in range(0, columns, 2):
        b = min(a + 1, columns - 1)
        sum_a, sum_b = gram[0, a + 1], gram[0, b + 1]
        aa, ab, bb = gram[a + 1, a + 1], gram[a + 1, b + 1], gram[b + 1, b + 1]
        for i in range(len(block)):
            u, v = block[i, a], block[i, b]
            wu, wv = (u * block[i, columns], v * block[i, columns]) if weighted else (u, v)
            sum_a, sum_b = sum_a + wu, sum_b + wv
            aa, ab, bb = aa + wu * u, ab + wu * v, bb + wv * v
        gram[0, a + 1], gram[0, b + 1] = sum_a, sum_b
        gram[a + 1, a + 1], gram[a + 1, b + 1], gram[b + 1, b + 1] = aa, ab, bb
        for c in range(0, a, 2):
            ca, cb = gram[c + 1, a + 1], gram[c + 1, b + 1]
            da, db = gram[c + 2, a + 1], gram[c + 2, b + 1]
            for i in range(len(block)):
                u, v = block[i, a], block[i, b]
                wu, wv = (u * block[i, columns], v * block[i, columns]) if weighted else (u, v)
                ca, cb = ca + block[i, c] * wu, cb + block[i, c] * wv
                da, db = da + block[i, c + 1] * wu, db + block[i, c + 1] * wv
            gram[c + 1, a + 1], gram[c + 1, b + 1] = ca, cb
            gram[c + 2, a + 1], gram[c + 2, b + 1] = da, db


@inline
def _apply(step: Pack, constant: Pack, block: Pack) -> None:
    """Multiply the rows by the triangular step, in the same pairs of columns, the last first."""
    columns = len(step) - 1
    for a in range((columns - 1) // 2 * 2, -1, -2):
        b = min(a + 1, columns - 1)
        shift_a, shift_b = step[a + 1, 0] * constant, step[b + 1, 0] * constant
        aa, ba, bb = step[a + 1, a + 1], step[b + 1, a + 1], step[b + 1, b + 1]
        for i in range(len(block)):
            u, v = block[i, a], block[i, b]
            block[i, b] = bb * v + shift_b + ba * u  # overwritten if it is its own partner
            block[i, a] = aa * u + shift_a
        for c in range(0, a, 2):
            ac, ad = step[a + 1, c + 1], step[a + 1, c + 2]
            bc, bd = step[b + 1, c + 1], step[b + 1, c + 2]
            for i in range(len(block)):
                u, v, w, z = block[i, a], block[i, b], block[i, c], block[i, c + 1]
                block[i, a], block[i, b] = u + ac * w + ad * z, v + bc * w + bd * z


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


@inline
def _orthonormalise(
    sample: Pack, x: Array, y: Array, weights: Array, tile: int, table: Pack, intercept: bool,
    keep: bool,
) -> Pack:  # fmt: skip
    """Fill the sample and the table, and return the constant's value.

    The last step is applied only if the sample is to be kept.
    """
    (gram, step, _), centre, k = cholesky.blocks(table), table[CENTRE], x.shape[2]
    constant, height = widen(intercept), block_height(k + 1)
    mass = widen(0 if weights.size else len(sample))
    for i in range(weights.shape[1]):
        sample[i, k + 1] = weight = load(weights, (tile, i))
        mass += weight
    centre[0] = 0.0
    for j in range(k + 1):
        centre[j + 1] = _centre(x[:, :, j] if j < k else y, weights, tile) if intercept else 0.0
    for done in range(cholesky.ROUNDS):
        for m in range(len(gram)):
            for j in range(m, len(gram)):
                gram[m, j] = 0.0
        for top in range(0, len(sample), height):
            block = sample[top : top + height]
            for j in range(0 if done else k + 1):
                source, shift = x[:, :, j] if j < k else y, centre[j + 1]
                for i in range(len(block)):
                    block[i, j] = load(source, (tile, top + i)) - shift
            if weights.size:  # two calls, so that neither's loops hold the branch
                _measure(block, True, gram)
            else:
                _measure(block, False, gram)
        for j in range(1, len(gram)):
            gram[0, j] *= constant
        gram[0, 0] = mass * constant * constant if intercept else widen(1.0)
        again = any_lane(cholesky.advance(table, len(gram) - 1, done == 0))
        for top in range(0, len(sample) if again or keep else 0, height):
            _apply(step, constant, sample[top : top + height])
        constant *= step[0, 0]
        if not again:
            break
    return constant


@inline
def _report(
    table: Pack, constant: Pack, tile: int, inverse: Out3, coef: Out2, unit_se: Out2, summary: Out2
) -> None:
    """Write that tile of the results. A failed replication's are NaN."""
    gram, step, recipe = cholesky.blocks(table)
    terms = len(gram) - 1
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
    table = packs(room)
    for tile in range(count_tiles(coef)):
        sample = packs(tiles)[tile if keep else 0]
        constant = _orthonormalise(sample, x, y, weights, tile, table, intercept, keep)
        _report(table, constant, tile, inverse, coef, unit_se, summary)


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
