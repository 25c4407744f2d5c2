"""Reduce a trial's outputs to summaries whose size does not grow with the replications."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from simlab.engine.estimate_tally import EstimateTally
from simlab.engine.outputs import Histogram, Key
from simlab.engine.tally import HistogramTally, KeepTally, Tally, ValueTally
from simlab.generate.keep import Keep
from simlab.kernels.tallies import SCORES, merge_moments
from simlab.regression.estimate import Estimate

_BY_OUTPUT: dict[type, type[Tally]] = {
    Estimate: EstimateTally,
    Histogram: HistogramTally,
    Keep: KeepTally,
}
_BY_KIND = {tally.kind: tally for tally in Tally.__subclasses__()}


class Tallies(dict[Key, Tally]):
    """The tally of each output. They keep their moments in one table, which merges in one call."""

    def __init__(self, kinds: Mapping[Key, type[Tally]]) -> None:
        self.sums = np.zeros((SCORES * len(kinds), 5))
        for place, (key, kind) in enumerate(kinds.items()):
            self[key] = kind(key, self.sums, SCORES * place)

    def merge(self, later: Self) -> None:
        """Take in the tallies of the replications that follow."""
        merge_moments(self.sums, later.sums)
        for key, tally in later.items():
            self[key].merge(tally)

    def state(self) -> list[Any]:
        """Return a copy as data that JSON can hold."""
        return [[key, tally.kind, tally.state()] for key, tally in self.items()]

    @classmethod
    def restore(cls, saved: list[Any]) -> Self:
        """Return the tallies that gave this `state`."""
        tallies = cls({_key(name): _BY_KIND[kind] for name, kind, _ in saved})
        for name, _, state in saved:
            tallies[_key(name)].restore(state)
        return tallies


def _key(name: Any) -> Key:
    return name if isinstance(name, str) else (name[0], name[1])


def tally_for(output: Any) -> type[Tally]:
    """Return the kind of tally that takes an output."""
    if type(output) is np.ndarray:  # the commonest, by far
        return ValueTally
    tallies = (tally for kind, tally in _BY_OUTPUT.items() if isinstance(output, kind))
    return next(tallies, ValueTally)
