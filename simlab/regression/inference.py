"""Turn a solution into standard errors and their degrees of freedom."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from simlab.checks import SimlabError
from simlab.kernels.jit import Array
from simlab.regression import standard_errors
from simlab.regression.solution import Solution
from simlab.regression.standard_errors import Groups

_SUMS: dict[str, Callable[[Array, Any], Array]] = {
    "NW": standard_errors.newey_west,
    "EWC": standard_errors.equal_weighted_cosine,
    "cluster": standard_errors.clustered,
}


class Inference(NamedTuple):
    """Every result has the replication first, on one axis."""

    solution: Solution
    df: Array | int
    single: bool  # one data set gets an error where a batch gets NaN
    has_rows: bool

    @property
    def with_rows(self) -> Solution:
        """The solution, for uses that read it row by row."""
        if not self.has_rows:
            raise SimlabError("That needs the residuals. Fit again without residuals=False.")
        return self.solution

    @property
    def sigma(self) -> Array:
        return np.asarray(self.solution.residual_norm / self.spare_rows() ** 0.5)

    def spare_rows(self) -> Array | int:
        """Return the residual degrees of freedom, or NaN where there are none."""
        if not isinstance(self.df, int):
            return np.where(self.df > 0, self.df, np.nan)
        if self.df == 0:
            raise SimlabError(
                f"{self.solution.rows} coefficients pass exactly through as many rows, which "
                "leaves nothing to estimate the errors from. Add rows or drop regressors."
            )
        return self.df

    def errors(self, terms: range, method: str, setting: Any) -> Array:
        """Return the terms' standard errors. `setting` is the method's lags, cosines or groups."""
        spare, solution = self.spare_rows(), self.solution
        unit_se = solution.unit_se[:, terms.start : terms.stop]
        if method == "classical":
            return self.sigma[:, None] * unit_se
        found = (
            self._sums(terms, method, setting) if method in _SUMS else self._white(terms, method)
        )
        found *= unit_se
        found *= solution.residual_unit[:, None]
        if method == "cluster":
            count = self._count(setting)
            found *= np.sqrt(count / (count - 1) * (solution.rows - 1) / spare)[:, None]
        # Where no degree of freedom is left the residuals are all zero, and say nothing.
        return found if isinstance(spare, int) else found + 0.0 * spare[:, None]

    def own_df(self, terms: range, method: str, setting: Any) -> Any:
        """Return the degrees of freedom of a method's t: a number, or (batch or 1, terms or 1)."""
        if method == "HC2-BM":
            df = self._bell_mccaffrey_df(terms)
        elif method == "cluster":
            df = self._count(setting)[:, None] - 1
        elif method == "EWC":
            return setting
        else:
            return self.df if isinstance(self.df, int) else self.df[:, None]
        return df.item() if df.size == 1 else df

    def _bell_mccaffrey_df(self, terms: range) -> Array:
        solution, key = self.solution, ("HC2-BM", terms)
        if key not in solution.known:
            basis = solution.basis()
            influences = (solution.influence(term, basis) for term in terms)
            each = [standard_errors.bell_mccaffrey_df(it, basis) for it in influences]
            solution.known[key] = np.stack(each, -1)
        return solution.known[key]

    def _sums(self, terms: range, method: str, setting: Any) -> Array:
        def write(out: Array, part: slice) -> None:
            sums = [_SUMS[method](it, setting) for it in self.solution.scores(terms, part)]
            out[...] = np.concatenate(sums).reshape(len(terms), -1).T

        return self.with_rows.by_parts(len(terms), write)

    def _white(self, terms: range, method: str) -> Array:
        found = self.with_rows.white(terms, int(method[2]))
        if self.single and np.isnan(found[0, 0]):
            row = self.solution.leverage().argmax() + 1
            raise SimlabError(
                f"{method} divides by 1 - leverage, and row {row} (counting from 1) has "
                "leverage 1. Drop the column that singles it out, or use HC1."
            )
        return found

    def _count(self, groups: Groups) -> Array:
        """Return the number of clusters, or NaN where there is only one."""
        weights, count = self.solution.weights, np.array([len(groups.starts)])
        if weights.size:  # a cluster whose rows all have weight zero is not there
            count = np.maximum.reduceat(weights.T[groups.order] > 0, groups.starts).sum(0)
        if count.max() < 2:
            raise SimlabError("All rows are in one cluster. Give groups at least two labels.")
        return np.where(count > 1, count, np.nan)
