"""Fit a design, speaking of its rows and terms as the user knows them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from simlab.checks import SimlabError
from simlab.data.model_matrix import ModelMatrix
from simlab.data.table import name_rows
from simlab.kernels.jit import Array
from simlab.kernels.residuals import FULL_LEVERAGE
from simlab.regression.estimate import Estimate
from simlab.regression.fit import Fit
from simlab.regression.problem import read_problem
from simlab.regression.variants import variant


@dataclass(frozen=True)
class Model:
    design: ModelMatrix
    fit: Fit

    @classmethod
    def of(cls, design: ModelMatrix) -> "Model":
        problem = read_problem(design.y, design.x, design.intercept, design.weights)
        names = ("intercept", *design.names) if design.intercept else tuple(design.names)
        return cls(design, Fit(problem._replace(names=names)))

    @cached_property
    def root_weights(self) -> Array:
        return np.ones(self.fit.n) if self.design.weights is None else np.sqrt(self.design.weights)

    @cached_property
    def weighted_resid(self) -> Array:
        return self.fit.resid * self.root_weights

    @cached_property
    def no_noise(self) -> str:
        """Why the residuals say nothing about the errors, or "" if they do."""
        if self.fit.df == 0:
            return (
                f"{self.fit.n} rows are fitted exactly by as many coefficients, so no degree of "
                "freedom is left for standard errors, p-values or checks. Add rows or drop terms."
            )
        # Rounding is in proportion to the terms, which may be far larger than their sum.
        x, slopes = self.design.x, self.fit.coef[self.fit.intercept :]
        terms = np.maximum(x.max(axis=0), -x.min(axis=0)) @ np.abs(slopes)
        if np.abs(self.fit.resid).max() <= 1e-14 * max(terms, np.abs(self.design.y).max()):
            return (
                "The model fits every row exactly, so there is no error to test against or to "
                "check. See whether the response was computed from the predictors."
            )
        return ""

    def obstacle(self, method: str) -> str:
        """Why a standard error is undefined on this design, or "" if it is defined."""
        if method not in ("HC2", "HC3", "HC4", "HC2-BM"):
            return ""
        if not (lone := self.design.rows[self.fit.leverage >= FULL_LEVERAGE]).size:
            return ""
        return (
            f"{name_rows(lone).capitalize()} {'has' if lone.size == 1 else 'have'} leverage 1: "
            "some term fits that row alone. HC2, HC3 and HC4 divide by 1 - leverage, so they are "
            "undefined. Drop the row or the term."
        )

    def options(self, method: str, lags: int | None) -> dict[str, Any]:
        """Return a method's settings, as keywords for `Fit.estimate`."""
        if method == "cluster" and self.design.groups is None:
            raise SimlabError(
                "Cluster standard errors need --cluster, the column that names the groups."
            )
        if method == "cluster":
            return {"groups": self.design.groups}
        if method == "NW":
            return {"lags": variant(method, self.fit.n, lags)[1]}
        return {"cosines": variant(method, self.fit.n)[1]} if method == "EWC" else {}

    def estimate(self, term: int, method: str, level: float, lags: int | None = None) -> Estimate:
        """Return a coefficient, with a standard error of NaN where there can be none."""
        undefined = Estimate(self.fit.coef[term], np.array(np.nan), level=level)
        if self.fit.df == 0 or self.obstacle(method):
            return undefined
        found = self.fit.estimate(term, None, method, level, **self.options(method, lags))
        vanishes = found.se < 1e-9 * self.fit.se()[term] and not self.no_noise
        return undefined if vanishes else found

    def vanishing(self, method: str, terms: list[str]) -> str:
        """Say why these terms have no standard error, or "" if something else says so."""
        if not terms or self.no_noise or self.obstacle(method):
            return ""
        return (
            f"The {method} standard error of {', '.join(terms[:5])}{', …' * (len(terms) > 5)} is "
            "undefined: the residuals that it rests on cancel exactly, as when a term picks out a "
            "single cluster or row. Drop the term, or use another method."
        )

    def full_name(self, method: str, lags: int | None) -> str:
        """Name a method with its settings."""
        match self.options(method, lags):
            case {"lags": used}:
                return (
                    f"Newey-West ({used} lags, Bartlett weights, no prewhitening or "
                    "small-sample factor)"
                )
            case {"cosines": used}:
                return f"EWC ({used} cosines, and t on as many degrees of freedom)"
            case {"groups": groups}:
                return f"cluster (CR1, {len(np.unique(groups))} groups, and t on one fewer)"
        return (
            "HC2-BM (HC2 with Bell-McCaffrey degrees of freedom)" if method == "HC2-BM" else method
        )
