"""Test the generator on four billion normals, or feed its bits to an outside battery.

python benchmarks/randomness.py
python benchmarks/randomness.py --bits | dieharder -g 200 -d 0
"""

import itertools
import math
import signal
import sys

import numpy as np
from scipy import special

import simlab

N, REPS = 1000, 4_000_000


def trial(rng):
    z = rng.normal(N)
    square = z * z
    others = {
        "the next draw call": rng.normal(N),
        "the next replication": simlab.Generator(rng.seed, rng.batch, start=rng.start + 1).normal(
            N
        ),
        "the next seed": simlab.Generator(rng.seed + 1, rng.batch, start=rng.start).normal(N),
    }
    products = {
        "moment 1": z, "moment 2": square - 1, "moment 3": square * z,
        "moment 4": square * square - 3, "moment 6": square * square * square - 15,
        "lag 1": z[:, 1:] * z[:, :-1], "lag 2": z[:, 2:] * z[:, :-2],
        "lag 1 of squares": (square[:, 1:] - 1) * (square[:, :-1] - 1),
    } | {name: z * other for name, other in others.items()}  # fmt: skip
    means = {(name, "mean"): values.mean(axis=-1) for name, values in products.items()}
    return means | {"z": simlab.Histogram(z, -6, 6, 12)}


def report():
    results = simlab.simulate(trial, reps=REPS, seed=1)
    print("| Quantity, zero in theory | Standard errors from zero |\n|---|--:|")
    for row in results.rows:
        print(f"| {row['method']} | {row['value'] / row['mcse']:+.1f} |")
    bins = results.histogram("z")
    counts = np.array([bins.below, *bins.counts, bins.above])
    print("\n| SDs | Below | Above | Expected | Standard error |\n|--:|--:|--:|--:|--:|")
    for cut in range(1, 7):
        expected = bins.total * special.ndtr(-cut)
        seen = counts[: 7 - cut].sum(), counts[7 + cut :].sum()
        print(
            f"| {cut} | {seen[0]:,} | {seen[1]:,} | {expected:,.0f} | {math.sqrt(expected):,.0f} |"
        )


def write_bits():
    """Write the top 32 bits of 64 neighbouring replications' uniforms in turn, for ever."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for start in itertools.count(0, 64):
        uniforms = simlab.Generator(1, 64, start=start).uniform(4096)
        sys.stdout.buffer.write((uniforms * 2**32).astype(np.uint32).tobytes("F"))


if __name__ == "__main__":
    write_bits() if "--bits" in sys.argv else report()
