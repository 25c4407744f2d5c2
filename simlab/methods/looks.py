"""The colours of every figure, and how a method is drawn."""

from typing import Any, NamedTuple

# Five of Okabe and Ito's colours, which stay distinct under colour blindness
RED, BLUE, GREEN, ORANGE, PURPLE = "#D55E00", "#0072B2", "#009E73", "#E69F00", "#CC79A7"


class Look(NamedTuple):
    """A colour, backed by a marker and a dash, as Matplotlib spells them."""

    color: str
    marker: str
    dash: str = "-"

    @property
    def style(self) -> dict[str, Any]:
        """The keywords for `Axes.plot`."""
        return {"color": self.color, "marker": self.marker, "linestyle": self.dash}
