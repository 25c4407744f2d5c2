"""Put a design into words."""

from typing import TYPE_CHECKING, Any

import numpy as np

from simlab.checks import listed
from simlab.generate.distributions.base import Distribution
from simlab.generate.treatment import Treatment

if TYPE_CHECKING:
    from simlab.generate.design import Design
    from simlab.generate.model import LinearModel


def describe(design: "Design") -> str:
    """Return a sentence each on the samples, the regressors, the errors and the analysis."""
    model, groups = design.model, design.groups
    parts = [
        f"{b:.4g}" + f"·{term}" * (term != "intercept") for term, b in model.truth.items() if b
    ]
    equation = " + ".join([*parts, "error"]).replace("+ -", "- ")
    clusters, scale = "", _scale(model)
    if groups is not None:
        sizes = np.bincount(groups)
        clusters = f" in {len(sizes):,} clusters"
        clusters += f" of {sizes.min():,} to {sizes.max():,} rows" * bool(np.ptp(sizes))
    effects = [f"{name} effects" for name in design.absorb if isinstance(name, str)]
    if others := len(design.absorb) - len(effects):
        effects.append(f"the effects of {others} given factor{'s' * (others > 1)}")
    fitted = listed([*design.fitted, *effects])
    return (
        f"Each sample has {design.n:,} rows{clusters}, with y = {equation}. {_regressors(model)} "
        f"The errors are {_process(model.errors, centred=True)}{scale and f', times {scale}'}. "
        f"The {'weighted ' * (design.weights is not None)}fit has {fitted}, and "
        f"the {100 * design.level:g}% intervals for {design.fitted[design.term]}, whose true "
        f"coefficient is {design.truth:.4g}, come from {listed(design.labelled)}."
    )


def _scale(model: "LinearModel") -> str:
    if not isinstance(model.variance, str):
        return "the root of each row's given variance"
    if not model.gamma:
        return ""
    driver = "|E y|" if model.variance == "mean" else model.driver
    return f"{driver}^{model.gamma:g}" if "|" in driver else f"exp({model.gamma:g}·{driver})"


def _regressors(model: "LinearModel") -> str:
    if model.x.matrix is not None:
        return "The regressors are given, and the same in every sample."
    alike: dict[str, list[str]] = {}
    for name, process in zip(model.x.names, model.x.processes, strict=True):
        alike.setdefault(_process(process), []).append(name)
    facts = [
        f"{listed(names)} {'are' if names[1:] else 'is'} {kind}" for kind, names in alike.items()
    ]
    if model.x.correlation is not None and len(model.x.names) > 1:
        amount = "as given" if np.ndim(model.correlation) else f"{model.x.correlation[0, 1]:g}"
        facts.append(f"their correlation is {amount}")
    when = "once, for all samples" if model.fixed else "afresh for each sample"
    return f"The regressors are drawn {when}: {'; '.join(facts)}."


def _process(process: Any, centred: bool = False) -> str:
    if isinstance(process, Distribution):
        return process.describe(centred=centred)
    if isinstance(process, Treatment):
        return process.describe()
    name = getattr(process, "__name__", "")
    return f"drawn by {name if name.isidentifier() else 'a function'}"
