"""Time simlab beside its peers, as lessons, study files and trials, and print a Markdown table.

    python benchmarks/throughput.py [WORK ...] [--peers numba,numpy,jax,statsmodels]

Contenders take turns, so that a slow spell of the machine falls on all alike. Each time is the
best of several warm runs on all cores. simlab's includes parsing, theory and saving the table.
"""

import argparse
import contextlib
import io
import json
import math
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import design_peers
import numpy as np
from peers import PEERS, THREADS, WORKLOADS

import simlab
from simlab.cli.app import app

ROUNDS, SECONDS = 5, 1.5  # of one of simlab's runs, about
HETERO = "heteroscedasticity --gamma 0.5 --se classical,HC3"
ROBUST = ["classical coverage", "HC3 coverage"]
# The command, and the rows that hold the means that the peers report
COMMANDS = {
    "hetero": (f"{HETERO} --n 100", ROBUST),
    "multiple": (f"{HETERO} --n 200 --regressors 5", ROBUST),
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


def command_line(words, wanted, threads, reps):
    """Run a command in this process, and return the values of the wanted rows."""
    printed = io.StringIO()
    with (
        tempfile.TemporaryDirectory() as out,
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        options = ["--reps", reps, "--threads", threads, "--out", out, "--no-figure", "--json"]
        app([*words, *map(str, options)], standalone_mode=False)
    rows = json.loads(printed.getvalue())["results"]
    values = {f"{row['method']} {row['measure']}": row["value"] for row in rows}
    return [values[key] for key in wanted]


def lesson(command, wanted, threads, reps):
    return command_line(["run", *command.split()], wanted, threads, reps)


def study_file(text, methods, threads, reps):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "study.toml")).write_text(text)
        wanted = [f"{method} coverage" for method in methods]
        return command_line(["study", str(path)], wanted, threads, reps)


def readme_trial(rng, n, gamma, array=lambda values: values):
    x = array(rng.normal(n))
    y = 1 + 2 * x + np.exp(gamma * x) * rng.normal(n)
    fit = simlab.ols(y, [x])
    return {se: fit.estimate(1, truth=2, se=se) for se in ("classical", "HC3")}


def in_python(trial, threads, reps):
    grid = {"n": 100, "gamma": 0.5}
    results = simlab.simulate(trial, grid, reps, seed=1, threads=threads, progress=False)
    return [row["value"] for row in results.select(None, "coverage")]


class Work(NamedTuple):
    """simlab's run(threads, reps), and each peer's run(reps) with how many times fewer it takes."""

    run: Callable
    peers: dict


def peers_of(workload):
    return {name: (partial(make, workload), fewer) for name, (make, fewer) in PEERS.items()}


WORK = {
    name: Work(partial(lesson, *command), peers_of(WORKLOADS[name]))
    for name, command in COMMANDS.items()
}
WORK["hetero-file"] = Work(partial(study_file, STUDY, ["classical", "HC3"]), WORK["hetero"].peers)
for name, design in design_peers.DESIGNS.items():
    loop = {"numba": (partial(design_peers.numba_peer, design), 1)}
    WORK[f"{name}-file"] = Work(partial(study_file, design.toml, design.methods), loop)
for n in 5, 13, 20:
    small = peers_of(replace(WORKLOADS["hetero"], n=n))
    WORK[f"n={n}"] = Work(partial(lesson, f"{HETERO} --n {n}", ROBUST), small)
WORK["trial"] = Work(partial(in_python, readme_trial), WORK["hetero"].peers)
# Asking for a plain array keeps the same trial from being compiled.
plain_trial = partial(readme_trial, array=np.asarray)
WORK["plain-trial"] = Work(partial(in_python, plain_trial), WORK["hetero"].peers)


def seconds(run, reps):
    start = time.perf_counter()
    run(reps)
    return time.perf_counter() - start


def reps_for(run, duration):
    """Return about how many replications take so many seconds, once warm."""
    seconds(run, reps := 20_000)
    while (taken := seconds(run, reps)) < 0.1:
        reps *= 4
    return int(round(reps * duration / taken, -4))


def race(contenders):
    """Return each contender's best nanoseconds per replication, having checked that all agree."""
    means = {name: run(reps // 4) for name, (run, reps) in contenders.items()}
    ours = means["simlab"]
    for name, (_, reps) in contenders.items():
        np.testing.assert_allclose(means[name][: len(ours)], ours, 12 / reps**0.5, err_msg=name)
    best = dict.fromkeys(contenders, np.inf)
    for _ in range(ROUNDS):
        for name, (run, reps) in contenders.items():
            best[name] = min(best[name], seconds(run, reps) / reps * 1e9)
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", nargs="*", default=list(WORK))
    parser.add_argument("--peers", default="numba")
    parser.add_argument("--seconds", type=float, default=SECONDS)
    args = parser.parse_args()
    peers, ratios = args.peers.split(","), {}
    print("| Work | simlab |", " | ".join(peers), "| Against the fastest |")
    print("|---" + "|--:" * (len(peers) + 2) + "|")
    for name in args.work:
        run, rivals = partial(WORK[name].run, THREADS), WORK[name].peers
        contenders = {"simlab": (run, reps := reps_for(run, args.seconds))}
        for peer in filter(rivals.__contains__, peers):
            make, fewer = rivals[peer]
            contenders[peer] = make(), reps // (3 * fewer)
        times = race(contenders)
        cells = " | ".join(f"{times.get(each, math.nan):,.0f}" for each in ["simlab", *peers])
        ours = times.pop("simlab")
        ratios[name] = min(times.values()) / ours
        print(f"| {name} | {cells} | {ratios[name]:.2f}× |", flush=True)
    if ratios.keys() >= COMMANDS.keys():
        mean = math.prod(ratios[name] for name in COMMANDS) ** (1 / len(COMMANDS))
        print(f"\nThe geometric mean of the five lessons is {mean:.2f}.")


if __name__ == "__main__":
    main()
