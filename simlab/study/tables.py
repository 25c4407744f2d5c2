"""A study's results as tables for a paper: conditions down, methods across."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from simlab.engine.plan import digest
from simlab.engine.results import Failure, Row
from simlab.lesson.parameters import as_text, brief
from simlab.report import Section, short

_LINES_SHOWN = 40
_LONGEST, _TYPED = 60, 14  # characters in a list; in a number that was typed, not computed
_LATEX = {
    "\\": r"\textbackslash{}",
    "^": r"\^{}",
    "~": r"\~{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "–": "--",
}
_LATEX |= {mark: f"\\{mark}" for mark in "&%$#_{}"}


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
            cells[row["measure"]][place][row["method"]] = _with_mcse(row["value"], row["mcse"])
    sections = []
    for measure, lines in cells.items():
        methods = list(dict.fromkeys(method for line in lines.values() for method in line))
        body = [[*place, *(line.get(it, "–") for it in methods)] for place, line in lines.items()]
        sections.append(Section(measure, [[*names, *methods], *body], labels=len(names)))
    return sections


def _with_mcse(value: float, mcse: float | None) -> str:
    if not mcse or mcse < 1e-9 * abs(value) + 1e-14:
        return f"{value:z.4g}"
    decimals = max(0, math.ceil(-math.log10(mcse)))
    if decimals > 8 or abs(value) > 1e9:
        return f"{value:.3e} ({mcse:.0e})"
    return f"{value:z.{decimals}f} ({mcse:.{decimals}f})"


def failure_table(failures: Sequence[Failure]) -> Section:
    lines = [
        [describe(it["condition"]), it["method"], it["cause"], f"{it['count']:,}"]
        for it in failures
    ]
    note = (
        "Failed replications are left out of the measures that they cannot enter, and "
        "never redrawn."
    )
    return Section("failures", [["condition", "method", "cause", "count"], *lines], [note], 3)


def shortened(section: Section) -> Section:
    """Cut a table to what a terminal can show."""
    if (more := len(section.table) - 1 - _LINES_SHOWN) <= 0:
        return section
    text = [*section.text, f"The saved tables have {more:,} more lines."]
    return section._replace(table=section.table[: _LINES_SHOWN + 1], text=text)


def markdown(title: str, basis: str, sections: Sequence[Section]) -> str:
    def text(cell: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|#&$~!])", r"\\\1", cell).replace("\n", " ")

    blocks = [f"# {text(title)}", text(basis)]
    for heading, table, notes, _ in sections:
        lines = [f"| {' | '.join(map(text, line))} |" for line in table]
        lines.insert(1, "|" + "--:|" * len(table[0]))
        blocks += [f"## {text(heading)}", "\n".join(lines), *map(text, notes)]
    return "\n\n".join(blocks) + "\n"


def latex(title: str, basis: str, sections: Sequence[Section]) -> str:
    def text(cell: str) -> str:
        return "".join(_LATEX.get(letter, letter) for letter in " ".join(cell.split()))

    def line(cells: Sequence[str]) -> str:
        return " & ".join(re.sub(r"^-(?=\d)", "$-$", text(cell)) for cell in cells) + r" \\"

    lines = [r"% Needs \usepackage{booktabs,longtable}"]
    for heading, table, *_ in sections:
        lines += [
            rf"\begin{{longtable}}{{{'r' * len(table[0])}}}",
            rf"\caption{{{text(f'{title} ({heading}). {basis}')}}} \\",
            *(r"\toprule", line(table[0]), r"\midrule", r"\endhead"),
            *map(line, table[1:]),
            *(r"\bottomrule", r"\end{longtable}", ""),
        ]
    return "\n".join(lines)
