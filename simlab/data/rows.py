"""Choose the rows of a table that an analysis can use, and account for the rest."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.data.table import Column, Table, name_rows
from simlab.kernels.jit import Array

_FEWEST_SUMMED = 8  # values; fewer may end in their total by chance


def complete_rows(
    table: Table,
    columns: list[Any],
    *,
    usable: Any = True,
    summed: Iterable[Column] = (),
    absorbed: Sequence[NDArray[Any]] = (),
) -> tuple[NDArray[np.intp], list[int], str]:
    """Return the indexes of the rows to use, the others' numbers, and a sentence on both.

    Args:
        table: Where the columns come from.
        columns: Those in which a row must have a value.
        usable: Whether each row has a weight above 0.
        summed: The columns, if not the same, in whose first two a last row of totals is refused.
        absorbed: Each absorbed factor's codes. A row that is alone in its level is left out.
    """
    gaps = [pd.isna(column.T[0] if column.ndim > 1 else column) for column in columns]
    complete = ~np.any(gaps, axis=0) & usable
    kept, dropped = np.flatnonzero(complete), (np.flatnonzero(~complete) + 1).tolist()
    if not len(kept):
        raise SimlabError("No row has a value in every column used. Drop the emptiest column.")
    measured = [x[kept] for x in [*(summed or columns)][:2] if isinstance(x, np.ndarray)]
    if len(kept) * len(measured) >= _FEWEST_SUMMED and all(map(_ends_in_total, measured)):
        raise SimlabError(
            f"Row {kept[-1] + 1} is the sum of those above. Delete it if it is a total, or else "
            "move it up."
        )
    why = "a missing value" if np.all(usable) else "a missing value or a weight of 0"
    account = f"; {name_rows(dropped)} dropped for {why}." if dropped else "."
    shared = _without_singletons(absorbed, kept)
    if len(shared) < len(kept):
        lone = (np.setdiff1d(kept, shared, assume_unique=True) + 1).tolist()
        dropped = sorted(dropped + lone)
        account += f" Alone in an absorbed effect, and so left out: {name_rows(lone)}."
    return shared, dropped, f"{len(shared):,} of {table.n:,} rows used{account}"


@np.errstate(over="ignore", invalid="ignore")  # vast values are refused later, by their size
def _ends_in_total(values: Array) -> bool:
    above, last = values[:-1], values[-1]
    return math.isclose(last, above.sum(), rel_tol=1e-4) and last != 0 and last not in above


def _without_singletons(
    factors: Sequence[NDArray[Any]], rows: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Drop the rows that an effect of their own fits exactly, which tell nothing of any slope."""
    while any((np.bincount(codes[rows]) == 1).any() for codes in factors):
        for codes in factors:
            rows = rows[np.bincount(codes[rows])[codes[rows]] > 1]
    if not len(rows):
        raise SimlabError("Every row has an absorbed effect of its own. Absorb coarser factors.")
    return rows
