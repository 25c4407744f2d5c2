"""Ordinary and weighted least squares, for one data set or a batch, and inference from it."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simlab.checks import SimlabError, choose
from simlab.kernels.jit import Array
from simlab.methods import Method, find
from simlab.regression.coefficients import Coefficients
from simlab.regression.descriptives import Descriptives
from simlab.regression.effects import Effects
from simlab.regression.estimate import Estimate
from simlab.regression.problem import Columns, Problem, read_problem, read_rows, same_rows
from simlab.regression.solvers import solve
from simlab.regression.wald import Wald, read_contrasts, wald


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


class Fit(Descriptives):
    """A fitted regression. Every result has the batch's shape in front.

    A replication that is rank-deficient or holds a non-finite value is NaN throughout, apart from
    what it has from a shared design.

    `ols` makes one, from the checked `problem` and any absorbed `effects`. Its methods draw
    inferences, and its attributes, such as `coef`, `resid` and `r2`, are those of `Descriptives`.

    Example:
        >>> fit = ols([1, 3, 2, 5, 4], {"dose": [1, 2, 3, 4, 5]})
        >>> fit.names, round(float(fit.r2), 2)
        (('intercept', 'dose'), 0.64)
    """

    def __init__(self, problem: Problem, effects: Effects | None = None) -> None:
        super().__init__(problem, solve(problem), effects)

    def __repr__(self) -> str:
        if self._shape:
            return f"<Fit of {self.names} in a batch of {self._shape}, {self.failures} failed>"
        return f"<Fit {dict(zip(self.names, self.coef.tolist(), strict=True))}>"

    def se(self, method: str | Method = "classical", **options: Any) -> Array:
        """Return the standard errors, (..., p). The arguments are as in `estimate`."""
        return self._shaped(self._standard_errors(self._method(method, options), self._terms()))

    def covariance(self, method: str | Method = "classical", **options: Any) -> Array:
        """Return the coefficients' covariance matrix, (..., p, p), under any standard error."""
        of = self._terms()
        units = of.in_units(np.ones_like(of.values))
        scaled = self._method(method, options).covariance(of)
        return self._shaped(scaled * units[..., None] * units[:, None])

    @np.errstate(divide="ignore", invalid="ignore")  # 0/0 comes out as NaN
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
        return Estimate(value, np.expand_dims(self.sigma, -1) * spread, truth, df, level)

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
        if not isinstance(df, int | float):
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
