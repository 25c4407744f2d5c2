"""Results as a table in the terminal."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from simlab.checks import printable
from simlab.engine.results import Row
from simlab.lesson.parameters import brief
from simlab.lesson.running import Outcome

if TYPE_CHECKING:
    from simlab.analysis.report import Report

_PROSE_WIDTH = 100


class _Screen:
    """Prose wraps only on a terminal, and tables never do, so that no digit is cut off."""

    def __init__(self) -> None:
        self._console = console = Console(markup=False, emoji=False, highlight=False)
        self._width = min(console.width, _PROSE_WIDTH)
        console.width = 10_000

    def say(self, text: str = "", style: str = "") -> None:
        width = self._width if self._console.is_terminal else None
        self._console.print(printable(text), style=style, width=width)

    def tabulate(self, rows: Sequence[Sequence[str]], labels: int = 1) -> None:
        """Print rows under their header. The first `labels` columns are words, the rest numbers."""
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for place, heading in enumerate(rows[0]):
            table.add_column(
                Text(printable(heading)), justify="left" if place < labels else "right"
            )
        for row in rows[1:]:
            table.add_row(*(Text(printable(cell)) for cell in row))
        self._console.print(table)


def show(outcome: Outcome) -> None:
    """Print a run's question, table and takeaway."""
    results, message, measures = outcome.results, outcome.message, outcome.experiment.measures
    rows = [row for row in results.rows if not measures or row["measure"] in measures]
    if measures:
        conditions = [row["condition"] for row in rows]
        rows.sort(key=lambda it: (measures.index(it["measure"]), conditions.index(it["condition"])))
    screen = _Screen()
    screen.say(f"{outcome.experiment.question}\n", "bold")
    screen.tabulate(*_lay_out(rows, results.reps))
    basis = (
        f"\n{results.reps:,} replications, seed {results.seed}. MCSE: Monte Carlo standard error."
    )
    screen.say("\n".join([basis, *filter(None, message.notes)]), "dim")
    screen.say(f"\n{message.takeaway}\n")


def show_report(report: "Report") -> None:
    screen = _Screen()
    for section in report.sections:
        screen.say(section.heading, "bold")
        if section.table:
            screen.tabulate(section.table)
        screen.say("".join(f"{paragraph}\n" for paragraph in section.text))


def _lay_out(rows: Sequence[Row], reps: int) -> tuple[list[list[str]], int]:
    """Return the table and how many of its columns are labels. Counts show if any fall short."""
    factors = list(dict.fromkeys(name for row in rows for name in row["condition"]))
    exact = any(row["theory"] is not None for row in rows)
    short = any(row["reps"] != reps for row in rows)
    labels = ["measure", *factors, "method"]
    table = [[*labels, "simulated", "± MCSE"] + ["exact"] * exact + ["replications"] * short]
    previous: list[str] = []
    for row in rows:
        place = [row["measure"], *(brief(row["condition"].get(name, "")) for name in factors)]
        shown = ["" if place[: i + 1] == previous[: i + 1] else it for i, it in enumerate(place)]
        previous, pattern = place, _pattern(row)
        numbers = [_number(row["value"], pattern, "undefined"), _number(row["mcse"], pattern, "-")]
        numbers += [_number(row["theory"], pattern, "")] * exact + [f"{row['reps']:,}"] * short
        table.append([*shown, row["method"], *numbers])
    return table, len(labels)


def _pattern(row: Row) -> str:
    """Return a format with at least four decimals, and enough to show the MCSE's first digit."""
    size, mcse = abs(row["value"] or 0), row["mcse"] or 0
    decimals = (
        math.ceil(-math.log10(mcse)) if mcse > 1e-9 * size + 1e-14 else 0
    )  # or it is rounding
    return "z.3e" if size > 1e7 or decimals > 8 else f"z.{max(decimals, 4)}f"


def _number(value: float | None, pattern: str, missing: str) -> str:
    return missing if value is None else format(value, pattern)
