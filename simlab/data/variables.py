"""Take a formula's variables from a table, as R's `model.frame` does."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simlab.checks import SimlabError, whole
from simlab.data import dates
from simlab.data.coding import check_cells
from simlab.data.expressions import FACTORS, Evaluator, arguments, inputs
from simlab.data.syntax import Call, Name, Node, write
from simlab.data.table import Column, Table, name_rows
from simlab.data.times import Calendar

MAX_LAG = 10**6
_DIFFERENCE = Call("-", (Name("now"), Name("then")))


class Variables:
    """Works out variables on every row, so that means and lags see the rows later dropped.

    Attributes:
        shifts: Each lag and difference, by its name.
        dates: The names of the columns that are read as days.
    """

    def __init__(self) -> None:
        self.shifts: dict[str, Call] = {}
        self._evaluator = Evaluator()
        self.dates: set[str] = set()

    def read(
        self, table: Table, calendar: Calendar | None, nodes: Iterable[Node]
    ) -> dict[str, Column]:
        """Return the columns, lags and differences that these nodes use, by name."""
        uses = defaultdict[Name | Call, set[str]](set)
        for node, function in itertools.chain(*map(inputs, nodes)):
            uses[node].add(function)
        return {
            write(node): self._shifted(table, calendar, node)
            if isinstance(node, Call)
            else self._column(table, node.name, functions)
            for node, functions in uses.items()
        }

    def reread(self, table: Table, name: str, old: Column) -> Column:
        """Return a column of new rows, read as the `old` one was."""
        if name in self.shifts:  # lag(y,2) is lag(y, 2)
            spellings = {each.replace(" ", ""): each for each in table.names}
            name = spellings.get(name.replace(" ", ""), name)
        if isinstance(old, pd.Categorical):
            return table.labels(name)
        return dates.read(table, name) if name in self.dates else table.numbers(name)

    def evaluate(self, nodes: Iterable[Node], columns: Mapping[str, Column]) -> dict[Node, Any]:
        """Return each node's numbers or labels."""
        values, width = {}, 0
        for node in nodes:
            value = values[node] = self._evaluator(node, columns)
            if np.ndim(value) == 0:
                raise SimlabError(f"{write(node)} uses no column. Drop it from the formula.")
            width += value.size // len(value)
            check_cells(width, len(value), at_least=True)  # before the variables fill the memory
        return values

    def pick(self, values: Mapping[Node, Any], rows: NDArray[np.intp]) -> dict[Node, Any]:
        """Return the values in the rows with these indexes, where each must be defined."""
        picked = {node: take(value, rows) for node, value in values.items()}
        for node, value in picked.items():
            if value.dtype == float and not (sound := np.isfinite(value)).all():
                faulty = rows[~sound.reshape(len(rows), -1).all(axis=1)] + 1
                raise SimlabError(
                    f"{write(node)} is undefined or too large in {name_rows(faulty)}. Logs need "
                    "values above 0, roots 0 or more, and divisors other than 0: change the term "
                    "or the rows."
                )
        return picked

    def factors(self, values: Mapping[Node, Any], nodes: Iterable[Node]) -> dict[Node, Any]:
        """Return these nodes' values, with conditions as the factors that R takes them for."""
        is_logical, labels = self._evaluator.is_logical, self._evaluator.labels
        return {
            node: labels(node, values[node]) if is_logical(node) else values[node] for node in nodes
        }

    def _column(self, table: Table, name: str, functions: set[str]) -> Column:
        if functions <= {*FACTORS}:
            return table.labels(name)
        if dates.first_cell(table, name).lower() in ("true", "false"):
            self._evaluator.logical.add(name)
        days = dates.read(table, name) if "as.Date" in functions else dates.trend(table, name)
        if days is None:
            return table.column(name)
        self.dates.add(name)
        table.notes.append(
            f"{name} is a trend, in days since 1970-01-01. For dummies, write C({name})."
        )
        return days

    def _shifted(self, table: Table, calendar: Calendar | None, call: Call) -> Column:
        if calendar is None:
            raise SimlabError(
                f"{write(call)} needs the rows' times. Name their column with --time, and with "
                "--cluster the column that tells several series apart."
            )
        is_lag = call.function == "lag"
        node, by = arguments(call, (lambda x, k=1: (x, k)) if is_lag else lambda x, lag=1: (x, lag))
        given = write(by) if any(inputs(by)) else self._evaluator(by, {})
        periods = whole(f"The lag in {write(call)}", given, -MAX_LAG, MAX_LAG)
        now = self.evaluate([node], self.read(table, calendar, [node]))[node]
        if now.ndim > 1:
            raise SimlabError("poly() makes several columns. Put the lag inside it.")
        self.shifts[write(call)] = call
        table.notes.append("Lags are missing at the start of a series and after a gap.")
        both = {"now": now, "then": calendar.lag(now, periods)}
        shifted: Column = self._evaluator(Name("then") if is_lag else _DIFFERENCE, both)
        return shifted


def take(column: Any, rows: NDArray[np.intp]) -> Any:
    """Return a column's values at these indexes, with no copy if they are all of them in order."""
    return column if len(rows) == len(column) and np.all(rows[1:] > rows[:-1]) else column[rows]
