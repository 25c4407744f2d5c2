"""`simlab fit`: a regression on the user's data, with its tables and checks."""

import functools
from typing import Any

import numpy as np

from simlab.analysis import assumptions, fit_figure, prediction
from simlab.analysis.model import Model
from simlab.analysis.report import Report, Section, figures, p_value, short
from simlab.checks import SimlabError, between, choose
from simlab.data.design import build
from simlab.regression.variants import METHODS

_CORRELATIONS_SHOWN = 12


def fit(
    data: Any,
    formula: str,
    *,
    weights: str | None = None,
    se: str | None = None,
    lags: int | None = None,
    cluster: str | None = None,
    level: float = 0.95,
    predict: Any = None,
    forms: bool = False,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Report:
    """Fit an R-style formula to a data frame, a dict of columns or a file.

    `se` is classical unless `cluster` or `lags` implies otherwise. `predict` holds new rows.
    """
    between("The level", level, 0, 1)
    implied = "cluster" if cluster else "classical" if lags is None else "NW"
    method = choose("standard error", se or implied, (*METHODS, "cluster"))
    if (lags is not None and method != "NW") or (cluster and method != "cluster"):
        raise SimlabError(
            f"--lags goes with --se NW and --cluster with --se cluster, not {method}. Drop one."
        )
    design = build(data, formula, weights=weights, cluster=cluster, sheet=sheet, decimal=decimal)
    if design.intercept and np.ptp(design.y) == 0 and len(design.y) > 1:
        raise SimlabError(
            f"{design.response} is {design.y[0]:g} in every row used, so there is nothing to "
            "explain. Check the column."
        )
    model = Model.of(design)
    if forms and not design.lone_predictor:
        raise SimlabError(
            "--forms compares curves through one numeric predictor. Use a formula like y ~ x."
        )
    if model.fit.df == 0 and predict is not None:
        raise SimlabError(f"Predictions need intervals. {model.no_noise}")

    facts: dict[str, Any] = {"formula": formula, "n": model.fit.n, "dropped": design.dropped}
    facts |= _summary(model) | {
        "se": method,
        "variant": model.variant(method, lags),
        "level": level,
    }
    facts |= {
        "coefficients": _coefficients(model, method, level, lags),
        "correlations": _correlations(model),
    }
    facts["checks"] = [] if model.no_noise else assumptions.check_assumptions(model)
    facts["notes"] = [*design.notes, *filter(None, [model.no_noise or model.obstacle("HC3")])]
    sections = _describe(model, facts) + [assumptions.describe(facts["checks"])] * bool(
        facts["checks"]
    )
    curves: dict[str, Any] = {}
    if forms:
        facts["forms"], curves = prediction.compare_forms(design, fit_figure.grid(design))
        sections.append(prediction.describe_forms(facts["forms"], design.response))
    if predict is not None:
        facts["predictions"] = prediction.predict(model, predict, level, decimal)
        sections.append(prediction.describe_predictions(facts["predictions"], design, level))

    flagged = [each["check"] for each in facts["checks"] if each["flagged"]]
    verdict = f"look into {', '.join(flagged)}" if flagged else "no check raises a concern"
    title = f"{short(design.response, 40)}: the model explains {facts['r2']:.0%} of the "
    title += "variation" if design.intercept else "uncentred sum of squares"
    return Report(
        "fit",
        facts,
        sections,
        facts.get("predictions") or facts["coefficients"],
        f"{title}; {verdict}" if facts["checks"] else title,
        f"{short(formula, 110)}  ·  n = {model.fit.n:,}",
        functools.partial(fit_figure.draw, model, level, curves),
    )


def _summary(model: Model) -> dict[str, Any]:
    fit, slopes = model.fit, len(model.design.names)
    r2, tested = np.nan_to_num(fit.r2), slopes and not model.no_noise
    sources = [
        ("regression", fit.explained_ss, slopes),
        ("residual", fit.residual_ss, fit.df),
        ("total", fit.explained_ss + fit.residual_ss, fit.df + slopes),
    ]
    anova = [
        {"source": name, "ss": ss, "df": df, "ms": ss / df if df and name != "total" else None}
        for name, ss, df in sources
    ]
    return {
        "r": np.sqrt(r2),
        "r2": r2,
        "centred": fit.intercept,
        "adjusted_r2": fit.adjusted_r2 if fit.df else None,
        "sigma": fit.sigma if fit.df else None,
        "df": fit.df,
        "f": fit.f if tested else None,
        "f_p": fit.f_p if tested else None,
        "anova": anova,
    }


def _coefficients(
    model: Model, method: str, level: float, lags: int | None
) -> list[dict[str, Any]]:
    fit, rows = model.fit, []
    # Without an intercept nothing is centred, and neither of these means what it usually does.
    slopes = (
        [*zip(fit.standardised_coef, fit.vif, strict=True)]
        if fit.intercept and model.design.names
        else []
    )
    for term, name in enumerate(fit.names):
        found, robust = (model.estimate(term, it, level, lags) for it in (method, "HC3"))
        beta, vif = slopes[term - 1] if term and slopes else (None, None)
        tests = {"t": None, "p": None} if model.no_noise else {"t": found.t, "p": found.p}
        rows.append(
            {"term": name, "estimate": found.value, "se": found.se}
            | tests
            | {"low": found.low, "high": found.high, "se_hc3": robust.se, "beta": beta, "vif": vif}
        )
    return rows


@np.errstate(invalid="ignore", divide="ignore")  # a constant column has no correlation
def _correlations(model: Model) -> dict[str, Any]:
    design = model.design
    columns = np.vstack([design.y, design.x.T])
    columns -= np.average(columns, axis=1, weights=design.weights)[:, None]
    columns /= np.abs(columns).max(axis=1, keepdims=True)
    if design.weights is not None:
        columns *= np.sqrt(design.weights)
    products = columns @ columns.T
    norms = np.sqrt(products.diagonal())
    return {"names": [design.response, *design.names], "matrix": products / np.outer(norms, norms)}


def _describe(model: Model, facts: dict[str, Any]) -> list[Section]:
    design, coefficients = model.design, facts["coefficients"]
    parts = [f"{figures(it['estimate'], 5)} × {it['term']}" for it in coefficients]
    equation = " + ".join(parts).replace(" × intercept", "", design.intercept).replace("+ -", "- ")
    baselines = [
        f"The baseline of {name} is {level}." for name, level in design.recipe.baselines().items()
    ]
    r2 = "R²" if design.intercept else "R² (uncentred)"
    summary = [["R", r2, "adjusted R²", "standard error of the estimate"]]
    summary.append([figures(facts[name]) for name in ("r", "r2", "adjusted_r2", "sigma")])

    anova = [["", "sum of squares", "df", "mean square", "F", "p"]]
    anova += [
        [
            it["source"],
            figures(it["ss"], 6),
            str(it["df"]),
            figures(it["ms"], 6) if it["source"] != "total" else "",
            "",
            "",
        ]
        for it in facts["anova"]
    ]
    anova[1][4:] = figures(facts["f"]), p_value(facts["f_p"])

    percent = f"{100 * facts['level']:g}%"
    table = [["", "B", "SE", "HC3 SE", "beta", "t", "p", f"{percent} from", "to", "VIF"]]
    for it in coefficients:
        numbers = [figures(it[name]) for name in ("estimate", "se", "se_hc3", "beta", "t")]
        table.append(
            [
                it["term"],
                *numbers,
                p_value(it["p"]),
                *(figures(it[name]) for name in ("low", "high", "vif")),
            ]
        )

    names, matrix = facts["correlations"]["names"], facts["correlations"]["matrix"]
    across = len(names) if len(names) <= _CORRELATIONS_SHOWN else 1
    correlations = [["", *(str(j + 1) for j in range(across))]]
    for i, name in enumerate(names):
        cells = [
            "" if j > i else "–" if np.isnan(r) else f"{r:z.3f}"
            for j, r in enumerate(matrix[i, :across])
        ]
        correlations.append([f"{i + 1} {name}", *cells])
    return [
        Section("Fitted equation", text=[f"{design.response} = {equation}", *facts["notes"]]),
        Section("Model summary", summary),
        Section("ANOVA (classical)", anova),
        Section(
            "Coefficients",
            table,
            [f"SE, t, p and intervals: {facts['variant']}.", *baselines * design.intercept],
        ),
        Section("Correlations", correlations),
    ]
