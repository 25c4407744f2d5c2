"""Find a table's header and its rows of data among titles, blank rows and footnotes.

The header is the row that names the columns which the user asked for. That one rule also settles
the delimiter, the sheet, and any title above the table.
"""

import functools
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simlab.checks import SimlabError
from simlab.data import cells
from simlab.data.table import key

HEADER_WITHIN, SAMPLE_LINES, _FOOTER_WITHIN = 50, 300, 5
_SUMMARY = re.compile(r"(grand )?(total|sum|(?P<mean>mean|average))s?:?", re.IGNORECASE)


def find_header(rows: Sequence[Sequence[Any]], wanted: set[str]) -> tuple[tuple[int, int], int]:
    """Return the likeliest header's score and index."""
    keys = [{key(cell) for cell in row} - {""} for row in rows[:HEADER_WITHIN]]
    scores = [(len(row & wanted), sum(cells.number(it, ".") is None for it in row)) for row in keys]
    return max(scores, default=(0, 0)), scores.index(max(scores)) if scores else 0


def data_rows(frame: pd.DataFrame, width: int) -> tuple[pd.DataFrame, list[str]]:
    """Drop blank rows and footnotes, and refuse rows that would be misread as data."""
    frame = frame[frame.notna().any(axis=1)]
    notes = list[str]()
    while width > 1 and len(frame) > 1 and len(notes) < _FOOTER_WITHIN and _is_footnote(frame):
        words = cells.tidy(frame.iloc[-1].dropna().iloc[0])
        notes.insert(0, f"Row {len(frame)}, {words[:40]!r}, is left out as a footnote.")
        frame = frame.iloc[:-1]
    if (beyond := frame.iloc[:, width:].notna().any(axis=1).to_numpy()).any():
        raise SimlabError(
            f"Row {beyond.argmax() + 1} has more cells than the header has names. Name every "
            'column, and put quotes round values that contain the delimiter, such as "1,5".'
        )
    for row, label, is_mean in _summary_labels(frame):
        # Unlike Total, Average is a usual label, between Poor and Good.
        if not is_mean or _holds_means(frame, row):
            raise SimlabError(
                f"Row {row + 1}, {label!r}, is a summary of the others. Delete or rename it."
            )
        notes.append(f"Row {row + 1}, {label!r}, is kept, as it is not the mean of those above.")
    return frame, notes


def _summary_labels(frame: pd.DataFrame) -> Iterator[tuple[int, str, bool]]:
    """Yield each of the last rows that alone has a label such as Total, and if it names a mean."""
    for row in range(max(len(frame) - _FOOTER_WITHIN, 0), len(frame)):
        filled = frame.iloc[row].dropna()
        # Above the last row, only a row's first cell is taken for its label.
        for j in filled.index if row == len(frame) - 1 else filled.index[:1]:
            found = _SUMMARY.fullmatch(cells.tidy(filled[j]))
            if found and (frame[j] == filled[j]).sum() == 1:
                yield row, found[0], bool(found["mean"])
                break


@np.errstate(over="ignore", invalid="ignore")
def _holds_means(frame: pd.DataFrame, row: int) -> bool:
    """Whether at least half of a row's numbers are the means of those above, as rounded."""
    agree = []
    for j in frame.iloc[row].dropna().index:
        column = frame[j].iloc[: row + 1]
        if column.dtype.kind not in "iuf":
            mark = cells.decimal_mark(column.iloc[-SAMPLE_LINES:]) or "."
            column = column.map(functools.partial(cells.number, decimal=mark))
        values = column.to_numpy(float, na_value=np.nan)
        last, above = values[-1], values[:-1][np.isfinite(values[:-1])]
        if math.isfinite(last) and len(above) > 1:
            decimals = len(np.format_float_positional(last).partition(".")[2])
            agree.append(math.isclose(last, above.mean(), abs_tol=0.501 * 0.1**decimals))
    return any(agree) and 2 * sum(agree) >= len(agree)


def _is_footnote(frame: pd.DataFrame) -> bool:
    """Whether the last row is just a phrase, such as "Source: ONS"."""
    filled = frame.iloc[-1].dropna()
    text = cells.tidy(filled.iloc[0])
    return len(filled) == 1 and " " in text and re.match(r"[#*\s]*[^\W\d]", text) is not None
