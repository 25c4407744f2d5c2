"""The `Design` that one condition of a TOML study amounts to."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from simlab.checks import SimlabError
from simlab.generate import terms
from simlab.generate.design import Design
from simlab.generate.model import LinearModel
from simlab.generate.treatment import Treatment
from simlab.methods import Method, find
from simlab.study.keys import MAX_ROWS, Spec, check_placed, within
from simlab.study.own_design import OwnDesign

MAX_CELLS = 4_000_000
_FROM_THE_DESIGN = {"groups", "times", "variance", "rng"}  # options that a file cannot set
_FROM_THE_DATA = {"n", "clusters", "cluster_size", "regressors", "treatment"}


def read_design(settings: Mapping[str, Any], own: OwnDesign | None = None) -> Design:
    """Return the design that one condition's settings describe, or say what is wrong with them."""
    spec = Spec.read(settings, tuple(own.regressors) if own else ())
    errors, fit, coefficients = spec.errors, dict(spec.fit), spec.coefficients
    regressors: Any
    if own:
        if twice := spec.model_fields_set & _FROM_THE_DATA:
            raise SimlabError(f"[data] gives the rows and regressors. Leave {min(twice)} out.")
        regressors, clusters, first = own.regressors, own.clusters, next(iter(own.regressors))
        given = coefficients if "coefficients" in spec.model_fields_set else {first: 1.0}
        n, coefficients = len(regressors[first]), dict.fromkeys(regressors, 0.0) | given
        fit["absorb"] = [*fit["absorb"], *own.absorb]
    else:
        regressors, (n, clusters) = _regressors(spec), _rows(spec)
    model = LinearModel(
        coefficients,
        regressors,
        errors.build("errors", errors.distribution, sd=errors.sd),
        errors.gamma,
        variance=errors.variance,
        correlation=spec.regressors.correlation,
        fixed=spec.regressors.fixed,
    )
    methods = {label: _method(label, given, n) for label, given in spec.methods.items()}
    design = Design(model, n, methods, clusters=clusters, **fit)
    if n * (len(regressors) + len(design.fitted)) > MAX_CELLS:
        raise SimlabError(
            f"n times the regressors and terms is over {MAX_CELLS:,}. Lower one of them."
        )
    return design


def _rows(spec: Spec) -> tuple[int, Any]:
    """Return n, and the clusters as `Design` takes them."""
    if not spec.cluster_size:
        if spec.n is None:
            raise SimlabError("n is missing. Give it a value. To vary it, list it under [grid].")
        return spec.n, spec.clusters
    sizes = np.resize(spec.cluster_size, max(spec.clusters or len(spec.cluster_size), 0))
    if len(sizes) < 2 or (n := int(sizes.sum())) > MAX_ROWS:
        raise SimlabError(f"Give 2 or more clusters, with {MAX_ROWS:,} rows at most in all.")
    if spec.n not in (None, n):
        raise SimlabError(f"n is {spec.n:,}, and the clusters hold {n:,} rows. Leave n out.")
    return n, np.repeat(np.arange(len(sizes)), sizes)


def _regressors(spec: Spec) -> list[Any]:
    processes: list[Any] = []
    if given := spec.treatment:
        with within("treatment"):
            start = (given.start[0], given.start[-1]) if given.start else None
            processes.append(Treatment(given.treated, by=given.by, start=start))
    x, k = spec.regressors, terms.count_regressors([*spec.coefficients, *(spec.fit.terms or [])])
    if len(x.distribution) not in (1, drawn := k - len(processes)):
        raise SimlabError(
            f"regressors.distribution lists {len(x.distribution)} names. Give one, or one "
            f"for each of x{len(processes) + 1} to x{k}."
        )
    listed = [x.build("regressors", name) for name in x.distribution]
    return processes + listed * (drawn // len(listed))


def _method(label: str, given: dict[str, Any], n: int) -> Method:
    with within(f"methods.{label}"):
        options = {key.lower(): value for key, value in given.items()}
        method = find(str(options.pop("se", label)))
        if str(options.get("df")).lower() in ("normal", "inf"):
            options["df"] = math.inf
        for key, value in options.items():
            check_placed(key, method.options)
            if key in _FROM_THE_DESIGN or type(value) not in (int, float):
                raise SimlabError(f"{key} cannot be {value!r}. Give a number, or leave it out.")
        method = method.using(**options)
        method.settings(n)
        return method
