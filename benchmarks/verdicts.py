"""Count the verdicts of `stress` on published data over 20 seeds. It takes a few minutes.

python benchmarks/verdicts.py FOLDER, where FOLDER holds the tables below as CSV files.
"""

import sys
from collections import Counter
from pathlib import Path

import simlab
from simlab.analysis import contest

TABLES = {
    "castle": ("l_homicide ~ post | sid + year", "sid"),
    "Produc": ("log(gsp) ~ log(pcap) + log(pc) + log(emp) + unemp | state", "state"),
    "sleepstudy": ("Reaction ~ Days", "Subject"),
    "organ": ("Rate ~ treat | State + Quarter_Num", "State"),
    "Grunfeld": ("invest ~ value + capital | firm", "firm"),
    "anorexia": ("Postwt ~ Treat + Prewt", None),
    "birthwt": ("low ~ ht + smoke + lwt", None),
}
contest.EXACT_ROWS = 0  # exact coverages play no part in a verdict

if __name__ == "__main__":
    for name, (formula, cluster) in TABLES.items():
        path = Path(sys.argv[1], f"{name}.csv")
        reports = (simlab.stress(path, formula, cluster=cluster, seed=seed) for seed in range(20))
        print(name, dict(Counter(report.verdict["method"] for report in reports)), flush=True)
