"""Run a whole study, and report its measures as tables and figures."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from simlab.checks import listed
from simlab.engine.jobs import Target
from simlab.engine.results import Results
from simlab.engine.simulation import simulate
from simlab.engine.trials import bind
from simlab.generate.generator import Generator
from simlab.generate.keep import Keep
from simlab.plot.slide import make_figure
from simlab.report import Section, short
from simlab.study import figures, tables
from simlab.study.keys import within
from simlab.study.paper_table import paper_table
from simlab.study.reports import StudyReport
from simlab.study.running import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ZIP_REPS, _MOST_PAGES, _MOST_LEVELS = 1000, 5, 12
_HEADLINES = ("bias", "sd", "coverage", "rejection")


def summarise(run: Run, target: Target | None) -> tuple[Results, StudyReport]:
    """Run every condition. Return the results, and a report of them."""
    study = run.study
    if study.layout:  # so that a mistake in it is refused before the work
        glimpse = replace(run, reps=2, store=None, executor=None).simulate(study.conditions)
        with within("table"):
            paper_table(study.layout, glimpse.rows, run.factors, study.title)
    results = run.simulate(study.conditions, theory=study.theory, target_mcse=target)
    many = f"{results.reps:,} replications, seed {run.seed}"
    many = many if target is None else f"Up to {many}"
    basis = f"{many}." + " Monte Carlo standard errors are in brackets." * (not study.layout)
    if target is not None and results.reps == run.reps:
        basis += " The limit on replications was reached, so some may miss the target."
    sections = tables.by_measure(results.rows, run.factors)
    if estimators := {row["method"] for row in results.select(None, "width")}:
        own = {row["measure"] for row in results.rows if row["method"] not in estimators}
        sections = [
            section if section.heading in {*_HEADLINES, *own} else section._replace(shown=0)
            for section in sections
        ]
    words = _describe(run, many)
    if study.layout:
        table = paper_table(study.layout, results.rows, run.factors, study.title)
        lost = sum(failure["count"] for failure in results.failures)
        notes = [*table.text, *[f"{lost:,} failed estimates are left out."] * bool(lost), *words]
        hidden = (section._replace(shown=0) for section in sections)
        sections = [table._replace(text=[" ".join(notes)]), *hidden]
    else:
        sections.append(Section("design", text=words))
    if results.failures:
        sections.append(tables.failure_table(results.failures, run.factors))
    facts: dict[str, Any] = run.facts(target_mcse=target) | {"reps": results.reps}
    levels = functools.partial(_levels, run, results)
    last, title = levels(study.conditions[-1]), short(study.title, 160)
    curves = functools.partial(figures.draw_curves, results, study.conditions, run.factors, levels)
    first, *rest = figures.pages(figures.plotted(results)[1])[:_MOST_PAGES]
    further: dict[str, Callable[[], Figure]] = {}
    for page, methods in enumerate(rest, 2):
        draw, footer = functools.partial(curves, methods), f"simlab study  ·  {many}"
        further[f"methods{page}"] = functools.partial(make_figure, title, footer, draw)
    for page, methods in enumerate(figures.pages([*last])[:_MOST_PAGES] if last else [], 1):
        further[f"zip{page if page > 1 else ''}"] = functools.partial(_zips, run, last, methods)
    return results, StudyReport(
        **facts,
        results=results.rows,
        failures=results.failures,
        design=words,
        title=title,
        footer=many,
        preamble=Section(study.title, text=[basis]),
        sections=sections,
        rows=results.rows,
        draw=functools.partial(curves, first),
        for_papers=True,
        further=further,
    )


def _describe(run: Run, many: str) -> list[str]:
    """Say what was simulated, in paragraphs for a methods section."""
    study, varied = run.study, []
    for name, written in run.factors.items():
        texts = [*written.values()]
        some = f"{len(texts):,} values, from {texts[0]} to {texts[-1]}"
        varied.append(f"{name} is {some if len(texts) > _MOST_LEVELS else listed(texts)}")
    count = len(study.conditions)
    where = f"Each of the {count:,} conditions" if count > 1 else "The study"
    words = [f"{where} has {many[0].lower()}{many[1:]}."]
    if varied:
        words[0] += f" {'Across them' if count > 1 else 'In it'}, {'; '.join(varied)}."
    if design := bind(study.trial, study.conditions[0]).design:
        place = f"The first condition has {run.factors.describe(study.conditions[0])}. "
        source = f" The regressors are read from {study.data}." * bool(study.data)
        words.append(place * (count > 1) + design.describe() + source)
        sentences = []
        for label, method in design.labelled.items():
            sentence = label + method.describe(design.n).removeprefix(method.name)
            own = "normal critical values" if method.df == np.inf else f"t on {method.df} df"
            sentences.append(f"{sentence[:-1]}, but here with {own}." if method.df else sentence)
        words.append(" ".join(sentences))
    return words


def _levels(run: Run, results: Results, condition: dict[str, Any]) -> dict[str, float]:
    """Return the level of each method that has intervals to score in a condition."""
    scored = {
        row["method"]
        for row in results.rows
        if row["measure"] == "coverage" and row["reps"] and row["condition"] == condition
    }
    return {key: level for key, level in run.levels(condition).items() if key in scored}


def _zips(run: Run, levels: dict[str, float], methods: Sequence[str]) -> "Figure":
    condition, reps = run.study.conditions[-1], min(run.reps, _ZIP_REPS)
    trial = bind(run.study.trial, condition)

    def centred(rng: Generator) -> dict[str, Keep]:
        found = {method: each for method, each in trial(rng).items() if method in methods}
        return {
            str(method): Keep((np.array([each.low, each.value, each.high]) - each.truth).T, reps)
            for method, each in found.items()
        }

    how = {"threads": run.threads, "executor": run.executor, "batch": run.study.batch}
    kept = simulate(centred, None, reps, run.seed, **how)
    place = f" at {run.factors.describe(condition)}" if condition else ""
    part = f" ({len(methods)} of {len(levels)})" * (len(methods) < len(levels))
    return make_figure(
        short(f"The first {reps:,} intervals of each method{part}{place}", 160),
        f"simlab study  ·  {short(run.study.title, 100)}  ·  seed {run.seed}",
        functools.partial(figures.draw_zips, {m: kept.kept(m) for m in methods}, levels),
    )
