"""`simlab retest`: how much of the movement between two measurements is regression to the mean."""

import functools
from typing import Any

import numpy as np

from simlab.analysis import arms, retest_figure, retest_tables
from simlab.analysis.reports import RetestReport
from simlab.checks import SimlabError
from simlab.data import files
from simlab.data.model_matrix import check_size
from simlab.data.rows import complete_rows
from simlab.kernels.jit import Array
from simlab.regression.fit import ols
from simlab.report import check_listable, short, source_name
from simlab.report.digits import change, number


def retest(
    data: Any,
    first: str,
    second: str,
    *,
    top: float = 0.25,
    reliability: float | None = None,
    label: str | None = None,
    group: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    na: files.Codes = None,
    encoding: str | None = None,
) -> RetestReport:
    """Say how much of the change between two measurements is regression to the mean.

    With r their correlation, a group that leads the mean by d at first is expected to fall back by
    (1 - r) d with no cause at all (Galton 1886).

    Args:
        data: A data frame, a dict of columns, a path, or the name of a built-in table.
        first: The column of the first measurement, on which the groups are chosen.
        second: The column of the second.
        top: The share of rows in each extreme group.
        reliability: The two's correlation with no treatment, if it is known from elsewhere.
        label: The column that names the rows, in the tables and the figure.
        group: The column of arms, which are compared by change and by adjusting for `first`.
        sheet: A workbook's sheet. By default, the first with the columns.
        decimal: The decimal mark, "." or ",", if the file leaves it in doubt.
        na: Further codes for missing, such as -999. With "none", NA is a label.
        encoding: The file's encoding, such as "cp1250". By default it is detected.

    Returns:
        The tables and figure. Each key of `simlab retest --json` is an attribute.

    Example:
        >>> report = retest("batters", "first", "rest", label="name")
        >>> report.forecasts[0]["label"], round(report.forecasts[0]["forecast"], 3)
        ('Roberto Clemente', 0.291)
    """
    sound_top = isinstance(top, int | float) and 0 < top <= 0.5
    if not sound_top or not (reliability is None or 0 <= reliability <= 1):
        raise SimlabError(
            "Give --top as a share above 0 and up to 0.5, and --reliability from 0 to 1."
        )
    first, second = str(first).strip("`"), str(second).strip("`")
    wanted = [first, second, *filter(None, [label, group])]
    table = files.read(data, wanted, sheet=sheet, decimal=decimal, na=na, encoding=encoding)
    if table.find(first) == table.find(second):
        raise SimlabError(
            f"Both measurements are the column {first!r}. Name two different columns."
        )
    x, y = table.numbers(first), table.numbers(second)
    arm = [table.labels(group)] if group else []
    keep, dropped, used = complete_rows(table, [x, y, *arm])
    check_listable(len(keep), 2, "complete rows")
    x, y = x[keep], y[keep]
    for name, values in (first, x), (second, y):
        if len(values) < 4 or np.ptp(values) == 0:
            raise SimlabError(
                f"{name} needs at least 4 complete rows, not all the same. Check the column."
            )
        check_size(name, values)

    fit = ols(y, x)
    r = float(fit.standardised_coef[0])
    slope = fit.coef[1] if reliability is None else reliability
    forecast = y.mean() + slope * (x - x.mean())
    kept = r if reliability is None else reliability
    members = _extremes(x, top)
    groups = {name: _group(x, y, forecast, inside, kept) for name, inside in members.items()}
    names = [] if label is None else list(table.labels(label)[keep])
    names = [name if isinstance(name, str) else "" for name in names]  # a blank is NaN
    columns = {"row": (keep + 1).tolist()} | ({"label": names} if names else {})
    columns |= {"first": x.tolist(), "second": y.tolist(), "forecast": forecast.tolist()}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    facts: dict[str, Any] = {
        "n": len(x),
        "dropped": dropped,
        "correlation": r,
        "reliability": reliability,
        "slope": slope,
        "mean_first": x.mean(),
        "mean_second": y.mean(),
        "sd_first": x.std(ddof=1),
        "sd_second": y.std(ddof=1),
        "groups": groups,
        "notes": [used, *table.notes, _caveat(reliability)],
        "forecasts": rows,
    }
    sections = retest_tables.describe(facts, first, second)
    if group:
        facts["arms"] = arms.compare(x, y, arm[0][keep], group)
        sections[-1:-1] = arms.describe(facts["arms"], first, second)
    moved, sd = groups["top"], x.std(ddof=1)
    title = (
        f"The top {moved['n']:,} moved by {change(moved['change'], sd)}; regression to the mean "
        f"alone predicts {change(moved['regression'], sd)}, at a "
        f"{'correlation' if reliability is None else 'reliability'} of {number(kept)}"
    )
    return RetestReport(
        **facts,
        source=source_name(data),
        title=title,
        footer=f"{short(first)} and then {short(second)}  ·  n = {len(x):,}",
        sections=sections,
        rows=rows,
        draw=functools.partial(retest_figure.draw, facts, (first, x), (second, y), members, names),
    )


def _extremes(x: Array, share: float) -> dict[str, Any]:
    """Mark the top and bottom groups, neither of which is ever empty or everyone."""
    low, high = np.quantile(x, [share, 1 - share])
    top, bottom = x >= high, x <= low
    # Ties at a cut-off go in the group, unless that would put a row in both.
    both = top & bottom
    return {"top": (top & ~both) | (x == x.max()), "bottom": (bottom & ~both) | (x == x.min())}


def _group(x: Array, y: Array, forecast: Array, inside: Any, kept: float) -> dict[str, Any]:
    """Split a group's change into four parts that add up to it."""
    count, lead = int(inside.sum()), x[inside].mean() - x.mean()
    surprise = (y - forecast)[inside]
    # The forecasts share the overall mean, so the others' noise enters the comparison too.
    within = y - forecast - np.where(inside, surprise.mean(), (y - forecast)[~inside].mean())
    noise = np.linalg.norm((inside / count - 1 / len(x)) * within)
    return {
        "n": count,
        "first": x[inside].mean(),
        "second": y[inside].mean(),
        "forecast": forecast[inside].mean(),
        "change": (y - x)[inside].mean(),
        "regression": (kept - 1) * lead,
        "overall_mean": y.mean() - x.mean(),
        "overall_spread": forecast[inside].mean() - y.mean() - kept * lead,
        "unexplained": surprise.mean(),
        "unexplained_se": noise * (count / (count - 1)) ** 0.5 if count > 1 else None,
    }


def _caveat(reliability: float | None) -> str:
    if reliability is None:
        return (
            "These two columns alone cannot tell a treatment of one group from regression to the "
            "mean, because their correlation absorbs the treatment's effect. To tell them apart, "
            "give --reliability: the correlation between two such measurements with no treatment."
        )
    return (
        "The prediction rests on your reliability, and on both measurements having the same scale. "
        "What is unexplained may be a treatment's effect. Treating one group also moves the "
        "overall mean, so part of its effect appears there."
    )
