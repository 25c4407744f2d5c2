"""Least squares with a different design in every replication, by Gram-Schmidt.

The columns are numbered: 0 for the constant, 1 to k for the regressors, and k + 1 for the response.
Each in turn is measured against the earlier ones in one pass, and cleared of them in another, so
the last becomes the residual. Where that cancels many digits it is done again, which restores them.
`recipe[m, j]` is how much of column j, as given, went into orthonormal column m: it is R⁻¹.
"""

import math

from simlab.kernels.jit import Array, In2, In3, Out2, Out3, Scratch, inline, kernel
from simlab.kernels.lanes import Pack, any_lane, count_tiles, sqrt, where, widen
from simlab.kernels.memory import load, packs, scratch, store

# A column is dependent when no more is left of it than rounding could explain: the rounding of
# the stored values, which is relative to their level, and ours, which is relative to their spread.
LEVEL_NOISE, SPREAD_NOISE = 5e-16, 1e-12

# The columns of `summary`
RESIDUAL_NORM, EXPLAINED_NORM, ROWS, RANK_LOST = range(4)

_BLOCK = 32  # rows of a column that stay in the fastest cache while the earlier columns pass
_ROUNDS = 4  # one to rescale a column, two to clear it, and one to find its length


def table(terms: int) -> Array:
    """Return `orthogonalise`'s working space, for this many terms with the constant."""
    return scratch(terms + 6, max(terms + 1, _BLOCK))


@inline
def _weigh(value: Pack, weights: Array, tile: int, i: int) -> Pack:
    return value * load(weights, (tile, i)) if weights.shape[1] else value


@inline
def _count(weights: Array, n: int, tile: int) -> tuple[Pack, Pack]:
    """Return the total weight, and the number of rows that have any."""
    mass = rows = widen(0.0 if weights.shape[1] else n)
    for i in range(weights.shape[1]):
        weight = load(weights, (tile, i))
        mass += weight
        rows += where(weight > 0.0, 1.0, 0.0)
    return mass, rows


@inline
def _heaviest(source: Array, weights: Array, tile: int) -> Pack:
    """Return the value in the first row of greatest weight, a centre that subtracts exactly."""
    value, most = load(source, (tile, 0)), widen(0.0)
    for i in range(weights.shape[1]):
        weight = load(weights, (tile, i))
        value = where(weight > most, load(source, (tile, i)), value)
        most = where(weight > most, weight, most)
    return value


@inline
def _measure(
    source: Array, at: int, centre: Pack, shrink: Pack, earlier: Array, home: int,
    weights: Array, tile: int, block: Pack, share: Pack,
) -> tuple[Pack, Pack, Pack]:  # fmt: skip
    """Return the weighted sums of v, |v| and v², for v = (source - centre)·shrink.

    `share[1:]` gets v's inner product with each earlier column.
    """
    n, total, size, square = source.shape[1], widen(0.0), widen(0.0), widen(0.0)
    for m in range(earlier.shape[2]):
        share[m + 1] = widen(0.0)
    for top in range(0, n, _BLOCK):
        for i in range(top, min(top + _BLOCK, n)):
            value = (load(source, (at, i)) - centre) * shrink
            block[i - top] = weighted = _weigh(value, weights, tile, i)
            total += weighted
            size += abs(weighted)
            square += weighted * value
        for m in range(earlier.shape[2]):
            product = share[m + 1]
            for i in range(top, min(top + _BLOCK, n)):
                product += block[i - top] * load(earlier, (home, i, m))
            share[m + 1] = product
    return total, size, square


@inline
def _clear(
    source: Array, at: int, centre: Pack, shrink: Pack, earlier: Array, home: int,
    mean: Pack, share: Pack, factor: Pack, column: Array,
) -> None:  # fmt: skip
    """Write v less its mean and its share of each earlier column, times `factor`, to `column`."""
    for i in range(source.shape[1]):
        value = (load(source, (at, i)) - centre) * shrink - mean
        for m in range(earlier.shape[2]):
            value -= share[m + 1] * load(earlier, (home, i, m))
        store(column, (home, i), value * factor)


@inline
def _ingredients(recipe: Pack, j: int, sizes: Pack) -> Pack:
    """Return the total size of what went into column j, were the given columns of these sizes."""
    total = widen(0.0)
    for term in range(1, j + 1):
        total += abs(recipe[j, term]) * sizes[term]
    return total


@inline
def _report(
    recipe: Pack, last: int, poison: Pack, inverse: Array, coef: Array, unit_se: Array, tile: int
) -> None:
    for j in range(last):
        variance, size = widen(0.0), recipe[j, j] if j else widen(1.0)
        for m in range(last):
            entry = recipe[m, j] if m >= j else widen(0.0)
            store(inverse, (tile, j, m), entry)
            variance += (entry / size) * (entry / size)
        store(unit_se, (tile, j), sqrt(variance) * size + poison)
        store(coef, (tile, j), poison - recipe[last, j] / recipe[last, last])


@kernel
def orthogonalise(
    x: In3, y: In2, weights: In2, intercept: bool, keep: bool, room: Scratch,
    basis: Out3, resid: Out2, inverse: Out3, coef: Out2, unit_se: Out2, summary: Out2,
) -> None:  # fmt: skip
    """Fit every replication. `weights` has no columns when the fit is unweighted.

    `basis` gets the regressors made orthonormal under the weights. Without `keep`, it and `resid`
    are working space for one tile. A failed replication's `coef` is NaN.
    """
    last = x.shape[2] + 1
    recipe = packs(room)
    block, share, effect, spread, noise = recipe[-1], recipe[-2], recipe[-3], recipe[-4], recipe[-5]
    for tile in range(count_tiles(coef)):
        home = tile if keep else 0
        mass, rows = _count(weights, y.shape[1], tile)
        root_mass, length, lost = sqrt(mass), widen(0.0), widen(0.0)
        recipe[0, 0] = intercept / root_mass

        for j in range(1, last + 1):
            source, at, earlier = x[:, :, j - 1] if j < last else y, tile, basis[:, :, : j - 1]
            column = basis[:, :, j - 1] if j < last else resid
            centre = _heaviest(source, weights, tile) if intercept else widen(0.0)
            for m in range(j):
                recipe[j, m] = effect[m] = widen(0.0)
            recipe[j, 0], recipe[j, j] = -centre, widen(1.0)
            # Only the lanes that need another round are changed by it, so none affects another.
            shrink, active = widen(1.0), ~(mass < 0.0)

            for attempt in range(_ROUNDS):
                total, size, square = _measure(
                    source, at, centre, shrink, earlier, home, weights, tile, block, share
                )
                size /= mass
                if attempt == 0:
                    spread[j] = size * root_mass
                    noise[j] = LEVEL_NOISE * abs(centre) * root_mass + SPREAD_NOISE * spread[j]

                # Where squares would overflow or vanish, this round only rescales.
                extreme = active & (size > 0.0) & ((size > 1e50) | (size < 1e-50))
                clear, left, share[0] = active & ~extreme, square, total * recipe[0, 0]
                for m in range(j):
                    share[m] = where(clear, share[m], 0.0)
                    left -= share[m] * share[m]
                    effect[m] += share[m] / recipe[j, j]
                    for term in range(m + 1):
                        recipe[j, term] -= share[m] * recipe[m, term]
                length = where(clear, sqrt(abs(left)), length)
                cancelled = clear & (left < square / 400)
                factor = where(extreme, 1.0 / size, 1.0)
                if j < last:
                    factor = where(clear & ~cancelled, 1.0 / length, factor)
                for term in range(j + 1):
                    recipe[j, term] *= factor

                active = extreme | cancelled
                if j == last:
                    factor /= recipe[j, j]  # the residuals are stored in the units of y
                elif attempt == 0:  # small losses can also compound from column to column
                    active |= _ingredients(recipe, j, spread) > 100.0
                if j < last or keep or any_lane(active):
                    mean = share[0] * recipe[0, 0]
                    _clear(source, at, centre, shrink, earlier, home, mean, share, factor, column)
                if not any_lane(active):
                    break
                source, at, centre = column, home, widen(0.0)
                shrink = recipe[j, j] if j == last else shrink

            if j < last:
                lost = where((_ingredients(recipe, j, noise) > 1.0) | (length < 1e-300), 1.0, lost)

        poison = where(lost > 0.0, math.nan, length * 0.0)  # also NaN if any value is not finite
        _report(recipe, last, poison, inverse, coef, unit_se, tile)
        shrink, explained = recipe[last, last], widen(0.0)
        for m in range(1, last):
            explained += (effect[m] * shrink) * (effect[m] * shrink)
        store(summary, (tile, RESIDUAL_NORM), length / shrink + poison)
        store(summary, (tile, EXPLAINED_NORM), sqrt(explained) / shrink + poison)
        store(summary, (tile, ROWS), rows)
        store(summary, (tile, RANK_LOST), lost)
