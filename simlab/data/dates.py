"""Read dates as people write them, into days since 1970, which is how R counts them."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.data import cells
from simlab.data.table import Table
from simlab.kernels.jit import Array

_EPOCH, _DAY = pd.Timestamp("1970-01-01", tz="UTC"), pd.Timedelta(days=1)
_ORDERS = ("%m/%d/", "%d/%m/", "%d.%m.", "%d-%m-", "%m-%d-", "%d-%b-", "%d %b ", "%d %B ", "%d%b")
_ENDINGS = ("%Y", "%y", "%Y %H:%M", "%y %H:%M", "%Y %H:%M:%S", "%Y %I:%M:%S %p")
_FORMATS = (
    "ISO8601", "%m/%Y", "%b %Y", "%B %Y", "%b-%Y", "%b-%y", "%Y %b", "%b %d, %Y", "%B %d, %Y",
    *(order + ending for order in _ORDERS for ending in _ENDINGS),
)  # fmt: skip
# Periods that go by a name: 2024Q1, Q1 2024, 2024M01, Jan 2024
_NAMED_PERIOD = re.compile(r"\d{4}\W?[qm]\d+|[a-z]\w*\W\d+|\d{4} [a-z]+", re.IGNORECASE)
_QUARTER = re.compile(r"(?=.*\b(\d{4}))(?=.*q([1-4])\b)[\dq\W]{6,7}", re.IGNORECASE)


def day(text: str) -> float:
    """Return a date that is written in a formula, such as '2024-01-31'."""
    with suppress(ValueError):
        return (pd.to_datetime(text, format="%Y-%m-%d", utc=True) - _EPOCH) / _DAY
    raise SimlabError(
        f"The formula uses {text!r} as a number. Drop the quotes, put a column of labels first, "
        "as in g == 'a', or write a date as '2024-01-31'."
    )


def readings(table: Table, name: str) -> list[Array]:
    """Return each way to read a column as dates: none, one, or two if 01/02/2024 is unclear."""
    column = table.raw(name)
    if column.dtype.kind in "biuf":
        return []
    if column.dtype.kind == "M":
        return [days(pd.DatetimeIndex(pd.to_datetime(column, utc=True)))]
    if not _parse(pd.Index([first_cell(table, name)])):
        return []
    labels = table.labels(name)
    found = _parse(labels.categories)
    # 01/02/2023, ..., 01/02/2024 are the first days of months, not the first days of Januaries.
    monthly = [dates for dates in found if dates.day.nunique() == 1 < dates.year.nunique()]
    distinct = {each.tobytes(): each for each in map(days, monthly or found)}
    return [np.append(each, np.nan)[labels.codes] for each in distinct.values()]


def first_cell(table: Table, name: str) -> str:
    """Return the first value in a column, from which its kind can be guessed at little cost."""
    filled = (cell for cell in table.raw(name).array if pd.isna(cell) is not True)
    is_missing = table.reading.missing.among_numbers
    return next((cells.tidy(cell) for cell in filled if not is_missing(cell)), "")


def trend(table: Table, name: str) -> Array | None:
    """Return a column of dates, or None if it is anything else or is meant as labels.

    Categories are labels, and so is a name such as 2024Q1 that rows share, as in a panel.
    """
    if table.raw(name).dtype == "category" or not (found := readings(table, name)):
        return None
    first, known = first_cell(table, name), found[0][np.isfinite(found[0])]
    is_season = re.fullmatch(r"\d{4}-\d\d", first) and all(
        map(_is_season, table.labels(name).categories)
    )
    if (is_season or _NAMED_PERIOD.fullmatch(first)) and len(np.unique(known)) < len(known):
        return None
    if len(found) > 1:
        raise unclear(name)
    return found[0]


def read(table: Table, name: str) -> Array:
    """Return a column that must be dates."""
    found = readings(table, name)
    if len(found) != 1:
        raise unclear(name)
    return found[0]


def days(dates: pd.DatetimeIndex) -> Array:
    """Return dates in UTC as days, with NaN for missing."""
    return np.array((dates - _EPOCH) / _DAY)


def write(values: Any) -> NDArray[Any]:
    """Return days as dates, with the time of day if any has one."""
    return np.asarray(pd.to_datetime(values, unit="D").round("s").astype(str))


def unclear(name: str) -> SimlabError:
    """Return the error for a column that is no dates, or could be several."""
    return SimlabError(
        f"Column {name!r} holds values whose place in time is unclear. Write them all as "
        "dates such as 2024-01-31."
    )


def _is_season(text: str) -> bool:
    return text[-2:] == str(int(text[:4]) + 1)[-2:]  # 2009-10 is not October


def _parse(texts: pd.Index) -> list[pd.DatetimeIndex]:
    if re.fullmatch(r"[\d.,]*|\D*", texts[0]) and texts[0].count(".") != 2:  # 2024 is a number
        return []
    texts = texts.str.replace(r"^(\d{4})\W?[Mm]", r"\1-", regex=True)
    if all(map(_QUARTER.fullmatch, texts)):
        texts = texts.str.replace(_QUARTER, lambda q: f"{q[1]}-{3 * int(q[2]) - 2}", regex=True)
    found = []
    for form in _FORMATS:
        with suppress(ValueError):
            found.append(pd.to_datetime(texts, format=form, utc=True))
    return [dates for dates in found if not dates.hasnans and dates.year.min() > 999]
