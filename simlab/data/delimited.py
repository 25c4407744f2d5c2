"""Read CSV, TSV and other delimited text."""

import csv
import functools
import io
import itertools
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import chardet
import numpy as np
import pandas as pd

from simlab.checks import SimlabError
from simlab.data import cells
from simlab.data.layout import SAMPLE_LINES, data_rows, find_header
from simlab.data.table import Table, check_shape, name_rows

MAX_LINE, MAX_CELLS = 10**6, 2 * 10**8
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_USUAL_GAPS = ("", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null")


def read_text(data: bytes, wanted: set[str], decimal: str | None) -> Table:
    encoding = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise SimlabError("The file is neither text nor an Excel workbook. Save it as CSV or xlsx.")

    def text() -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace")

    count = _count_lines(text())
    lines = [line.replace("\0", "") for line in text().readlines(MAX_LINE)[:SAMPLE_LINES]]
    delimiter = _delimiter(lines, wanted)
    rows, ends = _split(lines, delimiter)
    top = find_header(rows, wanted)[1]
    header, sample = rows[top], rows[top + 1 :]
    if _has_row_names(header, sample, delimiter) and lines[ends[top]].startswith('"'):
        header = ["", *header]
    usual = cells.decimal_mark(itertools.chain(*sample))
    mark = decimal or usual or "."
    widest = max(map(len, [header, *sample]))
    check_shape(count - ends[top], widest, MAX_CELLS)
    width = widest + 1  # room for a late trailing delimiter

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

    def as_text(columns: Iterable[int]) -> pd.DataFrame:
        kinds = dict.fromkeys(columns, object)
        return _parse(body(), delimiter, width, dtype=kinds).loc[frame.index, list(kinds)]

    def text_of(j: int) -> "pd.Series[Any]":
        return frame[j] if isinstance(frame[j].dtype, pd.StringDtype) else as_text([j])[j]

    @functools.cache
    def without_gaps() -> pd.DataFrame:
        """Read NA as missing, which the first reading must not, or a row of them seems blank."""
        return _parse(body(), delimiter, width, _USUAL_GAPS, decimal=point).loc[frame.index]

    beyond_doubt = delimiter == "," or mark.encode() not in data

    def parsed(j: int) -> "pd.Series[Any] | None":
        """Return a column as pandas read it, unless only its text can be trusted."""
        column = frame[j]
        if column.dtype.kind in "iu":
            return column
        # pandas reads 1.234 without a doubt, which is safe only where the convention is clear.
        own = decimal or cells.decimal_mark(row[j] for row in sample if j < len(row))
        if mark == point and (own == mark or beyond_doubt):
            if column.dtype.kind != "f" and column.isin(_USUAL_GAPS).any():
                column = without_gaps()[j]
            if column.dtype.kind == "f":
                return column
        return frame[j] if isinstance(frame[j].dtype, pd.StringDtype) else None

    @functools.cache
    def doubtful() -> pd.DataFrame:
        """Read all such columns at once, since each reading goes through the whole file."""
        return as_text(j for j in range(len(header)) if parsed(j) is None)

    def cells_of(j: int) -> "pd.Series[Any]":
        return doubtful()[j] if (column := parsed(j)) is None else column

    names = [*map(cells.tidy, header)]
    return Table(names, len(frame), cells_of, usual_decimal=usual, notes=notes, text_of=text_of)


def _count_lines(file: io.TextIOWrapper) -> int:
    count, unended = 0, 0  # the characters since the last line's end
    while block := file.read(MAX_LINE):
        if unended + len(block.partition("\n")[0]) > MAX_LINE:
            raise SimlabError(
                f"Line {count + 1:,} is over the limit of {MAX_LINE:,} characters. Save the table "
                "with each row on a line of its own, and just the columns that you need."
            )
        count += block.count("\n")
        unended = len(block.rpartition("\n")[2]) + unended * ("\n" not in block)
    return count + bool(unended)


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
    rows, ends = [], []
    with suppress(csv.Error):  # a cell too long for this reader ends the sample
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    return rows or [[]], ends or [0]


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
                skipinitialspace=True,
                keep_default_na=False,
                na_values=gaps,
                **options,
            )
    except (pd.errors.ParserError, OverflowError) as error:
        cause = str(error).split("error: ")[-1].strip()
        if cause == "out of memory":
            raise MemoryError from None
        raise SimlabError(
            f"The rows do not line up ({cause}, counting from below the header). Close any open "
            f"quote, and put quotes round values that contain {delimiter!r}."
        ) from None
    return frame
