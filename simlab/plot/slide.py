"""The page that every figure is drawn on: a title, panels and a footer, at 16:9."""

import functools
import io
import textwrap
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from simlab.plot.scripts import fit_scripts
from simlab.plot.style import GREY, RC

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from PIL.Image import Image

_WIDTH, _HEIGHT, _MARGIN = 14.4, 8.1, 0.35  # inches
_TITLE_COLUMNS, _FOOTER_COLUMNS = 84, 165
_DRAWING = threading.RLock()  # Matplotlib's settings are global


@contextmanager
def styled() -> Iterator[None]:
    """Apply the house style, whatever the user's own Matplotlib settings are."""
    import matplotlib.style

    style = matplotlib.style.context(["default", RC, {"font.family": _fonts()}])
    with _DRAWING, style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `fit_scripts` sees to these
        yield


@functools.cache
def _fonts() -> list[str]:
    """Load the house font, and return its name and those that fill in what it lacks."""
    from matplotlib.font_manager import fontManager

    for file in (Path(__file__).parent / "fonts").glob("*.ttf"):
        fontManager.addfont(file)
        fontManager.ttflist.insert(0, fontManager.ttflist.pop())  # ahead of any installed version
    return ["Open Sans", "DejaVu Sans"]


def make_figure(title: str, footer: str, draw: Callable[["Slide"], None]) -> "Figure":
    with styled():
        slide = Slide(title, footer)
        draw(slide)
        fit_scripts(slide.figure)
    return slide.figure


def without_words(figure: "Figure") -> "Figure":
    """Take a slide's title and footer off, and cut away the room that they had."""
    with styled():
        for text in [*figure.texts]:
            text.remove()
        used, (width, height) = figure.get_tightbbox().padded(0.1), figure.get_size_inches()
        for axes in figure.axes:
            x, y, across, up = axes.get_position(original=True).bounds
            shrink = height / used.height
            axes.set_position((x, (y - used.y0 / height) * shrink, across, up * shrink))
        figure.set_size_inches(width, used.height)
    return figure


def render(figure: "Figure", format: str) -> bytes:
    """Return a figure as a png, svg or pdf file with no date in it, so reruns are identical."""
    file = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    with styled():
        fit_scripts(figure)
        figure.savefig(file, format=format, dpi=figure.dpi, metadata=undated)
    return file.getvalue()


def pixels(figure: "Figure") -> "Image":
    """Return the pixels of the PNG that `render` would make, for a caller that draws many."""
    from PIL import Image

    with styled():
        fit_scripts(figure)
        renderer = _renderer(*figure.canvas.get_width_height(), figure.dpi)
        renderer.clear()
        figure.draw(renderer)
        return Image.fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB")


@functools.lru_cache(maxsize=4)
def _renderer(width: int, height: int, dpi: float) -> Any:
    """Return a renderer to use again, since Matplotlib keeps the sizes of words with each."""
    from matplotlib.backends.backend_agg import RendererAgg

    return RendererAgg(width, height, dpi)  # type: ignore[no-untyped-call]


class Slide:
    """A figure of panels side by side, which a lesson's `draw` fills.

    Margins are fixed, not fitted: that is faster, and panels hold still as a setting moves.

    Args:
        title: The finding, over the panels.
        footer: The settings, under them.

    Example:
        >>> def draw(slide, p, found):
        ...     left, right = slide.panels(2)
    """

    def __init__(self, title: str, footer: str) -> None:
        from matplotlib.figure import Figure

        self.figure = Figure((_WIDTH, _HEIGHT), dpi=125)
        self._footer = footer
        lines = textwrap.wrap(title, _TITLE_COLUMNS)
        self._top = _HEIGHT - 0.95 - 0.42 * len(lines)
        self._write("\n".join(lines), _HEIGHT - 0.28, size=22, va="top")

    def panels(
        self,
        layout: str,
        *,
        widths: Sequence[float] | None = None,
        left: float = 1.1,
        right: float = 0.0,
        gap: float = 1.2,
        top: float = 0.0,
        key: str = "",
    ) -> list["Axes"]:
        """Return the panels of a layout such as "AB;AC", in alphabetical order.

        `left`, `right` and `top` are room in inches for labels, and `gap` is that between rows.
        `key` goes in the footer, and says what the lines and bands mean.
        """
        lines = textwrap.wrap(key, _FOOTER_COLUMNS) + textwrap.wrap(self._footer, _FOOTER_COLUMNS)
        self._write("\n".join(lines), 0.16, size=11.5, color=GREY, linespacing=1.45)
        rows = layout.split(";")
        bottom, end = 0.95 + 0.23 * len(lines), _WIDTH - _MARGIN - right
        grid = {
            "left": left / _WIDTH,
            "right": end / _WIDTH,
            "bottom": bottom / _HEIGHT,
            "top": (self._top - top) / _HEIGHT,
            "wspace": _relative(1.2, end - left, len(rows[0])),
            "hspace": _relative(gap, self._top - top - bottom, len(rows)),
        }
        panels = self.figure.subplot_mosaic(layout, width_ratios=widths, gridspec_kw=grid)
        for axes in panels.values():
            axes.locator_params(nbins=5)
            # A multiplier such as 1e7 goes left of the title, and above the top tick.
            axes.yaxis.get_offset_text().set(x=-0.02, ha="right")
            axes.yaxis.OFFSETTEXTPAD = 9
        return [panels[name] for name in sorted(panels)]

    def _write(self, text: str, height: float, **style: object) -> None:
        self.figure.text(_MARGIN / _WIDTH, height / _HEIGHT, text, None, **style)


def _relative(gap: float, total: float, count: int) -> float:
    """Turn a gap in inches into the share of an average panel that Matplotlib asks for."""
    return gap * count / (total - gap * (count - 1))
