"""Find in a workbook's own markup what its reader does not tell: sizes, merges and formulas.

The reader lays a sheet out in full before it can be measured, so one far cell in a small file
could take all the memory.
"""

import io
import re
import zipfile
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree

import numpy as np

from simlab.checks import SimlabError
from simlab.data.table import MAX_BYTES

MAX_PLACES = 5 * 10**7  # in a sheet of an xlsx file, at 32 bytes each
MAX_PLACES_IN_ALL = 15 * 10**6  # in an xls or ods file, whose sheets are all laid out, and copied

Place = tuple[int, int]  # a row and a column, from 0

# In an xls file, the record that starts a sheet, and those of a number or a text with their place
_XLS_SHEET = re.compile(rb"\x09\x08\x10\0\0\x06\x10\0")
_XLS_CELL = re.compile(rb"(?:\x03\x02\x0e|\x7e\x02\x0a|\xfd\0\x0a)\0(...\0)", re.DOTALL)
_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_CELL = rb'<c r="([A-Z]{1,3})(\d{1,9})"'
_FILLED_CELL = re.compile(_CELL + rb"[^>/]*>(?!</c>)")
_FORMULA = re.compile(_CELL + rb"([^>/]*)><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v>([^<]*))?")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass
class Markup:
    """Each sheet's merged ranges (for ods) and formulas without a result (for xlsx), by name."""

    merged: dict[str, list[tuple[Place, Place]]] = field(default_factory=dict)
    uncalculated: dict[str, list[Place]] = field(default_factory=dict)

    @classmethod
    def of(cls, data: bytes) -> "Markup":
        """Look through a workbook, and refuse one that is too large to open."""
        markup = cls()
        if not data.startswith(b"PK"):
            _check_places(sum(map(_xls_area, _XLS_SHEET.split(data)[1:])), MAX_PLACES_IN_ALL)
            return markup
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise SimlabError("The workbook unpacks to over the limit of 1 GB. Save it as CSV.")
        if "content.xml" in archive.namelist():
            markup._scan_ods(archive.open("content.xml"))
        elif "xl/workbook.xml" in archive.namelist():
            markup._scan_xlsx(archive)
        return markup

    def _scan_xlsx(self, archive: zipfile.ZipFile) -> None:
        book = archive.read("xl/workbook.xml")
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "").split("xl/")[-1] for link in links}
        for sheet in ElementTree.fromstring(book).iterfind(".//{*}sheet"):
            link = next((value for name, value in sheet.items() if name.endswith("}id")), None)
            part = f"xl/{targets.get(link)}"
            xml = archive.read(part) if part in archive.namelist() else b""
            # What a sheet declares includes empty cells that have a format, and those cost nothing.
            if not 0 < _area(_DIMENSION.findall(xml, 0, 4096)) <= MAX_PLACES:
                _check_places(_area(_FILLED_CELL.findall(xml)), MAX_PLACES)
            self.uncalculated[sheet.get("name", "")] = _uncalculated(xml, b"fullCalcOnLoad" in book)

    def _scan_ods(self, content: IO[bytes]) -> None:
        places = row = height = width = 0
        merged = list[tuple[Place, Place]]()
        for _, element in ElementTree.iterparse(content):
            if element.tag == f"{_ODS}table-row":
                column, repeats = 0, _count(element, "rows-repeated")
                for cell in element:
                    if (span := _count(cell, "rows-spanned")) > 1:
                        merged.append(((row, column), (row + span - 1, column)))
                    column += _count(cell, "columns-repeated")
                    if any(name.endswith("}value-type") for name in cell.attrib):
                        height, width = row + repeats, max(width, column)
                row += repeats
                _check_places(places + height * width, MAX_PLACES_IN_ALL)
                element.clear()
            elif element.tag == f"{_ODS}table":
                self.merged[element.get(f"{_ODS}name", "")], merged = merged, []
                places, row, height, width = places + height * width, 0, 0, 0


def _uncalculated(xml: bytes, stale: bool) -> list[Place]:
    """A program that cannot calculate leaves no result, or 0 in a workbook marked as stale."""
    formulas = _FORMULA.findall(xml) if b"<f" in xml else []
    calculated = {column for column, _, _, result in formulas if result not in (b"", b"0")}
    return [
        (int(row) - 1, _column(column) - 1)
        for column, row, kind, result in formulas
        if (stale and column not in calculated if result else b'"str"' not in kind)
    ]


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_ODS}number-{what}", 1))


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))


def _area(places: list[tuple[bytes, bytes]]) -> int:
    """Return how many cells lie between A1 and the furthest column and row of these."""
    width = max(map(_column, {column for column, _ in places}), default=0)
    return width * max((int(row) for _, row in places), default=0)


def _xls_area(sheet: bytes) -> int:
    places = np.frombuffer(b"".join(_XLS_CELL.findall(sheet)), "<u2").reshape(-1, 2)
    return int(np.prod(places.max(axis=0, initial=0) + 1.0))


def _check_places(places: int, most: int) -> None:
    if places > most:
        raise SimlabError(
            f"The workbook's cells span over {most:,} places. Delete any stray cell far from the "
            "table, or save the table as CSV."
        )
