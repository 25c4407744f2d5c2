"""`simlab stress`: keep the user's design, break the errors, and see which intervals survive."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from simlab.analysis import stress_figure, stress_tables
from simlab.analysis.contest import budget, compete
from simlab.analysis.model import Model
from simlab.analysis.reports import StressReport
from simlab.analysis.scenarios import scenarios
from simlab.analysis.verdict import objection, recommend, refuse, shortfall
from simlab.checks import DEFAULT_SEED, SimlabError, between, choose, listed
from simlab.data.files import Codes
from simlab.data.model_matrix import build, cluster_columns
from simlab.methods import METHODS, Dependence, Method
from simlab.report import short, source_name

MAX_ROWS, MAX_WILD_ROWS = 200_000, 5000
MAX_WILD_CELLS = 10**5
MAX_CELLS = 10**7  # every thread holds a few copies of the design
_CANNOT_CHECK = (
    "Simulation takes the fitted model as true and varies only its errors. It cannot check for a "
    "wrong model, confounding or an omitted variable, error in the predictors, a selected sample, "
    "or groups that neither the options, the formula nor the order of the rows reveal."
)


def stress(
    data: Any,
    formula: str,
    *,
    coef: str | None = None,
    weights: str | None = None,
    time: str | None = None,
    cluster: str | Sequence[str] | None = None,
    independent: bool = False,
    lags: int | None = None,
    wild: bool = False,
    level: float = 0.95,
    reps: float | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    na: Codes = None,
    encoding: str | None = None,
) -> StressReport:
    """Find out by simulation which interval to trust for one coefficient of your regression.

    The fitted model is taken as true and its errors are redrawn in several scenarios: skewed,
    heavy-tailed, of unequal variance, and dependent in any way that you name. A method holds if its
    coverage is never more than 2 points short of `level`. The first in the conventional order that
    holds and allows for the named dependence is recommended, unless a later one is 15% narrower.

    Args:
        data: A file's path, a built-in table's name, a data frame or a dict of columns.
        formula: As in R, such as "y ~ x + log(z)". Factors after a | are absorbed.
        coef: The coefficient's name. By default, the first slope.
        weights: The column of inverse variances.
        time: The column that orders the rows. Alone, it makes them one series, for which only
            methods that allow for serial correlation are recommended.
        cluster: The column of groups whose errors may be correlated, or two, as "firm,year". Only
            cluster-level methods are then recommended.
        independent: Declares the rows (or with `cluster`, the clusters) independent. Otherwise
            nothing is recommended if the residuals show dependence that was not named.
        lags: Newey-West's, for one series.
        wild: Whether to try the wild bootstrap too, which is slower.
        level: Of the intervals.
        reps: Replications of each scenario. By default 20,000, fewer for large tables, and more
            where the verdict is close.
        seed: Of the random numbers.
        threads: How many to use. By default, one for each core.
        sheet: A workbook's sheet. By default, the first that has the columns.
        decimal: The file's decimal mark, "." or ",", if that is in doubt.
        na: The file's codes for missing values, or "none" to read NA as a label.
        encoding: The file's, such as "cp1250". By default it is detected.

    Returns:
        A report. Its `verdict` has "method", "low" and "high", which are None if nothing is
        recommended, and "text", which says why.

    Example:
        >>> report = simlab.stress("test-scores", "`Test Score` ~ Aptitude", reps=2000)
        >>> report.verdict["method"]
        'HC3'
    """
    between("The level", level, 0, 1)
    named = Dependence.CLUSTER if cluster else Dependence.SERIAL if time else Dependence.NONE
    if lags is not None and named is not Dependence.SERIAL:
        raise SimlabError(
            "--lags is for Newey-West, which needs one series: --time, and no --cluster. "
            "Drop --lags, or change those."
        )
    if wild and len(cluster_columns(cluster)) > 1:
        raise SimlabError("--wild takes one --cluster column. Drop it, or the second column.")
    if independent and named is Dependence.SERIAL:
        raise SimlabError("--time names the dependence that --independent denies. Drop one.")
    matrix = build(
        data,
        formula,
        weights=weights,
        cluster=cluster,
        time=time,
        sheet=sheet,
        decimal=decimal,
        na=na,
        encoding=encoding,
    )
    n, most = len(matrix.y), MAX_WILD_ROWS if wild else MAX_ROWS
    if n > most or matrix.x.size > MAX_CELLS:
        raise SimlabError(
            f"The limits are {most:,} rows{' with --wild' * wild} and {MAX_CELLS:,} rows times "
            f"terms, not {n:,} and {matrix.x.size:,}. Stress a sample of the rows."
        )
    model = Model.of(matrix)
    if model.no_noise:
        raise SimlabError(model.no_noise)
    if wild and not cluster and model.fit.effects and n * model.fit.effects.count > MAX_WILD_CELLS:
        raise SimlabError(
            f"By row, --wild takes {MAX_WILD_CELLS:,} rows times absorbed effects. Add --cluster, "
            "or drop --wild."
        )
    term = _term(model, coef)
    name, counts = model.fit.names[term], budget(n, reps)

    offered = _methods(model, named, lags, wild)
    undefined = {method.name: model.why_undefined(method, term) for method in offered}
    methods = [method for method in offered if not undefined[method.name]]
    own = {method.name: model.estimate(term, method, level) for method in methods}
    preferred = sorted(offered, key=lambda method: method.preference)
    qualified = [m.name for m in preferred if m.allows is named and m.recommendable]
    candidates = [m for m in qualified if m in own and np.isfinite(own[m].high - own[m].low)]
    cases = scenarios(model, term, named)
    designs = {
        label: functools.partial(case.design, model, term, level=level)
        for label, case in cases.items()
    }

    reason, worst = objection(model, term, named, independent), None
    if not candidates:
        reason = undefined[qualified[0]] or (
            "Its residuals cancel exactly, or its clusters are too few. Add rows or clusters."
        )
    elif reason:
        candidates = []
    contest = compete(model, designs, methods, candidates, level, counts, seed, threads)
    if winner := contest.winner():
        verdict = recommend(contest, winner, own[winner], name)
    else:
        if not reason:
            reason, worst = shortfall(contest, model, term, cases)
            if not wild and named is not Dependence.SERIAL and matrix.second_groups is None:
                reason += " --wild tries the bootstrap."
        verdict = refuse(name, level, reason, worst)
    if contest.undecided():
        verdict["text"] += " That choice is within Monte Carlo error; more --reps may change it."

    notes = [*model.design.notes, *(model.describe(m) for m in methods if m.name in qualified)]
    if left_out := [method for method, why in undefined.items() if why]:
        notes.append(f"Left out: {listed(left_out)}. {undefined[left_out[-1]]}")
    notes += (f"Your {m} interval is endless." for m in own if np.isinf(own[m].high))
    rows = [row for row in contest.results.rows if row["measure"] in ("coverage", "width")]
    facts: dict[str, Any] = {
        "seed": seed,
        "reps": counts[0],
        "n": n,
        "dropped": matrix.dropped,
        "params": {
            "formula": formula,
            "coef": name,
            "weights": weights,
            "time": time,
            "cluster": cluster,
            "independent": independent,
            "lags": lags,
            "wild": wild,
            "level": level,
        },
        "scenarios": {label: case.meaning for label, case in cases.items()},
        "intervals": {
            method: {"estimate": model.fit.coef[term], "low": found.low, "high": found.high}
            for method, found in own.items()
        },
        "candidates": candidates,
        "verdict": verdict,
        "notes": [*notes, _CANNOT_CHECK],
        "results": rows,
    }
    return StressReport(
        **facts,
        source=source_name(data),
        title=verdict["headline"],
        footer=f"{short(formula, 90)}  ·  n = {n:,}, "
        f"{stress_tables.replications(contest.results)}, seed {seed}",
        sections=stress_tables.describe(facts, contest.results),
        rows=rows,
        draw=functools.partial(stress_figure.draw, facts, contest.results),
    )


def _term(model: Model, coef: str | None) -> int:
    """Return the index of a coefficient, however its name is spaced; by default the first slope."""
    names = model.fit.names
    if coef is None:
        return min(int(model.design.intercept), len(names) - 1)
    wanted = str(coef).replace("`", "").replace("**", "^").replace("(Intercept)", "intercept")
    unspaced = {name.replace(" ", ""): name for name in names}
    if wanted not in names:
        wanted = unspaced.get(wanted.replace(" ", ""), wanted)
    return names.index(choose("coefficient", wanted, names))


def _methods(model: Model, named: Dependence, lags: int | None, wild: bool) -> list[Method]:
    """Return the intervals for least squares that allow for the named dependence, or for none."""
    offered = (
        model.prepared(method).offered(lags=lags)
        for method in METHODS.values()
        if not method.refits and (wild or not method.resamples)
    )
    return [method for method in offered if method.allows in (named, Dependence.NONE)]
