"""The three things to do with a study: run it, plan its sample size, or replay a replication."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from simlab.analysis.report import Report, figures, short
from simlab.checks import between, choose
from simlab.engine.chunks import chunks
from simlab.engine.jobs import Target
from simlab.engine.outputs import Keep
from simlab.engine.plan import make_plans
from simlab.engine.results import Results
from simlab.engine.simulation import simulate, thread_count
from simlab.engine.workers import single_threaded_blas, workers
from simlab.generate.generator import Generator
from simlab.pages.sections import Section
from simlab.plot.slide import make_figure
from simlab.regression.estimate import Estimate
from simlab.study import figures as pictures
from simlab.study import planning, replications, tables
from simlab.study.loading import Study

_ZIP_REPS, _LINES_SHOWN = 1000, 40
_HEADLINES = ("bias", "sd", "coverage", "rejection")


@dataclass(frozen=True)
class Run:
    """A study with the settings of one command."""

    study: Study
    reps: int
    seed: int
    store: Path
    threads: int | None = None
    executor: Any = None

    def simulate(self, grid: list[dict[str, Any]], **options: Any) -> Results:
        return simulate(
            self.study.trial,
            grid,
            options.pop("reps", self.reps),
            self.seed,
            store=self.store,
            identity=self.study.identity,
            threads=self.threads,
            executor=self.executor,
            **options,
        )

    def report(self, target: Target | None) -> tuple[Results, Report]:
        study = self.study
        results = self.simulate(
            study.conditions, theory=study.theory, all_measures=True, target_mcse=target
        )
        many = f"{'Up to ' * (target is not None)}{results.reps:,} replications, seed {self.seed}"
        basis = f"{many}. Monte Carlo standard errors are in brackets."
        if target is not None and results.reps == self.reps:
            basis += " The limit on replications was reached, so some may miss the target."
        sections = tables.by_measure(results.rows)
        shown = (
            [it for it in sections if it.heading in _HEADLINES]
            if results.select(None, "width")
            else sections
        )
        failed = [tables.failure_table(results.failures)] if results.failures else []
        facts = self._facts(target_mcse=target) | {
            "reps": results.reps,
            "results": results.rows,
            "failures": results.failures,
        }
        last = study.conditions[-1]
        level, zips = self._zips(last)
        return results, Report(
            "study",
            facts,
            [Section(study.title, text=[basis]), *map(_shortened, shown + failed)],
            results.rows,
            short(study.title, 160),
            many,
            functools.partial(pictures.draw_curves, results, study.conditions, level),
            texts={
                "md": tables.markdown(study.title, basis, sections + failed),
                "tex": tables.latex(study.title, basis, sections + failed),
            },
            further={} if zips is None else {"zip": zips},
        )

    def _zips(self, condition: dict[str, Any]) -> tuple[float | None, Any]:
        """Return the intervals' level, and a function that makes the zip plots' figure."""
        outputs = self.study.trial(Generator(self.seed), **condition)
        scored = [
            key
            for key, it in outputs.items()
            if isinstance(it, Estimate) and it.truth is not None and np.isfinite(it.se).any()
        ]
        if not scored:
            return None, None
        level, trial, reps = outputs[scored[0]].level, self.study.trial, min(self.reps, _ZIP_REPS)
        scored = scored[: pictures.MOST_METHODS]

        def centred(rng: Generator, /, **condition: Any) -> dict[str, Keep]:
            found = trial(rng, **condition)
            return {
                it: Keep(replace(found[it], value=found[it].value - found[it].truth), reps)
                for it in scored
            }

        def figure() -> Any:
            kept = simulate(
                centred, [condition], reps, self.seed, threads=self.threads, executor=self.executor
            )
            title = (
                f"The first {reps:,} intervals of each "
                f"method{' at ' * bool(condition)}{tables.describe(condition)}"
            )
            draw = functools.partial(
                pictures.draw_zips, {it: kept.kept(it) for it in scored}, level
            )
            return make_figure(
                short(title, 160),
                f"simlab study  ·  {short(self.study.title, 100)}  ·  seed {self.seed}",
                draw,
            )

        return level, figure

    def plan(self, power: float) -> Report:
        between("--power", power, 0, 1)
        found, rows = planning.sample_sizes(self.simulate, self.study.conditions, power)
        table = [["condition", "method", "n", "plausibly from", "to", "power there"]]
        for it in found:
            sizes = (
                f"{it[name]:,}" if it[name] else f"over {planning.MAX_N:,}"
                for name in ("n", "n_low", "n_high")
            )
            table.append(
                [tables.describe(it["condition"]), it["method"], *sizes, figures(it["power"], 3)]
            )
        note = (
            f"{self.reps:,} replications at each n, seed {self.seed}. The range allows ±1.96 "
            "Monte Carlo "
            "standard errors in the power. Sizes below the grid's smallest n were not tried."
        )
        sections = [Section(f"The least n for {100 * power:g}% power", table, [note], 2)]
        return Report(
            "power",
            self._facts(power=power) | {"sample_sizes": found, "results": rows},
            sections,
            found,
        )

    def replay(self, number: int, where: dict[str, str]) -> Report:
        conditions = self.study.conditions
        for key, value in where.items():
            name = choose("factor", key, dict.fromkeys(name for it in conditions for name in it))
            level = choose(
                f"value of {name}", value, {tables.written(it.get(name, "")) for it in conditions}
            )
            conditions = [it for it in conditions if tables.written(it.get(name, "")) == level]
        found, data = [], []
        with single_threaded_blas():
            for condition in conditions:
                records, lines = replications.replay(self.study.trial, condition, self.seed, number)
                found += records
                data += lines
        fields = "b", "se", "ci_low", "ci_high", "truth"
        table = [["condition", "method", "estimate", "SE", "from", "to", "truth"]]
        table += [
            [
                tables.describe(it["condition"]),
                it["method"],
                *(figures(it[name], 6) for name in fields),
            ]
            for it in found
        ]
        note = (
            "The saved table has its data."
            if data
            else "It fits nothing through simlab; return Keep(data) to export its data."
        )
        facts = self._facts(replay=number, where=where) | {
            "reps": 1,
            "replication": found,
            "results": [],
        }
        sections = [
            _shortened(Section(f"Replication {number:,}, seed {self.seed}", table, [note], 2))
        ]
        return Report("replay", facts, sections, data)

    def estimates(self, results: Results) -> Iterator[list[dict[str, Any]]]:
        """Yield every replication's estimates, a chunk at a time. They are computed again."""
        with single_threaded_blas():
            plans = make_plans(self.study.trial, self.study.conditions, self.seed)
            tasks = (
                (None, (plan, *chunk))
                for plan, reps in zip(plans, results.attempts, strict=True)
                for chunk in chunks(plan, 0, reps)
            )
            processes = any(plan.one_at_a_time for plan in plans)
            count = thread_count(self.threads) if processes else 1  # the rest is all Python
            with workers(self.study.trial, count, processes, self.executor) as pool:
                for _, records in pool.in_order(replications.estimates_in_chunk, tasks):
                    yield records

    def _facts(self, **params: Any) -> dict[str, Any]:
        described = {
            "title": self.study.title,
            "identity": self.study.identity,
            "conditions": len(self.study.conditions),
        }
        return {"seed": self.seed, "reps": self.reps, "params": described | params}


def _shortened(section: Section) -> Section:
    if (more := len(section.table) - 1 - _LINES_SHOWN) <= 0:
        return section
    text = [*section.text, f"The saved tables have {more:,} more lines."]
    return section._replace(table=section.table[: _LINES_SHOWN + 1], text=text)
