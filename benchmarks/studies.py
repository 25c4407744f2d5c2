"""Measure what `simlab study` costs beyond the simulation itself.

python benchmarks/studies.py
"""

import tempfile
import time
from pathlib import Path

from overheads import SIMLAB, launch

import simlab
from simlab.study.loading import load

EXAMPLES = Path(__file__).parent.parent / "examples"
SMALL = """n = 10\nreps = 100\nmethods = ["classical", "HC3"]\ngrid.coefficients.x1 = {}"""


def saving(folder):
    """Return the seconds of a long run without and with a store, each the best of five turns."""
    study, best = load(EXAMPLES / "mackinnon.toml"), {}
    for turn in range(5):
        for store in None, folder / f"{turn}.sqlite":
            start = time.perf_counter()
            simlab.simulate(
                study.trial,
                study.conditions,
                3e6,
                1,
                all_measures=True,
                store=store,
                identity="it",
                progress=False,
            )
            best[bool(store)] = min(best.get(bool(store), 1e9), time.perf_counter() - start)
    return best[False], best[True]


def command(path, *options):
    """Return the least seconds and MB of three runs, each in a new folder."""
    return min(launch([SIMLAB, "study", str(path), *options]) for _ in range(3))


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path in sorted(EXAMPLES.glob("*.toml")):
            print(f"{path.name}: {command(path)[0]:.1f} s")
        without, stored = saving(folder)
        print(
            f"Saving progress: {without:.2f} s without, {stored:.2f} s with, "
            f"{stored / without - 1:+.1%}"
        )

        seconds = {}
        for count in 1, 5001:
            (path := folder / f"{count}.toml").write_text(SMALL.format(list(range(count))))
            seconds[count] = command(path, "--no-figure")[0]
        print(
            f"5,000 small conditions: {(seconds[5001] - seconds[1]) / 5:.2f} ms each, all included"
        )
        for reps in "1e6", "1e8":
            size = command(folder / "1.toml", "--no-figure", "--reps", reps)[1]
            print(f"Peak memory at {reps} replications: {size:.0f} MB")


if __name__ == "__main__":
    main()
