"""CR2, CR3, two-way clustering and absorbed effects, against their definitions."""

import tracemalloc

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from simlab import SimlabError, ols
from simlab.methods import METHODS, find

rng = np.random.default_rng(0)
G = rng.permutation(np.repeat(np.arange(8), [2, 2, 3, 5, 8, 10, 10, 20]))
N = len(G)
X, W, YEAR = rng.lognormal(size=(N, 2)), rng.uniform(0.2, 3, N), np.arange(N) % 5
Y = X.sum(1) + rng.normal(size=N) + rng.normal(size=8)[G]


def dummies(codes):
    return np.eye(codes.max() + 1)[codes][:, 1:]


def by_definition(y, x, groups, weights):
    """Return the first slope's CR2, its df and the jackknife, from matrices of rows by rows."""
    x, y = sm.add_constant(x) * np.sqrt(weights)[:, None], y * np.sqrt(weights)
    pull, leave = np.linalg.pinv(x)[1], np.eye(len(y)) - x @ np.linalg.pinv(x)
    columns, changes = [], []
    for inside in groups == np.unique(groups)[:, None]:
        values, vectors = np.linalg.eigh(leave[inside][:, inside])
        root = vectors * np.where(values > 1e-9, values, np.inf) ** -0.5 @ vectors.T
        columns.append(pull[inside] @ root @ leave[inside])
        changes.append(np.linalg.lstsq(x[~inside], y[~inside])[0][1] - pull @ y)
    gram, count = np.inner(columns, columns), len(changes)
    df = np.trace(gram) ** 2 / np.sum(gram**2)
    return np.linalg.norm(columns @ y), df, np.linalg.norm(changes) * np.sqrt(1 - 1 / count)


def found(fit, groups):
    cr2, cr3 = (fit.estimate(1, se=name, groups=groups) for name in ("CR2", "CR3"))
    return cr2.se, cr2.df, cr3.se


@pytest.mark.parametrize("x", [X, np.column_stack([X, dummies(G)])], ids=["plain", "own dummies"])
@pytest.mark.parametrize("weights", [np.ones(N), W], ids=["equal", "weighted"])
def test_cr2_and_cr3_follow_their_definitions(x, weights):
    assert_allclose(found(ols(Y, x, weights=weights), G), by_definition(Y, x, G, weights), 1e-9)


def test_weighted_cr2_is_unbiased_when_the_weights_are_inverse_variances():
    fit = ols(np.diag(W**-0.5), X, weights=W)  # one response for each independent error
    assert_allclose((fit.se("CR2", groups=G) ** 2).sum(0), (fit.coef**2).sum(0))


def test_clusters_of_little_leverage_follow_them_too():
    x, groups = rng.lognormal(size=(500, 1)), np.arange(500) // 2
    y, weights = rng.normal(size=500), np.where(groups % 2, 0.1, 1)
    assert_allclose(found(ols(y, x, weights=weights), groups), by_definition(y, x, groups, weights))


def test_with_a_row_to_each_cluster_cr2_is_hc2():
    fit = ols(Y, X, weights=W)
    assert_allclose(fit.interval("CR2", groups=np.arange(N)), fit.interval("HC2-BM"))


def test_a_failed_replication_fails_alone():
    x = np.stack([X, X[:, [0, 0]], X * np.nan])
    ends = ols(Y, x).interval("CR2", groups=G)
    assert_allclose(ends[0], ols(Y, X).interval("CR2", groups=G))
    assert np.isnan(ends[1:]).all()


@pytest.mark.parametrize("name", ["CR2", "CR3", "wild"])
def test_large_clusters_take_no_matrix_of_rows_by_rows(name):
    fit, groups = ols(rng.normal(size=60_000), rng.normal(size=60_000)), np.arange(60_000) % 6
    tracemalloc.start()
    assert np.isfinite(fit.estimate(1, se=name, groups=groups).high)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e7  # one cluster's would take 8e8


def test_two_way_errors_and_wald_tests_match_statsmodels():
    fit, theirs = ols(Y, X), sm.OLS(Y, sm.add_constant(X)).fit()
    both = theirs.get_robustcov_results("cluster", groups=np.column_stack([G, YEAR]))
    assert_allclose(fit.covariance("cluster", groups=G, second_groups=YEAR), both.cov_params())
    contrasts, values = [[0, 1, -1], [1, 0, 2]], [0.1, 2]
    for method, other in [
        (find("classical"), theirs),
        (find("HC3"), theirs.get_robustcov_results("HC3")),
        (find("NW", lags=3), theirs.get_robustcov_results("HAC", maxlags=3)),
        (find("cluster", groups=G), theirs.get_robustcov_results("cluster", groups=G)),
    ]:
        ours, test = fit.wald(contrasts, values, method), other.f_test((contrasts, values))
        assert_allclose([ours.f, ours.p, *ours.df], [test.fvalue, test.pvalue, 2, test.df_denom])


def test_a_negative_two_way_variance_gives_way_to_the_larger_one_way_one():
    fit, ways = ols(rng.normal(size=(200, N)), X), {"groups": G, "second_groups": YEAR}
    negative = fit.covariance("cluster", **ways)[:, 1, 1] < 0
    larger = np.maximum(*(fit.se("cluster", groups=labels) for labels in ways.values()))
    assert negative.any()
    assert_allclose(fit.se("cluster", **ways)[negative, 1], larger[negative, 1])


def test_restrictions_that_cannot_be_tested():
    for name in "cluster", "CR2", "CR3", "wild":
        assert np.isnan(ols(Y, X).wald(np.eye(3), se=name, groups=G % 3).p)
    with pytest.raises(SimlabError, match="repeat or contradict"):
        ols(Y, X).wald([[0, 1, 0], [0, 2, 0]])
    with pytest.raises(SimlabError, match="each of the 3 coefficients"):
        ols(Y, X).combination([1, 1])


@pytest.mark.parametrize("name", ["CR2", "CR3", "wild"])
def test_effects_nested_in_the_clusters_cost_nothing_and_change_nothing(name):
    firm, year = np.divmod(np.arange(240), 6)
    state, shift = firm // 10, rng.integers(3, size=240)
    (y, x), weights = rng.normal(size=(2, 240)), rng.uniform(0.2, 3, 240)
    ours = ols(y, x, weights=weights, absorb=[firm, state * 6 + year, shift])
    by_year = dummies(state * 6 + year)[:, np.arange(1, 24) % 6 > 0]
    full = ols(y, np.column_stack([x, dummies(firm), by_year, dummies(shift)]), weights=weights)
    assert ours.effects.shared(state).shape[1] == 2  # the shifts'
    one, other = (fit.interval(name, groups=state) for fit in (ours, full))
    assert_allclose(one[0], other[1], 1e-4)


@pytest.mark.parametrize("groups", [G, YEAR], ids=["nested", "crossed"])
@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if not method.refits])
def test_absorbed_effects_give_what_their_dummies_do(name, groups):
    method, x = find(name).offered(groups=groups), np.stack([X, X**2])
    ours = ols(Y, x, weights=W, absorb=[YEAR, G, G // 2])
    full = ols(Y, np.column_stack([X, dummies(G), dummies(YEAR)]), weights=W)
    assert_allclose(ours.leverage[0], full.leverage)
    one, other = ours.estimate(0, se=method)[0], full.estimate(1, se=method)
    if name == "cluster":  # nested levels are not counted, and the others are, even if redundant
        counted = 3 + (4 + 3 if groups is G else 7 + 3)
        assert_allclose(one.se, other.se * np.sqrt(full.df / (N - counted)))
    else:
        assert_allclose([one.low, one.high, one.p], [other.low, other.high, other.p], 1e-4)
