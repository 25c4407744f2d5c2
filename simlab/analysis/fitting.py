"""`simlab fit`: a regression on the user's data, with its tables and checks."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from simlab.analysis import assumptions, fit_figure, fit_tables, prediction, restrictions
from simlab.analysis.lineup import Lineup
from simlab.analysis.model import Model
from simlab.analysis.reports import FitReport
from simlab.checks import SimlabError, between, choose
from simlab.data.files import Codes
from simlab.data.model_matrix import ModelMatrix, build, cluster_columns
from simlab.kernels.cores import in_parts
from simlab.kernels.memory import keep_freed_memory
from simlab.methods import METHODS, Dependence, Method
from simlab.report import Section, short, source_name


def fit(
    data: Any,
    formula: str,
    *,
    weights: str | None = None,
    se: str | None = None,
    lags: int | None = None,
    cluster: str | Sequence[str] | None = None,
    time: str | None = None,
    level: float = 0.95,
    test: str | None = None,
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
        formula: The model, as in R: "y ~ x + log(z)". Factors after a | are absorbed.
        weights: The column of inverse variances. Rows of weight 0 are dropped.
        se: The standard error behind the t, p and intervals, from `simlab.methods.METHODS`. It is
            "classical" unless `cluster` or `lags` implies another.
        lags: The number of lags of Newey-West errors.
        cluster: The column that names groups whose errors may be correlated, which implies CR2.
            Two, as "firm,year", imply two-way CR1.
        time: The column of times, which orders the rows for lag(), diff() and Newey-West errors.
            Each cluster is then a series of its own.
        level: The confidence level.
        test: Linear restrictions to test together, such as "a = 0, b + c = 1".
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
    method = _method(se, lags, cluster_columns(cluster), time)
    keep_freed_memory()
    reading: dict[str, Any] = {"decimal": decimal, "na": na, "encoding": encoding}
    design = build(
        data, formula, weights=weights, cluster=cluster, time=time, sheet=sheet, **reading
    )
    _check_request(design, forms, predict)
    model = Model.of(design)
    design = model.design
    no_default = "" if se else model.why_undefined(method)
    method = model.reported("cluster" if no_default else method)
    if model.fit.df == 0 and predict is not None:
        raise SimlabError(f"Predictions need intervals. {model.no_noise}")

    (coefficients, (overall, no_overall)), checks = _side_by_side(
        lambda: (_coefficients(model, method, level), _overall_test(model, method)),
        lambda: [] if model.no_noise else assumptions.check_assumptions(model, method),
    )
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
        **overall,
        "se": method.name,
        "variant": model.describe(method),
        "level": level,
        "coefficients": coefficients,
        "correlations": _correlations(model),
        "checks": checks,
        "notes": [*design.notes, *dict.fromkeys(filter(None, [no_default, *notes, no_overall]))],
    }
    sections = fit_tables.describe(design, facts)
    if test is not None:
        facts["test"], no_test = restrictions.run(model, test, method, level)
        facts["notes"] += filter(None, [no_test])
        sections.insert(-1, restrictions.describe(facts["test"], no_test, method, level))
    if facts["checks"]:
        sections.append(assumptions.describe(facts["checks"]))
    curves: dict[str, Any] = {}
    if forms:
        facts["forms"], curves = prediction.compare_forms(design, fit_figure.grid(design))
        sections.append(prediction.describe_forms(facts["forms"], design.response))
    if predict is not None:
        rows, gaps = prediction.predict(model, predict, method, level, weights, **reading)
        facts["predictions"], facts["notes"] = rows, facts["notes"] + gaps
        sections.append(prediction.describe_predictions(rows, gaps, design, method, level))

    picture: dict[str, Any] = {
        "title": _title(design, facts),
        "footer": f"{short(formula, 110)}  ·  n = {model.fit.n:,}",
        "draw": functools.partial(fit_figure.draw, model, method, level, curves),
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


def _side_by_side(*jobs: Callable[[], Any]) -> list[Any]:
    """Return each job's result, with a core for each."""
    return in_parts(lambda part: jobs[part.start](), [slice(j, j + 1) for j in range(len(jobs))])


def _method(se: str | None, lags: int | None, cluster: list[str], time: str | None) -> Method:
    """Return the standard error that the options ask for, if it uses all of them."""
    implied = ["classical" if lags is None else "NW", "CR2", "cluster"][len(cluster)]
    offered = [name for name, method in METHODS.items() if not method.refits]
    method = METHODS[choose("standard error", se or implied, offered)]
    for flag, option, given in (
        ("--lags", "lags", lags is not None),
        ("--cluster", "groups", cluster and not time),  # with times, it also tells series apart
        ("A second --cluster", "second_groups", cluster[1:]),
    ):
        if given and option not in method.options:
            takers = [name for name in offered if option in METHODS[name].options]
            raise SimlabError(
                f"{flag} goes with --se {' or '.join(takers)}, not {method.name}. Drop one."
            )
    if cluster and method.allows is Dependence.SERIAL and "times" not in method.options:
        raise SimlabError(
            f"{method.name} is for a single series, and --cluster names several. "
            "Use --se CR2 or NW."
        )
    if "groups" in method.needs and not cluster:
        raise SimlabError(
            f"{method.name} standard errors need --cluster, the column that names the groups."
        )
    return method.using(lags=lags)


def _check_request(design: ModelMatrix, forms: bool, predict: Any) -> None:
    if design.absorbed and predict is not None:
        raise SimlabError(
            "Absorbed effects are not estimated, and predictions need them. Write C(firm) among "
            "the terms instead of | firm."
        )
    constant = np.ptp(design.y) == 0 and len(design.y) > 1
    if constant and (design.formula.intercept or forms or design.y[0] == 0):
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
    share, of = facts["r2"], "variation" if design.intercept else "uncentred sum of squares"
    if design.absorbed:
        share, of = facts["within_r2"], "within variation"
    title = f"{short(design.response, 40)}: the model explains {share:.0%} of the {of}"
    return f"{title}; {verdict}" if facts["checks"] else title


def _summary(model: Model) -> dict[str, Any]:
    fit, design, slopes = model.fit, model.design, len(model.design.names)
    r2, found = np.nan_to_num(fit.r2), {}
    sources: list[Any] = [
        ("regression", fit.explained_ss, slopes),
        ("residual", fit.residual_ss, fit.df),
    ]
    if fit.effects:
        effects = design.y - model.diagnosis.y - np.average(design.y, weights=design.weights)
        ss = np.sum((effects * model.root_weights) ** 2)
        sources.insert(0, ("absorbed", ss, fit.effects.count - 1))
        levels = {name: codes.max() + 1 for name, codes in design.absorbed.items()}
        found = {"within_r2": r2, "absorbed": levels}
        r2 = 1 - fit.residual_ss / (ss + fit.explained_ss + fit.residual_ss)
    total, total_df = (sum(source[part] for source in sources) for part in (1, 2))
    anova = [
        {"source": name, "ss": ss, "df": df, "ms": ss / df if df and name != "total" else None}
        for name, ss, df in [*sources, ("total", total, total_df)]
    ]
    return found | {
        "r": np.sqrt(r2),
        "r2": r2,
        "centred": design.formula.intercept,
        "adjusted_r2": 1 - (1 - r2) * total_df / fit.df if fit.df else None,
        "sigma": fit.sigma if fit.df else None,
        "df": fit.df,
        "anova": anova,
    }


def _overall_test(model: Model, method: Method) -> tuple[dict[str, Any], str]:
    """Test that every slope is zero, and say why that is undefined, if nothing else does."""
    fit, slopes = model.fit, len(model.design.names)
    if model.no_noise or not slopes:
        return dict.fromkeys(["f", "f_df", "f_p"]), ""
    if not method.uses_residuals:  # the sums of squares keep more digits
        return {"f": fit.f, "f_df": (slopes, fit.df), "f_p": fit.f_p}, ""
    try:
        test, reason = model.wald(np.eye(len(fit.names))[fit.intercept :], 0.0, method)
    except SimlabError as error:  # a limit on this test need not stop the rest
        return dict.fromkeys(["f", "f_df", "f_p"]), f"The model's F is undefined. {error}"
    note = f"The model's F is undefined under {method.name}. Use --test on the terms that matter."
    return {"f": test["f"], "f_df": test["df"], "f_p": test["p"]}, reason and note


def _coefficients(model: Model, method: Method, level: float) -> list[dict[str, Any]]:
    fit, rows = model.fit, []
    # Without an intercept nothing is centred, and neither of these means what it usually does.
    centred = model.design.formula.intercept and bool(model.design.names)
    extras = [(None, None)] * (fit.intercept if centred else len(fit.names))
    extras += zip(fit.standardised_coef, fit.vif, strict=True) if centred else []
    methods = [method] * len(fit.names)
    if method.shares_df and not (model.no_noise or model.why_undefined(method)):
        shared = fit.combination(np.eye(len(methods)), se=method).df
        methods = [method.using(df=df) for df in np.broadcast_to(shared, len(methods)).tolist()]
    for term, (name, own) in enumerate(zip(fit.names, methods, strict=True)):
        found, robust = model.estimate(term, own, level), model.estimate(term, "HC3", level)
        beta, vif = extras[term]
        tests = {"t": None, "p": None} if model.no_noise else {"t": found.t, "p": found.p}
        rows.append(
            {"term": name, "estimate": found.value, "se": found.se, "df": found.df}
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
