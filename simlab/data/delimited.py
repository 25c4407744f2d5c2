"""Read CSV, TSV and other delimited text."""

import functools
import io
import itertools
import re
import warnings
from collections.abc import Collection, Iterable
from typing import Any

import chardet
import numpy as np
import pandas as pd

from simlab.checks import SimlabError
from simlab.data import cells
from simlab.data.dialect import SPACES, Dialect, split_rows, unpadded
from simlab.data.layout import SAMPLE_ROWS, Layout
from simlab.data.table import Reading, Table, check_shape, name_rows

MAX_LINE, MAX_CELLS = 10**6, 2 * 10**8
# With any other code page among these, some French, German or Spanish files are taken for it.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_USUAL_GAPS = ["NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "."]
# Earlier versions of pandas round the last digit wrongly by default.
_EXACT: dict[str, Any] = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}


def read_text(data: bytes, reading: Reading) -> Table:
    """Find the table in the first lines, and have pandas parse the rest."""
    data, notes = _as_utf8(data, reading.encoding)
    lines = _first_lines(data)
    dialect = Dialect.detect(lines, reading.wanted)
    if dialect.row_names:
        notes.append("The header is one name short, so the first column is taken for row names.")
    layout, delimiter = Layout.of(dialect.header, dialect.sample, reading), dialect.delimiter
    sample, above = dialect.sample[layout.label_rows :], lines[: dialect.starts[layout.label_rows]]
    width = max(map(len, [dialect.header, *sample]))
    check_shape(data.count(b"\n") + (not data.endswith(b"\n")) - len(above), width, MAX_CELLS)

    # A heading of our own gives the frame a spare column, which shows any row that is too long.
    heading = delimiter.join(map(str, range(width + 1))) + "\n"
    data = heading.encode() + memoryview(data)[len("".join(above).encode()) :]
    data = unpadded(data) if dialect.padded else data
    has_quotes, quotes_labels = b'"' in data, False
    if has_quotes and b'"NA"' in data and reading.missing.usual and not reading.verbatim:
        data, quotes_labels = _without_bare_na(data, delimiter, sample, layout.numeric)

    usual = cells.decimal_mark(itertools.chain(*sample))
    mark = reading.decimal or usual or "."
    settled = bool(reading.decimal or (delimiter, mark) == (",", ".") or mark.encode() not in data)
    typed = {j for j in layout.numeric if settled or _is_clear(sample, j, mark, usual)}
    gaps = _USUAL_GAPS if reading.missing.usual else []
    frame = _parse(data, delimiter, range(width + 1), typed, mark, gaps)

    padded = functools.cache(lambda: _pads_numbers(data, delimiter))

    def spelled(j: int) -> "pd.Series[Any]":
        """Parsing alters codes such as 007 and 1.10, so a column used as labels is read again."""
        if j not in typed or (frame[j].dtype.kind == "i" and not padded()):
            return frame[j]
        return _parse(data, delimiter, [j])[j].loc[frame.index]

    filled = frame.count(axis=1)
    if not filled.all():  # a row that seems blank may be one of NAs
        filled = _parse(data, delimiter, range(width + 1), typed, mark).count(axis=1)
    frame = layout.data_rows(frame, filled.to_numpy())
    named = max((j + 1 for j, name in enumerate(layout.names) if name), default=1)
    notes += layout.notes
    if has_quotes:
        _check_quotes(frame, delimiter, named, bool(layout.numeric))
    if frame[named - 1].hasnans:
        notes += _short_rows(data, dialect, named, frame.index)
    return Table(
        layout.names, len(frame), frame.__getitem__, reading, notes, usual, spelled, quotes_labels
    )


def _as_utf8(data: bytes, given: str | None) -> tuple[bytes, list[str]]:
    """Return the text with plain line ends, and a note if its encoding is a guess."""
    if not given and data.isascii() and b"\0" not in data:  # UTF-16 has a zero for each letter
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data, []
    whole = len(data)  # the first accent may come late
    name = given or chardet.detect(data, max_bytes=whole, include_encodings=_ENCODINGS)["encoding"]
    if name is None:
        raise SimlabError(
            "The file is neither text nor an Excel, Stata or SPSS file. Save it as CSV or xlsx."
        )
    errors = "strict" if given else "backslashreplace"  # so that garbled labels stay distinct
    try:
        text = io.TextIOWrapper(io.BytesIO(data), name, errors).read()
    except (LookupError, UnicodeError) as error:
        raise SimlabError(
            f"The file cannot be read as {name}: {error}. Give --encoding a name such as utf-8, "
            "cp1250, cp1251, gbk or shift-jis."
        ) from None
    note = (
        f"The file is read as {name}. If names or labels look wrong, give --encoding, such as "
        "cp1250, cp1251, gbk or shift-jis."
    )
    certain = given or text.isascii() or name.lower().startswith("utf")
    return text.removeprefix("\ufeff").replace("\0", "").encode(), [] if certain else [note]


def _first_lines(data: bytes) -> list[str]:
    """Return a sample of whole lines, having checked that no line anywhere is too long."""
    start = 0
    while len(data) - start > MAX_LINE:
        if (end := data.rfind(b"\n", start, start + MAX_LINE + 1)) < 0:
            line = data.count(b"\n", 0, start) + 1
            raise SimlabError(
                f"Line {line:,} is over the limit of {MAX_LINE:,} bytes. Save the table with each "
                "row on a line of its own, and just the columns that you need."
            )
        start = end + 1
    return [line.decode() for line in io.BytesIO(data).readlines(MAX_LINE)[:SAMPLE_ROWS]]


def _without_bare_na(
    data: bytes, delimiter: str, sample: list[list[str]], numeric: list[int]
) -> tuple[bytes, bool]:
    """Respell each NA without quotes, and say if the file quotes only its labels, as R does."""
    edge = re.escape(delimiter) + "\n"
    data, bare = re.subn(f"NA(?<=[{edge}]NA)(?![^{edge}])".encode(), b"NaN", data)
    unquoted = re.sub(rb'"[^"]*"', b"", data[data.index(b"\n") : MAX_LINE])
    among_numbers = any(row[j : j + 1] == ["NA"] for row in sample for j in numeric)
    return data, bool(bare or (re.search(rb"\d", unquoted) and not among_numbers))


def _pads_numbers(data: bytes, delimiter: str) -> bool:
    """Whether any cell may be a whole number with a leading zero or plus sign."""
    for start in range(0, len(data), 2**18):  # a block stays in the cache
        block = np.frombuffer(data[start : start + 2**18 + 3] + b"\n", np.uint8)
        before, first, second, third = block[:-3], block[1:-2], block[2:-1], block[3:]
        opens = (before <= ord('"')) | (before == ord(delimiter))  # white space, too
        # Bytes wrap round below zero.
        padded = ((first == ord("0")) | (first == ord("+"))) & (second - ord("0") < 10)
        padded |= (first == ord("-")) & (second == ord("0")) & (third - ord("0") < 10)
        if (opens & padded).any():
            return True
    return False


def _is_clear(sample: list[list[str]], j: int, mark: str, usual: str | None) -> bool:
    """Whether pandas may parse a column, given that it would read 1.234 without a doubt."""
    column = [row[j] for row in sample if j < len(row)]
    return (cells.decimal_mark(column) if mark in "".join(column) else usual) == mark


def _parse(
    data: bytes,
    delimiter: str,
    columns: Iterable[int],
    typed: Collection[int] = (),
    decimal: str = ".",
    gaps: Collection[str] = (),
) -> pd.DataFrame:
    """Read some columns as text or, if `typed`, as numbers among which `gaps` are missing."""
    names = {str(j): j for j in columns}
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame: pd.DataFrame = pd.read_csv(
                io.BytesIO(data),
                sep=r"\s+" if delimiter == SPACES else delimiter,
                usecols=[*names],
                index_col=False,
                dtype={name: object for name, j in names.items() if j not in typed},
                na_values={name: ["", *gaps] if j in typed else [""] for name, j in names.items()},
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                decimal=decimal,
                **_EXACT,
            )
    except (pd.errors.ParserError, OverflowError) as error:
        cause = str(error).split("error: ")[-1].strip()
        if cause == "out of memory":
            raise MemoryError from None
        raise SimlabError(
            f"The rows do not line up ({cause}). Close any open quote, and put quotes round "
            f"values that contain {delimiter!r}."
        ) from None
    return frame.rename(columns=names)


def _check_quotes(frame: pd.DataFrame, delimiter: str, width: int, has_numbers: bool) -> None:
    """Refuse a stray quote, which makes one cell of every row up to the next."""
    for j in frame.select_dtypes(exclude="number"):
        column = frame[j].astype(str)
        for row in np.flatnonzero(column.str.contains("\n", regex=False, na=False)):
            cell = column.iloc[row]
            delimiters, breaks = cell.count(delimiter), cell.count("\n")
            if has_numbers:  # a comment may have line breaks and commas too
                parts = cell.replace("\n", delimiter).split(delimiter)
                holds_rows = delimiters >= width - 1 and any(map(cells.is_number, parts))
            else:
                holds_rows = delimiters == breaks * (width - 1)
            if holds_rows:
                raise SimlabError(
                    f"A quote in row {row + 1} makes one cell of {breaks + 1:,} lines that look "
                    "like rows. Remove the quote or, if they are one cell, its line breaks."
                )


def _short_rows(data: bytes, dialect: Dialect, width: int, kept: pd.Index) -> list[str]:
    """Warn of rows that lack a cell, since their later values may be in the wrong columns."""
    rows = split_rows(io.TextIOWrapper(io.BytesIO(data), "utf-8"), dialect.delimiter)
    widths = pd.Series(len(row) for row, _ in rows).reindex(kept + 1)
    if not len(short := np.flatnonzero(widths < width) + 1):
        return []
    if dialect.delimiter == SPACES or dialect.padded:
        raise SimlabError(
            f"The header has more cells than {name_rows(short)}, and spaces do not show which is "
            "missing. Write NA in each gap."
        )
    return [
        f"The header has more cells than {name_rows(short)}. The last ones are taken to be "
        "missing: check that no earlier one is."
    ]
