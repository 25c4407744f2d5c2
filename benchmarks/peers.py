"""The five workloads as people run them without simlab, each in float64.

Every peer returns the same two means for a workload, so one that does less work shows.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from scipy.special import stdtrit

THREADS = len(os.sched_getaffinity(0))
RHO, LAGS, TAIL = 0.7, 18, 60.0
Runner = Callable[[int], np.ndarray]


@dataclass(frozen=True)
class Workload:
    kind: str
    n: int
    k: int
    reps: int

    @property
    def t2(self) -> float:
        return float(stdtrit(self.n - self.k - 1, 0.975)) ** 2


WORKLOADS = {
    "hetero": Workload("hetero", 100, 1, 1_000_000),
    "autocorr": Workload("autocorr", 200, 1, 500_000),
    "multiple": Workload("hetero", 200, 5, 100_000),
    "lognormal": Workload("lognormal", 20, 0, 10_000_000),
    "skill-luck": Workload("skill-luck", 500, 1, 100_000),
}


def threaded(part: Callable[[np.random.Generator, int], np.ndarray]) -> Runner:
    def run(reps: int) -> np.ndarray:
        seeds = np.random.SeedSequence(1).spawn(THREADS)
        rngs = [np.random.Generator(np.random.SFC64(s)) for s in seeds]
        with ThreadPoolExecutor(THREADS) as pool:
            parts = pool.map(lambda rng: part(rng, reps // THREADS), rngs)
            return np.mean(list(parts), axis=0)

    return run


# An expert's Numba: one fused loop per study, no allocation, NumPy's fastest generator.
fast = njit(nogil=True, fastmath=True, error_model="numpy")


@fast
def _simple(rng, reps, n, t2, serial):
    x, y, hits = np.empty(n), np.empty(n), np.zeros(2)
    keep = math.sqrt(1 - RHO * RHO)
    for _ in range(reps):
        a = e = 0.0
        for i in range(n):
            u, v = rng.standard_normal(), rng.standard_normal()
            if not serial:
                a, e = u, math.exp(0.5 * u) * v
            elif i:
                a, e = RHO * a + keep * u, RHO * e + keep * v
            else:
                a, e = u, v
            x[i], y[i] = a, a + e
        mx, my = x.mean(), y.mean()
        sxx = sxy = ssr = meat = 0.0
        for i in range(n):
            x[i] -= mx
            sxx += x[i] * x[i]
            sxy += x[i] * y[i]
        b = sxy / sxx
        for i in range(n):
            e = y[i] - my - b * x[i]
            ssr += e * e
            y[i] = x[i] * e
        if serial:  # Bartlett weights as squared moving sums: O(n) for any lag
            window = 0.0
            for i in range(n + LAGS):
                window += (y[i] if i < n else 0.0) - (y[i - LAGS - 1] if i > LAGS else 0.0)
                meat += window * window / (LAGS + 1)
        else:
            for i in range(n):
                meat += (y[i] / (1 - 1 / n - x[i] * x[i] / sxx)) ** 2
        hits[0] += (b - 1) ** 2 < t2 * ssr / (n - 2) / sxx
        hits[1] += (b - 1) ** 2 < t2 * meat / sxx**2
    return hits / reps


@fast
def _dot(a, b):
    total = 0.0
    for i in range(a.size):
        total += a[i] * b[i]
    return total


@fast
def _multiple(rng, reps, n, k, t2):
    q, r, row = np.empty((k + 1, n)), np.empty((k + 1, k + 1)), np.empty(k)
    h, w, hits = np.empty(n), np.empty(n), np.zeros(2)
    for _ in range(reps):
        for j in range(k + 1):
            for i in range(n):
                q[j, i] = rng.standard_normal()
        for i in range(n):
            q[k, i] = q[0, i] + math.exp(0.5 * q[0, i]) * q[k, i]
        for j in range(k + 1):
            mean = q[j].mean()
            for i in range(n):
                q[j, i] -= mean
            for m in range(j):
                c = r[m, j] = _dot(q[m], q[j])
                for i in range(n):
                    q[j, i] -= c * q[m, i]
            c = r[j, j] = math.sqrt(_dot(q[j], q[j]))
            if j < k:
                for i in range(n):
                    q[j, i] /= c
        b, h[:], w[:] = 0.0, 1 - 1 / n, 0.0
        for j in range(k):
            c = 1.0 * (j == 0)
            for m in range(j):
                c -= row[m] * r[m, j]
            c = row[j] = c / r[j, j]
            b += c * r[j, k]
            for i in range(n):
                h[i] -= q[j, i] * q[j, i]
                w[i] += c * q[j, i]
        var = 0.0
        for i in range(n):
            var += (w[i] * q[k, i] / h[i]) ** 2
        hits[0] += (b - 1) ** 2 < t2 * r[k, k] ** 2 / (n - k - 1) * _dot(row, row)
        hits[1] += (b - 1) ** 2 < t2 * var
    return hits / reps


@fast
def _lognormal(rng, reps, n):
    out = np.zeros(2)
    for _ in range(reps):
        total = 0.0
        for _ in range(n):
            total += math.exp(rng.standard_normal())
        out[0] += total
        out[1] += total > TAIL
    return out / reps


@fast
def _skill_luck(rng, reps, n):
    out = np.zeros(2)
    for _ in range(reps):
        sx = sy = sxx = sxy = syy = 0.0
        for _ in range(n):
            skill = rng.standard_normal()
            x, y = skill + rng.standard_normal(), skill + rng.standard_normal()
            sx, sy, sxx, sxy, syy = sx + x, sy + y, sxx + x * x, sxy + x * y, syy + y * y
        sxx, sxy, syy = sxx - sx * sx / n, sxy - sx * sy / n, syy - sy * sy / n
        out[0] += sxy / sxx
        out[1] += sxy * sxy / (sxx * syy)
    return out / reps


def numba_peer(w: Workload) -> Runner:
    if w.kind == "lognormal":
        return threaded(lambda rng, reps: _lognormal(rng, reps, w.n))
    if w.kind == "skill-luck":
        return threaded(lambda rng, reps: _skill_luck(rng, reps, w.n))
    if w.k > 1:
        return threaded(lambda rng, reps: _multiple(rng, reps, w.n, w.k, w.t2))
    return threaded(lambda rng, reps: _simple(rng, reps, w.n, w.t2, w.kind == "autocorr"))


def batch(xp: Any, w: Workload, z: Any, ar1: Callable[[Any], Any]) -> Any:
    """One batch in array style, for NumPy and JAX alike; z is (series, reps, n) normals."""
    if w.kind == "lognormal":
        total = xp.exp(z[0]).sum(-1)
        return xp.stack([total.mean(), (total > TAIL).mean()])
    if w.kind == "skill-luck":
        x, y = (v - v.mean(-1, keepdims=True) for v in (z[0] + z[1], z[0] + z[2]))
        sxx, sxy, syy = (x * x).sum(-1), (x * y).sum(-1), (y * y).sum(-1)
        return xp.stack([(sxy / sxx).mean(), (sxy**2 / (sxx * syy)).mean()])
    if w.kind == "autocorr":
        z = ar1(z)
    y = z[0] + (z[-1] if w.kind == "autocorr" else xp.exp(0.5 * z[0]) * z[-1])
    x, y = z[:-1] - z[:-1].mean(-1, keepdims=True), y - y.mean(-1, keepdims=True)
    if w.k == 1:
        weight = x[0] / (x[0] * x[0]).sum(-1, keepdims=True)
        b = (weight * y).sum(-1)
        resid, hat = y - b[:, None] * x[0], weight * x[0]
    else:
        x = x.transpose(1, 0, 2)
        pinv = xp.linalg.inv(x @ x.transpose(0, 2, 1)) @ x
        coef = pinv @ y[..., None]
        weight, b = pinv[:, 0], coef[:, 0, 0]
        resid, hat = y - (coef.transpose(0, 2, 1) @ x)[:, 0], (pinv * x).sum(1)
    classical = (resid * resid).sum(-1) / (w.n - w.k - 1) * (weight * weight).sum(-1)
    if w.kind == "autocorr":
        c = xp.cumsum(xp.pad(weight * resid, ((0, 0), (LAGS + 1, LAGS))), -1)
        robust = ((c[:, LAGS + 1 :] - c[:, : -LAGS - 1]) ** 2).sum(-1) / (LAGS + 1)
    else:
        robust = ((weight * resid / (1 - 1 / w.n - hat)) ** 2).sum(-1)
    return xp.stack([((b - 1) ** 2 < w.t2 * v).mean() for v in (classical, robust)])


def batch_shape(w: Workload) -> tuple[int, int, int]:
    series = 3 if w.kind == "skill-luck" else w.k + 1
    return series, 100_000 // (series * w.n), w.n


def numpy_ar1(z: np.ndarray) -> np.ndarray:
    from scipy.signal import lfilter

    z[..., 1:] *= math.sqrt(1 - RHO**2)
    return lfilter([1.0], [1.0, -RHO], z)


def numpy_peer(w: Workload) -> Runner:
    shape = batch_shape(w)

    def part(rng: np.random.Generator, reps: int) -> np.ndarray:
        draws = (rng.standard_normal(shape) for _ in range(math.ceil(reps / shape[1])))
        return np.mean([batch(np, w, z, numpy_ar1) for z in draws], axis=0)

    return threaded(part)


def jax_peer(w: Workload) -> Runner:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    shape, _ = batch_shape(w), w.t2

    def ar1(z: Any) -> Any:
        def step(last: Any, new: Any) -> tuple[Any, Any]:
            return (RHO * last + math.sqrt(1 - RHO**2) * new,) * 2

        z = jnp.moveaxis(z, -1, 0)
        return jnp.moveaxis(jnp.concatenate([z[:1], jax.lax.scan(step, z[0], z[1:])[1]]), 0, -1)

    @jax.jit
    def many(keys: Any) -> Any:
        return jax.lax.map(lambda k: batch(jnp, w, jax.random.normal(k, shape), ar1), keys).mean(0)

    def part(rng: np.random.Generator, reps: int) -> np.ndarray:
        key = jax.random.key(int(rng.integers(2**31)))
        return np.asarray(many(jax.random.split(key, math.ceil(reps / shape[1]))))

    return threaded(part)


def statsmodels_peer(w: Workload) -> Runner:
    """The loop that course notes show: one fit per replication, on one core."""
    import statsmodels.api as sm

    def one(rng: np.random.Generator) -> tuple[float, float]:
        z = rng.standard_normal((batch_shape(w)[0], w.n))
        if w.kind == "lognormal":
            total = np.exp(z).sum()
            return total, total > TAIL
        if w.kind == "skill-luck":
            fit = sm.OLS(z[0] + z[2], sm.add_constant(z[0] + z[1])).fit()
            return fit.params[1], fit.rsquared
        serial = w.kind == "autocorr"
        z = numpy_ar1(z) if serial else z
        y = z[0] + (z[-1] if serial else np.exp(0.5 * z[0]) * z[-1])
        fit = sm.OLS(y, sm.add_constant(z[:-1].T)).fit()
        robust = fit.get_robustcov_results("HAC", maxlags=LAGS).bse if serial else fit.HC3_se
        miss = (fit.params[1] - 1) ** 2
        return miss < w.t2 * fit.bse[1] ** 2, miss < w.t2 * robust[1] ** 2

    rng = np.random.default_rng(1)
    return lambda reps: np.mean([one(rng) for _ in range(reps)], axis=0)


# Slower peers run a fraction of the replications; all are reported per replication.
PEERS = {
    "numba": (numba_peer, 1),
    "numpy": (numpy_peer, 4),
    "jax": (jax_peer, 4),
    "statsmodels": (statsmodels_peer, 400),
}
