"""The lesson on functional form teaches what it claims to."""

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import assert_agrees, assert_matches_theory
from scipy import stats
from simlab.experiments import functional_form

import simlab


def test_log_fits_find_the_median_and_flexible_fits_fail_beyond_the_data():
    outcome = simlab.run("functional-form", n=1000, sigma=0.6, reps=2000)
    results = outcome.results
    assert_matches_theory(results)
    assert_agrees(results.row("power", "shortfall"), 1 - np.exp(-0.18), rounding=0.001)
    assert_agrees(results.row("cubic", "shortfall"), 0)
    assert results.value("cubic", "mse_within") < results.value("power", "mse_within")
    assert results.value("cubic", "mse_beyond") > 25 * results.value("power", "mse_beyond")
    ends, middle = (results.value("linear", f"residual_at_{x}") for x in (1, 10))
    assert ends < 0 < middle


def test_a_straight_truth_leaves_no_pattern_in_a_line_s_residuals():
    outcome = simlab.run("functional-form", power=1, reps=2000)
    for row in outcome.results.select("linear"):
        if row["measure"].startswith("residual"):
            assert_agrees(row, 0)
    beyond = {name: outcome.results.value(name, "mse_beyond") for name in simlab.FORMS}
    assert f"({min(beyond, key=beyond.get)}) to" in outcome.message.title.split(";")[1]


def test_the_moments_of_a_power_curve_are_a_lognormal_s():
    x, sigma = np.arange(1.0, 11), 0.5
    fit = sm.OLS(np.log(3 * x**2) - sigma**2 / 2, sm.add_constant(np.log(x))).fit()
    row = np.array([1, np.log(30)])
    sd = sigma * np.sqrt(row @ fit.normalized_cov_params @ row)
    law = stats.lognorm(sd, scale=np.exp(row @ fit.params))
    moments = functional_form.curve_moments(x, 3 * x**2, sigma, np.array([30.0]), 1, True, True)
    assert np.ravel(moments) == pytest.approx([law.mean(), law.var()])
