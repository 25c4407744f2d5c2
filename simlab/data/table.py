"""A table whose columns are interpreted only when they are used."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simlab.checks import SimlabError, choose, listed
from simlab.data import cells
from simlab.kernels.jit import Array

# Numbers with NaN for missing, or labels
Column = Array | pd.Categorical

MAX_ROWS, MAX_COLUMNS = 10_000_000, 20_000
_FEW_LABELS = 8
_TRUTH = {"true": 1.0, "false": 0.0}
_DATE_FORMATS = (
    "ISO8601", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m/%Y", "%d-%b-%Y", "%d %b %Y",
    "%b %Y", "%B %Y",
)  # fmt: skip


def key(name: Any) -> str:
    """Return the form in which column names are compared."""
    return cells.tidy(name).casefold()


def check_shape(rows: int, columns: int, max_cells: int) -> None:
    """Refuse a file's table before it is parsed, when its empty cells would take memory too."""
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > max_cells:
        raise SimlabError(
            f"The table spans {rows:,} rows and {columns:,} columns. The limits for this kind of "
            f"file are {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {max_cells:,} cells, empty "
            "or not. Save just the part that you need, as CSV."
        )


@dataclass
class Table:
    """Rows are numbered from 1, below the header, not counting blank ones."""

    names: Sequence[str]  # already tidy
    n: int
    cells_of: Callable[[int], "pd.Series[Any]"]
    decimal: str | None = None  # as the user gave it
    usual_decimal: str | None = None  # as the file as a whole suggests
    notes: list[str] = field(default_factory=list)
    text_of: Callable[[int], "pd.Series[Any]"] | None = None  # where parsing would alter labels

    def __post_init__(self) -> None:
        if not 1 <= self.n <= MAX_ROWS:
            raise SimlabError(
                f"The table has {self.n:,} rows of data. Give it from 1 to {MAX_ROWS:,}."
            )

    @classmethod
    def of(cls, data: Any) -> "Table":
        """Wrap a data frame or a dict of columns."""
        try:
            if isinstance(data, pd.DataFrame | list | np.ndarray):
                frame = pd.DataFrame(data)
            else:
                frame = pd.DataFrame({name: data[name] for name in getattr(data, "columns", data)})
        except (TypeError, ValueError, LookupError, OverflowError) as error:
            raise SimlabError(
                f"Give the data as a data frame, a dict of equally long columns or a path: {error}."
            ) from None
        return cls([*map(cells.tidy, frame.columns)], len(frame), lambda j: frame.iloc[:, j])

    def find(self, name: str) -> int:
        for same in str, str.casefold:
            wanted = same(cells.tidy(name))
            found = [j for j, each in enumerate(self.names) if same(each) == wanted]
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
        codes, distinct = _factorize(name, series.to_numpy(object))
        decimal = self._decimal(name, distinct, codes)
        parsed = _parse(distinct, decimal)
        stray = np.array([value is None for value in parsed] + [False])[codes]
        values = np.array([*parsed, math.nan], float)[codes]  # the code of a blank is -1
        if not stray.any():
            if any(isinstance(it, str) and it.endswith("%") for it in distinct):
                self.notes.append(f"{name} is read in percentage points: 5% is 5.")
            return _finite(name, values)
        texts = [it for it, value in zip(distinct, parsed, strict=True) if value is None][:100]
        numeric, row = int(np.isfinite(values).sum()), int(stray.argmax())
        cell, remedy = str(series.iloc[row])[:40], f"write C(`{name}`) if the values are categories"
        if 4 * numeric >= stray.sum() or _are_quantities(texts, among_numbers=numeric > 0):
            raise SimlabError(
                f"Column {name!r} looks numeric, but row {row + 1} holds {cell!r}. "
                f"Mend or empty that cell, or {remedy}."
            )
        if len(texts) > _FEW_LABELS and all(cells.DATE.fullmatch(cells.tidy(it)) for it in texts):
            raise SimlabError(
                f"Column {name!r} holds dates or times, such as {cell!r} in row {row + 1}. "
                f"Turn them into numbers, such as days since the first, or {remedy}."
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
        series = self._filled(name, self.text_of)
        codes, distinct = _factorize(name, series)
        texts = [cells.label(each) for each in distinct]
        levels = [it for it in dict.fromkeys(texts) if it.lower() not in cells.MISSING_LABELS]
        if not levels:
            raise _empty(name)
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
        readings = _date_ranks(labels.categories)
        if len(readings) != 1:
            dates = pd.to_datetime(labels.categories, format="ISO8601", errors="coerce", utc=True)
            raise SimlabError(
                f"Column {name!r} holds {labels.categories[dates.isna()][0]!r}, whose place in "
                "time is unclear. Write times as numbers, or as dates such as 2024-01-31."
            )
        ranks: Array = np.append(readings.pop(), np.nan)
        return ranks.take(labels.codes)

    def _filled(
        self, name: str, read: Callable[[int], "pd.Series[Any]"] | None = None
    ) -> "pd.Series[Any]":
        series = (read or self.cells_of)(self.find(name))
        if series.dtype.kind == "c":
            raise SimlabError(f"Column {name!r} holds complex numbers. Give their real parts.")
        if series.isna().all():
            raise _empty(name)
        return series

    def _decimal(self, name: str, distinct: NDArray[Any], codes: NDArray[Any]) -> str:
        if self.decimal:
            return self.decimal
        if mark := cells.decimal_mark(distinct[:5000]):
            return mark
        for code, cell in enumerate(distinct):
            if not isinstance(cell, str) or ("." not in cell and "," not in cell):
                continue
            point, comma = cells.number(cell, "."), cells.number(cell, ",")
            if point is None or comma is None or point == comma:
                continue
            if not self.usual_decimal:
                raise SimlabError(
                    f"Row {(codes == code).argmax() + 1} of column {name!r} holds {cell!r}, which "
                    f"could be {point:g} or {comma:g}. Say which with --decimal . or --decimal ,"
                )
            self.notes.append(
                f"In {name}, {cell!r} is read as {cells.number(cell, self.usual_decimal):g}, going "
                "by the other columns; --decimal sets the decimal mark."
            )
            break
        return self.usual_decimal or "."


def _empty(name: str) -> SimlabError:
    return SimlabError(f"Column {name!r} is empty. Fill it in, or leave it out.")


def _factorize(name: str, values: Any) -> tuple[NDArray[Any], Any]:
    try:
        return pd.factorize(values, sort=isinstance(values.dtype, pd.CategoricalDtype))
    except TypeError:
        raise SimlabError(
            f"Column {name!r} holds lists or the like. Give one number or label in each cell."
        ) from None


def _parse(distinct: NDArray[Any], decimal: str) -> list[float | None]:
    """Return each cell's value: NaN if it is missing, and None if it is text."""
    if all(cells.is_missing(it) or key(it) in _TRUTH for it in distinct):
        return [_TRUTH.get(key(it), math.nan) for it in distinct]
    return [math.nan if cells.is_missing(it) else cells.number(it, decimal) for it in distinct]


def _are_quantities(texts: list[Any], among_numbers: bool) -> bool:
    """Tell 5 kg, 7 kg and <0.5 from labels such as 1st and 2nd."""
    units = {cells.unit(text) for text in texts}
    return None not in units and (among_numbers or len(units) == 1 or len(texts) > _FEW_LABELS)


def _date_ranks(texts: pd.Index) -> set[tuple[float, ...]]:
    """Return every order in which the usual ways of writing dates would put these."""
    texts = texts.str.replace(r"^(\d{4})[ -]?[Qq]([1-4])$", r"\1-0\2", regex=True)  # quarters
    readings = (pd.to_datetime(texts, format=it, errors="coerce", utc=True) for it in _DATE_FORMATS)
    return {tuple(pd.Series(dates).rank()) for dates in readings if not dates.hasnans}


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
    return f"{'row' if len(words) == 1 else 'rows'} {listed(words)}"
