"""Look in the residuals for dependence that the user did not name.

Each statistic is compared with what it becomes when the residuals get random signs, one for each
row or named cluster, and are fitted again. That keeps their unequal variances and the correlation
that fitting itself leaves, and removes any other.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from simlab.analysis.model import Model
from simlab.diagnostics import left_over, sorted_by_response
from simlab.generate.generator import Generator
from simlab.kernels.jit import Array

FALSE_ALARMS, DRAWS = 0.01, 2000  # the first is for all the tests together
FEWEST_LEVELS = 10  # a factor with fewer is a treatment or a control, not a sample of clusters
LEAST_ADDED_VARIANCE = 0.25  # with less, a 95% interval still covers 92%

Codes = NDArray[Any]
Statistic = Callable[[Array], Array]  # of residuals, (n, batch); dependence makes it large


class _Test(NamedTuple):
    factor: str | None  # None for the order of the rows
    statistic: Statistic
    matters: bool  # whether rejecting would: with clusters named, only a larger variance does


def unnamed_dependence(model: Model, term: int) -> str:
    """Say what dependence the residuals show and which option names it, or "" if they show none."""
    found = _rejected(model, list(_tests(model, term)))
    if not found:
        return ""
    factor = next((test.factor for test in found if test.factor), None)
    series = "--time COL if the rows are one series"
    if model.design.groups is not None:
        units, where = (
            "clusters",
            f"across clusters, within {factor}" if factor else "across nearby clusters",
        )
        remedy = (
            f"Cluster by {factor or 'a wider group'} instead, or add a term for what they share"
        )
    elif factor:
        units, where, remedy = "rows", f"within each {factor}", f"Add --cluster {factor}"
        remedy += f", or {series}" * any(test.factor is None for test in found)
    else:
        units, where = "rows", "along the rows"
        remedy = f"Add --cluster COL if the rows come in groups, or {series}"
    return (
        f"The residuals are correlated {where}. The table assumes that they are not. {remedy}. "
        f"If you know that the {units} are independent, say so with --independent."
    )


def _tests(model: Model, term: int) -> Iterator[_Test]:
    matrix, n, clustered = model.design, model.fit.n, model.design.groups is not None
    fitted, influence = matrix.y - model.fit.resid, model.fit.influence(term)

    in_file = np.argsort(matrix.rows)
    telling = not sorted_by_response(matrix.y[in_file], fitted[in_file])
    # In a shuffled panel, rows that pull alike on the coefficient stand in for neighbours.
    orders = [np.lexsort((Generator(0).uniform(n)[0], influence)), *[in_file] * telling]

    def shared(codes: Codes) -> tuple[Statistic, bool]:
        added = _added_variance(influence, codes, model.units)
        return added, added(model.weighted_resid[:, None])[0] > LEAST_ADDED_VARIANCE

    factors = {k: v.codes for k, v in matrix.inputs.items() if not isinstance(v, np.ndarray)}
    for name, codes in (factors | matrix.absorbed).items():
        if len(np.unique(codes)) < FEWEST_LEVELS:
            continue
        added, harmful = shared(codes)
        yield _Test(name, added, harmful)
        for order in orders:
            alike = _autocorrelation(order, codes, model.units)
            yield _Test(name, alike, harmful or not clustered)

    if telling:
        added, harmful = shared(np.argsort(in_file) // math.isqrt(n))
        serial = _autocorrelation(in_file, np.zeros(n), model.units)
        yield _Test(None, serial, harmful or not clustered)
        yield _Test(None, lambda resid: -serial(resid), not clustered)
        if math.isqrt(n) >= FEWEST_LEVELS:
            yield _Test(None, added, harmful)


def _autocorrelation(order: Codes, codes: Codes, clusters: Codes) -> Statistic:
    """Correlate each residual with the next of the same code, if that is in another cluster."""
    order = order[np.argsort(codes[order], kind="stable")]
    paired = (np.diff(codes[order]) == 0) & (np.diff(clusters[order]) != 0)
    earlier, later = order[:-1][paired], order[1:][paired]

    def statistic(resid: Array) -> Array:
        resid = resid - resid.mean(0)  # which a model with no intercept leaves
        return np.asarray((resid[earlier] * resid[later]).sum(0) / (resid**2).sum(0))

    return statistic


def _added_variance(influence: Array, codes: Codes, clusters: Codes) -> Statistic:
    """Find the share that also clustering by `codes` adds to the coefficient's variance."""
    rows, cells = np.arange(len(codes)), codes.astype(int) * len(codes) + clusters
    totals: list[Any] = [
        sparse.csr_array((influence, (np.unique(labels, return_inverse=True)[1], rows)))
        for labels in (codes, cells, clusters)
    ]

    def statistic(resid: Array) -> Array:
        wider, both, named = (np.square(total @ resid).sum(0) for total in totals)
        return np.asarray((wider - both) / named)

    return statistic


@np.errstate(divide="ignore", invalid="ignore")  # some signs leave no residuals at all
def _rejected(model: Model, tests: list[_Test]) -> list[_Test]:
    """Return the tests that reject, with Bonferroni's correction, the largest statistic first."""
    n, units = model.fit.n, model.units
    resid = model.weighted_resid[:, None] / model.fit.sigma
    seen = {test: test.statistic(resid)[0] for test in tests}
    exceeded = {test: 0 for test in tests if test.matters}
    batch = min(max(10**6 // n, 1), 100)
    for start in range(0, DRAWS, batch):
        if not exceeded:
            break
        # The seed is fixed, so that the answer belongs to the data and not to the run.
        signs = 2 * Generator(0, batch, start=start).bernoulli(units.max() + 1).T - 1
        drawn = left_over(model.fit, resid * signs[units])
        for test in list(exceeded):
            exceeded[test] += batch - int(np.sum(test.statistic(drawn) < seen[test] - 1e-9))
            if exceeded[test] > FALSE_ALARMS * DRAWS / len(tests):
                del exceeded[test]
    return sorted(exceeded, key=lambda test: -seen[test])
