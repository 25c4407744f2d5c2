"""Check a fit's assumptions, and say in plain words what each result means."""

from contextlib import suppress
from typing import Any

import numpy as np

from simlab.analysis.model import Model
from simlab.checks import SimlabError
from simlab.data.table import name_rows
from simlab.regression import diagnostics
from simlab.regression.diagnostics import Test
from simlab.regression.fit import ols
from simlab.report import Section
from simlab.report.digits import p_value, significant
from simlab.theory import durbin_watson_cdf

EXACT_ROWS = 1000


def check_assumptions(model: Model) -> list[dict[str, Any]]:
    design, fit, resid = model.design, model.fit, model.weighted_resid
    serial, how = _durbin_watson(model)
    return [
        _tested(
            "straightness",
            "Ramsey's RESET, powers 2 and 3",
            diagnostics.reset(fit, design.y - fit.resid, model.root_weights),
            "the relationship is curved",
            "add a square or an interaction, or take logs; --forms compares curves.",
        ),
        _tested(
            "equal variance",
            "Koenker's Breusch-Pagan",
            _breusch_pagan(model),
            "the errors' spread changes with the predictors",
            "use --se HC3 or --weights; simlab stress shows what it costs.",
        ),
        _tested(
            "independence",
            f"Durbin-Watson, {how} two-sided p",
            serial,
            "neighbouring rows' errors are correlated",
            "use --se EWC or NW for rows in time order, or --cluster for groups.",
        ),
        _tested(
            "normality",
            "Anderson-Darling",
            diagnostics.normality(resid),
            "the errors are not normal",
            "distrust prediction intervals, or take logs; slopes suffer little in large samples.",
        ),
        _standing_out(
            "leverage",
            "hat values above 3p/n",
            design.rows,
            fit.leverage,
            min(3 * len(fit.names) / fit.n, 0.99),
            "unusual in the predictors",
            "check those values, and prefer HC3 to classical errors.",
        ),
        _standing_out(
            "influence",
            "Cook's distance above 0.5",
            design.rows,
            fit.cooks_distance,
            0.5,
            "able to move the fit alone",
            "check those values, and report the fit with and without them.",
        ),
    ]


def _breusch_pagan(model: Model) -> Test:
    x, resid = model.design.x, model.weighted_resid
    with suppress(SimlabError):
        return diagnostics.breusch_pagan(resid, x)
    # A model with no intercept may hold a constant in its dummies; then one of them is spare.
    with suppress(SimlabError):
        shares = ols(np.ones(len(x)), x, intercept=False).coef * np.linalg.norm(x, axis=0)
        return diagnostics.breusch_pagan(resid, np.delete(x, np.abs(shares).argmax(), 1))
    return Test()


def _durbin_watson(model: Model) -> tuple[Test, str]:
    fit, exact = model.fit, model.fit.n <= EXACT_ROWS
    statistic = float(fit.durbin_watson)
    if fit.df < 2:
        return Test(statistic), "exact"
    if exact:
        below = durbin_watson_cdf(fit.basis, statistic, intercept=False)
    else:
        below = diagnostics.durbin_watson_normal_cdf(fit)
    return Test(statistic, 2 * min(below, 1 - below)), "exact" if exact else "approximate"


def _tested(check: str, variant: str, test: Test, fault: str, remedy: str) -> dict[str, Any]:
    if np.isnan(test.p):
        finding = "Cannot be tested: there are too few rows or distinct values."
    else:
        finding = f"{'Evidence' if test.p < 0.05 else 'No clear evidence'} that {fault}."
    named = {"check": check, "variant": variant, "finding": finding, "remedy": remedy}
    return named | test._asdict() | {"flagged": test.p < 0.05}


def _standing_out(
    check: str, variant: str, rows: Any, values: Any, limit: float, fault: str, remedy: str
) -> dict[str, Any]:
    values = np.nan_to_num(values)
    over = np.flatnonzero(values > limit)
    over = rows[over[np.argsort(-values[over])]]  # the largest first
    top, who = values.argmax(), "No row is"
    if len(over):
        who = f"{name_rows(over).capitalize()} {'is' if len(over) == 1 else 'are'}"
    finding = f"{who} {fault}; the largest value is in row {rows[top]}."
    return {
        "check": check,
        "variant": variant,
        "finding": finding,
        "remedy": remedy,
        "statistic": values[top],
        "p": None,
        "flagged": len(over) > 0,
        "row": rows[top],
        "rows": over,
    }


def describe(checks: list[dict[str, Any]]) -> Section:
    lines = []
    for each in checks:
        p = "" if each["p"] is None else f", p {p_value(each['p'])}"
        remedy = f"{'Remedy' if each['flagged'] else 'If in doubt'}: {each['remedy']}"
        lines.append(
            f"{'!' if each['flagged'] else '·'} {each['check'].capitalize()} ({each['variant']}): "
            f"{significant(each['statistic'])}{p}. {each['finding']} {remedy}"
        )
    return Section("Assumption checks", text=lines)
