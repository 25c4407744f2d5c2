"""Sums of products carried in twice the working precision, for refining a single fit."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from simlab.kernels.jit import In1, In2, Out1, inline, kernel


@intrinsic
def _fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    real = types.float64
    return real(real, real, real), lambda context, builder, _, args: builder.fma(*args)


@inline
def _add_product(high: float, low: float, a: float, b: float) -> tuple[float, float]:
    """Add a·b to high + low, keeping both rounding errors (Ogita, Rump and Oishi's Dot2)."""
    product = a * b
    total = high + product
    part = total - high
    return total, low + (_fma(a, b, -product) + ((high - (total - part)) + (product - part)))


@kernel
def residuals(out: Out1, y: In1, x: In2, intercept: float, slopes: In1) -> None:
    for i in range(len(y)):
        high, low = _add_product(y[i], 0.0, intercept, -1.0)
        for j in range(len(slopes)):
            high, low = _add_product(high, low, x[i, j], -slopes[j])
        out[i] = high + low


@kernel
def centred_products(out: Out1, x: In2, centre: In1, values: In1) -> None:
    """Write (x - centre)' values, without rounding x - centre."""
    for j in range(len(out)):
        high = low = 0.0
        for i in range(len(values)):
            high, low = _add_product(high, low, x[i, j], values[i])
            high, low = _add_product(high, low, -centre[j], values[i])
        out[j] = high + low
