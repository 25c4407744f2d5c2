"""Read cells as people write them: as numbers in either convention, missing marks, or labels."""

import datetime
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

# Spreadsheets translate their errors: #N/A is #NV or #Н/Д, and #VALUE! is #WERT! or #¡VALOR!
_ERROR = r"#[¡¿]?[^\W\d][\w/]*[!?]|#\w/\w|#nv|#yok|#puuttuu|#hiányzik|#getting_data|err:\d+"
MISSING_LABEL = re.compile(rf"|na|n/a|nan|<na>|null|\\n|{_ERROR}", re.IGNORECASE)
# Among labels, "None" and "-" may well be labels.
MARK = re.compile(r"[^\w+<>∞]+|_+")
MISSING_NUMBER = re.compile(
    rf"{MISSING_LABEL.pattern}|{MARK.pattern}|none|nil|missing|n\.a\.|-nan|#[^\W\d]\S*",
    re.IGNORECASE,
)
_SIGNS = "$£¥₠-₿"
_CURRENCY = re.compile(rf"^([+-]?) ?[A-Z]{{0,2}}[{_SIGNS}] ?| ?[{_SIGNS}%]$")
_QUANTITY = re.compile(r"([<>≤≥~≈(]?=? ?)[+−-]?[.,]?\d[\d.,]*( ?[^\d+]*)")  # 12 kg, <0.5 or (5)
_WHOLE = re.compile(r"(-?\d+)[.,]00?")
DATE = re.compile(r"(\d+[-/.]\w+[-/.]\d+|\d{4}-\d\d|\d+:\d\d)([ T:.].*)?")
DURATION = re.compile(r"\d+ days?,? [\d:.]+|P[\dT][\d.DTHMS]+|(\d+ ?[hms][a-z]* ?){1,3}")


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


def key(name: Any) -> str:
    """Return the form in which names and codes are compared."""
    return tidy(name).casefold()


def is_number(cell: Any) -> bool:
    """Whether a cell is a number under either decimal mark."""
    value = number(cell, ".")
    return number(cell, ",") is not None if value is None else not math.isnan(value)


def is_word(cell: Any) -> bool:
    """Whether a cell is text that is neither a number nor a mark for a missing one."""
    return isinstance(cell, str) and not (MISSING_NUMBER.fullmatch(cell.strip()) or is_number(cell))


def label(cell: Any) -> str:
    """Return a cell as a category's name. 3.0 is 3, but codes such as 1.1 and 1.10 stay apart."""
    return whole[1] if (whole := _WHOLE.fullmatch(text := tidy(cell))) else text


def unit(cell: Any) -> tuple[str, ...] | None:
    """Return the text before and after a quantity such as "<5 kg", or None for anything else."""
    found = _QUANTITY.fullmatch(tidy(cell))
    return found.groups() if found else None


def number(cell: Any, decimal: str) -> float | None:
    """Return a cell's value under this decimal mark, or None if it has none. 5% is 0.05."""
    if isinstance(cell, int) and abs(cell) > 1e308:
        return math.inf
    if not isinstance(cell, str):
        return float(cell) if hasattr(cell, "__float__") else None
    text = cell.strip()
    if not text.isascii():  # not NFKC, which would read 10² as 102
        text = " ".join(text.replace("−", "-").replace("．", ".").replace("，", ",").split())
    scale, text = 100 if text.endswith("%") else 1, _CURRENCY.sub(_sign, text)
    if not _PATTERNS[decimal].fullmatch(text):
        return None
    return float(text.translate(_PLAIN[decimal])) / scale


def _sign(currency: re.Match[str]) -> str:
    return currency[1] or ""


def seconds(cell: Any) -> float | None:
    """Return a duration, or a time since midnight, in seconds. Anything else gives None."""
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(datetime.date.min, cell, None) - datetime.datetime.min
    return cell.total_seconds() if isinstance(cell, datetime.timedelta) else None


def decimal_mark(cells: Iterable[Any]) -> str | None:
    """Return the usual mark among the cells that can be read in only one way, unlike 1.234."""
    marks = Counter[str]()
    for cell in cells:
        if isinstance(cell, str) and ("." in cell or "," in cell):
            fits = [mark for mark in ".," if number(cell, mark) is not None]
            if len(fits) == 1:
                marks[fits[0]] += 1
    return marks.most_common(1)[0][0] if marks else None
