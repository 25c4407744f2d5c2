"""Time `simlab run` beside its peers on five workloads, and print a Markdown table.

    python benchmarks/throughput.py [WORKLOAD ...] [--peers numba,numpy,jax,statsmodels]

Contenders take turns, so that a slow spell of the machine falls on all alike. Each time is the
best of several warm runs on all cores. simlab's includes parsing, theory and saving the table.
"""

import argparse
import contextlib
import io
import json
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from peers import PEERS, THREADS, WORKLOADS

import simlab
from simlab.cli.app import app

ROUNDS = 7
HETERO = "heteroscedasticity --gamma 0.5 --se classical,HC3"
# The command, and the rows that hold the means that the peers report
COMMANDS = {
    "hetero": (f"{HETERO} --n 100", ["classical coverage", "HC3 coverage"]),
    "multiple": (f"{HETERO} --n 200 --regressors 5", ["classical coverage", "HC3 coverage"]),
    "autocorr": (
        "autocorrelation --n 200 --rho 0.7 --x-rho 0.7 --lags 18 --se classical,NW",
        ["classical coverage", "NW coverage"],
    ),
    "lognormal": ("lognormal-sums --terms 20 --sigma 1", ["sum mean"]),
    "skill-luck": (
        "regression-to-the-mean --n 500 --skill-sd 1 --luck-sd 1",
        ["second on first slope", "second on first r2"],
    ),
}
STUDY = """
n = 100
methods = ["classical", "HC3"]
coefficients = {intercept = 1, x1 = 2}
errors.gamma = 0.5
"""


def command_line(words, wanted, reps):
    """Run a command in this process, and return the values of the wanted rows."""
    printed = io.StringIO()
    with (
        tempfile.TemporaryDirectory() as out,
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        options = ["--reps", str(reps), "--out", out, "--no-figure", "--json"]
        app([*words, *options], standalone_mode=False)
    rows = json.loads(printed.getvalue())["results"]
    values = {f"{row['method']} {row['measure']}": row["value"] for row in rows}
    return [values[key] for key in wanted]


def through_the_cli(name, threads=THREADS):
    command, wanted = COMMANDS[name]
    return partial(command_line, f"run {command} --threads {threads}".split(), wanted)


def study_file(reps):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "hetero.toml")).write_text(STUDY)
        return command_line(["study", str(path)], COMMANDS["hetero"][1], reps)


def plain_numpy_trial(threads=THREADS):
    def trial(rng, n, gamma):
        x = rng.normal(n)
        y = 1 + 2 * x + np.exp(gamma * x) * rng.normal(n)
        fit = simlab.ols(y, [x])
        estimates = {se: fit.estimate(1, truth=2, se=se) for se in ("classical", "HC3")}
        return estimates | {"r2": fit.r2}

    def run(reps):
        grid = {"n": 100, "gamma": 0.5}
        results = simlab.simulate(trial, grid, reps, seed=1, threads=threads, progress=False)
        return [row["value"] for row in results.select(None, "coverage")]

    return run


def race(contenders):
    """Return each contender's best nanoseconds per replication, having checked that all agree."""
    means = {name: run(reps) for name, (run, reps) in contenders.items()}
    ours = means["simlab"]
    for name, (_, reps) in contenders.items():
        np.testing.assert_allclose(means[name][: len(ours)], ours, rtol=3 / reps**0.5, err_msg=name)
    best = dict.fromkeys(contenders, np.inf)
    for _ in range(ROUNDS):
        for name, (run, reps) in contenders.items():
            start = time.perf_counter()
            run(reps)
            best[name] = min(best[name], (time.perf_counter() - start) / reps * 1e9)
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", default=list(COMMANDS))
    parser.add_argument("--peers", default=",".join(PEERS))
    args = parser.parse_args()
    peers = args.peers.split(",")
    print("| Workload | simlab |", " | ".join(peers), "| Against the fastest |")
    print("|---" + "|--:" * (len(peers) + 2) + "|")
    for name in args.workloads:
        workload = WORKLOADS[name]
        reps = 2 * workload.reps
        contenders = {"simlab": (through_the_cli(name), reps)}
        contenders |= {it: (PEERS[it][0](workload), reps // PEERS[it][1]) for it in peers}
        if name == "hetero":
            contenders["as a NumPy trial"] = plain_numpy_trial(), reps
            contenders["as a study file"] = study_file, reps
        times = race(contenders)
        for ours in (it for it in times if it not in peers):
            label = name if ours == "simlab" else f"{name}, {ours}"
            cells = " | ".join(f"{times[it]:,.0f}" for it in [ours, *peers])
            ratio = min(times[it] for it in peers) / times[ours]
            print(f"| {label} | {cells} | {ratio:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
