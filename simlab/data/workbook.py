"""Read the sheet of an Excel or OpenDocument workbook that holds the table."""

import io
import itertools
import zlib
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from simlab.checks import SimlabError, choose
from simlab.data import cells
from simlab.data.layout import HEADER_WITHIN, SAMPLE_ROWS, Layout, find_header
from simlab.data.sheet_markup import Markup
from simlab.data.table import Reading, Table, check_shape

MAX_CELLS = 10**7  # each becomes a Python object
_ZIP_ERRORS = BadZipFile, zlib.error, RuntimeError, EOFError


class _Uncalculated:
    """Stands for a formula that has no result."""

    def __str__(self) -> str:
        return "=…"


_UNCALCULATED = _Uncalculated()


def read_workbook(data: bytes, reading: Reading) -> Table:
    """Read the sheet that was asked for, or the first visible one with the wanted columns."""
    try:
        markup = Markup.of(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet, notes = _choose_sheet(book, reading, markup)
    except (CalamineError, ParseError, KeyError, *_ZIP_ERRORS) as error:
        raise SimlabError(
            f"The workbook cannot be opened: {error}. Save it again as xlsx or CSV."
        ) from None
    check_shape(sheet.height - 1, sheet.width, MAX_CELLS)
    rows = _rows(sheet, markup)
    header, *body = rows[find_header(rows, reading.wanted)[0] :] or [[]]
    layout = Layout.of(header, body[:SAMPLE_ROWS], reading)
    frame = pd.DataFrame([[*map(_or_none, row)] for row in body[layout.label_rows :]], dtype=object)
    frame = layout.data_rows(frame, frame.count(axis=1).to_numpy())
    usual = cells.decimal_mark(itertools.chain(*body[:SAMPLE_ROWS]))

    def cells_of(j: int) -> "pd.Series[Any]":
        if (pending := frame[j].isin([_UNCALCULATED])).any():
            raise SimlabError(
                f"Row {pending.argmax() + 1} of column {layout.names[j]!r} holds a formula that "
                "was never calculated. Open the workbook, recalculate it and save it."
            )
        return frame[j].infer_objects()

    return Table(layout.names, len(frame), cells_of, reading, notes + layout.notes, usual)


def _or_none(cell: Any) -> Any:
    return None if isinstance(cell, str) and not cell.strip() else cell


def _choose_sheet(
    book: CalamineWorkbook, reading: Reading, markup: Markup
) -> tuple[CalamineSheet, list[str]]:
    def load(name: str) -> CalamineSheet:
        return book.get_sheet_by_name(name, load_merged_cells=name not in markup.merged)

    if reading.sheet is not None:
        return load(choose("sheet", reading.sheet, book.sheet_names)), []
    shown = {
        about.name: about.visible == SheetVisibleEnum.Visible for about in book.sheets_metadata
    }
    best, complete = None, list[str]()
    for name in shown:  # one at a time, since a sheet takes memory for its empty cells too
        sheet = load(name)
        found = find_header(sheet.to_python(nrows=HEADER_WITHIN), reading.wanted)[1]
        score = shown[name], found, sheet.height > 1
        if best is None or score > best[0]:
            best = score, sheet
        complete += [name] * (found == len(reading.wanted) and sheet.height > 1)
        del sheet
    if best is None:
        raise SimlabError("The workbook has no sheets. Save it again as xlsx or CSV.")
    sheet = best[1]
    if complete and sheet.name not in complete:
        raise SimlabError(
            f"Only a hidden sheet has these columns. To read it, give --sheet {complete[0]!r}."
        )
    note = f"Several sheets have these columns. This is {sheet.name!r}; --sheet picks another."
    return sheet, [note] * (sum(shown[name] for name in complete) > 1)


def _rows(sheet: CalamineSheet, markup: Markup) -> list[list[Any]]:
    """Return a sheet's cells as they look: a merged cell stands in each row that it spans."""
    rows: list[list[Any]] = sheet.to_python()
    top, left = sheet.start or (0, 0)

    def fill(first: int, last: int, column: int, value: Any = None) -> None:
        if first >= top and left <= column < left + sheet.width:
            spanned = rows[first - top : last - top + 1]
            for row in spanned:
                row[column - left] = value or spanned[0][column - left]

    for row, column in markup.uncalculated.get(sheet.name, []):
        fill(row, row, column, _UNCALCULATED)
    merged = markup.merged.get(sheet.name)
    for (first, column), (last, _) in sheet.merged_cell_ranges if merged is None else merged:
        fill(first, last, column)
    return rows
