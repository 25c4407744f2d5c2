"""The lesson on collinearity teaches what it claims to."""

import numpy as np
from helpers import Z, agrees, assert_agrees, assert_matches_theory
from scipy import stats

import simlab
from simlab import theory


def test_collinearity_harms_slopes_but_not_similar_predictions():
    results = simlab.run("collinearity", n=15, rho=0.96, weaker=0.6, reps=4e4).results
    assert_matches_theory(results)
    plain = results.theory("x2", "mean_se", rho=0)
    assert_agrees(results.row("x2", "mean_se", rho=0.96), plain / 0.28)
    for row in ("x2", "wrong_sign"), ("betas", "swapped"):
        assert results.value(*row, rho=0.96) > results.value(*row, rho=0) + 0.1
    error = results.theory("similar rows", "squared_error", rho=0)
    assert_agrees(results.row("similar rows", "squared_error", rho=0.96), error)
    assert not agrees(results.row("unlike rows", "squared_error", rho=0.96), error)


def test_swapped_betas_and_prediction_error_match_wishart_draws():
    n, rho, draws, rng = 14, 0.8, 100_000, np.random.default_rng(1)
    gram = stats.wishart(n - 1, [[1, rho], [rho, 1]]).rvs(draws, random_state=rng)
    errors = (np.linalg.cholesky(np.linalg.inv(gram)) @ rng.normal(size=(draws, 2, 1)))[..., 0]
    betas = abs(errors + np.array([0.7, 0.2])) * np.sqrt(gram.diagonal(axis1=1, axis2=2))
    swapped = betas[:, 1] > betas[:, 0]
    exact = theory.chance_of_swapped_betas(n, rho, 0.7, 0.2)
    assert abs(swapped.mean() - exact) < Z * stats.sem(swapped)

    means = rng.multivariate_normal([0, 0], np.array([[1, rho], [rho, 1]]) / n, draws)
    squares = 1 + 1 / n + ((rng.normal(size=(draws, 2)) - means) * errors).sum(1) ** 2
    exact = theory.prediction_mse(n, 2, novelty=1 / (1 - rho**2))
    assert abs(squares.mean() - exact) < Z * stats.sem(squares)


def test_the_title_admits_when_the_effect_vanishes():
    assert "not inflated" in simlab.run("collinearity", reps=2, rho=0).message.title
