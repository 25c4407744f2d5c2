"""Cluster-robust errors that undo the fit's pull towards each cluster: CR2 and CR3.

Both multiply a cluster's residuals by a power of I - H, where H is its block of the hat matrix.
That matrix is symmetric, so it is applied to the influences instead, once for a design.
"""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from simlab.methods.cluster import ClusterRobust, Groups
from simlab.methods.looks import GREEN, Look
from simlab.methods.method import Array, hotelling

if TYPE_CHECKING:
    from simlab.regression.coefficients import Coefficients

_LIGHT, _ORDERS = 0.003, 3  # below this total leverage, so many terms of a series leave 1e-10
_MOST_PRODUCTS = 2 * 10**10


class Blocks:
    """Each cluster's block of the hat matrix, held as rows F of a basis such that H = FF'.

    Clusters of one size are stacked. Most of very many clusters have almost no leverage, and a
    power series spares them the eigendecomposition.
    """

    def __init__(self, bases: list[Array], groups: Groups) -> None:
        bases = [np.nan_to_num(bases[0]), *bases[1:]]  # a failed fit's is NaN
        sizes = np.diff(groups.starts, append=len(groups.order))
        leverage = sum(groups.totals(np.vecdot(basis, basis)) for basis in bases)
        light = np.max(leverage, axis=0) < _LIGHT
        self._stacks = []
        for kind in np.unique(kinds := 2 * sizes + light):
            rows = groups.order[groups.starts[kinds == kind, None] + np.arange(kind // 2)]
            if np.array_equal(rows.ravel(), np.arange(len(groups.order))):  # a sorted, even panel
                blocks = [basis.reshape(len(basis), *rows.shape, -1) for basis in bases]
            else:
                blocks = [basis.take(rows, axis=1) for basis in bases]
            principal = None if kind % 2 else _principal(np.concatenate(blocks, -1))
            self._stacks.append((rows, blocks, principal))

    def power(self, exponent: float, influences: Array) -> Array:
        """Return (I - H)^-exponent times the influences. Singular directions are left out."""
        from simlab.kernels.residuals import FULL_LEVERAGE

        out = np.empty(influences.shape)
        for rows, blocks, principal in self._stacks:
            total = step = np.moveaxis(influences.take(rows, axis=2), 1, -1)
            if principal is None:
                for order in range(_ORDERS):
                    step = np.asarray(sum(block @ (block.mT @ step) for block in blocks))
                    step *= (exponent + order) / (order + 1)
                    total = total + step
            else:
                vectors, values = principal
                gains = np.where(values < FULL_LEVERAGE, 1 - values, np.inf) ** -exponent - 1
                total = total + vectors @ (gains[..., None] * (vectors.mT @ step))
            out[:, :, rows] = np.moveaxis(total, -1, 1)
        return out

    def sums(self, adjusted: Array) -> tuple[Array, Array]:
        """Return each cluster's a'a and a'F, (batch, clusters, terms, terms or p)."""
        own, fitted = [], []
        for rows, blocks, _ in self._stacks:
            pulls = adjusted.take(rows, axis=2).swapaxes(1, 2)
            own.append(pulls @ pulls.mT)
            fitted.append(np.concatenate([pulls @ block for block in blocks], -1))
        return np.concatenate(own, 1), np.concatenate(fitted, 1)


def _principal(block: Array) -> tuple[Array, Array]:
    """Return the eigenvectors and eigenvalues of FF', from whichever of it and F'F is smaller."""
    if block.shape[-2] <= block.shape[-1]:
        values, vectors = np.linalg.eigh(block @ block.mT)
        return vectors, values
    values, vectors = np.linalg.eigh(block.mT @ block)
    return block @ (
        vectors / np.sqrt(np.where(values > 1e-14, values, np.inf))[..., None, :]
    ), values


def _blocks(of: "Coefficients", groups: Groups) -> Blocks:
    return of.from_design((groups.key, "blocks"), lambda: Blocks(of.bases(groups.codes), groups))


def _adjusted(of: "Coefficients", groups: Groups, exponent: float) -> Array:
    """Return the influences times (I - H)^-exponent."""

    def of_columns() -> Array:
        return _blocks(of, groups).power(exponent, of.columns)

    return of.loadings @ of.from_design((groups.key, exponent), of_columns)


@np.errstate(divide="ignore", invalid="ignore")
def _wishart_df(own: Array, fitted: Array) -> Array:
    """Match a Wishart's total variance to CR2's, given `Blocks.sums` of orthonormal influences.

    With M[i, j] the covariance of clusters i and j's totals, that is Σ tr(M²) + tr(M)².
    """

    def spread(squares: Array) -> Array:
        return np.asarray(
            (squares**2).sum((1, 2, 3)) + (np.einsum("bgss->bg", squares) ** 2).sum(1)
        )

    (batch, count, q, p), explained = fitted.shape, fitted @ fitted.mT
    variance = spread(own - explained)
    if count * (q * p) ** 2 <= _MOST_PRODUCTS:  # past it, different clusters count as uncorrelated
        flat = fitted.reshape(batch, count, -1)
        pairs = (flat.mT @ flat).reshape(batch, q, p, q, p)
        variance += np.einsum("bsitj,bsitj->b", pairs, pairs + pairs.swapaxes(1, 3))
        variance -= spread(explained)
    mean = np.einsum("bgss->b", own - explained) / q
    return np.asarray(q * (q + 1) * mean**2 / variance)


def bell_mccaffrey_df(of: "Coefficients", groups: Groups) -> Array:
    """Return Satterthwaite's degrees of freedom for each term's CR2 variance, (batch, terms)."""

    def compute() -> Array:
        blocks, adjusted = _blocks(of, groups), _adjusted(of, groups, 0.5)
        return np.stack([_wishart_df(*blocks.sums(a[:, None])) for a in adjusted.swapaxes(0, 1)], 1)

    return of.from_design((groups.key, of.key, "df"), compute)


def hotelling_df(of: "Coefficients", groups: Groups) -> Array:
    """Return those of the terms' joint CR2 covariance (Pustejovsky and Tipton 2018), (batch, 1)."""
    values, vectors = np.linalg.eigh(np.nan_to_num(of.loadings @ of.loadings.mT))
    orthonormal = (vectors / np.sqrt(values)[:, None]).mT @ _adjusted(of, groups, 0.5)
    return _wishart_df(*_blocks(of, groups).sums(orthonormal))[:, None]


class _Corrected(ClusterRobust):
    exponent: ClassVar[float]
    uses_hat_matrix = True

    def totals(self, of: "Coefficients", groups: Groups) -> Array:
        return groups.totals(of.resid, _adjusted(of, groups, self.exponent))


class CR2(_Corrected):
    """Σ (a cluster's total score)², once its residuals are multiplied by (I - H)^-½.

    That is unbiased for independent errors whose variances are the inverse weights, and its t has
    the degrees of freedom that match its variance then (Bell and McCaffrey 2002).
    """

    name, plain_name, rank, look = "CR2", "clustered, for few clusters", 31, Look(GREEN, "P", "--")
    sentence = "cluster errors corrected for leverage, with Bell and McCaffrey's degrees of freedom"
    preference, exponent = 1, 0.5

    def degrees_of_freedom(self, of: "Coefficients") -> Array:
        return np.asarray(np.min([bell_mccaffrey_df(of, way) for way in self.ways(of)], axis=0))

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
