"""Run a trial over a grid of conditions."""

import itertools
import math
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numba
import numpy as np

from simlab.checks import MAX_REPS, MAX_SEED, MAX_THREADS, SimlabError, whole
from simlab.engine.outputs import Trial
from simlab.engine.plan import make_plan
from simlab.engine.progress import progress_bar
from simlab.engine.results import Results, Row
from simlab.engine.tallies import HistogramTally, KeepTally
from simlab.engine.workers import Tallies, run_plans, single_threaded_blas
from simlab.kernels.memory import keep_freed_memory

Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]
Exact = Mapping[tuple[str, str], float | None]

MAX_CONDITIONS = 100_000


def simulate(
    trial: Trial,
    grid: Grid | None = None,
    reps: int | float = 10_000,
    seed: int | None = None,
    *,
    theory: Callable[..., Exact] | None = None,
    threads: int | None = None,
    batch: int | None = None,
    progress: bool = True,
) -> Results:
    """Run `reps` replications of `trial(rng, **condition)` in every condition of `grid`.

    `grid` is a dict of lists, which are crossed, or a list of conditions. One call of the trial
    is a whole batch of replications, and returns a dict of results. `theory(**condition)` gives
    exact values by (method, measure). Without a `seed`, one is drawn and recorded in the results.
    `batch` overrides the batch size, for a trial that builds arrays far larger than its draws.
    """
    reps = whole("reps", reps, 1, MAX_REPS)
    # 53 bits survive being read back from JSON as a float.
    seed = whole("seed", secrets.randbits(53) if seed is None else seed, 0, MAX_SEED)
    cores = numba.config.NUMBA_DEFAULT_NUM_THREADS
    threads = whole("threads", cores if threads is None else threads, 1, MAX_THREADS)
    batch = None if batch is None else whole("batch", batch, 1, 10**6)
    conditions = _conditions({} if grid is None else grid)

    keep_freed_memory()
    with single_threaded_blas(), progress_bar(reps * len(conditions), progress) as report:
        plans = [make_plan(trial, condition, seed, batch) for condition in conditions]
        exact = [theory(**condition) if theory else {} for condition in conditions]
        totals = run_plans(trial, plans, seed, reps, threads, report)

    results = Results([], seed, reps)
    for condition, tallies, known in zip(conditions, totals, exact, strict=True):
        _record(results, condition, tallies, known)
    return results


def _conditions(grid: Grid) -> list[dict[str, Any]]:
    if isinstance(grid, Mapping):
        axes = [_levels(values) for values in grid.values()]
        count = math.prod(map(len, axes))
        grid_points: Iterable[Any] = (
            dict(zip(grid, it, strict=True)) for it in itertools.product(*axes)
        )
    else:
        count, grid_points = len(grid), grid
        if not all(isinstance(condition, Mapping) for condition in grid):
            raise SimlabError("Give the grid as a dict of lists, or as a list of dicts.")
    if not 1 <= count <= MAX_CONDITIONS:
        raise SimlabError(
            f"The grid has {count:,} conditions. Give each name at least one value, "
            f"and at most {MAX_CONDITIONS:,} conditions in all."
        )
    return [{name: _plain(value) for name, value in point.items()} for point in grid_points]


def _levels(values: Any) -> list[Any]:
    listed = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    return list(values) if listed else [values]


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _record(results: Results, condition: dict[str, Any], tallies: Tallies, exact: Exact) -> None:
    for key, tally in tallies.items():
        if isinstance(tally, HistogramTally):
            results.pictures.append((condition, key, tally.bins()))
        elif isinstance(tally, KeepTally):
            results.pictures.append((condition, key, np.concatenate(tally.parts)))
        for method, measure, (value, mcse, reps) in tally.measures():
            results.rows.append(
                Row(
                    condition=dict(condition),
                    method=method,
                    measure=measure,
                    value=_finite(value),
                    mcse=_finite(mcse),
                    theory=_finite(exact.get((method, measure))),
                    reps=reps,
                )
            )


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
