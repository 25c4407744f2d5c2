"""`simlab fit`: a regression on the user's data, with its tables and checks."""

import functools
from typing import Any

import numpy as np

from simlab.analysis import assumptions, fit_figure, fit_tables, prediction
from simlab.analysis.lineup import Lineup
from simlab.analysis.model import Model
from simlab.analysis.reports import FitReport
from simlab.checks import SimlabError, between, choose
from simlab.data.files import Codes
from simlab.data.model_matrix import ModelMatrix, build
from simlab.methods import METHODS, Dependence, Method
from simlab.report import Section, short, source_name


def fit(
    data: Any,
    formula: str,
    *,
    weights: str | None = None,
    se: str | None = None,
    lags: int | None = None,
    cluster: str | None = None,
    time: str | None = None,
    level: float = 0.95,
    predict: Any = None,
    forms: bool = False,
    lineup: bool = False,
    sheet: str | None = None,
    decimal: str | None = None,
    na: Codes = None,
    encoding: str | None = None,
) -> FitReport:
    """Fit a linear regression to your data, and check its assumptions.

    Args:
        data: A data frame, a dict of columns, a path, or the name of a built-in table.
        formula: The model, as in R: "y ~ x + log(z)".
        weights: The column of inverse variances. Rows of weight 0 are dropped.
        se: The standard error behind the t, p and intervals, from `simlab.methods.METHODS`. It is
            "classical" unless `cluster` or `lags` implies another.
        lags: The number of lags of Newey-West errors.
        cluster: The column that names groups whose errors may be correlated.
        time: The column of times, which orders the rows for lag(), diff() and Newey-West errors.
            Each cluster is then a series of its own.
        level: The confidence level.
        predict: New rows, in any form that `data` takes, or as text: "a=1,b=2;a=3,b=4".
        forms: Whether to compare six curves through the one numeric predictor.
        lineup: Whether the figure is instead the residual plot hidden among 19 simulated ones.
        sheet: A workbook's sheet. By default, the first with the formula's columns.
        decimal: The decimal mark, "." or ",", if the file leaves it in doubt.
        na: Further codes for missing, such as -999. With "none", NA is a label.
        encoding: The file's encoding, such as "cp1250". By default it is detected.

    Returns:
        The tables, checks and figure. Each key of `simlab fit --json` is an attribute.

    Example:
        >>> report = fit("galton", "child ~ parent", se="HC3")
        >>> round(report.coefficients[1]["estimate"], 3)
        0.646
    """
    between("The level", level, 0, 1)
    method = _method(se, lags, cluster, time)
    reading: dict[str, Any] = {"decimal": decimal, "na": na, "encoding": encoding}
    design = build(
        data, formula, weights=weights, cluster=cluster, time=time, sheet=sheet, **reading
    )
    _check_request(design, forms)
    model, method = Model.of(design), method.offered(groups=design.groups, times=design.periods)
    if model.fit.df == 0 and predict is not None:
        raise SimlabError(f"Predictions need intervals. {model.no_noise}")

    coefficients = _coefficients(model, method, level)
    lacking = [term for term, row in enumerate(coefficients) if np.isnan(row["se"])]
    notes = [
        *model.explain_undefined(method, lacking),
        model.no_noise or model.why_undefined("HC3"),
    ]
    facts: dict[str, Any] = {
        "formula": formula,
        "n": model.fit.n,
        "dropped": design.dropped,
        **_summary(model),
        "se": method.name,
        "variant": method.describe(model.fit.n),
        "level": level,
        "coefficients": coefficients,
        "correlations": _correlations(model),
        "checks": [] if model.no_noise else assumptions.check_assumptions(model, method),
        "notes": [*design.notes, *dict.fromkeys(filter(None, notes))],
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

    picture: dict[str, Any] = {
        "title": _title(design, facts),
        "footer": f"{short(formula, 110)}  ·  n = {model.fit.n:,}",
        "draw": functools.partial(fit_figure.draw, model, level, curves),
    }
    if lineup:  # in place of the usual figure, which would give the real plot away
        hidden = Lineup.of(model)
        sections.append(Section("Lineup", text=[hidden.INSTRUCTIONS]))
        picture = {
            "title": hidden.QUESTION,
            "footer": f"{picture['footer']}  ·  lineup {hidden.label}",
            "draw": hidden.draw,
            "attachments": {hidden.ANSWER_FILE: hidden.answer},
        }
    return FitReport(
        **facts,
        **picture,
        source=source_name(data),
        sections=sections,
        rows=facts.get("predictions") or facts["coefficients"],
    )


def _method(se: str | None, lags: int | None, cluster: str | None, time: str | None) -> Method:
    """Return the standard error that the options ask for, if it uses all of them."""
    implied = "CR2" if cluster else "classical" if lags is None else "NW"
    offered = [name for name, method in METHODS.items() if not method.refits]
    method = METHODS[choose("standard error", se or implied, offered)]
    groups = None if time else cluster  # with times, clusters also tell the series apart
    for flag, option, given in ("--lags", "lags", lags), ("--cluster", "groups", groups):
        if given is not None and option not in method.options:
            takers = [name for name in offered if option in METHODS[name].options]
            raise SimlabError(
                f"{flag} goes with --se {' or '.join(takers)}, not {method.name}. Drop one."
            )
    if cluster and method.allows is Dependence.SERIAL and "times" not in method.options:
        raise SimlabError(
            f"{method.name} is for a single series, and --cluster names several. "
            "Use --se cluster or NW."
        )
    if "groups" in method.needs and not cluster:
        raise SimlabError(
            f"{method.name} standard errors need --cluster, the column that names the groups."
        )
    return method.using(lags=lags)


def _check_request(design: ModelMatrix, forms: bool) -> None:
    constant = np.ptp(design.y) == 0 and len(design.y) > 1
    if constant and (design.intercept or forms or design.y[0] == 0):
        raise SimlabError(
            f"{design.response} is {design.y[0]:g} in every row used, so there is nothing to "
            "explain. Check the column."
        )
    if forms and not design.lone_predictor:
        raise SimlabError(
            "--forms compares curves through one numeric predictor. Use a formula like y ~ x."
        )


def _title(design: ModelMatrix, facts: dict[str, Any]) -> str:
    flagged = [check["check"] for check in facts["checks"] if check["flagged"]]
    verdict = f"look into {', '.join(flagged)}" if flagged else "no check raises a concern"
    title = f"{short(design.response, 40)}: the model explains {facts['r2']:.0%} of the "
    title += "variation" if design.intercept else "uncentred sum of squares"
    return f"{title}; {verdict}" if facts["checks"] else title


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


def _coefficients(model: Model, method: Method, level: float) -> list[dict[str, Any]]:
    fit, rows = model.fit, []
    # Without an intercept nothing is centred, and neither of these means what it usually does.
    centred = fit.intercept and bool(model.design.names)
    betas, vifs = ([None, *fit.standardised_coef], [None, *fit.vif]) if centred else ([], [])
    for term, name in enumerate(fit.names):
        found, robust = model.estimate(term, method, level), model.estimate(term, "HC3", level)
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
    if design.weights is not None:
        columns *= np.sqrt(design.weights)
    products = columns @ columns.T
    norms = np.sqrt(products.diagonal())
    return {"names": [design.response, *design.names], "matrix": products / np.outer(norms, norms)}
