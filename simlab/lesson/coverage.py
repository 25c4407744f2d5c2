"""Put into words how several methods' intervals fared, in sentences true at any setting."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simlab.engine.results import Results

_NEAR_ENOUGH = 0.02


class CoverageRace:
    """The methods' coverage in one condition: the usual method, and the best of its rivals."""

    def __init__(
        self, results: Results, methods: Sequence[str], level: float, /, **condition: Any
    ) -> None:
        self.level = level
        self.rows = {method: results.row(method, "coverage", **condition) for method in methods}
        self.first = "classical" if "classical" in methods else methods[0]
        # A method that is told the truth, and so is exact, makes no fair rival.
        self.rivals = sorted(
            (method for method in methods if method != self.first),
            key=lambda method: (self.rows[method]["theory"] is not None, self._miss(method)),
        )
        self.pair = [self.first, *self.rivals[:1]]

    def headline(self, names: Mapping[str, str] | None = None) -> str:
        first, *rival = ((self._name(it, names), self._share(it, 0)) for it in self.pair)
        text = f"{first[0]} {self.level:.0%} intervals cover the truth {first[1]} of the time"
        return text + "".join(f"; {name} covers {share}" for name, share in rival)

    def verdict(self, names: Mapping[str, str] | None = None) -> str:
        scores = [
            f"{self._name(it, names)} {self._share(it, 1)}" for it in [self.first, *self.rivals]
        ]
        good = [self._name(it, names) for it in self.rows if self._miss(it) <= _NEAR_ENOUGH]
        text = f"Intervals that promise {self.level:.0%} really cover: {', '.join(scores)}."
        if len(good) == len(self.rows):
            return f"{text} That keeps the promise, to within 2 points."
        if not good:
            return f"{text} That misses the promise by more than 2 points."
        who = (
            f"{good[0]} keeps" if len(good) == 1 else f"{', '.join(good[:-1])} and {good[-1]} keep"
        )
        return f"{text} Of these, {who} the promise to within 2 points."

    def _miss(self, method: str) -> float:
        value = self.rows[method]["value"]
        return math.inf if value is None else abs(value - self.level)

    def _share(self, method: str, decimals: int) -> str:
        value = self.rows[method]["value"]
        return "an unknown share" if value is None else f"{value:.{decimals}%}"

    @staticmethod
    def _name(method: str, names: Mapping[str, str] | None) -> str:
        return (names or {}).get(method, method)
