"""Ordinary and weighted least squares, for one data set or a batch."""

import functools
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from simlab.checks import SimlabError, choose
from simlab.kernels import residuals
from simlab.kernels.jit import Array
from simlab.regression.estimate import Estimate
from simlab.regression.inference import Inference
from simlab.regression.problem import Columns, Problem, read_problem, read_rows
from simlab.regression.solvers import solve
from simlab.regression.standard_errors import Groups
from simlab.regression.variants import variant

_quiet = np.errstate(divide="ignore", invalid="ignore")  # undefined statistics come out as NaN
_ANY_DF: dict[str, Any] = {"df": np.inf}  # for results that need none, since HC2-BM's are costly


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

    A replication that is rank-deficient or holds a non-finite value is NaN throughout, apart from
    what it has from a shared design.
    """

    def __init__(self, problem: Problem) -> None:
        self.names, self.intercept = problem.names, problem.intercept
        self._shape, (self._batch, self.n) = problem.shape, problem.y.shape
        self._solution = solve(problem)
        df = self._solution.rows - len(self.names)
        self._inference = Inference(self._solution, df, not problem.shape, problem.residuals)

    def __repr__(self) -> str:
        if self._shape:
            return f"<Fit of {self.names} in a batch of {self._shape}, {self.failures} failed>"
        return f"<Fit {dict(zip(self.names, self.coef.tolist(), strict=True))}>"

    @property
    def coef(self) -> Array:
        """The coefficients, (..., p), intercept first."""
        return self._shaped(self._solution.coef)

    @functools.cached_property
    def resid(self) -> Array:
        """y less its fitted values, (..., n), not multiplied by any weights."""
        return self._shaped(self._inference.with_rows.resid())

    @functools.cached_property
    def leverage(self) -> Array:
        """The diagonal of the hat matrix, (..., n)."""
        return self._shaped(self._inference.with_rows.leverage())

    @functools.cached_property
    def basis(self) -> Array:
        """Orthonormal columns that span the design times the roots of its weights, (..., n, p)."""
        return self._shaped(self._inference.with_rows.basis())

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
        df = self._inference.df
        return df if isinstance(df, int) else self._shaped(df)

    @property
    def sigma(self) -> Array:
        """The residual standard deviation."""
        return self._shaped(self._inference.sigma)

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
        kept = (self._solution.rows - self.intercept) / self._inference.spare_rows()
        return self._shaped(1 - (1 - self.r2.ravel()) * kept)

    @property
    @_quiet
    def f(self) -> Array:
        """The classical F statistic against every slope being zero."""
        ratio = self._solution.explained_norm / self._inference.sigma
        return self._shaped(ratio * ratio / (len(self.names) - self.intercept))

    @property
    def f_p(self) -> Array:
        """The p-value of `f`."""
        return special.fdtrc(len(self.names) - self.intercept, self.df, self.f)

    @property
    def durbin_watson(self) -> Array:
        """Near 2 for independent residuals, and nearer 0 the more they run in streaks."""
        self._inference.spare_rows()
        out, solution = np.empty(self._batch), self._inference.with_rows
        resid = self.resid.reshape(self._batch, self.n)
        residuals.durbin_watson(out, solution.residual_unit, resid, solution.weights)
        return self._shaped(out)

    @property
    @_quiet
    def cooks_distance(self) -> Array:
        """How far each row moves the fit, (..., n). NaN for a row of leverage 1."""
        resid = self._solution.weighted(self.resid.reshape(self._batch, self.n))
        h, standard = self.leverage, self._shaped(resid / self._inference.sigma[:, None])
        distance = standard**2 * h / (len(self.names) * (1 - h) ** 2)
        return np.where(h < residuals.FULL_LEVERAGE, distance, np.nan)

    @property
    def vif(self) -> Array:
        """Each slope's variance inflation factor, (..., k); uncentred without an intercept."""
        return self._shaped(
            (self._solution.unit_se[:, self.intercept :] * self._column_norms()) ** 2
        )

    @property
    @_quiet
    def standardised_coef(self) -> Array:
        """The slopes in SDs of y per SD of each regressor, (..., k)."""
        solution = self._solution
        y_norm = np.hypot(solution.residual_norm, solution.explained_norm)[:, None]
        return self._shaped(solution.coef[:, self.intercept :] * self._column_norms() / y_norm)

    def _column_norms(self) -> Array:
        """Return the lengths of the centred regressors, which are those of R's columns."""
        inverse = self._solution.inverse[:, self.intercept :, self.intercept :]
        sound = np.isfinite(self._solution.unit_se[:, -1])[:, None, None]
        r = np.linalg.inv(np.where(sound, inverse, np.eye(inverse.shape[-1])))
        return np.asarray(np.hypot.reduce(r, axis=1, initial=0.0))

    def se(self, method: str = "classical", **options: Any) -> Array:
        """Return the standard errors, (..., p). The options are those of `estimate`."""
        return self._estimates(method, **options | _ANY_DF).se

    def t(self, method: str = "classical", **options: Any) -> Array:
        """Return the t statistics, (..., p)."""
        return self._estimates(method, **options | _ANY_DF).t

    def p(self, method: str = "classical", **options: Any) -> Array:
        """Return the two-sided p-values, (..., p)."""
        return self._estimates(method, **options).p

    def interval(self, method: str = "classical", **options: Any) -> Array:
        """Return the confidence intervals at `level`, (..., p, 2)."""
        found = self._estimates(method, **options)
        return np.stack([found.low, found.high], -1)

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
        groups: ArrayLike | None = None,
    ) -> Estimate:
        """Return one coefficient, by its index in `coef` or its name, with its standard error.

        `df` replaces the method's own degrees of freedom; `inf` gives normal critical values.
        """
        return self._estimates(se, self._index(term), truth, level, df, lags, cosines, groups)

    def predict(
        self, x: Columns, truth: ArrayLike | None = None, level: float = 0.95, *, new: bool = False
    ) -> Estimate:
        """Return the fitted mean at each row of `x`, (..., rows), with its classical interval.

        With `new`, the interval is instead for a new observation of weight 1.
        """
        rows = read_rows(x, self.names[self.intercept :])
        if self.intercept:
            rows = np.concatenate([np.ones_like(rows, shape=(*rows.shape[:-1], 1)), rows], -1)
        inverse = self._solution.inverse
        inverse = inverse[0] if len(inverse) == 1 else self._shaped(inverse)
        spread = np.sqrt(np.square(rows @ inverse).sum(-1) + new)
        value = np.einsum("...ij,...j->...i", rows, self.coef)
        df = self.df if np.ndim(self.df) == 0 else self.df[..., None]
        return Estimate(value, np.asarray(self.sigma)[..., None] * spread, truth, df, level)

    def influence(self, term: int | str) -> Array:
        """Return each row's pull on a coefficient, (..., n), which is Σ influence·√weight·y."""
        basis = self._inference.with_rows.basis()
        return self._shaped(self._solution.influence(self._index(term), basis))

    def _estimates(
        self,
        se: str,
        term: int | None = None,
        truth: ArrayLike | None = None,
        level: float = 0.95,
        df: float | None = None,
        lags: int | None = None,
        cosines: int | None = None,
        groups: ArrayLike | None = None,
    ) -> Estimate:
        """Return one term's estimate, or all of them along a last axis."""
        setting: Any
        method, setting = variant(se, self.n, lags, cosines, groups is not None)
        if groups is not None:
            setting = Groups.of(groups, self.n)
        if df is not None and not df > 0:
            raise SimlabError(f"df must be positive, or inf for the normal, not {df!r}.")
        terms = range(len(self.names)) if term is None else range(term, term + 1)
        errors = self._inference.errors(terms, method, setting)
        used = df or self._inference.own_df(terms, method, setting)
        value = self._solution.coef
        if term is not None:
            value, errors = value[:, term], errors[:, 0]
        if isinstance(used, np.ndarray):
            used = self._shaped(used if term is None else used[:, 0])
        causes = {"rank-deficient design": self._solution.rank_deficient}
        return Estimate(self._shaped(value), self._shaped(errors), truth, used, level, causes)

    def _index(self, term: int | str) -> int:
        if isinstance(term, str):
            return self.names.index(choose("term", term, self.names))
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
