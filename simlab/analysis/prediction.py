"""Predict new rows, and compare the usual curves through one predictor."""

import csv
import math
import os
import re
from typing import Any

import numpy as np
import pandas as pd

from simlab.analysis.model import Model
from simlab.checks import SimlabError
from simlab.data import files
from simlab.data.cells import key
from simlab.data.model_matrix import ModelMatrix, check_size
from simlab.data.table import Table, name_rows
from simlab.kernels.jit import Array
from simlab.methods import Method
from simlab.regression.estimate import Estimate
from simlab.regression.forms import FORMS
from simlab.report import Listing, Section, check_listable
from simlab.report.digits import interval, significant

_SHOWN = 30
_MOST_ROWS, _MOST_CELLS = 1000, 10**8  # new rows, and those times the data's, taken one by one


def predict(
    model: Model, source: Any, method: Method, level: float, weights: str | None, **reading: Any
) -> tuple[list[dict[str, Any]], list[str]]:
    """Return the predictions, and notes on any interval that is missing.

    `source` is a table, or text such as "hours=6,group=a", with ; between rows.
    """
    design, fit = model.design, model.fit
    if isinstance(source, str) and "=" in source and not os.path.exists(source):  # noqa: PTH110
        source, reading = _typed_rows(source), {"decimal": ".", "na": "none"}
    elif isinstance(source, dict) and all(np.ndim(value) == 0 for value in source.values()):
        source = [source]
    table: Table = files.read(source, [*design.inputs, *filter(None, [weights])], **reading)
    check_listable(table.n, len(design.inputs), "new rows")
    rows, inputs = np.arange(1, table.n + 1), design.read(table)
    outside: list[list[str]] = [[] for _ in rows]
    for name, new in inputs.items():
        old = design.inputs[name]
        if isinstance(old, np.ndarray):
            ends = design.shown(name, np.array([old.min(), old.max()]))
            low, high = (end if isinstance(end, str) else f"{end:g}" for end in ends)
            for row in np.flatnonzero((new < old.min()) | (new > old.max())):
                outside[row].append(f"{name} is outside {low} to {high}")
        else:
            for row in np.flatnonzero(~pd.Index(new).isin(old.unique())):
                outside[row].append(f"{name} is never {new[int(row)]!r} in the data")
        if (gaps := pd.isna(new)).any():
            raise SimlabError(
                f"{name} is missing in {name_rows(rows[gaps])} of the new rows. Fill it in."
            )

    x, offset = design.at(inputs, table.n)
    for term, values in zip(design.names, x.T, strict=True):
        check_size(f"{term} in the new rows", values, least=0)
    fitted = fit.predict(x, level=level)
    se, low, high = _means(model, x, method, level)
    single, notes = new_case(model, x, se, level, _new_weights(table, weights)), []
    if np.isnan(single.se).any():
        notes.append(
            f"A new case's interval depends on its weight: give {weights} in the new rows."
        )
    if (lacking := np.isnan(se)).any():
        notes.append(
            f"Under {method.name} the mean has no interval in {name_rows(rows[lacking])} of the "
            "new rows, as when it rests on one row or on a cluster's own term."
        )
    # A row can be within every range and still be further from the data than any of them.
    remote = fitted.se > fit.predict(design.x).se.max() * (1 + 1e-9)
    for row in np.flatnonzero(remote):
        outside[row] = outside[row] or ["an unusual combination of values"]
    columns = {
        "row": rows,
        **{f"x:{name}": design.shown(name, new) for name, new in inputs.items()},
        "estimate": fitted.value + offset,
        "low": low + offset,
        "high": high + offset,
        "prediction_low": single.low + offset,
        "prediction_high": single.high + offset,
        "extrapolation": [bool(reasons) for reasons in outside],
        "reason": ["; ".join(reasons) for reasons in outside],
    }
    found = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return found, notes


def _ends(found: Estimate) -> Array:
    return np.array([found.se, found.low, found.high])


def _contrasts(model: Model, x: Array) -> Array:
    return np.column_stack([np.ones((len(x), int(model.fit.intercept))), x])


def _means(model: Model, x: Array, method: Method, level: float) -> Array:
    """Return the standard errors and ends of the means' intervals, one by one if they are few."""
    if not method.uses_residuals or len(x) > min(_MOST_ROWS, _MOST_CELLS // model.fit.n):
        return _ends(band(model, x, method, level))
    rows = _contrasts(model, x)
    found = [_ends(model.estimate(row, method, level)) if row.any() else [0] * 3 for row in rows]
    return np.array(found, float).T


def band(model: Model, x: Array, method: Method, level: float) -> Estimate:
    """Return the means at x, from one covariance matrix and its terms' least degrees of freedom."""
    fit, contrasts = model.fit, _contrasts(model, x)
    if not method.uses_residuals:
        return fit.predict(x, level=level)
    df = np.array([model.estimate(term, method, level).df for term in range(len(fit.names))])
    if np.isnan(df).all():
        return Estimate(contrasts @ fit.coef, np.full(len(x), np.nan))
    variances = np.vecdot(contrasts @ fit.covariance(method), contrasts)
    sound = (variances >= 0) & ~contrasts[:, np.isnan(df)].any(axis=1)
    se = np.sqrt(np.where(sound, variances, np.nan))
    return Estimate(contrasts @ fit.coef, se, None, np.nanmin(df), level)


def new_case(
    model: Model, x: Array, se: Array, level: float, weights: Array | float = 1.0
) -> Estimate:
    """Return intervals for new cases, given their means' standard errors or else the classical."""
    fit = model.fit
    mean = fit.predict(x)
    spread = np.hypot(np.where(np.isnan(se), mean.se, se), fit.sigma / np.sqrt(weights))
    return Estimate(mean.value, spread, None, fit.df, level)


def _new_weights(table: Table, name: str | None) -> Array | float:
    """Return the new rows' weights, which set their own noise. Any not given is NaN."""
    if name is None:
        return 1.0
    if key(name) not in map(key, table.names):
        return np.nan
    weights = table.numbers(name)
    if (wrong := np.flatnonzero(weights <= 0) + 1).size:
        raise SimlabError(
            f"{name} is 0 or less in {name_rows(wrong)} of the new rows. Give a weight above 0."
        )
    return weights


def _typed_rows(text: str) -> dict[str, list[str]]:
    text = re.sub(r"(?<![^,; ])(?:lag|diff)\([^=;]*=[^,;]*", r'"\g<0>"', text)  # as in lag(y, 2)=5
    rows = [
        [pair.partition("=") for pair in row]
        for row in csv.reader(text.strip(" ;").split(";"), skipinitialspace=True)
    ]
    if not all(equals for row in rows for _, equals, _ in row):
        raise SimlabError(
            'Give new rows as a file, or as "a=1.5,b=2;a=3,b=4", with a decimal point.'
        )
    written = [{name.strip(" `"): value for name, _, value in row} for row in rows]
    if any(len(named) < len(row) for named, row in zip(written, rows, strict=True)):
        raise SimlabError("A new row names a column twice. Put ; between rows, as in a=1;a=2.")
    return {name: [row.get(name, "") for row in written] for name in written[0]}


def describe_predictions(
    rows: list[dict[str, Any]], notes: list[str], design: ModelMatrix, method: Method, level: float
) -> Section:
    def line(row: dict[str, Any]) -> list[str]:
        mean = interval(row["low"], row["high"], 5)
        single = interval(row["prediction_low"], row["prediction_high"], 5)
        return [str(row["row"]), significant(row["estimate"], 5), *mean, *single, row["reason"]]

    header = ["row", "predicted", "mean from", "to", "new case from", "to", "extrapolation"]
    text = [
        f"{100 * level:g}% intervals. The mean's is {method.name}; a new case's adds a normal "
        "error of one variance.",
        *notes,
    ]
    table = Listing(header, rows, line)
    return Section(f"Predictions of {design.outcome}", table, text, shown=_SHOWN)


def compare_forms(
    design: ModelMatrix, grid: Array
) -> tuple[list[dict[str, Any]], dict[str, Array]]:
    """Return each form's errors on the scale of y, and its curve over `grid`."""
    assert design.lone_predictor
    x, y = design.lone_predictor[1], design.y
    name, weights = design.lone_predictor[0], design.weights
    total = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    found, curves = [], {}
    for label, form in FORMS.items():
        entry: dict[str, Any] = {
            "form": label,
            "rmse": None,
            "r2": None,
            "coefficients": None,
            "reason": None,
        }
        logged = [(name, x)] * form.log_x + [(design.response, y)] * form.log_y
        for column, values in logged:
            if (values <= 0).any():
                entry["reason"] = (
                    f"needs the log of {column}, which is 0 or less in "
                    f"{name_rows(design.rows[values <= 0], 3)}"
                )
        if len(np.unique(x)) <= form.degree or len(x) <= form.degree + 1:
            entry["reason"] = (
                f"needs {form.degree + 2} rows, with {form.degree + 1} distinct values of {name}"
            )
        if not entry["reason"]:
            try:
                fit = form.fit(y, x, weights)
            except SimlabError:
                entry["reason"] = f"has powers of {name} too alike to tell apart; centre it first"
            else:
                with np.errstate(over="ignore"):
                    error = np.average((y - form.predict(fit, x)) ** 2, weights=weights)
                entry |= {
                    "rmse": math.sqrt(error * fit.n / fit.df),
                    "r2": 1 - error / total,
                    "coefficients": fit.coef,
                }
                curves[label] = form.predict(fit, grid)
        found.append(entry)
    return found, curves


def describe_forms(forms: list[dict[str, Any]], response: str) -> Section:
    fitted = sorted((form for form in forms if not form["reason"]), key=lambda form: form["rmse"])
    table = [["form", "typical error", "R²", "coefficients"]]
    table += [
        [
            form["form"],
            significant(form["rmse"]),
            significant(form["r2"]),
            ", ".join(map(significant, form["coefficients"])),
        ]
        for form in fitted
    ]
    text = [
        f"All are measured on the scale of {response}, and the typical error allows for the number "
        "of coefficients. Power and exponential are fitted to logs, so they estimate the median."
    ]
    text += [f"The {form['form']} form {form['reason']}." for form in forms if form["reason"]]
    return Section("Forms, best first", table, text)
