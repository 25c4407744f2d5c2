"""Slides as a PowerPoint file, with their words in placeholders that can be edited and restyled."""

import copy
import io
from collections.abc import Sequence
from typing import Any

from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Inches, Pt

from simlab.checks import printable
from simlab.report.deck import pages
from simlab.report.deck.pages import Box, Layout, Page, Paragraph, Style

_TITLE, _BODY, _FOOTER, _NUMBER = 0, 1, 11, 12  # placeholders of the library's template


def as_pptx(title: str, deck: Sequence[Page]) -> bytes:
    """Return a presentation with speaker notes and alt text. GIFs play when their slide shows."""
    presentation, layouts = _template()
    properties = presentation.core_properties
    properties.title, properties.comments, properties.last_modified_by = title[:255], "", ""
    for page in deck:
        layout = layouts[page.layout]
        slide = presentation.slides.add_slide(layout)
        _write(slide.placeholders[_TITLE], page.heading, page.layout.title, page.layout.title_style)
        _write(slide.placeholders[_BODY], page.body, page.layout.body, page.layout.body_style)
        if page.picture:
            box = _lengths(page.layout.picture.holding(page.picture))
            shape = slide.shapes.add_picture(io.BytesIO(page.picture.data), *box)
            shape.element.nvPicPr.cNvPr.set("descr", printable(page.picture.alt))
        if page.footer:
            for index in _FOOTER, _NUMBER:
                _copy(layout.placeholders.get(index), slide)
            slide.placeholders[_FOOTER].text = page.footer
        slide.notes_slide.notes_text_frame.text = printable(page.notes)
    file = io.BytesIO()
    presentation.save(file)
    return file.getvalue()


def _template() -> tuple[Any, dict[Layout, Any]]:
    """Turn the library's 4:3 template into one of 16:9 that has only our layouts."""
    presentation: Any = Presentation()
    stretch = Inches(pages.WIDTH) / presentation.slide_width
    presentation.slide_width = Inches(pages.WIDTH)
    presentation.element.sldSz.attrib.pop("type")
    master = presentation.slide_master
    for shape in master.placeholders:
        shape.left, shape.width = int(shape.left * stretch), int(shape.width * stretch)
    theme = master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
    theme._blob = theme.blob.replace(b'"Calibri"', b'"Arial"')  # which every machine has

    stock = list(presentation.slide_layouts)
    shapes = list(stock[1].placeholders)  # of "Title and Content"
    for spare in stock[len(pages.LAYOUTS) :]:
        presentation.slide_layouts.remove(spare)
    layouts = dict(zip(pages.LAYOUTS, stock, strict=False))
    for ours, layout in layouts.items():
        layout.name = ours.name
        layout.element.attrib.pop("type")
        layout.background.fill.solid()
        layout.background.fill.fore_color.rgb = _rgb(ours.background)
        for shape in list(layout.shapes):
            shape.element.getparent().remove(shape.element)
        places = {
            _TITLE: (ours.title, ours.title_style, "l"),
            _BODY: (ours.body, ours.body_style, "l"),
            _FOOTER: (pages.FOOTER, pages.FOOTER_STYLE, "l"),
            _NUMBER: (pages.NUMBER, pages.FOOTER_STYLE, "r"),
        }
        for shape in shapes:
            if place := places.get(shape.element.ph_idx):
                _place(_copy(shape, layout), *place)
    return presentation, layouts


def _copy(shape: Any, onto: Any) -> Any:
    element = copy.deepcopy(shape.element)
    element.nvSpPr.cNvPr.id = onto.shapes._next_shape_id
    onto.shapes.element.append(element)
    return onto.shapes[-1]


def _place(shape: Any, box: Box, style: Style, side: str) -> None:
    """Give a layout's placeholder the place and type that its slides inherit."""
    shape.left, shape.top, shape.width, shape.height = _lengths(box)
    if box.fill:
        shape.fill.solid()
        shape.fill.fore_color.rgb = _rgb(box.fill)
    frame = shape.text_frame
    frame.margin_left = frame.margin_right = Inches(box.padding)
    frame.margin_top = frame.margin_bottom = Inches(box.padding)
    frame.vertical_anchor, frame.auto_size = MSO_ANCHOR.MIDDLE, MSO_AUTO_SIZE.NONE
    level = (
        f'<a:lvl1pPr {nsdecls("a")} marL="0" indent="0" algn="{side}">'
        '<a:spcBef><a:spcPts val="0"/></a:spcBef><a:buNone/>'
        f'<a:defRPr sz="{style.size * 100}" b="{style.bold:d}">'
        f'<a:solidFill><a:srgbClr val="{style.color[1:]}"/></a:solidFill></a:defRPr></a:lvl1pPr>'
    )
    shape.element.xpath(".//a:lstStyle")[0].append(parse_xml(level))


def _write(shape: Any, paragraphs: Sequence[Paragraph], box: Box, usual: Style) -> None:
    """Fill a placeholder, and set only what differs from its layout."""
    if not paragraphs:
        shape.element.getparent().remove(shape.element)
    frame = shape.text_frame
    for index, block in enumerate(pages.typeset(paragraphs, box)):
        paragraph = frame.add_paragraph() if index else frame.paragraphs[0]
        paragraph.space_after = Pt(block.after)
        run = paragraph.add_run()
        run.text = block.text
        if block.style != usual:
            run.font.size, run.font.bold = Pt(block.style.size), block.style.bold
            run.font.color.rgb = _rgb(block.style.color)


def _lengths(box: Box) -> list[int]:
    return [Inches(length) for length in (box.left, box.top, box.width, box.height)]


def _rgb(color: str) -> Any:
    return RGBColor.from_string(color[1:])  # type: ignore[no-untyped-call]
