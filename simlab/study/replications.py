"""Replay one replication, with its data."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from simlab.checks import SimlabError, choose
from simlab.engine.plan import make_plans
from simlab.engine.replaying import replay
from simlab.engine.workers import running_trials
from simlab.report import Section
from simlab.report.digits import as_text, significant
from simlab.study.estimates import records
from simlab.study.reports import StudyReport
from simlab.study.running import Run
from simlab.study.tables import LINES_SHOWN, Condition

MAX_CELLS = 5_000_000  # in the data of several conditions


def report_replay(run: Run, number: int, where: Mapping[str, Any]) -> StudyReport:
    """Report one replication's estimates in the chosen conditions. The rows are its data."""
    found: list[dict[str, Any]] = []
    data, cells = [], 0
    conditions = _chosen(run, where)
    with running_trials():
        for plan in make_plans(run.study.trial, conditions, run.seed, run.study.batch):
            outputs, start, data_sets = replay(plan, number, run.reps)
            plan.trial.release()
            lines = list(_lines(data_sets, plan.condition))
            cells += sum(map(len, lines))
            if cells > MAX_CELLS and len(conditions) > 1:
                raise SimlabError(
                    f"The data of {len(conditions):,} conditions have over {MAX_CELLS:,} cells. "
                    "Choose fewer with --where."
                )
            found += (
                row for row in records(outputs, plan.condition, start) if row["rep"] == number
            )
            data += lines
    table = [["condition", "method", "estimate", "SE", "from", "to", "truth"]]
    for row in found:
        numbers = [significant(row[name], 6) for name in ("b", "se", "ci_low", "ci_high", "truth")]
        table.append([run.factors.describe(row["condition"]), row["method"], *numbers])
    note = "The saved table has its data."
    if not data:
        note = "Its data are not at hand; return Keep(data) from the trial to export them."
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


def _lines(data_sets: list[dict[str, Any]], condition: Condition) -> Iterator[dict[str, Any]]:
    for index, columns in enumerate(data_sets, 1):
        flat = dict(_single_columns(columns))
        for row in range(max(map(len, flat.values()))):
            cells = {name: values[row] for name, values in flat.items() if row < len(values)}
            yield {"condition": condition, "data_set": index, "row": row + 1} | cells


def _single_columns(columns: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    for name, values in columns.items():
        if np.ndim(values) < 2:
            yield name, np.atleast_1d(values).tolist()
        else:
            for j, column in enumerate(values.reshape(len(values), -1).T, 1):
                yield f"{name}_{j}", column.tolist()
