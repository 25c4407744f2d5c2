"""Sums over residuals: the middle of each sandwich estimator, and serial correlation.

A score is a row's residual times its influence on the coefficient. Every sum is taken in units of
`scale`, a number near the answer, so that no square overflows or vanishes.
"""

import math

from simlab.kernels.elementary import exp, log
from simlab.kernels.jit import Array, In1, In2, Out1, inline, kernel
from simlab.kernels.lanes import Pack, count_tiles, sqrt, where, widen
from simlab.kernels.memory import load, store

# Past this leverage a residual is rounding error, and dividing it by 1 - h gives noise.
FULL_LEVERAGE = 1 - 1e-10


@inline
def _unit(scale: Array, tile: int) -> Pack:
    value = load(scale, (tile,))
    return where(value > 0.0, value, 1.0)


@kernel
def white(out: Out1, scale: In1, influence: In2, resid: In2, leverage: In2, kind: int, mean_leverage: In1) -> None:
    """Write the root of the sum of score² / (1 - leverage)^d, with d as in HC0, HC2, HC3 or HC4."""
    for tile in range(count_tiles(out)):
        unit, typical = _unit(scale, tile), load(mean_leverage, (tile,))
        shrink, total = 1.0 / unit, widen(0.0)
        for i in range(resid.shape[1]):
            score = load(influence, (tile, i)) * load(resid, (tile, i)) * shrink
            square = score * score
            if kind >= 2:
                h = load(leverage, (tile, i))
                rest = 1.0 - h
                if kind == 4:
                    rest = exp(log(rest) * where(h < 4.0 * typical, h / typical, 4.0))
                square = where(h < FULL_LEVERAGE, square / (rest * rest if kind == 3 else rest), math.nan)
            total += square
        store(out, (tile,), sqrt(total) * unit)


@kernel
def bartlett(out: Out1, scale: In1, influence: In2, resid: In2, lags: int) -> None:
    """Write the root of the Bartlett-weighted sum, as squared moving sums: O(n) at any lag."""
    n = resid.shape[1]
    for tile in range(count_tiles(out)):
        unit = _unit(scale, tile)
        shrink, window, total = 1.0 / unit, widen(0.0), widen(0.0)
        for i in range(n + lags):
            change, old = widen(0.0), i - lags - 1
            if i < n:
                change = load(influence, (tile, i)) * load(resid, (tile, i))
            if old >= 0:
                change -= load(influence, (tile, old)) * load(resid, (tile, old))
            window += change * shrink
            total += window * window
        store(out, (tile,), sqrt(total / (lags + 1)) * unit)


@kernel
def durbin_watson(out: Out1, norm: In1, resid: In2, root_weights: In2) -> None:
    """Write the statistic of the weighted residuals, passing over rows of weight zero."""
    for tile in range(count_tiles(out)):
        shrink, previous, total = 1.0 / load(norm, (tile,)), widen(math.nan), widen(0.0)
        for i in range(resid.shape[1]):
            value = load(resid, (tile, i)) * shrink
            if root_weights.shape[1]:
                root = load(root_weights, (tile, i))
                value = where(root > 0.0, value * root, previous)
            square = (value - previous) * (value - previous)
            total += where(square > 0.0, square, 0.0)
            previous = value
        store(out, (tile,), total + shrink * 0.0)
