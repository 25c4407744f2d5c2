"""Standard errors that let the errors within a cluster be correlated in any way."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simlab.checks import SimlabError
from simlab.methods.looks import GREEN, Look
from simlab.methods.method import Array, Dependence, Method

if TYPE_CHECKING:
    from simlab.regression.coefficients import Coefficients


class Groups(NamedTuple):
    """An order that brings each cluster's rows together, and where in it each cluster starts."""

    order: NDArray[np.intp]
    starts: NDArray[np.intp]

    @classmethod
    def of(cls, labels: "ArrayLike | Groups | None", n: int) -> "Groups":
        """Return the groups of `n` rows, given a label for each. None may be missing or blank."""
        if isinstance(labels, Groups):
            return labels
        codes = np.asarray(labels)
        if codes.shape != (n,):
            raise SimlabError(f"groups must hold one label for each of the {n} rows.")
        # In a list of text, NumPy would spell a missing label "nan".
        if codes.dtype == object or (codes.dtype.kind == "U" and codes is not labels):
            import pandas as pd

            codes = np.where(pd.isna(np.asarray(labels, object)), "", codes.astype(str))
        missing = np.strings.strip(codes) == "" if codes.dtype.kind == "U" else codes != codes
        if isinstance(labels, np.ma.MaskedArray):
            missing |= labels.mask
        if missing.any():
            raise SimlabError(
                f"groups is missing the label of row {missing.argmax() + 1}, counting from 1. "
                "Give that row a cluster, or drop it."
            )
        order = np.argsort(codes, kind="stable")
        codes = codes[order]
        return cls(order, np.flatnonzero(np.append(True, codes[1:] != codes[:-1])))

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
class Cluster(Method):
    """CR1: Σ (a cluster's total score)² × G/(G - 1) × (n - 1)/(n - p), with t on G - 1.

    `groups` holds a label for each row. This is Liang and Zeger (1986), with Stata's scaling.
    """

    name, plain_name, rank, look = "cluster", "clustered", 30, Look(GREEN, "h")
    sentence = "CR1 errors, with t on one degree of freedom fewer than there are clusters"
    needs = ("groups",)
    allows = Dependence.CLUSTER

    groups: ArrayLike | Groups | None = None

    def ready(self, n: int) -> Self:
        return self.using(groups=Groups.of(super().ready(n).groups, n))

    def degrees_of_freedom(self, of: "Coefficients") -> Array | int:
        return Groups.of(self.groups, of.n).clusters(of.weights) - 1

    def standard_errors(self, of: "Coefficients") -> Array:
        from simlab.kernels.residuals import clustered

        def root(scores: Array) -> Array:
            clustered(out := np.empty(len(scores)), scores, groups.order, groups.starts)
            return out

        groups = Groups.of(self.groups, of.n)
        count = groups.clusters(of.weights)
        return of.sandwich(root) * np.sqrt(count / (count - 1) * of.small_sample_factor)
