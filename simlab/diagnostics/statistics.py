"""The test statistics behind the checks. Each takes memory in proportion to its rows."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from simlab.checks import SimlabError
from simlab.diagnostics.span import hat, left_over
from simlab.kernels.jit import Array
from simlab.regression.fit import Fit, ols
from simlab.theory import durbin_watson_cdf


class Test(NamedTuple):
    """Both are NaN where the test does not apply."""

    statistic: float = np.nan
    p: float = np.nan


def reset(fit: Fit, fitted: Array, root_weights: Array) -> Test:
    """Ramsey's (1969) F test of adding the fitted values' squares and cubes."""
    if np.ptp(fitted) <= 1e-12 * np.abs(fitted).max():
        return Test()
    z = fitted - fit.intercept * fitted.mean()  # with an intercept, centring changes only rounding
    z = z / np.abs(z).max()
    squares = z * z * root_weights
    return _f_test(fit, fit.resid * root_weights, [squares, squares * z])


def breusch_godfrey(fit: Fit, resid: Array) -> Test:
    """The F test of adding the previous row's residual, valid with lags of y as predictors."""
    return _f_test(fit, resid, [np.append(0, resid[:-1])])


def _f_test(fit: Fit, resid: Array, columns: list[Array]) -> Test:
    """Test whatever `columns` add to the span of the fit's. Both arguments are weighted."""
    resid, explained, extra = resid / fit.sigma, 0.0, list[Array]()
    for column in columns:
        beyond = left_over(fit, column)
        for earlier in extra:
            beyond -= (earlier @ beyond) * earlier
        if (length := np.linalg.norm(beyond)) > 1e-8 * np.linalg.norm(column):
            extra.append(direction := beyond / length)
            effect = float(direction @ resid)
            explained, resid = explained + effect**2, resid - effect * direction
    added, df = len(extra), fit.df - len(extra)
    if not added or df < 1:
        return Test()
    f = (explained / added) / (max(resid @ resid, 1e-200) / df)
    return Test(float(f), float(special.fdtrc(added, df, f)))


def breusch_pagan(resid: Array, x: Array) -> Test:
    """Koenker's (1981) studentised form: n R² of the squared residuals on the regressors."""
    squares = (resid / np.abs(resid).max()) ** 2
    if not x.shape[1] or np.ptp(squares) < 1e-9:
        return Test()
    try:
        fit = ols(squares, x)
    except SimlabError:  # with no intercept, dummies may hold the constant; then one is spare
        shares = ols(np.ones(len(x)), x, intercept=False).coef * np.linalg.norm(x, axis=0)
        return breusch_pagan(resid, np.delete(x, np.abs(shares).argmax(), 1))
    statistic = len(x) * float(fit.r2)
    return Test(statistic, float(special.chdtrc(x.shape[1], statistic))) if fit.df else Test()


def normality(resid: Array) -> Test:
    """Anderson and Darling's test, with D'Agostino and Stephens's p for a fitted mean and SD."""
    n, z = len(resid), np.sort(resid - resid.mean()) / np.abs(resid).max()
    if n < 8 or not z.any():
        return Test()
    z /= z.std(ddof=1)
    log_tails = special.log_ndtr(z) + special.log_ndtr(-z[::-1])
    statistic = -n - np.arange(1, 2 * n, 2) @ log_tails / n
    a = min(statistic * (1 + 0.75 / n + 2.25 / n**2), 13)
    if a < 0.34:
        curve = (-223.73, 101.14, -13.436) if a < 0.2 else (-59.938, 42.796, -8.318)
        return Test(float(statistic), float(1 - np.exp(np.polyval(curve, a))))
    curve = (-1.38, -4.279, 0.9177) if a < 0.6 else (0.0186, -5.709, 1.2937)
    return Test(float(statistic), float(np.exp(np.polyval(curve, a))))


def durbin_watson(fit: Fit, exact: bool) -> Test:
    """Durbin and Watson's test, two-sided. The exact p-value takes an n × n matrix."""
    statistic = float(fit.durbin_watson)
    if fit.df < 2:
        return Test(statistic)
    if exact:
        absorbed = [fit.effects.basis()] if fit.effects else []
        below = durbin_watson_cdf(np.hstack([fit.basis, *absorbed]), statistic, intercept=False)
    else:
        below = durbin_watson_normal_cdf(fit)
    return Test(statistic, 2 * min(below, 1 - below))


def durbin_watson_normal_cdf(fit: Fit) -> float:
    """Approximate the statistic's null CDF by the normal with its exact mean and variance."""

    def steps(columns: Any) -> Any:
        return columns[1:] - columns[:-1]

    n, h = fit.n, fit.leverage
    near, far = (hat(fit, slice(lag, None), slice(-lag)) for lag in (1, 2))
    # The sums of the squares of an orthonormal basis's first and second differences
    trace = np.sum(h[1:] + h[:-1] - 2 * near)
    bends = 2 * (trace - np.sum(near[1:] + near[:-1] - h[1:-1] - far))
    own = steps(fit.basis)
    squares = np.sum((own.T @ own) ** 2)
    squares += fit.effects.added_squares(fit.basis, steps) if fit.effects else 0
    first, second = 2 * (n - 1) - trace, 2 * (3 * n - 4) - 2 * bends + squares
    mean = first / fit.df
    variance = 2 * (second - first * mean) / (fit.df * (fit.df + 2))
    return float(special.ndtr((fit.durbin_watson - mean) / np.sqrt(variance)))
