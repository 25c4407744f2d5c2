"""Measure how `simlab run` scales with threads and replications, and its share of the GIL.

    python benchmarks/scaling.py

The share is that of a one-thread run's time in which py-spy finds the GIL held.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from peers import PEERS, THREADS, WORKLOADS
from throughput import COMMANDS, plain_numpy_trial, through_the_cli

SAMPLES_A_SECOND = 500


def best_seconds(runs, reps, rounds=5):
    best = [float("inf")] * len(runs)
    for _ in range(rounds):
        for index, run in enumerate(runs):
            start = time.perf_counter()
            run(reps)
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def gil_share(run, reps):
    with tempfile.TemporaryDirectory() as folder:
        samples, spy = Path(folder, "samples"), Path(sys.executable).with_name("py-spy")
        options = f"--gil --nonblocking --format raw --rate {SAMPLES_A_SECOND} --pid {os.getpid()}"
        command = [spy, "record", *options.split(), "--output", samples]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as watcher:
            time.sleep(1)  # asleep, this process adds no samples
            (seconds,) = best_seconds([run], reps, 1)
            watcher.send_signal(signal.SIGINT)
        held = sum(int(line.split()[-1]) for line in samples.read_text().splitlines())
    return held / SAMPLES_A_SECOND / seconds


def threads():
    print(f"| Workload | {THREADS} threads against 1 | GIL share | Ceiling |\n|---|--:|--:|--:|")
    each = [(name, name, partial(through_the_cli, name)) for name in COMMANDS]
    for label, name, runner in [*each, ("the NumPy trial", "hetero", plain_numpy_trial)]:
        runs = runner(1), runner(THREADS)
        reps = 10 * WORKLOADS[name].reps
        alone, together = best_seconds(runs, reps)
        share = gil_share(runs[0], 4 * reps)
        print(f"| {label} | {alone / together:.2f}× | {share:.1%} | {1 / share:.0f}× |", flush=True)


def replications():
    print("\n| Replications | simlab, ms | Numba, ms |\n|--:|--:|--:|")
    runs = through_the_cli("hetero"), PEERS["numba"][0](WORKLOADS["hetero"])
    for reps in THREADS, 10**2, 10**4, 10**5, 10**6, 10**8:
        times = best_seconds(runs, reps, 1 if reps > 10**7 else 5)
        print(
            f"| {reps:,} |",
            " | ".join(f"{1e3 * seconds:,.1f}" for seconds in times),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    threads()
    replications()
