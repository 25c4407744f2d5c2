"""Sums of products carried in twice the working precision, for refining a single fit."""

from typing import Any

from numba import types

from simlab.kernels.jit import In1, In2, Out1, Out2, inline, intrinsic, kernel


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
def residuals(out: Out2, y: In1, x: In2, intercept: float, slopes: In1) -> None:
    """Write each residual in two parts: its rounded value, and what the rounding lost."""
    for i in range(len(y)):
        high, low = _add_product(y[i], 0.0, intercept, -1.0)
        for j in range(len(slopes)):
            high, low = _add_product(high, low, x[i, j], -slopes[j])
        out[0, i], out[1, i] = _add_product(high, 0.0, low, 1.0)


@kernel
def gradient(out: Out1, x: In2, centre: In1, values: In2) -> None:
    """Write the sum of two-part `values`, and then (x - centre)' values with no rounding of x."""
    total = rest = 0.0
    for i in range(len(x)):
        total, rest = _add_product(total, rest + values[1, i], values[0, i], 1.0)
    out[0] = total + rest
    for j in range(len(centre)):
        high, low = _add_product(0.0, -centre[j] * rest, -centre[j], total)
        for i in range(len(x)):
            high, low = _add_product(high, low + x[i, j] * values[1, i], x[i, j], values[0, i])
        out[j + 1] = high + low
