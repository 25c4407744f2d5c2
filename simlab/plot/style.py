"""Colours, markers and type."""

import zlib
from collections.abc import Sequence
from typing import Any

# Five of Okabe and Ito's colours, which stay distinct under colour blindness
RED, BLUE, GREEN, ORANGE, PURPLE = "#D55E00", "#0072B2", "#009E73", "#E69F00", "#CC79A7"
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

_METHODS = {
    "classical": (RED, "o", "-"),
    "HC0": (BLUE, "v", ":"),
    "HC1": (BLUE, "^", ":"),
    "HC2": (BLUE, "<", "-."),
    "HC3": (BLUE, "s", "-"),
    "HC4": (BLUE, ">", "-."),
    "NW": (ORANGE, "^", "-"),
    "EWC": (PURPLE, "v", "-"),
    "WLS": (GREEN, "D", "-"),
    "WLS-estimated": (GREEN, "X", ":"),
    "Prais-Winsten": (GREEN, "P", "-"),
    "cluster": (GREEN, "h", "-"),
}

# For other names. Red and blue are left to the classical and robust errors that they will face.
_SPARES = [
    (color, marker, dash)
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

# DejaVu Sans lacks East Asian scripts. One of these, if installed, fills in for users' labels.
FALLBACK_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")


def look(method: str) -> dict[str, Any]:
    """Return the colour, marker and dash that a method has in every figure."""
    spare = _SPARES[zlib.crc32(method.encode()) % len(_SPARES)]
    return _as_style(*_METHODS.get(method, spare))


def distinct_looks(methods: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Return each method's look. A user's own gives way if its colour is taken and one is free."""
    looks = {method: look(method) for method in methods if method in _METHODS}
    for method in methods:
        taken = {each["color"] for each in looks.values()}
        choices = [look(method), *(_as_style(*spare) for spare in _SPARES)]
        free = [each for each in choices if each["color"] not in taken]
        looks.setdefault(method, (free or choices)[0])
    return looks


def _as_style(color: str, marker: str, dash: str) -> dict[str, Any]:
    return {"color": color, "marker": marker, "linestyle": dash}


def readable(color: str) -> str:
    """Return the shade of a colour in which words can be read on white."""
    return _SHADES.get(color, color)
