"""Measure start-up and peak memory, each in a process of its own, and print Markdown tables.

python benchmarks/overheads.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIMLAB = str(Path(sys.executable).with_name("simlab"))
IMPORTS = [sys.executable, "-c", "import numba, scipy.special, matplotlib.pyplot"]
HEADLINES = ["regression-to-the-mean", "lognormal-sums", "heteroscedasticity", "autocorrelation"]
# Imports are timed with their bytecode compiled, as users have it.
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def launch(command, cold=False):
    """Return the seconds that a command takes, and its peak memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        env = ENV | {"NUMBA_CACHE_DIR": folder} if cold else ENV
        start = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=folder, env=env, **quiet) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{command} failed")
        return time.perf_counter() - start, usage.ru_maxrss / (
            2**20 if sys.platform == "darwin" else 2**10
        )


def best(command, rounds=5, cold=False):
    return min(launch(command, cold)[0] for _ in range(rounds))


def main():
    imports = best(IMPORTS)
    print("| Command | Seconds | × the imports | First run, seconds | × the imports |")
    print("|---|--:|--:|--:|--:|")
    print(f"| the imports | {imports:.2f} | 1 | | |")
    seconds = best([SIMLAB, "--help"])
    print(f"| `simlab --help` | {seconds:.2f} | {seconds / imports:.2f} | | |")
    for name in HEADLINES:
        times = best([SIMLAB, "run", name]), best([SIMLAB, "run", name], 1, cold=True)
        cells = " | ".join(f"{each:.1f} | {each / imports:.1f}" for each in times)
        print(f"| `simlab run {name}` | {cells} |", flush=True)

    print("\n| Command | MB at 10⁶ | MB at 10⁸ |\n|---|--:|--:|")
    for line in "lognormal-sums --terms 20", "heteroscedasticity --gamma 0.5 --se classical,HC3":
        command = [SIMLAB, "run", *line.split(), "--no-figure", "--reps"]
        small, large = (launch([*command, reps])[1] for reps in ("1e6", "1e8"))
        print(f"| `simlab run {line}` | {small:.0f} | {large:.0f} |", flush=True)


if __name__ == "__main__":
    main()
