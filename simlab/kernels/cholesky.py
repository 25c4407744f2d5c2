"""Decide, from the columns' inner products, how to make them orthonormal.

This is Cholesky QR, repeated. A round measures the columns' Gram matrix, finds here the triangular
`step` that would make them orthonormal, and applies it. Nearly orthogonal columns need one round.
Others lose digits in it but come out nearer orthogonal, and a further round restores the digits.

The caller measures and applies. What lies between works on a `table` of numbers or of packs alike.
"""

import math

from simlab.kernels.jit import Scratch, inline, kernel
from simlab.kernels.lanes import Pack, sqrt, where

ROUNDS = 6  # one rescales, each of the others gains six digits, and a column has twelve to lose

# A column is dependent when no more is left of it than rounding could explain: the rounding of
# the stored values, which is relative to their level, and ours, which is relative to their spread.
_LEVEL_NOISE, _SPREAD_NOISE = 5e-16, 1e-12

# A column's growth is the total length of its ingredients over its own. Rounding errors are
# magnified by its square.
_HARMLESS_GROWTH, _MOST_GROWTH = 40.0, 1e6

# A table is three square blocks, and then these rows with an entry for each column.
NOTES = 9
CENTRE = -1  # what the caller took off; column 0 is the constant, if anything was
SPREAD = -2  # the length of the centred column
DEPENDENT = -3  # 1 or 0
LENGTH = -4  # after the step: 1, unless next to nothing is left
UNIT_SE = -5
_NORM, _NOISE, _GROWTH, _UNFINISHED = -6, -7, -8, -9
_UNKNOWN = -1.0  # a spread, until its column has been rescaled


@inline
def blocks(table: Pack) -> tuple[Pack, Pack, Pack]:
    """Return the Gram matrix, of which the upper half is read, the step, and the recipe.

    The recipe is the product of all steps: `recipe[j, m]` is how much of centred column m went into
    orthonormal column j.
    """
    size = table.shape[1]
    return table[:size], table[size : 2 * size], table[2 * size : 3 * size]


@inline
def _add(row: Pack, share: Pack, other: Pack) -> None:
    for m in range(len(other)):
        row[m] += share * other[m]


@inline
def _ingredients(amounts: Pack, sizes: Pack) -> Pack:
    total = abs(amounts[0] * sizes[0])
    for m in range(1, len(amounts)):
        total += abs(amounts[m] * sizes[m])
    return total


@inline
def _rescaling(norm: Pack, centre: Pack) -> Pack:
    """Return 1, or a power of two for a column whose squares may have overflowed or vanished."""
    tiny = (norm < 1e-100) & (abs(centre) < 1e-50)  # about a larger centre, it is constant
    return where(norm > 1e100, 2.0**-600, where(tiny, 2.0**600, 1.0))


@inline
def _eliminate(table: Pack, going: Pack, rescaling: Pack) -> None:
    """Find the step: the inverse Cholesky factor where `going`, and otherwise a diagonal."""
    gram, step, _ = blocks(table)
    norm = table[_NORM]
    for j in range(len(gram)):
        for m in range(len(gram)):
            step[j, m] = 1.0 if m == j else 0.0
    for j in range(len(gram)):
        size = _ingredients(step[j, : j + 1], norm)
        left = sqrt(where(gram[j, j] < 0.0, 0.0, gram[j, j]))
        least = where(size > 0.0, size * (1 / _MOST_GROWTH), 1.0)
        factor = 1.0 / where(left > least, left, least)
        table[_GROWTH, j] = size * factor
        table[LENGTH, j] = where(going, left * factor, table[LENGTH, j])
        factor = where(going, factor, where(rescaling, _rescaling(norm[j], table[CENTRE, j]), 1.0))
        for m in range(j + 1):
            step[j, m] *= factor
        for m in range(j + 1, len(gram)):
            gram[j, m] = where(going, gram[j, m] * factor, 0.0)
        for m in range(j + 1, len(gram)):
            _add(gram[m, m:], -gram[j, m], gram[j, m:])
            _add(step[m], -gram[j, m], step[j, : j + 1])


@inline
def _record(step: Pack, recipe: Pack, first: bool) -> None:
    for j in range(len(step) - 1, -1, -1):
        for m in range(len(step)):
            recipe[j, m] = step[j, m] if first else recipe[j, m] * step[j, j]
        for m in range(0 if first else j):
            _add(recipe[j], step[j, m], recipe[m, : m + 1])


@inline
def advance(table: Pack, terms: int, first: bool) -> Pack:
    """Take one round's decisions, and return whether another is needed.

    Columns past the first `terms` are responses, which may well depend on the others. A design that
    has finished gets the identity as its step, so that its neighbours do not affect it.
    """
    gram, step, recipe = blocks(table)
    norm, spread, noise = table[_NORM], table[SPREAD], table[_NOISE]
    extreme = gram[0, 0] < 0.0
    for j in range(len(gram)):
        norm[j] = sqrt(gram[j, j])
        if first:
            extreme |= (norm[j] > 1e100) | (norm[j] < 1e-100)
            spread[j], table[_UNFINISHED, j] = norm[j], 1.0
        else:
            spread[j] = where(spread[j] < 0.0, norm[j] / recipe[j, j], spread[j])
    going = (table[_UNFINISHED, 0] > 0.0) & ~extreme
    _eliminate(table, going, extreme)
    _record(step, recipe, first)

    again = lost = going & ~going
    for j in range(len(gram)):
        spread[j] = where(extreme, _UNKNOWN, where(spread[j] < math.inf, spread[j], math.nan))
        noise[j] = _LEVEL_NOISE * abs(table[CENTRE, j]) * spread[0] + _SPREAD_NOISE * spread[j]
        dependent = (_ingredients(recipe[j, : j + 1], noise) > 1.0) | (norm[j] < 1e-300)
        table[DEPENDENT, j] = where(going, where(dependent, 1.0, 0.0), table[DEPENDENT, j])
        anything_left = (recipe[j, j] * spread[j] < 1e16) & (recipe[j, j] < 1e280)
        again |= (table[_GROWTH, j] > _HARMLESS_GROWTH) & anything_left
        if j < terms:
            lost |= dependent
    again = extreme | (going & again & ~lost)
    table[_UNFINISHED, 0] = where(again, 1.0, 0.0)
    return again


@inline
def conclude(table: Pack, terms: int) -> None:
    """Replace the Gram matrix by R⁻¹ of the columns as given, and note its rows' lengths."""
    inverse, _, recipe = blocks(table)
    for m in range(len(recipe)):
        for j in range(len(recipe)):
            inverse[j, m] = recipe[m, j]
        for j in range(1, m + 1):
            inverse[0, m] -= recipe[m, j] * table[CENTRE, j]
    for j in range(terms):
        shrink, total = 1.0 / recipe[j, j], 0.0
        for m in range(j, terms):
            total += (inverse[j, m] * shrink) * (inverse[j, m] * shrink)
        table[UNIT_SE, j] = sqrt(total) * recipe[j, j]


@kernel
def advance_each(tables: Scratch, first: bool) -> bool:
    """Advance and conclude a table of numbers for each design. Say whether any is unfinished."""
    again = False
    for design in range(len(tables)):
        again |= advance(tables[design], tables.shape[2], first)
        conclude(tables[design], tables.shape[2])
    return again
