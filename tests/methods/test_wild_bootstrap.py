"""The wild bootstrap, against one that refits every draw."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from simlab import Generator, ols
from simlab.kernels.bootstrap import DIGITS, multipliers

N, DRAWS = 120, 199
rng = np.random.default_rng(0)
X, WEIGHTS = rng.lognormal(size=(3, N, 8)), rng.uniform(0.2, 3, N)
Y = 0.2 * X[..., 0] + rng.normal(size=(3, N))


def drawn(groups, start=0):
    """Return the multipliers that a replication of seed 3 has."""
    uniforms = Generator(3, start=start).uniform((DRAWS, -(-groups // DIGITS)))
    return multipliers(uniforms[0], groups)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["equal", "weighted"])
@pytest.mark.parametrize(("groups", "k"), [(N, 2), (49, 3), (20, 1), (11, 2), (6, 8)])
@pytest.mark.parametrize("shared", [False, True], ids=["redrawn", "fixed"])
def test_the_interval_ends_where_a_direct_bootstrap_turns(groups, k, weights, shared):
    labels, x = np.arange(N) % groups, X[2, :, :k]
    signs = drawn(groups, start=2)[:, labels]

    def p_value(null):
        shifted = Y[2] - null * x[:, 0]
        resid = ols(shifted, np.column_stack([np.ones(N), x[:, 1:]]), False, weights).resid
        responses = np.vstack([shifted, shifted - resid + signs * resid])
        t = abs(ols(responses, x, weights=weights).t("cluster", groups=labels)[:, 1])
        return np.mean(t >= t[0] * (1 - 1e-10))

    options = {"groups": labels if groups < N else None, "draws": DRAWS, "rng": Generator(3, 3)}
    found = ols(Y, x if shared else X[..., :k], weights=weights).estimate(1, se="wild", **options)
    assert found.p[2] == p_value(0)
    for end, step in (found.low[2], -1e-4 * found.se[2]), (found.high[2], 1e-4 * found.se[2]):
        assert p_value(end - step) > 0.05 >= p_value(end + step)


def test_the_joint_test_is_a_direct_bootstrap_of_wald_s_statistic():
    y, x, labels = Y[0], X[0, :, :2], np.arange(N) % 60
    shifted, slopes = y - x @ [0.25, 0.05], np.eye(3)[1:]
    responses = np.vstack([shifted, drawn(60)[:, labels] * (shifted - shifted.mean())])
    f = ols(responses, x).wald(slopes, se="cluster", groups=labels).f
    found = ols(y, x).wald(slopes, [0.25, 0.05], "wild", groups=labels, draws=199, rng=Generator(3))
    assert_allclose([found.f, found.p], [f[0], np.mean(f >= f[0])])


@pytest.mark.parametrize(("groups", "squares"), [(11, [0.5, 1, 1.5]), (2 * DIGITS + 3, [1])])
def test_multipliers_are_equally_likely_and_independent(groups, squares):
    found = multipliers(rng.random((20_000, 3)), groups)
    values, digits = np.unique(found, return_inverse=True)
    assert_allclose(values, np.sort(np.outer([-1, 1], np.sqrt(squares)), None))
    pairs = [
        stats.chisquare(np.bincount(len(values) * digits[:, g] + digits[:, g - gap])).pvalue
        for g in range(groups)
        for gap in (1, DIGITS % groups)
    ]
    assert min(pairs) > 1e-4 / len(pairs)


@pytest.mark.parametrize("k", [1, 2])
def test_a_response_s_interval_is_the_same_alone_or_among_others(k):
    y, x, labels = Y * [[np.nan], [1], [1]], X[0, :, :k], np.arange(N) % 60
    together = ols(y, x).interval("wild", groups=labels)
    assert np.isnan(together[0]).all()
    assert_allclose(together[2], ols(Y[2], x).interval("wild", groups=labels))


def test_webb_s_weights_give_five_clusters_a_finite_interval_but_not_two():
    def high(groups):
        return ols(Y, X[..., :2]).estimate(1, se="wild", groups=np.arange(N) % groups).high

    assert np.isfinite(high(5)).all()
    assert_array_equal(high(2), np.inf)
