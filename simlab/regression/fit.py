"""Ordinary and weighted least squares, for one data set or a batch."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from simlab.checks import SimlabError, choose
from simlab.kernels import residuals
from simlab.kernels.jit import Array
from simlab.regression import shared_design, standard_errors, varying_design
from simlab.regression.estimate import Estimate
from simlab.regression.problem import Columns, Problem, read_problem
from simlab.regression.solution import Solution
from simlab.regression.variants import variant

_quiet = np.errstate(divide="ignore", invalid="ignore")  # undefined statistics come out as NaN


def ols(
    y: ArrayLike,
    x: Columns,
    intercept: bool = True,
    weights: ArrayLike | None = None,
    *,
    residuals: bool = True,
) -> "Fit":
    """Regress `y`, of shape (..., n), on `x`.

    `x` is an array (..., n, k), a single column (n,), or a list or dict of columns, and it
    broadcasts against `y`. `weights` are inverse variances. No input is modified.
    `residuals=False` is faster, and keeps only what classical inference and R² need.
    """
    return Fit(read_problem(y, x, intercept, weights, residuals))


class Fit:
    """A fitted regression. Every result has the batch's shape in front.

    A replication that is rank-deficient or holds a non-finite value is NaN throughout.
    """

    def __init__(self, problem: Problem) -> None:
        self.names, self.intercept = problem.names, problem.intercept
        self._shape, (self._batch, self.n) = problem.shape, problem.y.shape
        solve = shared_design.solve if problem.shared else varying_design.solve
        self._solution = solve(problem)
        self._has_rows = problem.residuals
        self._df = self._solution.rows - len(self.names)

    def __repr__(self) -> str:
        if self._shape:
            return f"<Fit of {self.names} in a batch of {self._shape}, {self.failures} failed>"
        return f"<Fit {dict(zip(self.names, self.coef.tolist(), strict=True))}>"

    @property
    def coef(self) -> Array:
        """The coefficients, (..., p), intercept first."""
        return self._shaped(self._solution.coef)

    @property
    def resid(self) -> Array:
        """y less its fitted values, (..., n), not multiplied by any weights."""
        return self._shaped(self._rows.resid)

    @property
    def leverage(self) -> Array:
        """The diagonal of the hat matrix, (..., n)."""
        basis = self._rows.basis
        leverage = np.einsum("bim,bim->bi", basis, basis) + self._solution.base_leverage
        return self._shaped(leverage + 0.0 * self._solution.unit_se[:, :1])  # NaN where it failed

    @property
    def rank_deficient(self) -> NDArray[np.bool_]:
        """Which replications have linearly dependent columns."""
        return self._shaped(self._solution.rank_deficient)

    @property
    def failures(self) -> int:
        """How many replications could not be fitted."""
        return int(np.isnan(self._solution.residual_norm).sum())

    @property
    def df(self) -> Any:
        """The residual degrees of freedom: the rows of positive weight, less the coefficients."""
        return self._df if isinstance(self._df, int) else self._shaped(self._df)

    @property
    def sigma(self) -> Array:
        """The residual standard deviation."""
        return self._shaped(self._sigma)

    @property
    def residual_ss(self) -> Array:
        """The weighted sum of squared residuals."""
        return self._shaped(self._solution.residual_norm**2)

    @property
    def explained_ss(self) -> Array:
        """The weighted sum of squared fitted values, about their mean if there is an intercept."""
        return self._shaped(self._solution.explained_norm**2)

    @property
    @_quiet
    def r2(self) -> Array:
        """The share of variation explained; uncentred when there is no intercept."""
        ratio = self._solution.residual_norm / self._solution.explained_norm
        return self._shaped(1 / (1 + ratio * ratio))

    @property
    def adjusted_r2(self) -> Array:
        kept = (self._solution.rows - self.intercept) / self._spare_rows()
        return self._shaped(1 - (1 - self.r2.ravel()) * kept)

    @property
    @_quiet
    def f(self) -> Array:
        """The classical F statistic against every slope being zero."""
        ratio = self._solution.explained_norm / self._sigma
        return self._shaped(ratio * ratio / (len(self.names) - self.intercept))

    @property
    def f_p(self) -> Array:
        """The p-value of `f`."""
        return special.fdtrc(len(self.names) - self.intercept, self.df, self.f)

    @property
    def durbin_watson(self) -> Array:
        """Near 2 for independent residuals, and nearer 0 the more they run in streaks."""
        self._spare_rows()
        out, solution = np.empty(self._batch), self._solution
        residuals.durbin_watson(
            out, solution.residual_norm, self._weighted_resid, solution.root_weights
        )
        return self._shaped(out)

    def se(self, method: str = "classical", **options: Any) -> Array:
        """Return the standard errors, (..., p). NW takes `lags`, and EWC takes `cosines`."""
        return self._by_term("se", method, options)

    def t(self, method: str = "classical", **options: Any) -> Array:
        """Return the t statistics, (..., p)."""
        return self._by_term("t", method, options)

    def p(self, method: str = "classical", **options: Any) -> Array:
        """Return the two-sided p-values, (..., p)."""
        return self._by_term("p", method, options)

    def interval(self, method: str = "classical", **options: Any) -> Array:
        """Return the confidence intervals at `level`, (..., p, 2)."""
        each = [self.estimate(term, se=method, **options) for term in range(len(self.names))]
        return np.stack([np.stack([one.low, one.high], -1) for one in each], -2)

    def estimate(
        self,
        term: int | str,
        truth: ArrayLike | None = None,
        se: str = "classical",
        level: float = 0.95,
        df: float | None = None,
        *,
        lags: int | None = None,
        cosines: int | None = None,
    ) -> Estimate:
        """Return one coefficient, by its index in `coef` or its name, with its standard error.

        `df` replaces the method's own degrees of freedom; `inf` gives normal critical values.
        """
        index = self._index(term)
        method, bandwidth = variant(se, self.n, lags, cosines)
        if df is not None and not df > 0:
            raise SimlabError(f"df must be positive, or inf for the normal, not {df!r}.")
        return Estimate(
            value=self._shaped(self._solution.coef[:, index]),
            se=self._shaped(self._standard_error(index, method, bandwidth)),
            truth=truth,
            df=df or (bandwidth if method == "EWC" else self.df),
            level=level,
        )

    def _by_term(self, field: str, method: str, options: dict[str, Any]) -> Array:
        each = (self.estimate(term, se=method, **options) for term in range(len(self.names)))
        return np.stack([getattr(estimate, field) for estimate in each], -1)

    def _standard_error(self, index: int, method: str, bandwidth: int) -> Array:
        solution = self._solution
        classical = self._sigma * solution.unit_se[:, index]
        if method == "classical":
            return classical
        scores = standard_errors.Scores(classical, self._weighted_resid, solution.influence(index))
        if method == "NW":
            se = scores.newey_west(bandwidth)
        elif method == "EWC":
            se = scores.equal_weighted_cosine(bandwidth)
        else:
            se = self._white(scores, method)
        # Where no degree of freedom is left the residuals are all zero, and say nothing.
        return se if isinstance(self._df, int) else np.where(self._df > 0, se, np.nan)

    def _white(self, scores: standard_errors.Scores, method: str) -> Array:
        kind, rows, leverage = int(method[2]), self._solution.rows, self._solution.base_leverage
        if kind >= 2 and not self._shape and leverage.max() >= residuals.FULL_LEVERAGE:
            raise SimlabError(
                f"{method} divides by 1 - leverage, and row {leverage.argmax() + 1} (counting "
                "from 1) has leverage 1. Drop the column that singles it out, or use HC1."
            )
        return scores.white(kind, leverage, len(self.names) / np.array(rows, float, ndmin=1))

    @property
    def _rows(self) -> Solution:
        """The solution, for uses that read it row by row."""
        if not self._has_rows:
            raise SimlabError("That needs the residuals. Fit again without residuals=False.")
        return self._solution

    @property
    def _weighted_resid(self) -> Array:
        resid, root = self._rows.resid, self._solution.root_weights
        return resid * root if root.size else resid

    @property
    def _sigma(self) -> Array:
        return np.asarray(self._solution.residual_norm / self._spare_rows() ** 0.5)

    def _spare_rows(self) -> Array | int:
        if not isinstance(self._df, int):
            return np.where(self._df > 0, self._df, np.nan)
        if self._df == 0:
            raise SimlabError(
                f"{len(self.names)} coefficients pass exactly through as many rows, which leaves "
                "nothing to estimate the errors from. Add rows or drop regressors."
            )
        return self._df

    def _index(self, term: int | str) -> int:
        if isinstance(term, str):
            return self.names.index(
                term if term in self.names else choose("term", term, self.names)
            )
        if isinstance(term, Integral) and -len(self.names) <= term < len(self.names):
            return int(term) % len(self.names)
        raise SimlabError(
            f"There is no term {term!r}. Give an index from 0 to {len(self.names) - 1}, "
            f"or one of {', '.join(self.names)}."
        )

    def _shaped(self, values: NDArray[Any]) -> NDArray[Any]:
        """Restore the batch's shape, read-only because later results are computed from these."""
        if len(values) != self._batch:
            values = np.broadcast_to(values, (self._batch, *values.shape[1:]))
        values = values.reshape(self._shape + values.shape[1:])
        values.setflags(write=False)
        return values if values.ndim else values[()]
