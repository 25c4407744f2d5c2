"""Replay one replication, with its data."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from simlab.checks import SimlabError, choose
from simlab.engine.outputs import Keep, Trial
from simlab.engine.plan import make_plans
from simlab.engine.workers import running_trials
from simlab.generate.generator import Generator
from simlab.report import Section
from simlab.report.digits import as_text, significant
from simlab.study.estimates import records
from simlab.study.reports import StudyReport
from simlab.study.running import Run
from simlab.study.tables import LINES_SHOWN, Condition
from simlab.watching import watching

MAX_CELLS = 5_000_000  # in the data of several conditions


def report_replay(run: Run, number: int, where: Mapping[str, Any]) -> StudyReport:
    """Report one replication's estimates in the chosen conditions. The rows are its data."""
    found, data, cells = [], [], 0
    conditions = _chosen(run, where)
    with running_trials():
        make_plans(run.study.trial, conditions, run.seed, run.study.batch)  # for its audit
        for condition in conditions:
            estimates, lines = replay(run.study.trial, condition, run.seed, number)
            cells += sum(map(len, lines))
            if cells > MAX_CELLS and len(conditions) > 1:
                raise SimlabError(
                    f"The data of {len(conditions):,} conditions have over {MAX_CELLS:,} cells. "
                    "Choose fewer with --where."
                )
            found += estimates
            data += lines
    table = [["condition", "method", "estimate", "SE", "from", "to", "truth"]]
    for row in found:
        numbers = [significant(row[name], 6) for name in ("b", "se", "ci_low", "ci_high", "truth")]
        table.append([run.factors.describe(row["condition"]), row["method"], *numbers])
    note = "The saved table has its data."
    if not data:
        note = "It fits nothing through simlab; return Keep(data) to export its data."
    facts: dict[str, Any] = run.facts(replay=number, where=dict(where)) | {"reps": 1}
    section = Section(f"Replication {number:,}, seed {run.seed}", table, [note], 2, LINES_SHOWN)
    return StudyReport(
        **facts, kind="replay", replication=found, results=[], sections=[section], rows=data
    )


def _chosen(run: Run, where: Mapping[str, Any]) -> list[Condition]:
    conditions = run.study.conditions
    for key, value in where.items():
        if not run.factors:
            raise SimlabError("The study has no grid to choose from. Leave out --where.")
        name, text = choose("factor", key, run.factors), as_text(value)
        levels = [run.factors.written(condition).get(name, "") for condition in conditions]
        with suppress(ValueError):  # 0.50 is 0.5, and a number may have more digits than its level
            values = [condition.get(name) for condition in conditions]
            text = text if text in levels else levels[values.index(float(text))]
        wanted = choose(f"value of {name}", text, levels)
        conditions = [c for c, level in zip(conditions, levels, strict=True) if level == wanted]
    return conditions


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
    return list(records(outputs, condition, number)), data


def _single_columns(columns: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    for name, values in columns.items():
        if np.ndim(values) < 2:
            yield name, np.atleast_1d(values).tolist()
        else:
            for j, column in enumerate(values.reshape(len(values), -1).T, 1):
                yield f"{name}_{j}", column.tolist()
