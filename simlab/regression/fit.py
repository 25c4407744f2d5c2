"""Ordinary and weighted least squares, for one data set or a batch."""

import functools
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from simlab.checks import SimlabError, choose
from simlab.kernels import residuals
from simlab.kernels.jit import Array
from simlab.methods import Method, find
from simlab.regression.coefficients import Coefficients
from simlab.regression.effects import Effects
from simlab.regression.estimate import Estimate
from simlab.regression.problem import Columns, Problem, read_problem, read_rows, same_rows
from simlab.regression.solvers import solve
from simlab.regression.wald import Wald, read_contrasts, wald

_quiet = np.errstate(divide="ignore", invalid="ignore")  # undefined statistics come out as NaN


def ols(
    y: ArrayLike,
    x: Columns,
    intercept: bool = True,
    weights: ArrayLike | None = None,
    *,
    residuals: bool = True,
    absorb: Any = None,
) -> "Fit":
    """Regress `y`, of shape (..., n), on `x`.

    `x` is an array (..., n, k), a single column (n,), or a list or dict of columns, and it
    broadcasts against `y`. `weights` are inverse variances. No input is modified.
    `residuals=False` is faster, and keeps only what classical inference and R² need.
    `absorb` is a column of labels, or a list of them, whose fixed effects replace the intercept.
    Rows are paired by position, so pandas inputs must share one index. Masked values count as NaN.

    The estimate is (X'WX)⁻¹X'Wy, where X starts with a column of ones if `intercept` is true.

    Returns:
        The `Fit`, with its coefficients, standard errors and residuals.

    Example:
        >>> ols([1, 3, 2, 5, 4], {"dose": [1, 2, 3, 4, 5]}).coef.round(2).tolist()
        [0.6, 0.8]
    """
    problem = read_problem(y, x, intercept and absorb is None, weights, residuals)
    if absorb is None:
        return Fit(problem)
    effects = Effects.of(absorb, problem)
    return Fit(effects.taken_from(problem), effects)


class Fit:
    """A fitted regression. Every result has the batch's shape in front.

    A replication that is rank-deficient or holds a non-finite value is NaN throughout, apart from
    what it has from a shared design.

    `ols` makes one, from the checked `problem` and any absorbed `effects`.

    Example:
        >>> fit = ols([1, 3, 2, 5, 4], {"dose": [1, 2, 3, 4, 5]})
        >>> fit.names, round(float(fit.r2), 2)
        (('intercept', 'dose'), 0.64)
    """

    def __init__(self, problem: Problem, effects: Effects | None = None) -> None:
        self.names, self.intercept = problem.names, problem.intercept
        self._shape, (self._batch, self.n) = problem.shape, problem.y.shape
        self._solution, self._row_labels = solve(problem), problem.row_labels
        self.effects = effects  # already taken out of the problem's y and x
        if effects:
            self._solution.count_in(effects)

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
        return self._shaped(self._solution.with_rows.resid())

    @functools.cached_property
    def leverage(self) -> Array:
        """The diagonal of the hat matrix, (..., n)."""
        return self._shaped(self._solution.with_rows.leverage())

    @functools.cached_property
    def basis(self) -> Array:
        """Orthonormal columns that span the design times the roots of its weights, (..., n, p)."""
        return self._shaped(self._solution.with_rows.basis())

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
        df = self._solution.df
        return df if isinstance(df, int) else self._shaped(df)

    @property
    def sigma(self) -> Array:
        """The residual standard deviation."""
        return self._shaped(self._solution.sigma)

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
        """1 - (1 - R²)(n - 1)/(n - p), with n for n - 1 when there is no intercept."""
        kept = (self._solution.df + len(self.names) - self.intercept) / self._solution.spare_rows()
        return self._shaped(1 - (1 - self.r2.ravel()) * kept)

    @property
    @_quiet
    def f(self) -> Array:
        """The classical F statistic against every slope being zero."""
        ratio = self._solution.explained_norm / self._solution.sigma
        return self._shaped(ratio * ratio / (len(self.names) - self.intercept))

    @property
    def f_p(self) -> Array:
        """The p-value of `f`."""
        return special.fdtrc(len(self.names) - self.intercept, self.df, self.f)

    @property
    def durbin_watson(self) -> Array:
        """Near 2 for independent residuals, and nearer 0 the more they run in streaks."""
        self._solution.spare_rows()
        out, solution = np.empty(self._batch), self._solution.with_rows
        resid = self.resid.reshape(self._batch, self.n)
        residuals.durbin_watson(out, solution.residual_unit, resid, solution.weights)
        return self._shaped(out)

    @property
    @_quiet
    def cooks_distance(self) -> Array:
        """How far each row moves the fit, (..., n). NaN for a row of leverage 1."""
        resid = self._solution.weighted(self.resid.reshape(self._batch, self.n))
        h, standard = self.leverage, self._shaped(resid / self._solution.sigma[:, None])
        own = h - self.effects.leverage if self.effects else h
        distance = standard**2 * own / (len(self.names) * (1 - h) ** 2)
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

    def se(self, method: str | Method = "classical", **options: Any) -> Array:
        """Return the standard errors, (..., p). The arguments are as in `estimate`."""
        return self._shaped(self._standard_errors(self._method(method, options), self._terms()))

    def covariance(self, method: str | Method = "classical", **options: Any) -> Array:
        """Return the coefficients' covariance matrix, (..., p, p), under any standard error."""
        of = self._terms()
        units = of.in_units(np.ones_like(of.values))
        scaled = self._method(method, options).covariance(of)
        return self._shaped(scaled * units[..., None] * units[:, None])

    @_quiet
    def t(self, method: str | Method = "classical", **options: Any) -> Array:
        """Return the t statistics, (..., p)."""
        return self.coef / self.se(method, **options)

    def p(self, method: str | Method = "classical", **options: Any) -> Array:
        """Return the two-sided p-values, (..., p)."""
        return self._estimates(self._method(method, options), self._terms(), None, 0.95).p

    def interval(
        self, method: str | Method = "classical", *, level: float = 0.95, **options: Any
    ) -> Array:
        """Return the confidence intervals at `level`, (..., p, 2)."""
        found = self._estimates(self._method(method, options), self._terms(), None, level)
        return np.stack([found.low, found.high], -1)

    def estimate(
        self,
        term: int | str,
        truth: ArrayLike | None = None,
        se: str | Method = "classical",
        level: float = 0.95,
        df: float | None = None,
        **options: Any,
    ) -> Estimate:
        """Return one coefficient with its standard error, interval and test.

        `term` is its index in `coef`, or its name. `truth` lets `simulate` score it. `se` is one of
        `simlab.methods.METHODS`, and `options` are that method's, such as `lags` or `groups`. `df`
        replaces the method's own degrees of freedom; `inf` gives normal critical values.

        >>> fit = ols([1, 3, 2, 5, 4], {"dose": [1, 2, 3, 4, 5]})
        >>> fit.estimate("dose", se="HC3").se.round(3).item()
        0.415
        """
        method = self._method(se, options if df is None else options | {"df": df})
        index = self._index(term)
        of = Coefficients(self._solution, range(index, index + 1))
        return self._estimates(method, of, truth, level, alone=True)

    def combination(
        self,
        contrasts: ArrayLike,
        truth: ArrayLike | None = None,
        se: str | Method = "classical",
        level: float = 0.95,
        **options: Any,
    ) -> Estimate:
        """Return Σ contrast × coefficient, as `estimate` returns one coefficient.

        `contrasts` is (p,), or (m, p) for m combinations along a last axis.

        >>> fit = ols([1, 3, 2, 5, 4], {"dose": [1, 2, 3, 4, 5]})
        >>> fit.combination([1, 6], se="HC3").value.round(2).item()
        5.4
        """
        method, alone = self._method(se, options), np.ndim(contrasts) == 1
        return self._estimates(method, self._terms(contrasts), truth, level, alone)

    def wald(
        self,
        contrasts: ArrayLike,
        values: ArrayLike = 0.0,
        se: str | Method = "classical",
        **options: Any,
    ) -> Wald:
        """Test that C·coef = `values`, by F = d'(CVC')⁻¹d / m, where d is their difference.

        `contrasts` is C, (m, p), and V is the `covariance` under `se`.

        >>> fit = ols([1, 3, 2, 5, 4], {"dose": [1, 2, 3, 4, 5]})
        >>> fit.wald([[1, 0], [0, 1]], [0, 1]).f.round(3).item()
        0.167
        """
        of = self._terms(contrasts)
        f, df, p = map(self._shaped, wald(of, self._method(se, options), values))
        return Wald(f, (of.values.shape[1], df), p)

    def predict(
        self, x: Columns, truth: ArrayLike | None = None, level: float = 0.95, *, new: bool = False
    ) -> Estimate:
        """Return the fitted mean at each row of `x`, (..., rows), with its classical interval.

        With `new`, the interval is instead for a new observation of weight 1.
        """
        if self.effects:
            raise SimlabError(
                "Absorbed effects are not estimated. To predict, fit them as dummies."
            )
        rows = read_rows(x, self.names[self.intercept :])
        if self.intercept:
            rows = np.concatenate([np.ones_like(rows, shape=(*rows.shape[:-1], 1)), rows], -1)
        inverse = self._solution.inverse
        inverse = inverse[0] if len(inverse) == 1 else self._shaped(inverse)
        spread = np.sqrt(np.square(rows @ inverse).sum(-1) + new)
        value = np.einsum("...ij,...j->...i", rows, self.coef)
        df = self.df if np.ndim(self.df) == 0 else self.df[..., None]
        return Estimate(value, np.asarray(self.sigma)[..., None] * spread, truth, df, level)

    def influence(self, term: int | str | Array) -> Array:
        """Return each row's pull on a term or contrast, (..., n), which is Σ pull·√weight·y."""
        inverse = self._solution.inverse
        row = term @ inverse if isinstance(term, np.ndarray) else inverse[:, self._index(term)]
        return self._shaped((self._solution.with_rows.basis() @ row[..., None])[..., 0])

    def _terms(self, contrasts: ArrayLike | None = None) -> Coefficients:
        p = len(self.names)
        rows = None if contrasts is None else read_contrasts(contrasts, p)
        return Coefficients(self._solution, range(p), rows)

    def _method(self, name: str | Method, options: dict[str, Any]) -> Method:
        if (method := find(name, **options)).refits:
            raise SimlabError(
                f"{method.name} is a fit of its own, not a standard error of this one. "
                "Give ols its weights, or call prais_winsten."
            )
        if self._row_labels is not None:
            same_rows(vars(method), self._row_labels)
        return method.ready(self.n)

    def _standard_errors(self, method: Method, of: Coefficients) -> Array:
        errors = method.standard_errors(of)
        if method.uses_leverage and not self._shape and np.isnan(errors[0, 0]):
            raise SimlabError(
                f"{method.name} divides by 1 - leverage, and row {self.leverage.argmax() + 1} "
                "(counting from 1) has leverage 1. Drop the column that singles it out, or use HC1."
            )
        return errors

    def _estimates(
        self,
        method: Method,
        of: Coefficients,
        truth: ArrayLike | None,
        level: float,
        alone: bool = False,
    ) -> Estimate:
        """Return the estimates along a last axis, or the only one `alone`."""

        def shaped(values: Array) -> Array:
            return self._shaped(values[:, 0] if alone else values)

        errors = shaped(self._standard_errors(method, of))
        df = method.df or method.degrees_of_freedom(of)
        if isinstance(df, np.ndarray):
            df = df.item() if df.size == 1 else shaped(df)
        causes = {"rank-deficient design": self._solution.rank_deficient}
        found = Estimate(shaped(of.values), errors, truth, df, level, causes)
        if method.resamples:
            low, high, p = map(shaped, method.resample(of, level))
            return replace(found, bounds=(low, high), p_value=p)
        return found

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
