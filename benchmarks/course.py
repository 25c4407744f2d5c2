"""Time each experiment's default run, warm: computing, and drawing its PNG.

python benchmarks/course.py
"""

import statistics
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
            lambda it=experiment: simlab.run(it),
            lambda it=outcome: render(it.figure(), "png"),
        )
        times.append([min(timeit.repeat(step, number=1, repeat=2)) for step in steps])
        print(f"| {experiment.name} | {times[-1][0]:.2f} | {times[-1][1]:.2f} |", flush=True)
    for name, summary in ("median", statistics.median), ("slowest", max):
        print(
            f"| {name} |", " | ".join(f"{summary(it):.2f}" for it in zip(*times, strict=True)), "|"
        )


if __name__ == "__main__":
    main()
