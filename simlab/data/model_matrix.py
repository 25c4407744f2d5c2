"""From a table and a formula to a response and a model matrix, and from new rows to the same."""

import functools
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simlab.checks import SimlabError, listed
from simlab.data import dates, files, syntax
from simlab.data.coding import Aliasing, Coding
from simlab.data.expressions import CONSTANTS
from simlab.data.formula import Formula, expand, sides
from simlab.data.rows import complete_rows
from simlab.data.syntax import Call, Node, write
from simlab.data.table import Column, Table, name_rows
from simlab.data.times import Calendar
from simlab.data.variables import Variables, take
from simlab.kernels.jit import Array

MAX_SIZE = 1e50  # and its reciprocal: squares and cubes must stay within floating point


@dataclass(frozen=True)
class ModelMatrix:
    """The complete rows of a table, as a formula uses them, in time order if that was given.

    Attributes:
        y: The response, less any offset.
        x: The predictors' columns, without the intercept's.
        names: Their names.
        inputs: The columns and lags from which x and the offset are made, by name.
        weights: Each row's weight, or None.
        groups: Each row's cluster, or None.
        second_groups: The same for a second clustering.
        absorbed: Each row's level of each factor after |, by name.
        periods: Each row's period, or None. A step of more than 1 is a gap or a new series.
        rows: Each row's number in the table.
        dropped: The numbers of the other rows.
        notes: What the user should know about how the table was read.
    """

    y: Array
    x: Array
    names: list[str]
    inputs: dict[str, Column]
    weights: Array | None
    groups: NDArray[Any] | None
    second_groups: NDArray[Any] | None
    absorbed: dict[str, NDArray[Any]]
    periods: NDArray[np.intp] | None
    rows: NDArray[np.intp]
    dropped: list[int]
    notes: list[str]
    formula: Formula
    _variables: Variables
    _coding: Coding
    _aliasing: Aliasing

    @property
    def outcome(self) -> str:
        """The left of the formula, which is what predictions are of."""
        return write(self.formula.response)

    @property
    def response(self) -> str:
        """The name of `y`."""
        return " - ".join(map(write, [self.formula.response, *self.formula.offsets]))

    @property
    def intercept(self) -> bool:
        """Whether the model has one, apart from absorbed effects."""
        return self.formula.intercept and not self.absorbed

    @property
    def baselines(self) -> dict[str, str]:
        """The first level of each factor."""
        return {write(variable): level for variable, level in self._coding.baselines.items()}

    @property
    def dates(self) -> set[str]:
        """The names of the inputs that are dates, in days since 1970."""
        return self._variables.dates

    @property
    def lagged_response(self) -> bool:
        """Whether a predictor is made from earlier values of the response."""
        own = {*syntax.names(self.formula.response)}
        lags = (self._variables.shifts.get(name, 0) for name in self.inputs)
        return any(own.intersection(syntax.names(lag)) for lag in lags)

    @property
    def lone_predictor(self) -> tuple[str, Array] | None:
        """The name and values of the model's input, if the model is a curve through just one."""
        if (
            len(self.inputs) != 1
            or self.baselines
            or self.absorbed
            or not self._aliasing.kept.all()
        ):
            return None
        ((name, values),) = self.inputs.items()
        return (name, values) if isinstance(values, np.ndarray) and self.names else None

    def check_rows(self) -> None:
        """Refuse a factor, such as a column of IDs, that leaves too few rows for the columns."""
        rows, columns = len(self.y), self.intercept + len(self.names)
        for variable, levels in self._coding.levels.items():
            if rows < columns < 2 * len(levels):
                raise SimlabError(
                    f"{write(variable)} has {len(levels):,} levels, which makes {columns:,} "
                    f"coefficients for {rows:,} rows. Drop it, as in y ~ . - {write(variable)}."
                )

    def beyond_effects(self, within: Callable[[Array], Array]) -> "ModelMatrix":
        """Leave out those parts of interactions that absorbed effects explain, as fixest does.

        `within` takes the effects out of columns. In treated * post | firm + year, it leaves
        nothing of treated or of post.
        """
        optional = (self._coding.crossed | self._coding.marginal)[self._aliasing.kept]
        if not optional.any():
            return self
        left = within(whole := self.x - self.x[0])
        left *= np.linalg.norm(left, axis=0) > 1e-10 * np.linalg.norm(whole, axis=0)
        kept = Aliasing(left, optional).kept
        if kept.all() or not kept.any():
            return self
        names, lost = ([*itertools.compress(self.names, chosen)] for chosen in (kept, ~kept))
        lost[5:] = [f"{len(lost) - 5:,} more"] * (len(lost) > 5)
        note = f"Left out, for adding nothing to the absorbed effects: {listed(lost)}."
        return replace(self, x=self.x[:, kept], names=names, notes=[*self.notes, note])

    def read(self, table: Table) -> dict[str, Column]:
        """Return the `inputs` of new rows, each read as it was for the fit."""
        return {name: self._variables.reread(table, name, old) for name, old in self.inputs.items()}

    def shown(self, name: str, values: Column) -> NDArray[Any]:
        """Return an input's values as the user knows them, so dates as text."""
        return dates.write(values) if name in self.dates else np.asarray(values)

    def at(self, inputs: Mapping[str, Column], n: int = 1) -> tuple[Array, Array]:
        """Return `x` and the offset for new `inputs`. A prediction is the fit at x plus the offset.

        `n` is the number of rows if there are no inputs, as in y ~ 1.

        Example:
            >>> matrix = build({"y": [1, 2], "a": [3, 5]}, "y ~ center(a) + offset(2 * a)")
            >>> matrix.at({"a": np.array([7.0])})
            (array([[3.]]), array([14.]))
        """
        nodes = [*self.formula.variables, *self.formula.offsets]
        rows = np.arange(max(map(len, inputs.values()), default=n)) + 1
        values = self._variables.pick(self._variables.evaluate(nodes, inputs), rows - 1)
        x, _ = self._coding.columns(self._variables.factors(values, self.formula.variables), rows)
        if not (estimable := self._aliasing.estimable(x)).all():
            raise SimlabError(
                f"The data hold no case like {name_rows(rows[~estimable])} of the new rows, so an "
                "interaction that it needs is unknown. Drop the row or the interaction."
            )
        return self._aliasing.reduced(x), _offset(self.formula, values, len(rows))


def build(
    source: Any,
    text: str,
    *,
    weights: str | None = None,
    cluster: str | Sequence[str] | None = None,
    time: str | None = None,
    **reading: Any,
) -> ModelMatrix:
    """Return the numbers that R's `lm` would fit.

    Args:
        source: A file, a data frame or a dict of columns.
        text: The formula.
        weights: The column of weights.
        cluster: The column of groups, or two, as "a,b". With `time`, each of the first is a series.
        time: The column of times, which orders the rows and gives lag() and diff() their meaning.
        **reading: Options of `files.read`.

    Example:
        >>> build({"y": [1, 2, 4], "g": ["a", "b", "c"]}, "y ~ g").names
        ['g[b]', 'g[c]']
    """
    tree = syntax.read(text)
    expand(tree, ["`a", "`b"])  # a faulty formula is refused before a large file is read
    clusters = cluster_columns(cluster)
    roles = [name for name in (weights, *clusters, time) if name is not None]
    named = [name for name in syntax.names(tree) if name not in CONSTANTS]
    table = files.read(source, [*named, *roles], **reading)
    formula = _formula_for(table, text, roles)

    mass = _weights(table, weights) if weights else None
    labels = functools.cache(table.labels)
    groups, second = [*map(labels, clusters), None, None][:2]
    factors = {":".join(names): [*map(labels, names)] for names in formula.absorbed}
    calendar = Calendar.of(table, time, groups) if time else None
    variables, predictors = Variables(), [*formula.variables, *formula.offsets]
    inputs = variables.read(table, calendar, predictors)
    columns = variables.read(table, calendar, [formula.response])
    values = variables.evaluate([formula.response], columns)
    values |= variables.evaluate(predictors, inputs)

    periods = None if calendar is None else calendar.by_row
    used = [*values.values(), mass, groups, second, periods, *itertools.chain(*factors.values())]
    used = [column for column in used if column is not None]
    absorbed = {name: _crossed(parts) for name, parts in factors.items()}
    keep, dropped, sentence = complete_rows(
        table,
        used,
        usable=mass is None or mass != 0,
        summed=(columns | inputs).values(),
        absorbed=[*absorbed.values()],
    )
    if periods is not None:
        keep = keep[np.argsort(periods[keep])]
    values = variables.pick(values, keep)

    y = values[formula.response]
    if isinstance(y, pd.Categorical) or y.ndim != 1:
        raise SimlabError(
            f"The response, {write(formula.response)}, is not one column of numbers. Code it as "
            "one, or compare it with a label, as in I(y == 'yes')."
        )
    coded = variables.factors(values, formula.variables)
    coding = Coding(formula, coded, len(keep))
    x, names = coding.columns(coded, keep + 1)
    y = y - _offset(formula, values, len(keep))
    check_size(write(formula.response), y)
    for name, column in zip(names, x.T[formula.intercept :], strict=True):
        check_size(name, column)
    aliasing = Aliasing(x, optional=coding.crossed)
    if left_out := [name for name, kept in zip(names, aliasing.kept, strict=True) if not kept]:
        table.notes.append(
            f"Left out, as in R, for adding nothing to the terms before: {listed(left_out)}."
        )
    return ModelMatrix(
        y,
        aliasing.reduced(x),
        [*itertools.compress(names, aliasing.kept)],
        {name: take(column, keep) for name, column in inputs.items()},
        None if mass is None else mass[keep],
        None if groups is None else groups.codes[keep],
        None if second is None else second.codes[keep],
        {name: _renumbered(codes[keep]) for name, codes in absorbed.items()},
        None if periods is None else periods[keep].astype(np.intp),
        keep + 1,
        dropped,
        [sentence, *dict.fromkeys(table.notes)],
        formula,
        variables,
        coding,
        aliasing,
    )


def cluster_columns(cluster: str | Sequence[str] | None) -> list[str]:
    """Return the columns that `cluster` names. A name that holds a comma needs backticks.

    Example:
        >>> cluster_columns("`City, State`, year")
        ['City, State', 'year']
    """
    if isinstance(cluster, str):
        cluster = [name.strip().strip("`") for name in re.findall("(?:`[^`]*`|[^,])+", cluster)]
    if len(names := list(dict.fromkeys(cluster or ()))) > 2:
        raise SimlabError(f"--cluster takes one column or two, not {len(names)}. Drop some.")
    return names


def _weights(table: Table, name: str) -> Array:
    weights = table.numbers(name)
    if len(negative := np.flatnonzero(weights < 0) + 1):
        raise SimlabError(
            f"{name} is negative in {name_rows(negative)}. Weights must be 0 or more."
        )
    return weights


def _crossed(factors: list[pd.Categorical]) -> NDArray[Any]:
    """Return a code for each row's combination of labels."""
    codes = factors[0].codes.astype(np.intp)
    for factor in factors[1:]:
        codes = pd.factorize(codes * (len(factor.categories) + 1) + factor.codes)[0]
    return codes


def _renumbered(codes: NDArray[Any]) -> NDArray[Any]:
    """Close the gaps that unused levels leave."""
    return np.asarray((np.cumsum(np.bincount(codes) > 0) - 1)[codes])


def check_size(name: str, values: Array, least: float = 1 / MAX_SIZE) -> None:
    """Refuse values whose squares and cubes would leave floating point."""
    size = max(values.max(), -values.min())
    if size and not least <= size <= MAX_SIZE:
        raise SimlabError(
            f"The largest value of {name} is {size:.3g} in size, and must be from "
            f"{1 / MAX_SIZE:g} to {MAX_SIZE:g}. Change its units."
        )


def _formula_for(table: Table, text: str, roles: list[str]) -> Formula:
    """Expand a formula against a table. A column keeps the formula's first spelling of it."""
    spellings: dict[int, str] = {}

    def meaning(name: str) -> Node:
        if name in CONSTANTS and name not in map(str.casefold, table.names):
            return Call(name)
        return syntax.Name(spellings.setdefault(table.find(name), name))

    tree = syntax.read(text, meaning)
    taken = {table.find(name) for name in [*syntax.names(sides(tree)[0]), *roles]}
    others = [
        (place, name) for place, name in enumerate(table.names) if name and place not in taken
    ]
    return expand(tree, [spellings.get(*other) for other in others])


def _offset(formula: Formula, values: Mapping[Node, Any], n: int) -> Array:
    offsets = [values[offset] for offset in formula.offsets]
    if any(offset.dtype != float or offset.ndim > 1 for offset in offsets):
        raise SimlabError("An offset must be one column of numbers. Make it a term instead.")
    return sum(offsets, np.zeros(n))
