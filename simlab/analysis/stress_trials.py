"""The replications of a stress test, and their exact coverage."""

import functools
from typing import Any

import numpy as np

from simlab.analysis.model import Model
from simlab.analysis.scenarios import Scenario
from simlab.generate.generator import Generator
from simlab.kernels.jit import Array
from simlab.regression.estimate import Estimate
from simlab.regression.fit import ols
from simlab.theory import exact_coverage

WILD, WILD_DRAWS = "wild", 399


class Trials:
    """Responses simulated from the fitted model, and the intervals that each method gives them."""

    def __init__(
        self,
        model: Model,
        term: int,
        level: float,
        lags: int | None,
        methods: list[str],
        cases: dict[str, Scenario],
    ) -> None:
        self.model, self.term, self.level, self.cases = model, term, level, cases
        self.options = {method: model.options(method, lags) for method in methods}
        self.root = model.root_weights
        self.truth = model.fit.coef[term]

    def _respond(self, rng: Generator, scenario: str) -> Array:
        errors = self.cases[scenario].draw(rng)
        errors *= self.model.fit.sigma / self.root
        return np.add(errors, self.model.design.y - self.model.fit.resid, out=errors)

    def analytic(self, rng: Generator, scenario: str) -> dict[str, Estimate]:
        design = self.model.design
        fit = ols(self._respond(rng, scenario), design.x, design.intercept, design.weights)
        return {
            it: fit.estimate(self.term, self.truth, it, self.level, **given)
            for it, given in self.options.items()
        }

    def bootstrap(self, rng: Generator, scenario: str) -> dict[tuple[str, str], Any]:
        found = self.wild_estimate(self._respond(rng, scenario), rng)
        return {(WILD, "coverage"): found.covers, (WILD, "width"): found.high - found.low}

    def wild_estimate(self, y: Array, rng: Generator) -> Estimate:
        design = self.model.design
        fit = ols(y, design.x, design.intercept, design.weights)
        return fit.estimate(self.term, self.truth, WILD, self.level, groups=design.groups, rng=rng)

    def exact(self, scenario: str) -> dict[tuple[str, str], float]:
        if (covariance := self.cases[scenario].covariance) is None:
            return {}
        design, n = self.model.design, self.model.fit.n
        # Neither centring, for a slope, nor scaling alters coverage; both spare it rounding.
        x = design.x - design.x.mean(axis=0) if design.intercept and self.term else design.x
        if design.intercept:
            x = np.column_stack([np.ones(n), x])
        x = x * self.root[:, None]
        x /= np.linalg.norm(x, axis=0)
        coverage = functools.partial(
            exact_coverage, x, covariance(), self.term, level=self.level, intercept=False
        )
        return {(it, "coverage"): coverage(it, **given) for it, given in self.options.items()}
