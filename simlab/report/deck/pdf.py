"""Slides as a PDF."""

import io
from collections.abc import Sequence

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from simlab.plot.scripts import fit_scripts
from simlab.plot.slide import styled
from simlab.report.deck import pages
from simlab.report.deck.pages import HEIGHT, WIDTH, Box, Page, Paragraph


def as_pdf(title: str, deck: Sequence[Page]) -> bytes:
    """Return a PDF. Each page's notes are an annotation outside it, as presenter programs read."""
    file = io.BytesIO()
    with styled(), PdfPages(file, metadata={"Title": title, "CreationDate": None}) as pdf:
        figures = [_draw(page, number) for number, page in enumerate(deck, 1)]
        for figure in figures:
            fit_scripts(figure)  # all before any is saved, since they share one kind of font
        for figure, page in zip(figures, deck, strict=True):
            if page.picture:
                axes = figure.add_axes(_bounds(page.layout.picture.holding(page.picture)))
                image = Image.open(io.BytesIO(page.picture.data)).convert("RGBA")
                axes.imshow(image, interpolation="none")
                axes.set_axis_off()
            if page.notes:
                pdf.attach_note(page.notes)
            pdf.savefig(figure)
            figure.clear()
    return file.getvalue()


def _draw(page: Page, number: int) -> Figure:
    figure = Figure((WIDTH, HEIGHT), facecolor=page.layout.background)
    _write(figure, page.heading, page.layout.title)
    _write(figure, page.body, page.layout.body)
    if page.footer:
        _write(figure, [Paragraph(page.footer, pages.FOOTER_STYLE)], pages.FOOTER)
        _write(figure, [Paragraph(str(number), pages.FOOTER_STYLE)], pages.NUMBER, "right")
    return figure


def _write(figure: Figure, paragraphs: Sequence[Paragraph], box: Box, side: str = "left") -> None:
    if box.fill and paragraphs:
        x, y, width, height = _bounds(box)
        figure.add_artist(Rectangle((x, y), width, height, color=box.fill))
    blocks = pages.typeset(paragraphs, box)
    x = box.left + (box.padding if side == "left" else box.width)
    top = box.top + (box.height - sum(block.height for block in blocks)) / 2
    for block in blocks:
        size, color, bold, _ = block.style
        font = {"size": size, "color": color, "weight": "bold" if bold else "normal"}
        for index, line in enumerate(block.lines):
            baseline = top + (index * pages.LEADING + 1) * size / 72
            figure.text(x / WIDTH, 1 - baseline / HEIGHT, line, font, ha=side)
        top += block.height


def _bounds(box: Box) -> tuple[float, float, float, float]:
    bottom = HEIGHT - box.top - box.height
    return box.left / WIDTH, bottom / HEIGHT, box.width / WIDTH, box.height / HEIGHT
