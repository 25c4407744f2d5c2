"""Run the methods through the scenarios, for long enough to tell which one wins."""

import functools
import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from simlab.analysis.model import Model
from simlab.checks import MAX_REPS, whole
from simlab.engine.results import Results, Row
from simlab.engine.simulation import simulate
from simlab.generate.design import Design
from simlab.generate.generator import Generator
from simlab.methods import METHODS, Method
from simlab.regression.estimate import Estimate

REPS, WILD_REPS, EXACT_ROWS = 20_000, 4000, 600
# Rows times replications in one scenario, unless reps is given: to start with, and at most
FIRST_DRAWS, MOST_DRAWS = 2 * 10**7, 2 * 10**8
TOLERANCE = 0.02
CLEARLY_NARROWER = 0.15  # less than this is mostly bought with coverage
MOST_FAILURES = 0.005  # a sample with no finite interval is left out of the coverage
DOUBT = 3  # Monte Carlo standard errors


def falls_short(coverage: float, level: float) -> bool:
    """Say whether a coverage, rounded as the tables show it, is too far below the level."""
    return round(coverage, 3) < level - TOLERANCE - 1e-12


class Contest(NamedTuple):
    """The simulated record of the methods that may be recommended.

    Attributes:
        results: Coverage and width by scenario and method.
        candidates: The methods' names, in order of preference.
        level: Of the intervals.
    """

    results: Results
    candidates: Sequence[str]
    level: float

    def winner(self, doubt: float = 0.0) -> str | None:
        """Return the first method that holds, unless a later one is clearly narrower.

        `doubt` moves every coverage by that many Monte Carlo standard errors.
        """
        widths = {
            method: self.width(method)
            for method in self.candidates
            if not any(self._fails(row, doubt) for row in self.results.select(method, "coverage"))
        }
        holding = [method for method, width in widths.items() if width < math.inf]
        narrower = (m for m in holding if widths[m] < (1 - CLEARLY_NARROWER) * widths[holding[0]])
        return next(narrower, holding[0]) if holding else None

    def undecided(self) -> list[Row]:
        """Return the coverages near the cut-off, if another seed could change the winner."""
        if self.winner(-DOUBT) == self.winner() == self.winner(DOUBT):
            return []
        rows = (
            row for method in self.candidates for row in self.results.select(method, "coverage")
        )
        return [row for row in rows if self._fails(row, -DOUBT) != self._fails(row, DOUBT)]

    def worst(self, method: str) -> tuple[float, str]:
        """Return a method's lowest coverage, and the scenario in which it has that."""
        row = min(self.results.select(method, "coverage"), key=_value)
        return _value(row), row["condition"]["scenario"]

    def width(self, method: str) -> float:
        """Return a method's mean width over the scenarios, or inf if it is often endless."""
        rows = self.results.select(method, "width")
        failed = sum(lost["count"] for lost in self.results.failures if lost["method"] == method)
        if failed > MOST_FAILURES * sum(row["reps"] for row in rows):
            return math.inf
        return statistics.fmean(map(_value, rows))

    def _fails(self, row: Row, doubt: float) -> bool:
        cut = max(self.level - TOLERANCE, 0)
        mcse = math.sqrt(cut * (1 - cut) / max(row["reps"], 1))
        return falls_short(_value(row) + doubt * mcse, self.level)


def _value(row: Row) -> float:
    return row["value"] or 0.0


def budget(n: int, reps: float | None) -> tuple[int, int]:
    """Return the replications for `n` rows: those to start with, and the most to go on to."""
    if reps is not None:
        return (given := whole("reps", reps, 1, MAX_REPS)), given
    most = min(max(MOST_DRAWS // n, REPS // 10), 64 * REPS)
    return min(REPS, max(FIRST_DRAWS // n, REPS // 10)), most


def compete(
    model: Model,
    designs: Mapping[str, Callable[[Sequence[Method]], Design]],
    methods: Sequence[Method],
    candidates: Sequence[str],
    level: float,
    budget: tuple[int, int],
    seed: int,
    threads: int | None,
) -> Contest:
    """Run every scenario, and then longer wherever the winner hangs on a close coverage.

    `designs` makes each scenario's design for some methods. Only one is held at a time.
    """

    def run(scenario: str, resampling: bool, reps: int) -> None:
        if chosen := [method for method in methods if method.resamples == resampling]:
            design = designs[scenario](chosen)

            def trial(rng: Generator, scenario: str) -> dict[str, Estimate]:
                fit = model.refit(design.model.draw(rng, design.n, design.groups).y)
                return {m.name: fit.estimate(design.term, design.truth, m, level) for m in chosen}

            def theory(scenario: str) -> dict[tuple[str, str], float]:
                return {} if model.fit.effects else design.exact(seed, most_rows=EXACT_ROWS)

            runs[scenario, resampling] = simulate(
                trial,
                {"scenario": [scenario]},
                reps,
                seed,
                theory=theory,
                threads=threads,
                audit=False,
            )

    runs: dict[tuple[str, bool], Results] = {}
    reps, most = budget
    for scenario in designs:
        run(scenario, False, reps)
        run(scenario, True, min(reps if reps == most else reps // 5, WILD_REPS))
    while True:
        contest = Contest(functools.reduce(Results.__add__, runs.values()), candidates, level)
        close = {
            (row["condition"]["scenario"], resampling): 4 * row["reps"]
            for row in contest.undecided()
            for resampling in [METHODS[row["method"]].resamples]
            if 4 * row["reps"] <= min(most, WILD_REPS if resampling else most)
        }
        if not close:
            return contest
        for (scenario, resampling), more in close.items():
            run(scenario, resampling, more)
