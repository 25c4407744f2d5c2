"""Time `fit` with absorbed effects against pyfixest, and `stress` on a panel.

Each is a whole process that starts from the same CSV. Run it on a quiet machine:
python benchmarks/panels.py [PYTHON], where PYTHON has pyfixest, if this one does not.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

FORMULA = "y ~ x + z | firm + year"
PYFIXEST = f"""
import sys, pandas, pyfixest
fit = pyfixest.feols({FORMULA!r}, pandas.read_csv(sys.argv[1]), vcov={{"CRV1": "firm"}})
print(fit.se().iloc[0])
"""


def write_panel(path, firms, years, ragged=False):
    """Write a panel. A `ragged` one has named firms, shuffled rows and a fifth of them missing."""
    rng, n = np.random.default_rng(1), firms * years
    firm, year = np.divmod(np.arange(n), years)
    x = rng.normal(size=n) + rng.normal(size=firms)[firm]
    z = rng.normal(size=n) + year / years
    y = x * (1 + rng.normal(size=firms)[firm] / 4) - z + rng.normal(size=firms)[firm]
    columns = {"firm": firm, "year": 2000 + year, "x": x, "z": z, "y": y + rng.normal(size=n)}
    panel = pd.DataFrame(columns)
    if ragged:
        panel = panel.assign(firm="F" + panel.firm.astype(str)).sample(frac=0.8, random_state=1)
    panel.to_csv(path, index=False, float_format="%.6f")
    return str(path)


def timed(label, command, read, repeats=3):
    """Print the best wall and CPU seconds, so that any compiling is left out."""
    walls, cpus = [], []
    for _ in range(repeats):
        start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        walls.append(time.perf_counter() - start)
        cpus.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used)
    print(f"{label:<34}{min(walls):6.2f} s{min(cpus):7.2f} CPU-s   {read(out)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        simlab = [sys.executable, "-m", "simlab"]
        options = [FORMULA, "--cluster", "firm", "--json", "--out", folder]
        for ragged in False, True:
            large = write_panel(Path(folder, "large.csv"), 50_000, 20, ragged)
            print("Ragged panel" if ragged else "Sorted, balanced panel")
            timed("pyfixest, CR1", [(sys.argv[1:] or simlab)[0], "-c", PYFIXEST, large], float)
            for extra in "--se cluster --no-figure", "--no-figure", "":
                timed(
                    f"fit {extra}",
                    [*simlab, "fit", large, *options, *extra.split()],
                    lambda out: json.loads(out)["coefficients"][0]["se"],
                )
        small = write_panel(Path(folder, "small.csv"), 500, 10)
        timed(
            "stress --wild, 5,000 rows",
            [*simlab, "stress", small, *options, "--wild", "--no-figure"],
            lambda out: json.loads(out)["verdict"]["method"],
            repeats=2,
        )
