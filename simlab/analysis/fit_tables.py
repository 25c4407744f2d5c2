"""A fit in words and tables."""

from typing import Any

import numpy as np

from simlab.analysis.restrictions import sentence
from simlab.checks import listed
from simlab.data.model_matrix import ModelMatrix
from simlab.report import Section
from simlab.report.digits import interval, p_value, significant

_CORRELATIONS_SHOWN = 12


def describe(design: ModelMatrix, facts: dict[str, Any]) -> list[Section]:
    r2 = "R²" if facts["centred"] else "R² (uncentred)"
    summary = [
        ["R", r2, "adjusted R²", "standard error of the estimate"],
        [significant(facts[name]) for name in ("r", "r2", "adjusted_r2", "sigma")],
    ]
    absorbed = [f"{name} ({count:,} levels)" for name, count in facts.get("absorbed", {}).items()]
    if absorbed:
        summary[0].insert(3, "within R²")
        summary[1].insert(3, significant(facts["within_r2"]))
    overall = [] if facts["f"] is None else [sentence(facts["f"], facts["f_df"], facts["f_p"])]
    remarks = [f"SE, t, p and intervals are from {facts['variant']}"]
    if facts["centred"]:
        baselines = design.baselines.items()
        remarks += [f"The baseline of {name} is {level}." for name, level in baselines]
    return [
        Section("Fitted equation", text=[_equation(design, facts), *facts["notes"]]),
        Section("Model summary", summary, [f"Absorbed: {listed(absorbed)}."] if absorbed else []),
        Section(
            "ANOVA",
            _anova(facts),
            [f"F tests every slope under {facts['se']}: {words}." for words in overall]
            * (facts["se"] != "classical"),
        ),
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
    effects = "".join(f" + an effect of {name}" for name in design.absorbed)
    return f"{design.response} = {text}{effects}"


def _anova(facts: dict[str, Any]) -> list[list[str]]:
    table = [["", "sum of squares", "df", "mean square", "F", "p"]]
    for row in facts["anova"]:
        mean = "" if row["source"] == "total" else significant(row["ms"], 6)
        table.append([row["source"], significant(row["ss"], 6), str(row["df"]), mean, "", ""])
    table[-3][4:] = significant(facts["f"]), p_value(facts["f_p"])
    return table


def _coefficients(facts: dict[str, Any]) -> list[list[str]]:
    percent = f"{100 * facts['level']:g}%"
    table = [["", "B", "SE", "HC3 SE", "beta", "t", "p", f"{percent} from", "to", "VIF"]]
    own_df = any(row["df"] != facts["df"] for row in facts["coefficients"] if row["df"] > 0)
    for row in facts["coefficients"]:
        numbers = [significant(row[name]) for name in ("estimate", "se", "se_hc3", "beta", "t")]
        ends = interval(row["low"], row["high"])
        table.append([row["term"], *numbers, p_value(row["p"]), *ends, significant(row["vif"])])
    if own_df:
        shown = ["df", *(significant(row["df"], 3) for row in facts["coefficients"])]
        table = [[*line[:6], df, *line[6:]] for line, df in zip(table, shown, strict=True)]
    return table


def _correlations(names: list[str], matrix: Any) -> list[list[str]]:
    """Return the lower triangle or, if that is too wide, just the response's column."""
    across = len(names) if len(names) <= _CORRELATIONS_SHOWN else 1
    table = [["", *(str(j + 1) for j in range(across))]]
    for i, name in enumerate(names):
        cells = ["–" if np.isnan(r) else f"{r:z.3f}" for r in matrix[i, : min(i + 1, across)]]
        table.append([f"{i + 1} {name}", *cells, *[""] * (across - len(cells))])
    return table
