"""Results as a table in the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from simlab.checks import printable
from simlab.lesson.running import Outcome

if TYPE_CHECKING:
    from simlab.report import Report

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

    def tabulate(self, rows: Sequence[Sequence[str]], labels: int) -> None:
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
    screen, table = _Screen(), outcome.table()
    screen.say(f"{outcome.experiment.question}\n", "bold")
    screen.tabulate(table.table, table.labels)
    screen.say("\n" + "\n".join(table.text), "dim")
    screen.say(f"\n{outcome.message.takeaway}\n")


def show_report(report: "Report") -> None:
    screen = _Screen()
    for section in report.sections:
        screen.say(section.heading, "bold")
        if section.table:
            screen.tabulate(section.table, section.labels)
        screen.say("".join(f"{paragraph}\n" for paragraph in section.text))
