"""Simulate four of the examples again from textbook formulas, with NumPy's generator and no simlab.

python benchmarks/examples.py

It prints the rejection rates that tests/study/test_study_examples.py holds those examples to.
"""

import numpy as np
from scipy import signal, stats

REPS, DRAWS = 20_000, 399
WEBB = np.sqrt([0.5, 1, 1.5, 0.5, 1, 1.5]) * [1, 1, 1, -1, -1, -1]
rng = np.random.default_rng(2008)


def ols(y, x):
    """Return each coefficient's weights on y, the residuals and the leverages."""
    weights = np.linalg.solve(x.T @ x, x.T)
    return weights, y - x @ (weights @ y), np.einsum("ij,ji->i", x, weights)


def t_test(estimate, variance, df=np.inf):
    """Return the t statistic's size with its degrees of freedom."""
    return abs(estimate) / np.sqrt(variance), df


def wild(y, x, sweep):
    """Test a zero slope on x, (clusters, rows). `sweep` takes the other terms out."""
    count, x, null = len(y), sweep(x), sweep(y)
    signs = rng.choice(WEBB if count < 12 else [-1.0, 1.0], (DRAWS + 1, count, 1))
    signs[0] = 1
    samples = sweep(signs * null)
    totals, squares = np.einsum("bgi,gi->bg", samples, x), (x * x).sum(1)
    slopes = totals.sum(1) / squares.sum()
    t = abs(slopes) / np.linalg.norm(totals - slopes[:, None] * squares, axis=1)
    return np.inf * (1 if np.mean(t >= t[0] * (1 - 1e-9)) <= 0.05 else -1), np.inf


def cameron_gelbach_miller(clusters):
    """Return one sample's tests."""
    x, y = rng.normal(size=(2, clusters, 1)) + rng.normal(size=(2, clusters, 30))
    n = x.size
    weights, resid, _ = ols(y.ravel(), np.c_[np.ones(n), x.ravel()])
    slope, totals = weights[1] @ y.ravel(), (weights[1] * resid).reshape(x.shape).sum(1)
    sx, sy, sxx, sxy = (part.sum() - part.sum(1) for part in (x, y, x * x, x * y))
    without = (sxy - sx * sy / (n - 30)) / (sxx - sx * sx / (n - 30))
    return {
        "classical": t_test(slope, resid @ resid / (n - 2) * weights[1] @ weights[1]),
        "cluster": t_test(slope, totals @ totals * clusters / (clusters - 1) * (n - 1) / (n - 2)),
        "CR3": t_test(slope, ((without - slope) ** 2).sum() * (clusters - 1) / clusters),
        "wild": wild(y, x, lambda a: a - a.mean((-2, -1), keepdims=True)),
    }


def imbens_kolesar(sd):
    """Return one sample's tests, from the paper's formulas for two groups."""
    controls, treated = sd * rng.normal(size=27), rng.normal(size=3)
    gap, a, b = treated.mean() - controls.mean(), 27 * controls.var(), 3 * treated.var()
    hc2, bell_mccaffrey = a / (27 * 26) + b / (3 * 2), 30**2 * 26 * 2 / (9 * 2 + 27**2 * 26)
    return {
        "classical": t_test(gap, (a + b) / 28 * (1 / 27 + 1 / 3)),
        "HC0": t_test(gap, a / 27**2 + b / 3**2),
        "HC2": t_test(gap, hc2),
        "HC2-BM": t_test(gap, hc2, bell_mccaffrey),
    }


_VALUES, _VECTORS = np.linalg.eigh(0.3 + 0.7 * np.eye(4))
_ROOT = _VECTORS * np.sqrt(_VALUES) @ _VECTORS.T


def long_ervin(n):
    """Return one sample's tests, at gamma = 0.5."""
    uniform, skewed = (rng.random(n) - 0.5) * 12**0.5, (rng.chisquare(1, n) - 1) / 2**0.5
    x = np.c_[uniform, rng.normal(size=n), skewed, rng.normal(size=n)] @ _ROOT
    y = (rng.chisquare(5, n) - 5) * np.sqrt(abs(1 + 2**0.5 * x[:, 2]))
    weights, resid, leverage = ols(y, np.c_[np.ones(n), x])
    squares = (weights[3] * resid) ** 2
    variances = {
        "classical": resid @ resid / (n - 5) * weights[3] @ weights[3],
        "HC0": squares.sum(),
        "HC1": squares.sum() * n / (n - 5),
        "HC2": (squares / (1 - leverage)).sum(),
        "HC3": (squares / (1 - leverage) ** 2).sum(),
    }
    return {name: t_test(weights[3] @ y, value, n - 5) for name, value in variances.items()}


def placebo_laws(states, years=21):
    """Return one sample's tests."""

    def sweep(a):
        return (a := a - a.mean(-1, keepdims=True)) - a.mean(-2, keepdims=True)

    shocks = rng.normal(size=(states, years)) * np.r_[1, [0.6] * (years - 1)]
    y, n = signal.lfilter([1], [1, -0.8], shocks), states * years
    law = np.arange(1, years + 1) >= rng.integers(7, 18, (states, 1))
    x = sweep(1.0 * law * (np.arange(states) < states // 2)[:, None])
    slope = (x * y).sum() / (squares := (x * x).sum())
    resid = sweep(y) - slope * x
    meat = ((x * resid).sum(1) ** 2).sum() / squares**2
    df, factor = n - states - years, states / (states - 1) * (n - 1) / (n - years - 1)
    return {
        "classical": t_test(slope, (resid**2).sum() / df / squares, df),
        "cluster": t_test(slope, meat * factor, states - 1),
        "wild": wild(y, x, sweep),
    }


if __name__ == "__main__":
    for design, values in [
        (cameron_gelbach_miller, [5, 10]),
        (imbens_kolesar, [0.5, 2]),
        (long_ervin, [25, 100]),
        (placebo_laws, [6, 10]),
    ]:
        for value in values:
            tests = [design(value) for _ in range(REPS)]
            found = {name: np.array([each[name] for each in tests]).T for name in tests[0]}
            rates = {name: np.mean(t > stats.t.isf(0.025, df)) for name, (t, df) in found.items()}
            print(design.__name__, value, {name: round(float(r), 4) for name, r in rates.items()})
