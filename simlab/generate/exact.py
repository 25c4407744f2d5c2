"""Match a design with the results in `simlab.theory` that hold for it."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from simlab import theory
from simlab.generate import terms
from simlab.generate.distributions.base import Distribution
from simlab.generate.distributions.common import Gaussian
from simlab.kernels.jit import Array
from simlab.kernels.residuals import FULL_LEVERAGE
from simlab.methods import Method

if TYPE_CHECKING:
    from simlab.generate.design import Design

Known = dict[str, float]  # by measure
_OF_THE_ESTIMATE = ("bias", "sd", "rmse")  # which no standard error changes


@np.errstate(all="ignore")
def measures(design: "Design", seed: int, most_rows: int) -> dict[tuple[str, str], float]:
    """Return each (method, measure) whose value is known."""
    model, errors = design.model, design.model.errors
    x = design.sample(seed).x if model.x.fixed else None
    textbook = _redrawn(design) if x is None else _fixed(design, x)
    found: dict[tuple[str, str], float] = {}
    for label, method in design.labelled.items():
        known = {}
        if method.name == "classical" and method.df is None:
            known = dict(textbook)
        elif not method.refits:
            known = {name: textbook[name] for name in _OF_THE_ESTIMATE if name in textbook}
        elif isinstance(errors, Gaussian) and textbook.get("bias") == 0 and _is_complete(design):
            known = {"bias": 0.0}  # its error changes sign with the errors
            if "variance" in method.needs and _is_iid_normal(errors) and method.df is None:
                known["coverage"] = design.level
        if x is not None and "coverage" not in known and design.n <= most_rows:
            known |= _coverage(design, x, method)
        if "coverage" in known and not design.truth:  # to miss zero is to reject it
            known.setdefault("rejection", 1 - known["coverage"])
        found |= {(label, measure): value for measure, value in known.items()}
    return found


def _is_iid_normal(process: Any) -> bool:
    return isinstance(process, Gaussian) and not (process.rho or process.icc)


def _is_complete(design: "Design") -> bool:
    return {term for term, value in design.model.truth.items() if value} <= {*design.fitted}


def _redrawn(design: "Design") -> Known:
    """Return the classical interval's measures when each sample has new regressors."""
    model, errors, processes = design.model, design.model.errors, design.model.x.processes
    if not all(isinstance(process, Distribution) for process in [errors, *processes]):
        return {}
    equal = isinstance(model.variance, str) and not model.gamma and design.weights is None
    target, linear = design.fitted[design.term], {"intercept", *model.x.names}
    jointly_normal = (
        all(map(_is_iid_normal, processes))
        and {*design.fitted, *model.truth} <= linear
        and design.intercept
        and target != "intercept"
    )
    if equal and jointly_normal and _is_iid_normal(errors) and design.n > len(design.fitted) + 1:
        found = _slope(design).measures("classical", design.truth, design.level)
        return {measure: value for (_, measure), value in found.items()}
    known = {}
    if _is_complete(design):
        rows = design.n
        if design.groups is not None and any(process.icc == 1 for process in processes):
            rows = design.groups.max() + 1
        # Otherwise the estimate may have no mean.
        light = not model.gamma or all(isinstance(process, Gaussian) for process in processes)
        if light and rows > len(design.fitted) + 1 and errors.moments[1] < math.inf:
            known["bias"] = 0.0
        # The t test is exact if either the errors or the regressors are independent normals.
        if equal and ((jointly_normal and not errors.discrete) or _is_iid_normal(errors)):
            known["coverage"] = design.level
    return known


def _slope(design: "Design") -> theory.Slope:
    """Return the target's distribution when y and x are jointly normal, whatever is left out."""
    model, x = design.model, design.model.x
    sd = np.array([process.sd for process in x.processes])
    covariance = np.outer(sd, sd) * (np.eye(len(sd)) if x.correlation is None else x.correlation)
    used = [x.names.index(name) for name in design.fitted[1:]]
    coef = np.array([model.truth.get(name, 0.0) for name in x.names], float)
    coef[used] = 0  # leaves what the fit omits
    inverse, shared = np.linalg.inv(covariance[np.ix_(used, used)]), covariance[used] @ coef
    unexplained = model.errors.sd**2 + coef @ covariance @ coef - shared @ inverse @ shared
    j = design.term - 1
    centre, noise = design.truth + inverse[j] @ shared, math.sqrt(unexplained * inverse[j, j])
    return theory.Slope(float(centre), noise, design.n - len(design.fitted))


def _fixed(design: "Design", x: Array) -> Known:
    """Return the classical interval's measures for one set of regressors."""
    model, errors = design.model, design.model.errors
    if not isinstance(errors, Distribution) or errors.moments[1] == math.inf:
        return {}
    fit, root = design.fit((model.mean(x), x)), _root_weights(design)
    bias = 0.0 if _is_complete(design) else float(fit.coef[design.term] - design.truth)
    known = {"bias": bias}
    if errors.rho or errors.icc:
        return known
    scale = errors.moments[1] * model.scale(x) * root
    sd = float(np.linalg.norm(fit.influence(design.term) * scale))
    known |= {"sd": sd, "rmse": math.hypot(bias, sd)}
    if isinstance(errors, Gaussian) and _is_complete(design) and np.ptp(scale) < 1e-9 * scale[0]:
        mean_se = sd * theory.mean_sd(fit.df + 1)
        known |= {
            "mean_se": mean_se,
            "coverage": design.level,
            "rejection": theory.t_power(fit.df, min(abs(design.truth) / sd, 100), 1 - design.level),
            "width": 2 * theory.t_critical(fit.df, design.level) * mean_se,
        }
    return known


def _root_weights(design: "Design") -> Array:
    return np.sqrt(np.ones(design.n) if design.weights is None else np.asarray(design.weights))


def _coverage(design: "Design", x: Array, method: Method) -> Known:
    """Return a standard error's coverage for fixed regressors and normal errors."""
    model, errors, root = design.model, design.model.errors, _root_weights(design)
    known = method.name in theory.EXACT_METHODS and hasattr(errors, "covariance")
    known &= all(getattr(method, option, None) is None for option in ("times", "second_groups"))
    if not (known and _is_complete(design) and root.all()):
        return {}
    if method.uses_leverage and design.fit((root, x)).leverage.max() > FULL_LEVERAGE:
        return {}
    scale = model.scale(x) * root
    covariance = errors.covariance(design.n, design.groups) * np.outer(scale, scale)
    columns = [terms.column(term, model.x.names, x) for term in design.fitted[design.intercept :]]
    if design.intercept:  # neither centring, for a slope, nor scaling alters the coverage
        columns = [np.ones(design.n), *(c - c.mean() * (design.term > 0) for c in columns)]
    matrix = np.column_stack(columns) * root[:, None]
    matrix /= np.linalg.norm(matrix, axis=0)
    settings: Any = method.settings(design.n) | {
        "df": method.df,
        "groups": getattr(method, "groups", None),
    }
    try:
        value = theory.exact_coverage(
            matrix, covariance, design.term, method.name, design.level, intercept=False, **settings
        )
    except np.linalg.LinAlgError:  # the covariance is singular
        return {}
    return {"coverage": value}
