"""How often `stress` finds dependence that was not named, in data without it and with it."""

import numpy as np
import pandas as pd
from scipy import signal

from simlab.analysis.dependence import unnamed_dependence
from simlab.analysis.model import Model
from simlab.data.model_matrix import build

SAMPLES, SIZES = 300, (30, 200, 1000)
PANEL = "y ~ x + C(firm) + C(year)"


def persistent(values, rho):
    return signal.lfilter([1], [1, -rho], values)


def table(rng, n, errors=lambda z, x: z, rho=0.0):
    x, years = persistent(rng.normal(size=n), rho), max(n // 50, 3)
    firm, year = np.divmod(np.arange(n), years)
    y = 0.5 * x + errors(rng.normal(size=n), x)
    return pd.DataFrame({"y": y, "x": x, "firm": firm, "year": year, "group": np.arange(n) % 4})


def streaks(z, x):
    return persistent(z, 0.6)


CASES = {
    "Normal errors": (table, "y ~ x", None),
    "Sorted by y": (lambda *a: table(*a).sort_values("y"), "y ~ x", None),
    "Sorted by group, then y": (
        lambda *a: table(*a).sort_values(["group", "y"]),
        "y ~ x + C(group)",
        None,
    ),
    "Sorted by x": (lambda *a: table(*a).sort_values("x"), "y ~ x", None),
    "SD exp(x), sorted by x": (
        lambda *a: table(*a, lambda z, x: z * np.exp(x)).sort_values("x"),
        "y ~ x",
        None,
    ),
    "Lognormal errors": (lambda *a: table(*a, lambda z, x: np.exp(z)), "y ~ x", None),
    "A 0/1 outcome": (lambda *a: table(*a).eval("y = 1 * (y > 0.8)"), "y ~ x", None),
    "Two-way panel": (table, PANEL, None),
    "Two-way panel, AR(1), clusters named": (lambda *a: table(*a, streaks, 0.6), PANEL, "firm"),
    "AR(1) errors at 0.6": (lambda *a: table(*a, streaks, 0.6), "y ~ x", None),
    "Two-way panel, AR(1)": (lambda *a: table(*a, streaks, 0.6), PANEL, None),
}

if __name__ == "__main__":
    print(f"| Data | {' | '.join(f'n = {n:,}' for n in SIZES)} |\n|---|{'--:|' * len(SIZES)}")
    rng = np.random.default_rng(1)
    for name, (make, formula, cluster) in CASES.items():
        rates = []
        for n in SIZES:
            matrices = (build(make(rng, n), formula, cluster=cluster) for _ in range(SAMPLES))
            rates.append(np.mean([bool(unnamed_dependence(Model.of(m), 1)) for m in matrices]))
        print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)
