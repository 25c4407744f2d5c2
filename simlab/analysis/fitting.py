"""`simlab fit`: a regression on the user's data, with its tables and checks."""

import functools
from typing import Any

import numpy as np

from simlab.analysis import assumptions, fit_figure, fit_tables, prediction
from simlab.analysis.model import Model
from simlab.analysis.reports import FitReport
from simlab.checks import SimlabError, between, choose
from simlab.data.files import Codes
from simlab.data.model_matrix import build
from simlab.regression.variants import METHODS
from simlab.report import short, source_name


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
    na: Codes = None,
    encoding: str | None = None,
) -> FitReport:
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
    reading: dict[str, Any] = {"decimal": decimal, "na": na, "encoding": encoding}
    design = build(data, formula, weights=weights, cluster=cluster, sheet=sheet, **reading)
    constant = np.ptp(design.y) == 0 and len(design.y) > 1
    if constant and (design.intercept or forms or design.y[0] == 0):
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

    coefficients = _coefficients(model, method, level, lags)
    lacking = [it["term"] for it in coefficients if np.isnan(it["se"])]
    notes = [model.no_noise or model.obstacle("HC3"), model.vanishing(method, lacking)]
    facts: dict[str, Any] = {
        "formula": formula,
        "n": model.fit.n,
        "dropped": design.dropped,
        **_summary(model),
        "se": method,
        "variant": model.full_name(method, lags),
        "level": level,
        "coefficients": coefficients,
        "correlations": _correlations(model),
        "checks": [] if model.no_noise else assumptions.check_assumptions(model),
        "notes": [*design.notes, *filter(None, notes)],
    }
    sections = fit_tables.describe(design, facts)
    if facts["checks"]:
        sections.append(assumptions.describe(facts["checks"]))
    curves: dict[str, Any] = {}
    if forms:
        facts["forms"], curves = prediction.compare_forms(design, fit_figure.grid(design))
        sections.append(prediction.describe_forms(facts["forms"], design.response))
    if predict is not None:
        facts["predictions"] = prediction.predict(model, predict, level, weights, **reading)
        sections.append(prediction.describe_predictions(facts["predictions"], design, level))
        if any(np.isnan(row["prediction_low"]) for row in facts["predictions"]):
            note = f"A new case's interval depends on its weight: give {weights} in the new rows."
            facts["notes"].append(note)
            sections[-1] = sections[-1]._replace(text=[*sections[-1].text, note])

    flagged = [each["check"] for each in facts["checks"] if each["flagged"]]
    verdict = f"look into {', '.join(flagged)}" if flagged else "no check raises a concern"
    title = f"{short(design.response, 40)}: the model explains {facts['r2']:.0%} of the "
    title += "variation" if design.intercept else "uncentred sum of squares"
    return FitReport(
        **facts,
        source=source_name(data),
        title=f"{title}; {verdict}" if facts["checks"] else title,
        footer=f"{short(formula, 110)}  ·  n = {model.fit.n:,}",
        sections=sections,
        rows=facts.get("predictions") or facts["coefficients"],
        draw=functools.partial(fit_figure.draw, model, level, curves),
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
    centred = fit.intercept and bool(model.design.names)
    betas, vifs = ([None, *fit.standardised_coef], [None, *fit.vif]) if centred else ([], [])
    for term, name in enumerate(fit.names):
        found, robust = (model.estimate(term, it, level, lags) for it in (method, "HC3"))
        beta, vif = (betas[term], vifs[term]) if centred else (None, None)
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
