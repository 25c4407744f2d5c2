"""Run a study file, as `simlab study` does."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from simlab.checks import MAX_REPS, MAX_SEED, SimlabError, whole
from simlab.engine.jobs import Target
from simlab.study import loading, planning, replications, summary
from simlab.study.estimates import Estimates
from simlab.study.reports import StudyReport
from simlab.study.running import Run

_REPS_FOR_A_TARGET = 10**8


def run_study(
    file: str | Path,
    *,
    reps: float | None = None,
    seed: int | None = None,
    target_mcse: Target | None = None,
    estimates: bool = False,
    power: float | None = None,
    solve: str | None = None,
    replay: int | None = None,
    where: Mapping[str, Any] | None = None,
    store: str | Path | None = None,
    fresh: bool = False,
    threads: int | None = None,
    executor: Any = None,
) -> StudyReport:
    """Run the study in a TOML or Python file. Nothing is written but `store`, until you `save`.

    Args:
        file: The study.
        reps: Replaces the file's, as `seed` does.
        target_mcse: Ends each condition once its MCSEs are this small.
        estimates: Whether to save every replication's estimates with the report.
        power: Find each method's least n for this power, in place of a full run.
        solve: The key to find instead of n, such as "clusters" or "coefficients.x1".
        replay: Rerun this one replication, in the conditions that match `where`, for its data.
        store: A file that keeps progress. `fresh`, `threads` and `executor` are as in `simulate`.

    Returns:
        The study's measures, tables and figures.

    Example:
        >>> report = run_study("examples/mackinnon.toml", reps=1000)  # doctest: +SKIP
        >>> tables = report.to_latex()  # doctest: +SKIP
    """
    modes = [power is not None, replay is not None, target_mcse is not None or estimates]
    if sum(modes) > 1 or (where and replay is None):
        raise SimlabError(
            "--power, --replay with --where, and a full run are separate commands. Choose one."
        )
    if solve and power is None:
        raise SimlabError("--solve needs a power to aim at. Add --power 0.8.")
    study = loading.load(Path(file))
    if reps is None:
        reps = study.reps if target_mcse is None else _REPS_FOR_A_TARGET
    reps = whole("reps", reps, 1, MAX_REPS)
    seed = whole("seed", study.seed if seed is None else seed, 0, MAX_SEED)
    run = Run(study, reps, seed, store, threads, executor, fresh)
    if power is not None:
        report = planning.plan(run, power, solve or "n")
    elif replay is not None:
        report = replications.report_replay(
            run, whole("--replay", replay, 0, MAX_REPS), where or {}
        )
    else:
        results, report = summary.summarise(run, target_mcse)
        if estimates:
            report = replace(report, attachments={"_estimates.csv": Estimates(run, results)})
    return replace(report, source=Path(file).name)
