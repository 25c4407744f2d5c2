"""Exact results for clustered and unequal errors, against other ways to get them."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from simlab import theory


def test_variances_on_each_scale_equal_numerical_integrals():
    mean, sigma = np.array([7.0]), 0.4
    lognormal = stats.lognorm(sigma, scale=7 * np.exp(-(sigma**2) / 2))
    for law, variances in [
        (stats.gamma(7), theory.gamma_variances(mean)),
        (lognormal, theory.lognormal_variances(mean, sigma)),
    ]:
        for scale, variance in zip((abs, np.sqrt, np.log), variances, strict=True):
            square = law.expect(lambda y, scale=scale: scale(y) ** 2)
            assert variance[0] == pytest.approx(square - law.expect(scale) ** 2, rel=1e-5)


def test_residual_products_equal_those_of_statsmodels_residuals():
    x, mean, variance, weights = np.random.default_rng(1).uniform(1, 3, (4, 9))
    # Residuals are linear in y, so the mean and each row's own noise contribute separately.
    parts = [mean, *np.diag(np.sqrt(variance))]
    resid = np.array([sm.WLS(y, sm.add_constant(x), weights).fit().wresid for y in parts])
    products = theory.residual_products(x[:, None], variance, mean, weights)
    assert products == pytest.approx(resid.T @ resid)


@pytest.mark.parametrize(("clusters", "size", "icc"), [(3, 2, 0.99), (3, 60, 0.3), (25, 8, 0.5)])
def test_cluster_level_coverage_equals_imhof_s_for_any_regressor(clusters, size, icc):
    x = np.repeat(np.arange(clusters) ** 2, size)
    covariance = np.kron(np.eye(clusters), np.full((size, size), icc)) + (1 - icc) * np.eye(len(x))
    assert theory.cluster_level_coverage(clusters, size, icc) == pytest.approx(
        theory.exact_coverage(x, covariance), abs=1e-5
    )
