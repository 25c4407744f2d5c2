"""Put into words how several methods' intervals fared, in sentences true at any setting."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from simlab.checks import listed

if TYPE_CHECKING:
    from simlab.engine.results import Results

_NEAR_ENOUGH = 0.02


class CoverageRace:
    """The methods' coverage in one condition: the usual method, and the best of its rivals.

    `pair` holds those two. In the sentences, `names` replaces a method's own name.
    """

    def __init__(
        self, results: Results, methods: Sequence[str], level: float, /, **condition: Any
    ) -> None:
        self._level = level
        self._rows = {method: results.row(method, "coverage", **condition) for method in methods}
        usual = "classical" if "classical" in methods else methods[0]
        # A method that is told the truth, and so is exact, makes no fair rival.
        rivals = sorted(
            (method for method in methods if method != usual),
            key=lambda method: (self._rows[method]["theory"] is not None, self._miss(method)),
        )
        self._ranked = [usual, *rivals]
        self.pair = self._ranked[:2]

    def headline(self, names: Mapping[str, str] = {}) -> str:
        """Return a clause on how often the pair cover."""
        usual, *rival = self.pair
        claim = (
            f"{names.get(usual, usual)} {self._level:.0%} intervals cover the truth "
            f"{self._share(usual, 0)} of the time"
        )
        others = (f"{names.get(it, it)} covers {self._share(it, 0)}" for it in rival)
        return "; ".join([claim, *others])

    def verdict(self, names: Mapping[str, str] = {}) -> str:
        """Return two sentences: every method's coverage, and which of them keep the promise."""
        scores = (f"{names.get(it, it)} {self._share(it, 1)}" for it in self._ranked)
        text = f"Intervals that promise {self._level:.0%} really cover: {', '.join(scores)}."
        good = [names.get(it, it) for it in self._rows if self._miss(it) <= _NEAR_ENOUGH]
        if len(good) == len(self._rows):
            return f"{text} That keeps the promise, to within 2 points."
        if not good:
            return f"{text} That misses the promise by more than 2 points."
        verb = "keeps" if len(good) == 1 else "keep"
        return f"{text} Of these, {listed(good)} {verb} the promise to within 2 points."

    def _miss(self, method: str) -> float:
        value = self._rows[method]["value"]
        return math.inf if value is None else abs(value - self._level)

    def _share(self, method: str, decimals: int) -> str:
        value = self._rows[method]["value"]
        return "an unknown share" if value is None else f"{value:.{decimals}%}"
