"""Run a trial over a grid of conditions."""

import secrets
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from simlab.checks import MAX_REPS, MAX_SEED, MAX_THREADS, SimlabError, whole
from simlab.engine.files_read import reading
from simlab.engine.grid import Grid, conditions_of
from simlab.engine.jobs import Job, Target, check_target, run_jobs
from simlab.engine.outputs import Trial
from simlab.engine.plan import make_plans
from simlab.engine.progress import Progress, reporting
from simlab.engine.results import Results
from simlab.engine.resuming import open_journal
from simlab.engine.workers import running_trials, workers
from simlab.kernels.cores import CORES

Theory = Callable[..., Mapping[tuple[str, str], float | None]]


def simulate(
    trial: Trial,
    grid: Grid | None = None,
    reps: int | float = 10_000,
    seed: int | None = None,
    *,
    theory: Theory | None = None,
    all_measures: bool = False,
    target_mcse: Target | None = None,
    store: str | Path | None = None,
    identity: str | None = None,
    fresh: bool = False,
    threads: int | None = None,
    executor: Any = None,
    batch: int | None = None,
    audit: bool = True,
    progress: bool | Callable[[Progress], None] = True,
) -> Results:
    """Run replications of a trial in every condition of a grid, and summarise them.

    Args:
        trial: One of three things. A function `trial(rng, **condition)`, which computes a whole
            batch of replications and returns a dict of results. A `Design`, whose settings the
            grid replaces. Or a function of the condition alone that returns a `Design`.
        grid: A dict of lists, which are crossed, or a list of conditions.
        reps: The replications in each condition; with `target_mcse`, the most.
        seed: Of the random streams. Without one, one is drawn and recorded in the results.
        theory: Called as `theory(**condition)`, it returns exact values by (method, measure).
            They are laid over those that a design knows.
        all_measures: Whether to add the measures of Morris, White and Crowther (2019).
        target_mcse: Ends a condition once its MCSEs are this small. A number, or one by measure.
        store: A file that keeps progress, so that the same call resumes or extends the run.
        identity: A name for this version of the trial. Progress under another is not reused.
        fresh: Whether to compute everything again, whatever the store holds.
        threads: How many cores to use; by default, all. It never changes the numbers.
        executor: A Dask client or any other executor, to use in place of threads.
        batch: About how many replications go to one call. Lower it for a trial that builds
            arrays far larger than its draws.
        audit: Whether to check first that replications do not mix or share state. Only a trial
            that is known to be sound should go without.
        progress: Whether to show a bar on a terminal. Or a function, which is called with the
            `Progress` before the first chunk and after each, and may raise to stop the run.

    Returns:
        A row for each condition, method and measure, with its Monte Carlo standard error.

    Example:
        >>> def trial(rng, n):
        ...     return {"largest": rng.uniform(n).max(axis=-1)}
        >>> round(simulate(trial, {"n": [1, 9]}, seed=1).value("largest", "mean", n=9), 1)
        0.9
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

    with running_trials(), ExitStack() as stack:
        if store is None:
            plans, journal = make_plans(trial, conditions, seed, batch, all_measures, audit), None
        else:
            with reading() as files:
                plans = make_plans(trial, conditions, seed, batch, all_measures, audit)
            plans = [plan._replace(stored=True) for plan in plans]
            journal = stack.enter_context(open_journal(Path(store), plans, files, identity, fresh))
        draws = reps * sum(plan.drawn for plan in plans)
        report = stack.enter_context(reporting(progress, reps * len(plans), draws))
        exact = [theory(**condition) if theory else {} for condition in conditions]
        jobs = [Job(plan) for plan in plans]
        pool = stack.enter_context(workers(plans, threads, executor))
        run_jobs(jobs, reps, target_mcse, pool, journal, report)

    results = Results([], seed, max(job.done for job in jobs))
    for condition, job, known in zip(conditions, jobs, exact, strict=True):
        results.add_condition(condition, job.done, job.tallies, {**job.exact, **known})
    return results


def thread_count(threads: int | None) -> int:
    """Return how many threads to use: those asked for, or one for each core."""
    return whole("threads", CORES if threads is None else threads, 1, MAX_THREADS)
