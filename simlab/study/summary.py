"""Run a whole study, and report its measures as tables and figures."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from simlab.engine.jobs import Target
from simlab.engine.outputs import Keep
from simlab.engine.results import Results
from simlab.engine.simulation import simulate
from simlab.engine.trials import bind
from simlab.generate.generator import Generator
from simlab.plot.slide import make_figure
from simlab.report import Section, short
from simlab.study import figures, tables
from simlab.study.reports import StudyReport
from simlab.study.running import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ZIP_REPS = 1000
_HEADLINES = ("bias", "sd", "coverage", "rejection")


def summarise(run: Run, target: Target | None) -> tuple[Results, StudyReport]:
    """Run every condition. Return the results, and a report of them."""
    study = run.study
    results = run.simulate(study.conditions, theory=study.theory, target_mcse=target)
    many = f"{results.reps:,} replications, seed {run.seed}"
    many = many if target is None else f"Up to {many}"
    basis = f"{many}. Monte Carlo standard errors are in brackets."
    if target is not None and results.reps == run.reps:
        basis += " The limit on replications was reached, so some may miss the target."
    sections = tables.by_measure(results.rows, run.factors)
    if estimators := {row["method"] for row in results.select(None, "width")}:
        own = {row["measure"] for row in results.rows if row["method"] not in estimators}
        sections = [
            section if section.heading in {*_HEADLINES, *own} else section._replace(shown=0)
            for section in sections
        ]
    if results.failures:
        sections.append(tables.failure_table(results.failures, run.factors))
    if design := bind(study.trial, study.conditions[0]).design:
        place = run.factors.describe(study.conditions[0])
        sections.append(Section("design" + f" at {place}" * bool(place), text=[design.describe()]))
    facts: dict[str, Any] = run.facts(target_mcse=target) | {"reps": results.reps}
    levels = functools.partial(_levels, run, results)
    last = levels(study.conditions[-1])
    return results, StudyReport(
        **facts,
        results=results.rows,
        failures=results.failures,
        title=short(study.title, 160),
        footer=many,
        preamble=Section(study.title, text=[basis]),
        sections=sections,
        rows=results.rows,
        draw=functools.partial(figures.draw_curves, results, study.conditions, run.factors, levels),
        for_papers=True,
        further={"zip": functools.partial(_zip_figure, run, last)} if last else {},
    )


def _levels(run: Run, results: Results, condition: dict[str, Any]) -> dict[str, float]:
    """Return the level of each method that has intervals to score in a condition."""
    scored = {
        row["method"]
        for row in results.rows
        if row["measure"] == "coverage" and row["reps"] and row["condition"] == condition
    }
    return {key: level for key, level in run.levels(condition).items() if key in scored}


def _zip_figure(run: Run, levels: dict[str, float]) -> "Figure":
    condition, reps = run.study.conditions[-1], min(run.reps, _ZIP_REPS)
    trial, methods = bind(run.study.trial, condition), list(levels)[: figures.MOST_METHODS]

    def centred(rng: Generator) -> dict[str, Keep]:
        found = {method: estimate for method, estimate in trial(rng).items() if method in methods}
        return {
            method: Keep((np.array([each.low, each.value, each.high]) - each.truth).T, reps)
            for method, each in found.items()
        }

    how = {"threads": run.threads, "executor": run.executor, "batch": run.study.batch}
    kept = simulate(centred, None, reps, run.seed, **how)
    place = f" at {run.factors.describe(condition)}" if condition else ""
    return make_figure(
        short(f"The first {reps:,} intervals of each method{place}", 160),
        f"simlab study  ·  {short(run.study.title, 100)}  ·  seed {run.seed}",
        functools.partial(figures.draw_zips, {m: kept.kept(m) for m in methods}, levels),
    )
