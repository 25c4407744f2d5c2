"""Sections as text for a terminal."""

import shutil
import sys
import textwrap
from collections.abc import Iterable

from rich.cells import cell_len
from rich.console import Console

from simlab.checks import printable
from simlab.plot.scripts import left_to_right
from simlab.report.sections import Section, abridged

_PROSE_WIDTH = 100


def as_text(sections: Iterable[Section]) -> str:
    """Return sections as plain text, with each paragraph on one line."""
    blocks = (
        [_safe(section.heading), *_table(section), *map(_safe, section.text)]
        for section in abridged(sections)
    )
    return "\n\n".join("\n".join(filter(None, lines)) for lines in blocks)


def show(sections: Iterable[Section]) -> None:
    """Print sections. Prose wraps only on a terminal, and tables never, so no digit is cut off."""
    width = min(shutil.get_terminal_size().columns, _PROSE_WIDTH)
    for section in sections:
        if sys.stdout.isatty():
            section = section._replace(text=[textwrap.fill(text, width) for text in section.text])
        if text := as_text([section]):
            heading = _safe(section.heading)
            Console().out(heading, style="bold", highlight=False, end="")
            print(text.removeprefix(heading), end="\n\n")


def _table(section: Section) -> list[str]:
    if not section.table:
        return []
    rows = [[_safe(cell).replace("\n", " ") for cell in row] for row in section.table]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(place: int, cell: str) -> str:
        room = " " * (widths[place] - cell_len(cell))
        return cell + room if place < section.labels else room + cell

    header, *body = ("  ".join(map(padded, range(len(row)), row)).rstrip() for row in rows)
    return [header, "─" * (sum(widths) + 2 * len(widths) - 2), *body]


def _safe(text: str) -> str:
    return left_to_right(printable(text))
