"""A table whose columns are interpreted only when they are used."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simlab.checks import SimlabError, choose, listed
from simlab.data import cells
from simlab.data.labels import check_labels, natural_order, slips_of_case
from simlab.data.missing import Missing
from simlab.kernels.jit import Array

# Numbers with NaN for missing, or labels
Column = Array | pd.Categorical

MAX_BYTES, MAX_ROWS, MAX_COLUMNS = 2**30, 10_000_000, 20_000
_TRUTH = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True)
class Reading:
    """What the user said of a table: see `files.read`."""

    wanted: frozenset[str] = frozenset()  # the keys of the columns' names
    sheet: str | None = None
    decimal: str | None = None
    missing: Missing = field(default_factory=Missing)
    encoding: str | None = None
    verbatim: bool = False  # every row below the header is data, and every cell is text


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
    reading: Reading = field(default_factory=Reading)
    notes: list[str] = field(default_factory=list)
    usual_decimal: str | None = None  # as the file as a whole suggests
    text_of: Callable[[int], "pd.Series[Any]"] | None = None  # where parsing would alter labels
    quotes_labels: bool = False  # so that NA, where it is left, is one

    def __post_init__(self) -> None:
        if not 1 <= self.n <= MAX_ROWS:
            raise SimlabError(
                f"The table has {self.n:,} rows of data. Give it from 1 to {MAX_ROWS:,}."
            )

    @classmethod
    def of(cls, data: Any, reading: Reading) -> "Table":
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
        return cls(
            [*map(cells.tidy, frame.columns)], len(frame), lambda j: frame.iloc[:, j], reading
        )

    def find(self, name: str) -> int:
        """Return a column's place. Letter case counts only where it tells two names apart."""
        for same in str, str.casefold:
            wanted = same(cells.tidy(name))
            found = [j for j, each in enumerate(self.names) if same(each) == wanted]
            if len(found) > 1:
                raise SimlabError(f"{len(found)} columns are named {name!r}. Rename all but one.")
            if found:
                return found[0]
        try:
            return self.names.index(choose("column", name, filter(None, self.names)))
        except SimlabError as error:  # a note may hold the cause, such as a guessed encoding
            raise SimlabError(" ".join([str(error), *self.notes[:1]])) from None

    def raw(self, name: str) -> "pd.Series[Any]":
        """Return a column's cells as the file's reader gave them."""
        return self.cells_of(self.find(name))

    def column(self, name: str) -> Column:
        """Return a column as numbers or, if it holds text, as labels."""
        series = _filled(name, self.raw(name))
        if isinstance(series.dtype, pd.CategoricalDtype):
            return self.labels(name)
        if series.dtype.kind in "biuf":
            return self._checked(name, series.to_numpy(float, na_value=np.nan))
        codes, distinct = _factorize(name, series.to_numpy(object))
        values, stray = self._parse(name, distinct, self._decimal(name, distinct, codes))
        numbers = np.append(values, np.nan)[codes]  # the code of a blank is -1
        if not stray.any():
            return self._checked(name, numbers)
        rows = np.flatnonzero(np.append(stray, False)[codes]) + 1
        check_labels(name, [*distinct[stray]], rows[0], np.isfinite(numbers).sum() / len(rows))
        return self.labels(name)

    def numbers(self, name: str) -> Array:
        """Return a column that must be numbers, with NaN for what is missing."""
        column = self.column(name)
        if isinstance(column, pd.Categorical):
            raise SimlabError(
                f"Column {name!r} holds text, such as {column.categories[0]!r}, where numbers "
                "are needed. Choose a numeric column, or code this one as numbers."
            )
        return column

    def labels(self, name: str) -> pd.Categorical:
        """Return any column as labels, in numerical or alphabetical order unless it has its own."""
        series = _filled(name, (self.text_of or self.cells_of)(self.find(name)))
        if series.dtype.kind in "iu" and not self.reading.missing.codes:  # nothing to mend
            codes, distinct = pd.factorize(series, sort=True)
            return pd.Categorical.from_codes(codes, pd.Index([*map(str, distinct)], dtype=object))
        codes, distinct = _factorize(name, series)
        texts = [cells.label(cell) for cell in distinct]
        missing = self.reading.missing.in_labels(name, texts, self.quotes_labels)
        counts = Counter[str]()
        for text, count in zip(texts, np.bincount(codes[codes >= 0]), strict=True):
            if text not in missing:
                counts[text] += count
        if not counts:
            raise _empty(name)
        if self.quotes_labels and "NA" in counts:
            self.notes.append(f'In {name}, "NA" has quotes, so it is a label; --na NA drops it.')
        levels, meant = [*counts], {}
        if not isinstance(series.dtype, pd.CategoricalDtype):
            if meant := slips_of_case(counts):
                slips = [f"{slip!r} is read as {usual!r}" for slip, usual in meant.items()]
                self.notes.append(f"In {name}, {listed(slips[:5])}.")
            levels = sorted(counts.keys() - meant.keys(), key=natural_order)
        place = {level: code for code, level in enumerate(levels)}
        recoded = np.array([place.get(meant.get(text, text), -1) for text in texts] + [-1])[codes]
        return pd.Categorical.from_codes(recoded, pd.Index(levels, dtype=object))

    def _checked(self, name: str, values: Array) -> Array:
        if np.isinf(values).any():
            raise SimlabError(
                f"Row {np.isinf(values).argmax() + 1} of column {name!r} is infinite. Mend or "
                "empty that cell."
            )
        return self.reading.missing.blanked(name, values)

    def _parse(self, name: str, distinct: NDArray[Any], decimal: str) -> tuple[Array, NDArray[Any]]:
        """Return each cell's value, and whether it has none because it is text."""
        parsed = [cells.number(cell, decimal) for cell in distinct]
        values, stray = np.array(parsed, float), np.array([value is None for value in parsed])
        gaps = np.zeros_like(stray)
        gaps[stray] = [*map(self.reading.missing.among_numbers, distinct[stray])]
        marks = sorted({*filter(cells.MARK.fullmatch, map(cells.tidy, distinct[gaps]))})
        if gaps.all():  # perhaps a scale, such as *, ** and ***
            return values, stray
        coded = np.isin(values, self.reading.missing.numbers)
        values[coded], gaps = np.nan, gaps | coded
        filled = distinct[~gaps]
        if all(cells.key(cell) in _TRUTH for cell in filled):
            values[~gaps] = [_TRUTH[cells.key(cell)] for cell in filled]
        elif all(cells.seconds(cell) is not None for cell in filled):
            values[~gaps] = [*map(cells.seconds, filled)]
            self.notes.append(f"{name} holds durations or times of day, which are read in seconds.")
        elif (stray & ~gaps).any():
            return values, stray & ~gaps
        if marks:
            self.notes.append(
                f"In {name}, missing values are marked {listed(map(repr, marks[:5]))}."
            )
        percent = np.array([isinstance(cell, str) and "%" in cell for cell in distinct]) & ~gaps
        if percent.any():
            _check_percentages(name, np.abs(values[percent]), np.abs(values[~percent & ~gaps]))
            self.notes.append(f"{name} holds percentages, which are read as shares: 5% is 0.05.")
        return values, np.zeros_like(stray)

    def _decimal(self, name: str, distinct: NDArray[Any], codes: NDArray[Any]) -> str:
        if self.reading.decimal:
            return self.reading.decimal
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


def _filled(name: str, series: "pd.Series[Any]") -> "pd.Series[Any]":
    if series.dtype.kind == "c":
        raise SimlabError(f"Column {name!r} holds complex numbers. Give their real parts.")
    if series.iloc[:1].isna().all() and series.isna().all():
        raise _empty(name)
    return series


def _empty(name: str) -> SimlabError:
    return SimlabError(f"Column {name!r} is empty. Fill it in, or leave it out.")


def _factorize(name: str, values: Any) -> tuple[NDArray[Any], Any]:
    try:
        return pd.factorize(values, sort=isinstance(values.dtype, pd.CategoricalDtype))
    except TypeError:
        raise SimlabError(
            f"Column {name!r} holds lists or the like. Give one number or label in each cell."
        ) from None


def _check_percentages(name: str, shares: Array, plain: Array) -> None:
    if (largest := plain.max(initial=0)) > max(1, 10 * shares.max()):
        raise SimlabError(
            f"Column {name!r} mixes percentages with plain numbers such as {largest:g}, which "
            f"would be {largest:.0%}. Write % in every cell, or in none."
        )


def name_rows(rows: Iterable[int], most: int = 10) -> str:
    """Write "row 3" or "rows 1, 3 and 8", cutting a long list short."""
    words = [str(row) for row in rows]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return f"{'row' if len(words) == 1 else 'rows'} {listed(words)}"
