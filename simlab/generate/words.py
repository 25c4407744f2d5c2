"""Put a design into words."""

from typing import TYPE_CHECKING, Any

import numpy as np

from simlab.checks import listed
from simlab.generate.distributions.base import Distribution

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
    clusters = "" if groups is None else f" in {groups.max() + 1:,} clusters"
    if isinstance(model.variance, str):
        scale = f"exp({model.gamma:g}·{model.x.names[0]})" if model.gamma else ""
        scale = f"|E y|^{model.gamma:g}" if scale and model.variance == "mean" else scale
    else:
        scale = "the root of each row's given variance"
    return (
        f"Each sample has {design.n:,} rows{clusters}, with y = {equation}. {_regressors(model)} "
        f"The errors are {_process(model.errors, centred=True)}{scale and f', times {scale}'}. "
        f"The {'weighted ' * (design.weights is not None)}fit has {listed(design.fitted)}, and "
        f"the {100 * design.level:g}% intervals for {design.fitted[design.term]}, whose true "
        f"coefficient is {design.truth:.4g}, come from {listed(design.labelled)}."
    )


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
    name = getattr(process, "__name__", "")
    return f"drawn by {name if name.isidentifier() else 'a function'}"
