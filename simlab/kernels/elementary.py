"""exp, log, sine and cosine on packs, good to 2 ulps.

The C library's versions take one value at a time. Each function here reduces its argument to a
short interval, and evaluates the Chebyshev interpolant of what its leading terms leave over.
"""

import math

from simlab.kernels.jit import inline
from simlab.kernels.lanes import Pack, as_floats, as_words, polynomial, where

# (exp(r) - 1 - r) / r² for |r| <= log(2) / 2
_EXP = (
    0.5000000000000001,
    0.16666666666666669,
    0.041666666666624164,
    0.008333333333330065,
    0.0013888888917196719,
    0.00019841269863040545,
    2.4801521322368692e-05,
    2.7557268480310024e-06,
    2.7620075879983367e-07,
    2.5100375832561234e-08,
)
# (2 atanh(s) - 2s) / s³ in powers of s², for |s| <= 3 - 2√2
_LOG = (
    0.666666666666667,
    0.39999999999899505,
    0.28571428625975487,
    0.2222221113479508,
    0.18182889125261723,
    0.15331721600556042,
    0.14616449685043406,
)
# (sin(a) - a) / a³ and (cos(a) - 1) / a² in powers of a², for |a| <= π/4
_SIN = (
    -0.16666666666666666,
    0.008333333333330948,
    -0.00019841269836758574,
    2.755731610255244e-06,
    -2.5051131845003624e-08,
    1.5918129294866608e-10,
)
_COS = (
    -0.5,
    0.04166666666666664,
    -0.0013888888888880775,
    2.480158729369346e-05,
    -2.7557315566341895e-07,
    2.0875886738047052e-09,
    -1.1367998654022494e-11,
)

_LOG2 = math.log(2)
# log(2) in two parts, the first so short that its multiples are exact
_LOG2_HIGH, _LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10
# Adding this rounds to a whole number, and leaves it in the low bits as a biased exponent.
_ROUNDER = 1.5 * 2.0**52 + 1023
ONE = 0x3FF << 52
_SQRT_HALF = 0x3FE6A09E667F3BCD
_MANTISSA = (1 << 52) - 1


@inline
def exp_minus(x: Pack, subtrahend: float) -> Pack:
    """Return exp(x) - subtrahend, without cancellation when that is 1 and x is near 0."""
    scale, r = start_exp(x)
    return finish_exp(scale, r, subtrahend)


@inline
def start_exp(x: Pack) -> tuple[Pack, Pack]:
    """Return a power of two and a small r, such that exp(x) is that power times exp(r)."""
    # At these limits the power of two comes out as 0 and as infinity.
    x = where(x < -709.0, -709.0, x)
    x = where(x > 710.0, 710.0, x)
    rounded = x * (1 / _LOG2) + _ROUNDER
    exponent = rounded - _ROUNDER
    r = x - exponent * _LOG2_HIGH - exponent * _LOG2_LOW
    return as_floats(as_words(rounded) << 52), r


@inline
def finish_exp(scale: Pack, r: Pack, subtrahend: float) -> Pack:
    """Return `exp_minus`, from what `start_exp` found."""
    return scale * (r + r * r * polynomial(r, _EXP)) + (scale - subtrahend)


@inline
def exp(x: Pack) -> Pack:
    return exp_minus(x, 0.0)


@inline
def log(x: Pack) -> Pack:
    """Return the logarithm of a positive, finite x."""
    exponent, excess, s = start_log(x)
    return finish_log(exponent, excess, s)


@inline
def start_log(x: Pack) -> tuple[Pack, Pack, Pack]:
    """Return x's power of two, its mantissa m less 1, and s = (m - 1) / (m + 1)."""
    # The offset splits x into a power of two and a mantissa between √½ and √2.
    bits = as_words(x) + (ONE - _SQRT_HALF)
    exponent = as_floats((bits >> 52) | (0x433 << 52)) - (2.0**52 + 1023)
    excess = as_floats((bits & _MANTISSA) + _SQRT_HALF) - 1.0
    return exponent, excess, excess / (excess + 2.0)


@inline
def finish_log(exponent: Pack, excess: Pack, s: Pack) -> Pack:
    """Return the logarithm, from what `start_log` found."""
    return exponent * _LOG2 + (excess - s * (excess - s * s * polynomial(s * s, _LOG)))


@inline
def sin_cos(angle: Pack) -> tuple[Pack, Pack]:
    """Return the sine and cosine of an angle between -π/4 and π/4."""
    square = angle * angle
    sine = angle + angle * square * polynomial(square, _SIN)
    return sine, 1.0 + square * polynomial(square, _COS)
