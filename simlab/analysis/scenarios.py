"""The ways in which a stress test breaks the errors. All have an average variance of 1."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simlab.analysis.model import Model
from simlab.generate.generator import Generator
from simlab.generate.processes import ar1
from simlab.kernels.jit import Array

# Estimates of dependence are noisy and biased towards zero, so a test goes at least this far.
LEAST_RHO, LEAST_SHARED = 0.3, 0.2


class Scenario(NamedTuple):
    meaning: str
    draw: Callable[[Generator], Array]
    covariance: Callable[[], Array] | None = None  # known only for normal errors


def scenarios(model: Model, term: int, serial: bool) -> dict[str, Scenario]:
    n = model.fit.n
    found = {
        "normal": _unequal("independent normal errors of one variance", np.zeros(n)),
        "skewed": Scenario(
            "lognormal errors, of skewness 6.2",
            lambda rng: (rng.lognormal(n) - math.exp(0.5)) / math.sqrt(math.e * (math.e - 1)),
        ),
        "heavy-tailed": Scenario(
            "t errors on 3 degrees of freedom", lambda rng: rng.student_t(n, df=3) / math.sqrt(3)
        ),
        "estimated-variance": _unequal(
            "the variance pattern that the residuals suggest", _log_sd(model)
        ),
    }
    slope = max(term - model.fit.intercept, 0)  # for the intercept, the first slope
    if model.design.names and np.ptp(x := model.design.x[:, slope]):
        name = model.design.names[slope]
        z = (x - x.mean()) / np.ptp(x)
        z = np.clip(z / z.std(), -3, 3)
        for label, sign, verb in ("rising", 1, "multiplied"), ("falling", -1, "divided"):
            found[f"{label}-variance"] = _unequal(
                f"the errors' SD is {verb} by 1.65 for each SD of {name}", sign * z / 2
            )
    if serial:
        found["serial"] = _serial(model)
    if model.design.groups is not None:
        found["clustered"] = _clustered(model)
    return found


def _unequal(meaning: str, log_sd: Array) -> Scenario:
    sd = np.exp(log_sd - log_sd.max())
    sd /= np.sqrt(np.mean(sd**2))
    return Scenario(meaning, lambda rng: rng.normal(len(sd), sd=sd), lambda: sd**2)


def _log_sd(model: Model) -> Array:
    """Fit log variance as linear in the regressors, by gamma regression of squared residuals."""
    fit = model.fit
    spare = np.maximum(1 - fit.leverage, 1e-10)
    squares = np.where(spare > 1e-9, (model.weighted_resid / fit.sigma) ** 2 / spare, 1.0)
    columns = np.column_stack([np.ones(fit.n), fit.basis / model.root_weights[:, None]])
    columns /= np.linalg.norm(columns, axis=0)
    # These are close to orthogonal, and an SVD would hold several more copies of them.
    inverse = np.linalg.pinv(columns.T @ columns, rcond=1e-12, hermitian=True)
    log_variance = np.zeros(fit.n)
    for _ in range(60):  # Fisher scoring, with steps short enough never to overshoot far
        step = columns @ (inverse @ (columns.T @ (squares * np.exp(-log_variance) - 1)))
        log_variance += step / max(1.5, np.abs(step).max())
    return np.asarray(np.clip(log_variance, -8, 8) / 2)


def _serial(model: Model) -> Scenario:
    resid, n, groups = model.weighted_resid / model.fit.sigma, model.fit.n, model.design.groups
    begins = np.diff(np.zeros(n) if groups is None else groups, prepend=-1) != 0
    # The row at which each row's series starts
    first = np.maximum.accumulate(np.where(begins, np.arange(n), 0))
    seen = resid[1:] * ~begins[1:] @ resid[:-1] / (resid @ resid)
    seen += (1 + 3 * seen) / n  # the usual correction for its bias
    rho = float(np.clip(seen if abs(seen) > LEAST_RHO else LEAST_RHO, -0.97, 0.97))

    def draw(rng: Generator) -> Array:
        errors = ar1(rng, n, rho=rho)
        if begins[1:].any():  # swap each series' first value for a fresh one, and let that fade
            errors += (rng.normal(n) - errors)[:, first] * rho ** (np.arange(n) - first)
        return errors

    def covariance() -> Array:
        apart = abs(np.subtract.outer(np.arange(n), np.arange(n)))
        return np.where(first[:, None] == first, rho**apart, 0.0)

    return Scenario(
        f"AR(1) errors with coefficient {rho:.2f} (estimated: {seen:.2f})", draw, covariance
    )


def _clustered(model: Model) -> Scenario:
    resid, n = model.weighted_resid / model.fit.sigma, model.fit.n
    _, codes, sizes = np.unique(
        np.asarray(model.design.groups), return_inverse=True, return_counts=True
    )
    pairs = max(int(sizes @ (sizes - 1)), 1)
    seen = (np.sum(np.bincount(codes, resid) ** 2) - resid @ resid) / pairs / np.mean(resid**2)
    share = float(np.clip(seen, LEAST_SHARED, 0.95))

    def draw(rng: Generator) -> Array:
        shocks = rng.normal(len(sizes), sd=math.sqrt(share))
        return rng.normal(n, mean=shocks.T[codes].T, sd=math.sqrt(1 - share))

    return Scenario(
        f"errors correlated at {share:.2f} within each group (estimated: {seen:.2f})",
        draw,
        lambda: share * (codes[:, None] == codes) + (1 - share) * np.eye(n),
    )
