"""The experiments on dependent errors and on the model's shape teach what they claim to."""

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import assert_agrees, assert_matches_theory
from scipy import stats
from simlab.experiments import clustered_errors, seasonal_sales

import simlab
from simlab import theory


def test_dummies_repair_the_correlation_and_the_right_scale_repairs_the_variance():
    results = simlab.run("seasonal-sales", years=30, purchases=200, peak=9, reps=2000).results
    assert_matches_theory(results)
    assert results.value("trend only", "lag_12", sales="totals") > 0.9
    assert_agrees(results.row("dummies", "lag_12", sales="totals"), -1 / 29, rounding=0.005)
    # The variance on each scale goes as this power of the month's expected sales.
    powers = {
        "totals": {"dummies": 1, "roots": 0, "weights": 0, "logs": -1},
        "shocks": {"dummies": 2, "roots": 1, "weights": 1, "logs": 0},
    }
    for sales, by_method in powers.items():
        for method, power in by_method.items():
            busy, quiet = (results.theory(method, f"variance_{it}", sales=sales) for it in (12, 1))
            assert busy / quiet == pytest.approx(9.0**power, rel=0.1)


def test_without_a_season_there_is_nothing_to_repair():
    outcome = simlab.run("seasonal-sales", peak=1, reps=1000)
    assert "no season" in outcome.message.title
    assert "still" not in outcome.message.takeaway
    assert_agrees(outcome.results.row("dummies", "variance_12", sales="totals"), 1)


def test_random_walks_are_significant_as_often_as_published():
    results = simlab.run("spurious-regression", n="50,250", reps=20_000).results
    assert_matches_theory(results)
    for n, rate in (50, 0.662), (250, 0.847):  # Davidson and MacKinnon 1993, from 10,000 runs
        their_mcse = (rate * (1 - rate) / 10_000) ** 0.5
        assert_agrees(results.row("levels", "significant", n=n), rate, their_mcse=their_mcse)
        assert results.value("levels", "flagged", n=n) > 0.99
        assert_agrees(results.row("changes", "flagged", n=n), 0.05)


def test_differencing_harms_series_with_no_memory():
    outcome = simlab.run("spurious-regression", n=100, rho=0, reps=10_000)
    assert_matches_theory(outcome.results)
    assert outcome.results.value("changes", "significant") > 0.09
    assert "nothing to cure" in outcome.message.takeaway


def test_cluster_errors_recover_only_with_many_clusters():
    settings = {"clusters": "4,100", "size": 5, "icc": 0.7, "x_icc": "0,1"}
    results = simlab.run("clustered-errors", reps=5000, **settings).results
    assert_matches_theory(results)
    many = {"clusters": 100, "x_icc": 1}
    assert max(results.value(it, "coverage", **many) for it in ("classical", "HC3")) < 0.72
    assert_agrees(results.row("cluster", "coverage", **many), 0.95, rounding=0.01)
    assert results.value("cluster", "coverage", clusters=4) < 0.85
    assert_agrees(results.row("classical", "coverage", x_icc=0), 0.95)


def test_without_a_shared_shock_classical_intervals_are_exact():
    outcome = simlab.run("clustered-errors", clusters=10, icc=0, reps=2000)
    assert "no shared shock" in outcome.message.title
    for row in outcome.results.select("classical", "coverage"):
        assert row["theory"] == pytest.approx(0.95)
        assert_agrees(row, 0.95)


@pytest.mark.parametrize(("clusters", "size", "icc"), [(3, 2, 0.99), (3, 60, 0.3), (25, 8, 0.5)])
def test_cluster_level_coverage_equals_imhof_s_for_any_regressor(clusters, size, icc):
    x = np.repeat(np.arange(clusters) ** 2, size)
    covariance = np.kron(np.eye(clusters), np.full((size, size), icc)) + (1 - icc) * np.eye(len(x))
    assert clustered_errors.cluster_level_coverage(clusters, size, icc) == pytest.approx(
        theory.exact_coverage(x, covariance), abs=1e-5
    )


def test_variances_on_each_scale_equal_numerical_integrals():
    mean, sigma = np.array([7.0]), 0.4
    lognormal = stats.lognorm(sigma, scale=7 * np.exp(-(sigma**2) / 2))
    for law, variances in [
        (stats.gamma(7), seasonal_sales.gamma_variances(mean)),
        (lognormal, seasonal_sales.lognormal_variances(mean, sigma)),
    ]:
        for scale, variance in zip((abs, np.sqrt, np.log), variances, strict=True):
            square = law.expect(lambda y, scale=scale: scale(y) ** 2)
            assert variance[0] == pytest.approx(square - law.expect(scale) ** 2, rel=1e-5)


def test_residual_products_equal_those_of_statsmodels_residuals():
    x, mean, variance, weights = np.random.default_rng(1).uniform(1, 3, (4, 9))
    # Residuals are linear in y, so the mean and each row's own noise contribute separately.
    parts = [mean, *np.diag(np.sqrt(variance))]
    resid = np.array([sm.WLS(y, sm.add_constant(x), weights).fit().wresid for y in parts])
    products = seasonal_sales.residual_products(x[:, None], variance, mean, weights)
    assert products == pytest.approx(resid.T @ resid)
