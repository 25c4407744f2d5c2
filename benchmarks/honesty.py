"""Check that value ± 1.96 MCSE covers exact theory 95% of the time, over 200 seeds.

python benchmarks/honesty.py
"""

from collections import defaultdict

import numpy as np

import simlab
from simlab.lesson.experiment import catalogue

SEEDS, REPS = 200, 2000


def is_testable(row):
    """Leave out what has no Monte Carlo error, and events too rare for a normal interval."""
    exact = row["theory"]
    if exact is None or not row["mcse"] or row["mcse"] < 1e-9:
        return False
    count = row["value"] * row["reps"]
    is_share = 0 <= exact <= 1 and abs(count - round(count)) < 1e-6
    return not is_share or min(exact, 1 - exact) * row["reps"] >= 10


def main():
    print("| Experiment | Measures | Covered | Lowest | Its measure |\n|---|--:|--:|--:|---|")
    by_kind = defaultdict(list)
    for experiment in catalogue():
        covered = defaultdict(list)
        for seed in range(SEEDS):
            for row in filter(
                is_testable, simlab.run(experiment, reps=REPS, seed=seed, threads=1).results.rows
            ):
                covered[row["measure"]].append(
                    abs(row["value"] - row["theory"]) <= 1.96 * row["mcse"]
                )
        shares = {name: np.mean(hits) for name, hits in covered.items() if len(hits) >= SEEDS}
        for name, share in shares.items():
            by_kind[name].append(share)
        worst = min(shares, key=shares.get)
        overall = np.mean([*shares.values()])
        print(
            f"| {experiment.name} | {len(shares)} | {overall:.1%} | "
            f"{shares[worst]:.1%} | {worst} |",
            flush=True,
        )
    print("\n| Measure | Experiments | Covered |\n|---|--:|--:|")
    for name, shares in by_kind.items():
        if len(shares) > 1:
            print(f"| {name} | {len(shares)} | {np.mean(shares):.1%} |")


if __name__ == "__main__":
    main()
