"""Build self-contained HTML. Every function here takes plain text, and escapes it."""

import base64
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources
from typing import TYPE_CHECKING

from markupsafe import Markup, escape
from rich.cells import cell_len

from simlab.checks import printable
from simlab.plot.scripts import RIGHT_TO_LEFT
from simlab.plot.slide import render
from simlab.report.sections import Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_PAPER, _PHONE, _LONGEST_WORD = 104, 44, 18  # characters of a table
_LONG = re.compile(rf"\S{{{_LONGEST_WORD + 1}}}")
_PROSE = re.compile(r"[^\W\d]{2}")

Column = Sequence[str]  # its heading, and then its cells


def tag(name: str, *content: str, **attributes: str) -> Markup:
    """Wrap text, or other tags, in an element. Write `class_` for class."""
    pairs = (
        Markup(' {}="{}"').format(key.rstrip("_").replace("_", "-"), value)
        for key, value in attributes.items()
        if value
    )
    inside = join(part if isinstance(part, Markup) else _text(part) for part in content)
    end = Markup("") if name in ("img", "meta") else Markup("</{}>").format(name)
    return Markup("<{}{}>{}{}").format(name, join(pairs), inside, end)


def _text(text: str) -> Markup:
    """Escape text, and keep Arabic or Hebrew names from reordering what is around them."""
    parts = enumerate(RIGHT_TO_LEFT.split(printable(text)))
    return join(Markup("<bdi>{}</bdi>").format(part) if i % 2 else part for i, part in parts)


def join(parts: Iterable[str]) -> Markup:
    """Join tags and text, which is escaped."""
    return Markup("").join(parts)


def prose(text: str, name: str = "p", **attributes: str) -> Markup:
    """Return a paragraph of an experiment's own words, in which `backticks` mark code."""
    parts = re.split("`([^`]+)`", text)
    marked = (tag("code", part) if i % 2 else part for i, part in enumerate(parts))
    return tag(name, *marked, **attributes)


def data_url(figure: "Figure") -> str:
    """Return a figure as a PNG that can stand where an address does."""
    return "data:image/png;base64," + base64.b64encode(render(figure, "png")).decode()


def picture(figure: "Figure", alt: str) -> Markup:
    """Return a figure as an image, described by `alt`."""
    return tag("img", src=data_url(figure), alt=alt, style="max-width:100%")


def section(part: Section) -> Markup:
    """Return a section, with every row and column of its table."""
    return tag(
        "section",
        tag("h3", part.heading) if part.heading else "",
        *_tables(part),
        *(tag("p", text, class_="note" if part.table else "") for text in part.text),
    )


def _tables(section: Section) -> Iterator[Markup]:
    """Yield a table in as few even parts as fit on paper, with the labels repeated in each."""
    columns = list(zip(*section.table, strict=True))
    if not columns:
        return
    labels, numbers = columns[: section.labels], columns[section.labels :]
    room = max(_PAPER - _width(labels), _PAPER // 3)
    total = _width(numbers)
    parts: list[list[Column]] = [[]]
    for column in numbers:
        used = _width(parts[-1])
        if used and (used + _width([column]) > room or used >= total / math.ceil(total / room)):
            parts.append([])
        parts[-1].append(column)
    for part in parts:
        yield _table([*labels, *part], len(labels))


def _table(columns: Sequence[Column], labels: int) -> Markup:
    """Return a table. One too wide for a phone is shown there with a heading on each cell."""
    wide = _width(columns) > _PHONE
    header, *rows = zip(*columns, strict=True)
    kinds = [
        "word" if place < labels or any(map(_PROSE.search, column[1:])) else ""
        for place, column in enumerate(columns)
    ]

    def line(cells: Sequence[str], name: str, headings: Iterable[str]) -> Markup:
        tags = (
            tag(name, cell, class_=f"{kind} long" if _LONG.search(cell) else kind, data_head=head)
            for cell, kind, head in zip(cells, kinds, headings, strict=True)
        )
        return tag("tr", *tags)

    blank = [""] * len(header)
    head = tag("thead", line(header, "th", blank))
    body = tag("tbody", *(line(row, "td", header if wide else blank) for row in rows))
    return tag("div", tag("table", head, body, class_="wide" if wide else ""), class_="table")


def _width(columns: Iterable[Column]) -> int:
    """Return the characters that columns need once headings and words have wrapped."""

    def least(text: str, wraps: bool) -> int:
        pieces = text.split() if wraps else [text]
        return min(max(map(cell_len, pieces), default=0), _LONGEST_WORD if wraps else _PAPER)

    return sum(
        2
        + max([least(head, True), *(least(cell, bool(_PROSE.search(cell))) for cell in set(cells))])
        for head, *cells in columns
    )


def stylesheet() -> str:
    """Return the style that pages and the lab share."""
    return (resources.files("simlab.report") / "style.css").read_text(encoding="utf-8")


def page(title: str, *body: Markup) -> str:
    """Return a whole document, which the browser is told may load and run nothing."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", content=_POLICY, http_equiv="Content-Security-Policy"),
        Markup('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", escape(printable(title))),
        tag("style", Markup(stylesheet())),
    )
    return "<!doctype html>\n" + str(
        tag("html", head, tag("body", tag("main", *body, class_="handout")), lang="en")
    )
