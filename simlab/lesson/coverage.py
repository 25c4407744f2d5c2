"""How several methods' intervals fared, in sentences and pictures that are true at any setting."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from simlab import plot
from simlab.checks import listed
from simlab.lesson.methods import plain_name
from simlab.methods import METHODS
from simlab.report.digits import number

if TYPE_CHECKING:
    from simlab.engine.results import Results

_NEAR_ENOUGH = 0.02


class CoverageRace:
    """The methods' coverage in one condition: the usual method, and the best of its rivals.

    Args:
        results: Of a design. The pictures of intervals need its `keep` to be 100 or more.
        methods: The names to compare.
        level: The coverage that they promise.
        **condition: Singles out one condition.

    Attributes:
        pair: The usual method and its best rival.

    Example:
        >>> design = Design(LinearModel((1, 2)), 50, ["classical", "HC3"])
        >>> results = simulate(design, {"gamma": [0, 1]}, reps=1000)
        >>> sentence = CoverageRace(results, ["classical", "HC3"], 0.95, gamma=1).verdict()
    """

    def __init__(
        self, results: Results, methods: Sequence[str], level: float, /, **condition: Any
    ) -> None:
        self._results, self._level, self._condition = results, level, condition
        self._rows = {method: results.row(method, "coverage", **condition) for method in methods}
        usual = "classical" if "classical" in methods else methods[0]
        rivals = sorted((method for method in methods if method != usual), key=self._standing)
        self._ranked = [usual, *rivals]
        self.pair = self._ranked[:2]

    def headline(self, names: Mapping[str, str] = {}) -> str:
        """Return a clause on how often the pair cover. `names` replaces a method's plain name."""
        usual, *rival = ((names.get(m) or plain_name(m), self._share(m, 0)) for m in self.pair)
        claim = f"{usual[0]} promises {self._level:.0%} and covers the truth {usual[1]} of the time"
        return "; ".join([claim, *(f"{name} covers {share}" for name, share in rival)])

    def verdict(self, names: Mapping[str, str] = {}) -> str:
        """Return two sentences: every method's coverage, and which of them keep the promise."""
        called = {method: names.get(method, method) for method in self._ranked}
        scores = (f"{name} {self._share(method, 1)}" for method, name in called.items())
        text = f"Intervals that promise {self._level:.0%} really cover: {', '.join(scores)}."
        good = [name for method, name in called.items() if self._miss(method) <= _NEAR_ENOUGH]
        if len(good) == len(self._rows):
            return f"{text} That keeps the promise, to within 2 points."
        if not good:
            return f"{text} That misses the promise by more than 2 points."
        verb = "keeps" if len(good) == 1 else "keep"
        return f"{text} Of these, {listed(good)} {verb} the promise to within 2 points."

    def kept(self, rival: bool = False) -> Any:
        """Return the usual method's or its rival's first intervals: rows of (low, value, high)."""
        return self._results.kept((self.pair[-rival], "first"), **self._condition)

    def missed(self, truth: float) -> int:
        """Return how many of the usual method's first 100 intervals miss `truth`."""
        low, _, high = self.kept()[:100].T
        return int(np.sum((low > truth) | (high < truth)))

    def hundred(
        self, axes: plot.Axes, truth: float, what: str, *, rival: bool = False, reach: float = 0
    ) -> str:
        """Draw the first 100 intervals of one of the pair, and return a sentence on them.

        Args:
            axes: The panel.
            truth: What they should cover.
            what: The name of the quantity.
            rival: Whether to show the rival's, on the same samples and the same scale.
            reach: The least that the axis spans on each side, so that it holds still.
        """
        method, name = self.pair[-rival], plain_name(self.pair[-rival])
        due = f"{100 - 100 * self._level:.2g}"
        title = f"{name[0].upper()}{name[1:]}: {{missed}} of {{count}} miss ({due}% should)"
        self._intervals(axes, method, self.kept(rival), truth, what, title, reach)
        return (
            f"These intervals ({method}) should miss {due} times in 100. "
            f"Over {self._results.reps:,} samples they cover {self._share(method, 0)} of the time."
        )

    def one(self, axes: plot.Axes, truth: float, what: str, *, reach: float = 0) -> str:
        """Draw only the first of `hundred`'s intervals, for a class that is to guess the rest."""
        title = "One sample's interval, with 99 more to come"
        self._intervals(axes, self.pair[0], self.kept()[:1], truth, what, title, reach)
        axes.plot([1] * 3, first := self.kept()[0], "o-", color=plot.BLUE, lw=4, markevery=[1])
        plot.label(axes, "?", 52, truth, plot.GREY, at=(0, 8), size=34, weight="bold")
        low, _, high = (number(end, "#.3g") for end in first)
        return f"This one runs from {low} to {high}. A miss does not reach the dashed line."

    def curves(self, axes: plot.Axes, over: str, lowest: float = 0.6) -> None:
        """Draw the pair's coverage against the condition `over`, with this one marked."""
        others = {name: value for name, value in self._condition.items() if name != over}
        rows = [row for m in self.pair for row in self._results.select(m, "coverage", **others)]
        plot.room(axes, right=1.1)
        names = {method: "\n".join(plain_name(method).rsplit(" ", 1)) for method in self.pair}
        plot.coverage(axes, rows, over, self._level, lowest=lowest, names=names)
        plot.highlight(axes, self._condition[over])
        usual = f"{plain_name(self.pair[0])} covers {self._share(self.pair[0], 0)}"
        axes.set_title(f"{self._level:.0%} is promised; {usual}")

    def _intervals(
        self, axes: plot.Axes, method: str, bounds: Any, truth: float, what: str, title: str,
        reach: float,
    ) -> None:  # fmt: skip
        label = f"{what}, with its {self._level:.0%} interval"
        plot.room(axes, right=0.35)
        plot.intervals([axes], {method: bounds}, truth, label, title=title)
        gaps = np.nan_to_num(abs(self.kept()[:100] - truth))
        reach = max(reach, 1.25 * gaps[:, 1].max(), 1.25 * np.quantile(gaps, 0.9))
        axes.set(xlim=(-2, 102), ylim=(truth - reach, truth + reach))
        axes.ticklabel_format(axis="y", scilimits=(-3, 3))
        plot.label(axes, "truth", 102, truth, at=(4, 0), annotation_clip=False)

    def _standing(self, name: str) -> tuple[bool, float, bool, float]:
        """Rank a rival. One that is told the true variances is no fair one."""
        method, miss = METHODS.get(name), self._miss(name)
        told = method is not None and "variance" in method.needs
        return told, max(miss, _NEAR_ENOUGH), not (method and method.recommendable), miss

    def _miss(self, method: str) -> float:
        value = self._rows[method]["value"]
        return math.inf if value is None else abs(value - self._level)

    def _share(self, method: str, decimals: int) -> str:
        value = self._rows[method]["value"]
        return "an unknown share" if value is None else f"{value:.{decimals}%}"
