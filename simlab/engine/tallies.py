"""Reduce each kind of output to a summary whose size does not grow with the replications.

A tally takes a run of batches through `add`, is closed, and then merges with the tallies of later
runs, in order. Its `state` is plain data, and is part of the format of saved studies.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.engine.comparison import MEDIANS, Comparison
from simlab.engine.moments import Measure, Moments
from simlab.engine.outputs import Bins, Histogram, Key
from simlab.generate.keep import Keep
from simlab.kernels import summaries
from simlab.kernels.jit import Array
from simlab.regression.estimate import NO_STANDARD_ERROR, Estimate

_MOST_CAUSES = 20


class Tally:
    """The summary of one output, under its `key`."""

    kind: str

    def __init__(self, key: Key) -> None:
        self.key = key

    @staticmethod
    def arrays(output: Any) -> list[NDArray[Any]]:
        """Return the parts of an output that have the replication as their first axis."""
        return [np.asarray(output.values)]

    def add(self, output: Any, start: int) -> None:
        """Take in a batch that begins with replication `start`."""
        raise NotImplementedError

    def close(self) -> None:
        """Finish the summary, once the last batch is in."""

    def merge(self, later: Self) -> None:
        """Take in the tally of the replications that follow."""
        raise NotImplementedError

    def state(self) -> Any:
        """Return the summary as plain data."""
        raise NotImplementedError

    def restore(self, state: Any) -> None:
        """Become the tally that gave this `state`."""
        raise NotImplementedError

    def measures(self) -> Iterator[tuple[str, str, Measure]]:
        """Yield each (method, measure, result)."""
        yield from ()

    def failures(self, reps: int) -> Mapping[str, int]:
        """Return how many replications failed, by cause."""
        return {}

    def picture(self) -> Any:
        """Return what was gathered for drawing, if anything."""
        return None


class ValueTally(Tally):
    """One number, or one event, for each replication."""

    kind = "value"

    def __init__(self, key: Key) -> None:
        self.key, self.moments = key, Moments()
        self._hits = self._events = 0
        self._pending: list[Array] = []

    @staticmethod
    def arrays(output: Any) -> list[NDArray[Any]]:
        return [np.asarray(output)]

    def add(self, output: Any, start: int) -> None:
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

    def state(self) -> Any:
        return self.moments

    def restore(self, state: Any) -> None:
        self.moments = Moments(*state)

    def measures(self) -> Iterator[tuple[str, str, Measure]]:
        if isinstance(self.key, tuple):
            yield *self.key, self.moments.mean()
        else:
            yield self.key, "mean", self.moments.mean()
            yield self.key, "sd", self.moments.sd()

    def failures(self, reps: int) -> Mapping[str, int]:
        lost = reps - int(self.moments.n)
        return {"non-finite value": lost} if lost else {}


class EstimateTally(Tally):
    """How an estimate and its interval perform. Some measures need its truth."""

    kind = "estimate"

    def __init__(self, key: Key) -> None:
        self.key, self.has_truth = key, False
        self.moments: list[Moments] = []
        self.comparison: Comparison | None = None
        self.causes: Counter[str] = Counter()
        self._pending: list[Array] = []

    @staticmethod
    def arrays(output: Estimate) -> list[NDArray[Any]]:
        others = output.se, output.critical, 0.0 if output.truth is None else output.truth
        value = np.asarray(output.value)
        return [
            value,
            *(np.asarray(part) if np.ndim(part) else np.full(value.shape, part) for part in others),
        ]

    def add(self, output: Estimate, start: int) -> None:
        self.has_truth = output.truth is not None
        part = np.empty((5, len(output.value)))
        part[0], part[1], part[2] = output.value, output.se, output.critical
        part[3] = output.truth if self.has_truth else 0.0
        with np.errstate(invalid="ignore"):  # an endless interval has no middle, and fails
            part[4] = (output.low + output.high) / 2 - output.value if output.bounds else 0.0
        self._pending.append(part)
        if not np.isfinite(part).all():
            self._count_failures(np.isfinite(part), output.causes or {})

    def _count_failures(self, finite: NDArray[np.bool_], known: Mapping[str, Any]) -> None:
        unexplained = ~finite.all(axis=0)
        plain = {"non-finite estimate": ~finite[0], "non-finite truth": ~finite[3]}
        for cause, struck in [*known.items(), *plain.items(), ("undefined standard error", True)]:
            self._count(cause, int(np.count_nonzero(unexplained & struck)))
            unexplained &= np.logical_not(struck)

    def _count(self, cause: str, count: int) -> None:
        if count and cause != NO_STANDARD_ERROR:
            crowded = cause not in self.causes and len(self.causes) >= _MOST_CAUSES
            self.causes["other causes" if crowded else cause] += count

    def compare(self, reference: "EstimateTally") -> None:
        """Add Morris, White and Crowther's further measures. Call it before closing either."""
        (value, se, critical, truth, lean), theirs = self._chunk(), reference._chunk()
        self.comparison = Comparison.of(value, se, critical, truth, lean, theirs[0] - theirs[3])

    def _chunk(self) -> Array:
        if len(self._pending) > 1:
            self._pending = [np.concatenate(self._pending, axis=1)]
        return self._pending[0]

    def close(self) -> None:
        scores = np.empty((6, self._chunk().shape[1]))
        summaries.score_estimates(scores.T, self._pending.pop().T)
        self.moments = Moments.of(scores)

    def merge(self, later: Self) -> None:
        self.moments = list(map(Moments.merge, self.moments, later.moments))
        if self.comparison and later.comparison:
            self.comparison = self.comparison.merge(later.comparison)
        for cause, count in later.causes.items():
            self._count(cause, count)

    def state(self) -> Any:
        comparison = self.comparison.state() if self.comparison else None
        return [self.has_truth, self.moments, comparison, dict(self.causes)]

    def restore(self, state: Any) -> None:
        self.has_truth, moments, comparison, causes = state
        self.moments, self.causes = [Moments(*sums) for sums in moments], Counter(causes)
        self.comparison = Comparison.restore(comparison) if comparison else None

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
        measures |= self.comparison.measures() if self.comparison else {}
        for name, measure in measures.items():
            if self.has_truth or name not in (
                "bias",
                "relative_bias",
                "rmse",
                "coverage",
                *MEDIANS,
            ):
                yield str(self.key), name, measure

    def failures(self, reps: int) -> Mapping[str, int]:
        return self.causes


class HistogramTally(Tally):
    """The counts of a `Histogram`, with those below and above it at either end."""

    kind = "histogram"

    def __init__(self, key: Key) -> None:
        self.key, self.counts = key, np.zeros(0, np.int64)
        self.layout: tuple[float, float, int] | None = None

    def add(self, output: Histogram, start: int) -> None:
        self._lay_out((float(output.low), float(output.high), int(output.bins)))
        values = np.asarray(output.values, float).ravel("K")
        summaries.histogram(self.counts, values, output.low, output.high)

    def merge(self, later: Self) -> None:
        self._lay_out(later.layout)
        self.counts += later.counts

    def state(self) -> Any:
        return [self.layout, self.counts.tolist()]

    def restore(self, state: Any) -> None:
        self._lay_out(tuple(state[0]))
        self.counts += state[1]

    def picture(self) -> Bins:
        assert self.layout
        (low, high, bins), counts = self.layout, self.counts
        return Bins(np.linspace(low, high, bins + 1), counts[1:-1], int(counts[0]), int(counts[-1]))

    def _lay_out(self, layout: Any) -> None:
        if self.layout is None:
            self.layout, self.counts = layout, np.zeros(layout[2] + 2, np.int64)
        if layout != self.layout:
            raise SimlabError(
                f"The bins of histogram {self.key!r} change from batch to batch. "
                "Set its limits from the parameters, not from the draws."
            )


class KeepTally(Tally):
    """The first replications of a `Keep`."""

    kind = "keep"

    def __init__(self, key: Key) -> None:
        self.key = key
        self.parts: list[NDArray[Any]] = []

    @staticmethod
    def arrays(output: Keep) -> list[NDArray[Any]]:
        if isinstance(kept := output.values, Estimate):
            return [np.stack([kept.low, kept.value, kept.high], -1)]
        return [np.asarray(kept)]

    def add(self, output: Keep, start: int) -> None:
        if start < output.first:
            self.parts.append(self.arrays(output)[0][: int(output.first) - start].copy())

    def merge(self, later: Self) -> None:
        self.parts += later.parts

    def state(self) -> Any:
        return self.picture().tolist()

    def restore(self, state: Any) -> None:
        self.parts = [np.array(state)]

    def picture(self) -> NDArray[Any]:
        return np.concatenate(self.parts)


Tallies = dict[Key, Tally]
_BY_OUTPUT: dict[type, type[Tally]] = {
    Estimate: EstimateTally,
    Histogram: HistogramTally,
    Keep: KeepTally,
}
_BY_KIND = {tally.kind: tally for tally in Tally.__subclasses__()}


def tally_for(output: Any) -> type[Tally]:
    """Return the kind of tally that takes an output."""
    tallies = (tally for kind, tally in _BY_OUTPUT.items() if isinstance(output, kind))
    return next(tallies, ValueTally)


def states(tallies: Tallies) -> list[Any]:
    """Return a copy of some tallies as data that JSON can hold."""
    return [[key, tally.kind, tally.state()] for key, tally in tallies.items()]


def restore(saved: list[Any]) -> Tallies:
    """Return the tallies that `states` made plain."""
    tallies: Tallies = {}
    for name, kind, state in saved:
        key = name if isinstance(name, str) else (name[0], name[1])
        tallies[key] = _BY_KIND[kind](key)
        tallies[key].restore(state)
    return tallies
