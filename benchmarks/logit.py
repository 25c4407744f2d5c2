"""Time a batch of logistic fits against a loop over statsmodels, at n = 200.

python benchmarks/logit.py
"""

import time

import numpy as np
import statsmodels.api as sm

import simlab

N, BATCH, LOOPED = 200, 10_000, 200


def best(work, turns=5):
    """Return the least wall and CPU seconds that `work` takes."""
    spent = []
    for _ in range(turns):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        spent.append((time.perf_counter() - wall, time.process_time() - cpu))
    return np.min(spent, axis=0)


def compare(k):
    """Print the cost of a fit with k regressors, and its slope's standard error."""
    rng = simlab.Generator(1, BATCH)
    x = rng.normal((N, k))
    y = rng.bernoulli(N, p=1 / (1 + np.exp(-0.5 - x.sum(-1) / k**0.5)))
    samples = [(y[i].copy(), sm.add_constant(x[i])) for i in range(LOOPED)]
    ours = best(lambda: simlab.logit(y, x).estimate(1)) / BATCH * 1e6
    theirs = best(lambda: [sm.Logit(*each).fit(disp=0).bse for each in samples]) / LOOPED * 1e6
    for clock, mine, other in zip(("wall", "CPU"), ours, theirs, strict=True):
        print(f"k = {k}, {clock}: {mine:.1f} µs against {other:.0f} µs, {other / mine:.0f} times")


if __name__ == "__main__":
    compare(1)
    compare(3)
