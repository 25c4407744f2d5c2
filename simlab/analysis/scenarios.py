"""The ways in which a stress test redraws the response, on the user's own regressors."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from simlab.analysis.model import Model
from simlab.diagnostics import hat
from simlab.generate.design import Design
from simlab.generate.distributions.base import Clusters
from simlab.generate.distributions.common import Gaussian, Lognormal, StudentT
from simlab.generate.generator import Generator
from simlab.generate.model import LinearModel
from simlab.kernels.jit import Array
from simlab.methods import Dependence, Method

# Estimates of dependence are noisy and biased towards zero, so a test goes at least this far.
LEAST_RHO, LEAST_ICC = 0.3, 0.2
MOST_SKEWNESS = 6.2  # a lognormal's with sigma 1; only the residuals' own can go past it

_NORMAL = Gaussian()
_RESCALE = "Logs of a skewed response or predictor may help."
_DIFFERENCE = "Fitting the changes from one period to the next may help."


class Scenario(NamedTuple):
    """One way to redraw the response.

    Attributes:
        meaning: In words.
        errors: A process, whose variance is 1 on average.
        variance: Each row's relative variance.
        chances: For a response with two values, each row's chance of the higher. It is drawn
            where `errors`, which are then normal, fall in that share of their distribution.
        remedy: What to try if no method survives it.
    """

    meaning: str
    errors: Any = _NORMAL
    variance: Array | float = 1.0
    chances: Array | None = None
    remedy: str = ""

    def design(self, model: Model, term: int, methods: Sequence[Method], level: float) -> Design:
        """Return the scenario as a design that scores `methods` on one of the model's terms."""
        matrix, coef, errors = model.design, model.fit.coef, self.errors
        variance = self.variance / np.mean(self.variance)
        variance = variance * (model.fit.sigma / model.root_weights) ** 2
        if self.chances is not None:
            low, gap = matrix.y.min(), np.ptp(matrix.y)
            # The truth is the line through the chances, which need not lie on one.
            line = model.refit(low + gap * self.chances)
            coef, variance = line.coef, np.ones(line.n)
            cuts, latent = special.ndtri(self.chances) * errors.sd, errors

            def errors(rng: Generator, n: int) -> Any:
                return gap * ((latent(rng, n, model.units) < cuts) - self.chances) + line.resid

        truth = LinearModel(
            [0.0] * (not matrix.intercept) + [*coef], matrix.x, errors, variance=variance
        )
        return Design(
            truth,
            methods=methods,
            terms=None if matrix.intercept else truth.x.names,
            target=term,
            level=level,
            clusters=matrix.groups,
            weights=matrix.weights,
        )


def scenarios(model: Model, term: int, named: Dependence) -> dict[str, Scenario]:
    """Return the scenarios for one coefficient, by name, given the dependence that was named."""
    matrix, fit = model.design, model.fit
    binary = len(np.unique(matrix.y)) == 2
    slope = max(term - fit.intercept, 0)  # for the intercept, the first slope
    x = matrix.x[:, slope] if matrix.names else np.zeros(fit.n)
    name = (matrix.names or ["intercept"])[slope]

    dependent = {}
    if named is not Dependence.NONE:
        dependent["serial"] = _serial(model, binary)
    if named is Dependence.CLUSTER:
        dependent |= _clustered(model, term, x, name, binary)
    if not binary:
        return dict(_shapes(model)) | dict(_variances(model, x, name)) | dependent

    def chances(fitted: Array) -> Array:
        return np.asarray(np.clip((fitted - matrix.y.min()) / np.ptp(matrix.y), 0, 1))

    influence = fit.influence(term)
    without = fit.coef[term] * influence / (influence @ influence) / model.root_weights
    fitted = chances(matrix.y - fit.resid)
    remedy = "Few rows have one of the two outcomes; an exact or a logistic method may help."
    found = {
        "binary": Scenario("each outcome has its fitted chance", chances=fitted, remedy=remedy)
    }
    if term >= fit.intercept:  # a group with no events in the data can then have some
        meaning = f"each outcome has the chance that is fitted without {name}"
        found["no-effect"] = Scenario(
            meaning, chances=chances(matrix.y - fit.resid - without), remedy=remedy
        )
    return found | {
        label: case._replace(meaning=f"the fitted chances, met by {case.meaning}", chances=fitted)
        for label, case in dependent.items()
    }


def _shapes(model: Model) -> Iterator[tuple[str, Scenario]]:
    resid = model.weighted_resid - model.weighted_resid.mean()
    seen = abs(np.mean((resid / (resid.std() or 1)) ** 3))
    # A sample understates skewness, so take twice its own and four standard errors more.
    skewness = max(seen, np.clip(2 * seen + 4 * math.sqrt(6 / len(resid)), 1, MOST_SKEWNESS))
    spread = 2 * math.sinh(math.asinh(skewness / 2) / 3)  # solves skewness = s³ + 3s
    skewed = Lognormal(math.sqrt(math.log1p(spread**2)), sd=1)
    meaning = f"lognormal errors of skewness {skewness:.1f} (the residuals': {seen:.1f})"
    yield "normal", Scenario("independent normal errors of one variance")
    yield "skewed", Scenario(meaning, skewed, remedy=_RESCALE)
    yield "heavy-tailed", Scenario("t errors on 3 degrees of freedom", StudentT(3, sd=1))


def _variances(model: Model, x: Array, name: str) -> Iterator[tuple[str, Scenario]]:
    meaning, variance = "the variance pattern that the residuals suggest", _fitted_variance(model)
    yield "estimated-variance", Scenario(meaning, variance=variance, remedy=_RESCALE)
    if np.ptp(x):
        z = (x - x.mean()) / np.ptp(x)
        z = np.clip(z / z.std(), -3, 3)
        for label, sign, verb in ("rising", 1, "multiplied"), ("falling", -1, "divided"):
            meaning = f"the errors' SD is {verb} by 1.65 for each SD of {name}"
            yield f"{label}-variance", Scenario(meaning, variance=np.exp(sign * z))


def _fitted_variance(model: Model) -> Array:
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
    return np.exp(np.clip(log_variance, -8, 8))


def _latent(correlation: float, binary: bool) -> float:
    """Return the correlation of normals that, cut at their median, give 0s and 1s this one."""
    return math.sin(math.pi / 2 * np.clip(correlation, -1, 1)) if binary else correlation


def _serial(model: Model, binary: bool) -> Scenario:
    n, panel = model.fit.n, model.design.groups is not None
    series = model.units if panel else np.zeros(n)
    order = np.argsort(series, kind="stable")
    resid = model.weighted_resid[order]
    resid, joined = resid / np.linalg.norm(resid), np.diff(series[order]) == 0
    seen = resid[1:] * joined @ resid[:-1]
    if not panel:  # memory that outlasts an AR(1)'s shows in the long-run variance
        total = sum(resid[lag:] @ resid[:-lag] for lag in range(1, math.isqrt(n) + 1))
        seen = max(seen, total / (1 + total)) if total > 0 else seen
    # Fitting a smooth regressor takes correlation away. For the intercept alone this is Kendall's
    # (1 + 3 rho) / n, and for each cluster's own it is close to Nickell's (1 + rho) / T.
    smooth = joined @ hat(model.fit, order[1:], order[:-1])
    seen = _latent(seen + (smooth + (smooth + 2) * seen) / n, binary)
    rho = seen if seen < -LEAST_RHO and not panel else max(seen, LEAST_RHO)
    rho = float(np.clip(rho, -0.97, 0.97))
    return Scenario(
        f"AR(1) errors{' within each cluster' * panel}, with coefficient {rho:.2f} "
        f"(estimated: {min(seen, 1):.2f})",
        Gaussian(rho, panel=panel),
        remedy="" if panel else _DIFFERENCE,
    )


def _clustered(model: Model, term: int, x: Array, name: str, binary: bool) -> dict[str, Scenario]:
    resid, clusters = model.weighted_resid / model.fit.sigma, model.units
    sizes = np.bincount(clusters)
    products = float(np.sum(np.bincount(clusters, resid) ** 2) - resid @ resid)
    seen = _latent(products / max(int(sizes @ (sizes - 1)), 1) / float(np.mean(resid**2)), binary)
    icc = float(np.clip(seen, LEAST_ICC, 0.95))
    meaning = f"errors correlated at {icc:.2f} within each cluster (estimated: {seen:.2f})"
    found = {"clustered": Scenario(meaning, Gaussian(icc=icc))}

    slopes = f"a slope of {name}, which doubles the estimate's variance, for each"
    if errors := _random_slopes(model, term, x, clusters):
        found["cluster-slopes"] = Scenario(f"{slopes} cluster", errors)
    if (second := model.design.second_groups) is not None:
        second = np.unique(second, return_inverse=True)[1]
        share = np.full(len(second), math.sqrt(LEAST_ICC))
        meaning = f"clustered errors, with {LEAST_ICC:.0%} more shared within each second cluster"
        errors = _RandomSlopes(second, share, math.sqrt(1 - LEAST_ICC), Gaussian(icc=icc), clusters)
        found["two-way"] = Scenario(meaning, errors)
        if errors := _random_slopes(model, term, x, second):
            found["second-slopes"] = Scenario(f"{slopes} second cluster", errors)
    if binary:
        return found

    def own_residuals(rng: Generator, n: int) -> Array:
        return np.asarray((2 * rng.bernoulli(len(sizes)) - 1).T[clusters].T * resid)

    variance = np.maximum(np.bincount(clusters, resid**2) / sizes, 1e-6)[clusters]
    return found | {
        "cluster-variances": Scenario(
            "each cluster has its residuals' variance", variance=variance
        ),
        "own-residuals": Scenario("yours, with a random sign for each cluster", own_residuals),
    }


def _random_slopes(model: Model, term: int, x: Array, clusters: Any) -> "_RandomSlopes | None":
    """Return errors that give each cluster a slope of x, unless x is constant within them."""
    within = (x - (np.bincount(clusters, x) / np.bincount(clusters))[clusters]) * model.root_weights
    influence = model.fit.influence(term)
    pull = np.linalg.norm(np.bincount(clusters, influence * within))
    if pull <= 1e-9 * np.abs(influence * x * model.root_weights).sum():
        return None
    loadings = within * np.linalg.norm(influence) / pull
    noise = 1 / math.sqrt(1 + np.mean(loadings**2))
    return _RandomSlopes(clusters, noise * loadings, noise)


@dataclass(frozen=True, eq=False)
class _RandomSlopes:
    """Normal errors, part of which is one draw for each cluster times each row's loading."""

    clusters: Any
    loadings: Array
    noise: float  # the SD of the rest
    rest: Gaussian = _NORMAL
    rest_clusters: Clusters = None

    @property
    def sd(self) -> Array:
        return np.hypot(self.noise, self.loadings)

    def __call__(self, rng: Generator, n: int, clusters: Clusters = None) -> Array:
        slopes = rng.normal(self.clusters.max() + 1).T[self.clusters].T
        return np.asarray(
            slopes * self.loadings + self.noise * self.rest(rng, n, self.rest_clusters)
        )

    def covariance(self, n: int, clusters: Clusters = None) -> Array:
        shared = np.outer(self.loadings, self.loadings) * (self.clusters[:, None] == self.clusters)
        return np.asarray(shared + self.noise**2 * self.rest.covariance(n, self.rest_clusters))
