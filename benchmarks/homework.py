"""Time homework for 500 students, and check every key against statsmodels and `simlab fit`."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import statsmodels.formula.api as smf

import simlab
from simlab.homework.flaws import FLAWS

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    pd.DataFrame({"id": [f"s{k:03}" for k in range(500)]}).to_csv(
        folder / "roster.csv", index=False
    )
    command = [
        sys.executable,
        "-m",
        "simlab",
        "homework",
        "roster.csv",
        "--out",
        ".",
        *sys.argv[1:],
    ]
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{time.perf_counter() - start:.1f} s, of which CPU {used.ru_utime + used.ru_stime:.1f} s"
    )

    agree = diagnosed = 0
    for row in pd.read_csv(folder / "key.csv").query("question == 'slope'").itertuples():
        slope = smf.ols(row.formula, pd.read_csv(folder / row.file)).fit().params.iloc[1]
        agree += abs(slope / float(row.answer) - 1) < 1e-9
        checks = simlab.fit(folder / row.file, row.formula).checks
        diagnosed += {each["check"] for each in checks if each["flagged"]} == FLAWS[row.flaw].flags
    print(f"Of 500 slopes, {agree} agree with statsmodels; fit flags just the flaw in {diagnosed}.")
