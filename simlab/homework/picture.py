"""A small scatter plot, laid out for the template that writes it as SVG.

Matplotlib takes a tenth of a second for each, which for a large class would be most of the work.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simlab.kernels.jit import Array
from simlab.report.digits import number

LEFT, RIGHT, TOP, BOTTOM = 58, 328, 34, 214  # of the plot, on a page of 340 by 260


class Picture(NamedTuple):
    """Points, with `lines` that each have a height at every x, and perhaps one `ringed` point."""

    title: str
    across: str
    up: str
    x: Array
    y: Array
    lines: Sequence[NDArray[Any]] = ()
    ringed: int | None = None
    zero: bool = False  # whether to rule a line there

    @classmethod
    def trend(cls, title: str, across: str, up: str, x: Array, y: Array) -> "Picture":
        """Return the points with their least-squares line."""
        return cls(title, across, up, x, y, [np.polyval(np.polyfit(x, y, 1), x)])

    def layout(self) -> dict[str, Any]:
        """Return the marks' places on the page."""
        x = _Scale.of(self.x, LEFT, RIGHT)
        y = _Scale.of(np.concatenate([self.y, *self.lines]), BOTTOM, TOP)
        across, order = x.place(self.x), self.x.argsort()
        points = _pairs(across, y.place(self.y))
        return {
            "dots": "".join(f"M{point}h0" for point in points),
            "dot_size": round(float(np.clip(45 / len(points) ** 0.5, 2.5, 6)), 1),
            "lines": [" ".join(_pairs(across[order], y.place(line[order]))) for line in self.lines],
            "ring": None if self.ringed is None else points[self.ringed].split(","),
            "zero": y.place(np.zeros(1))[0] if self.zero else None,
            "x_ticks": x.ticks(),
            "y_ticks": y.ticks(),
        }


class _Scale(NamedTuple):
    limits: tuple[float, float]
    ends: tuple[float, float]

    @classmethod
    def of(cls, values: Array, start: float, end: float) -> "_Scale":
        margin = 0.06 * np.ptp(values)
        return cls((values.min() - margin, values.max() + margin), (start, end))

    def place(self, values: Array) -> Array:
        return np.interp(values, self.limits, self.ends).round(1)

    def ticks(self) -> list[tuple[float, str]]:
        from matplotlib.ticker import MaxNLocator

        low, high = self.limits
        ticks = np.array(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high))
        ticks = ticks[(low <= ticks) & (ticks <= high)]
        return [
            (place, number(tick, "g")) for place, tick in zip(self.place(ticks), ticks, strict=True)
        ]


def _pairs(x: Array, y: Array) -> list[str]:
    return [*map("{:g},{:g}".format, x.tolist(), y.tolist())]
