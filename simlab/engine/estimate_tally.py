"""The summary of an estimate: how it and its interval perform, and why it fails."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from simlab.engine.comparison import MEDIANS, Comparison, Parts
from simlab.engine.moments import Measure, Moments
from simlab.engine.outputs import Key
from simlab.engine.tally import Tally
from simlab.kernels.jit import Array
from simlab.kernels.tallies import SCORES, add_scores, per_thread
from simlab.regression.estimate import NO_STANDARD_ERROR, Estimate

_MOST_CAUSES = 20
_NEED_TRUTH = ("bias", "relative_bias", "rmse", "coverage", *MEDIANS)
_ZERO = np.zeros(1)


class EstimateTally(Tally):
    """How an estimate and its interval perform. Some measures need its truth."""

    kind = "estimate"
    has_truth = False
    comparison: Comparison | None = None

    def __init__(self, key: Key, sums: Array, row: int) -> None:
        super().__init__(key, sums, row)
        self.causes: dict[str, int] = {}

    @staticmethod
    def arrays(output: Estimate) -> list[NDArray[Any]]:
        others = output.se, output.critical, 0.0 if output.truth is None else output.truth
        value = np.asarray(output.value)
        return [
            value,
            *(np.asarray(part) if np.ndim(part) else np.full(value.shape, part) for part in others),
        ]

    def add(self, output: Estimate, start: int) -> Parts:
        """Take in a batch. Return its parts, each with one number or one for each replication."""
        self.has_truth, lean = output.truth is not None, _ZERO
        if output.bounds:
            with np.errstate(invalid="ignore"):  # an endless interval has no middle, and fails
                lean = _column((output.low + output.high) / 2 - output.value)
        truth = _column(output.truth) if self.has_truth else _ZERO
        parts = _column(output.value), _column(output.se), _column(output.critical), truth, lean
        if add_scores(self.sums, self.row, per_thread.room, *parts):
            self._count_failures(np.isfinite(np.broadcast_arrays(*parts)), output.causes or {})
        return parts

    def _count_failures(self, finite: NDArray[np.bool_], known: Mapping[str, Any]) -> None:
        unexplained = ~finite.all(axis=0)
        plain = {"non-finite estimate": ~finite[0], "non-finite truth": ~finite[3]}
        for cause, struck in [*known.items(), *plain.items(), ("undefined standard error", True)]:
            self._count(cause, int(np.count_nonzero(unexplained & struck)))
            unexplained &= np.logical_not(struck)

    def _count(self, cause: str, count: int) -> None:
        if count and cause != NO_STANDARD_ERROR:
            if cause not in self.causes and len(self.causes) >= _MOST_CAUSES:
                cause = "other causes"
            self.causes[cause] = self.causes.get(cause, 0) + count

    def merge(self, later: Self) -> None:
        if self.comparison and later.comparison:
            self.comparison.merge(later.comparison)
        for cause, count in later.causes.items():
            self._count(cause, count)

    @property
    def _moments(self) -> Array:
        return self.sums[self.row : self.row + SCORES]

    def state(self) -> Any:
        comparison = self.comparison.state() if self.comparison else None
        return [self.has_truth, self._moments.tolist(), comparison, dict(self.causes)]

    def restore(self, state: Any) -> None:
        self.has_truth, self._moments[:], comparison, causes = state
        self.causes = dict(causes)
        self.comparison = Comparison.restore(comparison) if comparison else None

    def measures(self) -> Iterator[tuple[str, str, Measure]]:
        error, squared, se, covered, rejected, width = map(Moments._make, self._moments.tolist())
        measures = {
            "bias": error.mean(),
            "sd": error.sd(),
            "rmse": squared.root_mean(),
            "mean_se": se.mean(),
            "coverage": covered.mean(),
            "rejection": rejected.mean(),
            "width": width.mean(),
        }
        measures |= self.comparison.measures() if self.comparison else {}
        for name, measure in measures.items():
            if self.has_truth or name not in _NEED_TRUTH:
                yield str(self.key), name, measure

    def failures(self, reps: int) -> Mapping[str, int]:
        return self.causes


def _column(values: Any) -> Array:
    return np.ascontiguousarray(values, float)  # which gives a number one axis too
