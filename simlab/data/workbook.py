"""Read the sheet of an Excel workbook that holds the table."""

import io
import itertools
import re
import zipfile
import zlib
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from simlab.checks import SimlabError, choose
from simlab.data import cells
from simlab.data.layout import HEADER_WITHIN, SAMPLE_LINES, data_rows, find_header
from simlab.data.table import Table, check_shape

MAX_CELLS = 10**7  # each becomes a Python object
_MAX_AREA = 5 * 10**7  # a sheet is laid out in full, at 32 bytes a place, before it can be measured
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>(?!</c>)')


def read_workbook(data: bytes, wanted: set[str], sheet: str | None, max_bytes: int) -> Table:
    try:
        _refuse_huge(data, max_bytes)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = book.sheet_names if sheet is None else [choose("sheet", sheet, book.sheet_names)]
        name, rows, matches = _likeliest(book, names, wanted)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise SimlabError(
            f"The workbook cannot be opened: {error}. Save it again as xlsx or CSV."
        ) from None
    header, *body = rows or [[]]
    frame = pd.DataFrame(body, dtype=object).replace(r"^\s*$", None, regex=True)
    frame, notes = data_rows(frame, len(header))
    table = Table(
        [*map(cells.tidy, header)],
        len(frame),
        lambda j: frame[j].infer_objects(),
        usual_decimal=cells.decimal_mark(itertools.chain(*body[:SAMPLE_LINES])),
        notes=notes,
    )
    if matches > 1:
        table.notes.append(
            f"Several sheets have these columns. This is {name!r}; --sheet picks another."
        )
    return table


def _likeliest(
    book: CalamineWorkbook, names: list[str], wanted: set[str]
) -> tuple[str, list[list[Any]], int]:
    """Return the best sheet's name, its rows from the header on, and how many have every name."""
    best, scores = None, list[int]()
    for name in names:  # one at a time, since a sheet takes memory for its empty cells too
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        (score, _), top = find_header(sheet.to_python(nrows=HEADER_WITHIN), wanted)
        if score > max(scores, default=-1):
            best = name, sheet, top
        scores.append(score)
        del sheet
    if best is None:
        raise SimlabError("The workbook has no sheets. Save it again as xlsx or CSV.")
    name, sheet, top = best
    check_shape(sheet.height - top - 1, sheet.width, MAX_CELLS)
    return name, sheet.to_python()[top:], scores.count(len(wanted))


def _refuse_huge(data: bytes, max_bytes: int) -> None:
    """A small xlsx file can unpack to a vast one, or have one cell that makes its sheet vast."""
    if not data.startswith(b"PK"):
        return
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(it.file_size for it in archive.infolist()) > max_bytes:
        raise SimlabError("The workbook unpacks to over the limit of 1 GB. Save the table as CSV.")
    for name in filter(_SHEET.fullmatch, archive.namelist()):
        with archive.open(name) as sheet:
            declared = _area(_DIMENSION.findall(sheet.read(4096)))
        # What a sheet declares includes empty cells that have a format, and those cost nothing.
        if declared > _MAX_AREA and _area(_FILLED_CELL.findall(archive.read(name))) > _MAX_AREA:
            raise SimlabError(
                f"A sheet's cells span over {_MAX_AREA:,} places. Delete any stray cell far "
                "from the table, or save the table as CSV."
            )


def _area(places: list[tuple[bytes, bytes]]) -> int:
    """Return how many cells lie between A1 and the furthest column and row of these."""
    letters = max((column for column, _ in places), key=lambda it: (len(it), it), default=b"")
    width = sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))
    return width * max((int(row) for _, row in places), default=0)
