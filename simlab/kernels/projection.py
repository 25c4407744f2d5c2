"""Least squares with a different response in each lane, and one orthonormal design for all."""

from simlab.kernels.jit import Array, In2, Out2, Scratch, inline, kernel
from simlab.kernels.lanes import Pack, count_tiles, sqrt, where, widen
from simlab.kernels.least_squares import EXPLAINED_NORM, RESIDUAL_NORM, RESIDUAL_UNIT
from simlab.kernels.memory import load, packs, store

AT_ONCE = 3  # sums that keep the multipliers busy, and still fit in the registers
BLOCK_ROWS = 66  # rows that stay in the fastest cache while every column passes


@inline
def products(matrix: Array, j: int, values: Pack, start: int, stop: int) -> tuple[Pack, ...]:
    """Return AT_ONCE rows of matrix @ values, from row j and over that span of columns.

    Past the matrix's end, its last row is repeated.
    """
    first = second = third = widen(0.0)
    span, last = values[start:stop], len(matrix) - 1
    a, b, c = matrix[j, start:], matrix[min(j + 1, last), start:], matrix[min(j + 2, last), start:]
    for i in range(len(span)):
        first += a[i] * span[i]
        second += b[i] * span[i]
        third += c[i] * span[i]
    return first, second, third


@inline
def _accumulate(totals: Pack, matrix: Array, values: Pack) -> None:
    """Add matrix @ values to the totals."""
    for j in range(0, len(matrix), AT_ONCE):
        found = products(matrix, j, values, 0, len(values))
        for row in range(AT_ONCE):
            if j + row < len(matrix):
                totals[j + row] += found[row]


@inline
def _zero(totals: Pack) -> None:
    for j in range(len(totals)):
        totals[j] = 0.0


@kernel
def project(
    y: In2, anchor: int, q: In2, weighted_q: In2, roots: In2, inverse: In2,
    tiles: Scratch, room: Scratch, coef: Out2, summary: Out2,
) -> None:  # fmt: skip
    """Fit every response, and leave its residuals in `tiles`, or in the first if there is one.

    `q` is (p, n), and `roots` are those of the weights. With an intercept, `anchor` is a row to
    centre on, and otherwise -1.
    """
    (p, n), effects, found = q.shape, packs(room)[0], packs(room)[1]
    for tile in range(count_tiles(coef)):
        resid = packs(tiles)[tile % len(tiles)]
        centre, size = load(y, (tile, anchor)) if anchor >= 0 else widen(0.0), widen(0.0)
        _zero(effects)
        for top in range(0, n, BLOCK_ROWS):
            for i in range(top, min(top + BLOCK_ROWS, n)):
                resid[i] = value = load(y, (tile, i)) - centre
                size += abs(value) * roots[0, i] if roots.size else abs(value)
            _accumulate(effects, weighted_q[:, top:], resid[top : top + BLOCK_ROWS])

        unit = where(size > 0.0, size, 1.0)
        shrink, left, explained = 1.0 / unit, widen(0.0), widen(0.0)
        for m in range(p):
            found[m] = -effects[m]
        for top in range(0, n, BLOCK_ROWS):
            block = resid[top : top + BLOCK_ROWS]
            _accumulate(block, q.T[top : top + BLOCK_ROWS], found)
            for i in range(len(block)):
                block[i] = value = block[i] * shrink
                weighted = value * roots[0, top + i] if roots.size else value
                left += weighted * weighted
        for m in range(anchor >= 0, p):
            explained += (effects[m] * shrink) * (effects[m] * shrink)

        poison = left * 0.0
        _zero(found)
        found[0] = centre
        _accumulate(found, inverse, effects)
        for j in range(p):
            store(coef, (tile, j), found[j] + poison)
        store(summary, (tile, RESIDUAL_NORM), sqrt(left) * unit)
        store(summary, (tile, EXPLAINED_NORM), sqrt(explained) * unit + poison)
        store(summary, (tile, RESIDUAL_UNIT), unit + poison)


@kernel
def weigh_squares(out: Out2, tiles: Scratch, matrix: In2, room: Scratch) -> None:
    """Write the roots of matrix @ resid², for each response."""
    totals, squares = packs(room)[0], packs(room)[1]
    for tile in range(count_tiles(out)):
        resid = packs(tiles)[tile]
        _zero(totals[: len(matrix)])
        for top in range(0, len(resid), BLOCK_ROWS):
            block = resid[top : top + BLOCK_ROWS]
            for i in range(len(block)):
                squares[i] = block[i] * block[i]
            _accumulate(totals, matrix[:, top:], squares[: len(block)])
        for j in range(len(matrix)):
            store(out, (tile, j), sqrt(totals[j]))
