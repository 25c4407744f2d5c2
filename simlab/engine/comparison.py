"""The further measures of Morris, White and Crowther (2019), which join several quantities.

Each ratio's MCSE comes from the delta method on streamed covariances, so it assumes neither normal
estimates nor that a standard error is independent of its estimate.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from simlab.engine.moments import Measure, Moments
from simlab.kernels.comparison import ERROR, ROWS, WITH_SE, compare, merge_comparisons
from simlab.kernels.jit import Array
from simlab.kernels.medians import SHARES, write_quantiles
from simlab.kernels.tallies import per_thread

MEDIANS = ("median_bias", "median_absolute_error")
Parts = tuple[Array, Array, Array, Array, Array]  # value, SE, critical value, truth and lean

_COLUMNS = 1 + len(SHARES)
_Z = 1.96


class Comparison(NamedTuple):
    """What one method's further measures are computed from.

    Attributes:
        sums: The table that `kernels.comparison` lays out. Before format 3 it had no quantiles.
    """

    sums: Array

    @classmethod
    def of(cls, methods: Iterable[Parts]) -> Iterator[Self]:
        """Summarise a chunk of each method's estimates. The first is the others' reference."""
        first = reference = None
        for parts in methods:
            sums, errors = np.zeros((ROWS, _COLUMNS)), np.empty(len(parts[0]))
            reference = errors if reference is None else reference
            if compare(sums, per_thread.room, errors, reference, *parts) and first is not None:
                sums[ERROR:] = first[ERROR:]  # only its SE differs, so spare the sort
            else:
                write_quantiles(sums, ERROR, np.sort(errors))
            first = sums if first is None else first
            yield cls(sums)

    def merge(self, later: Self) -> None:
        """Take in the summary of the replications that follow."""
        merge_comparisons(self.sums, later.sums, per_thread.room)

    def state(self) -> list[Any]:
        """Return the summary as plain data."""
        rows = self.sums.tolist()
        return [
            *(row[:5] for row in rows[:WITH_SE]),
            *(
                [int(row[0]), row[1:5], [row[at : at + 4] for at in (5, 9, 13, 17)]]
                for row in rows[WITH_SE:ERROR]
            ),
            *([int(n), quantiles if n else []] for n, *quantiles in rows[ERROR:]),
        ]

    @classmethod
    def restore(cls, state: list[Any]) -> Self:
        """Return the summary that gave this `state`."""
        sums = np.zeros((len(state), _COLUMNS))
        for row, saved in zip(sums, state, strict=True):
            numbers = np.concatenate(saved, axis=None)
            row[: len(numbers)] = numbers
        return cls(sums)

    def measures(self) -> dict[str, Measure]:
        """Return the measures, by their names in the results."""
        relative, squared_se, covers = map(Moments._make, self.sums[:WITH_SE, :5].tolist())
        with_se, with_reference = self.sums[WITH_SE:ERROR]
        squared, squared_mcse, n = _ratio(with_se, of_variances=False)
        root, precision = math.sqrt(squared), _ratio(with_reference, of_variances=True)
        return {
            "relative_bias": relative.mean(),
            "model_se": squared_se.root_mean(),
            "relative_se_error": Measure(root - 1, squared_mcse / (2 * root or 1), n),
            "bias_eliminated_coverage": covers.mean(),
            "relative_precision": precision._replace(value=precision.value - 1),
        } | dict(zip(MEDIANS, map(_median, self.sums[ERROR:]), strict=False))


def _ratio(row: Array, of_variances: bool) -> Measure:
    """Return a further quantity's variance, or its mean square, over the variance of the error."""
    n, means, products = int(row[0]), row[1:5].tolist(), row[5:21].reshape(4, 4)
    if n < 2 or not products[0, 0] > 0:
        return Measure(math.nan, math.nan, n)
    below = products[0, 0] / (n - 1)
    above = products[2, 2] / (n - 1) if of_variances else means[3]
    ratio = above / below
    gradient = np.array([2 * means[0] * ratio, -ratio, -2 * means[2] * of_variances, 1]) / below
    return Measure(ratio, math.sqrt(max(gradient @ products @ gradient, 0) / (n - 1) / n), n)


def _median(row: Array) -> Measure:
    """Return a median. Its MCSE is the width of Woodruff's (1952) 95% interval over 3.92."""
    if not (n := int(row[0])):
        return Measure(math.nan, math.nan, 0)
    reach = _Z / (2 * math.sqrt(n))
    low, middle, high = np.interp([0.5 - reach, 0.5, 0.5 + reach], SHARES, row[1:]).tolist()
    return Measure(middle, (high - low) / (2 * _Z) if n > 1 else math.nan, n)
