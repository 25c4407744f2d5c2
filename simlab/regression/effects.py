"""Fixed effects that are taken out of a regression instead of being estimated."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.kernels.jit import Array
from simlab.methods.cluster import Groups
from simlab.regression.problem import Problem, same_rows

Codes = NDArray[Any]

MAX_DUMMIES, MAX_CELLS = 2000, 10**8  # of the effects that are held as columns
MAX_CROSSED_CELLS = 2 * 10**7


class Effects:
    """An intercept for each level of some factors.

    The factor with the most levels is removed by demeaning, and the others as dummies. That is
    exact, leverage included.

    Args:
        factors: For each factor, each row's level, counted from 0 with none unused.
        weights: Each row's weight, above 0.

    Attributes:
        count: How many coefficients the effects take.
        means: Sparse orthonormal columns, (n, levels), that span the weighted largest factor.
        dummies: Dense orthonormal columns that span what the others add to it.

    Example:
        >>> Effects([np.array([0, 0, 1, 1])]).within(np.array([1.0, 3, 5, 9])).round(6).tolist()
        [-1.0, 1.0, -2.0, 2.0]
    """

    def __init__(self, factors: Sequence[Codes], weights: Array | None = None) -> None:
        self.factors = sorted((codes.astype(np.intp) for codes in factors), key=np.max)
        *others, largest = self.factors
        n, width = len(largest), sum(int(codes.max()) + 1 for codes in others)
        if width > MAX_DUMMIES or n * width > MAX_CELLS:
            raise SimlabError(
                f"Beside the largest, absorbed factors may have {MAX_DUMMIES:,} levels and "
                f"{MAX_CELLS:,} rows times levels, not {width:,} levels on {n:,} rows. "
                "Absorb a coarser factor."
            )
        self._weighted = weights is not None
        self._roots = roots = np.ones(n) if weights is None else np.sqrt(weights)
        self.means, self.dummies = _indicators([largest], roots), np.empty((n, 0))
        if others:
            columns = _indicators(self.factors, roots)
            products = (columns.T @ columns)[:, :width]
            shared = products[width:]
            lengths, axes = np.linalg.eigh((products[:width] - shared.T @ shared).toarray())
            axes = axes[:, lengths > 1e-10] / np.sqrt(lengths[lengths > 1e-10])
            self.dummies = columns @ np.vstack([axes, -(shared @ axes)])
        self.count: int = self.means.shape[1] + self.dummies.shape[1]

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
        within = self.within(x.reshape(len(x), -1)).reshape(x.shape)
        left, whole = (np.einsum("ibk,ibk->bk", each, each) for each in (within, x))
        lost = (left <= 1e-20 * whole) & (whole < np.inf)
        if problem.shared and lost.any():
            raise SimlabError(
                f"The absorbed effects explain all of {problem.names[lost.argmax()]!r}, as when it "
                "is constant within a factor's levels. Drop it, or absorb less."
            )
        within[:, lost] = 0
        return problem._replace(y=self.within(problem.y.T).T, x=np.moveaxis(within, 0, 1))

    @property
    def bases(self) -> tuple[Any, Array]:
        """`means` and `dummies`, which together span the effects."""
        return self.means, self.dummies

    @cached_property
    def leverage(self) -> Array:
        """What the effects add to each row's leverage."""
        return np.asarray(self.means.data**2 + np.vecdot(self.dummies, self.dummies))

    def beyond(self, weighted: Array) -> Array:
        """Return what the effects leave of columns, (n, ...), that carry the weights' roots."""
        left = self.means @ (self.means.T @ weighted)
        np.subtract(weighted, left, out=left)
        if self.dummies.size:
            left -= self.dummies @ (self.dummies.T @ left)
        return np.asarray(left)

    def within(self, columns: Array) -> Array:
        """Return the residuals of columns, (n, ...), from the effects."""
        if not self._weighted:
            return self.beyond(columns)
        return (self.beyond((columns.T * self._roots).T).T / self._roots).T

    def nested(self, *clusterings: Codes) -> int:
        """Count the coefficients of the factors whose levels each lie within one cluster."""
        inside = [f for f in self.factors if any(_nests(f, clusters) for clusters in clusterings)]
        if len(inside) > 1:  # which may overlap, as firms and their regions do
            return (self if len(inside) == len(self.factors) else Effects(inside)).count - 1
        return sum(int(codes.max()) for codes in inside)

    def too_many(self, clusters: Codes) -> str:
        """Say why `across` cannot hold the effects, or "" if it can."""
        few = self.count <= MAX_DUMMIES and self.count * len(clusters) <= MAX_CROSSED_CELLS
        if few or _nests(self.factors[-1], clusters):
            return ""
        return (
            f"The {self.count:,} absorbed effects cut across the clusters or rows, and are too "
            "many to correct for or resample. CR1 (--se cluster) and HC3 have no such limit."
        )

    def across(self, clusters: Codes) -> list[Array]:
        """Return blocks of orthonormal columns that span the effects that clusters may share."""
        if reason := self.too_many(clusters):
            raise SimlabError(reason)
        crossed = [] if _nests(self.factors[-1], clusters) else [self.means.toarray()]
        return [block for block in (*crossed, self.dummies) if block.size]


def gram_norm(blocks: Sequence[Any]) -> float:
    """Return the sum of the squares of B'B, for B these sparse or dense blocks side by side."""
    pairs = itertools.combinations_with_replacement(blocks, 2)
    return float(sum((1 + (a is not b)) * ((a.T @ b) ** 2).sum() for a, b in pairs))


def _indicators(factors: Sequence[Codes], roots: Array) -> Any:
    """Return the factors' weighted dummies side by side, sparse and each of length 1."""
    from scipy import sparse

    firsts = np.cumsum([0, *(codes.max() + 1 for codes in factors[:-1])])
    columns = np.column_stack(factors) + firsts
    values = np.column_stack([roots / np.bincount(f, roots**2)[f] ** 0.5 for f in factors])
    starts = np.arange(0, columns.size + 1, len(factors))
    return sparse.csr_array((values.ravel(), columns.ravel(), starts))


def _nests(codes: Codes, clusters: Codes) -> bool:
    home = np.empty(codes.max() + 1, clusters.dtype)
    home[codes] = clusters
    return bool((home[codes] == clusters).all())
