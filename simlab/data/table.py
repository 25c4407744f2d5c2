"""A table whose columns are interpreted only when they are used."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simlab.checks import SimlabError, choose
from simlab.data import cells
from simlab.kernels.jit import Array

# Numbers with NaN for missing, or labels
Column = Array | pd.Categorical

MAX_ROWS = 10_000_000
_MEASUREMENT = re.compile(r"[<>~]?[\d.,]+ ?[^\W\d]*|[\d/.: T-]{6,}")  # 12 kg, <0.5, or a date


def key(name: Any) -> str:
    """Return the form in which column names are compared."""
    return cells.tidy(name).casefold()


@dataclass
class Table:
    """Rows are numbered from 1, below the header, not counting blank ones."""

    names: Sequence[str]
    n: int
    cells_of: Callable[[int], "pd.Series[Any]"]
    decimal: str | None = None  # as the user gave it
    usual_decimal: str | None = None  # as the file as a whole suggests
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not 1 <= self.n <= MAX_ROWS:
            raise SimlabError(
                f"The table has {self.n:,} rows of data. Give it from 1 to {MAX_ROWS:,}."
            )

    @classmethod
    def of(cls, data: Any) -> "Table":
        """Wrap a data frame or a dict of columns."""
        try:
            frame = (
                data
                if isinstance(data, pd.DataFrame)
                else pd.DataFrame({name: data[name] for name in getattr(data, "columns", data)})
            )
        except (TypeError, ValueError, IndexError) as error:
            raise SimlabError(
                f"Give the data as a data frame, a dict of equally long columns or a path: {error}."
            ) from None
        return cls([*map(cells.tidy, frame.columns)], len(frame), lambda j: frame.iloc[:, j])

    def find(self, name: str) -> int:
        for same in cells.tidy, key:
            found = [j for j, each in enumerate(self.names) if same(each) == same(name)]
            if len(found) > 1:
                raise SimlabError(f"{len(found)} columns are named {name!r}. Rename all but one.")
            if found:
                return found[0]
        return self.names.index(choose("column", name, filter(None, self.names)))

    def column(self, name: str) -> Column:
        """Return a column as numbers or, if it holds text, as labels."""
        series = self._filled(name)
        if isinstance(series.dtype, pd.CategoricalDtype):
            return self.labels(name)
        if series.dtype.kind in "biuf":
            return _finite(name, series.to_numpy(float, na_value=np.nan))
        codes, distinct = pd.factorize(series.to_numpy(object))
        decimal = self._decimal(name, distinct, codes)
        parsed = [
            math.nan if cells.is_missing(it) else cells.number(it, decimal) for it in distinct
        ]
        stray = np.array([value is None for value in parsed] + [False])[codes]
        values = np.array([*parsed, math.nan], float)[codes]  # the code of a blank is -1
        if not stray.any():
            if any(isinstance(it, str) and it.endswith("%") for it in distinct):
                self.notes.append(f"{name} is read in percentage points: 5% is 5.")
            return _finite(name, values)
        measured = len(distinct) > 8 and all(
            _MEASUREMENT.fullmatch(cells.tidy(it)) for it in distinct[:9]
        )
        if measured or 4 * np.isfinite(values).sum() >= stray.sum():
            row = int(stray.argmax())
            raise SimlabError(
                f"Column {name!r} looks numeric, but row {row + 1} holds "
                f"{str(series.iloc[row])[:40]!r}. "
                f"Mend or empty that cell, or write C(`{name}`) if the values are categories."
            )
        return self.labels(name)

    def numbers(self, name: str) -> Array:
        column = self.column(name)
        if isinstance(column, pd.Categorical):
            raise SimlabError(
                f"Column {name!r} holds text, such as {column.categories[0]!r}, where numbers "
                "are needed. Choose a numeric column, or code this one as numbers."
            )
        return column

    def labels(self, name: str) -> pd.Categorical:
        """Return any column as labels, in numerical or alphabetical order unless it has its own."""
        series = self._filled(name)
        codes, distinct = pd.factorize(series, sort=isinstance(series.dtype, pd.CategoricalDtype))
        texts = [cells.tidy(each) for each in distinct]
        levels = [it for it in dict.fromkeys(texts) if it.lower() not in cells.MISSING_LABELS]
        if not isinstance(series.dtype, pd.CategoricalDtype):
            levels.sort(key=_natural)
        if twins := [it for it, count in Counter(map(str.casefold, levels)).items() if count > 1]:
            self.notes.append(
                f"{name} has {twins[0]!r} in several letter cases, kept as separate labels."
            )
        place = {level: code for code, level in enumerate(levels)}
        recoded = np.array([place.get(text, -1) for text in texts] + [-1])[codes]
        return pd.Categorical.from_codes(recoded, pd.Index(levels, dtype=object))

    def times(self, name: str) -> Array:
        """Return a column of numbers or dates as numbers in the same order."""
        try:
            return self.numbers(name)
        except SimlabError:
            labels = self.labels(name)
        dates = pd.to_datetime(labels.categories, format="ISO8601", errors="coerce", utc=True)
        if dates.hasnans:
            raise SimlabError(
                f"Column {name!r} holds {labels.categories[dates.isna()][0]!r}, whose place in "
                "time is unclear. Write times as numbers, or as dates such as 2024-01-31."
            )
        seconds: Array = np.append((dates - dates.min()).total_seconds(), np.nan)
        return seconds.take(labels.codes)

    def _filled(self, name: str) -> "pd.Series[Any]":
        series = self.cells_of(self.find(name))
        if series.isna().all():
            raise SimlabError(f"Column {name!r} is empty. Fill it in, or leave it out.")
        return series

    def _decimal(self, name: str, distinct: NDArray[Any], codes: NDArray[Any]) -> str:
        if self.decimal:
            return self.decimal
        if marks := cells.decimal_marks(distinct[:5000]):
            return Counter(marks).most_common(1)[0][0]
        if self.usual_decimal:
            return self.usual_decimal
        for code, cell in enumerate(distinct):
            point, comma = cells.number(cell, "."), cells.number(cell, ",")
            if point is not None and comma is not None and point != comma:
                raise SimlabError(
                    f"Row {(codes == code).argmax() + 1} of column {name!r} holds {cell!r}, which "
                    f"could be {point:g} or {comma:g}. Say which with --decimal . or --decimal ,"
                )
        return "."


def _finite(name: str, values: Array) -> Array:
    if np.isinf(values).any():
        raise SimlabError(
            f"Row {np.isinf(values).argmax() + 1} of column {name!r} is infinite. Mend or "
            "empty that cell."
        )
    return values


def _natural(label: str) -> tuple[float, str, str]:
    value = cells.number(label, ".")
    return math.inf if value is None else value, label.casefold(), label


def name_rows(rows: Iterable[int], most: int = 10) -> str:
    """Write "row 3" or "rows 1, 3 and 8", cutting a long list short."""
    words = [str(row) for row in rows]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return f"row {words[0]}" if len(words) == 1 else f"rows {', '.join(words[:-1])} and {words[-1]}"
