"""Single replications: replay one with its data, or write out every estimate."""

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from simlab.engine.chunks import batches
from simlab.engine.outputs import Histogram, Keep, Trial
from simlab.engine.plan import Plan
from simlab.generate.generator import Generator
from simlab.regression.estimate import Estimate
from simlab.watching import watching


def replay(
    trial: Trial, condition: dict[str, Any], seed: int, number: int
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Return one replication's results, and a line for each row of each data set that it fitted."""
    with watching(wants_data=True) as watch:
        outputs = trial(Generator(seed, 1, start=number), **condition)
    kept = {
        str(key): it.values[0]
        for key, it in outputs.items()
        if isinstance(it, Keep) and isinstance(it.values, np.ndarray)
    }
    data = []
    for index, columns in enumerate(watch.data_sets + [kept] * bool(kept), 1):
        flat = dict(_single_columns(columns))
        for row in range(max(map(len, flat.values()))):
            cells = {name: values[row] for name, values in flat.items() if row < len(values)}
            data.append({"condition": condition, "data_set": index, "row": row + 1} | cells)
    return list(_records(outputs, condition, number)), data


def _single_columns(columns: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    for name, values in columns.items():
        if np.ndim(values) < 2:
            yield name, np.atleast_1d(values).tolist()
        else:
            for j, column in enumerate(values.reshape(len(values), -1).T, 1):
                yield f"{name}_{j}", column.tolist()


def estimates_in_chunk(
    trial: Trial, plan: Plan, start: int, stop: int, halt: threading.Event | None = None
) -> list[dict[str, Any]]:
    return [
        record
        for first, outputs in batches(trial, plan, start, stop, halt)
        for record in _records(outputs, plan.condition, first)
    ]


def _records(outputs: Any, condition: dict[str, Any], first: int) -> Iterator[dict[str, Any]]:
    """Yield a record for each method and replication, with the column names that rsimsum allows."""
    for key, output in outputs.items():
        if isinstance(output, Histogram | Keep):
            continue
        parts: list[Any] = [output, np.nan, np.nan, np.nan, np.nan, np.nan]
        if isinstance(output, Estimate):
            truth = np.nan if output.truth is None else output.truth
            parts = [output.value, output.se, output.df, output.low, output.high, truth]
        method = key if isinstance(key, str) else " ".join(key)
        for offset, numbers in enumerate(np.array(np.broadcast_arrays(*parts), float).T.tolist()):
            fields = zip(["b", "se", "dof", "ci_low", "ci_high", "truth"], numbers, strict=True)
            named = {name: None if value != value else value for name, value in fields}
            yield {"condition": condition, "rep": first + offset, "method": method} | named
