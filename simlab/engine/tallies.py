"""Reduce each kind of output to a summary whose size does not grow with the replications.

A tally takes a run of batches through `add`, is closed, and then merges with the tallies of
later runs, in order.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.engine.moments import Measure, Moments
from simlab.engine.outputs import Bins, Histogram, Keep, Key
from simlab.kernels import summaries
from simlab.kernels.jit import Array
from simlab.regression.estimate import Estimate


class Tally:
    def __init__(self, key: Key, example: Any, start: int, stop: int) -> None:
        self.key = key

    @staticmethod
    def arrays(output: Any) -> list[NDArray[Any]]:
        """Return the parts of an output that have the replication as their first axis."""
        return [np.asarray(output.values)]

    def add(self, output: Any, start: int, stop: int) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass

    def merge(self, later: Self) -> None:
        raise NotImplementedError

    def measures(self) -> Iterator[tuple[str, str, Measure]]:
        """Yield each (method, measure, result)."""
        yield from ()


class ValueTally(Tally):
    """One number, or one event, for each replication."""

    def __init__(self, key: Key, example: Any, start: int, stop: int) -> None:
        self.key, self.moments = key, Moments()
        self._hits = self._events = 0
        self._pending: list[Array] = []

    @staticmethod
    def arrays(output: Any) -> list[NDArray[Any]]:
        return [np.asarray(output)]

    def add(self, output: Any, start: int, stop: int) -> None:
        values = np.asarray(output)
        if values.dtype == bool:
            self._hits += int(np.count_nonzero(values))
            self._events += len(values)
        else:
            self._pending.append(values.astype(float))

    def close(self) -> None:
        if self._pending:
            (self.moments,) = Moments.of(np.concatenate(self._pending)[None])
            self._pending.clear()
        if self._events:
            self.moments = self.moments.merge(Moments.of_events(self._hits, self._events))

    def merge(self, later: Self) -> None:
        self.moments = self.moments.merge(later.moments)

    def measures(self) -> Iterator[tuple[str, str, Measure]]:
        if isinstance(self.key, tuple):
            yield *self.key, self.moments.mean()
        else:
            yield self.key, "mean", self.moments.mean()
            yield self.key, "sd", self.moments.sd()


class EstimateTally(Tally):
    """How an estimate and its interval perform. Some measures need its truth."""

    def __init__(self, key: Key, example: Estimate, start: int, stop: int) -> None:
        self.key, self.has_truth = key, example.truth is not None
        self.moments: list[Moments] = []
        self._start, self._pending = start, np.zeros((4, stop - start))

    @staticmethod
    def arrays(output: Estimate) -> list[NDArray[Any]]:
        others = output.se, output.df, 0.0 if output.truth is None else output.truth
        value = np.asarray(output.value)
        return [
            value,
            *(np.full(value.shape, it) if np.ndim(it) == 0 else np.asarray(it) for it in others),
        ]

    def add(self, output: Estimate, start: int, stop: int) -> None:
        part = self._pending[:, start - self._start : stop - self._start]
        part[0], part[1], part[2] = output.value, output.se, output.critical
        if self.has_truth:
            part[3] = output.truth

    def close(self) -> None:
        scores = np.empty((6, self._pending.shape[1]))
        summaries.score_estimates(scores.T, self._pending.T)
        self.moments = Moments.of(scores)
        del self._pending

    def merge(self, later: Self) -> None:
        self.moments = list(map(Moments.merge, self.moments, later.moments))

    def measures(self) -> Iterator[tuple[str, str, Measure]]:
        error, squared_error, se, covered, rejected, width = self.moments
        measures = {
            "bias": error.mean(),
            "sd": error.sd(),
            "rmse": squared_error.root_mean(),
            "mean_se": se.mean(),
            "coverage": covered.mean(),
            "rejection": rejected.mean(),
            "width": width.mean(),
        }
        for name, measure in measures.items():
            if self.has_truth or name not in ("bias", "rmse", "coverage"):
                yield str(self.key), name, measure


class HistogramTally(Tally):
    def __init__(self, key: Key, example: Histogram, start: int, stop: int) -> None:
        self.key, self.layout = key, (example.low, example.high, int(example.bins))
        self.counts = np.zeros(self.layout[2] + 2, np.int64)

    def add(self, output: Histogram, start: int, stop: int) -> None:
        self._check((output.low, output.high, output.bins))
        values = np.asarray(output.values, float).ravel("K")
        summaries.histogram(self.counts, values, output.low, output.high)

    def merge(self, later: Self) -> None:
        self._check(later.layout)
        self.counts += later.counts

    def bins(self) -> Bins:
        (low, high, bins), counts = self.layout, self.counts
        return Bins(np.linspace(low, high, bins + 1), counts[1:-1], int(counts[0]), int(counts[-1]))

    def _check(self, layout: tuple[float, float, int]) -> None:
        if layout != self.layout:
            raise SimlabError(
                f"The bins of histogram {self.key!r} change from batch to batch. "
                "Set its limits from the parameters, not from the draws."
            )


class KeepTally(Tally):
    def __init__(self, key: Key, example: Keep, start: int, stop: int) -> None:
        self.key = key
        self.parts: list[NDArray[Any]] = []

    @staticmethod
    def arrays(output: Keep) -> list[NDArray[Any]]:
        if isinstance(kept := output.values, Estimate):
            return [np.stack([kept.low, kept.value, kept.high], -1)]
        return [np.asarray(kept)]

    def add(self, output: Keep, start: int, stop: int) -> None:
        if start < output.first:
            self.parts.append(self.arrays(output)[0][: int(output.first) - start].copy())

    def merge(self, later: Self) -> None:
        self.parts += later.parts


def tally_for(output: Any) -> type[Tally]:
    kinds: dict[type, type[Tally]] = {
        Estimate: EstimateTally,
        Histogram: HistogramTally,
        Keep: KeepTally,
    }
    return next((tally for kind, tally in kinds.items() if isinstance(output, kind)), ValueTally)
