"""Users' words in any script: a font that has their letters, and the order around them."""

import functools
import logging
import re
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"  # Hebrew, Arabic and their neighbours
# A name or a phrase, which ends at an operator or a Latin letter
RIGHT_TO_LEFT = re.compile(rf"({_LETTER}(?:(?:(?! [-−] )[^A-Za-z=+×~*/·|<>`()\n])*{_LETTER})?\w*)")
_MARK = "\u200e"


def left_to_right(text: str) -> str:
    """Fence Arabic and Hebrew names with invisible marks, so that an equation keeps its order."""
    return RIGHT_TO_LEFT.sub(rf"{_MARK}\1{_MARK}", text.replace(_MARK, ""))


def fit_scripts(figure: "Figure") -> None:
    """Give each text an installed font for the letters that its own lacks, and keep its order.

    Call it in the house style, just before saving.
    """
    from matplotlib import rcParams
    from matplotlib.text import Text

    for text in figure.findobj(Text):
        if not (words := text.get_text()).isascii():
            text.set_text(left_to_right(words))
            families = list(text.get_fontfamily())
            missing = frozenset(map(ord, words)).difference(b"\n", *map(_letters, families))
            text.set_fontfamily([*families, *_families_with(missing)])
            if len(text.get_fontfamily()) > len(rcParams["font.family"]):
                rcParams["pdf.fonttype"] = 3  # type 42 takes only TrueType, which Noto CJK is not


@functools.cache
def _letters(family: str) -> frozenset[int]:
    from matplotlib.font_manager import FontProperties, findfont, get_font

    return frozenset(get_font(findfont(FontProperties(family=[family]))).get_charmap())


@functools.cache
def _families_with(letters: frozenset[int]) -> list[str]:
    """Return a family that has all these letters, or else one for each as far as there are any."""
    if not letters:
        return []
    found = {family: len(letters & _letters(family)) for family in _installed()}
    best = max(found, key=found.__getitem__)
    if not found[best]:
        _report_missing_font()
        return []
    return [best, *_families_with(letters - _letters(best))]


@functools.cache
def _report_missing_font() -> None:
    logging.getLogger("simlab").warning(
        "No installed font has some of the figure's letters, so they are drawn as boxes. "
        "Install one that does, such as Noto Sans CJK."
    )


@functools.cache
def _installed() -> list[str]:
    """Return the upright families on this machine, those without serifs first."""
    from matplotlib.font_manager import findSystemFonts, fontManager

    # Matplotlib's own list dates from its first run, and so lacks any font installed since.
    for file in sorted(set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError):
            fontManager.addfont(file)
    families = {
        font.name
        for font in fontManager.ttflist
        if (font.style, font.weight) == ("normal", 400) and "Last Resort" not in font.name
    }
    return sorted(
        families, key=lambda name: (not re.search("Sans(?! Mono)|Hei|Gothic", name), name)
    )
