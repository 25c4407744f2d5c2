"""`simlab stress`: keep the user's design, break the errors, and see which intervals survive."""

import functools
import statistics
from typing import Any

import numpy as np

from simlab.analysis import stress_figure
from simlab.analysis.model import Model
from simlab.analysis.report import Report, Section, figures, short
from simlab.analysis.scenarios import Scenario, scenarios
from simlab.checks import MAX_REPS, SimlabError, between, choose, whole
from simlab.data.design import build
from simlab.engine.results import Results
from simlab.engine.simulation import simulate
from simlab.generate.generator import Generator
from simlab.kernels.jit import Array
from simlab.lesson.running import DEFAULT_SEED
from simlab.regression.estimate import Estimate
from simlab.regression.fit import ols
from simlab.regression.standard_errors import Groups
from simlab.regression.variants import default_cosines, default_lags
from simlab.regression.wild_bootstrap import wild_interval
from simlab.theory import exact_coverage

MAX_ROWS, MAX_WILD_ROWS, EXACT_ROWS = 200_000, 5000, 600
WILD, WILD_DRAWS, WILD_REPS = "wild", 399, 4000
TOLERANCE = 0.02
_CANNOT_CHECK = (
    "Simulation takes the fitted model as true and varies only its errors. It cannot check for a "
    "wrong model, confounding or an omitted variable, error in the predictors, a selected sample, "
    "or dependence that you did not name with --time or --cluster."
)


def stress(
    data: Any,
    formula: str,
    *,
    coef: str | None = None,
    weights: str | None = None,
    time: str | None = None,
    cluster: str | None = None,
    lags: int | None = None,
    wild: bool = False,
    level: float = 0.95,
    reps: float | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Report:
    """Measure how often each method's interval for `coef` covers the truth, on this very design."""
    between("The level", level, 0, 1)
    if lags is not None and not time:
        raise SimlabError("--lags is for Newey-West, which needs --time. Add that, or drop --lags.")
    design = build(
        data, formula, weights=weights, cluster=cluster, time=time, sheet=sheet, decimal=decimal
    )
    n, most = len(design.y), MAX_WILD_ROWS if wild else MAX_ROWS
    if n > most:
        raise SimlabError(
            f"The limit is {most:,} rows{' with --wild' * wild}, not {n:,}. Stress a "
            "sample of them."
        )
    model = Model.of(design)
    if model.no_noise:
        raise SimlabError(model.no_noise)
    names = model.fit.names
    term = (
        names.index(choose("coefficient", coef.replace("`", ""), names))
        if coef
        else min(int(design.intercept), len(names) - 1)
    )
    reps = whole(
        "reps", np.clip(2 * 10**8 // n, 2000, 20_000) if reps is None else reps, 1, MAX_REPS
    )

    wanted = ["classical", "HC0", "HC1", "HC2", "HC3", "HC4", "HC2-BM"]
    wanted += ["NW", "EWC"] * bool(time) + ["cluster"] * bool(cluster)
    methods = [method for method in wanted if not model.obstacle(method)]
    own = {method: model.estimate(term, method, level, lags) for method in methods}
    cases = scenarios(model, term, serial=bool(time))
    run = functools.partial(simulate, grid={"scenario": list(cases)}, seed=seed, threads=threads)
    trials = _Trials(model, term, level, lags, methods, cases)
    results = run(trials.analytic, reps=reps, theory=trials.exact if n <= EXACT_ROWS else None)
    if wild:
        results += run(
            trials.bootstrap, reps=min(reps, WILD_REPS), batch=max(1, 10**6 // (n * WILD_DRAWS))
        )
        own[WILD] = trials.wild_estimate(design.y[None], Generator(seed))[0]

    rows = [row for row in results.rows if row["measure"] in ("coverage", "width")]
    verdict = _verdict(results, own, level, names[term])
    notes = [*design.notes, *filter(None, [model.obstacle("HC3")])]
    notes += [f"{it}." for it in (model.variant(method, lags) for method in methods) if "(" in it]
    notes += [
        f"wild: the bootstrap t test inverted, with the null imposed and {WILD_DRAWS} draws "
        "of Rademacher signs."
    ] * wild
    facts = {
        "seed": seed,
        "reps": reps,
        "n": n,
        "dropped": design.dropped,
        "params": {
            "formula": formula,
            "coef": names[term],
            "weights": weights,
            "time": time,
            "cluster": cluster,
            "lags": lags,
            "wild": wild,
            "level": level,
        },
        "scenarios": {name: case.meaning for name, case in cases.items()},
        "intervals": {
            method: {"estimate": model.fit.coef[term], "low": it.low, "high": it.high}
            for method, it in own.items()
        },
        "verdict": verdict,
        "notes": [*notes, _CANNOT_CHECK],
        "results": rows,
    }
    return Report(
        "stress",
        facts,
        _describe(facts, results),
        rows,
        verdict["headline"],
        f"{short(formula, 90)}  ·  n = {n:,}, {reps:,} replications, seed {seed}",
        functools.partial(stress_figure.draw, facts, results),
    )


class _Trials:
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
        self.lags, design = default_lags(model.fit.n) if lags is None else lags, model.design
        self.root = np.ones(model.fit.n) if design.weights is None else np.sqrt(design.weights)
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
        return {(WILD, "coverage"): found.covers, (WILD, "width"): 2 * found.critical * found.se}

    def wild_estimate(self, y: Array, rng: Generator) -> Estimate:
        """Return the bootstrap's interval, as an estimate at its midpoint."""
        design, n = self.model.design, self.model.fit.n
        fit = ols(y, design.x, design.intercept, design.weights)
        groups = Groups.of(np.arange(n) if design.groups is None else design.groups, n)
        signs = np.ascontiguousarray(2 * rng.bernoulli((WILD_DRAWS, len(groups.starts))) - 1)
        influence = self.model.fit.influence(self.term)
        below, above = wild_interval(
            fit.resid * self.root, influence, self.model.fit.basis, signs, groups, self.level
        )
        width = below + above
        middle = (
            fit.coef[:, self.term]
            + np.subtract(above, below, where=width < np.inf, out=np.zeros(len(y))) / 2
        )
        unit = Estimate(middle, width, level=self.level).critical
        return Estimate(middle, width / 2 / unit, self.truth, level=self.level)

    def exact(self, scenario: str) -> dict[tuple[str, str], float]:
        if (covariance := self.cases[scenario].covariance) is None:
            return {}
        design, n = self.model.design, self.model.fit.n
        columns = design.x - design.intercept * (self.term > 0) * design.x.mean(axis=0)
        x = np.column_stack([np.ones(n)] * design.intercept + [columns]) * self.root[:, None]
        coverage = functools.partial(
            exact_coverage,
            x,
            covariance(),
            self.term,
            level=self.level,
            intercept=False,
            lags=self.lags,
            cosines=default_cosines(n),
            groups=design.groups,
        )
        return {(method, "coverage"): coverage(method) for method in self.options}


def _verdict(results: Results, own: dict[str, Estimate], level: float, name: str) -> dict[str, Any]:
    """Choose the method of least average width among those that never fall far short."""
    worst = {
        it: min(results.select(it, "coverage"), key=lambda row: row["value"] or 0) for it in own
    }
    lowest = {method: row["value"] or 0.0 for method, row in worst.items()}
    # The bootstrap's interval can be endless, and its mean width then leaves those samples out.
    width = {
        it: statistics.fmean(
            [
                row["value"] or 0.0 if row["reps"] == worst[it]["reps"] else np.inf
                for row in results.select(it, "width")
            ]
        )
        for it in own
    }
    safe = [
        it
        for it in own
        if lowest[it] >= level - TOLERANCE - 1e-12 and np.isfinite(width[it] + own[it].se)
    ]
    best = (
        min(safe, key=width.__getitem__)
        if safe
        else max((it for it in own if np.isfinite(own[it].se)), key=lowest.__getitem__)
    )
    percent, scenario = f"{100 * level:g}%", worst[best]["condition"]["scenario"]
    if not safe:
        headline = (
            f"No {percent} interval for {short(name)} can be trusted: even {best} covers only "
            f"{lowest[best]:.1%} in its worst case"
        )
        return {
            "method": None,
            "low": None,
            "high": None,
            "worst_coverage": lowest[best],
            "headline": headline,
            "text": f"{headline} ({scenario}).",
        }
    low, high = own[best].low, own[best].high
    headline = (
        f"For {short(name)}, use {best}: the narrowest {percent} interval that never falls more "
        "than 2 points short"
    )
    text = (
        f"Use {best}, the narrowest method whose worst coverage, {lowest[best]:.1%} "
        f"({scenario}), is no more than 2 points "
        f"short of {percent}. Your interval for {name} is then {figures(low)} to {figures(high)}."
    )
    return {
        "method": best,
        "low": low,
        "high": high,
        "worst_coverage": lowest[best],
        "headline": headline,
        "text": text,
    }


def _describe(facts: dict[str, Any], results: Results) -> list[Section]:
    methods, name = list(facts["intervals"]), facts["params"]["coef"]

    def grid(measure: str, write: Any) -> list[list[str]]:
        lines = [
            [case, *(write(results.value(it, measure, scenario=case)) for it in methods)]
            for case in facts["scenarios"]
        ]
        return [["scenario", *methods], *lines]

    error = max(row["mcse"] or 0 for row in results.select(None, "coverage"))
    basis = (
        f"{facts['reps']:,} replications, seed {facts['seed']}; no Monte Carlo standard error "
        f"exceeds {100 * error:.2f} points."
    )
    own = [
        ["method", "from", "to"],
        *(
            [it, figures(ends["low"]), figures(ends["high"])]
            for it, ends in facts["intervals"].items()
        ),
    ]
    return [
        Section(
            "Scenarios",
            text=[f"{case}: {meaning}." for case, meaning in facts["scenarios"].items()]
            + facts["notes"][:-1],
        ),
        Section(
            f"Real coverage of {100 * facts['params']['level']:g}% intervals for {name}",
            grid("coverage", "{:.1%}".format),
            [basis],
        ),
        Section("Average width", grid("width", figures)),
        Section("Your intervals", own),
        Section("Verdict", text=[facts["verdict"]["text"], _CANNOT_CHECK]),
    ]
