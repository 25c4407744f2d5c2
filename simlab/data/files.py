"""Read CSV, TSV and Excel files as people really save them.

The header is the row that names the columns which the user asked for. That one rule also settles
the delimiter, the sheet, and any title above the table.
"""

import csv
import io
import itertools
import re
import sys
import warnings
import zipfile
from collections import Counter
from collections.abc import Collection, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import chardet
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from simlab.checks import SimlabError, choose
from simlab.data import cells
from simlab.data.table import MAX_ROWS, Table, key

EXAMPLE = "test-scores"
MAX_BYTES = 2**30
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_HEADER_WITHIN, _SAMPLE_LINES = 50, 300
_SUMMARY = re.compile(r"(grand )?(total|sum|mean|average)s?:?", re.IGNORECASE)


def read(
    source: Any, wanted: Collection[str], sheet: str | None = None, decimal: str | None = None
) -> Table:
    """Read a path, "-" for stdin, the built-in example, a data frame or a dict of columns."""
    if decimal not in (None, ".", ","):
        raise SimlabError(f"The decimal mark must be . or , and not {decimal!r}.")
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
    samples = {delimiter: _split(lines, delimiter) for delimiter in ";\t,| "}
    # Spaces part the words of a title or a name too, so they must find more of the names to win.
    scores = {it: _find_header(rows, wanted)[0] for it, (rows, _) in samples.items()}
    scores[" "] = scores[" "][0] * (scores[" "][0] == len(wanted)), 0
    delimiter = max(scores, key=scores.__getitem__)
    rows, ends = samples[delimiter]
    top = _find_header(rows, wanted)[1]
    header, sample = rows[top], rows[top + 1 :]
    marks = cells.decimal_marks(itertools.chain(*sample))
    usual = Counter(marks).most_common(1)[0][0] if marks else None
    mark = decimal or usual or "."

    def parse(**options: Any) -> pd.DataFrame:
        file = text()
        for _ in range(ends[top]):
            file.readline()
        return _parse(file, delimiter, max(map(len, [header, *sample])), **options)

    frame = parse(decimal="." if mark == delimiter else mark)
    frame = _data_rows(frame, len(header))
    # pandas reads 1.234 without a doubt, which is safe only where the convention is clear.
    clear = (
        decimal or usual or (delimiter == "," and not any("," in "".join(row) for row in sample))
    )

    def cells_of(j: int) -> "pd.Series[Any]":
        if frame[j].dtype.kind in "iu" or (
            frame[j].dtype.kind == "f" and clear and mark != delimiter
        ):
            return frame[j]
        return parse(usecols=[j], dtype=object)[j].loc[frame.index]

    return Table([*map(cells.tidy, header)], len(frame), cells_of, usual_decimal=usual)


def _split(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """Return the rows, and the number of lines up to the end of each."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        pairs = [(row, reader.line_num) for row in reader]
    except csv.Error:
        pairs = [([], 0)]
    return [row for row, _ in pairs], [end for _, end in pairs]


def _parse(file: io.TextIOWrapper, delimiter: str, width: int, **options: Any) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame: pd.DataFrame = pd.read_csv(
                file,
                sep=delimiter,
                header=None,
                names=range(max(width, 1)),
                nrows=MAX_ROWS + 1,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                **options,
            )
    except (pd.errors.ParserError, OverflowError) as error:
        cause = str(error).split("error: ")[-1].strip()
        raise SimlabError(
            f"The rows do not line up ({cause}, counting from below the header). Close any open "
            f"quote, and put quotes round values that contain {delimiter!r}."
        ) from None
    return frame


def _data_rows(frame: pd.DataFrame, width: int) -> pd.DataFrame:
    """Drop blank rows, and refuse rows that would be misread as data."""
    frame = frame[frame.notna().any(axis=1)]
    if (beyond := frame.iloc[:, width:].notna().any(axis=1).to_numpy()).any():
        raise SimlabError(
            f"Row {beyond.argmax() + 1} has more cells than the header has names. Name every "
            'column, and put quotes round values that contain the delimiter, such as "1,5".'
        )
    for j in frame.columns if len(frame) else []:
        last = cells.tidy(frame[j].iloc[-1])
        if _SUMMARY.fullmatch(last) and (frame[j] == frame[j].iloc[-1]).sum() == 1:
            raise SimlabError(
                f"Row {len(frame)}, {last!r}, is a summary of the others. Delete or rename it."
            )
    return frame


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
    frame = _data_rows(
        pd.DataFrame(body, dtype=object).replace(r"^\s*$", None, regex=True), len(header)
    )
    table = Table([*map(cells.tidy, header)], len(frame), lambda j: frame[j].infer_objects())
    if marks := cells.decimal_marks(itertools.chain(*body[:_SAMPLE_LINES])):
        table.usual_decimal = Counter(marks).most_common(1)[0][0]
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
