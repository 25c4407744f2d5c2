"""`instrumental-variables` teaches what it claims to."""

import numpy as np
import pytest
from helpers import assert_agrees, assert_matches_theory
from scipy import stats

import simlab
from simlab import theory


def test_a_weak_lottery_leans_towards_the_regression():
    results = simlab.run("instrumental-variables", push="0.1,4", reps=4000, seed=3).results
    assert_matches_theory(results)
    assert_agrees(results.row("lottery", "too_high", push=4), 0.5)
    assert results.value("lottery", "too_high", push=0.1) > 0.7
    assert results.value("lottery", "coverage", push=0.1) < 0.9
    assert abs(np.median(results.kept(("lottery", "first"), push=0.1)) - 2.2) < 0.3


def test_theory_holds_in_a_small_sample_of_odd_size():
    outcome = simlab.run("instrumental-variables", n=15, rho=0.4, push=1, reps=40_000, seed=3)
    assert_matches_theory(outcome.results)


def test_exact_results_match_scipys_distributions():
    known = theory.Instrument(30, concentration=2.25, rho=0.6)
    both_below = stats.multivariate_normal(cov=[[1, 0.6], [0.6, 1]]).cdf
    assert known.too_high == pytest.approx(both_below([0, 1.5]) + both_below([0, -1.5]), abs=1e-4)
    assert known.mean_f == pytest.approx(stats.ncf(1, 28, 2.25).mean())
    assert known.ols_bias == pytest.approx(0.6 * 27 * stats.ncx2(29, 2.25).expect(np.reciprocal))
