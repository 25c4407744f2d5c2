"""Find a table's header and its rows of data among titles, blank rows and footnotes.

The header is the row that names the columns which the user asked for. That one rule also settles
the delimiter, the sheet, and any title above the table.
"""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from simlab.checks import SimlabError
from simlab.data import cells
from simlab.data.table import key

HEADER_WITHIN, SAMPLE_LINES, _FOOTER_WITHIN = 50, 300, 5
_SUMMARY = re.compile(r"(grand )?(total|sum|mean|average)s?:?", re.IGNORECASE)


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
    for row in range(max(len(frame) - _FOOTER_WITHIN, 0), len(frame)):
        filled = frame.iloc[row].dropna()
        # Above the last row, only a row's first cell is taken for its label.
        for j in filled.index if row == len(frame) - 1 else filled.index[:1]:
            label = cells.tidy(filled[j])
            if _SUMMARY.fullmatch(label) and (frame[j] == filled[j]).sum() == 1:
                raise SimlabError(
                    f"Row {row + 1}, {label!r}, is a summary of the others. Delete or rename it."
                )
    return frame, notes


def _is_footnote(frame: pd.DataFrame) -> bool:
    """Whether the last row is just a phrase, such as "Source: ONS"."""
    filled = frame.iloc[-1].dropna()
    text = cells.tidy(filled.iloc[0])
    return len(filled) == 1 and " " in text and re.match(r"[#*\s]*[^\W\d]", text) is not None
