"""A study's results as tables for a paper: conditions down, methods across."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from simlab.engine.plan import digest
from simlab.engine.results import Failure, Row
from simlab.report import Section, short
from simlab.report.digits import as_text, brief, with_mcse

LINES_SHOWN = 40
_LONGEST, _TYPED = 60, 14  # characters in a list; in a number that was typed, not computed


def written(value: Any) -> str:
    """Write a factor's value briefly, yet so that it differs from the others."""
    if isinstance(value, list | tuple):
        text = ",".join(map(written, value))
        return text if len(text) <= _LONGEST else f"{short(text, 20)} {digest(text)[:4]}"
    typed = len(as_text(value)) <= _TYPED
    return as_text(value) if typed else brief(value)


def describe(condition: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {written(value)}" for name, value in condition.items())


def by_measure(rows: Sequence[Row]) -> list[Section]:
    """Return a table for each measure, with the MCSE in brackets after each value."""
    names = list(dict.fromkeys(name for row in rows for name in row["condition"]))
    cells: dict[str, dict[tuple[str, ...], dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    condition, place = None, tuple[str, ...]()
    for row in rows:
        if row["condition"] != condition:
            condition = row["condition"]
            place = tuple(written(condition.get(name, "")) for name in names)
        if row["value"] is not None:
            cells[row["measure"]][place][row["method"]] = with_mcse(row["value"], row["mcse"])
    sections = []
    for measure, lines in cells.items():
        methods = list(dict.fromkeys(method for line in lines.values() for method in line))
        body = [[*place, *(line.get(it, "–") for it in methods)] for place, line in lines.items()]
        sections.append(Section(measure, [[*names, *methods], *body], (), len(names), LINES_SHOWN))
    return sections


def failure_table(failures: Sequence[Failure]) -> Section:
    lines = [
        [describe(it["condition"]), it["method"], it["cause"], f"{it['count']:,}"]
        for it in failures
    ]
    note = (
        "Failed replications are left out of the measures that they cannot enter, and "
        "never redrawn."
    )
    header = ["condition", "method", "cause", "count"]
    return Section("failures", [header, *lines], [note], 3, LINES_SHOWN)
