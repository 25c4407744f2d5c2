"""Time `simlab fit` beside a pandas and statsmodels script, and `simlab stress`.

python benchmarks/own_data.py
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from overheads import SIMLAB, launch

# The same tables, checks and figure as `simlab fit`, written as an analyst would for speed
PEER = """
import sys
import matplotlib.pyplot as plt, numpy as np, pandas as pd, statsmodels.api as sm
from statsmodels.stats import diagnostic

data = pd.read_csv(sys.argv[1]).dropna()
y, x = data["y"].to_numpy(), sm.add_constant(data.drop(columns="y").to_numpy())
fit = sm.OLS(y, x).fit()
influence, correlations = fit.get_influence(), np.corrcoef(data.to_numpy().T)
leverage, resid = influence.hat_matrix_diag, fit.resid
hc3 = np.sqrt(fit.model.pinv_wexog**2 @ (resid / (1 - leverage)) ** 2)
print(fit.params, fit.conf_int(), fit.pvalues, fit.rsquared_adj, fit.f_pvalue, hc3)
print(np.linalg.inv(correlations[1:, 1:]).diagonal(), influence.cooks_distance[0].max())
print(diagnostic.linear_reset(fit, 3, use_f=True), diagnostic.het_breuschpagan(resid, x))
print(sm.stats.durbin_watson(resid), diagnostic.normal_ad(resid))
some = slice(None, None, len(y) // 2000)
pairs = [(fit.fittedvalues, y), (fit.fittedvalues, resid), (data.index, resid), (leverage, resid)]
figure, panels = plt.subplots(1, 5, figsize=(14.4, 8.1), dpi=125)
for axes, (across, up) in zip(panels, [*pairs, (data.index, np.sort(resid))]):
    axes.scatter(across[some], up[some])
figure.savefig("fit.png")
"""


def write_table(folder, n):
    x = np.random.default_rng(1).normal(size=(n, 11))
    x[:, 0] += x[:, 1:].sum(axis=1)
    path = Path(folder) / f"{n}.csv"
    pd.DataFrame(x, columns=["y", *(f"x{j}" for j in range(10))]).to_csv(
        path, index=False, float_format="%.6f"
    )
    return str(path)


def best_of_three(commands):
    """Take turns, and return each command's least seconds and its MB."""
    return [
        min(runs)
        for runs in zip(*([launch(command) for command in commands] for _ in range(3)), strict=True)
    ]


def main():
    print(
        "| Rows | `simlab fit`, seconds | MB | Peer, seconds | MB | Ratio |\n|--:"
        + "|--:" * 5
        + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for n in 10_000, 250_000, 1_000_000:
            path = write_table(folder, n)
            ours, theirs = best_of_three(
                [[SIMLAB, "fit", path, "y ~ ."], [sys.executable, "-c", PEER, path]]
            )
            cells = [f"{seconds:.1f} | {size:,.0f}" for seconds, size in (ours, theirs)]
            print(f"| {n:,} | {' | '.join(cells)} | {theirs[0] / ours[0]:.1f}× |", flush=True)
        for n in 600, 1000:
            ((seconds, _),) = best_of_three([[SIMLAB, "stress", write_table(folder, n), "y ~ ."]])
            print(f"\n`simlab stress` on {n:,} rows and 10 predictors: {seconds:.1f} s")


if __name__ == "__main__":
    main()
