"""What an analysis returns: its numbers, the same in words and tables, and a figure."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from simlab.checks import SimlabError, printable
from simlab.plot.slide import Slide, make_figure
from simlab.report import html
from simlab.report.sections import Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A report holds each row that it lists as a dict: a kilobyte, and 200 bytes for each further value.
MAX_LISTED, MAX_LISTED_CELLS = 10**6, 10**7


@dataclass(frozen=True, repr=False)
class Report:
    """Each of `facts` is also an attribute, as in `report.r2`."""

    command: str
    facts: dict[str, Any]
    sections: list[Section]
    table: Sequence[Mapping[str, Any]]  # what is saved as CSV
    title: str = ""
    footer: str = ""
    draw: Callable[[Slide], None] | None = None
    texts: Mapping[str, str] = field(default_factory=dict)  # more files to save, by extension
    further: Mapping[str, Callable[[], "Figure"]] = field(default_factory=dict)  # more figures

    def __post_init__(self) -> None:
        # There may be a great many rows: results are plain already, and others are made so once.
        rows = self.facts.get("results")
        table = self.table if self.table is rows else plain(self.table)
        facts = {
            name: table if it is self.table else it if it is rows else plain(it)
            for name, it in self.facts.items()
        }
        object.__setattr__(self, "facts", facts)
        object.__setattr__(self, "table", table)

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__.get("facts", {}):
            raise AttributeError(f"This report has no {name!r}.")
        return self.facts[name]

    def __repr__(self) -> str:
        return "\n\n".join(map(_as_text, self.sections))

    def _repr_html_(self) -> str:
        figures = [self.figure] * bool(self.draw) + [*self.further.values()]
        pictures = (html.picture(figure(), self.title) for figure in figures)
        return str(html.join([*pictures, *map(html.section, self.sections)]))

    def figure(self) -> "Figure":
        assert self.draw, "This report has no figure."
        return make_figure(self.title, f"simlab {self.command}  ·  {self.footer}", self.draw)


def _as_text(section: Section) -> str:
    widths = [max(map(len, column)) for column in zip(*section.table, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in section.table
    ]
    return "\n".join([section.heading, *lines, *section.text])


def check_listable(rows: int, columns: int, what: str) -> None:
    if rows > (most := min(MAX_LISTED, MAX_LISTED_CELLS // max(columns, 1))):
        raise SimlabError(
            f"The limit is {most:,} {what}, not {rows:,}, since the report lists each one. "
            "Use fewer rows."
        )


def plain(value: Any) -> Any:
    """Return nested data in Python's own types, with None for whatever is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def short(text: str, most: int = 34) -> str:
    """Cut a user's name to the length that a figure has room for."""
    text = printable(text)
    return text if len(text) <= most else text[: most - 1] + "…"
