"""A fit in words and tables."""

from typing import Any

import numpy as np

from simlab.data.model_matrix import ModelMatrix
from simlab.report import Section
from simlab.report.digits import interval, p_value, significant

_CORRELATIONS_SHOWN = 12


def describe(design: ModelMatrix, facts: dict[str, Any]) -> list[Section]:
    r2 = "R²" if design.intercept else "R² (uncentred)"
    summary = [
        ["R", r2, "adjusted R²", "standard error of the estimate"],
        [significant(facts[name]) for name in ("r", "r2", "adjusted_r2", "sigma")],
    ]
    remarks = [f"SE, t, p and intervals are from {facts['variant']}"]
    if design.intercept:
        baselines = design.baselines.items()
        remarks += [f"The baseline of {name} is {level}." for name, level in baselines]
    return [
        Section("Fitted equation", text=[_equation(design, facts), *facts["notes"]]),
        Section("Model summary", summary),
        Section("ANOVA (classical)", _anova(facts)),
        Section("Coefficients", _coefficients(facts), remarks),
        Section("Correlations", _correlations(**facts["correlations"])),
    ]


def _equation(design: ModelMatrix, facts: dict[str, Any]) -> str:
    text = ""
    for j, row in enumerate(facts["coefficients"]):
        size = significant(abs(row["estimate"]), 5)
        part = size if design.intercept and j == 0 else f"{size} × {row['term']}"
        minus, plus = (" - ", " + ") if j else ("-", "")
        text += (minus if row["estimate"] < 0 else plus) + part
    return f"{design.response} = {text}"


def _anova(facts: dict[str, Any]) -> list[list[str]]:
    table = [["", "sum of squares", "df", "mean square", "F", "p"]]
    for row in facts["anova"]:
        mean = "" if row["source"] == "total" else significant(row["ms"], 6)
        table.append([row["source"], significant(row["ss"], 6), str(row["df"]), mean, "", ""])
    table[1][4:] = significant(facts["f"]), p_value(facts["f_p"])
    return table


def _coefficients(facts: dict[str, Any]) -> list[list[str]]:
    percent = f"{100 * facts['level']:g}%"
    table = [["", "B", "SE", "HC3 SE", "beta", "t", "p", f"{percent} from", "to", "VIF"]]
    for row in facts["coefficients"]:
        numbers = [significant(row[name]) for name in ("estimate", "se", "se_hc3", "beta", "t")]
        ends = interval(row["low"], row["high"])
        table.append([row["term"], *numbers, p_value(row["p"]), *ends, significant(row["vif"])])
    return table


def _correlations(names: list[str], matrix: Any) -> list[list[str]]:
    """Return the lower triangle or, if that is too wide, just the response's column."""
    across = len(names) if len(names) <= _CORRELATIONS_SHOWN else 1
    table = [["", *(str(j + 1) for j in range(across))]]
    for i, name in enumerate(names):
        cells = ["–" if np.isnan(r) else f"{r:z.3f}" for r in matrix[i, : min(i + 1, across)]]
        table.append([f"{i + 1} {name}", *cells, *[""] * (across - len(cells))])
    return table
