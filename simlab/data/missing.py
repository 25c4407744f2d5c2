"""Decide which cells stand for a missing value, and refuse to guess where that is in doubt."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simlab.checks import SimlabError
from simlab.data import cells
from simlab.kernels.jit import Array

# What stands for a missing value: -999, "-999,-99", a list of codes, or "none"
Codes = str | float | Collection[str | float] | None

_NINES = re.compile(r"-9|-?9+\.?9+")
_REGIONS = {"EU", "EMEA", "APAC", "LATAM"}  # beside which NA is North America


@dataclass(frozen=True)
class Missing:
    """The codes that the user declared, and whether the usual marks, such as NA, count too."""

    codes: frozenset[str] = frozenset()
    usual: bool = True

    @classmethod
    def of(cls, na: Codes) -> "Missing":
        """Read the `na` option."""
        given = [] if na is None else na if isinstance(na, Collection) else [na]
        given = [na] if isinstance(na, str) else given
        codes = {cells.key(cells.label(code)) for each in given for code in str(each).split(",")}
        return cls(frozenset(codes - {"none"}), "none" not in codes)

    @property
    def numbers(self) -> Array:
        """The declared codes that are numbers."""
        values = [cells.number(code, ".") for code in self.codes]
        exact = np.array([value for value in values if value is not None], float)
        return np.append(exact, exact[exact % 1 > 0].astype("f4"))  # as Stata would store -9.99

    def has(self, cell: Any) -> bool:
        """Whether a cell is one of the declared codes."""
        return cells.key(cell) in self.codes

    def among_numbers(self, cell: Any) -> bool:
        """Whether a cell that is no number is missing, in a column of numbers."""
        return self._matches(cells.tidy(cell), cells.MISSING_NUMBER)

    def in_labels(self, name: str, labels: Sequence[str], quoted: bool) -> set[str]:
        """Return those of a column's labels that are missing. If `quoted`, NA is a label."""
        found = {label for label in labels if self._matches(label, cells.MISSING_LABEL)}
        if "na" in self.codes:
            return found
        if quoted:
            found.discard("NA")
        others = [label for label in labels if label not in found]
        for mark in found & {"NA", "Na", "na"}:
            alike = [label for label in others if _shape(label) == _shape(mark)]
            if 2 * len(alike) > len(others) or (mark == "NA" and _REGIONS & {*others}):
                raise SimlabError(
                    f"Column {name!r} holds {mark!r} among codes such as {(alike or others)[0]!r}, "
                    "so it may be one of them or a missing value. Give --na none if it is a "
                    "label, or --na NA if it is missing."
                )
        return found

    def blanked(self, name: str, values: Array) -> Array:
        """Return a column with NaN for the declared codes. Refuse what looks like another code."""
        if self.codes:
            values = np.where(np.isin(values, self.numbers), np.nan, values)
        if self.usual and (code := _code_of_nines(values)) is not None:
            raise SimlabError(
                f"Row {(values == code).argmax() + 1} of column {name!r} holds {_written(code)}, "
                "which is far from the other values and looks like a code for missing. Give "
                f"--na {_written(code)} if it is, or --na none if it is a real value."
            )
        return values

    def _matches(self, text: str, marks: re.Pattern[str]) -> bool:
        return not text or self.has(text) or bool(self.usual and marks.fullmatch(text))


def _shape(label: str) -> list[tuple[bool, bool]]:
    return [(letter.isupper(), letter.islower()) for letter in label]


def _written(value: float) -> str:
    return f"{value:.7g}" if value % 1 else f"{value:.0f}"


def _code_of_nines(values: Array) -> float | None:
    """Return an extreme such as -999 or 99.9, if it lies far from the values that are no codes."""
    codes = list[float]()
    while len(values) > 2:
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        if far := [code for code in codes if _is_far(code, low, high)]:
            return far[0]
        if not (nines := [end for end in (low, high) if _NINES.fullmatch(_written(end))]):
            break
        codes += nines  # and one may hide another, as -999 does -99
        values = values[~np.isin(values, nines) & ~np.isnan(values)]
    return None


def _is_far(code: float, low: float, high: float) -> bool:
    """Whether a code is set apart from a range by its size, its sign or a wide gap."""
    gap = max(low - code, code - high)
    by_sign = code < 0 <= low and (code != -9 or high < 9)
    return abs(code) > 3 * max(high, -low) or by_sign or gap > max(5 * (high - low), abs(code) / 3)
