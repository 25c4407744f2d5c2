"""What a method sees of a fit."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from simlab.kernels.cores import cut
from simlab.kernels.jit import Array
from simlab.kernels.residuals import FULL_LEVERAGE
from simlab.regression.solution import Solution


class Coefficients(NamedTuple):
    """Some of a fit's terms. Arrays have the replication first, or length 1 there if it is shared.

    A row's influence is its pull on a coefficient, which is Σ influence·√weight·y. Its score is
    that times its weighted residual. A method works from these alone, never from a term's index.
    """

    solution: Solution
    terms: range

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
        return self.solution.coef[:, self.terms.start : self.terms.stop]

    @property
    def unit_se(self) -> Array:
        """The classical standard errors if the errors' SD were 1, (batch, terms)."""
        return self.solution.unit_se[:, self.terms.start : self.terms.stop]

    @property
    def sigma(self) -> Array:
        """The residual standard deviation, (batch, 1)."""
        return self.solution.sigma[:, None]

    @property
    def residual_df(self) -> Array | int:
        """n - p, counting the rows of positive weight: a number, or (batch, 1)."""
        df = self.solution.df
        return df if isinstance(df, int) else df[:, None]

    @property
    def small_sample_factor(self) -> Array:
        """(n - 1) / (n - p), (batch, 1)."""
        return np.reshape((self.solution.rows - 1) / self.solution.spare_rows(), (-1, 1))

    @property
    def mean_leverage(self) -> Array:
        """p / n, counting the rows of positive weight, (batch, 1)."""
        return self.solution.mean_leverage[:, None]

    @property
    def basis(self) -> Array:
        """Q of the weighted design, (batch, n, p)."""
        return self.solution.with_rows.basis()

    @property
    def weighted_resid(self) -> Array:
        """The residuals times the roots of their weights, (batch, n)."""
        return self.solution.weighted(self.solution.with_rows.resid())

    def influences(self, basis: Array) -> Iterator[Array]:
        """Yield each term's influences, (batch, n)."""
        return (self.solution.influence(term, basis) for term in self.terms)

    def from_design(self, function: Callable[[Array, Array], Array]) -> Array:
        """Return `function(influence, basis)` for each term, computed once for a shared design."""
        known, key = self.solution.known, (function, self.terms)
        if key not in known:
            basis = self.basis
            known[key] = np.stack([function(pull, basis) for pull in self.influences(basis)], -1)
        return known[key]

    def white(self, kind: int) -> Array:
        """Return the standard errors HC0 to HC4, by their digits, from their compiled kernels."""
        return self._in_units(self.solution.with_rows.white(self.terms, kind))

    def sandwich(
        self, root: Callable[[Array], Array], factor: Callable[[Array], Array] | None = None
    ) -> Array:
        """Return the standard errors, where `root` makes one of each row of scores, (series, n).

        Scores are first multiplied by `factor(leverage)`, or by NaN where the leverage is 1.
        """
        solution, count = self.solution.with_rows, len(self.terms)
        if factor:
            leverage = solution.leverage()
            factors = factor(np.where(leverage < FULL_LEVERAGE, leverage, np.nan))

        def write(out: Array, part: slice) -> None:
            series = solution.scores(self.terms, part)
            if factor:
                shape = -1, len(out), self.n
                series = (
                    (scores.reshape(shape) * cut(part, factors)).reshape(scores.shape)
                    for scores in series
                )
            out[...] = np.concatenate([root(scores) for scores in series]).reshape(count, -1).T

        return self._in_units(solution.by_parts(count, write))

    def _in_units(self, roots: Array) -> Array:
        spare = self.solution.spare_rows()
        roots *= self.unit_se
        roots *= self.solution.residual_unit[:, None]
        # Where no degree of freedom is left the residuals are all zero, and say nothing.
        return roots if isinstance(spare, int) else roots + 0.0 * spare[:, None]
