"""What a slide holds, and where each part goes. Lengths are inches from the top left."""

import functools
import itertools
import re
from collections.abc import Sequence
from importlib import resources
from typing import NamedTuple

from PIL import ImageFont
from rich.cells import cell_len

from simlab.checks import printable
from simlab.plot.style import INK
from simlab.report.deck.pictures import Picture

WIDTH, HEIGHT = 40 / 3, 7.5
LEADING, GAP = 1.25, 0.6  # between lines, and more between paragraphs, in heights of the type
NAVY, WHITE = "#12344D", "#FFFFFF"


class Box(NamedTuple):
    """A place on the slide. Text in it is centred from top to bottom."""

    left: float
    top: float
    width: float
    height: float
    fill: str = ""

    @property
    def padding(self) -> float:
        return self.width / 15 if self.fill else 0

    def holding(self, picture: Picture) -> "Box":
        """Return the largest box of the picture's shape, in the middle of this one."""
        width = min(self.width, self.height * picture.aspect)
        height = width / picture.aspect
        left, top = self.left + (self.width - width) / 2, self.top + (self.height - height) / 2
        return Box(left, top, width, height)


class Style(NamedTuple):
    """Type, with its size in points. A heading stays close to what follows it."""

    size: float
    color: str = INK
    bold: bool = False
    heading: bool = False


class Paragraph(NamedTuple):
    text: str
    style: Style


class Layout(NamedTuple):
    """A kind of slide."""

    name: str
    title: Box
    title_style: Style
    body: Box
    body_style: Style
    background: str = WHITE
    picture: Box = Box(0.4, 1.35, 8.0, 5.6)


_TITLE, _HEADING = Box(0.58, 0.25, 12.25, 1.0), Style(30, NAVY, True)
FOOTER, NUMBER = Box(0.58, 7.0, 11.2, 0.35), Box(11.85, 7.0, 1.0, 0.35)
FOOTER_STYLE = Style(12, "#6E6E6E")

QUESTION = Layout(
    "Question",
    Box(1.1, 2.5, 11.1, 2.5),
    Style(48, WHITE, True),
    Box(1.1, 1.9, 11.1, 0.6),
    Style(24, "#9CCBEA"),
    NAVY,
)
STEP = Layout("Step", _TITLE, _HEADING, Box(8.55, 1.45, 4.3, 5.4, "#F1F5F8"), Style(22))
GUESS = Layout("Guess", _TITLE, _HEADING, STEP.body._replace(fill="#FFF3DC"), Style(24))
TAKEAWAY = Layout(
    "Takeaway", _TITLE, _HEADING, Box(0.58, 1.45, 12.27, 5.4, STEP.body.fill), Style(34, NAVY)
)
POSTER = STEP._replace(name="Figure", picture=Box(0.4, 1.2, 12.5, 5.85))
LAYOUTS = (QUESTION, STEP, GUESS, TAKEAWAY, POSTER)


class Page(NamedTuple):
    """One slide. `notes` are for the speaker alone."""

    layout: Layout
    title: str
    body: Sequence[Paragraph]
    notes: str = ""
    footer: str = ""
    picture: Picture | None = None

    @property
    def heading(self) -> list[Paragraph]:
        return [Paragraph(self.title, self.layout.title_style)]


class Block(NamedTuple):
    """A paragraph at the size that fits, with its lines and the points of room after them."""

    text: str
    style: Style
    lines: list[str]
    after: float

    @property
    def height(self) -> float:
        return (len(self.lines) * LEADING * self.style.size + self.after) / 72


def typeset(paragraphs: Sequence[Paragraph], box: Box) -> list[Block]:
    """Wrap paragraphs to a box, in smaller type if they would not fit."""
    width, height = box.width - 2 * box.padding, box.height - 2 * box.padding
    paragraphs = [paragraph for paragraph in paragraphs if paragraph.text]
    for shrunk in itertools.count():
        blocks = [_block(paragraph, 0.95**shrunk, width) for paragraph in paragraphs]
        blocks[-1:] = [block._replace(after=0) for block in blocks[-1:]]
        if sum(block.height for block in blocks) <= height:
            break
    return blocks


def _block(paragraph: Paragraph, scale: float, width: float) -> Block:
    text = printable(" ".join(paragraph.text.split()))
    style = paragraph.style._replace(size=round(paragraph.style.size * scale, 1))
    after = (0.25 if style.heading else GAP) * min(style.size, 24)
    return Block(text, style, _wrap(text, 72 * width / style.size, style.bold), after)


def _wrap(text: str, ems: float, bold: bool) -> list[str]:
    """Break text at spaces, and between the letters of scripts that have none."""
    lines = [""]
    for word in re.findall(r" ?(?:[^ \u2e80-\uffef]{1,40}|.)", text):
        if lines[-1] and _ems(lines[-1] + word, bold) > ems:
            lines.append("")
        lines[-1] = (lines[-1] + word).lstrip()
    return lines


def _ems(text: str, bold: bool) -> float:
    return sum(_letter_ems(letter, bold) for letter in text)


@functools.cache
def _letter_ems(letter: str, bold: bool) -> float:
    file = resources.files("simlab.plot") / f"fonts/OpenSans-{'Bold' if bold else 'Regular'}.ttf"
    return (
        1 if cell_len(letter) > 1 else ImageFont.truetype(str(file), 1000).getlength(letter) / 1000
    )
