"""Colours, markers and type."""

import zlib
from collections.abc import Sequence
from typing import Any

from simlab.methods import METHODS
from simlab.methods.looks import BLUE as BLUE
from simlab.methods.looks import GREEN as GREEN
from simlab.methods.looks import ORANGE as ORANGE
from simlab.methods.looks import PURPLE as PURPLE
from simlab.methods.looks import RED as RED
from simlab.methods.looks import Look

INK, GREY, PALE = "#222222", "#6E6E6E", "#C8C8C8"

# The paler colours are too faint for words on white, which take a darker shade.
_SHADES = {PALE: GREY, ORANGE: "#9A6700", GREEN: "#007A59", PURPLE: "#A8477C", RED: "#BD5200"}

# The truth, a nominal level or exact theory
BENCHMARK: dict[str, Any] = {
    "color": INK,
    "linestyle": (0, (4, 2.5)),
    "linewidth": 1.4,
    "zorder": 2.5,
}

# For other names. Red and blue are left to the classical and robust errors that they will face.
_SPARES = [
    Look(color, marker, dash)
    for marker, dash in [("s", "-"), ("*", "-."), ("d", ":")]
    for color in (PURPLE, GREEN, ORANGE, GREY)
]

RC: dict[Any, Any] = {
    "font.size": 14,
    "text.color": INK,
    "text.parse_math": False,  # a dollar sign in a label is a dollar sign
    "axes.titlesize": 15,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # placing a title automatically measures every tick, which is slow
    "axes.titlepad": 10,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelsize": 13,
    "ytick.labelsize": 13,
    "lines.linewidth": 2.2,
    "lines.markersize": 7,
    "legend.frameon": False,
    "svg.hashsalt": "simlab",
    "pdf.fonttype": 42,
}


def look(method: str) -> dict[str, Any]:
    """Return the colour, marker and dash that a method has in every figure, as plot's keywords.

    >>> look("HC3")["marker"]
    's'
    """
    spare = _SPARES[zlib.crc32(method.encode()) % len(_SPARES)]
    return (METHODS[method].look if method in METHODS else spare).style


def distinct_looks(methods: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Return each method's look. A user's own gives way to a free colour, or else a free marker."""
    looks = {method: look(method) for method in methods if method in METHODS}
    for method in methods:
        taken = list(looks.values())
        colors = {each["color"] for each in taken}
        choices = [look(method), *(spare.style for spare in _SPARES)]
        best = min(choices, key=lambda choice: (choice["color"] in colors, choice in taken))
        looks.setdefault(method, best)
    return looks


def readable(color: str) -> str:
    """Return the shade of a colour in which words can be read on white."""
    return _SHADES.get(color, color)
