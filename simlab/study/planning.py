"""Find the sample size, or the value of any other key, that gives a target power."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from simlab.checks import SimlabError, between, choose, listed
from simlab.engine.results import Row
from simlab.report import Section, documents, short
from simlab.report.digits import significant
from simlab.study import figures
from simlab.study.reports import StudyReport
from simlab.study.running import Run
from simlab.study.tables import Condition, Factors

MAX_N = 100_000
_MOST_MISSES = 1.4  # times those promised, so that a 95% interval must cover 93%
_Z = 1.96
_DOUBLINGS, _POINTS = 20, 9  # from the start of a search; on a curve

Test = Callable[[float], bool]


def plan(run: Run, power: float, key: str = "n") -> StudyReport:
    """Report the value of `key` at which each method has this power, if it holds its level."""
    between("--power", power, 0, 1)
    fixed, conditions = run.study.fixed or {}, run.study.conditions
    if key != "n":
        given = [*fixed.items(), *itertools.chain.from_iterable(map(dict.items, conditions))]
        key = choose("key to solve for", key, {name: 0 for name, v in given if _is_number(v)})
    starts: dict[str, tuple[Condition, list[Any]]] = {}
    for condition in conditions:
        others = {name: value for name, value in condition.items() if name != key}
        starts.setdefault(repr(others), (others, []))[1].append(condition.get(key, fixed.get(key)))
    searches = [_Search(run, key, *each) for each in starts.values()]
    found = [search.solve(method, power) for search in searches for method in search.methods]
    lines = [line for line, _ in found]

    points = [point for search in searches for point in search.curve()]
    curves = replace(run, store=None).simulate(points)
    curve = curves.select(None, "rejection")
    sought = "The least n" if key == "n" else f"The value of {short(key)}"
    aim = f"{sought} for {100 * power:g}% power"
    failing = dict.fromkeys(line["method"] for line in lines if line["holds_level"] is False)
    warning = f". Too many false rejections: {short(listed(failing), 60)}" * bool(failing)
    return StudyReport(
        **run.facts(power=power, solve=key),
        kind="power",
        sample_sizes=lines,
        results=[row for _, row in found if row],
        power_curve=curve,
        title=aim + warning,
        footer=f"{short(run.study.title, 100)}  ·  {run.reps:,} replications, seed {run.seed}",
        sections=[_table(aim, run, key, lines)],
        rows=lines,
        draw=functools.partial(figures.draw_power, curves, points, Factors(points), power),
        attachments={"_curve.csv": functools.partial(documents.csv_parts, [curve])},
    )


def _table(heading: str, run: Run, key: str, lines: list[dict[str, Any]]) -> Section:
    table = [["condition", "method", key, "plausibly from", "to", "power there", "coverage there"]]
    for line in lines:
        beyond = f"over {MAX_N:,}" if key == "n" else "out of reach"
        values = (line[key + end] for end in ("", "_low", "_high"))
        solved = [beyond if value is None else f"{value:,}" for value in values]
        solved = ["none", "–", "–"] if line["holds_level"] is False else solved
        shares = significant(line["power"], 3), significant(line["coverage"], 3)
        table.append([run.factors.describe(line["condition"]), line["method"], *solved, *shares])
    notes = [
        f"{run.reps:,} replications at each value, seed {run.seed}. The range allows ±{_Z} Monte "
        "Carlo standard errors in the power."
        + " Sizes below the study's smallest n were not tried."
        * (key == "n")
    ]
    if any(line["holds_level"] is False for line in lines):
        notes.append(
            "A method gets none if its intervals miss too often where it reaches the "
            "power, since it would reject a true null too often as well. Use another method, or "
            "raise the study's smallest n to see whether it holds in larger samples."
        )
    return Section(heading, table, notes, 2)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


class _Search:
    """All values share their random numbers, so power changes smoothly enough to bisect."""

    def __init__(self, run: Run, key: str, condition: Condition, values: list[Any]) -> None:
        if not all(map(_is_number, values)):
            raise SimlabError(
                f"To solve for {key}, put {key} in the grid, as numbers. The smallest starts the "
                "search. --solve names another key."
            )
        self._run, self._key, self._condition = run, key, condition
        self._start = start = min(filter(None, values), key=abs, default=0.1)
        self._whole = start % 1 == 0 and (key == "n" or not self._allowed(start + 0.5, Exception))
        self._start = int(start) if self._whole else start
        # A quick run passes over values that plainly fall short.
        quick = replace(run, reps=min(run.reps, 300), store=None)
        self._quickly = functools.cache(lambda value: quick.simulate([self._with(value)]))
        self._at = functools.cache(lambda value: run.simulate([self._with(value)]))
        self._solutions: list[float] = []
        self.methods = [row["method"] for row in self._at(self._start).select(None, "rejection")]
        if not self.methods:
            raise SimlabError(
                "The trial returns no estimate, so it has no power. Return fit.estimate(...)."
            )

    def solve(self, method: str, power: float) -> tuple[dict[str, Any], Row | None]:
        """Return a method's line of the report, and the row of its power if it gets a value."""
        key = self._key
        line: dict[str, Any] = {"condition": self._condition, "method": method}
        line |= dict.fromkeys([key, f"{key}_low", f"{key}_high", "power", "mcse"])
        line |= dict.fromkeys(["coverage", "coverage_mcse", "holds_level"])
        if (value := self._crossing(self._test(method, power))) is None:
            return line, None
        self._solutions.append(value)
        for covered in self._at(value).select(method, "coverage"):  # which takes a truth
            allowed = _MOST_MISSES * (1 - self._run.levels(self._with(value))[method])
            holds = (covered["value"] or 0) + _Z * (covered["mcse"] or 0) >= 1 - allowed
            line.update(coverage=covered["value"], coverage_mcse=covered["mcse"], holds_level=holds)
            if not holds:
                return line, None
        row = self._at(value).row(method, "rejection")
        ends: list[Any] = [self._crossing(self._test(method, power, z)) for z in (_Z, -_Z)]
        low, high = ends if None in ends else sorted(ends)
        line |= {key: value, f"{key}_low": low, f"{key}_high": high}
        return line | {"power": row["value"], "mcse": row["mcse"]}, row

    def curve(self) -> list[Condition]:
        """Return conditions that reach some way to either side of the solutions."""
        found = sorted(self._solutions or [self._start], key=abs)
        values = map(self._rounded, np.linspace(found[0] / 4, found[-1] * 1.5, _POINTS))
        return [self._with(value) for value in sorted({*filter(self._allowed, values), found[-1]})]

    def _with(self, value: float) -> Condition:
        return {self._key: value} | self._condition

    def _rounded(self, value: float) -> float:
        return min(round(value), MAX_N) if self._whole else float(f"{value:.3g}")

    def _allowed(self, value: float, refusal: type[Exception] = SimlabError) -> bool:
        if self._key == "n" and value < self._start:
            return False
        try:
            self._run.estimates(self._with(value))
        except refusal:
            return False
        return True

    def _test(self, method: str, power: float, allowance: float = 0) -> Test:
        """Return a test of whether power plus `allowance` MCSEs reaches the target at a value."""

        def reaches(results: Any, allowance: float) -> bool:
            row = results.row(method, "rejection")
            return bool((row["value"] or 0) + allowance * (row["mcse"] or 0) >= power)

        return lambda at: reaches(self._quickly(at), 6) and reaches(self._at(at), allowance)

    def _crossing(self, enough: Test) -> float | None:
        """Return the value nearest to the start that has enough power, beside one that has not."""
        start = self._start
        starts_enough = enough(start)
        # Power grows with a count. With another key it may go either way.
        factors = [0.5 if starts_enough else 2.0] if self._whole else [2.0, 0.5]
        last = start
        for steps in itertools.zip_longest(*map(self._steps, factors)):
            for near, last in filter(None, steps):
                if enough(last) != starts_enough:
                    return self._bisect(enough, *((last, near) if starts_enough else (near, last)))
        return last if starts_enough and self._whole else None

    def _steps(self, factor: float) -> Iterator[tuple[float, float]]:
        """Yield neighbouring values, ever further from the start, as far as the study allows."""
        near = self._start
        for _ in range(_DOUBLINGS):
            if not self._allowed(far := self._rounded(near * factor)):
                far = self._bisect(self._allowed, far, near)
            if far == near or not far:
                return
            yield near, (near := far)

    def _bisect(self, holds: Test, without: float, within: float) -> float:
        """Return the value nearest to `without` at which a test holds, as it does at `within`."""
        while (middle := self._rounded((without + within) / 2)) not in (without, within):
            without, within = (without, middle) if holds(middle) else (middle, within)
        return within
