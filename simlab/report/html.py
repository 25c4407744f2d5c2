"""Build self-contained HTML. Every function here takes plain text, and escapes it."""

import base64
import re
from collections.abc import Iterable, Sequence
from importlib import resources
from typing import TYPE_CHECKING

from markupsafe import Markup

from simlab.checks import printable
from simlab.plot.slide import render
from simlab.report.sections import Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def tag(name: str, *content: str, **attributes: str) -> Markup:
    """Wrap text, or other tags, in an element. Write `class_` for class."""
    pairs = (Markup(' {}="{}"').format(key.rstrip("_"), it) for key, it in attributes.items())
    inside = join(it if isinstance(it, Markup) else printable(it) for it in content)
    end = Markup("") if name in ("img", "meta") else Markup("</{}>").format(name)
    return Markup("<{}{}>{}{}").format(name, join(pairs), inside, end)


def join(parts: Iterable[str]) -> Markup:
    return Markup("").join(parts)


def prose(text: str, name: str = "p") -> Markup:
    """Return a paragraph of an experiment's own words, in which `backticks` mark code."""
    parts = re.split("`([^`]+)`", text)
    return tag(name, *(tag("code", it) if i % 2 else it for i, it in enumerate(parts)))


def data_url(figure: "Figure") -> str:
    return "data:image/png;base64," + base64.b64encode(render(figure, "png")).decode()


def picture(figure: "Figure", alt: str) -> Markup:
    return tag("img", src=data_url(figure), alt=alt, style="max-width:100%")


def _table(rows: Sequence[Sequence[str]], labels: int) -> Markup:
    def line(cells: Sequence[str], name: str) -> Markup:
        words = (tag(name, it, class_="word") for it in cells[:labels])
        numbers = (tag(name, it) for it in cells[labels:])
        return tag("tr", *words, *numbers)

    head = tag("thead", line(rows[0], "th"))
    body = tag("tbody", *(line(row, "td") for row in rows[1:]))
    return tag("div", tag("table", head, body), class_="table", tabindex="0")


def section(part: Section) -> Markup:
    return tag(
        "section",
        tag("h3", part.heading) if part.heading else "",
        _table(part.table, part.labels) if part.table else "",
        *(tag("p", text, class_="note" if part.table else "") for text in part.text),
    )


def stylesheet() -> str:
    return (resources.files("simlab.report") / "style.css").read_text(encoding="utf-8")


def page(title: str, *body: Markup) -> str:
    """Return a whole document, which the browser is told may load and run nothing."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", content=_POLICY, **{"http-equiv": "Content-Security-Policy"}),
        Markup('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", title),
        tag("style", Markup(stylesheet())),
    )
    return "<!doctype html>\n" + str(
        tag("html", head, tag("body", tag("main", *body, class_="handout")), lang="en")
    )
