"""Find the sample size that gives a target power."""

import bisect
import functools
from dataclasses import replace
from typing import Any

from simlab.checks import SimlabError, between
from simlab.engine.results import Row
from simlab.report import Section
from simlab.report.digits import significant
from simlab.study.reports import StudyReport
from simlab.study.running import Run
from simlab.study.tables import Condition

MAX_N = 100_000
_MOST_MISSES = 1.4  # times those promised, so that a 95% interval must cover 93%
_Z = 1.96


def plan(run: Run, power: float) -> StudyReport:
    """Report each method's least n for this power, if it holds its level there."""
    between("--power", power, 0, 1)
    sizes: dict[str, tuple[Condition, list[Any]]] = {}
    for condition in run.study.conditions:
        others = {name: value for name, value in condition.items() if name != "n"}
        sizes.setdefault(repr(others), (others, []))[1].append(condition.get("n", run.study.n))
    searches = [_Search(run, *each) for each in sizes.values()]
    found = [search.size(method, power) for search in searches for method in search.methods]
    lines = [line for line, _ in found]

    table = [["condition", "method", "n", "plausibly from", "to", "power there", "coverage there"]]
    for line in lines:
        sized = [f"{line[n]:,}" if line[n] else f"over {MAX_N:,}" for n in ("n", "n_low", "n_high")]
        sized = ["none", "–", "–"] if line["holds_level"] is False else sized
        shares = significant(line["power"], 3), significant(line["coverage"], 3)
        table.append([run.factors.describe(line["condition"]), line["method"], *sized, *shares])
    notes = [
        f"{run.reps:,} replications at each n, seed {run.seed}. The range allows ±{_Z} Monte Carlo "
        "standard errors in the power. Sizes below the study's smallest n were not tried."
    ]
    if any(line["holds_level"] is False for line in lines):
        notes.append(
            "A method gets none if its intervals miss too often at the n that gives the power, "
            "since it would reject a true null too often as well. Use another method, or raise "
            "the study's smallest n to see whether it holds in larger samples."
        )
    return StudyReport(
        **run.facts(power=power),
        kind="power",
        sample_sizes=lines,
        results=[row for _, row in found if row],
        sections=[Section(f"The least n for {100 * power:g}% power", table, notes, 2)],
        rows=lines,
    )


class _Search:
    """All sizes share their random numbers, so power rises smoothly enough to bisect."""

    def __init__(self, run: Run, condition: Condition, sizes: list[Any]) -> None:
        if not all(isinstance(n, int | float) for n in sizes):
            raise SimlabError(
                "To find a sample size, put n in the grid. Its smallest value starts the search."
            )
        self._run, self._condition, self._start = run, condition, int(min(sizes))
        # A quick run passes over sizes that are plainly too small.
        quick = replace(run, reps=min(run.reps, 300), store=None)
        self._quickly = functools.cache(lambda n: quick.simulate([condition | {"n": n}]))
        self._at = functools.cache(lambda n: run.simulate([condition | {"n": n}]))
        self.methods = [row["method"] for row in self._at(self._start).select(None, "rejection")]
        if not self.methods:
            raise SimlabError(
                "The trial returns no estimate, so it has no power. Return fit.estimate(...)."
            )

    def size(self, method: str, power: float) -> tuple[dict[str, Any], Row | None]:
        """Return a method's line of the report, and the row of its power if it gets an n."""
        line: dict[str, Any] = {"condition": self._condition, "method": method}
        line |= dict.fromkeys(["n", "n_low", "n_high", "power", "mcse"])
        line |= dict.fromkeys(["coverage", "coverage_mcse", "holds_level"])
        if (n := self._least(method, power)) is None:
            return line, None
        for covered in self._at(n).select(method, "coverage"):  # which takes a truth
            allowed = _MOST_MISSES * (1 - self._run.levels(self._condition | {"n": n})[method])
            holds = (covered["value"] or 0) + _Z * (covered["mcse"] or 0) >= 1 - allowed
            line.update(coverage=covered["value"], coverage_mcse=covered["mcse"], holds_level=holds)
            if not holds:
                return line, None
        row = self._at(n).row(method, "rejection")
        low, high = (self._least(method, power, side) for side in (_Z, -_Z))
        line.update(n=n, n_low=low, n_high=high, power=row["value"], mcse=row["mcse"])
        return line, row

    def _least(self, method: str, power: float, allowance: float = 0) -> int | None:
        """Return the least n at which power plus `allowance` MCSEs reaches the target."""

        def enough(n: int, allowance: float = allowance, at: Any = self._at) -> bool:
            row = at(n).row(method, "rejection")
            return (row["value"] or 0) + allowance * (row["mcse"] or 0) >= power

        low, high = self._start - 1, self._start
        while not (enough(high, 6, self._quickly) and enough(high)):
            if high >= MAX_N:
                return None
            low, high = high, min(2 * high, MAX_N)
        return bisect.bisect_left(range(high), True, low + 1, high, key=enough)
