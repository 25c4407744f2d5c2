"""Read CSV, TSV and Excel files as people really save them.

The header is the row that names the columns which the user asked for. That one rule also settles
the delimiter, the sheet, and any title above the table.
"""

import csv
import functools
import io
import itertools
import re
import sys
import warnings
import zipfile
from collections.abc import Collection, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import chardet
import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from simlab.checks import SimlabError, choose
from simlab.data import cells
from simlab.data.table import MAX_ROWS, Table, key, name_rows

EXAMPLE = "test-scores"
MAX_BYTES = 2**30
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_HEADER_WITHIN, _SAMPLE_LINES, _FOOTER_WITHIN = 50, 300, 5
_USUAL_GAPS = ("", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null")
_SUMMARY = re.compile(r"(grand )?(total|sum|mean|average)s?:?", re.IGNORECASE)


def read(
    source: Any, wanted: Collection[str], sheet: str | None = None, decimal: str | None = None
) -> Table:
    """Read a path, "-" for stdin, the built-in example, a data frame or a dict of columns."""
    if decimal not in (None, ".", ","):
        raise SimlabError(f"The decimal mark must be . or , and not {decimal!r}.")
    if strange := [name for name in wanted if not isinstance(name, str)]:
        raise SimlabError(f"Give a column by its name, not as a {type(strange[0]).__name__}.")
    if isinstance(source, str | Path):
        data, names = _bytes(source), {key(name) for name in wanted}
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            table = _read_workbook(data, names, sheet)
        elif sheet is not None:
            raise SimlabError(
                f"{source} is not a workbook, so it has no sheets. Leave out --sheet."
            )
        else:
            table = _read_text(data, names, decimal)
    else:
        table = Table.of(source)
    table.decimal = decimal
    return table


def _bytes(source: str | Path) -> bytes:
    path = Path(source)
    try:
        if source == EXAMPLE and not path.exists():
            return (resources.files("simlab.data") / "test_scores.csv").read_bytes()
        large = source != "-" and path.stat().st_size > MAX_BYTES
        with sys.stdin.buffer if source == "-" else path.open("rb") as file:
            data = b"" if large else file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SimlabError(
            f"Cannot read {source}: {error.strerror}. Check the path, or try the "
            f"example, {EXAMPLE}."
        ) from None
    if large or len(data) > MAX_BYTES:
        raise SimlabError(
            f"{source} is over the limit of 1 GB. Save just the columns that you need."
        )
    if data.startswith((b"\x1f\x8b", b"\xfd7zXZ")):
        raise SimlabError(f"{source} is compressed. Unpack it first.")
    if not data.strip():
        raise SimlabError(f"{source} is empty. Save the table again, with a header row.")
    return data


def _find_header(rows: Sequence[Sequence[Any]], wanted: set[str]) -> tuple[tuple[int, int], int]:
    """Return the likeliest header's score and index."""
    keys = [{key(cell) for cell in row} - {""} for row in rows[:_HEADER_WITHIN]]
    scores = [(len(row & wanted), sum(cells.number(it, ".") is None for it in row)) for row in keys]
    return max(scores, default=(0, 0)), scores.index(max(scores)) if scores else 0


def _read_text(data: bytes, wanted: set[str], decimal: str | None) -> Table:
    encoding = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise SimlabError("The file is neither text nor an Excel workbook. Save it as CSV or xlsx.")

    def text() -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace")

    lines = [line.replace("\0", "") for line in itertools.islice(text(), _SAMPLE_LINES)]
    delimiter = _delimiter(lines, wanted)
    rows, ends = _split(lines, delimiter)
    top = _find_header(rows, wanted)[1]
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
    frame, notes = _data_rows(frame, len(header))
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
    scores = {it: _find_header(_split(lines, it)[0], wanted)[0] for it in ";\t,| "}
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


def _data_rows(frame: pd.DataFrame, width: int) -> tuple[pd.DataFrame, list[str]]:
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


def _read_workbook(data: bytes, wanted: set[str], sheet: str | None) -> Table:
    try:
        _refuse_huge(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = book.sheet_names if sheet is None else [choose("sheet", sheet, book.sheet_names)]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        found = {
            name: _find_header(it.to_python(nrows=_HEADER_WITHIN), wanted)
            for name, it in sheets.items()
        }
        name = max(found, key=lambda each: found[each][0][0])
        header, *body = sheets[name].to_python()[found[name][1] :] or [[]]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise SimlabError(
            f"The workbook cannot be opened: {error}. Save it again as xlsx or CSV."
        ) from None
    frame = pd.DataFrame(body, dtype=object).replace(r"^\s*$", None, regex=True)
    frame, notes = _data_rows(frame, len(header))
    table = Table(
        [*map(cells.tidy, header)],
        len(frame),
        lambda j: frame[j].infer_objects(),
        usual_decimal=cells.decimal_mark(itertools.chain(*body[:_SAMPLE_LINES])),
        notes=notes,
    )
    if sum(score[0] == len(wanted) for score, _ in found.values()) > 1:
        table.notes.append(
            f"Several sheets have these columns. This is {name!r}; --sheet picks another."
        )
    return table


def _refuse_huge(data: bytes) -> None:
    """A small xlsx file can unpack to a vast one."""
    if (
        data.startswith(b"PK")
        and sum(it.file_size for it in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_BYTES
    ):
        raise SimlabError("The workbook unpacks to over the limit of 1 GB. Save the table as CSV.")
