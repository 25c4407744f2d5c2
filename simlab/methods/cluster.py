"""Standard errors that let the errors within a cluster be correlated in any way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simlab.checks import SimlabError
from simlab.methods.looks import GREEN, Look
from simlab.methods.method import Array, Dependence, Method

if TYPE_CHECKING:
    from simlab.regression.coefficients import Coefficients


@dataclass(frozen=True, eq=False, repr=False)
class Groups:
    """An order that brings each cluster's rows together, and where in it each cluster starts."""

    order: NDArray[np.intp]
    starts: NDArray[np.intp]

    @classmethod
    def of(cls, labels: "ArrayLike | Groups | None", n: int, name: str = "groups") -> "Groups":
        """Return the groups of `n` rows, given a label for each. None may be missing or blank."""
        if isinstance(labels, Groups):
            return labels
        codes = np.asarray(labels)
        if codes.shape != (n,):
            raise SimlabError(f"{name} must hold one label for each of the {n} rows.")
        # In a list of text, NumPy would spell a missing label "nan".
        if codes.dtype == object or (codes.dtype.kind == "U" and codes is not labels):
            import pandas as pd

            codes = np.where(pd.isna(np.asarray(labels, object)), "", codes.astype(str))
        missing = np.strings.strip(codes) == "" if codes.dtype.kind == "U" else codes != codes
        if isinstance(labels, np.ma.MaskedArray):
            missing |= labels.mask
        if missing.any():
            raise SimlabError(
                f"{name} is missing the label of row {missing.argmax() + 1}, counting from 1. "
                "Give that row a label, or drop it."
            )
        order = np.argsort(codes, kind="stable")
        codes = codes[order]
        return cls(order, np.flatnonzero(np.append(True, codes[1:] != codes[:-1])))

    @cached_property
    def codes(self) -> NDArray[np.intp]:
        """Each row's cluster, counted from 0."""
        codes = np.zeros(len(self.order), np.intp)
        codes[self.starts[1:]] = 1
        codes[self.order] = codes.cumsum()
        return codes

    @cached_property
    def key(self) -> bytes:
        """What tells these groups from others."""
        return self.codes.tobytes()

    def totals(self, rows: Array, by: Array) -> Array:
        """Sum `rows`, (batch, n), times each of the multipliers `by`, (batch, k, n), by cluster."""
        from scipy.sparse import csr_array

        from simlab.tracing.reductions import sparse_product

        n = len(self.order)
        if len(by) > 1 or len(rows) == 1:
            return np.add.reduceat((by * rows[:, None])[..., self.order], self.starts, axis=-1)
        k = by.shape[1]  # one sparse product serves a whole batch of responses
        starts = np.append(self.starts + n * np.arange(k)[:, None], n * k)
        matrix = csr_array((by[0][:, self.order].ravel(), np.tile(self.order, k), starts))
        return sparse_product(matrix, rows.T).reshape(k, -1, len(rows)).transpose(2, 0, 1)

    def clusters(self, weights: Array) -> Array | int:
        """Count the clusters with any weight: a number, or (batch, 1) with NaN for just one."""
        most = len(self.starts)
        count: Array | int = most
        if weights.size:
            counts = np.maximum.reduceat(weights.T[self.order] > 0, self.starts).sum(0)
            most, count = counts.max(), np.where(counts > 1, counts, np.nan)[:, None]
        if most < 2:
            raise SimlabError("All rows are in one cluster. Give groups at least two labels.")
        return count


@dataclass(frozen=True, kw_only=True)
class ClusterRobust(Method):
    """Σ (a cluster's total score)², times a factor, with t on G - 1.

    `groups` holds a label for each row. With `second_groups` the covariance is that by the one,
    plus that by the other, less that by their intersections (Cameron, Gelbach and Miller 2011), on
    the lesser degrees of freedom. Where a variance comes out negative, the standard error is
    the larger one-way one.
    """

    needs = ("groups",)
    allows = Dependence.CLUSTER

    groups: ArrayLike | Groups | None = None
    second_groups: ArrayLike | Groups | None = None

    def ready(self, n: int) -> Self:
        given: dict[str, Any] = {"groups": super().ready(n).groups}
        given |= {} if self.second_groups is None else {"second_groups": self.second_groups}
        return self.using(**{name: Groups.of(labels, n, name) for name, labels in given.items()})

    def ways(self, of: "Coefficients") -> list[Groups]:
        """Return the one or two clusterings."""
        given = self.groups, self.second_groups
        return [Groups.of(labels, of.n) for labels in given if labels is not None]

    def totals(self, of: "Coefficients", groups: Groups) -> Array:
        """Return each cluster's total score, (batch, terms, clusters)."""
        return groups.totals(of.resid, of.influences)

    def factor(self, of: "Coefficients", count: Array | int) -> Array | float:
        """Return what multiplies the variance, given the number of clusters."""
        return 1.0

    def degrees_of_freedom(self, of: "Coefficients") -> Array | int:
        first, *second = (groups.clusters(of.weights) - 1 for groups in self.ways(of))
        return np.minimum(first, second[0]) if second else first

    def joint_reference(self, of: "Coefficients") -> tuple[Array | float, Array | float]:
        df = ClusterRobust.degrees_of_freedom(self, of)
        return 1.0, np.where(df >= of.values.shape[1], df, np.nan)  # the totals add up to zero

    def _one_way(self, of: "Coefficients", square: Callable[[Array], Array]) -> Iterator[Array]:
        """Yield the sum of squares by each clustering, and by the intersections of two."""
        ways = self.ways(of)
        if len(ways) > 1:
            cells = ways[0].codes * of.n + ways[1].codes
            ways.append(of.from_design((ways[0].key, ways[1].key), lambda: Groups.of(cells, of.n)))
        for groups in ways:
            factor = np.reshape(self.factor(of, groups.clusters(of.weights)), (-1, 1, 1))
            yield square(self.totals(of, groups)) * factor

    def covariance(self, of: "Coefficients") -> Array:
        first, *rest = self._one_way(of, lambda totals: totals @ totals.mT)
        return first + rest[0] - rest[1] if rest else first

    def standard_errors(self, of: "Coefficients") -> Array:
        variance, *rest = self._one_way(of, lambda totals: (totals**2).sum(-1, keepdims=True))
        if rest:
            both = variance + rest[0] - rest[1]
            variance = np.where(both > 0, both, np.maximum(variance, rest[0]))
        return of.in_units(np.sqrt(variance[..., 0]))


class Cluster(ClusterRobust):
    """CR1, whose factor is G/(G - 1) × (n - 1)/(n - p): Liang and Zeger (1986), as Stata scales it.

    As in fixest, p leaves out absorbed effects that are nested in the clusters.
    """

    name, plain_name, rank, look = "cluster", "clustered", 30, Look(GREEN, "h")
    sentence = "CR1 errors, with t on one degree of freedom fewer than there are clusters"

    def factor(self, of: "Coefficients", count: Array | int) -> Array:
        return count / (count - 1) * of.small_sample_factor(*(g.codes for g in self.ways(of)))

    def standard_errors(self, of: "Coefficients") -> Array:
        from simlab.kernels.residuals import clustered

        def root(scores: Array) -> Array:
            clustered(out := np.empty_like(scores[:, 0]), scores, groups.order, groups.starts)
            return out

        groups, *second = self.ways(of)
        if second or not of.compiled:
            return super().standard_errors(of)
        return of.sandwich(root) * np.sqrt(self.factor(of, groups.clusters(of.weights)))
