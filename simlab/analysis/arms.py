"""`retest --group`: compare arms by their change, and by adjusting for the first measurement."""

from typing import Any

import numpy as np
import pandas as pd

from simlab.checks import SimlabError
from simlab.kernels.jit import Array
from simlab.regression.fit import ols
from simlab.report import Section
from simlab.report.digits import interval, p_value, significant

MAX_ARMS = 50
_SE = "HC2-BM"  # arms may differ in spread and in size
_WORDS = {"first": "at first", "change": "in change", "adjusted": "adjusted for first"}


def compare(first: Array, second: Array, arms: pd.Categorical, name: str) -> dict[str, Any]:
    """Return each arm's means, and its differences from the first arm.

    With b the slope of the second measurement on the first within arms, the difference in change
    is the adjusted one less (1 - b) times the difference at first (Lord 1967).
    """
    arms = arms.remove_unused_categories()
    labels, sizes = list(arms.categories), np.bincount(arms.codes)
    if not 2 <= len(labels) <= MAX_ARMS or sizes.min() < 2:
        raise SimlabError(
            f"--group needs 2 to {MAX_ARMS} arms of 2 complete rows or more. {name} has "
            f"{len(labels):,}, and {labels[sizes.argmin()]!r} has {sizes.min():,}. "
            "Check the column."
        )
    inside = {f"{name}[{label}]": arms.codes == code for code, label in enumerate(labels)}
    dummies = dict(list(inside.items())[1:])
    fits = {
        "first": ols(first, dummies),
        "change": ols(second - first, dummies),
        "adjusted": ols(second, dummies | {"the first measurement": first}),
    }
    estimates = {key: fit.combination(np.eye(len(fit.names)), se=_SE) for key, fit in fits.items()}
    differences = []
    for term, label in enumerate(labels[1:], 1):
        for comparison, by_term in estimates.items():
            found = by_term[term]
            differences.append(
                {"arm": label, "comparison": comparison, "estimate": found.value}
                | {key: getattr(found, key) for key in ("se", "df", "p", "low", "high")}
            )
    return {
        "baseline": labels[0],
        "slope": fits["adjusted"].coef[-1],
        "means": [
            {"arm": label, "n": size, "first": first[rows].mean(), "second": second[rows].mean()}
            for label, size, rows in zip(labels, sizes, inside.values(), strict=True)
        ],
        "differences": differences,
    }


def describe(arms: dict[str, Any], first: str, second: str) -> list[Section]:
    """Return the sections on what `compare` found."""
    means = [["", "n", first, second, "change"]]
    for row in arms["means"]:
        values = row["first"], row["second"], row["second"] - row["first"]
        means.append([row["arm"], f"{row['n']:,}", *map(significant, values)])
    differences = [["", "difference", "SE", "p", "95% from", "to"]]
    for row in arms["differences"]:
        label = f"{row['arm']}, {_WORDS[row['comparison']]}"
        numbers = significant(row["estimate"]), significant(row["se"]), p_value(row["p"])
        differences.append([label, *numbers, *interval(row["low"], row["high"])])
    advice = [
        f"Within arms, {second} keeps {arms['slope']:.3g} of a lead in {first}. The two answers "
        f"differ by the rest of the arms' difference at first. Errors are {_SE}.",
        f"If the arms were assigned at random or by {first}, use the adjusted difference: the "
        "change also holds regression to the mean. If they are groups that differed already, each "
        "regresses to a mean of its own, and the change is right if they would have moved alike.",
    ]
    return [
        Section("Arms", means),
        Section(f"Differences from {arms['baseline']}", differences, advice),
    ]
