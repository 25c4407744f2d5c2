"""A study's results as tables for a paper: conditions down, methods across."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from simlab.digests import digest
from simlab.engine.results import Failure, Row
from simlab.report import Section, short
from simlab.report.digits import as_text, with_mcse

Condition = dict[str, Any]

LINES_SHOWN = 40
_LONGEST, _TYPED = 60, 14  # characters in a list; in a number that was typed, not computed


class Factors(dict[str, dict[str, str]]):
    """Each factor's levels, written with as few digits as tell them apart."""

    def __init__(self, conditions: Sequence[Condition]) -> None:
        levels: dict[str, dict[str, Any]] = defaultdict(dict)
        for condition in conditions:
            for name, value in condition.items():
                levels[name][repr(value)] = value
        for name, values in levels.items():
            ways = (
                {key: _written(values[key], digits) for key in values} for digits in range(6, 18)
            )
            distinct = (texts for texts in ways if len({*texts.values()}) == len(texts))
            self[name] = next(distinct, {key: key for key in values})

    def written(self, condition: Condition) -> dict[str, str]:
        """Return a condition's values as text."""
        return {name: self[name][repr(value)] for name, value in condition.items()}

    def describe(self, condition: Condition) -> str:
        """Return a condition as "n = 20, gamma = 0.5"."""
        return ", ".join(map(" = ".join, self.written(condition).items()))


def _written(value: Any, digits: int) -> str:
    if isinstance(value, list | tuple):
        text = ",".join(_written(part, digits) for part in value)
        return text if len(text) <= _LONGEST else f"{short(text, 20)} {digest(text)[:4]}"
    computed = isinstance(value, float) and len(as_text(value)) > _TYPED
    return as_text(float(f"{value:.{digits}g}") if computed else value)


def by_measure(rows: Sequence[Row], factors: Factors) -> list[Section]:
    """Return a table for each measure, with the MCSE in brackets after each value."""
    cells: dict[str, dict[tuple[str, ...], dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for row in rows:
        if row["value"] is not None:
            written = factors.written(row["condition"])
            place = tuple(written.get(name, "") for name in factors)
            cells[row["measure"]][place][row["method"]] = with_mcse(row["value"], row["mcse"])
    sections = []
    for measure, lines in cells.items():
        methods = list(dict.fromkeys(method for line in lines.values() for method in line))
        body = [[*place, *(line.get(m, "–") for m in methods)] for place, line in lines.items()]
        table = [[*factors, *methods], *body]
        sections.append(Section(measure, table, (), len(factors), LINES_SHOWN))
    return sections


def failure_table(failures: Sequence[Failure], factors: Factors) -> Section:
    """Return how many replications failed, by condition, method and cause."""
    lines = [
        [factors.describe(row["condition"]), row["method"], row["cause"], f"{row['count']:,}"]
        for row in failures
    ]
    note = (
        "Failed replications are left out of the measures that they cannot enter, and "
        "never redrawn."
    )
    header = ["condition", "method", "cause", "count"]
    return Section("failures", [header, *lines], [note], 3, LINES_SHOWN)
