"""Read cells as people write them: as numbers in either convention, missing marks, or labels."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

# In a column of labels, "None" and "-" may well be labels.
MISSING_LABELS = {"", "na", "n/a", "#n/a", "nan", "<na>", "null", "\\n"}
MISSING_LABELS |= {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}
MISSING_NUMBERS = MISSING_LABELS | {"none", "nil", "missing", "n.a.", "-nan"}
MISSING_NUMBERS |= {".", "..", "...", "?", "-", "--", "–", "—"}
_SIGNS = "$£¥₠-₿"
_CURRENCY = re.compile(rf"^([+-]?) ?[A-Z]{{0,2}}[{_SIGNS}] ?| ?[{_SIGNS}%]$")
_QUANTITY = re.compile(r"([<>≤≥~≈(]?=? ?)[+−-]?[.,]?\d[\d.,]*( ?[^\d+]*)")  # 12 kg, <0.5 or (5)
DATE = re.compile(r"(\d+[-/.]\w+[-/.]\d+|\d{4}-\d\d|\d+:\d\d)([ T:].*)?")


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
    return cell.strip().lower() in MISSING_NUMBERS


def label(cell: Any) -> str:
    """Return a cell as a category's name. 3.0 is 3, but codes such as 1.1 and 1.10 stay apart."""
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", tidy(cell))


def unit(cell: Any) -> tuple[str, ...] | None:
    """Return the text before and after a quantity such as "<5 kg", or None for anything else."""
    found = _QUANTITY.fullmatch(tidy(cell))
    return found.groups() if found else None


def number(cell: Any, decimal: str) -> float | None:
    """Return a cell's value under this decimal mark, or None if it is not a number."""
    if isinstance(cell, int) and abs(cell) > 1e308:
        return math.inf
    if not isinstance(cell, str):
        return float(cell) if hasattr(cell, "__float__") else None
    text = cell.strip()
    if not text.isascii():  # not NFKC, which would read 10² as 102
        text = " ".join(text.replace("−", "-").replace("．", ".").replace("，", ",").split())
    text = _CURRENCY.sub(r"\1", text)
    return float(text.translate(_PLAIN[decimal])) if _PATTERNS[decimal].fullmatch(text) else None


def decimal_mark(cells: Iterable[Any]) -> str | None:
    """Return the usual mark among the cells that can be read in only one way, unlike 1.234."""
    marks = Counter[str]()
    for cell in cells:
        if isinstance(cell, str) and ("." in cell or "," in cell):
            fits = [mark for mark in ".," if number(cell, mark) is not None]
            if len(fits) == 1:
                marks[fits[0]] += 1
    return marks.most_common(1)[0][0] if marks else None
