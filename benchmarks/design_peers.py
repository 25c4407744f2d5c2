"""Three designs that reach simlab as study files, and an expert's Numba loop for each.

A loop returns the coverage of the study's two methods, so one that does less work shows.
"""

import math
from dataclasses import dataclass

import numpy as np
from peers import Runner, _dot, fast, threaded
from scipy.special import stdtrit

DRAWS = 399


@dataclass(frozen=True)
class Design:
    kind: str
    n: int
    size: int  # regressors for "skewed", otherwise clusters
    reps: int

    @property
    def methods(self) -> list[str]:
        second = {"skewed": "HC3", "clustered": "cluster", "wild": "wild"}[self.kind]
        return ["cluster" if self.kind == "wild" else "classical", second]

    @property
    def toml(self) -> str:
        text = f"n = {self.n}\nmethods = {self.methods}\n"
        if self.kind != "skewed":
            return text + f"clusters = {self.size}\nregressors.icc = 0.5\nerrors.icc = 0.5\n"
        slopes = ", ".join(f"x{j + 1} = 1" for j in range(self.size))
        return text + (
            f"coefficients = {{ intercept = 0, {slopes} }}\n"
            'regressors.distribution = "lognormal"\nerrors = { distribution = "t", df = 5 }\n'
        )


DESIGNS = {
    "skewed": Design("skewed", 40, 4, 200_000),
    "clustered": Design("clustered", 600, 20, 100_000),
    "wild": Design("wild", 200, 20, 40_000),
}


@fast
def _skewed(rng, reps, n, k, t2):
    q, r, row = np.empty((k + 1, n)), np.empty((k + 1, k + 1)), np.empty(k)
    h, w, hits = np.empty(n), np.empty(n), np.zeros(2)
    for _ in range(reps):
        for i in range(n):
            q[k, i] = rng.standard_t(5.0) * math.sqrt(0.6)
        for j in range(k):
            for i in range(n):
                q[j, i] = math.exp(rng.standard_normal())
                q[k, i] += q[j, i]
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
def _clustered(rng, reps, n, groups, t2, cluster_t2, draws):
    """Everything follows from four sums in each cluster, the restricted wild bootstrap included."""
    m, half, hits = n // groups, math.sqrt(0.5), np.zeros(2)
    sx, se, sxx, sxe = np.empty(groups), np.empty(groups), np.empty(groups), np.empty(groups)
    signs = np.empty((groups, draws))
    slope, level, meat = np.empty(draws), np.empty(draws), np.empty(draws)
    for _ in range(reps):
        see = 0.0
        for g in range(groups):
            u, v = rng.standard_normal(), rng.standard_normal()
            a = b = c = d = 0.0
            for _ in range(m):
                x, e = half * (u + rng.standard_normal()), half * (v + rng.standard_normal())
                a, b, c, d, see = a + x, b + e, c + x * x, d + x * e, see + e * e
            sx[g], se[g], sxx[g], sxe[g] = a, b, c, d
        mx, me = sx.sum() / n, se.sum() / n
        for g in range(groups):  # centre
            sxx[g] += mx * (m * mx - 2 * sx[g])
            sxe[g] += m * mx * me - mx * se[g] - me * sx[g]
            sx[g], se[g] = sx[g] - m * mx, se[g] - m * me
        total, score, spread = sxx.sum(), sxe.sum(), 0.0
        error = score / total
        for g in range(groups):
            spread += (sxe[g] - error * sxx[g]) ** 2
        covered = score**2 < cluster_t2 * spread * groups / (groups - 1) * (n - 1) / (n - 2)
        if not draws:
            hits[0] += error**2 * total < t2 * (see - n * me * me - error * score) / (n - 2)
            hits[1] += covered
            continue
        slope[:], level[:], meat[:] = 0.0, 0.0, 0.0
        for g in range(groups):
            for first in range(0, draws, 50):  # fifty signs from each random word
                bits = np.int64(rng.random() * 2.0**50)
                for j in range(min(50, draws - first)):
                    signs[g, first + j] = 2.0 * (bits >> j & 1) - 1.0
            for j in range(draws):
                slope[j] += signs[g, j] * (sxe[g] / total)
                level[j] += signs[g, j] * (se[g] / n)
        for g in range(groups):
            for j in range(draws):
                meat[j] += (signs[g, j] * sxe[g] - slope[j] * sxx[g] - level[j] * sx[g]) ** 2
        beyond = 0
        for j in range(draws):
            beyond += slope[j] ** 2 * spread >= error**2 * meat[j]
        hits[0] += covered
        hits[1] += beyond + 1 > 0.05 * (draws + 1)
    return hits / reps


def numba_peer(d: Design) -> Runner:
    def t2(df: int) -> float:
        return float(stdtrit(df, 0.975)) ** 2

    if d.kind == "skewed":
        return threaded(lambda rng, reps: _skewed(rng, reps, d.n, d.size, t2(d.n - d.size - 1)))
    rest = d.n, d.size, t2(d.n - 2), t2(d.size - 1), DRAWS * (d.kind == "wild")
    return threaded(lambda rng, reps: _clustered(rng, reps, *rest))
