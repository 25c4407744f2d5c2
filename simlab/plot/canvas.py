"""The page that one panel is drawn on, and the summary figure that holds several.

A panel is 6 inches wide and its smallest type is 13 points: 3% of the width. That is 11 px on a
phone and reads from the back of a hall, so one drawing serves both.
"""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from simlab.plot.slide import styled
from simlab.plot.style import GREY

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH, HEIGHT = 6.0, 4.2  # inches
# Margins are fixed, not fitted: that is faster, and a panel holds still as its control moves.
_LEFT, _RIGHT, _BOTTOM, _TOP, _EDGE = 0.9, 0.25, 0.66, 0.55, 0.14
_TITLE_COLUMNS = 50


def panel_figure(draw: Callable[[Axes], Any]) -> Figure:
    """Return a figure of one panel, which `draw` fills."""
    from matplotlib.figure import Figure

    with styled():
        figure = Figure((WIDTH, HEIGHT), dpi=200)
        _draw_panel(figure, 0, 0, draw)
    return figure


def summary_figure(title: str, footer: str, draws: Sequence[Callable[[Axes], Any]]) -> Figure:
    """Return a figure of up to four panels, two to a row, between a title and a footer."""
    from matplotlib.figure import Figure

    heading, footnote = textwrap.wrap(title, 76), textwrap.wrap(footer, 135)
    rows, gap = (len(draws) + 1) // 2, 0.2
    top, bottom = 0.45 + 0.4 * len(heading), 0.3 + 0.23 * len(footnote)
    width, height = 2 * WIDTH + 3 * gap, top + rows * (HEIGHT + gap) + bottom - gap
    with styled():
        figure = Figure((width, height), dpi=125)
        _write(figure, gap + _EDGE, height - 0.25, heading, size=22)
        _write(figure, gap + _EDGE, bottom - 0.18, footnote, size=12, color=GREY)
        for index, draw in enumerate(draws):
            row, column = divmod(index, 2)
            alone = index == len(draws) - 1 and not column
            left = (width - WIDTH) / 2 if alone else gap + column * (WIDTH + gap)
            _draw_panel(figure, left, height - top - HEIGHT - row * (HEIGHT + gap), draw)
    return figure


def _draw_panel(figure: Figure, left: float, bottom: float, draw: Callable[[Axes], Any]) -> None:
    width, height = figure.get_size_inches()
    axes = figure.add_axes(
        (left / width, bottom / height, WIDTH / width, HEIGHT / height), label="panel"
    )
    room(axes, left=_LEFT, right=_RIGHT, bottom=_BOTTOM, top=_TOP)
    axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
    draw(axes)
    # The title starts at the page's edge rather than the plot's, where it has more room.
    lines = textwrap.wrap(axes.get_title("left"), _TITLE_COLUMNS)
    axes.set_title("")
    room(axes, top=0.26 * max(len(lines) - 1, 0))
    _write(figure, left + _EDGE, bottom + HEIGHT - _EDGE, lines, size=15, weight="bold")


def _write(figure: Figure, x: float, y: float, lines: Sequence[str], **style: Any) -> None:
    width, height = figure.get_size_inches()
    figure.text(x / width, y / height, "\n".join(lines), va="top", **style)


def room(
    axes: Axes, *, left: float = 0, right: float = 0, bottom: float = 0, top: float = 0
) -> None:
    """Make room for labels beside a panel. Call it before drawing.

    Args:
        axes: The panel.
        left, right, bottom, top: Inches to add to each margin. Negative values take room back.

    Example:
        >>> plot.room(axes, right=1.1)
    """
    width, height = (pixels / axes.figure.dpi for pixels in axes.figure.bbox.size)
    x, y, across, up = axes.get_position(original=True).bounds
    across, up = across - (left + right) / width, up - (bottom + top) / height
    axes.set_position((x + left / width, y + bottom / height, across, up))
