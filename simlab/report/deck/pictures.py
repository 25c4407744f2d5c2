"""Figures as still and moving pictures."""

import io
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image

from simlab.plot.scripts import fit_scripts
from simlab.plot.slide import styled
from simlab.plot.style import BLUE, GREY, PALE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STILL, _MOVING = 1320, 1080  # pixels across; a full-HD projector shows 1,152
_FIRST, _EACH, _LAST = 1200, 700, 3500  # milliseconds
_STRIP = 0.4  # inches, under a film's frames


class Picture(NamedTuple):
    """A PNG or GIF file, its width over its height, and the same in words."""

    data: bytes
    aspect: float
    alt: str


def still(figure: "Figure", alt: str) -> Picture:
    """Return a figure as a PNG."""
    image, file = _pixels(figure, _STILL), io.BytesIO()
    image.save(file, "png", compress_level=3)
    return Picture(file.getvalue(), image.width / image.height, alt)


def film(frames: Iterable[tuple["Figure", str]], count: int, alt: str) -> Picture:
    """Return `count` figures as a looping GIF, each over its words and a moving slider."""
    images = []
    for index, (figure, words) in enumerate(frames):
        _draw_slider(figure, words, index / max(count - 1, 1))
        image = _pixels(figure, _MOVING, _STRIP).quantize(method=Image.Quantize.FASTOCTREE)
        # This method is quick, but leaves the page a shade off white.
        image.putpalette([255 if level > 252 else level for level in image.getpalette() or ()])
        images.append(image)
    file, durations = io.BytesIO(), [_FIRST, *[_EACH] * (count - 2), _LAST][-count:]
    images[0].save(file, "gif", save_all=True, append_images=images[1:], duration=durations, loop=0)
    return Picture(file.getvalue(), image.width / image.height, alt)


def _draw_slider(figure: "Figure", words: str, share: float) -> None:
    from matplotlib.lines import Line2D

    y, start, end = -_STRIP / 2 / figure.get_figheight(), 0.66, 0.95
    x = start + share * (end - start)
    with styled():
        figure.text(start - 0.04, y, words, ha="right", va="center", size=13, color=GREY)
        figure.add_artist(Line2D([start, end], [y, y], color=PALE))
        figure.add_artist(Line2D([start, x], [y, y], color=BLUE, marker="o", markevery=[1]))


def _pixels(figure: "Figure", across: int, below: float = 0) -> Image.Image:
    """Draw a figure, and so many inches `below` it."""
    from matplotlib.transforms import Bbox

    width, height = figure.get_size_inches()
    file, box = io.BytesIO(), Bbox([[0, -below], [width, height]])
    with styled():
        fit_scripts(figure)
        figure.savefig(file, format="tiff", dpi=across / width, bbox_inches=box)
    return Image.open(file).convert("RGB")
