"""The trial that a TOML study declares."""

import math
from typing import Any

import numpy as np

from simlab.generate.generator import Generator
from simlab.kernels.jit import Array
from simlab.kernels.memory import empty
from simlab.kernels.response import autoregress
from simlab.regression.estimate import Estimate
from simlab.regression.fit import Fit, ols
from simlab.regression.prais_winsten import prais_winsten
from simlab.study.spec import Errors, Regressors, Spec
from simlab.study.terms import factors


@np.errstate(all="ignore")  # a sample that overflows fails, and is counted
def trial(rng: Generator, spec: Spec) -> dict[str, Estimate]:
    groups = np.arange(spec.n) * (spec.clusters or 1) // spec.n
    errors = _standardised(rng, spec.errors.distribution, spec.errors, groups)
    x = _regressors(rng.fixed if spec.regressors.fixed else rng, spec, groups)
    mean: Any = sum(value * _column(term, x) for term, value in spec.coefficients.items() if value)
    sd: Any = spec.errors.sd
    if gamma := spec.errors.gamma:
        sd *= np.exp(gamma * x[0]) if spec.errors.variance == "x1" else np.abs(mean) ** gamma
    errors *= sd
    y = np.add(errors, mean, out=errors)

    columns = {term: _column(term, x) for term in spec.terms if term != "intercept"}
    intercept, fits, out = "intercept" in spec.terms, dict[str, Fit](), {}
    for name, method in spec.methods.items():
        estimator = method.se if method.se in ("WLS", "Prais-Winsten") else "OLS"
        if estimator not in fits:
            weights = 1 / np.square(sd) if estimator == "WLS" else None
            serial = estimator == "Prais-Winsten"
            fits[estimator] = (
                prais_winsten(y, columns) if serial else ols(y, columns, intercept, weights)
            )
        out[name] = fits[estimator].estimate(
            spec.target,
            spec.coefficients.get(spec.target, 0.0),
            method.se if estimator == "OLS" else "classical",
            spec.fit.level,
            math.inf if method.df == "normal" else method.df,
            lags=method.lags,
            cosines=method.cosines,
            groups=groups if method.se == "cluster" else None,
        )
    return out


def _column(term: str, x: list[Array]) -> Any:
    parts = [x[j] ** power if power > 1 else x[j] for j, power in factors(term)]
    return math.prod(parts[1:], start=parts[0]) if parts else 1.0


def _regressors(rng: Generator, spec: Spec, groups: Any) -> list[Array]:
    process, k = spec.regressors, spec.width
    names = process.distribution * (k // len(process.distribution))
    if not (process.rho or process.correlation or 0 < process.icc < 1):
        if process.icc:
            return [_draw(rng, name, process, groups[-1] + 1)[..., groups] for name in names]
        return [_draw(rng, name, process, spec.n) for name in names]
    z = [_standardised(rng, name, process, groups) for name in names]
    # The symmetric root of an equicorrelation matrix scales their average apart from the rest.
    own = math.sqrt(1 - process.correlation)
    shared = (math.sqrt(1 + (k - 1) * process.correlation) - own) * sum(z) / k
    scales = (_moments(name, process) for name in names)
    return [mean + sd * (own * each + shared) for each, (mean, sd) in zip(z, scales, strict=True)]


def _standardised(rng: Generator, name: str, process: Regressors | Errors, groups: Any) -> Array:
    """Draw with mean 0 and variance 1: an AR(1) series, plus a shock shared within each group."""
    mean, sd = _moments(name, process)

    def shocks(count: int) -> Array:
        values = _draw(rng, name, process, count)
        return values if (mean, sd) == (0, 1) else (values - mean) / sd

    # The variance is right from the first value. Any other shape takes a while to settle.
    settling = math.ceil(-7 / math.log(abs(process.rho))) if process.rho and name != "normal" else 0
    values = shocks(settling + len(groups))
    if process.rho:
        series = empty(*np.atleast_2d(values).shape)
        series[...] = values
        autoregress(series, process.rho)
        values = series.reshape(values.shape)[..., settling:]
    if process.icc:
        values *= math.sqrt(1 - process.icc)
        values += math.sqrt(process.icc) * shocks(groups[-1] + 1).T[groups].T
    return values


def _draw(rng: Generator, name: str, process: Regressors | Errors, count: int) -> Array:
    match name:
        case "lognormal":
            return rng.lognormal(count, sigma=process.sigma)
        case "t":
            return rng.student_t(count, df=process.df)
        case "chi-square":
            return rng.chi_square(count, df=process.df)
        case "bernoulli":
            return rng.bernoulli(count, p=process.p)
        case "uniform":
            return rng.uniform(count)
        case "exponential":
            return rng.exponential(count)
    return rng.normal(count)


def _moments(name: str, process: Regressors | Errors) -> tuple[float, float]:
    """Return a distribution's mean and SD."""
    df, spread = process.df, math.exp(process.sigma**2 / 2)
    return {
        "normal": (0, 1),
        "uniform": (0.5, math.sqrt(1 / 12)),
        "lognormal": (spread, spread * math.sqrt(spread**2 - 1)),
        "exponential": (1, 1),
        "t": (0, math.sqrt(df / (df - 2)) if df > 2 else math.inf),
        "chi-square": (df, math.sqrt(2 * df)),
        "bernoulli": (process.p, math.sqrt(process.p * (1 - process.p))),
    }[name]
