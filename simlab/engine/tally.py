"""The summary of one output, and its kinds for plain arrays and for pictures."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.engine.moments import Measure, Moments
from simlab.engine.outputs import Bins, Histogram, Key
from simlab.generate.keep import Keep
from simlab.kernels.jit import Array
from simlab.kernels.tallies import add_counts, add_events, add_values, per_thread
from simlab.regression.estimate import Estimate


class Tally:
    """The summary of the output `key`. Its moments are in a shared table, `sums`, from `row` on."""

    kind: str

    def __init__(self, key: Key, sums: Array, row: int) -> None:
        self.key, self.sums, self.row = key, sums, row

    @staticmethod
    def arrays(output: Any) -> list[NDArray[Any]]:
        """Return the parts of an output that have the replication as their first axis."""
        return [np.asarray(output.values)]

    def add(self, output: Any, start: int) -> Any:
        """Take in a batch that begins with replication `start`."""
        raise NotImplementedError

    def merge(self, later: Self) -> None:
        """Take in what the tally of the replications that follow holds besides moments."""

    def state(self) -> Any:
        """Return the summary as plain data, which is part of the format of saved studies."""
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

    @staticmethod
    def arrays(output: Any) -> list[NDArray[Any]]:
        return [np.asarray(output)]

    def add(self, output: Any, start: int) -> None:
        values = np.ascontiguousarray(output)
        if values.dtype.kind == "b":
            add_events(self.sums, self.row, values)
        else:
            add_values(self.sums, self.row, per_thread.room, np.asarray(values, float))

    def state(self) -> Moments:
        return Moments._make(self.sums[self.row].tolist())

    def restore(self, state: Any) -> None:
        self.sums[self.row] = Moments(*state)

    def measures(self) -> Iterator[tuple[str, str, Measure]]:
        moments = self.state()
        if isinstance(self.key, tuple):
            yield *self.key, moments.mean()
        else:
            yield self.key, "mean", moments.mean()
            yield self.key, "sd", moments.sd()

    def failures(self, reps: int) -> Mapping[str, int]:
        lost = reps - int(self.state().n)
        return {"non-finite value": lost} if lost else {}


class HistogramTally(Tally):
    """The counts of a `Histogram`, with those below and above it at either end."""

    kind = "histogram"
    layout: tuple[float, float, int] | None = None
    counts: NDArray[np.int64]

    def add(self, output: Histogram, start: int) -> None:
        self._lay_out((float(output.low), float(output.high), int(output.bins)))
        values = np.asarray(output.values, float).ravel("K")
        add_counts(self.counts, values, output.low, output.high)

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

    def __init__(self, key: Key, sums: Array, row: int) -> None:
        super().__init__(key, sums, row)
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
