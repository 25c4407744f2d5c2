"""From a table and a formula to a response and a design, and from new rows to the same design."""

import ast
import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.data import files, formula
from simlab.data.expressions import Evaluator, categorical_alias, tree
from simlab.data.table import Column, Table, key, name_rows
from simlab.kernels.jit import Array

MAX_CELLS = 10**8


class Recipe:
    """Builds a formula's columns. The first data fix the levels of each factor."""

    def __init__(self, parsed: formula.Parsed) -> None:
        self.parsed, self._evaluate = parsed, Evaluator()
        self._levels: dict[str, pd.Index] = {}
        self.factors = list(dict.fromkeys(itertools.chain(*parsed.terms)))

    def inputs(self, table: Table, factors: list[str]) -> dict[str, Column]:
        """Return the columns that these factors use. Those inside C() are labels, under C_alias."""
        found: dict[str, Column] = {}
        for node in map(tree, factors):
            forced = categorical_alias(node)
            for alias in dict.fromkeys(it.id for it in ast.walk(node) if isinstance(it, ast.Name)):
                name = self.parsed.label(alias)
                if alias == forced:
                    found[f"C{alias}"] = table.labels(name)
                elif name != alias and alias not in found:
                    found[alias] = (
                        table.labels(name) if alias in self._levels else table.column(name)
                    )
        return found

    def value(self, factor: str, inputs: dict[str, Column], rows: NDArray[Any]) -> Any:
        """Work out one factor. `rows` are the numbers by which to name the rows."""
        node, label = tree(factor), self.parsed.label(factor)
        if alias := categorical_alias(node):
            inputs = {alias: inputs[f"C{alias}"]}
        value = self._evaluate(node, inputs)
        if isinstance(value, pd.Categorical):
            return self._levelled(factor, value, rows)
        if np.ndim(value) == 0:
            raise SimlabError(f"{label} uses no column. Drop it from the formula.")
        if not (sound := np.isfinite(value).reshape(len(rows), -1).all(axis=1)).all():
            raise SimlabError(
                f"{label} is undefined or too large in {name_rows(rows[~sound])}. Logs need values "
                "above 0, roots 0 or more, and divisors other than 0: change the term or the rows."
            )
        return value

    def matrix(self, inputs: dict[str, Column], rows: NDArray[Any]) -> tuple[Array, list[str]]:
        values = {factor: self.value(factor, inputs, rows) for factor in self.factors}
        blocks, spanned = [], [set[str]()] * self.parsed.intercept
        for term in self.parsed.terms:
            blocks.append([self._parts(it, values[it], {*term} - {it} in spanned) for it in term])
            spanned.append({*term})
            if len(term) == 1 and term[0] in self._levels:  # all its dummies add up to a constant
                spanned.append(set())
        width = sum(math.prod(map(len, block)) for block in blocks)
        if width > formula.MAX_TERMS or width * len(rows) > MAX_CELLS:
            raise SimlabError(
                f"The model has {width:,} terms and {len(rows):,} rows. The limits are "
                f"{formula.MAX_TERMS} terms and {MAX_CELLS:,} cells: use fewer terms or categories."
            )
        x, names = np.ones((len(rows), width), order="F"), list[str]()
        for parts in itertools.chain.from_iterable(itertools.product(*block) for block in blocks):
            for _, column, code in parts:
                with np.errstate(over="ignore"):  # the fit names the row
                    x[:, len(names)] *= column if code is None else column == code
            names.append(":".join(name for name, _, _ in parts))
        return x, names

    def _parts(self, factor: str, value: Any, contrast: bool) -> list[tuple[str, Any, int | None]]:
        """Return a factor's columns as (name, values, the code that a dummy picks out).

        As in R, a factor drops its first level if the rest of its term is already in the model.
        """
        label = self.parsed.label(factor)
        if isinstance(value, pd.Categorical):
            label = self.parsed.label(categorical_alias(tree(factor)) or factor)
            levels = list(enumerate(value.categories))[contrast:]
            return [(f"{label}[{level}]", value.codes, code) for code, level in levels]
        if value.ndim == 2:
            return [(f"{label}[{j}]", column, None) for j, column in enumerate(value.T, 1)]
        return [(label, value, None)]

    def _levelled(self, factor: str, value: pd.Categorical, rows: NDArray[Any]) -> pd.Categorical:
        label = self.parsed.label(factor)
        levels = self._levels.setdefault(factor, value.remove_unused_categories().categories)
        if len(levels) == 1:
            raise SimlabError(
                f"{label} is {levels[0]!r} in every row used, so it explains nothing. Drop it."
            )
        coded = value.set_categories(levels)
        if (unseen := coded.codes < 0).any():
            raise SimlabError(
                f"{label} is {value[int(unseen.argmax())]!r} in "
                f"{name_rows(rows[unseen][:1])}, a level that the fit never "
                f"saw. Use one of {', '.join(levels[:20])}."
            )
        return coded

    def baselines(self) -> dict[str, str]:
        return {self.parsed.label(factor): levels[0] for factor, levels in self._levels.items()}


@dataclass(frozen=True)
class Design:
    """The complete rows of a table, as a formula uses them, in time order if that was given."""

    recipe: Recipe
    y: Array
    x: Array
    names: list[str]
    inputs: dict[str, Column]  # the predictors' own columns
    weights: Array | None
    groups: NDArray[Any] | None
    rows: NDArray[np.intp]  # their numbers in the table
    dropped: list[int]
    notes: list[str]

    @property
    def response(self) -> str:
        return self.recipe.parsed.label(self.recipe.parsed.response)

    @property
    def intercept(self) -> bool:
        return self.recipe.parsed.intercept

    @property
    def lone_predictor(self) -> tuple[str, Array] | None:
        """The alias and values of the model's input, if it has just one and that is numeric."""
        numeric = [(alias, it) for alias, it in self.inputs.items() if isinstance(it, np.ndarray)]
        return numeric[0] if len(numeric) == len(self.inputs) == 1 else None


def complete_rows(
    table: Table, columns: list[Any], *, usable: Any = True
) -> tuple[NDArray[np.intp], list[int], str]:
    """Return the indexes of the rows with no gaps, the others' numbers, and a sentence on both."""
    keep = ~np.any([pd.isna(column) for column in columns], axis=0) & usable
    dropped = (np.flatnonzero(~keep) + 1).tolist()
    if not keep.any():
        raise SimlabError("No row has a value in every column used. Drop the emptiest column.")
    sentence = f"{keep.sum():,} of {table.n:,} rows used"
    why = "a missing value" + ("" if np.all(usable) else " or a weight of 0")
    return (
        np.flatnonzero(keep),
        dropped,
        f"{sentence}; {name_rows(dropped)} dropped for {why}." if dropped else f"{sentence}.",
    )


def build(
    source: Any,
    text: str,
    *,
    weights: str | None = None,
    cluster: str | None = None,
    time: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Design:
    formula.parse(text)  # a faulty formula is refused before a large file is read
    roles = [name for name in (weights, cluster, time) if name]
    table = files.read(source, [*formula.named_columns(text), *roles], sheet, decimal)
    taken = {key(name) for name in [*formula.named_columns(text.split("~")[0]), *roles]} | {""}
    spelt = {key(name): name for name in formula.named_columns(text)}
    parsed = formula.parse(
        text, [spelt.get(key(it), it) for it in table.names if key(it) not in taken]
    )
    recipe = Recipe(parsed)

    inputs, outputs = recipe.inputs(table, recipe.factors), recipe.inputs(table, [parsed.response])
    mass = table.numbers(weights) if weights else None
    groups, when = table.labels(cluster) if cluster else None, table.times(time) if time else None
    if mass is not None and (mass < 0).any():
        raise SimlabError(
            f"{weights} is negative in {name_rows(np.flatnonzero(mass < 0) + 1)}. Weights "
            "must be 0 or more."
        )
    used = [
        it for it in [*inputs.values(), *outputs.values(), mass, groups, when] if it is not None
    ]
    keep, dropped, sentence = complete_rows(table, used, usable=mass is None or mass != 0)
    if when is not None:
        keep = _in_time_order(keep, when, groups)

    inputs, outputs = (
        {alias: it[keep] for alias, it in each.items()} for each in (inputs, outputs)
    )
    y = recipe.value(parsed.response, outputs, keep + 1)
    if isinstance(y, pd.Categorical) or y.ndim != 1:
        raise SimlabError(
            f"The response, {parsed.label(parsed.response)}, is not one column of numbers. "
            "Code it as one."
        )
    x, names = recipe.matrix(inputs, keep + 1)
    notes = [sentence, *dict.fromkeys(table.notes)]
    return Design(
        recipe,
        y,
        x,
        names,
        inputs,
        None if mass is None else mass[keep],
        None if groups is None else groups.codes[keep],
        keep + 1,
        dropped,
        notes,
    )


def _in_time_order(
    keep: NDArray[np.intp], when: Array, groups: pd.Categorical | None
) -> NDArray[np.intp]:
    series = np.zeros(len(when)) if groups is None else groups.codes
    keep = keep[np.lexsort((when[keep], series[keep]))]
    if (tied := (np.diff(when[keep]) == 0) & (np.diff(series[keep]) == 0)).any():
        raise SimlabError(
            f"Two rows have the same time: {name_rows(keep[tied.argmax() :][:2] + 1)}. "
            "If the table "
            "holds several series, name the column that tells them apart with --cluster."
        )
    return keep
