"""Say in plain words what each check of a fit found, and what to do about it."""

import math
from typing import Any

from simlab.analysis.model import Model
from simlab.data.table import name_rows
from simlab.diagnostics.diagnosis import ALPHA, HIGH_COOK, HIGH_LEVERAGE, Check
from simlab.kernels.residuals import FULL_LEVERAGE
from simlab.methods import Dependence, Method
from simlab.report import Section
from simlab.report.digits import p_value, significant


def check_assumptions(model: Model, method: Method) -> list[dict[str, Any]]:
    """Return each check's numbers, finding and remedy, given the standard error in use."""
    found, rows = model.diagnosis, model.design.rows
    exact = "exact" if model.fit.n <= found.exact_rows else "approximate"
    robust = "--weights" if model.why_undefined("HC3") else "--se HC3 or --weights"
    words = {
        "straightness": (
            "Ramsey's RESET, powers 2 and 3",
            _evidence(model, found.straightness, "the relationship is curved"),
            "add a square or an interaction, or take logs; --forms compares curves.",
        ),
        "equal variance": (
            "Koenker's Breusch-Pagan",
            _evidence(
                model, found.equal_variance, "the errors' spread changes with the predictors"
            ),
            f"{method.name} errors allow for it, but a new case's interval does not."
            if method.uses_residuals
            else f"use {robust}; simlab stress shows what it costs.",
        ),
        "independence": (
            "Breusch-Godfrey, one lag" if found.lagged else f"Durbin-Watson, {exact} two-sided p",
            _independence(model),
            _serial_remedy(model, method),
        ),
        "normality": (
            "Anderson-Darling",
            _normality(model),
            "distrust prediction intervals, or take logs; slopes suffer little in large samples.",
        ),
        "leverage": (
            f"a lone hat value above {HIGH_LEVERAGE:g}",
            _leverage(model),
            "check those values, and collect more rows like them.",
        ),
        "influence": (
            f"Cook's distance above {HIGH_COOK:g}",
            _influence(model),
            "check those values, and report the fit with and without them.",
        ),
    }
    largest = {"leverage": found.hat_values, "influence": found.cooks_distance}
    return [
        {"check": name}
        | dict(zip(("variant", "finding", "remedy"), words[name], strict=True))
        | {"statistic": check.statistic, "p": check.p, "flagged": check.flagged}
        | (
            {"row": rows[largest[name].argmax()], "rows": rows[check.rows]}
            if name in largest
            else {}
        )
        for name, check in found.checks.items()
    ]


def describe(checks: list[dict[str, Any]]) -> Section:
    lines = []
    for check in checks:
        numbers = significant(check["statistic"])
        numbers += "" if math.isnan(check["p"]) else f", p {p_value(check['p'])}"
        lines.append(
            f"{'!' if check['flagged'] else '·'} {check['check'].capitalize()} "
            f"({check['variant']}): {numbers}. {check['finding']}"
            + f" Remedy: {check['remedy']}"
            * check["flagged"]
        )
    rule = f"Tests flag at p < {ALPHA:g}, so about 1 flawless sample in 10 draws a flag."
    return Section("Assumption checks", text=[*lines, rule])


def _evidence(model: Model, check: Check, flaw: str) -> str:
    if len(check.rows) and not check.flagged:
        rows = name_rows(model.design.rows[check.rows])
        return f"Without {rows}, there is no clear evidence that {flaw}."
    if math.isnan(check.p) and not check.flagged:
        return "Cannot be tested: there are too few rows or distinct values."
    return f"{'Evidence' if check.flagged else 'No clear evidence'} that {flaw}."


def _independence(model: Model) -> str:
    if model.diagnosis.sorted_by_response:
        return (
            f"Cannot be tested: the rows are sorted by {model.design.response}, which makes any "
            "residuals run in streaks. Put them in the order in which they arose."
        )
    return _evidence(
        model, model.diagnosis.independence, "neighbouring rows' errors are correlated"
    )


def _serial_remedy(model: Model, method: Method) -> str:
    if model.design.lagged_response:
        return "add another lag of the response, since correlated errors bias these estimates."
    return {
        Dependence.NONE: "use --se EWC or NW for rows in time order, or --cluster for groups.",
        Dependence.SERIAL: f"{method.name} errors allow for it; simlab stress shows how well.",
        Dependence.CLUSTER: f"{method.name} errors allow for it, if it stays within clusters.",
    }[method.allows]


def _normality(model: Model) -> str:
    check = model.diagnosis.normality
    shape = _evidence(model, check, "the errors are not normal")
    if check.flagged and len(check.rows):
        return f"{shape} {_subject(model, check)} very far from the fit."
    return shape


def _leverage(model: Model) -> str:
    check, row = model.diagnosis.leverage, model.design.rows[model.diagnosis.hat_values.argmax()]
    if check.flagged:
        return f"{_subject(model, check)} far from the others in the predictors."
    usual = ", and others come near it" * (check.statistic > HIGH_LEVERAGE)
    return f"No row stands apart in the predictors; the largest value is in row {row}{usual}."


def _influence(model: Model) -> str:
    check, rows = model.diagnosis.influence, model.design.rows
    row = rows[model.diagnosis.cooks_distance.argmax()]
    if (lone := rows[model.fit.leverage >= FULL_LEVERAGE]).size:
        return (
            f"Part of the fit rests on {name_rows(lone)} alone: it goes wherever that value goes, "
            "and could not be estimated without it."
        )
    if check.flagged:
        return f"{_subject(model, check)} able to move the fit alone."
    if len(check.rows):
        return f"Row {row} moves the fit most, but on these predictors chance often does as much."
    return f"No row is able to move the fit alone; the largest value is in row {row}."


def _subject(model: Model, check: Check) -> str:
    rows = model.design.rows[check.rows]
    return f"{name_rows(rows).capitalize()} {'is' if len(rows) == 1 else 'are'}"
