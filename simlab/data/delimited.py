"""Read CSV, TSV and other delimited text."""

import csv
import functools
import io
import itertools
import warnings
from collections.abc import Sequence
from typing import Any

import chardet
import numpy as np
import pandas as pd

from simlab.checks import SimlabError
from simlab.data import cells
from simlab.data.layout import SAMPLE_LINES, data_rows, find_header
from simlab.data.table import MAX_ROWS, Table, name_rows

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_USUAL_GAPS = ("", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null")


def read_text(data: bytes, wanted: set[str], decimal: str | None) -> Table:
    encoding = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise SimlabError("The file is neither text nor an Excel workbook. Save it as CSV or xlsx.")

    def text() -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace")

    lines = [line.replace("\0", "") for line in itertools.islice(text(), SAMPLE_LINES)]
    delimiter = _delimiter(lines, wanted)
    rows, ends = _split(lines, delimiter)
    top = find_header(rows, wanted)[1]
    header, sample = rows[top], rows[top + 1 :]
    if _has_row_names(header, sample, delimiter) and lines[ends[top]].startswith('"'):
        header = ["", *header]
    usual = cells.decimal_mark(itertools.chain(*sample))
    mark = decimal or usual or "."
    width = max(map(len, [header, *sample])) + 1  # room for a late trailing delimiter

    def body() -> io.TextIOWrapper:
        file = text()
        for _ in range(ends[top]):
            file.readline()
        return file

    point = "." if mark == delimiter else mark
    frame = _parse(body(), delimiter, width, decimal=point)
    frame, notes = data_rows(frame, len(header))
    named = max((j + 1 for j, name in enumerate(header) if name.strip()), default=1)
    if b'"' in data:
        notes += _swallowed_rows(frame, delimiter, named)
    if frame[named - 1].hasnans:
        notes += _short_rows(body(), delimiter, named, len(frame))

    def text_of(j: int) -> "pd.Series[Any]":
        if isinstance(frame[j].dtype, pd.StringDtype):
            return frame[j]
        return _parse(body(), delimiter, width, dtype={j: object})[j].loc[frame.index]

    @functools.cache
    def without_gaps() -> pd.DataFrame:
        """Read NA as missing, which the first reading must not, or a row of them seems blank."""
        return _parse(body(), delimiter, width, _USUAL_GAPS, decimal=point).loc[frame.index]

    def cells_of(j: int) -> "pd.Series[Any]":
        column = frame[j]
        if column.dtype.kind in "iu":
            return column
        # pandas reads 1.234 without a doubt, which is safe only where the convention is clear.
        own = decimal or cells.decimal_mark(row[j] for row in sample if j < len(row))
        if mark == point and (own == mark or delimiter == "," or mark.encode() not in data):
            if column.dtype.kind != "f" and column.isin(_USUAL_GAPS).any():
                column = without_gaps()[j]
            if column.dtype.kind == "f":
                return column
        return text_of(j)

    names = [*map(cells.tidy, header)]
    return Table(names, len(frame), cells_of, usual_decimal=usual, notes=notes, text_of=text_of)


def _delimiter(lines: list[str], wanted: set[str]) -> str:
    scores = {it: find_header(_split(lines, it)[0], wanted)[0] for it in ";\t,| "}
    # Spaces part the words of a title or a name too, so they must find all of the names to win.
    found = scores[" "][0]
    scores[" "] = (found if found == len(wanted) else 0, 0)
    return max(scores, key=scores.__getitem__)


def _has_row_names(header: list[str], sample: list[list[str]], delimiter: str) -> bool:
    """R's write.table starts each row with its name, and gives that column no heading."""
    widths = {len(row) for row in sample if row}
    return delimiter in " \t" and widths == {len(header) + 1} and any(any(it[-1:]) for it in sample)


def _swallowed_rows(frame: pd.DataFrame, delimiter: str, width: int) -> list[str]:
    """Warn of a stray quote, which makes one cell of everything up to the next."""
    for j in frame.select_dtypes(exclude="number"):
        column = frame[j].astype(str)
        for row in np.flatnonzero(column.str.contains("\n", regex=False, na=False)):
            if column.iloc[row].count(delimiter) >= width - 1 > 0:
                return [
                    f"A quoted cell in row {row + 1} spans several lines. If those are rows of "
                    "data, they were lost: remove the stray quote."
                ]
    return []


def _short_rows(body: io.TextIOWrapper, delimiter: str, width: int, n: int) -> list[str]:
    """Warn of rows that lack a cell, since their later values may be in the wrong columns."""
    rows = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    filled = itertools.islice(filter(any, rows), n)
    try:
        short = [number for number, row in enumerate(filled, 1) if len(row) < width]
    except csv.Error:  # a cell too long for this reader
        return []
    if not short:
        return []
    return [
        f"The header has more cells than {name_rows(short)}. The last ones are taken to be "
        "missing: check that no earlier one is."
    ]


def _split(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """Return the rows, and the number of lines up to the end of each."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        pairs = [(row, reader.line_num) for row in reader]
    except csv.Error:
        pairs = [([], 0)]
    return [row for row, _ in pairs], [end for _, end in pairs]


def _parse(
    file: io.TextIOWrapper, delimiter: str, width: int, gaps: Sequence[str] = ("",), **options: Any
) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame: pd.DataFrame = pd.read_csv(
                file,
                sep=delimiter,
                header=None,
                names=range(width),
                nrows=MAX_ROWS + 1,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=gaps,
                **options,
            )
    except (pd.errors.ParserError, OverflowError) as error:
        cause = str(error).split("error: ")[-1].strip()
        raise SimlabError(
            f"The rows do not line up ({cause}, counting from below the header). Close any open "
            f"quote, and put quotes round values that contain {delimiter!r}."
        ) from None
    return frame
