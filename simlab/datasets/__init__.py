"""The built-in tables, which every command that reads a file also takes by name."""

import csv
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlab.checks import choose

CREDITS = {
    "test-scores": "30 students, from the Line Fitting Tool's introduction to regression",
    "galton": "Galton 1886, as published in R's HistData by Michael Friendly",
    "batters": "Efron and Morris 1975, as published in R's pscl",
    "anscombe": "Anscombe 1973",
}


def dataset(name: str) -> dict[str, NDArray[Any]]:
    """Return a built-in table, as a dict of NumPy columns of numbers or text.

    Parameters
    ----------
    name
        "test-scores": `Test Score`, `Hours Studied`, `Hours Slept` and `Aptitude` of 30 students,
        from the Line Fitting Tool's introduction to regression.

        "galton": the heights in inches of 928 grown children (`child`) and the average of their
        parents' (`parent`), with women's multiplied by 1.08 (Galton 1886).

        "batters": 18 baseball players of 1970, with `name`, `team`, `league`, the batting average
        over the `first` 45 at-bats and over the `rest` of the season, `first_hits` and
        `rest_at_bats` (Efron and Morris 1975).

        "anscombe": four sets of 11 points with one fitted line, `x1`, `y1` to `x4`, `y4`
        (Anscombe 1973).

    Examples
    --------
    >>> heights = dataset("galton")
    >>> len(heights["child"])
    928
    """
    header, *rows = csv.reader(csv_file(name).read_text("utf-8").splitlines())
    return dict(zip(header, map(_column, zip(*rows, strict=True)), strict=True))


def csv_file(name: str) -> Traversable:
    """Return the file that holds a built-in table."""
    return resources.files(__name__) / f"{choose('built-in table', name, CREDITS)}.csv"


def _column(cells: tuple[str, ...]) -> NDArray[Any]:
    try:
        return np.array(cells, float)
    except ValueError:
        return np.array(cells)
