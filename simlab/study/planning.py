"""Find the sample size that gives a target power."""

import bisect
import functools
from collections.abc import Callable
from typing import Any

from simlab.checks import SimlabError, between
from simlab.engine.results import Results, Row
from simlab.report import Section
from simlab.report.digits import significant
from simlab.study.reports import StudyReport
from simlab.study.running import Run
from simlab.study.tables import describe

MAX_N = 100_000


def plan(run: Run, power: float) -> StudyReport:
    between("--power", power, 0, 1)
    conditions = [{"n": run.study.n} | it for it in run.study.conditions]
    found, rows = _sample_sizes(run.simulate, conditions, power)
    table = [["condition", "method", "n", "plausibly from", "to", "power there"]]
    for it in found:
        sizes = [f"{n:,}" if n else f"over {MAX_N:,}" for n in (it["n"], it["n_low"], it["n_high"])]
        table.append([describe(it["condition"]), it["method"], *sizes, significant(it["power"], 3)])
    note = (
        f"{run.reps:,} replications at each n, seed {run.seed}. The range allows ±1.96 Monte Carlo "
        "standard errors in the power. Sizes below the study's smallest n were not tried."
    )
    sections = [Section(f"The least n for {100 * power:g}% power", table, [note], 2)]
    facts = run.facts(power=power)
    return StudyReport(
        **facts, kind="power", sample_sizes=found, results=rows, sections=sections, rows=found
    )


def _sample_sizes(
    run: Callable[..., Results], conditions: list[dict[str, Any]], power: float
) -> tuple[list[dict[str, Any]], list[Row]]:
    """Return each method's least n in each condition, and the rows measured at those n.

    The search starts from the smallest n. `run(grid, reps=)` simulates. All sizes share their
    random numbers, so power rises smoothly enough to bisect.
    """
    if not all(isinstance(it["n"], int | float) for it in conditions):
        raise SimlabError(
            "To find a sample size, put n in the grid. Its smallest value starts the search."
        )
    found, rows = [], []
    groups: dict[str, list[dict[str, Any]]] = {}
    for condition in conditions:
        groups.setdefault(repr(condition | {"n": 0}), []).append(condition)
    for group in groups.values():
        start = int(min(it["n"] for it in group))
        others = {name: value for name, value in group[0].items() if name != "n"}
        search = _Search(run, others, start)
        if not search.rejections(start):
            raise SimlabError(
                "The trial returns no estimate, so it has no power. Return fit.estimate(...)."
            )
        for method in search.rejections(start):
            line: dict[str, Any] = {"condition": others, "method": method}
            line |= dict.fromkeys(["n", "n_low", "n_high", "power", "mcse"])
            if n := search.least(method, power):
                rows.append(row := search.rejections(n)[method])
                low, high = (search.least(method, power, side) for side in (1.96, -1.96))
                line |= {"n": n, "n_low": low, "n_high": high}
                line |= {"power": row["value"], "mcse": row["mcse"]}
            found.append(line)
    return found, rows


class _Search:
    def __init__(self, run: Callable[..., Results], condition: dict[str, Any], start: int) -> None:
        self._start = start

        @functools.cache
        def rejections(n: int, **options: Any) -> dict[str, Row]:
            rows = run([condition | {"n": n}], **options).select(None, "rejection")
            return {row["method"]: row for row in rows}

        self.rejections = rejections

    def least(self, method: str, power: float, allowance: float = 0) -> int | None:
        """Return the least n at which power plus `allowance` MCSEs reaches the target."""

        def enough(n: int, allowance: float = allowance, **options: Any) -> bool:
            row = self.rejections(n, **options)[method]
            return (row["value"] or 0) + allowance * (row["mcse"] or 0) >= power

        # A quick run passes over sizes that are plainly too small.
        low, high = self._start - 1, self._start
        while not (enough(high, 6, reps=300) and enough(high)):
            if high >= MAX_N:
                return None
            low, high = high, min(2 * high, MAX_N)
        return bisect.bisect_left(range(high), True, low + 1, high, key=enough)
