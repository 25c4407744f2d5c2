"""Figures as the page shows them, and where things lie in them."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from PIL import Image

from simlab.lesson.frames import Frame, Question
from simlab.plot.slide import pixels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Publish = Callable[["Figure"], str]  # makes a figure available to the page, and returns its address
_FORMATS: dict[str, dict[str, Any]] = {
    "webp": {"lossless": True, "method": 2, "quality": 20},  # about 13 KB a step
    "png": {"compress_level": 3},  # twice that size, in a quarter of the time
}


def encode(figure: Figure, format: str) -> bytes:
    """Return a figure as a "webp" or "png" file, with a palette of its own colours."""
    drawn = pixels(figure)
    few = drawn.quantize(255, Image.Quantize.FASTOCTREE)
    # The palette averages white with the palest tints, so the paper gets the last entry to itself.
    few.putpalette(bytes(few.getpalette() or []).ljust(768, b"\xff"))
    few.paste(255, mask=drawn.convert("L").point([0] * 255 + [255]))
    few.save(file := io.BytesIO(), format, **_FORMATS[format])
    return file.getvalue()


def cover(frame: Frame) -> Figure:
    """Strip a picture of its words and axes, which leaves an emblem that gives nothing away."""
    figure = frame.figure
    for text in [*figure.texts, *(text for axes in figure.axes for text in axes.texts)]:
        text.set_visible(False)
    for axes in figure.axes:
        axes.set_axis_off()
    if frame.axes:
        frame.axes.set_position((0.04, 0.06, 0.92, 0.88))
    figure.set_dpi(120)
    return figure


def backdrop(figure: Figure, axes: Axes) -> Figure:
    """Strip a picture of all but its axes, for the page to draw on."""
    for artist in [*figure.texts, *axes.texts, *axes.lines, *axes.collections, *axes.patches]:
        artist.set_visible(False)
    return figure


def plot_area(axes: Axes) -> dict[str, Any]:
    """Return the plot's box, as shares of the picture from its top left, and its limits."""
    left, bottom, width, height = axes.get_position().bounds
    box = {"left": left, "top": 1 - bottom - height, "width": width, "height": height}
    return box | {"x": axes.get_xlim(), "y": axes.get_ylim()}


def ruler(question: Question, axes: Axes | None) -> dict[str, Any] | None:
    """Return the numbers at the two ends of the axis on which a guess is marked."""
    axis = question.guess.axis
    if not (axis and axes and getattr(axes, f"get_{axis}scale")() == "linear"):
        return None
    return {"axis": axis, "ends": [end * question.scale for end in plot_area(axes)[axis]]}
