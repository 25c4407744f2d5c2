"""Measure how often the interval that `stress` recommends covers, under errors that it never tries.

Each panel's response is drawn once and stressed. The recommended method is then scored on fresh
responses from the same process. Grunfeld's panel is included if its CSV is given:
python benchmarks/recommendations.py [Grunfeld.csv]
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd

import simlab
from simlab.analysis import contest

PANELS, STRESS_REPS, CHECK_REPS = 200, 2000, 1000
contest.EXACT_ROWS = 0  # exact coverages play no part in a verdict


def random_walks(rng, shape, x):
    return rng.normal(size=shape).cumsum(-1)


def own_trends(rng, shape, x):
    trends = rng.standard_t(4, (*shape[:2], 1)) * np.linspace(-1.5, 1.5, shape[2])
    return trends + rng.normal(size=shape)


def skewed_breaks(rng, shape, x):
    after = np.arange(shape[2]) >= rng.integers(shape[2], size=(*shape[:2], 1))
    return 2 * after * (rng.exponential(size=(*shape[:2], 1)) - 1) + rng.normal(size=shape)


def volatile_clusters(rng, shape, x):
    shocks = rng.laplace(size=(*shape[:2], shape[2] + 1))
    return (shocks[..., 1:] + 0.8 * shocks[..., :-1]) * rng.lognormal(0, 0.8, (*shape[:2], 1))


def noisy_extremes(rng, shape, x):
    spread = 0.5 + abs(x - x.mean()) / x.std()
    return spread * (rng.normal(size=shape) + rng.uniform(-2, 2, (*shape[:2], 1)))


PROCESSES = random_walks, own_trends, skewed_breaks, volatile_clusters, noisy_extremes


def regressor(rng, kind, clusters, periods):
    if kind == "staggered":
        starts = rng.integers(1, periods, (clusters, 1))
        treated = rng.permutation(clusters)[:, None] < max(2, rng.uniform(0.2, 0.8) * clusters)
        return 1.0 * treated * (np.arange(periods) >= starts)
    if kind == "persistent":
        return rng.normal(size=(clusters, periods)).cumsum(1) * rng.lognormal(0, 0.5, (clusters, 1))
    return rng.normal(size=(clusters, 1)) + np.zeros(periods)


def coverage(rng, process, method, x, seen, factors, controls=()):
    """Score a method on fresh errors. `x` is (clusters, periods), and `seen` marks its rows.

    `factors` counts those absorbed: none, the clusters, or the periods too.
    """
    cluster, period = np.nonzero(seen)
    errors = process(rng, (CHECK_REPS, *x.shape), x)[:, seen]
    fit = simlab.ols(errors, [x[seen], *controls], absorb=[cluster, period][:factors] or None)
    return fit.estimate("x1", 0, method, groups=cluster).covers.mean()


def random_panel(seed):
    rng = np.random.default_rng(seed)
    clusters, periods = rng.integers(6, 51), rng.integers(4, 13)
    kind, process = ("staggered", "persistent", "by cluster")[seed % 3], PROCESSES[seed % 5]
    x, absorb = regressor(rng, kind, clusters, periods), kind != "by cluster"
    # Half of the panels lose their later periods unevenly.
    lengths = rng.integers(3, periods + 1, clusters) if seed % 2 else np.full(clusters, periods)
    lengths[:3] = periods
    seen = np.arange(periods) < lengths[:, None]
    y = x + process(rng, (1, *x.shape), x)[0]
    data = dict(zip("gt", np.nonzero(seen), strict=True)) | {"x": x[seen], "y": y[seen]}
    formula = "y ~ x | g + t" if absorb else "y ~ x"
    method = simlab.stress(data, formula, cluster="g", reps=STRESS_REPS).verdict["method"]
    scores = {
        label: coverage(rng, process, name, x, seen, 2 * absorb) if name else np.nan
        for label, name in {"recommended": method, "CR1": "cluster"}.items()
    }
    return {"clusters": clusters, "process": process.__name__, "method": method} | scores


def grunfeld(path):
    data, rng = pd.read_csv(path).sort_values(["firm", "year"]), np.random.default_rng(0)
    report = simlab.stress(data, "invest ~ value + capital | firm", cluster="firm")
    print("Grunfeld:", report.verdict["text"])
    x = data.value.to_numpy().reshape(data.firm.nunique(), -1)
    for method in report.candidates:
        found = [
            coverage(rng, process, method, x, np.ones(x.shape, bool), 1, [data.capital.to_numpy()])
            for process in PROCESSES
        ]
        print(f"  {method} covers {np.mean(found):.1%} on average, and {min(found):.1%} at worst")


if __name__ == "__main__":
    if sys.argv[1:]:
        grunfeld(sys.argv[1])
    rows = pd.DataFrame(map(random_panel, range(PANELS)))
    print("Recommended:", dict(Counter(rows.method.fillna("nothing"))))
    covered = rows.recommended.dropna()
    print(f"It covers {covered.mean():.2%} (SE {covered.sem():.2%}); at worst {covered.min():.1%}")
    rows["nothing"] = rows.method.isna()
    for by in "process", pd.cut(rows.clusters, [5, 10, 20, 50]):
        print(rows.groupby(by, observed=True)[["recommended", "CR1", "nothing"]].mean().round(3))
