"""The error that bad input raises, and the checks and wording that every layer shares."""

import difflib
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

DEFAULT_SEED = 1
MAX_SEED = 2**128 - 1
MAX_REPS = 10**12
MAX_THREADS = 1024

_MOST_SHOWN = 40  # choices in a message
_REAL: Any = (int, float, Real)  # the abstract class is slow to test, so it comes last


class SimlabError(ValueError):
    """Bad input. The message gives the cause and the remedy.

    Example:
        >>> dataset("galtn")
        Traceback (most recent call last):
        simlab.checks.SimlabError: ...
    """


def whole(name: str, value: Any, low: int, high: int) -> int:
    """Return `value` as an int from `low` to `high`. A float such as 1e6 counts."""
    if isinstance(value, _REAL) and low <= value <= high and value % 1 == 0:
        return int(value)
    raise SimlabError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")


def between(name: str, value: float, low: float, high: float) -> float:
    """Return `value` if it lies strictly between `low` and `high`."""
    if isinstance(value, _REAL) and low < value < high:
        return float(value)
    raise SimlabError(f"{name} must lie strictly between {low:g} and {high:g}, not {value!r}.")


def choose(what: str, name: str, known: Iterable[str]) -> str:
    """Return the known spelling of `name`, which may be in any letter case."""
    known = list(known)
    if name in known:  # a user's own names may differ in letter case alone
        return name
    spellings = {each.lower(): each for each in known}
    wanted = str(name).lower()
    if wanted in spellings:
        return spellings[wanted]
    near = [each for each in spellings if wanted and wanted in each]
    near = near or difflib.get_close_matches(wanted, spellings, n=1)
    guess = f" Did you mean {spellings[near[0]]!r}?" if near else ""
    shown = ", ".join(known[:_MOST_SHOWN])
    more = f" and {len(known) - _MOST_SHOWN:,} more" if len(known) > _MOST_SHOWN else ""
    raise SimlabError(f"Unknown {what} {name!r}.{guess} Choose from {shown}{more}.")


def explain_invalid(error: Mapping[str, Any], key: str, allowed: object = "") -> str:
    """Word one of pydantic's errors about the setting `key`. `allowed` is its range, in words.

    For example, "--n: '10.5' will not do; give a valid integer from 5 to 100."
    """
    where = f"{key}: " if key else ""
    if error["type"] == "value_error":
        return f"{where}{error['ctx']['error']}"
    if error["type"] == "missing":
        return f"{key} is missing. Give it a value."
    wanted = re.split(", (?:unable|got) ", error["msg"])[0].replace("Input should be", "give")
    wanted = wanted.replace("valid number", "decimal number")  # and so not 10% or 1/3
    wanted = re.sub("^give (?=less|greater)", "give a value ", wanted[0].lower() + wanted[1:])
    return f"{where}{error['input']!r} will not do; {wanted} {allowed}".rstrip() + "."


def listed(words: Iterable[str]) -> str:
    """Join words as "a, b and c"."""
    words = list(words)
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def printable(text: str) -> str:
    """Replace control characters, so that a user's text cannot steer a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
