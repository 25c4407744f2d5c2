"""One style, one colour for each method, and panels that draw on an Axes.

Matplotlib is imported only when a slide is made, so runs without a figure never pay for it.
"""

from typing import TYPE_CHECKING, Any

from simlab.plot.canvas import room
from simlab.plot.counting import dots, pile
from simlab.plot.labels import dollar_axis, key, label, label_ends, log_axis, percent_axis
from simlab.plot.lineup import lineup
from simlab.plot.marks import benchmark, highlight, line, predictions, sample
from simlab.plot.results import bars, coverage, curves, density, highest, intervals, ridge
from simlab.plot.slide import Slide
from simlab.plot.style import BENCHMARK, BLUE, GREEN, GREY, INK, ORANGE, PALE, PURPLE, RED, look

if TYPE_CHECKING:
    from matplotlib.axes import Axes
else:
    Axes = Any  # for annotations, without the import

__all__ = [
    "BENCHMARK",
    "BLUE",
    "GREEN",
    "GREY",
    "INK",
    "ORANGE",
    "PALE",
    "PURPLE",
    "RED",
    "Axes",
    "Slide",
    "bars",
    "benchmark",
    "coverage",
    "curves",
    "density",
    "dollar_axis",
    "dots",
    "highest",
    "highlight",
    "intervals",
    "key",
    "label",
    "label_ends",
    "line",
    "lineup",
    "log_axis",
    "look",
    "percent_axis",
    "pile",
    "predictions",
    "ridge",
    "room",
    "sample",
]
