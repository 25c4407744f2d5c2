"""Single replications: replay one with its data, or write out every estimate."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from simlab.checks import SimlabError, choose
from simlab.engine.chunks import batches, chunks
from simlab.engine.outputs import Histogram, Keep, Trial
from simlab.engine.plan import Plan, make_plans
from simlab.engine.results import Results
from simlab.engine.simulation import thread_count
from simlab.engine.workers import running_trials, workers
from simlab.generate.generator import Generator
from simlab.regression.estimate import Estimate
from simlab.report import Section
from simlab.report.digits import significant
from simlab.study.reports import StudyReport
from simlab.study.running import Run
from simlab.study.tables import LINES_SHOWN, describe, written
from simlab.watching import watching

MAX_CELLS = 5_000_000  # in the data of several conditions


def report_replay(run: Run, number: int, where: dict[str, str]) -> StudyReport:
    found, data, cells = [], [], 0
    conditions = _chosen(run.study.conditions, where)
    with running_trials():
        make_plans(run.study.trial, conditions, run.seed)  # which refuses an unsound trial
        for condition in conditions:
            records, lines = replay(run.study.trial, condition, run.seed, number)
            cells += sum(map(len, lines))
            if cells > MAX_CELLS and len(conditions) > 1:
                raise SimlabError(
                    f"The data of {len(conditions):,} conditions have over {MAX_CELLS:,} cells. "
                    "Choose fewer with --where."
                )
            found += records
            data += lines
    table = [["condition", "method", "estimate", "SE", "from", "to", "truth"]]
    for it in found:
        numbers = [significant(it[name], 6) for name in ("b", "se", "ci_low", "ci_high", "truth")]
        table.append([describe(it["condition"]), it["method"], *numbers])
    note = "The saved table has its data."
    if not data:
        note = "It fits nothing through simlab; return Keep(data) to export its data."
    facts: dict[str, Any] = run.facts(replay=number, where=where) | {"reps": 1}
    section = Section(f"Replication {number:,}, seed {run.seed}", table, [note], 2, LINES_SHOWN)
    return StudyReport(
        **facts, kind="replay", replication=found, results=[], sections=[section], rows=data
    )


def _chosen(conditions: list[dict[str, Any]], where: dict[str, str]) -> list[dict[str, Any]]:
    for key, value in where.items():
        factors = dict.fromkeys(name for it in conditions for name in it)
        if not factors:
            raise SimlabError("The study has no grid to choose from. Leave out --where.")
        name = choose("factor", key, factors)
        levels = [written(it.get(name, "")) for it in conditions]
        with suppress(ValueError):  # 0.50 is 0.5
            value = value if value in levels else written(float(value))
        wanted = choose(f"value of {name}", value, levels)
        conditions = [it for it, level in zip(conditions, levels, strict=True) if level == wanted]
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
    return list(_records(outputs, condition, number)), data


def _single_columns(columns: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    for name, values in columns.items():
        if np.ndim(values) < 2:
            yield name, np.atleast_1d(values).tolist()
        else:
            for j, column in enumerate(values.reshape(len(values), -1).T, 1):
                yield f"{name}_{j}", column.tolist()


def estimates(run: Run, results: Results) -> Iterator[list[dict[str, Any]]]:
    """Yield every replication's estimates, a chunk at a time. They are computed again."""
    with running_trials():
        plans = make_plans(run.study.trial, run.study.conditions, run.seed)
        tasks = (
            (None, (plan, *chunk))
            for plan, reps in zip(plans, results.attempts, strict=True)
            for chunk in chunks(plan, 0, reps)
        )
        processes = any(plan.one_at_a_time for plan in plans)
        count = thread_count(run.threads) if processes else 1  # the rest is all Python
        with workers(run.study.trial, count, processes, run.executor) as pool:
            for _, records in pool.in_order(_estimates_in_chunk, tasks):
                yield records


def _estimates_in_chunk(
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
