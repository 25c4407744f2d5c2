"""Cluster-robust errors that undo the fit's pull towards each cluster: CR2 and CR3.

Both multiply a cluster's residuals by a power of I - H, where H is its block of the hat matrix.
That matrix is symmetric, so it is applied to the influences instead, once for a design.
"""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from simlab.methods.cluster import ClusterRobust, Groups
from simlab.methods.looks import GREEN, Look
from simlab.methods.method import Array, hotelling

if TYPE_CHECKING:
    from simlab.regression.coefficients import Coefficients

_TOLERANCE, _LEAST_ORDERS = 1e-10, 3  # of the power series
_CELLS, _MOST_PRODUCTS = 2**17, 2 * 10**10


class Blocks:
    """Each cluster's block of the hat matrix, as rows F of a basis such that H = FF'.

    Clusters of one size are stacked, as many as stay in the cache, and F is made when it is needed.
    In a single design, a power series spares those of little leverage the eigendecomposition.
    """

    def __init__(self, of: "Coefficients", groups: Groups) -> None:
        sizes = np.diff(groups.starts, append=len(groups.order))
        alike = [groups.starts[sizes == size, None] + np.arange(size) for size in np.unique(sizes)]
        order = groups.order[np.concatenate(alike, axis=None)]
        self._basis = of.basis_in_parts(groups.codes, order)
        self.count, self.width = len(sizes), self._basis(slice(1)).shape[-1]
        self._stacks: list[tuple[slice, NDArray[np.intp]]] = []
        start = 0
        for same in alike:
            for stack in np.array_split(same, min(1 + same.size * self.width // _CELLS, len(same))):
                part = slice(start, start := start + stack.size)
                self._stacks.append((part, order[part].reshape(stack.shape)))
        self._principal: dict[int, tuple[Array, Array]] = {}

    def _blocks(self) -> Iterator[tuple[NDArray[np.intp], Array]]:
        """Yield each stack's rows, (clusters, size), and F, (batch, clusters, size, p)."""
        for part, rows in self._stacks:
            yield rows, self._basis(part).reshape(-1, *rows.shape, self.width)

    def power(self, exponent: float, columns: Array) -> Array:
        """Return (I - H)^-exponent times the regressors' `columns`, less singular directions."""
        from simlab.kernels.residuals import FULL_LEVERAGE

        out, (batch, k, n) = np.empty_like(columns, order="C"), columns.shape
        for stack, (rows, block) in enumerate(self._blocks()):
            total = block[..., :k]
            leverage = np.einsum("gij,gij->g", block[0], block[0]).max() if batch == 1 else 1.0
            # So many terms of the series cost about as much as the eigendecomposition.
            if leverage < _TOLERANCE ** (1 / (max(min(block.shape[2:]) // k, _LEAST_ORDERS) + 1)):
                order, step = 0, total
                while leverage * abs(step).max() > _TOLERANCE / n**0.5:
                    step = block @ (block.mT @ step * ((exponent + order) / (order + 1)))
                    order, total = order + 1, total + step
            else:
                if stack not in self._principal:
                    self._principal[stack] = principal(block)
                vectors, values = self._principal[stack]
                gains = np.where(values < FULL_LEVERAGE, 1 - values, np.inf) ** -exponent - 1
                total = total + vectors @ (gains[..., None] * (vectors.mT @ total))
            out[:, :, rows] = np.moveaxis(total, -1, 1)
        return out

    def sums(self, adjusted: Array, aligned: bool) -> Iterator[tuple[Array, Array]]:
        """Yield each stack's a'a and a'F, (..., batch, clusters, terms, terms or p).

        Unless they must be `aligned`, a cluster's terms are rotated onto no more than it has rows.
        """
        for rows, block in self._blocks():
            pulls = adjusted.take(rows, axis=-1).swapaxes(-2, -3)
            if not aligned and pulls.shape[-2] > pulls.shape[-1]:
                pulls = cast(Array, np.linalg.qr(pulls, "r"))
            yield pulls @ pulls.mT, pulls @ block


def principal(block: Array) -> tuple[Array, Array]:
    """Return the eigenvectors and eigenvalues of FF', from whichever of it and F'F is smaller."""
    from simlab.kernels.eigen import eigh

    if block.shape[-2] <= block.shape[-1]:
        values, vectors = eigh(block @ block.mT)
        return vectors, values
    values, vectors = eigh(block.mT @ block)
    return block @ (
        vectors / np.sqrt(np.where(values > 1e-14, values, np.inf))[..., None, :]
    ), values


def _blocks(of: "Coefficients", groups: Groups) -> Blocks:
    return of.from_design((groups.key, "blocks"), lambda: Blocks(of, groups))


def _adjusted(of: "Coefficients", groups: Groups, exponent: float) -> Array:
    """Return the influences times (I - H)^-exponent."""

    def of_columns() -> Array:
        return _blocks(of, groups).power(exponent, of.columns)

    return of.loadings @ of.from_design((groups.key, exponent), of_columns)


@np.errstate(divide="ignore", invalid="ignore")
def _wishart_df(blocks: Blocks, adjusted: Array) -> Array:
    """Match a Wishart's total variance to CR2's, given orthonormal influences once adjusted.

    With M[i, j] the covariance of clusters i and j's totals, that is Σ tr(M²) + tr(M)².
    """

    def spread(squares: Array) -> Array:
        traces = np.einsum("...ss->...", squares)
        return cast(Array, (squares**2).sum((-1, -2, -3)) + np.vecdot(traces, traces))

    (*shape, q, _), p = adjusted.shape, blocks.width
    correlated = blocks.count * (q * p) ** 2 <= _MOST_PRODUCTS  # else taken not to be, for time
    (mean, variance), kept = np.zeros_like(adjusted, shape=(2, *shape)), []
    for own, fitted in blocks.sums(adjusted, aligned=correlated):
        explained = fitted @ fitted.mT
        mean += np.einsum("...gss->...", own - explained) / q
        variance += spread(own - explained)
        if correlated:
            variance -= spread(explained)
            kept.append(fitted.reshape(*shape, -1, q * p))
    if correlated:
        flat = np.concatenate(kept, -2)
        for term in np.split(flat, q, axis=-1):
            pairs = (term.mT @ flat).reshape(*shape, p, q, p)
            variance += np.einsum("...itj,...itj->...", pairs, pairs + pairs.swapaxes(-1, -3))
    return cast(Array, q * (q + 1) * mean**2 / variance)


def bell_mccaffrey_df(of: "Coefficients", groups: Groups) -> Array:
    """Return Satterthwaite's degrees of freedom for each term's CR2 variance, (batch, terms)."""

    def compute() -> Array:
        blocks, each = _blocks(of, groups), _adjusted(of, groups, 0.5).swapaxes(0, 1)[:, :, None]
        cells = each.shape[1] * max(blocks.count, blocks.width) * blocks.width  # for a term
        parts = np.array_split(each, min(1 + len(each) * cells // (32 * _CELLS), len(each)))
        return np.concatenate([_wishart_df(blocks, part) for part in parts]).T

    return of.from_design((groups.key, of.key, "df"), compute)


def hotelling_df(of: "Coefficients", groups: Groups) -> Array:
    """Return those of the terms' joint CR2 covariance (Pustejovsky and Tipton 2018), (batch, 1)."""
    values, vectors = np.linalg.eigh(np.nan_to_num(of.loadings @ of.loadings.mT))
    orthonormal = (vectors / np.sqrt(values)[:, None]).mT @ _adjusted(of, groups, 0.5)
    return _wishart_df(_blocks(of, groups), orthonormal)[:, None]


class _Corrected(ClusterRobust):
    exponent: ClassVar[float]
    uses_hat_matrix = True

    def totals(self, of: "Coefficients", groups: Groups) -> Array:
        return groups.totals(of.resid, _adjusted(of, groups, self.exponent))


class CR2(_Corrected):
    """Σ (a cluster's total score)², once its residuals are multiplied by (I - H)^-½.

    That is unbiased for independent errors whose variances are the inverse weights, and its t has
    the degrees of freedom that match its variance then (Bell and McCaffrey 2002). H is that of the
    rows times the roots of their weights. clubSandwich's default takes equal variances instead.
    """

    name, plain_name, rank, look = "CR2", "clustered, for few clusters", 31, Look(GREEN, "P", "--")
    sentence = "cluster errors corrected for leverage, with Bell and McCaffrey's degrees of freedom"
    preference, exponent = 1, 0.5

    def degrees_of_freedom(self, of: "Coefficients") -> Array:
        return functools.reduce(np.minimum, [bell_mccaffrey_df(of, way) for way in self.ways(of)])

    def joint_reference(self, of: "Coefficients") -> tuple[Array | float, Array | float]:
        df = np.min([hotelling_df(of, groups) for groups in self.ways(of)], axis=0)
        too_few = np.isnan(super().joint_reference(of)[1])
        return hotelling(np.where(too_few, np.nan, df), of.values.shape[1])


class CR3(_Corrected):
    """The jackknife: (G - 1)/G × Σ (the estimate's change without a cluster)², with t on G - 1.

    See MacKinnon, Nielsen and Webb (2023).
    """

    name, plain_name, rank, look = "CR3", "clustered, by jackknife", 32, Look(GREEN, "8", "-.")
    sentence = "the jackknife, which leaves out each cluster in turn, with t on G - 1"
    preference, exponent = 2, 1.0

    def factor(self, of: "Coefficients", count: Array | int) -> Array | float:
        return (count - 1) / count
