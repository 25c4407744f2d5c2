"""Fixed effects that are taken out of a regression instead of being estimated."""

import itertools
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.kernels.jit import Array
from simlab.methods.cluster import Groups
from simlab.regression.problem import Problem, same_rows
from simlab.tracing.reductions import sparse_product

Codes = NDArray[Any]

MAX_DUMMIES, MAX_CELLS = 5000, 10**8  # of the factors beside the largest
# Of the effects that clusters share, and if the largest factor's are among them
MAX_SHARED, MAX_SHARED_CELLS, MAX_CROSSED_CELLS = 2000, 2 * 10**8, 2 * 10**7
_NO_LENGTH = 1e-10  # squared, of what is left of indicators of length 1
_BLOCK_CELLS = 2**16  # which stay in the cache


class Effects:
    """An intercept for each level of some factors.

    The factor with the most levels is removed by demeaning, and the others as dummies. That is
    exact, leverage included. What the others add is spanned by ZA, where Z holds every factor's
    sparse indicators and A has a row for each level, so no column of dummies need be stored.

    Args:
        factors: For each factor, each row's level, counted from 0 with none unused.
        weights: Each row's weight, above 0.

    Attributes:
        count: How many coefficients the effects take.
        means: Sparse orthonormal columns, (n, levels), that span the weighted largest factor.

    Example:
        >>> Effects([np.array([0, 0, 1, 1])]).within(np.array([1.0, 3, 5, 9])).round(6).tolist()
        [-1.0, 1.0, -2.0, 2.0]
    """

    def __init__(self, factors: Sequence[Codes], weights: Array | None = None) -> None:
        self.factors = sorted((np.asarray(codes, np.intp) for codes in factors), key=np.max)
        *firsts, levels = np.cumsum([0, *(codes.max() + 1 for codes in self.factors)]).tolist()
        self._width = width = firsts[-1]
        if width > MAX_DUMMIES or levels * width > MAX_CELLS:
            raise SimlabError(
                f"Beside the largest, absorbed factors may have {MAX_DUMMIES:,} levels, and "
                f"{MAX_CELLS:,} divided by the levels in all. These have {width:,} of {levels:,}. "
                "Absorb a coarser factor."
            )
        self._weighted = weights is not None
        self._roots = roots = np.ones(len(factors[0])) if weights is None else np.sqrt(weights)
        # Z, as each factor's column and value in each row
        self._entries = [
            (codes + first, roots * (np.bincount(codes, weights) ** -0.5)[codes])
            for codes, first in zip(self.factors, firsts, strict=True)
        ]
        self._indicators = _sparse(self._entries)
        self.means = _sparse([(self.factors[-1], self._entries[-1][1])])

        products = np.zeros(levels * width)  # Z'Z, without the largest factor's columns
        for (row, a), (column, b) in itertools.product(self._entries, self._entries[:-1]):
            products += np.bincount(row * width + column, a * b, len(products))
        own, shared = np.split(products.reshape(levels, width), [width])
        lengths, axes = np.linalg.eigh(own - shared.T @ shared)
        axes = axes[:, lengths > _NO_LENGTH] / np.sqrt(lengths[lengths > _NO_LENGTH])
        self._axes = np.vstack([axes, shared @ -axes])
        self._shared: dict[tuple[bool, ...], Array] = {}
        self.count: int = self.means.shape[1] + axes.shape[1]

    @classmethod
    def of(cls, labels: Any, problem: Problem) -> "Effects":
        """Return the effects of one column of labels, or of a list or data frame of them."""
        if hasattr(labels, "columns"):
            labels = [labels[name] for name in labels.columns]
        factors = labels if isinstance(labels, list | tuple) and np.ndim(labels[0]) else [labels]
        same_rows({f"absorb[{j}]": each for j, each in enumerate(factors)}, problem.row_labels)
        weights, n = problem.weights, problem.y.shape[1]
        if len(weights) > 1 or not ((weights > 0) & (weights < np.inf)).all():
            raise SimlabError("absorb needs one set of weights, all above 0. Drop the other rows.")
        codes = [Groups.of(each, n, "absorb").codes for each in factors]
        return cls(codes, weights[0] if weights.size else None)

    @np.errstate(invalid="ignore")
    def taken_from(self, problem: Problem) -> Problem:
        """Return the problem with the effects taken out of y and x."""
        x = np.moveaxis(problem.x - problem.x[:, :1], 1, 0)
        within = self.within(x)
        left, whole = (np.einsum("ibk,ibk->bk", each, each) for each in (within, x))
        lost = (left <= 1e-20 * whole) & (whole < np.inf)
        if problem.shared and lost.any():
            raise SimlabError(
                f"The absorbed effects explain all of {problem.names[lost.argmax()]!r}, as when it "
                "is constant within a factor's levels. Drop it, or absorb less."
            )
        within *= ~lost
        return problem._replace(y=self.within(problem.y.T).T, x=np.moveaxis(within, 0, 1))

    def basis(self) -> Array:
        """Return orthonormal columns, (n, count), that span the effects."""
        return self.columns(self._axes, slice(None), means=True)(slice(None))

    @cached_property
    def leverage(self) -> Array:
        """What the effects add to each row's leverage."""
        return self.hat(slice(None), slice(None))

    def hat(self, rows: Any, others: Any) -> Array:
        """Return the effects' hat matrix, Z(AA' + I)Z', at pairs of rows given as two indexes.

        Here I covers only the largest factor's levels.
        """
        left, right = ([(at[i], value[i]) for at, value in self._entries] for i in (rows, others))
        (one, a), (other, b) = left[-1], right[-1]
        entries = (1 + np.vecdot(self._axes, self._axes))[one]
        apart = np.flatnonzero(one != other)
        for part in np.array_split(apart, 1 + len(apart) * self._width // _BLOCK_CELLS):
            entries[part] = np.vecdot(
                self._axes.take(one[part], 0), self._axes.take(other[part], 0)
            )
        entries *= a * b
        pairs = [*itertools.product(left, right[:-1]), *itertools.product(right[-1:], left[:-1])]
        for (row, a), (column, b) in pairs:
            entries += self._inverse.take(row * self._width + column) * a * b
        return np.asarray(entries)

    @cached_property
    def _inverse(self) -> Array:
        """AA', without the largest factor's columns."""
        return np.asarray(self._axes @ self._axes[: self._width].T)

    def added_squares(self, basis: Array, operator: Callable[[Any], Any]) -> float:
        """Return what the effects add to the sum of the squares of (TQ)'TQ, once they join Q.

        Q is the regressors' `basis`, and T a linear `operator` on dense or sparse columns.
        """
        columns, width = operator(self._indicators), self._width
        products, crossed = (columns.T @ columns).tocsr(), columns.T @ operator(basis)
        along = products @ self._axes
        diagonal = products[width:, width:].data, self._axes.T @ along
        beside = along[width:], crossed[width:], self._axes.T @ crossed
        return float(sum(np.vdot(b, b) for b in diagonal) + 2 * sum(np.vdot(b, b) for b in beside))

    def beyond(self, weighted: Array) -> Array:
        """Return what the effects leave of columns, (n, ...), that carry the weights' roots."""
        left = sparse_product(self.means, sparse_product(self.means.T, weighted))
        np.subtract(weighted, left, out=left)
        if self._axes.size:
            along = np.tensordot(self._axes.T, sparse_product(self._indicators.T, left), 1)
            left -= sparse_product(self._indicators, np.tensordot(self._axes, along, 1))
        return left

    def within(self, columns: Array) -> Array:
        """Return the residuals of columns, (n, ...), from the effects."""
        if not self._weighted:
            return self.beyond(columns)
        return (self.beyond((columns.T * self._roots).T).T / self._roots).T

    def counted(self, *clusterings: Codes) -> int:
        """Count the effects' coefficients as fixest's CR1 does.

        That is one, and each level but the first of the factors that are nested in no clustering.
        """
        free = [f for f in self.factors if not any(_nests(f, clusters) for clusters in clusterings)]
        return 1 + sum(int(codes.max()) for codes in free)

    def nested_in(self, clusters: Codes) -> bool:
        """Say whether each level of the largest factor lies within one cluster."""
        return _nests(self.factors[-1], clusters)

    def shared(self, clusters: Codes) -> Array:
        """Return A for the effects that clusters share, besides the largest factor's.

        A nested factor's effects lie within clusters, where nothing else has a part along them.
        """
        *nested, largest = (_nests(codes, clusters) for codes in self.factors)
        if not (largest and any(nested)):
            return self._axes
        if (key := tuple(nested)) not in self._shared:
            inside = np.repeat(nested, [codes.max() + 1 for codes in self.factors[:-1]])
            axes = self._axes[: self._width]
            along = axes[inside] / (axes**2).sum(0)  # their indicators, in terms of ZA
            lengths, rotation = np.linalg.eigh(along.T @ along)
            self._shared[key] = self._axes @ rotation[:, lengths < _NO_LENGTH]
        return self._shared[key]

    def too_many(self, clusters: Codes) -> str:
        """Say why `across` refuses the effects, or "" if it does not."""
        nested = self.nested_in(clusters)
        count = self.shared(clusters).shape[1] if nested else self.count
        cells = MAX_SHARED_CELLS if nested else MAX_CROSSED_CELLS
        if count <= MAX_SHARED and count * len(clusters) <= cells:
            return ""
        return (
            f"{count:,} absorbed effects cut across the clusters or rows, and are too "
            "many to correct for or resample. CR1 (--se cluster) and HC3 have no such limit."
        )

    def across(self, clusters: Codes, order: Codes) -> Callable[[slice], Array]:
        """Return the `columns` of the effects that clusters share."""
        if reason := self.too_many(clusters):
            raise SimlabError(reason)
        return self.columns(self.shared(clusters), order, means=not self.nested_in(clusters))

    def columns(self, axes: Array, order: Any, *, means: bool) -> Callable[[slice], Array]:
        """Return a function that gives a slice of the rows of ZA in `order`, after any `means`."""
        indicators = self._indicators[order]

        def part(rows: slice) -> Array:
            dummies: Array = (some := indicators[rows]) @ axes
            return np.hstack([some[:, self._width :].toarray(), dummies]) if means else dummies

        return part


def _sparse(entries: Sequence[tuple[Codes, Array]]) -> Any:
    """Return the matrix whose rows each have a value in one column for each of these entries."""
    from scipy import sparse

    columns, values = zip(*entries, strict=True)
    starts = np.arange(0, len(columns) * len(columns[0]) + 1, len(columns), dtype=np.int32)
    places = np.stack(columns, 1, dtype=np.int32)
    return sparse.csr_array((np.stack(values, 1).ravel(), places.ravel(), starts))


def _nests(codes: Codes, clusters: Codes) -> bool:
    home = np.empty(codes.max() + 1, clusters.dtype)
    home[codes] = clusters
    return bool((home[codes] == clusters).all())
