"""Find the faults of layout that a reader would see: words cut off or written over others."""

import itertools

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from simlab.plot.slide import styled


def layout_faults(figure):
    boxes, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            boxes[text] = Text.get_window_extent(text, renderer).padded(-1.5)

    Text.draw = record
    try:
        with styled():
            FigureCanvasAgg(figure).draw()
    finally:
        Text.draw = draw
    faults = [
        f"{text.get_text()!r} is cut off"
        for text, box in boxes.items()
        if not all(figure.bbox.contains(*corner) for corner in box.corners())
    ]
    return faults + [
        f"{a.get_text()!r} overlaps {b.get_text()!r}"
        for a, b in itertools.combinations(boxes, 2)
        if boxes[a].overlaps(boxes[b])
    ]
