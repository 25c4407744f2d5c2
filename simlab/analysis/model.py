"""Fit a design, speaking of its rows and terms as the user knows them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlab.data.model_matrix import ModelMatrix
from simlab.data.table import name_rows
from simlab.diagnostics import Diagnosis, Reliance
from simlab.kernels.jit import Array
from simlab.kernels.residuals import FULL_LEVERAGE
from simlab.methods import Dependence, Method, find
from simlab.methods.cluster import Groups
from simlab.regression.effects import Effects
from simlab.regression.estimate import Estimate
from simlab.regression.fit import Fit
from simlab.regression.problem import UNWEIGHTED, Problem, read_problem
from simlab.regression.wald import Wald


@dataclass(frozen=True)
class Model:
    """A model matrix and its least-squares fit."""

    design: ModelMatrix
    fit: Fit
    problem: Problem  # with any absorbed effects taken out

    @classmethod
    def of(cls, design: ModelMatrix) -> "Model":
        """Fit a model matrix."""
        effects = Effects([*design.absorbed.values()], design.weights) if design.absorbed else None
        design = design.beyond_effects(effects.within) if effects else design
        design.check_rows()
        problem = read_problem(design.y, design.x, design.intercept, design.weights)
        names = ("intercept", *design.names) if design.intercept else tuple(design.names)
        problem = problem._replace(names=names, factors={})
        problem = effects.taken_from(problem) if effects else problem
        return cls(design, Fit(problem, effects), problem)

    def refit(self, y: Array) -> Fit:
        """Fit other responses, (n,) or (batch, n), with all that is known of the design."""
        effects = self.fit.effects
        rows = np.atleast_2d(effects.within(y.T).T if effects else y)
        return Fit(self.problem._replace(y=rows, shape=y.shape[:-1]), effects)

    @cached_property
    def diagnosis(self) -> Diagnosis:
        design, y, x = self.design, self.problem.y[0], self.problem.x[0]
        timed, lagged = design.periods is not None, design.lagged_response
        return Diagnosis(self.fit, y, x, design.weights, timed, lagged)

    @cached_property
    def _clusterings(self) -> dict[str, Groups]:
        given = {"groups": self.design.groups, "second_groups": self.design.second_groups}
        return {key: Groups.of(each, self.fit.n) for key, each in given.items() if each is not None}

    def prepared(self, method: str | Method) -> Method:
        """Return a method with the clusters and times that it takes."""
        method = find(method).offered(**self._clusterings, times=self.design.periods)
        if method.allows is Dependence.CLUSTER:
            for groups in self._clusterings.values():
                groups.clusters(UNWEIGHTED)  # which refuses just one
        return method

    def reported(self, method: str | Method) -> Method:
        """Return it `prepared`, and with draws enough for a result that will be quoted."""
        units = self._clusterings.get("groups")
        few = (len(units.starts) if units else self.fit.n) <= 1000
        return self.prepared(method).offered(draws=9999 if few else 999)

    def describe(self, method: Method) -> str:
        """Say what a method computes on these data."""
        counts = [f"{len(groups.starts):,}" for groups in self._clusterings.values()]
        words = method.describe(self.fit.n)
        if method.allows is not Dependence.CLUSTER:
            return words
        ways = " in two ways; t has the lesser degrees of freedom" * (len(counts) > 1)
        return f"{words} There are {' and '.join(counts)} clusters{ways}."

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
    def _on_clusters(self) -> list[Reliance]:
        return [Reliance(self.fit, groups.codes) for groups in self._clusterings.values()]

    @cached_property
    def _too_many_effects(self) -> str:
        if not self.fit.effects:
            return ""
        ways = [groups.codes for groups in self._clusterings.values()] or [self.units]
        return max(map(self.fit.effects.too_many, ways))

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

    def why_undefined(self, method: str | Method, term: int | Array | None = None) -> str:
        """Say why a method gives no standard error, at all or to this term or contrast.

        Return "" if it gives one.
        """
        method, rows = find(method), self.design.rows
        if method.uses_leverage and (lone := rows[self.fit.leverage >= FULL_LEVERAGE]).size:
            return (
                f"{name_rows(lone).capitalize()} {'has' if lone.size == 1 else 'have'} leverage 1: "
                f"some term fits that row alone. {method.name} divides by 1 - leverage, so it is "
                "undefined. Drop the row or the term."
            )
        if method.uses_hat_matrix and self._too_many_effects:
            return self._too_many_effects
        if term is None or not method.uses_residuals:
            return ""
        clustered = method.allows is Dependence.CLUSTER
        contrast = self._contrast(term)
        reliances = self._on_clusters if clustered else [self._on_rows]
        essential = [members for way in reliances for members in way.essential(contrast)]
        if not essential:
            return ""
        row = rows[essential[0][0]]
        if not clustered:
            return (
                f"It rests on a single row ({row}), which the fit passes through, so the residuals "
                "show nothing of that row's error. Add rows like it, or use the classical standard "
                "error, which takes all rows to be equally noisy."
            )
        if len(essential) > 1 or (self.fit.intercept and contrast[0]):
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

    def _contrast(self, term: int | Array) -> Array:
        return term if isinstance(term, np.ndarray) else np.eye(1, len(self.fit.names), term)[0]

    def estimate(self, term: int | Array, method: str | Method, level: float) -> Estimate:
        """Return a coefficient or a contrast, with a standard error of NaN if it can have none."""
        estimate: Any = self.fit.combination if np.ndim(term) else self.fit.estimate
        value, none = self._contrast(term) @ self.fit.coef, np.array(np.nan)
        undefined = Estimate(value, none, df=none, level=level)
        if self.fit.df == 0 or self.why_undefined(self.prepared(method), term):
            return undefined
        found: Estimate = estimate(term, None, self.reported(method), level)
        return found if found.se >= 1e-9 * estimate(term).se * (not self.no_noise) else undefined

    def wald(self, contrasts: Array, values: Any, method: Method) -> tuple[dict[str, Any], str]:
        """Return the "f", "df" and "p" of a joint test, and why they are None, if they are."""
        reasons = (self.why_undefined(method, contrast) for contrast in contrasts)
        if not (reason := self.no_noise or next(filter(None, reasons), "")):
            test = self.fit.wald(contrasts, values, self.reported(method))
            if not np.isnan(test.f):
                return test._asdict(), ""
            reason = (
                f"The data are too few for {method.name} to estimate the covariance of "
                f"{len(contrasts)} terms at once. Test fewer."
            )
        return dict.fromkeys(Wald._fields), reason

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
