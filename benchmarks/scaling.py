"""Measure how each kind of work scales with cores, its share of the GIL, and its fixed costs.

    python benchmarks/scaling.py [WORK ...] [--seconds 5]

The share is that of a one-thread run's time in which py-spy finds the GIL held. By Amdahl's law it
bounds what threads can gain on any machine. Work that moves to processes is not so bound.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from peers import THREADS
from throughput import STUDY, WORK, Work, in_python, reps_for, seconds, study_file

import simlab

SAMPLES_A_SECOND = 500


def looping_trial(rng, n, gamma):
    """A trial that holds the GIL throughout."""
    medians = np.array([sorted(sample)[n // 2] for sample in rng.normal(n).tolist()])
    return {"median": simlab.Estimate(medians, 1.25 / n**0.5, truth=0)}


ALL = WORK | {"python-loop": Work(partial(in_python, looping_trial), {})}


def best_seconds(runs, reps, rounds=3):
    return np.min([[seconds(run, reps) for run in runs] for _ in range(rounds)], axis=0)


def gil_share(run, reps):
    spy = shutil.which("py-spy") or Path(sys.executable).with_name("py-spy")
    with tempfile.TemporaryDirectory() as folder:
        samples = Path(folder, "samples")
        options = f"--gil --nonblocking --format raw --rate {SAMPLES_A_SECOND} --pid {os.getpid()}"
        command = [spy, "record", *options.split(), "--output", samples]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as watcher:
            time.sleep(1)  # asleep, this process adds no samples
            taken = seconds(run, reps)
            watcher.send_signal(signal.SIGINT)
        held = sum(int(line.split()[-1]) for line in samples.read_text().splitlines())
    return held / SAMPLES_A_SECOND / taken


def cores(names, duration):
    print(f"| Work | {THREADS} cores against 1 | GIL share | Bound on threads |\n|---|--:|--:|--:|")
    for name in names:
        runs = [partial(ALL[name].run, threads) for threads in (1, THREADS)]
        reps = reps_for(runs[0], duration * THREADS)
        alone, together = best_seconds(runs, reps)
        share = max(gil_share(runs[0], reps), 1e-3)
        print(f"| {name} | {alone / together:.2f}× | {share:.1%} | {1 / share:.0f}× |", flush=True)


def replications():
    print("\n| Replications of `hetero` | simlab, ms | Numba, ms |\n|--:|--:|--:|")
    runs = partial(WORK["hetero"].run, THREADS), WORK["hetero"].peers["numba"][0]()
    for reps in THREADS, 10**2, 10**4, 10**5, 10**6, 10**7:
        cells = " | ".join(f"{1e3 * taken:,.1f}" for taken in best_seconds(runs, reps, 5))
        print(f"| {reps:,} | {cells} |", flush=True)


def conditions():
    print("\n| Conditions of a study | 2 replications each, ms | 10,000, ms |\n|--:|--:|--:|")
    for count in 1, 10, 100:
        text = f"{STUDY}grid.errors.sd = {list(range(1, count + 1))}"
        run = partial(study_file, text, [], THREADS)
        cells = " | ".join(f"{1e3 * best_seconds([run], reps)[0]:,.0f}" for reps in (2, 10_000))
        print(f"| {count} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", nargs="*", help="by default all, and then the fixed costs")
    parser.add_argument("--seconds", type=float, default=5, help="of a run on all cores, at best")
    args = parser.parse_args()
    cores(args.work or ALL, args.seconds)
    if not args.work:
        replications()
        conditions()
