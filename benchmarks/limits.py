"""Try each size limit from both sides, and each command at ten times its size. Needs Linux.

python benchmarks/limits.py [WORD ...]    # only the lines that hold one of these words

Each command runs once, in a process of its own under caps on memory and time. Seconds are CPU time,
with start-up and the figure, and MB is peak resident memory. Replications are few at the limits, to
show the cost of the size alone. The script stops if a command that should work fails, or if one
that should be refused is not.
"""

import contextlib
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat

MEMORY, CPU_SECONDS = 8 * 2**30, 300
SIMLAB = [sys.executable, "-m", "simlab"]
RUN = ["run", "heteroscedasticity"]
QUESTIONS = "slope,se,r2,prediction,flaw,followup"


def table(rows, columns, width=1):
    """Write a CSV of random numbers, each `width` digits wide, whose rows repeat after 1,000."""
    draw = partial(random.Random(1).randrange, 10 ** (width - 1), 10**width)
    block = [",".join(str(draw()) for _ in range(columns)) + "\n" for _ in range(min(rows, 1000))]
    with Path("data.csv").open("w") as file:
        file.write(",".join(["y", *(f"x{j}" for j in range(1, columns))]) + "\n")
        for start in range(0, rows, 1000):
            file.write("".join(block[: rows - start]))
    return "data.csv"


def workbook(rows, columns):
    """Write a small table, and one stray cell that makes its sheet this large."""
    book = openpyxl.Workbook()
    for row in ["y", "x1"], [1, 2], [2, 5], [4, 4]:
        book.active.append(row)
    book.active.cell(rows + 1, columns, 1)
    book.save("data.xlsx")
    return "data.xlsx"


def open_document(rows, columns):
    """Write an ods file with a small table, and a second sheet that two cells make this large."""

    def row(*cells, above=0, left=0):
        gap = f'<table:table-cell table:number-columns-repeated="{left}"/>' * (left > 0)
        text = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
        filled = "".join(map(text.format, cells))
        blank = f'<table:table-row table:number-rows-repeated="{above}"><table:table-cell/>'
        return f"{blank}</table:table-row>" * (above > 0) + (
            f"<table:table-row>{gap}{filled}</table:table-row>"
        )

    sheets = {
        "data": row("y", "x1") + row(1, 2) + row(2, 5) + row(4, 4) + row(5, 7),
        "stray": row(1) + row(1, above=rows - 2, left=columns - 1),
    }
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table")
    )
    body = "".join(f'<table:table table:name="{k}">{v}</table:table>' for k, v in sheets.items())
    with zipfile.ZipFile("data.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f"<office:document {spaces}>{body}</office:document>")
    return "data.ods"


def labelled(write, rows, columns=50):
    """Write a Stata or SPSS file in another process, whose memory the command will not inherit."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(_write_labelled, write, rows, columns).result()
    return ["fit", "data", "y ~ x1"]


def _write_labelled(write, rows, columns):
    values = np.random.default_rng(1).normal(size=(rows, columns))
    frame = pd.DataFrame(values, columns=["y", *(f"x{j}" for j in range(1, columns))])
    getattr(pyreadstat, write)(frame, "data")


def fit(rows, columns, formula="y ~ .", width=1):
    return ["fit", table(rows, columns, width), formula]


def stress(rows, *options, terms=2):
    return ["stress", table(rows, terms + 1), "y ~ .", *options]


def retest(rows):
    return ["retest", table(rows, 2), "y", "x1"]


def panel(command, firms, years, *options, each=None):
    """Write a panel whose firms are each seen in `each` of the years, and absorb both."""
    draw, each = random.Random(1).random, each or years
    with Path("data.csv").open("w") as file:
        file.write("y,x,firm,year,other\n")
        for firm in range(firms):
            for visit in range(each):
                year = (firm + visit * visit) % years if each < years else visit
                file.write(f"{draw():.3f},{draw():.3f},{firm},{year},{int(50 * draw())}\n")
    return [command, "data.csv", "y ~ x | firm + year", *options]


def crossed(firms, each):
    """Ask for CR2 by clusters that cut across the absorbed firms."""
    command, file, _ = panel("fit", firms, each)
    return [command, file, "y ~ x | firm", "--cluster", "other", "--se", "CR2"]


def arms(count, rows=10_000):
    draw = random.Random(1).random
    lines = [f"{draw():.3f},{draw():.3f},arm {row % count}" for row in range(rows)]
    Path("data.csv").write_text("\n".join(["first,second,arm", *lines]))
    return ["retest", "data.csv", "first", "second", "--group", "arm"]


def homework(students, rows=60):
    Path("roster.csv").write_text("\n".join(["student", *(f"s{j}" for j in range(students))]))
    return ["homework", "roster.csv", "--n", str(rows), "--seed", "1"]


def mark(students):
    """Set a homework, and answer it all wrongly, which needs the most feedback."""
    subprocess.run([*SIMLAB, *homework(students)], check=True, capture_output=True)
    lines = [f"s{j},1,1,1,1,{'ABCDEFG'[j % 7]},1" for j in range(students)]
    Path("answers.csv").write_text("\n".join([f"student,{QUESTIONS}", *lines]))
    return ["mark", "homework", "answers.csv"]


def lessons(command, count, *options):
    """Give a command so many copies of one lesson, so that each costs the same."""
    source = Path(__file__).resolve().parent.parent / "experiments" / "omitted_variable.py"
    names = [f"lesson{j}.py" for j in range(count)]
    for name in names:
        shutil.copy(source, name)
    return [command, *names, *options]


def study(conditions=1, methods=1, n=20, reps=10, size=0):
    named = ", ".join(f"m{j} = {{ se = 'HC3' }}" for j in range(methods))
    text = f"n = {n}\nreps = {reps}\nmethods = {{ {named} }}\n"
    text += f"[grid]\ncoefficients.x1 = {list(range(conditions))}"
    Path("study.toml").write_text(text.ljust(size, "#"))
    return ["study", "study.toml"]


def python_study(result, size=10):
    Path("study.py").write_text(
        f"import simlab\nreps = 2\ndef trial(rng):\n    y = rng.normal({size})\n"
        f"    return {{'mean': y[:, 0], 'result': {result}}}"
    )
    return ["study", "study.py"]


# What is limited, the limit, and the command that asks for so many
LIMITS = {
    "Study: conditions": (100_000, study),
    "Study: conditions × methods": (300_000, lambda k: study(-(-k // 100), 100)),
    "Study: `n`": (10**6, lambda k: study(n=k)),
    "Study: bytes": (10**7, lambda k: study(size=k)),
    "File: MB": (1024, lambda k: fit(k * 2**20 // 180 - 1, 10, "y ~ x1", width=17)),
    "File: rows": (10**7, lambda k: fit(k, 2)),
    "File: columns": (20_000, lambda k: fit(30, k, "y ~ x1")),
    "File: cells": (2 * 10**8, lambda k: fit(-(-k // 200), 200, "y ~ x1")),
    "Workbook: cells": (10**7, lambda k: ["fit", workbook(-(-k // 10), 10), "y ~ x1"]),
    "Workbook: places in ods": (
        15 * 10**6,
        lambda k: ["fit", open_document(-(-k // 20) - 1, 20), "y ~ x1"],
    ),
    "Stata: cells": (5 * 10**7, lambda k: labelled("write_dta", -(-k // 50))),
    "SPSS: cells": (5 * 10**7, lambda k: labelled("write_sav", -(-k // 50))),
    "Formula: characters": (10_000, lambda k: fit(30, 2, ("y ~ x1" + " + x1" * 1998).ljust(k))),
    "Formula: depth": (100, lambda k: fit(30, 2, f"y ~ I(x1{' + 1' * (k - 1)})")),
    "Formula: terms": (500, lambda k: fit(1000, k + 1)),
    "Formula: rows × terms": (10**8, lambda k: fit(-(-k // 20), 21)),
    "Absorbed: levels of the smaller": (5000, lambda k: panel("fit", 6000, k, each=4)),
    "Absorbed: those × all levels": (
        10**8,
        lambda k: panel("fit", -(-k // 1000) - 1000, 1000, each=4),
    ),
    "Absorbed: rows × levels in `stress --wild`": (
        10**5,
        lambda k: panel("stress", 90 + k - 10**5, 11, "--wild", "--independent", "--reps", 100),
    ),
    "Homework: students": (5000, homework),
    "Homework: rows": (1000, lambda k: homework(10, k)),
    "Homework: students × rows": (10**6, lambda k: homework(-(-k // 1000), 1000)),
    "`retest`: arms": (50, arms),
    "`--predict`: rows": (10**6, lambda k: [*fit(k, 2), "--predict", "data.csv"]),
    "`retest`: rows": (10**6, retest),
    "`stress`: rows": (200_000, lambda k: stress(k, "--reps", 100)),
    "`stress`: rows × terms": (10**7, lambda k: stress(-(-k // 100), "--reps", 100, terms=100)),
    "`stress --wild`: rows": (5000, lambda k: stress(k, "--wild", "--reps", 100)),
    "`--threads`": (1024, lambda k: [*RUN, "--threads", k]),
    "List: items": (50, lambda k: [*RUN, "--gamma", ",".join(str(j / 50) for j in range(k))]),
    "Trial: values in a draw": (2 * 10**7, lambda k: python_study("y[:, -1]", k)),
    "Trial: bins": (10**6, lambda k: python_study(f"simlab.Histogram(y, -3, 3, {k})")),
    "Trial: regressors": (
        1000,
        lambda k: python_study(f"simlab.ols(y, rng.normal((1100, {k}))).r2", 1100),
    ),
}
# What grows, its usual size, and the command
GROWTH = {
    "`run`: replications": (10**5, lambda k: [*RUN, "--reps", k]),
    "`report`: replications": (5000, lambda k: ["report", "--reps", k]),
    "`slides`: lessons": (2, lambda k: lessons("slides", k)),
    "`slides`: lessons in PowerPoint": (2, lambda k: lessons("slides", k, "--format", "pptx")),
    "`slides`: replications": (10**5, lambda k: ["slides", RUN[1], "--reps", k]),
    "`site`: lessons": (1, lambda k: lessons("site", k, "--threads", 1)),
    "`homework`: students": (500, homework),
    "`mark`: students": (500, mark),
    "`fit`: absorbed firms": (5000, lambda k: panel("fit", k, 20, "--cluster", "firm")),
    # These two end at their limits, past which `fit` leaves CR2 blank and says why
    "`fit`: firms across clusters": (200, lambda k: crossed(k, 4)),
    "`fit`: rows of such firms": (2000, lambda k: crossed(1000, k // 1000)),
    "`fit`: rows": (10**5, lambda k: fit(k, 11)),
    "`fit`: terms": (20, lambda k: fit(10_000, k + 1)),
    "`stress`: rows": (1000, stress),
    "`stress`: replications": (20_000, lambda k: stress(100, "--reps", k)),
    "`retest`: rows": (10_000, retest),
    "`study`: replications": (10**5, lambda k: study(8, 2, 100, k)),
    "`study`: conditions": (100, lambda k: study(k, 2, 100, 10_000)),
    "`study`: `n`": (1000, lambda k: study(8, 2, k, 10_000)),
}


def _cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def measure(command, size, refused=False):
    """Return a command's CPU seconds and peak MB. Stop if it does not end as it should."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        line = [*SIMLAB, *map(str, command(size))]
        with Path("stderr").open("w") as errors:
            child = subprocess.Popen(
                line, stdout=subprocess.DEVNULL, stderr=errors, preexec_fn=_cap
            )
        _, status, usage = os.wait4(child.pid, 0)
        said = Path("stderr").read_text()
    if os.waitstatus_to_exitcode(status) != 2 * refused or "not enough memory" in said:
        sys.exit(f"{line[3]} at {size:,} ended with status {status}:\n{said[-500:]}")
    if refused:
        print(said.strip(), file=sys.stderr)  # to be read: does it give a remedy?
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def limit_line(name):
    limit, command = LIMITS[name]
    runs = measure(command, limit), measure(command, limit + 1, refused=True)
    return f"| {name} |" + "".join(f" {cpu:.1f} | {mb:,.0f} |" for cpu, mb in runs)


def growth_line(name):
    size, command = GROWTH[name]
    (cpu, mb), (cpu10, mb10) = measure(command, size), measure(command, 10 * size)
    return f"| {name} | {size:,} | {cpu:.1f} | {cpu10:.1f} | {mb:,.0f} | {mb10:,.0f} |"


def main():
    tables = [
        ("Limit | At it: seconds | MB | Just past it: seconds | MB", limit_line, LIMITS),
        ("What grows | From | Seconds | At 10× | MB | At 10×", growth_line, GROWTH),
    ]
    for header, line, cases in tables:
        print(f"\n| {header} |\n|---{'|--:' * header.count('|')}|")
        for name in cases:
            if any(word in name for word in sys.argv[1:] or [""]):
                print(line(name), flush=True)


if __name__ == "__main__":
    main()
