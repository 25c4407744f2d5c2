"""Read Stata's and SPSS's files, whose numbers may carry labels."""

import io
from collections.abc import Callable
from typing import Any

import pandas as pd
import pyreadstat

from simlab.checks import SimlabError
from simlab.data import cells
from simlab.data.table import Reading, Table, check_shape

MAX_CELLS = 5 * 10**7


def read_stata(data: bytes, reading: Reading) -> Table:
    """Read a .dta file, in which . and .a to .z are missing."""
    return _read(pyreadstat.read_dta, data, reading)


def read_spss(data: bytes, reading: Reading) -> Table:
    """Read a .sav or .zsav file, without the values that it declares missing."""
    return _read(pyreadstat.read_sav, data, reading)


def _read(reader: Callable[..., Any], data: bytes, reading: Reading) -> Table:
    try:
        _, about = reader(io.BytesIO(data), metadataonly=True, encoding=reading.encoding)
        check_shape(about.number_rows or 0, about.number_columns, MAX_CELLS)
        most = MAX_CELLS // max(about.number_columns, 1)  # some writers do not count their rows
        frame, about = reader(io.BytesIO(data), row_limit=most + 1, encoding=reading.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise SimlabError(
            f"The file cannot be opened: {error}. Save it again, or give its --encoding."
        ) from None
    check_shape(len(frame), about.number_columns, MAX_CELLS)
    notes = list[str]()

    def cells_of(j: int) -> "pd.Series[Any]":
        name = frame.columns[j]
        column: pd.Series[Any] = frame[name]
        if not (labels := about.variable_value_labels.get(name)):
            return column
        values = [
            code for code in sorted(column.dropna().unique()) if not reading.missing.has(code)
        ]
        if 2 * sum(code in labels for code in values) <= len(values):  # such as 90, "90 or older"
            notes.append(f"{name} has labels for only some of its values, so it is read without.")
            return column
        names = {code: labels.get(code) or cells.tidy(code) for code in values}
        return column.map(names).astype(pd.CategoricalDtype([*dict.fromkeys(names.values())]))

    return Table([*frame.columns], len(frame), cells_of, reading, notes)
