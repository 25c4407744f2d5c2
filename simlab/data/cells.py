"""Read cells as people write them: as numbers in either convention, missing marks, or labels."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

# In a column of labels, "None" and "-" may well be labels.
MISSING_LABELS = {"", "na", "n/a", "#n/a", "nan", "<na>", "null"}
MISSING_NUMBERS = MISSING_LABELS | {
    "none",
    "nil",
    "missing",
    "n.a.",
    ".",
    "..",
    "?",
    "-",
    "--",
    "–",
    "—",
}
_SPREADSHEET_ERROR = re.compile(r"#(div/0!|name\?|null!|num!|ref!|value!)")
_CURRENCY = re.compile(r"^([+-]?)[$€£¥] ?| ?[$€£¥%]$")


def _pattern(point: str, comma: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{comma} '’]\d{{2,3}})*[{comma} '’]\d{{3}}"
    return re.compile(rf"[+-]?(?:(?:\d+|{grouped})(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}


def tidy(cell: Any) -> str:
    """Return a cell's text with its accents composed and its white space made plain."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return " ".join(unicodedata.normalize("NFC", str(cell)).replace("\0", "").split())


def is_missing(cell: Any) -> bool:
    if not isinstance(cell, str):
        return isinstance(cell, float) and math.isnan(cell)
    text = cell.strip().lower()
    return text in MISSING_NUMBERS or _SPREADSHEET_ERROR.fullmatch(text) is not None


def number(cell: Any, decimal: str) -> float | None:
    """Return a cell's value under this decimal mark, or None if it is not a number."""
    if not isinstance(cell, str):
        return float(cell) if hasattr(cell, "__float__") else None
    text = cell.strip()
    if not text.isascii():  # not NFKC, which would read 10² as 102
        text = " ".join(text.replace("−", "-").replace("．", ".").replace("，", ",").split())
    text = _CURRENCY.sub(r"\1", text)
    return float(text.translate(_PLAIN[decimal])) if _PATTERNS[decimal].fullmatch(text) else None


def decimal_marks(cells: Iterable[Any]) -> list[str]:
    """Return the decimal mark of each cell that can be read in only one way, unlike 1.234."""
    marks = []
    for cell in cells:
        if isinstance(cell, str) and ("." in cell or "," in cell):
            fits = [mark for mark in ".," if number(cell, mark) is not None]
            marks += fits * (len(fits) == 1)
    return marks
