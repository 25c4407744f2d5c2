"""Run a trial over a grid of conditions."""

import inspect
import logging
import secrets
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from simlab.checks import MAX_REPS, MAX_SEED, MAX_THREADS, SimlabError, whole
from simlab.engine.grid import Grid, Labels, conditions_of
from simlab.engine.jobs import Job, Target, check_target, run_jobs
from simlab.engine.outputs import Trial
from simlab.engine.plan import digest, make_plans
from simlab.engine.progress import progress_bar
from simlab.engine.results import Results
from simlab.engine.store import open_store
from simlab.engine.workers import running_trials, workers
from simlab.kernels.cores import CORES


def simulate(
    trial: Trial,
    grid: Grid | None = None,
    reps: int | float = 10_000,
    seed: int | None = None,
    *,
    theory: Callable[..., Mapping[tuple[str, str], float | None]] | None = None,
    all_measures: bool = False,
    target_mcse: Target | None = None,
    store: str | Path | None = None,
    identity: str | None = None,
    threads: int | None = None,
    executor: Any = None,
    batch: int | None = None,
    progress: bool = True,
) -> Results:
    """Run `reps` replications of `trial(rng, **condition)` in every condition of `grid`.

    `grid` is a dict of lists, which are crossed, or a list of conditions. One call of the trial
    is a whole batch of replications, and returns a dict of results. `theory(**condition)` gives
    exact values by (method, measure). Without a `seed`, one is drawn and recorded in the results.

    `all_measures` adds those of Morris, White and Crowther. `target_mcse` ends a condition early
    once it is met. `store` is a file that keeps progress under the trial's `identity`, by default
    its source. `executor` is a Dask client or any other executor, to use in place of threads.
    `batch` overrides the batch size, for a trial that builds arrays far larger than its draws.
    """
    if store is not None and seed is None:
        raise SimlabError(
            "A run can be resumed only with the same seed. Give one along with store."
        )
    reps, threads = whole("reps", reps, 1, MAX_REPS), thread_count(threads)
    # 53 bits survive being read back from JSON as a float.
    seed = whole("seed", secrets.randbits(53) if seed is None else seed, 0, MAX_SEED)
    batch = None if batch is None else whole("batch", batch, 1, 10**6)
    conditions = conditions_of(grid)
    if target_mcse is not None:
        check_target(target_mcse)

    planned = conditions
    if store is not None:
        identity, labels = identity or _identity(trial), Labels(conditions)
        trial, planned = labels.adapt(trial), labels.conditions

    with running_trials(), ExitStack() as stack:
        jobs = [Job(plan) for plan in make_plans(trial, planned, seed, batch, all_measures)]
        exact = [theory(**condition) if theory else {} for condition in conditions]
        saved = None
        if store is not None:
            saved = stack.enter_context(open_store(Path(store), str(identity)))
            for job in jobs:
                job.done, job.tallies = saved.load(job.plan, reps)
            if reused := sum(job.done for job in jobs):
                logging.getLogger("simlab").info(f"Reusing {reused:,} replications from {store}.")
        processes = any(job.plan.one_at_a_time for job in jobs)
        pool = stack.enter_context(workers(trial, threads, processes, executor))
        report = stack.enter_context(progress_bar(reps * len(jobs), progress))
        run_jobs(jobs, reps, target_mcse, pool, saved, report)

    results = Results([], seed, max(job.done for job in jobs))
    for condition, job, known in zip(conditions, jobs, exact, strict=True):
        results.add_condition(condition, job.done, job.tallies, known)
    return results


def thread_count(threads: int | None) -> int:
    return whole("threads", CORES if threads is None else threads, 1, MAX_THREADS)


def _identity(trial: Trial) -> str:
    try:
        return digest(inspect.getsource(trial))
    except (OSError, TypeError):
        raise SimlabError(
            "The trial's source cannot be read, so a change to it would go unseen. "
            "Pass identity, a name that you change whenever the trial changes."
        ) from None


def saved_results(store: str | Path) -> list[Results]:
    """Return all that a store holds: one `Results` for each trial and seed, oldest first."""
    if not Path(store).is_file():
        raise SimlabError(f"There is no file {store}. Check the path.")
    runs: dict[tuple[str, int], Results] = {}
    with open_store(Path(store)) as saved:
        for trial, seed, condition, done, tallies in saved.everything():
            results = runs.setdefault((trial, seed), Results([], seed, done))
            results.reps = max(results.reps, done)
            results.add_condition(condition, done, tallies, {})
    return list(runs.values())
