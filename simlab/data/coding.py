"""Code a formula's variables as the columns of R's `model.matrix`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.data.expressions import FACTORS
from simlab.data.formula import MAX_TERMS, Formula
from simlab.data.syntax import Call, Name, Node, write
from simlab.data.table import name_rows
from simlab.kernels.jit import Array

MAX_CELLS = 10**8
_BLOCK_CELLS = 2**22  # formulaic copies what it is given several times


class Coding:
    """Turns variables into columns. The first data fix the levels.

    Attributes:
        levels: Each factor's levels, the baseline first.
        crossed: Whether each column belongs to an interaction with a factor.
        marginal: Whether each belongs to a term within another, as a is within a:b.
    """

    def __init__(self, formula: Formula, values: Mapping[Node, Any], n: int) -> None:
        self._formula = formula
        self.levels = {
            variable: value.categories[np.flatnonzero(np.bincount(value.codes))]
            for variable, value in values.items()
            if isinstance(value, pd.Categorical)
        }
        for variable, levels in self.levels.items():
            if len(levels) == 1:
                raise SimlabError(
                    f"{write(variable)} is {levels[0]!r} in every row used, so it explains "
                    "nothing. Drop it."
                )
        self._terms = self._choose_contrasts()
        width = {key: len(self.levels.get(key, ())) or values[key].size // n for key in values}
        widths = [
            math.prod(width[variable] - contrast for variable, contrast in term.items())
            for term in self._terms
        ]
        check_cells(sum(widths), n)
        crossed = [len(term) > 1 and bool(term.keys() & self.levels) for term in self._terms]
        self.crossed = np.repeat(crossed, widths).astype(bool)
        marginal = [any(term.keys() < rest.keys() for rest in self._terms) for term in self._terms]
        self.marginal = np.repeat(marginal, widths).astype(bool)

    def _choose_contrasts(self) -> list[dict[Node, bool]]:
        """Say of each variable in each term whether it loses its first level.

        In R a factor does if the rest of its term lies within an earlier term, or is empty. With
        no intercept, the first factor in the model keeps every level.
        """
        terms, earlier, spare = [], [set[Node]()], not self._formula.intercept
        for term in self._formula.terms:
            contrasts = dict.fromkeys(term, False)
            for factor in filter(contrasts.__contains__, self.levels):
                contrasts[factor] = not spare and any(
                    {*term} - {factor} <= seen for seen in earlier
                )
                spare = False
            terms.append(contrasts)
            earlier.append({*term})
        return terms

    def columns(self, values: Mapping[Node, Any], rows: NDArray[Any]) -> tuple[Array, list[str]]:
        """Return every column, after any intercept's, and its name. `rows` are for messages."""
        check_cells(len(self.crossed), len(rows))
        parts = dict.fromkeys(part for term in self._terms for part in term.items())
        # Two parts may go by one name, as k and C(k) do, so padding keeps their keys apart.
        keys = {part: _name(part[0]) + "\0" * place for place, part in enumerate(parts)}
        data = {keys[part]: self._part(*part, values[part[0]], rows) for part in parts}
        terms = [[keys[part] for part in term.items()] for term in self._terms]
        first = int(self._formula.intercept)
        x = np.empty((len(rows), first + len(self.crossed)), order="F")
        x[:, :first] = 1
        return x, [name.replace("\0", "") for name in _expand(terms, data, x[:, first:])]

    def _part(self, variable: Node, contrast: bool, value: Any, rows: NDArray[Any]) -> Any:
        if variable not in self.levels:
            return value
        levels = self.levels[variable]
        if (unseen := ~value.categories.isin(levels)[value.codes]).any():
            raise SimlabError(
                f"{write(variable)} is {value[int(unseen.argmax())]!r} in "
                f"{name_rows(rows[unseen][:1])}, a level that the fit never saw. Use one of "
                f"{', '.join(levels[:20])}."
            )
        if contrast and variable not in self.baselines:  # I(x > 1) needs no [TRUE]
            return 1.0 * (value == "TRUE")
        return value.set_categories(levels[contrast:])

    @property
    def baselines(self) -> dict[Node, str]:
        """The first level of each factor, apart from plain conditions such as I(x > 1)."""
        return {
            variable: levels[0]
            for variable, levels in self.levels.items()
            if [*levels] != ["FALSE", "TRUE"] or _name(variable) != write(variable)
        }


class Aliasing:
    """The columns that the columns before them determine, to which R's `lm` gives NA.

    Attributes:
        kept: Whether each column stays in the model.
    """

    def __init__(self, x: Array, optional: NDArray[np.bool_]) -> None:
        """`x` includes any intercept. Of the last columns, only the `optional` may be left out."""
        self.kept, self._first = np.ones(len(optional), bool), x.shape[1] - len(optional)
        self._sizes, self._null = np.ones(x.shape[1]), np.empty((x.shape[1], 0))
        if not optional.any():
            return
        products = x.T @ x
        self._sizes = np.sqrt(np.where(products.diagonal(), products.diagonal(), 1))
        squares, directions = np.linalg.eigh(products / self._sizes / self._sizes[:, None])
        # The products lose half the digits, so the data themselves settle the doubtful directions.
        doubtful = directions[:, squares < 1e-8]
        remainders = x @ (doubtful / self._sizes[:, None])
        squares, directions = np.linalg.eigh(remainders.T @ remainders)
        null = self._null = doubtful @ directions[:, squares < 1e-20]
        for column in reversed(range(len(optional))):  # each dependence costs its last column
            if (length := np.linalg.norm(share := null[self._first + column])) > 1e-6:
                null = null - np.outer(null @ share, share) / length**2
                self.kept[column] = not optional[column]

    def reduced(self, x: Array) -> Array:
        """Return the kept columns, without the intercept's."""
        return x[:, self._first :] if self.kept.all() else x[:, self._first :][:, self.kept]

    def estimable(self, x: Array) -> NDArray[np.bool_]:
        """Say of each new row whether the data determine its mean."""
        rows = x / self._sizes
        return np.asarray(abs(rows @ self._null).sum(axis=1) <= 1e-6 * abs(rows).sum(axis=1))


def check_cells(columns: int, rows: int, at_least: bool = False) -> None:
    """Refuse a model matrix that is too large, before it is built."""
    if columns > MAX_TERMS or columns * rows > MAX_CELLS:
        raise SimlabError(
            f"The model has {'at least ' * at_least}{columns:,} terms and {rows:,} rows. The "
            f"limits are {MAX_TERMS} terms and {MAX_CELLS:,} cells: use fewer terms or categories."
        )


def _expand(terms: list[list[str]], data: Mapping[str, Any], out: Array) -> list[str]:
    """Fill `out` with each term's products of the named variables, and name the columns."""
    plain = [key for key, value in data.items() if value.dtype == float and value.ndim == 1]
    if terms == [[key] for key in plain]:  # formulaic takes a tenth of a second to import
        for place, key in enumerate(plain):
            out[:, place] = data[key]
        return plain

    import formulaic
    from formulaic.parser.types import Factor, Term

    # Looked up by their keys, so that formulaic runs no text as code
    factors = ([Factor(key, eval_method="lookup") for key in term] for term in terms)
    formula = formulaic.SimpleFormula(map(Term, factors), _ordering="none")
    height = _BLOCK_CELLS // out.shape[1]
    for start in range(0, len(out), height):
        block = slice(start, start + height)
        frame = formulaic.model_matrix(
            formula,
            pd.DataFrame(index=range(len(out))[block]),
            context={key: _wrapped(value[block]) for key, value in data.items()},
            ensure_full_rank=False,
            na_action="ignore",
        )
        for place, (_, column) in enumerate(frame.items()):
            out[block, place] = column
    return [*frame]


def _wrapped(value: Any) -> Any:
    """Return labels, or the columns of a poly(), as formulaic takes them."""
    if isinstance(value, pd.Categorical):
        return pd.Series(value)
    return value if value.ndim == 1 else dict(enumerate(value.T, 1))


def _name(variable: Node) -> str:
    """Return what a variable's columns are called: C(year) has the dummies year[2001] and so on."""
    inside = variable
    while isinstance(inside, Call) and inside.function in FACTORS and inside.arguments:
        inside = inside.arguments[0]
    return write(inside if isinstance(inside, Name) else variable)
