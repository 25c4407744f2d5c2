"""Fit a design, speaking of its rows and terms as the user knows them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from simlab.data.model_matrix import ModelMatrix
from simlab.data.table import name_rows
from simlab.diagnostics import Diagnosis, Reliance
from simlab.kernels.jit import Array
from simlab.kernels.residuals import FULL_LEVERAGE
from simlab.methods import Dependence, Method, find
from simlab.regression.estimate import Estimate
from simlab.regression.fit import Fit
from simlab.regression.problem import read_problem


@dataclass(frozen=True)
class Model:
    """A model matrix and its least-squares fit."""

    design: ModelMatrix
    fit: Fit

    @classmethod
    def of(cls, design: ModelMatrix) -> "Model":
        problem = read_problem(design.y, design.x, design.intercept, design.weights)
        names = ("intercept", *design.names) if design.intercept else tuple(design.names)
        return cls(design, Fit(problem._replace(names=names)))

    @cached_property
    def diagnosis(self) -> Diagnosis:
        design = self.design
        timed, lagged = design.periods is not None, design.lagged_response
        return Diagnosis(self.fit, design.y, design.x, design.weights, timed, lagged)

    @property
    def root_weights(self) -> Array:
        return self.diagnosis.root_weights

    @property
    def weighted_resid(self) -> Array:
        return self.diagnosis.weighted_resid

    @cached_property
    def units(self) -> NDArray[np.intp]:
        """Each row's cluster, counted from 0. Without clusters, each row is its own."""
        groups = np.arange(self.fit.n) if self.design.groups is None else self.design.groups
        return np.unique(groups, return_inverse=True)[1]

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

    def why_undefined(self, method: str | Method, term: int | None = None) -> str:
        """Say why a method gives no standard error, to any term or to this one, and what to do.

        Return "" if it gives one.
        """
        method, rows = find(method), self.design.rows
        if method.uses_leverage and (lone := rows[self.fit.leverage >= FULL_LEVERAGE]).size:
            return (
                f"{name_rows(lone).capitalize()} {'has' if lone.size == 1 else 'have'} leverage 1: "
                f"some term fits that row alone. {method.name} divides by 1 - leverage, so it is "
                "undefined. Drop the row or the term."
            )
        if term is None or not method.uses_residuals:
            return ""
        clustered = method.allows is Dependence.CLUSTER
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

    def estimate(self, term: int, method: str | Method, level: float) -> Estimate:
        """Return a coefficient, with a standard error of NaN where there can be none."""
        method = find(method).offered(groups=self.design.groups, times=self.design.periods)
        undefined = Estimate(self.fit.coef[term], np.array(np.nan), level=level)
        if self.fit.df == 0 or self.why_undefined(method):
            return undefined
        found = self.fit.estimate(term, None, method, level)
        vanishes = found.se < 1e-9 * self.fit.se()[term] and not self.no_noise
        return undefined if vanishes or self.why_undefined(method, term) else found

    def explain_undefined(self, method: Method, terms: list[int]) -> list[str]:
        """Say why these terms have no standard error, once for each reason."""
        if self.no_noise or (terms and self.why_undefined(method)):
            return [self.no_noise or self.why_undefined(method)]
        by_reason: dict[str, list[str]] = {}
        for term in terms:
            cancel = "The residuals that it rests on cancel exactly. Use another method."
            reason = self.why_undefined(method, term) or cancel
            by_reason.setdefault(reason, []).append(self.fit.names[term])
        return [
            f"The {method.name} standard error of {', '.join(names[:5])}{', …' * (len(names) > 5)} "
            f"is undefined. {reason}"
            for reason, names in by_reason.items()
        ]
