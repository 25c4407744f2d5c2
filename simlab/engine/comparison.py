"""The further measures of Morris, White and Crowther (2019), which join several quantities.

Each ratio's MCSE comes from the delta method on streamed covariances, so it assumes neither normal
estimates nor that a standard error is independent of its estimate.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from simlab.engine.medians import Median
from simlab.engine.moments import Measure, Moments
from simlab.kernels.jit import Array

MEDIANS = ("median_bias", "median_absolute_error")


class Joint(NamedTuple):
    """A count, and the means and centred cross-products of e, e² and two further quantities."""

    n: int
    means: Array
    products: Array

    @classmethod
    def of(cls, error: Array, linear: Array, square: Array) -> Self:
        """Summarise the replications in which all are finite."""
        rows = np.array([error, error * error, linear, square])
        if not math.isfinite(rows.sum()):
            rows = rows[:, np.isfinite(rows).all(axis=0)]
        means = rows.sum(axis=1) / max(rows.shape[1], 1)
        rows -= means[:, None]
        return cls(rows.shape[1], means, rows @ rows.T)

    def merge(self, other: "Joint") -> "Joint":
        """Combine the summaries of two sets of replications."""
        n, gap = self.n + other.n, other.means - self.means
        share = other.n / max(n, 1)
        between = np.outer(gap, gap) * self.n * share
        return Joint(n, self.means + gap * share, self.products + other.products + between)

    def ratio(self, of_variances: bool) -> Measure:
        """Return the further quantity's variance, or its mean square, over the variance of e."""
        n, means, products = self
        if n < 2 or not products[0, 0] > 0:
            return Measure(math.nan, math.nan, n)
        below = products[0, 0] / (n - 1)
        above = products[2, 2] / (n - 1) if of_variances else means[3]
        ratio = above / below
        gradient = np.array([2 * means[0] * ratio, -ratio, -2 * means[2] * of_variances, 1]) / below
        return Measure(ratio, math.sqrt(max(gradient @ products @ gradient, 0) / (n - 1) / n), n)


class Comparison(NamedTuple):
    """What one method's further measures are computed from."""

    relative_error: Moments
    squared_se: Moments
    covers_the_mean: Moments
    with_se: Joint
    with_reference: Joint
    medians: list[Median]  # of the error and of its size; none before format 3

    @classmethod
    @np.errstate(all="ignore")  # what is undefined is NaN, and is left out
    def of(
        cls, value: Array, se: Array, critical: Array, truth: Array, lean: Array, reference: Array
    ) -> Self:
        """Summarise one chunk. `reference` holds the errors of the method to compare with."""
        error, squared_se = value - truth, se * se
        with_se = Joint.of(error, se, squared_se)
        # The final mean is not known yet, so each chunk centres on its own. Stretching by
        # √(m / (m - 1)) restores the variance that this takes away.
        m = with_se.n
        gap = np.abs(error + lean - with_se.means[0]) * (
            math.sqrt(m / (m - 1)) if m > 1 else math.nan
        )
        rows = np.array([error / truth, squared_se, np.heaviside(critical * se - gap, 1.0)])
        relative, squares, covers = Moments.of(rows)
        with_reference = Joint.of(error, reference, reference**2)
        medians = [Median.of(error), Median.of(np.abs(error))]
        return cls(relative, squares, covers, with_se, with_reference, medians)

    def merge(self, later: "Comparison") -> "Comparison":
        """Combine the summaries of two sets of replications."""
        parts: Iterator[tuple[Any, Any]] = zip(self[:-1], later[:-1], strict=True)
        merged: list[Any] = [ours.merge(theirs) for ours, theirs in parts]
        merged.append(list(map(Median.merge, self.medians, later.medians)))
        return Comparison(*merged)

    def state(self) -> list[Any]:
        """Return the summary as plain data."""
        joints = self.with_se, self.with_reference
        return [
            *self[:3],
            *([n, means.tolist(), products.tolist()] for n, means, products in joints),
            *self.medians,
        ]

    @classmethod
    def restore(cls, state: list[Any]) -> Self:
        """Return the summary that gave this `state`."""
        relative, squares, covers = (Moments(*sums) for sums in state[:3])
        with_se, with_reference = (Joint(n, *map(np.array, rest)) for n, *rest in state[3:5])
        medians = [Median(*median) for median in state[5:]]
        return cls(relative, squares, covers, with_se, with_reference, medians)

    def measures(self) -> dict[str, Measure]:
        """Return the measures, by their names in the results."""
        squared, squared_mcse, n = self.with_se.ratio(of_variances=False)
        root, precision = math.sqrt(squared), self.with_reference.ratio(of_variances=True)
        return {
            "relative_bias": self.relative_error.mean(),
            "model_se": self.squared_se.root_mean(),
            "relative_se_error": Measure(root - 1, squared_mcse / (2 * root or 1), n),
            "bias_eliminated_coverage": self.covers_the_mean.mean(),
            "relative_precision": precision._replace(value=precision.value - 1),
        } | dict(zip(MEDIANS, map(Median.measure, self.medians), strict=False))
