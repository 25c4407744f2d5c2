"""`simlab stress`: keep the user's design, break the errors, and see which intervals survive."""

import functools
from typing import Any

import numpy as np

from simlab.analysis import stress_figure, stress_tables
from simlab.analysis.model import Model
from simlab.analysis.reports import StressReport
from simlab.analysis.scenarios import scenarios
from simlab.analysis.stress_trials import WILD, WILD_DRAWS, Trials
from simlab.analysis.verdict import choose_method
from simlab.checks import DEFAULT_SEED, MAX_REPS, SimlabError, between, choose, whole
from simlab.data.files import Codes
from simlab.data.model_matrix import build
from simlab.engine.simulation import simulate
from simlab.generate.generator import Generator
from simlab.regression.estimate import Estimate
from simlab.report import short, source_name

MAX_ROWS, MAX_WILD_ROWS, EXACT_ROWS = 200_000, 5000, 600
MAX_CELLS = 10**7  # every thread holds a few copies of the design
WILD_REPS = 4000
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
    na: Codes = None,
    encoding: str | None = None,
) -> StressReport:
    """Measure how often each method's interval for `coef` covers the truth, on this very design."""
    between("The level", level, 0, 1)
    if lags is not None and not time:
        raise SimlabError("--lags is for Newey-West, which needs --time. Add that, or drop --lags.")
    design = build(
        data,
        formula,
        weights=weights,
        cluster=cluster,
        time=time,
        sheet=sheet,
        decimal=decimal,
        na=na,
        encoding=encoding,
    )
    n, most = len(design.y), MAX_WILD_ROWS if wild else MAX_ROWS
    if n > most or design.x.size > MAX_CELLS:
        raise SimlabError(
            f"The limits are {most:,} rows{' with --wild' * wild} and {MAX_CELLS:,} rows times "
            f"terms, not {n:,} and {design.x.size:,}. Stress a sample of the rows."
        )
    model = Model.of(design)
    if model.no_noise:
        raise SimlabError(model.no_noise)
    names, term = model.fit.names, _term(model, coef)
    if reps is None:
        reps = min(max(2 * 10**8 // n, 2000), 20_000)
    reps = whole("reps", reps, 1, MAX_REPS)

    wanted = ["classical", "HC0", "HC1", "HC2", "HC3", "HC4", "HC2-BM"]
    wanted += ["NW", "EWC"] * bool(time) + ["cluster"] * bool(cluster)
    methods = [method for method in wanted if not model.obstacle(method)]
    own = {method: model.estimate(term, method, level, lags) for method in methods}
    cases = scenarios(model, term, serial=bool(time))
    run = functools.partial(simulate, grid={"scenario": list(cases)}, seed=seed, threads=threads)
    trials = Trials(model, term, level, lags, methods, cases)
    results = run(trials.analytic, reps=reps, theory=trials.exact if n <= EXACT_ROWS else None)
    if wild:
        results += run(
            trials.bootstrap, reps=min(reps, WILD_REPS), batch=max(1, 10**6 // (n * WILD_DRAWS))
        )
        own[WILD] = trials.wild_estimate(design.y[None], Generator(seed))[0]

    rows = [row for row in results.rows if row["measure"] in ("coverage", "width")]
    verdict = choose_method(results, own, level, names[term])
    notes = [*design.notes, *_method_notes(model, own, names[term], lags)]
    facts: dict[str, Any] = {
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
    return StressReport(
        **facts,
        source=source_name(data),
        title=verdict["headline"],
        footer=f"{short(formula, 90)}  ·  n = {n:,}, {reps:,} replications, seed {seed}",
        sections=stress_tables.describe(facts, results),
        rows=rows,
        draw=functools.partial(stress_figure.draw, facts, results),
    )


def _term(model: Model, coef: str | None) -> int:
    """Return the index of a coefficient, however its name is spaced; by default the first slope."""
    names = model.fit.names
    if coef is None:
        return min(int(model.design.intercept), len(names) - 1)
    wanted = str(coef).replace("`", "").replace("**", "^").replace("(Intercept)", "intercept")
    unspaced = {name.replace(" ", ""): name for name in names}
    if wanted not in names:
        wanted = unspaced.get(wanted.replace(" ", ""), wanted)
    return names.index(choose("coefficient", wanted, names))


def _method_notes(model: Model, own: dict[str, Estimate], name: str, lags: int | None) -> list[str]:
    notes = [model.obstacle("HC3")]
    for method, interval in own.items():
        if (full_name := model.full_name(method, lags)) != method:
            notes.append(f"{full_name}.")
        if np.isnan(interval.se):
            notes.append(model.vanishing(method, [name]))
    if WILD in own:
        notes.append(
            f"wild: the bootstrap t test inverted, with the null imposed and {WILD_DRAWS} draws "
            "of Rademacher signs."
        )
        if np.isinf(own[WILD].high - own[WILD].low):
            notes.append(
                "Your wild interval is endless: there are too few clusters, rows or draws to "
                "reject any value at this level."
            )
    return [note for note in notes if note]
