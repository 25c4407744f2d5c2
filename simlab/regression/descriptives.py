"""What describes a fit: its coefficients, residuals, goodness of fit and leverage."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from simlab.kernels import residuals
from simlab.kernels.jit import Array
from simlab.regression.effects import Effects
from simlab.regression.problem import Problem
from simlab.regression.solution import Solution

_quiet = np.errstate(divide="ignore", invalid="ignore")  # undefined statistics come out as NaN


class Descriptives:
    """The statistics of a `Fit` that need no choice of standard error."""

    def __init__(self, problem: Problem, solution: Solution, effects: Effects | None) -> None:
        self.names, self.intercept = problem.names, problem.intercept
        self._shape, (self._batch, self.n) = problem.shape, problem.y.shape
        self._solution, self._row_labels = solution, problem.row_labels
        self.effects = effects  # already taken out of the problem's y and x
        if effects:
            self._solution.count_in(effects)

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
        """The diagonal of the hat matrix X(X'WX)⁻¹X'W, (..., n)."""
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
        """The residual standard deviation, √(residual_ss / df)."""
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
        """The classical F against all k slopes being zero: explained_ss / (k·sigma²)."""
        ratio = self._solution.explained_norm / self._solution.sigma
        return self._shaped(ratio * ratio / (len(self.names) - self.intercept))

    @property
    def f_p(self) -> Array:
        """The p-value of `f`."""
        return special.fdtrc(len(self.names) - self.intercept, self.df, self.f)

    @property
    def durbin_watson(self) -> Array:
        """Σ(eₜ - eₜ₋₁)² / Σeₜ², of Durbin and Watson (1950): near 2, or less given streaks."""
        self._solution.spare_rows()
        solution = self._solution.with_rows
        out = np.empty_like(solution.residual_unit)
        resid = self.resid.reshape(self._batch, self.n)
        residuals.durbin_watson(out, solution.residual_unit, resid, solution.weights)
        return self._shaped(out)

    @property
    @_quiet
    def cooks_distance(self) -> Array:
        """How far each row moves the fit, (..., n). NaN for a row of leverage h = 1.

        Cook's (1977) distance is e²h / (p·sigma²·(1 - h)²), for a residual e.
        """
        resid = self._solution.weighted(self.resid.reshape(self._batch, self.n))
        h, standard = self.leverage, self._shaped(resid / self._solution.sigma[:, None])
        own = h - self.effects.leverage if self.effects else h
        distance = standard**2 * own / (len(self.names) * (1 - h) ** 2)
        return np.where(h < residuals.FULL_LEVERAGE, distance, np.nan)

    @property
    def vif(self) -> Array:
        """Each slope's variance inflation factor, (..., k); uncentred without an intercept.

        It is 1 / (1 - R²), with the R² of that regressor on the others (Marquardt 1970).
        """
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

    def _shaped(self, values: NDArray[Any]) -> NDArray[Any]:
        """Restore the batch's shape, read-only because later results are computed from these."""
        if len(values) != self._batch:
            values = np.broadcast_to(values, (self._batch, *values.shape[1:]))
        values = values.reshape(self._shape + values.shape[1:])
        values.setflags(write=False)
        return values if values.ndim else values[()]
