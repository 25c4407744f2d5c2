"""Turn a solution into standard errors and their degrees of freedom."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from simlab.checks import SimlabError
from simlab.kernels.jit import Array
from simlab.kernels.residuals import FULL_LEVERAGE
from simlab.regression.solution import Solution
from simlab.regression.standard_errors import (
    Groups,
    Scores,
    bell_mccaffrey_df,
    white,
    white_at_once,
)


class Inference(NamedTuple):
    """Every result has the replication first, on one axis."""

    solution: Solution
    df: Array | int
    single: bool  # one data set gets an error where a batch gets NaN
    has_rows: bool

    @property
    def rows(self) -> Solution:
        """The solution, for uses that read it row by row."""
        if not self.has_rows:
            raise SimlabError("That needs the residuals. Fit again without residuals=False.")
        return self.solution

    @property
    def weighted_resid(self) -> Array:
        resid, root = self.rows.resid, self.solution.root_weights
        return resid * root if root.size else resid

    @property
    def sigma(self) -> Array:
        return np.asarray(self.solution.residual_norm / self.spare_rows() ** 0.5)

    def spare_rows(self) -> Array | int:
        """Return the residual degrees of freedom, or NaN where there are none."""
        if not isinstance(self.df, int):
            return np.where(self.df > 0, self.df, np.nan)
        if self.df == 0:
            raise SimlabError(
                f"{self.solution.rows} coefficients pass exactly through as many rows, "
                "which leaves "
                "nothing to estimate the errors from. Add rows or drop regressors."
            )
        return self.df

    def errors(self, terms: Sequence[int], method: str, setting: Any) -> list[Array]:
        """Return each term's standard error. `setting` is the method's lags, cosines or groups."""
        sigma, solution = self.sigma, self.solution
        classical = [sigma * solution.unit_se[:, term] for term in terms]
        if method == "classical":
            return classical
        resid = self.weighted_resid
        scores = (
            Scores(it, resid, solution.influence(term))
            for term, it in zip(terms, classical, strict=True)
        )
        if method == "NW":
            found = [it.newey_west(setting) for it in scores]
        elif method == "EWC":
            found = [it.equal_weighted_cosine(setting) for it in scores]
        elif method == "cluster":
            count = self._count(setting)
            factor = np.sqrt(count / (count - 1) * (solution.rows - 1) / self.spare_rows())
            found = [it.clustered(setting) * factor for it in scores]
        else:
            found = self._white(list(scores), method)
        # Where no degree of freedom is left the residuals are all zero, and say nothing.
        return found if isinstance(self.df, int) else [it + 0.0 * sigma for it in found]

    def own_df(self, term: int, method: str, setting: Any) -> Any:
        """Return the degrees of freedom of a method's t: a number, or one for each replication."""
        if method == "HC2-BM":
            df = bell_mccaffrey_df(
                self.solution.influence(term).expand(), self.solution.orthonormal()
            )
        elif method == "cluster":
            df = self._count(setting) - 1
        else:
            return setting if method == "EWC" else self.df
        return float(df[0]) if len(df) == 1 else df

    def _white(self, scores: list[Scores], method: str) -> list[Array]:
        kind, solution = int(method[2]), self.solution
        leverage = solution.base_leverage()
        if kind >= 2 and self.single and leverage.max() >= FULL_LEVERAGE:
            raise SimlabError(
                f"{method} divides by 1 - leverage, and row {leverage.argmax() + 1} (counting "
                "from 1) has leverage 1. Drop the column that singles it out, or use HC1."
            )
        mean_leverage = solution.coef.shape[1] / np.array(solution.rows, float, ndmin=1)
        if solution.shared and (self.single or len(scores) > 1):
            return white_at_once(
                scores, solution.residual_norm, kind, leverage[0], mean_leverage[0]
            )
        return white(scores, kind, leverage, mean_leverage)

    def _count(self, groups: Groups) -> Array:
        """Return the number of clusters, or NaN where there is only one."""
        roots, count = self.solution.root_weights, np.array([len(groups.starts)])
        if roots.size:  # a cluster whose rows all have weight zero is not there
            count = np.maximum.reduceat(roots.T[groups.order] > 0, groups.starts).sum(0)
        if count.max() < 2:
            raise SimlabError("All rows are in one cluster. Give groups at least two labels.")
        return np.where(count > 1, count, np.nan)
