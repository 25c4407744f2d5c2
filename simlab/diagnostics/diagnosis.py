"""The six checks of a fit, and when each raises a flag."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from simlab.checks import SimlabError
from simlab.diagnostics import statistics
from simlab.diagnostics.order import sorted_by_response
from simlab.diagnostics.statistics import Test
from simlab.kernels.jit import Array
from simlab.kernels.residuals import FULL_LEVERAGE
from simlab.regression.fit import Fit, ols

# Five checks share a one-in-ten chance of flagging flawless data. A lone outlier adds little.
ALPHA, RARE = 0.02, 0.002
HIGH_LEVERAGE = 0.5  # Huber (1981): above this, a row counts for more than all others together
APART = 2.5  # how many times further out than the next row it must also be
HIGH_COOK = 1.0  # Cook and Weisberg (1982)
_LEAST_DF = 8  # with fewer, a test that finds nothing says nothing


class Check(NamedTuple):
    """The result of one check.

    Attributes:
        statistic: The test's statistic, or the largest of the rows' values. NaN if undefined.
        p: How often flawless data would give one as extreme. NaN if the check does not apply.
        flagged: Whether it calls for a look.
        rows: The indexes of the rows to blame, if any, with the worst first. A test that
            would be flagged but for the influential rows has those.
    """

    statistic: float
    p: float
    flagged: bool
    rows: NDArray[np.intp] = np.empty(0, np.intp)


@dataclass(frozen=True)
class Diagnosis:
    """The checks of one fit, each computed when it is first asked for.

    Attributes:
        fit: The fit of `y` on `x`, with some residual variation left.
        y: The response, (n,).
        x: The regressors without the intercept, (n, k).
        weights: The fit's inverse variances, if any. The checks use the weighted residuals.
        timed: Whether the rows are known to be in time order, however y runs.
        lagged: Whether a regressor is a lag of y, which biases Durbin-Watson towards 2.
        exact_rows: The most rows for which the Durbin-Watson p-value is exact, which is slow.

    Example:
        >>> from simlab import dataset, ols
        >>> quartet = dataset("anscombe")
        >>> y, x = quartet["y2"], quartet["x2"][:, None]
        >>> Diagnosis(ols(y, x), y, x).straightness.flagged
        True
    """

    fit: Fit
    y: Array
    x: Array
    weights: Array | None = None
    timed: bool = False
    lagged: bool = False
    exact_rows: int = 1000

    @property
    def checks(self) -> dict[str, Check]:
        """Every check, by name."""
        return {
            "straightness": self.straightness,
            "equal variance": self.equal_variance,
            "independence": self.independence,
            "normality": self.normality,
            "leverage": self.leverage,
            "influence": self.influence,
        }

    @cached_property
    def fitted(self) -> Array:
        return self.y - self.fit.resid

    @cached_property
    def root_weights(self) -> Array:
        return np.ones(self.fit.n) if self.weights is None else np.sqrt(self.weights)

    @cached_property
    def weighted_resid(self) -> Array:
        return self.fit.resid * self.root_weights

    @cached_property
    def standardised_resid(self) -> Array:
        """Each residual over its own estimated SD, and 0 for a row of leverage 1."""
        spare = np.where(self.fit.leverage < FULL_LEVERAGE, 1 - self.fit.leverage, np.inf)
        return np.asarray(self.weighted_resid / self.fit.sigma / np.sqrt(spare))

    @cached_property
    def hat_values(self) -> Array:
        """The leverage of the regressors, without that of any absorbed effects."""
        effects = self.fit.effects
        return np.maximum(self.fit.leverage - effects.leverage, 0) if effects else self.fit.leverage

    @cached_property
    def cooks_distance(self) -> Array:
        """Infinite for a row of leverage 1, without which there would be no fit."""
        return np.nan_to_num(self.fit.cooks_distance, nan=np.inf)

    @cached_property
    def sorted_by_response(self) -> bool:
        return not self.timed and sorted_by_response(self.y, self.fitted)

    @cached_property
    def straightness(self) -> Check:
        return self._beyond_influence(_straightness)

    @cached_property
    def equal_variance(self) -> Check:
        return self._beyond_influence(_equal_variance)

    @cached_property
    def independence(self) -> Check:
        return self._beyond_influence(_independence)

    @cached_property
    def normality(self) -> Check:
        return self._beyond_influence(_normality)

    @cached_property
    def leverage(self) -> Check:
        """Few rows or skewed predictors make high leverage usual, so a row must stand apart too."""
        h, basis = self.hat_values, self.fit.basis
        top, rows = h.argmax(), np.flatnonzero(h >= FULL_LEVERAGE)
        if not len(rows) and h[top] > HIGH_LEVERAGE:
            # The largest leverage once that row is gone. h / (1 - h) is a squared distance.
            second = np.delete(h + (basis @ basis[top]) ** 2 / (1 - h[top]), top).max()
            if h[top] * (1 - second) > APART**2 * second * (1 - h[top]):
                rows = np.array([top])
        return Check(float(h[top]), np.nan, len(rows) > 0, rows)

    @cached_property
    def influence(self) -> Check:
        """In small samples some row often passes 1 by chance, so it must be unusual as well."""
        cook, h = self.cooks_distance, np.minimum(self.fit.leverage, FULL_LEVERAGE)
        rows = _largest_first(cook, cook > HIGH_COOK)
        if not len(rows):
            return Check(float(cook.max()), np.nan, False)
        # Bonferroni's bound on the chance that any row of this design would get as far
        squares = cook.max() * len(self.fit.names) * (1 - h) / np.maximum(self.hat_values, 1e-200)
        p = min(1.0, float(_tail(squares, self.fit.df).sum()))
        flagged = p < ALPHA or bool(np.isin(rows, self.leverage.rows).any())
        return Check(float(cook.max()), p, flagged, rows)

    def without(self, rows: NDArray[np.intp]) -> "Diagnosis":
        """Return the diagnosis of the same model, fitted without the rows at these indexes."""
        y, x = np.delete(self.y, rows), np.delete(self.x, rows, axis=0)
        weights = None if self.weights is None else np.delete(self.weights, rows)
        absorb = self.fit.effects and [np.delete(codes, rows) for codes in self.fit.effects.factors]
        fit = ols(y, x, self.fit.intercept, weights, absorb=absorb)
        return replace(self, fit=fit, y=y, x=x, weights=weights, exact_rows=0)

    def _beyond_influence(self, test: Callable[["Diagnosis"], Check]) -> Check:
        """One wild row can look like a curve or a fan, so a flag must outlast its removal."""
        check, wild = test(self), self.influence
        if check.flagged and wild.flagged and self.fit.df >= len(wild.rows) + _LEAST_DF:
            with suppress(SimlabError):  # the rest may have no fit
                rest = self.without(wild.rows)
                if rest.fit.sigma < 1e-9 * self.fit.sigma or not test(rest).flagged:
                    return check._replace(flagged=False, rows=wild.rows)
        return check


def _straightness(of: Diagnosis) -> Check:
    return _judged(statistics.reset(of.fit, of.fitted, of.root_weights))


def _equal_variance(of: Diagnosis) -> Check:
    return _judged(statistics.breusch_pagan(of.weighted_resid, of.x))


def _independence(of: Diagnosis) -> Check:
    if of.lagged:
        return _judged(statistics.breusch_godfrey(of.fit, of.weighted_resid))
    if of.sorted_by_response:
        return _judged(Test(float(of.fit.durbin_watson)))
    return _judged(statistics.durbin_watson(of.fit, of.fit.n <= of.exact_rows))


def _normality(of: Diagnosis) -> Check:
    """Anderson-Darling judges the shape, and can miss a lone outlier, so those are added."""
    shape, squares = _judged(statistics.normality(of.weighted_resid)), of.standardised_resid**2
    df = of.fit.df
    critical = df * special.betainccinv(0.5, (df - 1) / 2, RARE / of.fit.n)  # the inverse of _tail
    outliers = _largest_first(squares, squares > np.fmax(critical, 4))
    return shape._replace(flagged=shape.flagged or len(outliers) > 0, rows=outliers)


def _judged(test: Test) -> Check:
    return Check(*test, flagged=bool(test.p < ALPHA))


def _tail(squares: Array, df: int) -> Array:
    """Return the chance that a squared standardised residual exceeds each of these."""
    if df < 2:  # each is then 1, whatever the errors
        return np.ones_like(squares)
    return np.asarray(special.betaincc(0.5, (df - 1) / 2, np.minimum(squares / df, 1)))


def _largest_first(values: Array, chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
    rows = np.flatnonzero(chosen)
    return rows[np.argsort(-values[rows], kind="stable")]
