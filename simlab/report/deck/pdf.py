"""Slides as a PDF."""

import io
from collections.abc import Sequence

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image
from pypdf import PdfReader, PdfWriter

from simlab.plot.scripts import fit_scripts
from simlab.plot.slide import styled
from simlab.report.deck import pages
from simlab.report.deck.pages import HEIGHT, WIDTH, Box, Page, Paragraph


def as_pdf(title: str, deck: Sequence[Page]) -> bytes:
    """Return a PDF. Each page's notes are an annotation outside it, as presenter programs read."""
    # Matplotlib holds every pixel of a file until its end, so each picture is a file of its own.
    with styled():
        pdf = PdfWriter(clone_from=_words(title, deck))
        for sheet, page in zip(pdf.pages, deck, strict=True):
            if page.picture:
                box = page.layout.picture.holding(page.picture)
                sheet.merge_page(PdfReader(_picture(page.picture.data, box)).pages[0])
    pdf.write(file := io.BytesIO())
    return file.getvalue()


def _words(title: str, deck: Sequence[Page]) -> io.BytesIO:
    """Return the deck without its pictures."""
    figures = [_draw(page, number) for number, page in enumerate(deck, 1)]
    for figure in figures:
        fit_scripts(figure)  # all before any is saved, since they share one kind of font
    with PdfPages(file := io.BytesIO(), metadata={"Title": title, "CreationDate": None}) as pdf:
        for figure, page in zip(figures, deck, strict=True):
            if page.notes:
                pdf.attach_note(page.notes)
            pdf.savefig(figure)
    return file


def _picture(png: bytes, box: Box) -> io.BytesIO:
    """Return a clear page with a picture on it."""
    figure = Figure((WIDTH, HEIGHT), frameon=False)
    axes = figure.add_axes(_bounds(box))
    axes.imshow(Image.open(io.BytesIO(png)), interpolation="none")
    axes.set_axis_off()
    figure.savefig(file := io.BytesIO(), format="pdf")
    figure.clear()  # or its pixels would wait for the garbage collector
    return file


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
