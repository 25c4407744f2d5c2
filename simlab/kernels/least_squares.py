"""Least squares with a different design in every replication, by modified Gram-Schmidt.

The columns are numbered: 0 for the constant, 1 to k for the regressors, and k + 1 for the response.
Each is made orthogonal to the earlier ones in turn, so the last becomes the residual.
`recipe[m, j]` is how much of column j, as given, went into orthogonal column m.
"""

import math

from simlab.kernels.jit import Array, In2, In3, Out2, Out3, Scratch, inline, kernel
from simlab.kernels.lanes import Pack, any_lane, count_tiles, sqrt, where, widen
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
def _gather(
    column: Pack, first: Pack, source: Array, mass: Pack, intercept: bool, weights: Array, tile: int
) -> Pack:
    """Copy a column as (value - centre)·shrink, near enough to standard that its sums are accurate.

    Return the centre and shrink, and the copy's mean, sum of squares and product with `first`.
    """
    centre, shrink = load(source, (tile, 0)) if intercept else widen(0.0), widen(1.0)
    for attempt in range(3):
        total = size = square = product = widen(0.0)
        for i in range(len(column)):
            column[i] = value = (load(source, (tile, i)) - centre) * shrink
            weighted = _weigh(value, weights, tile, i)
            total += weighted
            size += abs(weighted)
            square += weighted * value
            product += weighted * first[i]
        mean, size = total / mass if intercept else widen(0.0), size / mass
        off_centre = square < 1.01 * mean * total  # the first row is 10 SDs from the mean
        again = (size > 0.0) & (off_centre | (size > 1e50) | (size < 1e-50))
        if attempt == 2 or not any_lane(again):
            break
        centre, shrink = (
            where(again, centre + mean / shrink, centre),
            where(again, shrink / size, shrink),
        )
    return centre, shrink, mean, square, product


@kernel
def orthogonalise(
    x: In3,
    y: In2,
    weights: In2,
    intercept: bool,
    table: Scratch,
    room: Scratch,
    basis: Out3,
    resid: Out2,
    inverse: Out3,
    coef: Out2,
    unit_se: Out2,
    summary: Out2,
) -> None:
    """Fit every replication. `weights` has no columns when the fit is unweighted.

    `basis` gets the regressors made orthonormal under the weights, and `inverse` gets R⁻¹.
    `basis` and `resid` may be empty, and mean nothing in a replication whose `coef` is NaN.
    """
    n, last, keep = y.shape[1], x.shape[2] + 1, resid.size > 0
    recipe, work = packs(table), packs(room)  # column j is work[j - 1] less mean[j]
    length, product, mean, noise = recipe[-1], recipe[-2], recipe[-3], recipe[-4]
    for tile in range(count_tiles(coef)):
        mass = rows = widen(0.0 if weights.shape[1] else n)
        for i in range(weights.shape[1]):
            weight = load(weights, (tile, i))
            mass += weight
            rows += where(weight > 0.0, 1.0, 0.0)
        for m in range(last + 1):
            for j in range(last + 1):
                recipe[m, j] = widen(intercept and m == j == 0)
        length[0] = sqrt(mass)

        for j in range(1, last + 1):
            source = x[:, :, j - 1] if j < last else y
            centre, shrink, mean[j], square, cross = _gather(
                work[j - 1], work[0], source, mass, intercept, weights, tile
            )
            product[j] = cross - mass * mean[1] * mean[j]
            recipe[j, 0], recipe[j, j] = -(centre * shrink + mean[j]), shrink
            noise[j] = LEVEL_NOISE * abs(centre) * length[0] + SPREAD_NOISE * sqrt(square) / shrink

        explained = lost = widen(0.0)
        unit = 1.0 / recipe[last, last]
        for m in range(1, last):
            length[m], floor = sqrt(abs(product[m])), widen(1e-300)
            for j in range(1, m + 1):
                floor += abs(recipe[m, j]) * noise[j]
            lost = where(length[m] < floor, 1.0, lost)
            explained += product[last] * product[last] / product[m]
            pivot, following = work[m - 1], work[m]
            pivot_mean, normalise = mean[m], 1.0 / length[m]
            for j in range(m + 1, last + 1):
                share = product[j] / product[m]
                for term in range(m + 1):
                    recipe[j, term] -= share * recipe[m, term]
                # One pass takes the pivot out of a column and measures it against the next pivot.
                column, offset, total = work[j - 1], mean[j] - share * pivot_mean, widen(0.0)
                for i in range(n):
                    value = column[i] - offset - share * pivot[i]
                    if m + 1 < last:
                        column[i] = value
                        total += _weigh(value, weights, tile, i) * following[i]
                    else:  # the response has met its last pivot, and is the residual
                        total += _weigh(value, weights, tile, i) * value
                        if keep:
                            store(resid, (tile, i), value * unit)
                    if keep and j == last:
                        store(basis, (tile, i, m - 1), (pivot[i] - pivot_mean) * normalise)
                product[j], mean[j] = total, widen(0.0)

        # NaN marks a replication that lost rank or held a non-finite value.
        poison = where(lost > 0.0, math.nan, product[last] * 0.0)
        unit += poison
        if keep and last == 1:
            for i in range(n):
                store(resid, (tile, i), (work[0, i] - mean[1]) * unit)
        for j in range(last):
            variance, shrink = widen(0.0), recipe[j, j] if j else widen(1.0)
            for m in range(last):
                entry = recipe[m, j] / length[m]
                store(inverse, (tile, j, m), entry)
                variance += (entry / shrink) * (entry / shrink)
            store(unit_se, (tile, j), sqrt(variance) * shrink + poison)
            store(coef, (tile, j), -recipe[last, j] * unit)
        store(summary, (tile, RESIDUAL_NORM), sqrt(abs(product[last])) * unit)
        store(summary, (tile, EXPLAINED_NORM), sqrt(explained) * unit)
        store(summary, (tile, ROWS), rows)
        store(summary, (tile, RANK_LOST), lost)
