"""Code a formula's variables as the columns of R's `model.matrix`."""

import math
from collections.abc import Mapping
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.parser.types import Factor, Term
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.data.expressions import FACTORS
from simlab.data.formula import MAX_TERMS, Formula
from simlab.data.syntax import Call, Node, write
from simlab.data.table import name_rows
from simlab.kernels.jit import Array

MAX_CELLS = 10**8
_ALIASED = 1e-10  # the share of a column's length that the columns before it leave unexplained


class Coding:
    """Turns variables into columns. The first data fix the levels.

    Attributes:
        levels: Each factor's levels, the baseline first.
        crossed: Whether each column belongs to an interaction with a factor.
    """

    def __init__(self, formula: Formula, values: Mapping[Node, Any], n: int) -> None:
        self._formula = formula
        self.levels = {
            variable: value.remove_unused_categories().categories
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
        """Return every column and its name. `rows` are the numbers by which to name the rows."""
        check_cells(len(self.crossed), len(rows))
        parts = dict.fromkeys(part for term in self._terms for part in term.items())
        # Two parts may go by one name, as k and C(k) do, so padding keeps their keys apart.
        keys = {part: _name(part[0]) + "\0" * place for place, part in enumerate(parts)}
        frame = formulaic.model_matrix(
            formulaic.SimpleFormula(
                [
                    Term(Factor(keys[part], eval_method="lookup") for part in term.items())
                    for term in self._terms
                ],
                _ordering="none",
            ),
            pd.DataFrame(index=range(len(rows))),
            context={keys[part]: self._part(*part, values[part[0]], rows) for part in parts},
            ensure_full_rank=False,
            na_action="ignore",
        )
        return np.asfortranarray(frame, float), [name.replace("\0", "") for name in frame]

    def _part(self, variable: Node, contrast: bool, value: Any, rows: NDArray[Any]) -> Any:
        if variable not in self.levels:
            return value if value.ndim == 1 else dict(enumerate(value.T, 1))
        levels = self.levels[variable]
        if (unseen := ~value.isin(levels)).any():
            raise SimlabError(
                f"{write(variable)} is {value[int(unseen.argmax())]!r} in "
                f"{name_rows(rows[unseen][:1])}, a level that the fit never saw. Use one of "
                f"{', '.join(levels[:20])}."
            )
        if contrast and variable not in self.baselines:  # I(x > 1) needs no [TRUE]
            return 1.0 * (value == "TRUE")
        return pd.Series(value.set_categories(levels[contrast:]))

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

    def __init__(self, x: Array, intercept: bool, optional: NDArray[np.bool_]) -> None:
        self.kept, self._intercept = np.ones(len(optional), bool), int(intercept)
        if not optional.any():
            return
        x = self._with_intercept(x)
        products = x.T @ x
        self._sizes = np.sqrt(np.where(products.diagonal(), products.diagonal(), 1))
        if np.linalg.eigvalsh(products / self._sizes / self._sizes[:, None])[0] > 1e-8:
            return
        r = np.linalg.qr(x, mode="r") / self._sizes  # the same lengths and angles, in few rows
        basis, new = r[:, :0], []
        for column in r.T:
            for _ in range(2):  # twice is enough for Gram-Schmidt
                column = column - basis @ (column @ basis)
            new.append((length := np.linalg.norm(column)) > _ALIASED)
            basis = np.column_stack([basis, column / length]) if new[-1] else basis
        self.kept = new[intercept:] | ~optional
        self._span = basis.T @ r

    def estimable(self, x: Array) -> NDArray[np.bool_]:
        """Say of each new row whether the data determine its mean."""
        if self.kept.all():
            return np.ones(len(x), bool)
        rows, (basis, _) = self._with_intercept(x) / self._sizes, np.linalg.qr(self._span.T)
        beyond = np.linalg.norm(rows - rows @ basis @ basis.T, axis=1)
        return np.asarray(beyond <= 1e-6 * np.linalg.norm(rows, axis=1))

    def _with_intercept(self, x: Array) -> Array:
        return np.vstack([np.ones((self._intercept, len(x))), x.T]).T


def check_cells(columns: int, rows: int, at_least: bool = False) -> None:
    """Refuse a model matrix that is too large, before it is built."""
    if columns > MAX_TERMS or columns * rows > MAX_CELLS:
        raise SimlabError(
            f"The model has {'at least ' * at_least}{columns:,} terms and {rows:,} rows. The "
            f"limits are {MAX_TERMS} terms and {MAX_CELLS:,} cells: use fewer terms or categories."
        )


def _name(variable: Node) -> str:
    """Return what a variable's columns are called: C(year) has the dummies year[2001] and so on."""
    while isinstance(variable, Call) and variable.function in FACTORS and variable.arguments:
        variable = variable.arguments[0]
    return write(variable)
