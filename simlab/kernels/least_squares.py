"""Least squares with a different design in every replication, by modified Gram-Schmidt.

The columns are numbered: 0 for the constant, 1 to k for the regressors, and k + 1 for the response.
`basis[j - 1]` is column j made orthogonal to the earlier ones, so the last is the residual.
`recipe[m, j]` is how much of column j, as given, went into orthogonal column m; row by row it
inverts the QR factor R. `squares[m]` is orthogonal column m's weighted sum of squares.
"""

import math

from simlab.kernels.jit import Array, In2, In3, Out2, Tiles3, Tiles4, inline, kernel
from simlab.kernels.lanes import Pack, count_tiles, sqrt, where, widen
from simlab.kernels.memory import load, packs, store

# A column is dependent when no more is left of it than rounding could explain: the rounding of
# the stored values, which is relative to their level, and ours, which is relative to their spread.
LEVEL_NOISE, SPREAD_NOISE = 5e-16, 1e-12

# The columns of `summary`
RESIDUAL_NORM, EXPLAINED_NORM, ROWS, RANK_LOST = range(4)


@inline
def _weigh(value: Pack, weights: Array, tile: int, i: int) -> Pack:
    return value * load(weights, (tile, i)) if weights.shape[1] else value


@inline
def _gather(column: Pack, source: Array, weights: Array, tile: int, centre: Pack) -> Pack:
    """Copy a column less `centre`. Return its weighted sum, and that of its absolute values."""
    total = size = widen(0.0)
    for i in range(len(column)):
        column[i] = value = load(source, (tile, i)) - centre
        value = _weigh(value, weights, tile, i)
        total += value
        size += abs(value)
    return total, size


@inline
def _centre(column: Pack, mean: Pack, scale: Pack, onto: Pack, weights: Array, tile: int) -> Pack:
    """Standardise a column in place. Return its inner product with `onto`."""
    product, shrink = widen(0.0), 1.0 / scale
    for i in range(len(column)):
        column[i] = value = (column[i] - mean) * shrink
        product += _weigh(value, weights, tile, i) * onto[i]
    return product


@inline
def _sweep(column: Pack, share: Pack, pivot: Pack, onto: Pack, weights: Array, tile: int) -> Pack:
    """Take `share` of `pivot` out of a column. Return what is left's inner product with `onto`."""
    product = widen(0.0)
    for i in range(len(column)):
        column[i] = value = column[i] - share * pivot[i]
        product += _weigh(value, weights, tile, i) * onto[i]
    return product


@kernel
def orthogonalise(
    x: In3,
    y: In2,
    weights: In2,
    intercept: bool,
    basis_tiles: Tiles4,
    recipe_tiles: Tiles4,
    scratch: Tiles3,
    coef: Out2,
    unit_se: Out2,
    resid: Out2,
    summary: Out2,
) -> None:
    """Fit every replication. `weights` has no columns when the fit is unweighted.

    On return the last row of each tile's `recipe` holds `squares`.
    """
    n, last = y.shape[1], x.shape[2] + 1
    work = packs(scratch)
    squares, product, scale, noise = work[0], work[1], work[2], work[3]
    for tile in range(count_tiles(resid)):
        basis, recipe = packs(basis_tiles)[tile], packs(recipe_tiles)[tile]
        mass = rows = widen(0.0 if weights.shape[1] else n)
        for i in range(weights.shape[1]):
            weight = load(weights, (tile, i))
            mass += weight
            rows += where(weight > 0.0, 1.0, 0.0)
        for m in range(last + 1):
            for j in range(last + 1):
                recipe[m, j] = widen(0.0)
        recipe[0, 0], squares[0], scale[0] = widen(intercept), mass, widen(1.0)

        for j in range(1, last + 1):
            source, column = x[:, :, j - 1] if j < last else y, basis[j - 1]
            # A rough centre comes off first, exactly, so the mean of the rest loses no digits.
            centre = load(source, (tile, 0)) if intercept and not weights.shape[1] else widen(0.0)
            for _ in range(2 if intercept and weights.shape[1] else 1):
                total, size = _gather(column, source, weights, tile, centre)
                mean = total / mass if intercept else widen(0.0)
                centre += mean
            scale[j] = where(size > 0.0, size / mass, 1.0)
            noise[j] = sqrt(mass) * (LEVEL_NOISE * abs(centre) + SPREAD_NOISE * scale[j])
            recipe[j, 0], recipe[j, j] = -centre / scale[j], 1.0 / scale[j]
            product[j] = _centre(column, mean, scale[j], basis[0], weights, tile)

        explained = lost = widen(0.0)
        for m in range(1, last):
            squares[m], floor = product[m], widen(0.0)
            for j in range(1, m + 1):
                floor += abs(recipe[m, j]) * noise[j]
            lost = where(sqrt(squares[m]) < floor, 1.0, lost)
            explained += product[last] * product[last] / squares[m]
            for j in range(m + 1, last + 1):
                share = product[j] / squares[m]
                for term in range(m + 1):
                    recipe[j, term] -= share * recipe[m, term]
                product[j] = _sweep(basis[j - 1], share, basis[m - 1], basis[m], weights, tile)

        # NaN reaches every output of a replication that lost rank or held a non-finite value.
        poison = where(lost > 0.0, math.nan, product[last] * 0.0)
        unit = scale[last] + poison
        squares[0] += poison
        for j in range(last):
            variance = widen(0.0)
            for m in range(j, last):
                variance += (recipe[m, j] * scale[j]) * (recipe[m, j] * scale[j]) / squares[m]
            store(unit_se, (tile, j), sqrt(variance) / scale[j] + poison)
            store(coef, (tile, j), -recipe[last, j] * unit)
            recipe[last, j] = squares[j]
        for i in range(n):
            store(resid, (tile, i), basis[last - 1, i] * unit)
        store(summary, (tile, RESIDUAL_NORM), sqrt(product[last]) * unit)
        store(summary, (tile, EXPLAINED_NORM), sqrt(explained) * unit)
        store(summary, (tile, ROWS), rows)
        store(summary, (tile, RANK_LOST), lost)


@kernel
def influence(out: Out2, basis_tiles: Tiles4, recipe_tiles: Tiles4, term: int, scratch: Tiles3) -> None:
    """Write one row of (X'WX)⁻¹X'."""
    loading = packs(scratch)[0]
    for tile in range(count_tiles(out)):
        basis, recipe = packs(basis_tiles)[tile], packs(recipe_tiles)[tile]
        last = len(basis)
        for m in range(last):
            loading[m] = recipe[m, term] / recipe[last, m]
        for i in range(out.shape[1]):
            total = loading[0]
            for m in range(max(term, 1), last):
                total += loading[m] * basis[m - 1, i]
            store(out, (tile, i), total)


@kernel
def leverage(out: Out2, basis_tiles: Tiles4, recipe_tiles: Tiles4, scratch: Tiles3) -> None:
    """Write the diagonal of X(X'WX)⁻¹X'."""
    inverse = packs(scratch)[0]
    for tile in range(count_tiles(out)):
        basis, recipe = packs(basis_tiles)[tile], packs(recipe_tiles)[tile]
        last = len(basis)
        for m in range(last):
            inverse[m] = 1.0 / recipe[last, m]
        for i in range(out.shape[1]):
            total = recipe[0, 0] * inverse[0]
            for m in range(1, last):
                total += basis[m - 1, i] * basis[m - 1, i] * inverse[m]
            store(out, (tile, i), total)
