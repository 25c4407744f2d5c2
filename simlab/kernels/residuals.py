"""Sums over residuals: the middle of each sandwich estimator, and serial correlation.

A row's score is its residual times its influence on the coefficient. That influence is
`loading` applied to `base` and the columns of `basis`, and is worked out as each row is read.
Every sum is taken in units of a number near the answer, so that no square overflows or vanishes.
"""

import math

from simlab.kernels.elementary import exp, log
from simlab.kernels.jit import Array, In1, In2, In3, Out1, Scratch, inline, kernel
from simlab.kernels.lanes import Pack, count_tiles, sqrt, where, widen
from simlab.kernels.memory import load, packs, store

# Past this leverage a residual is rounding error, and dividing it by 1 - h gives noise.
FULL_LEVERAGE = 1 - 1e-10


@inline
def _unit(scale: Array, tile: int) -> Pack:
    value = load(scale, (tile,))
    return where(value > 0.0, value, 1.0)


@inline
def _row(resid: Array, base: Array, basis: Array, loading: Array, tile: int, i: int) -> Pack:
    """Return a row's score, and the part of its leverage that `basis` accounts for."""
    influence, leverage = load(loading, (tile, 0)) * load(base, (tile, i)), widen(0.0)
    for m in range(basis.shape[2]):
        value = load(basis, (tile, i, m))
        influence += load(loading, (tile, m + 1)) * value
        leverage += value * value
    return influence * load(resid, (tile, i)), leverage


@inline
def _discount(square: Pack, h: Pack, typical: Pack, kind: int) -> Pack:
    """Divide a squared score as HC1 to HC4 do, given its leverage and the mean leverage."""
    if kind == 1:
        return square / (1.0 - typical)  # n / (n - p)
    divisor = 1.0 - h
    if kind == 3:
        divisor *= divisor
    elif kind == 4:
        divisor = exp(log(divisor) * where(h < 4.0 * typical, h / typical, 4.0))
    return where(h < FULL_LEVERAGE, square / divisor, math.nan)


@kernel
def discounts(out: Out1, leverage: In1, mean_leverage: float, kind: int) -> None:
    """Write what each row's squared score is multiplied by, in one design."""
    for tile in range(count_tiles(out)):
        one, h = widen(1.0), load(leverage, (tile,))
        store(out, (tile,), _discount(one, h, widen(mean_leverage), kind) if kind else one)


@kernel
def white(
    out: Out1, scale: In1, resid: In2, base: In2, basis: In3, loading: In2,
    base_leverage: In2, mean_leverage: In1, kind: int,
) -> None:  # fmt: skip
    """Write the root of the sum of score² / (1 - leverage)^d, with d as in HC`kind`."""
    for tile in range(count_tiles(out)):
        unit, typical = _unit(scale, tile), load(mean_leverage, (tile,))
        shrink, total = 1.0 / unit, widen(0.0)
        for i in range(resid.shape[1]):
            score, h = _row(resid, base, basis, loading, tile, i)
            square = (score * shrink) * (score * shrink)
            if kind:
                square = _discount(square, h + load(base_leverage, (tile, i)), typical, kind)
            total += square
        store(out, (tile,), sqrt(total) * unit)


@kernel
def bartlett(
    out: Out1, scale: In1, resid: In2, base: In2, basis: In3, loading: In2, recent: Scratch
) -> None:
    """Write the root of the Bartlett-weighted sum, as squared moving sums: O(n) at any lag.

    `recent` has room for the lags + 1 scores that are inside the window.
    """
    n, inside = resid.shape[1], packs(recent)[0]
    for tile in range(count_tiles(out)):
        unit = _unit(scale, tile)
        shrink, window, total, slot = 1.0 / unit, widen(0.0), widen(0.0), 0
        for i in range(n + len(inside) - 1):
            score = _row(resid, base, basis, loading, tile, i)[0] * shrink if i < n else widen(0.0)
            window += score - inside[slot] if i >= len(inside) else score
            total += window * window
            inside[slot] = score
            slot = slot + 1 if slot + 1 < len(inside) else 0
        store(out, (tile,), sqrt(total / len(inside)) * unit)


@kernel
def durbin_watson(out: Out1, norm: In1, resid: In2, root_weights: In2) -> None:
    """Write the statistic of weighted residuals, passing over rows of weight zero."""
    for tile in range(count_tiles(out)):
        shrink, previous, total = 1.0 / load(norm, (tile,)), widen(math.nan), widen(0.0)
        for i in range(resid.shape[1]):
            value = load(resid, (tile, i)) * shrink
            if root_weights.shape[1]:
                value = where(load(root_weights, (tile, i)) > 0.0, value, previous)
            square = (value - previous) * (value - previous)
            total += where(square > 0.0, square, 0.0)
            previous = value
        store(out, (tile,), total + shrink * 0.0)
