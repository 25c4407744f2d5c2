"""From a table and a formula to a response and a model matrix, and from new rows to the same."""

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
MAX_SIZE = 1e50  # and its reciprocal: squares and cubes must stay within floating point

# A column's name, its values, and the code that it picks out if it is a dummy
_Part = tuple[str, Any, int | None]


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
        values, held = {}, 0
        for factor in self.factors:
            values[factor] = self.value(factor, inputs, rows)
            held += values[factor].size // len(rows)
            if held * len(rows) > MAX_CELLS:  # before the factors alone fill the memory
                raise _too_large(f"at least {held:,}", len(rows))
        blocks = self._blocks(values)
        width = sum(math.prod(map(len, parts)) - skip for parts, skip in blocks)
        if width > formula.MAX_TERMS or width * len(rows) > MAX_CELLS:
            raise _too_large(f"{width:,}", len(rows))
        x, names = np.ones((len(rows), width), order="F"), list[str]()
        products = (itertools.islice(itertools.product(*it), skip, None) for it, skip in blocks)
        for parts in itertools.chain.from_iterable(products):
            for _, column, code in parts:
                with np.errstate(over="ignore", invalid="ignore"):  # refused by its size
                    x[:, len(names)] *= column if code is None else column == code
            names.append(":".join(name for name, _, _ in parts))
        return x, names

    def _blocks(self, values: dict[str, Any]) -> list[tuple[list[list[_Part]], int]]:
        """Return each term's factors' columns, and how many of their first products to skip.

        As in R, a factor drops its first level if the rest of its term is already in the model.
        """
        blocks, spanned = [], [set[str]()] if self.parsed.intercept else []
        for term in self.parsed.terms:
            labelled = {*term} & self._levels.keys()
            contrasts = {it for it in labelled if {*term} - {it} in spanned}
            # The cells of g:h add up to what its other factors are alone, or to a constant.
            alone = {*term} - labelled
            skip = int(bool(labelled) and not contrasts and alone in spanned)
            blocks.append(([self._parts(it, values[it], it in contrasts) for it in term], skip))
            spanned += [{*term}, alone, *({*term} - {it} for it in labelled)]
        return blocks

    def _parts(self, factor: str, value: Any, contrast: bool) -> list[_Part]:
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


def _too_large(terms: str, rows: int) -> SimlabError:
    return SimlabError(
        f"The model has {terms} terms and {rows:,} rows. The limits are {formula.MAX_TERMS} terms "
        f"and {MAX_CELLS:,} cells: use fewer terms or categories."
    )


@dataclass(frozen=True)
class ModelMatrix:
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


@np.errstate(over="ignore", invalid="ignore")  # vast values are refused later, by their size
def complete_rows(
    table: Table, columns: list[Any], *, usable: Any = True
) -> tuple[NDArray[np.intp], list[int], str]:
    """Return the indexes of the rows with no gaps, the others' numbers, and a sentence on both."""
    keep = ~np.any([pd.isna(column) for column in columns], axis=0) & usable
    dropped = (np.flatnonzero(~keep) + 1).tolist()
    if not keep.any():
        raise SimlabError("No row has a value in every column used. Drop the emptiest column.")
    kept = np.flatnonzero(keep)
    why = "a missing value" if np.all(usable) else "a missing value or a weight of 0"
    sentence = f"{len(kept):,} of {table.n:,} rows used"
    sentence += f"; {name_rows(dropped)} dropped for {why}." if dropped else "."
    measured = (it[kept] for it in columns[:2] if isinstance(it, np.ndarray))
    totals = [it[-1] != 0 and math.isclose(it[-1], it[:-1].sum(), rel_tol=1e-4) for it in measured]
    if len(kept) > 3 and totals and all(totals):
        sentence += f" Row {kept[-1] + 1} is the sum of those above: delete it if it is a total."
    return kept, dropped, sentence


def check_size(name: str, values: Array, least: float = 1 / MAX_SIZE) -> None:
    size = max(values.max(), -values.min())
    if size and not least <= size <= MAX_SIZE:
        raise SimlabError(
            f"The largest value of {name} is {size:.3g} in size, and must be from "
            f"{1 / MAX_SIZE:g} to {MAX_SIZE:g}. Change its units."
        )


def _parse_for(table: Table, text: str, roles: list[str]) -> formula.Parsed:
    """Parse a formula against a table. A column keeps the formula's first spelling of it."""
    has_pi = "pi" in map(key, table.names)
    places = {it: table.find(it) for it in formula.named_columns(text) if it != "pi" or has_pi}
    first = {place: name for name, place in reversed(places.items())}
    taken = {places.get(name) for name in formula.named_columns(text.split("~")[0])}
    taken |= {table.find(name) for name in roles}
    others = [first.get(j, name) for j, name in enumerate(table.names) if name and j not in taken]
    return formula.parse(text, {name: first[place] for name, place in places.items()}, others)


def build(
    source: Any,
    text: str,
    *,
    weights: str | None = None,
    cluster: str | None = None,
    time: str | None = None,
    **reading: Any,
) -> ModelMatrix:
    formula.check(text)  # a faulty formula is refused before a large file is read
    roles = [name for name in (weights, cluster, time) if name is not None]
    named = [name for name in formula.named_columns(text) if name != "pi"]
    table = files.read(source, [*named, *roles], **reading)
    parsed = _parse_for(table, text, roles)
    recipe = Recipe(parsed)

    inputs, outputs = recipe.inputs(table, recipe.factors), recipe.inputs(table, [parsed.response])
    mass = table.numbers(weights) if weights else None
    groups = table.labels(cluster) if cluster else None
    when = table.times(time) if time else None
    if mass is not None and (mass < 0).any():
        raise SimlabError(
            f"{weights} is negative in {name_rows(np.flatnonzero(mass < 0) + 1)}. Weights "
            "must be 0 or more."
        )
    used = [
        it for it in [*outputs.values(), *inputs.values(), mass, groups, when] if it is not None
    ]
    keep, dropped, sentence = complete_rows(table, used, usable=mass is None or mass != 0)
    if when is not None:
        keep = _in_time_order(keep, when, groups)

    inputs = {alias: column[keep] for alias, column in inputs.items()}
    outputs = {alias: column[keep] for alias, column in outputs.items()}
    y = recipe.value(parsed.response, outputs, keep + 1)
    if isinstance(y, pd.Categorical) or y.ndim != 1:
        raise SimlabError(
            f"The response, {parsed.label(parsed.response)}, is not one column of numbers. "
            "Code it as one."
        )
    x, names = recipe.matrix(inputs, keep + 1)
    for name, values in [(parsed.label(parsed.response), y), *zip(names, x.T, strict=True)]:
        check_size(name, values)
    notes = [sentence, *dict.fromkeys(table.notes)]
    return ModelMatrix(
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
            "If the table holds several series, name the column that tells them apart with "
            "--cluster."
        )
    return keep
