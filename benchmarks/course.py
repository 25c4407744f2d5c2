"""Time each experiment's default run, warm: computing, and drawing its PNG. Then a deck.

python benchmarks/course.py
"""

import statistics
import subprocess
import sys
import tempfile
import timeit

import simlab
from simlab.lesson.experiment import catalogue
from simlab.plot.slide import render


def main():
    print("| Experiment | Compute, seconds | Draw, seconds |\n|---|--:|--:|")
    times = []
    for experiment in catalogue():
        outcome = simlab.run(experiment)
        steps = (
            lambda experiment=experiment: simlab.run(experiment),
            lambda outcome=outcome: render(outcome.figure(), "png"),
        )
        times.append([min(timeit.repeat(step, number=1, repeat=2)) for step in steps])
        print(f"| {experiment.name} | {times[-1][0]:.2f} | {times[-1][1]:.2f} |", flush=True)
    for name, summary in ("median", statistics.median), ("slowest", max):
        print(
            f"| {name} |",
            " | ".join(f"{summary(runs):.2f}" for runs in zip(*times, strict=True)),
            "|",
        )
    for format in "pdf", "pptx":
        print(f"Three lessons as {format}: {deck_seconds(format):.1f} s")


def deck_seconds(format):
    """Time the whole command, from start to exit."""
    lessons = ["regression-to-the-mean", "lognormal-sums", "heteroscedasticity"]
    with tempfile.TemporaryDirectory() as out:
        line = [
            sys.executable,
            "-m",
            "simlab",
            "slides",
            *lessons,
            "--format",
            format,
            "--out",
            out,
        ]
        runs = timeit.repeat(
            lambda: subprocess.run(line, check=True, capture_output=True), number=1, repeat=2
        )
    return min(runs)


if __name__ == "__main__":
    main()
