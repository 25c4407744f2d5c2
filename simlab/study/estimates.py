"""Every replication's estimates as a table, and the R call that summarises it."""

import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from simlab.engine.chunks import batches, chunks
from simlab.engine.outputs import Histogram
from simlab.engine.plan import Plan, make_plans
from simlab.engine.results import Results, flatten
from simlab.engine.simulation import thread_count
from simlab.engine.workers import running_trials, workers
from simlab.generate.keep import Keep
from simlab.regression.estimate import Estimate
from simlab.report import documents
from simlab.study.running import Run

NUMBERS = ("b", "se", "dof", "ci_low", "ci_high", "truth")  # names that rsimsum allows


@dataclass(frozen=True)
class Estimates:
    """The attachment of a report that `--estimates` asks for."""

    run: Run
    results: Results

    def __call__(self) -> Iterator[bytes]:
        """Yield the CSV, a chunk at a time. The estimates are computed again."""
        run, study = self.run, self.run.study
        with running_trials():
            plans = make_plans(study.trial, study.conditions, run.seed, study.batch)
            tasks = (
                (None, (plan, *chunk))
                for plan, reps in zip(plans, self.results.attempts, strict=True)
                for chunk in chunks(plan, 0, reps)
            )
            processes = any(plan.one_at_a_time for plan in plans)
            count = thread_count(run.threads) if processes else 1  # the rest is all Python
            with workers(plans, count, run.executor) as pool:
                parts = (part for _, part in pool.in_order(_records_in_chunk, tasks))
                yield from documents.csv_parts(parts, run.factors)

    def rsimsum_call(self, file: str | Path) -> str:
        """Return R code that gives the study's measures from the saved table."""
        run = self.run
        header, _ = flatten([dict.fromkeys(["rep", "method", *NUMBERS])], run.factors)
        factors = [_quoted(name) for name in header[: len(run.factors)]]
        found = [e for condition in run.study.conditions for e in run.estimates(condition).values()]
        if not found:
            return ""
        # As text, no level is merged with another or, where a case leaves it empty, dropped.
        as_text = ", ".join(f'{name} = "character"' for name in [*factors, '"method"'])
        read = (
            f"d <- read.csv({_quoted(Path(file).as_posix())}, check.names = FALSE, "
            f'encoding = "UTF-8", na.strings = character(), colClasses = c({as_text}))\n'
            "d <- d[!is.na(d$dof), ]\n"
        )
        truth = 'true = "truth", ' * all(estimate.truth is not None for estimate in found)
        by = f"by = c({', '.join(factors)}), " * bool(factors)
        level = f"{found[0].level:.15g}"
        if len({estimate.level for estimate in found}) > 1:
            level = "median(2 * pt((d$ci_high - d$ci_low) / d$se / 2, d$dof) - 1, na.rm = TRUE)"
        call = (
            f'rsimsum::simsum(d, "b", "se", {truth}methodvar = "method", {by}'
            f'ci.limits = c("ci_low", "ci_high"), '
            f"control = list(level = {level}, power_df = median(d$dof)))"
        )
        # For power, one call takes one level and one number of degrees of freedom.
        if len({(e.level, df) for e in found for df in np.ravel(e.df).tolist()}) > 1:
            parts = ", ".join([*factors, '"method"'])
            call = f'lapply(split(d, d[c({parts})], drop = TRUE, sep = " | "), function(d) {call})'
        return read + call


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _records_in_chunk(
    plan: Plan, start: int, stop: int, halt: threading.Event | None = None
) -> list[dict[str, Any]]:
    return [
        record
        for first, outputs in batches(plan, start, stop, halt)
        for record in records(outputs, plan.condition, first)
    ]


def records(outputs: Any, condition: dict[str, Any], first: int) -> Iterator[dict[str, Any]]:
    """Yield a record for each method and replication of a batch that starts at `first`."""
    for key, output in outputs.items():
        if isinstance(output, Histogram | Keep):
            continue
        parts: list[Any] = [output, np.nan, np.nan, np.nan, np.nan, np.nan]
        if isinstance(output, Estimate):
            truth = np.nan if output.truth is None else output.truth
            parts = [output.value, output.se, output.df, output.low, output.high, truth]
        method = key if isinstance(key, str) else " ".join(key)
        for offset, numbers in enumerate(np.array(np.broadcast_arrays(*parts), float).T.tolist()):
            named = {k: None if x != x else x for k, x in zip(NUMBERS, numbers, strict=True)}
            yield {"condition": condition, "rep": first + offset, "method": method} | named
