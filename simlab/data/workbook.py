"""Read the sheet of an Excel workbook that holds the table."""

import io
import itertools
import zipfile

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from simlab.checks import SimlabError, choose
from simlab.data import cells
from simlab.data.layout import HEADER_WITHIN, SAMPLE_LINES, data_rows, find_header
from simlab.data.table import Table


def read_workbook(data: bytes, wanted: set[str], sheet: str | None, max_bytes: int) -> Table:
    try:
        _refuse_huge(data, max_bytes)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = book.sheet_names if sheet is None else [choose("sheet", sheet, book.sheet_names)]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        found = {
            name: find_header(it.to_python(nrows=HEADER_WITHIN), wanted)
            for name, it in sheets.items()
        }
        name = max(found, key=lambda each: found[each][0][0])
        header, *body = sheets[name].to_python()[found[name][1] :] or [[]]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise SimlabError(
            f"The workbook cannot be opened: {error}. Save it again as xlsx or CSV."
        ) from None
    frame = pd.DataFrame(body, dtype=object).replace(r"^\s*$", None, regex=True)
    frame, notes = data_rows(frame, len(header))
    table = Table(
        [*map(cells.tidy, header)],
        len(frame),
        lambda j: frame[j].infer_objects(),
        usual_decimal=cells.decimal_mark(itertools.chain(*body[:SAMPLE_LINES])),
        notes=notes,
    )
    if sum(score[0] == len(wanted) for score, _ in found.values()) > 1:
        table.notes.append(
            f"Several sheets have these columns. This is {name!r}; --sheet picks another."
        )
    return table


def _refuse_huge(data: bytes, max_bytes: int) -> None:
    """A small xlsx file can unpack to a vast one."""
    if (
        data.startswith(b"PK")
        and sum(it.file_size for it in zipfile.ZipFile(io.BytesIO(data)).infolist()) > max_bytes
    ):
        raise SimlabError("The workbook unpacks to over the limit of 1 GB. Save the table as CSV.")
