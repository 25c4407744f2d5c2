"""Standard errors that do not assume independent errors of equal variance.

Each takes one coefficient's `influence` and the residuals, both (batch, n), whose product is the
score. `scale` is any number near the answer for each replication; sums are taken in its units.
"""

import functools
import math

import numpy as np

from simlab.checks import SimlabError, choose, whole
from simlab.kernels import residuals
from simlab.kernels.jit import Array

METHODS = ("classical", "HC0", "HC1", "HC2", "HC3", "HC4", "NW", "EWC")
NEED_LEVERAGE = ("HC2", "HC3", "HC4")
_COSINE_TABLE_CELLS = 10**6


def default_lags(n: int) -> int:
    """Return Newey and West's rule, floor(4 (n/100)^(2/9))."""
    return math.floor(4 * (n / 100) ** (2 / 9) + 1e-9)


def default_cosines(n: int) -> int:
    """Return Lazarus, Lewis, Stock and Watson's rule, floor(0.4 n^(2/3))."""
    return max(1, math.floor(0.4 * n ** (2 / 3) + 1e-9))


@functools.lru_cache(maxsize=256)
def variant(method: str, n: int, lags: int | None, cosines: int | None) -> tuple[str, int]:
    """Return a method's proper name, and its number of lags or cosines where it has one."""
    method = choose("standard error", method, METHODS)
    for option, value, owner in ("lags", lags, "NW"), ("cosines", cosines, "EWC"):
        if value is not None and method != owner:
            raise SimlabError(f"{option} applies to {owner}, not {method}. Leave it out.")
    if method == "NW":
        return method, whole("lags", default_lags(n) if lags is None else lags, 0, n - 1)
    if method == "EWC":
        return method, whole("cosines", default_cosines(n) if cosines is None else cosines, 1, n - 1)
    return method, 0


def white(scale: Array, influence: Array, resid: Array, leverage: Array, kind: int, mean_leverage: Array) -> Array:
    """Return √Σ score² / (1 - h)^d, where d is 0, 1, 2 and min(4, h / mean h) for HC0, 2, 3, 4."""
    out = np.empty(len(resid))
    residuals.white(out, scale, influence, resid, leverage, kind, mean_leverage)
    return out


def newey_west(scale: Array, influence: Array, resid: Array, lags: int) -> Array:
    """Return the root of the scores' autocovariances, weighted by 1 - |j| / (lags + 1)."""
    out = np.empty(len(resid))
    residuals.bartlett(out, scale, influence, resid, lags)
    return out


def equal_weighted_cosine(scale: Array, influence: Array, resid: Array, cosines: int) -> Array:
    """Return the root mean square of √2 Σ score[t] cos(π j (t + ½) / n), over j = 1..cosines."""
    scores, n = influence * resid, resid.shape[1]
    if n * cosines <= _COSINE_TABLE_CELLS:
        waves = _cosine_table(n, cosines) @ scores.T
    else:
        from scipy.fft import dct

        waves = dct(scores.T, axis=0)[1 : cosines + 1] / 2
    unit = np.where(scale > 0, scale, 1.0)
    return np.asarray(np.sqrt(2 * np.mean((waves / unit) ** 2, axis=0)) * unit)


@functools.lru_cache(maxsize=4)
def _cosine_table(n: int, cosines: int) -> Array:
    return np.cos(np.outer(np.arange(1, cosines + 1), (np.arange(n) + 0.5) * np.pi / n))
