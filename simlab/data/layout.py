"""Find a table's header and its rows of data among titles, units, notes and other tables.

The header is the row that names the columns which the user asked for. That one rule also settles
the delimiter, the sheet, and any title above the table. The rows of data are then told from the
rest by what they hold in the columns that are mostly numbers.
"""

import functools
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.data import cells
from simlab.data.table import Reading

HEADER_WITHIN, SAMPLE_ROWS = 50, 300
_NEAR = 5  # how many rows of labels, of footnotes or of summaries are looked for
_SUMMARY = re.compile(r"(grand )?(total|sum|(?P<mean>mean|average))s?:?", re.IGNORECASE)
_STATISTIC = re.compile(
    rf"{_SUMMARY.pattern}|(n|count|median|min(imum)?|max(imum)?|range|var(iance)?|s\.?[de]\.?"
    r"|st(d|andard)?\.? ?(dev(iation)?|err(or)?)?\.?):?",
    re.IGNORECASE,
)

Row = Sequence[Any]


def find_header(rows: Sequence[Row], wanted: frozenset[str]) -> tuple[int, int]:
    """Return the likeliest header's index, and how many of the wanted names it has."""
    names = [{*map(cells.key, row)} - {""} for row in rows[:HEADER_WITHIN]] or [set()]
    found = [len(row & wanted) for row in names]
    words = [sum(not cells.is_number(name) for name in row) for row in names]
    if not (most := max(found)):
        return words.index(max(words)), 0
    # A title may use the names too, so the header is the best fit above the first data.
    first = found.index(most)
    data = [i for i in range(first + 1, len(names)) if words[i] < len(names[i])][:2]
    last = data[-1] if data else len(names) - 1

    def fit(i: int) -> tuple[int, ...]:
        return found[i], len(rows[i]) <= len(rows[last]), i + 1 in data, words[i]

    return max(range(first, last + 1), key=fit), most


@dataclass
class Layout:
    """What a table's first rows show of it."""

    names: list[str]
    numeric: list[int]  # the columns that are mostly numbers
    verbatim: bool
    notes: list[str]
    label_rows: int = 0  # how many rows lie between the header and the data

    @classmethod
    def of(cls, header: Row, sample: Sequence[Row], reading: Reading) -> "Layout":
        """Study a header and the rows below it."""
        columns = itertools.zip_longest(*_first_block(sample), fillvalue="")
        numeric = [j for j, column in enumerate(columns) if _mostly_numbers(column)]
        numeric = [j for j in numeric if j < len(header) and not reading.verbatim]
        layout = cls([*map(cells.tidy, header)], numeric, reading.verbatim, [])
        for i, row in enumerate(sample[:_NEAR]):
            if words := layout._heading(row):
                layout.label_rows = i + 1
                layout.notes.append(
                    f"The row with {words!r}, below the header, is left out as labels or units."
                )
            elif any(map(cells.is_number, layout._measures(row))):
                break
        return layout

    def data_rows(self, frame: pd.DataFrame, filled: NDArray[Any]) -> pd.DataFrame:
        """Return the table's own rows, given how many cells each row fills.

        Blank rows and what lies below the table are dropped. A row that would be misread as data
        is refused.
        """
        kept = np.flatnonzero(filled)
        starts = np.flatnonzero(np.diff(kept) > 1) + 1  # the rows that follow a blank one
        frame = frame.iloc[kept] if len(kept) < len(frame) else frame
        if self.numeric and 0 < len(starts) < max(len(frame) - 1, 2):  # not just double-spaced
            frame = self._first_table(frame, starts, np.flatnonzero(filled[kept] == 1))
        if len(self.names) > 1 and not self.verbatim:
            frame = self._without_footnotes(frame)
            self._check_summaries(frame)
        if (beyond := frame.iloc[:, len(self.names) :].notna().any(axis=1).to_numpy()).any():
            raise SimlabError(
                f"Row {beyond.argmax() + 1} has more cells than the header has names. Name every "
                'column, and put quotes round values that contain the delimiter, such as "1,5".'
            )
        return frame

    def _measures(self, row: Row) -> list[Any]:
        return [row[j] for j in self.numeric if j < len(row)]

    def _heading(self, row: Row) -> str | None:
        """Return a row's first words, if it has words and no numbers where numbers belong."""
        measures = self._measures(row)
        words = [cell for cell in measures if cells.is_word(cell)]
        if any(map(cells.is_number, measures)) or all(map(cells.unit, words)):
            return None
        return cells.tidy(words[0])[:40]

    def _first_table(
        self, frame: pd.DataFrame, starts: NDArray[np.intp], lone: NDArray[np.intp]
    ) -> pd.DataFrame:
        """Cut the rows at the first blank one that is not followed by more of the same data."""
        ahead = np.minimum(starts[:, None] + np.arange(_NEAR), len(frame) - 1)
        rows = frame.iloc[ahead.ravel()].to_numpy(object).reshape(*ahead.shape, frame.shape[1])
        for start, block in zip(starts, rows, strict=True):
            # A lone cell is a title, unless the table has had such rows already.
            is_title = start in lone[:1] and any(map(cells.is_word, block[0]))
            goes_on = self._goes_on(block, last=start + _NEAR >= len(frame))
            if is_title or not goes_on or _are_statistics(block[: len(frame) - start]):
                first = " ".join(map(cells.tidy, frame.iloc[start].dropna()))
                self.notes.append(
                    f"The table ends at a blank row after row {start:,}. What lies below, from "
                    f"{first[:40]!r} on, is left out as notes or another table."
                )
                return frame.iloc[:start]
        return frame

    def _goes_on(self, block: NDArray[Any], last: bool) -> bool:
        """Whether some rows come to data before any heading. The last rows must come to data."""
        firsts = [cells.tidy(row[0]) for row in block]
        for row, first in zip(block, firsts, strict=True):
            # A header of years has no words, but starts as the first did. A label would recur.
            if self._heading(row) or (first == self.names[0] != "" and firsts.count(first) == 1):
                return False
            measures = self._measures(row)
            if any(map(cells.is_number, measures)) and not any(map(cells.is_word, measures)):
                return True
        return not last

    def _without_footnotes(self, frame: pd.DataFrame) -> pd.DataFrame:
        for _ in range(min(_NEAR, len(frame) - 1)):
            row = frame.iloc[-1]
            filled = [*map(cells.tidy, row.dropna())]
            phrase = len(filled) == 1 and re.match(r"[#*\s]*[^\W\d].* ", filled[0])
            words = " ".join(filled)[:40]
            split = self._heading([*row]) and re.match(r"#|\w+:", words)  # at its spaces or commas
            if not (phrase or split):
                break
            self.notes.append(f"Row {len(frame)}, {words!r}, is left out as a footnote.")
            frame = frame.iloc[:-1]
        return frame

    def _check_summaries(self, frame: pd.DataFrame) -> None:
        for row, label, is_mean in _summary_labels(frame):
            # Unlike Total, Average is a usual label, between Poor and Good.
            if not is_mean or _holds_means(frame, row):
                raise SimlabError(
                    f"Row {row + 1}, {label!r}, is a summary of the others. Delete or rename it."
                )
            self.notes.append(
                f"Row {row + 1}, {label!r}, is kept, as it is not the mean of those above."
            )


def _first_block(rows: Sequence[Row]) -> Iterator[Row]:
    """Yield the rows above the first blank one that has some data before it."""
    with_numbers = 0
    for row in rows:
        if with_numbers > 2 and not any(map(cells.tidy, row)):
            break
        with_numbers += any(map(cells.is_number, row))
        yield row


def _mostly_numbers(column: Row) -> bool:
    others = [*itertools.filterfalse(cells.is_number, column)]
    return 0 < 2 * (len(column) - len(others)) >= sum(map(cells.is_word, others))


def _are_statistics(rows: NDArray[Any]) -> bool:
    """Whether some rows start with two different labels such as Mean and SD."""
    labels = [cells.tidy(next(filter(cells.is_word, row), "")) for row in rows[:2]]
    return len({*filter(_STATISTIC.fullmatch, labels)}) == 2


def _summary_labels(frame: pd.DataFrame) -> Iterator[tuple[int, str, bool]]:
    """Yield each of the last rows that alone has a label such as Total, and if it names a mean."""
    for row in range(max(len(frame) - _NEAR, 0), len(frame)):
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
            mark = cells.decimal_mark(column.iloc[-SAMPLE_ROWS:]) or "."
            column = column.map(functools.partial(cells.number, decimal=mark))
        values = column.to_numpy(float, na_value=np.nan)
        last, above = values[-1], values[:-1][np.isfinite(values[:-1])]
        if math.isfinite(last) and len(above) > 1:
            decimals = len(np.format_float_positional(last).partition(".")[2])
            agree.append(math.isclose(last, above.mean(), abs_tol=0.501 * 0.1**decimals))
    return any(agree) and 2 * sum(agree) >= len(agree)
