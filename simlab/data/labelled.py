"""Read Stata's and SPSS's files, whose numbers may carry labels."""

import io
from typing import Any

import pandas as pd

from simlab.checks import SimlabError, listed
from simlab.data import cells
from simlab.data.table import Reading, Table, check_shape

MAX_CELLS = 5 * 10**7


def read_labelled(data: bytes, reading: Reading) -> Table:
    """Read a .dta, .sav or .zsav file, without the values that it declares missing."""
    import pyreadstat  # slow to load, and seldom needed

    reader = pyreadstat.read_sav if data.startswith(b"$FL") else pyreadstat.read_dta
    try:
        _, about = reader(io.BytesIO(data), metadataonly=True, encoding=reading.encoding)
        width = about.number_columns or 1
        check_shape(about.number_rows or 0, width, MAX_CELLS)
        most = MAX_CELLS // width  # some writers do not count their rows
        frame, about = reader(io.BytesIO(data), row_limit=most + 1, encoding=reading.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise SimlabError(
            f"The file cannot be opened: {error}. Save it again, or give its --encoding."
        ) from None
    check_shape(len(frame), width, MAX_CELLS)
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
            if some := [
                f"{cells.tidy(code)} is {labels[code]!r}" for code in values if code in labels
            ]:
                notes.append(
                    f"{name} is read without labels, as only some values have one: "
                    f"{listed(some[:5])}. If one of these stands for missing, give it to --na."
                )
            return column
        names = {code: labels.get(code) or cells.tidy(code) for code in values}
        return column.map(names).astype(pd.CategoricalDtype([*dict.fromkeys(names.values())]))

    return Table([*frame.columns], len(frame), cells_of, reading, notes)
