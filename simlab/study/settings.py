"""Read a TOML file as settings that JSON can hold, which is how they are compared and saved."""

import codecs
import math
import re
import tomllib
from pathlib import Path
from typing import Any

from simlab.checks import SimlabError

MAX_DEPTH, MAX_DIGITS = 20, 100
# tomllib takes memory in proportion to the square of a dotted key's length.
_LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+ (?:[\w-]++ | "(?:[^"\\\n]|\\.)*+" | '[^'\n]*+') [ \t]*+){{{MAX_DEPTH}}}""",
    re.VERBOSE,
)
_TOO_DEEP = f"The study nests keys or lists over {MAX_DEPTH} deep. Check its dots and brackets."


def read_settings(path: Path) -> dict[str, Any]:
    """Return a TOML file's keys and values."""
    try:
        data = path.read_bytes()
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell saves
        text = data.decode("utf-16" if wide else "utf-8-sig")
        given = None if _LONG_KEY.search(text) else tomllib.loads(text)
    except (OSError, ValueError, RecursionError) as error:
        raise SimlabError(f"{path} is not valid TOML in UTF-8: {error}. Mend it there.") from None
    if given is None:
        raise SimlabError(_TOO_DEEP)
    return {key: _plain(key, value, 1) for key, value in given.items()}


def _plain(key: str, value: Any, depth: int) -> Any:
    """Return a value with its dates, infinities and NaNs as text."""
    if depth > MAX_DEPTH:
        raise SimlabError(_TOO_DEEP)
    match value:
        case dict():
            return {name: _plain(name, part, depth + 1) for name, part in value.items()}
        case list():
            return [_plain(key, part, depth + 1) for part in value]
        case int() if abs(value) >= 10**MAX_DIGITS:
            raise SimlabError(f"{key} has over {MAX_DIGITS} digits. Give a smaller number.")
        case int() | float() if math.isfinite(value):
            return value
    return str(value)
