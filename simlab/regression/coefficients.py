"""What a method sees of a fit."""

from collections.abc import Callable, Hashable
from functools import partial
from operator import mul
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from simlab.kernels.jit import Array
from simlab.kernels.residuals import FULL_LEVERAGE
from simlab.regression.hat_norms import hat_norms
from simlab.regression.solution import Solution

T = TypeVar("T")

_FEW_EFFECTS = 64  # as columns, these cost less than a loop over the designs


class Coefficients(NamedTuple):
    """Some of a fit's terms, or the combinations of all of them that are rows of `contrasts`.

    Arrays have the replication first, or length 1 there if it is shared. A row's influence is its
    pull on a coefficient, and its score is that times its weighted residual. Both are scaled so
    that no square overflows, which `in_units` undoes. A method works from these alone.
    """

    solution: Solution
    terms: range
    contrasts: Array | None = None

    @property
    def n(self) -> int:
        """The rows, those of weight zero included."""
        return self.solution.n

    @property
    def weights(self) -> Array:
        """The rows' weights, (batch, n), or an empty array."""
        return self.solution.weights

    @property
    def values(self) -> Array:
        """The estimates, (batch, terms)."""
        if self.contrasts is not None:
            return self.solution.coef @ self.contrasts.T
        return self.solution.coef[:, self.terms.start : self.terms.stop]

    @property
    def unit_se(self) -> Array:
        """The classical standard errors if the errors' SD were 1, (batch, terms)."""
        if self.contrasts is not None:
            return np.asarray(np.hypot.reduce(self._inverse, axis=-1, initial=0.0))
        return self.solution.unit_se[:, self.terms.start : self.terms.stop]

    @property
    def _inverse(self) -> Array:
        rows = self.solution.inverse[:, self.terms.start : self.terms.stop]
        return rows if self.contrasts is None else self.contrasts @ rows

    @property
    def loadings(self) -> Array:
        """The influences as multiples of the design's orthonormal columns, (batch, terms, p)."""
        return self._inverse / self.unit_se[..., None]

    @property
    def sigma(self) -> Array:
        """The residual standard deviation, (batch, 1)."""
        return self.solution.sigma[:, None]

    @property
    def residual_df(self) -> Array | int:
        """n - p, counting the rows of positive weight: a number, or (batch, 1)."""
        df = self.solution.df
        return df if isinstance(df, int) else df[:, None]

    def small_sample_factor(self, *clusterings: NDArray[Any]) -> Array:
        """(n - 1) / (n - p), (batch, 1), where p leaves out absorbed effects nested in clusters."""
        spare, effects = self.solution.spare_rows(), self.solution.effects
        if effects:  # redundant levels count too, and might leave no row spare
            spare = max(spare + effects.count - effects.counted(*clusterings), 1)
        return np.reshape((self.solution.rows - 1) / spare, (-1, 1))

    @property
    def mean_leverage(self) -> Array:
        """p / n, counting the rows of positive weight, (batch, 1)."""
        return self.solution.mean_leverage[:, None]

    @property
    def leverage(self) -> Array:
        """Each row's, (batch, n), with NaN for 1."""
        leverage = self.from_design("leverage", self.solution.with_rows.leverage)
        return np.where(leverage < FULL_LEVERAGE, leverage, np.nan)

    def basis_in_parts(
        self, clusters: NDArray[Any], order: NDArray[Any]
    ) -> Callable[[slice], Array]:
        """Return a function that gives a slice of a basis's rows, once they are in `order`.

        The basis, (batch, n, any), is Q of the weighted design and of effects that clusters share.
        """
        own, effects = self.solution.with_rows.basis().take(order, axis=1), self.solution.effects
        shared = effects.across(clusters, order) if effects else None

        def part(rows: slice) -> Array:
            if shared is None:
                return own[:, rows]
            block = shared(rows)
            block = np.broadcast_to(block, (len(own), *block.shape))
            return np.concatenate([own[:, rows], block], axis=2)

        return part

    @property
    def columns(self) -> Array:
        """The regressors' weighted orthonormal columns, (batch, p, n)."""
        return self.solution.with_rows.basis().mT

    @property
    def influences(self) -> Array:
        """Each term's, of length 1, (batch, terms, n)."""
        return self.from_design(self.key, lambda: self.loadings @ self.columns)

    @property
    def resid(self) -> Array:
        """The residuals times the roots of their weights, (batch, n)."""
        return self.solution.with_rows.scaled_resid

    @property
    def squared_resid(self) -> Array:
        """The squares of `resid`, which several methods share."""
        return self.solution.with_rows.squared_resid

    def hat_norms(self, diagonals: Array) -> Array:
        """Return the sum of the squares of Q'DQ, for diagonal matrices given as (batch, any, n)."""
        q, effects = self.solution.with_rows.basis(), self.solution.effects
        if effects and len(q) > 1 and effects.count <= _FEW_EFFECTS:
            dummies = effects.basis()
            dummies = np.broadcast_to(dummies, (len(q), *dummies.shape))
            return hat_norms(np.concatenate([q, dummies], 2), diagonals)
        norms = hat_norms(q, diagonals)
        if effects:
            for own, roots, row in zip(q, np.sqrt(diagonals)[..., None], norms, strict=True):
                row += [effects.added_squares(own, partial(mul, root)) for root in roots]
        return norms

    def scores(self, influences: Array | None = None) -> Array:
        """Return the residuals times the influences, or some adjusted ones, (batch, terms, n)."""
        return (self.influences if influences is None else influences) * self.resid[:, None]

    def from_design(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return a result in which the response plays no part, computing it once for a design."""
        if key not in self.solution.known:
            self.solution.known[key] = compute()
        return cast(T, self.solution.known[key])

    @property
    def key(self) -> Hashable:
        """What tells these terms from others in `from_design`."""
        return self.terms if self.contrasts is None else self.contrasts.tobytes()

    @property
    def compiled(self) -> bool:
        """Whether the kernels of `white` apply, which know nothing of contrasts or effects."""
        return self.contrasts is None and not self.solution.effects

    def white(self, kind: int) -> Array:
        """Return the standard errors HC0 to HC4, by their digits, from their compiled kernels."""
        return self.in_units(self.solution.with_rows.white(self.terms, kind))

    def sandwich(self, root: Callable[[Array], Array]) -> Array:
        """Return the standard errors, where `root` makes one of each row of scores, (series, n)."""
        solution, count = self.solution.with_rows, len(self.terms)
        if not self.compiled:
            return self.in_units(root(self.scores().reshape(-1, self.n)).reshape(self.values.shape))

        def write(out: Array, part: slice) -> None:
            series = solution.scores(self.terms, part)
            out[...] = np.concatenate([root(scores) for scores in series]).reshape(count, -1).T

        return self.in_units(solution.by_parts(count, write))

    def in_units(self, roots: Array) -> Array:
        """Rescale standard errors that were computed from scores, (batch, terms), in place."""
        spare = self.solution.spare_rows()
        roots *= self.unit_se
        roots *= self.solution.residual_unit[:, None]
        # Where no degree of freedom is left the residuals are all zero, and say nothing.
        return roots if isinstance(spare, int) else roots + 0.0 * spare[:, None]
