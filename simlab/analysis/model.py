"""Fit a design, speaking of its rows and terms as the user knows them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from simlab.checks import SimlabError
from simlab.data.model_matrix import ModelMatrix
from simlab.data.table import name_rows
from simlab.diagnostics import Diagnosis, Reliance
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
    def diagnosis(self) -> Diagnosis:
        return Diagnosis(self.fit, self.design.y, self.design.x, self.design.weights)

    @property
    def root_weights(self) -> Array:
        return self.diagnosis.root_weights

    @property
    def weighted_resid(self) -> Array:
        return self.diagnosis.weighted_resid

    @cached_property
    def _on_rows(self) -> Reliance:
        return Reliance(self.fit)

    @cached_property
    def _on_clusters(self) -> Reliance:
        return Reliance(self.fit, self.design.groups)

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

    def obstacle(self, method: str, term: int | None = None) -> str:
        """Why a method gives a term no standard error, and what to do; or "" if it gives one."""
        rows = self.design.rows
        lone = rows[self.fit.leverage >= FULL_LEVERAGE]
        if method in ("HC2", "HC3", "HC4", "HC2-BM") and lone.size:
            return (
                f"{name_rows(lone).capitalize()} {'has' if lone.size == 1 else 'have'} leverage 1: "
                f"some term fits that row alone. {method} divides by 1 - leverage, so it is "
                "undefined. Drop the row or the term."
            )
        if method == "classical" or term is None:
            return ""
        clustered = method in ("cluster", "wild") and self.design.groups is not None
        essential = (self._on_clusters if clustered else self._on_rows).essential(term)
        if not essential:
            return ""
        row = rows[essential[0][0]]
        if not clustered:
            return (
                f"It rests on a single row ({row}), which the fit passes through, so the residuals "
                "show nothing of that row's error. Add rows like it, or use the classical standard "
                "error, which takes all rows to be equally noisy."
            )
        if len(essential) > 1 or (self.fit.intercept and term == 0):
            return (
                "Clusters have terms of their own, which the fit matches exactly, so the residuals "
                "show nothing of their errors. Treat such terms as controls, and do not test them."
            )
        return (
            f"It rests on a single cluster (the one with row {row}), as when only one is treated "
            "or untreated, so the residuals cannot tell an effect from that cluster's own luck. "
            "Add more such clusters, or rank the estimate among placebo estimates that treat each "
            "other cluster in turn."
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
        return undefined if vanishes or self.obstacle(method, term) else found

    def vanishing(self, method: str, terms: list[str]) -> str:
        """Say why these terms have no standard error, or "" if something else says so."""
        if self.no_noise or self.obstacle(method):
            return ""
        by_reason: dict[str, list[str]] = {}
        for name in terms:
            reason = self.obstacle(method, self.fit.names.index(name)) or (
                "The residuals that it rests on cancel exactly. Use another method."
            )
            by_reason.setdefault(reason, []).append(name)
        return " ".join(
            f"The {method} standard error of {', '.join(names[:5])}{', …' * (len(names) > 5)} is "
            f"undefined. {reason}"
            for reason, names in by_reason.items()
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
