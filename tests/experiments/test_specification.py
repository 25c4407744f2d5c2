"""The experiments on a model's specification teach what they claim to."""

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import Z, agrees, assert_agrees, assert_matches_theory
from scipy import stats
from simlab.experiments import outliers, stepwise

import simlab
from simlab import theory


def test_omitted_variable_bias_follows_the_formula_at_every_size():
    results = simlab.run("omitted-variable", n="12,400", rho=0.3, sleep_effect=10, reps=1e4).results
    assert_matches_theory(results)
    for n in 12, 400:
        assert_agrees(results.row("sleep left out", "bias", n=n), 3)
        assert_agrees(results.row("sleep included", "bias", n=n), 0)
    assert results.value("sleep left out", "coverage", n=400) < 0.01


@pytest.mark.parametrize("setting", [{"rho": 0}, {"sleep_effect": 0}])
def test_an_omitted_variable_needs_both_links_to_bias_the_slope(setting):
    outcome = simlab.run("omitted-variable", n=30, reps=5000, **setting)
    assert "causes no bias" in outcome.message.title
    assert_agrees(outcome.results.row("sleep left out", "coverage"), 0.95)


def test_only_noise_in_x_biases_the_slope():
    results = simlab.run("measurement-error", n=20, slope=-3, noise_sd=2, reps=2e4).results
    assert_matches_theory(results)
    assert_agrees(results.row("noise in x", "bias", noise_sd=2), -3 / 5 + 3)
    assert_agrees(results.row("noise in y", "bias", noise_sd=2), 0)
    assert_agrees(results.row("noise in y", "coverage", noise_sd=2), 0.95)
    clean = results.theory("noise in y", "width", noise_sd=0)
    assert_agrees(results.row("noise in y", "width", noise_sd=2), clean * 17**0.5)


def test_an_outlier_pulls_by_leverage_residual_and_sample_size():
    results = simlab.run("outliers", n="10,91", distance=3, shift=-5, reps=1e4).results
    assert_matches_theory(results)
    for n, distance, shift, pull in [
        (10, 3, -5, -15 / 19),
        (10, 3, -2.5, -7.5 / 19),
        (10, 3, 0, 0),
        (10, 0, -5, 0),
        (91, 3, -5, -0.15),
    ]:
        assert_agrees(results.row("outlier", "pull", n=n, distance=distance, shift=shift), pull)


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


def test_a_holdout_exposes_a_stepwise_model():
    results = simlab.run("stepwise", n=30, candidates=20, enter=0.1, reps=3000).results
    assert_matches_theory(results)
    assert_agrees(results.row("search", "finds_a_model"), 1 - 0.9**20)
    assert results.value("search", "significant") > 0.5
    assert results.value("search", "r2") > 0.2 > -0.2 > results.value("holdout", "r2")


def test_forward_selection_matches_refitting_every_candidate():
    rng = simlab.Generator(3, batch=8)
    ys, xs = rng.normal(25), rng.normal((25, 12))
    for y, x, order, size in zip(ys, xs, *stepwise.select_forward(ys, xs, 0.3), strict=True):
        chosen = []
        while len(chosen) < stepwise.MOST:
            p, best = min(
                (sm.OLS(y, sm.add_constant(x[:, [*chosen, j]])).fit().pvalues[-1], j)
                for j in range(12)
                if j not in chosen
            )
            if p >= 0.3:
                break
            chosen.append(best)
        assert list(order[:size]) == chosen


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("measurement-error", {"noise_sd": 0}, "no measurement error"),
        ("measurement-error", {"slope": 0}, "nothing to shrink"),
        ("outliers", {"shift": 0}, "does not bias the slope"),
        ("outliers", {"distance": 0}, "does not bias the slope"),
        ("collinearity", {"rho": 0}, "not inflated"),
        ("stepwise", {"candidates": 1, "enter": 0.001}, "found no model"),
    ],
)
def test_the_title_admits_when_the_effect_vanishes(name, settings, words):
    assert words in simlab.run(name, reps=2, **settings).message.title


@pytest.mark.parametrize(("df", "gap"), [(7, 0), (7, 0.6), (7, 4), (98, 0.5)])
def test_a_slopes_theory_matches_numerical_integration(df, gap):
    slope, spread = theory.Slope(1 + gap, 2, df), stats.chi(df + 1)
    critical = stats.t(df).ppf(0.975)

    def held(root):
        return stats.ncf.cdf(critical**2, 1, df, (gap * root / 2) ** 2 + 1e-12)

    average = spread.expect(held, lb=0, ub=spread.isf(1e-12))
    assert slope.coverage(1) == pytest.approx(average, abs=1e-6)
    assert slope.cdf(1) == pytest.approx(spread.expect(lambda it: stats.norm.cdf(-gap * it / 2)))
    mean_sigma = 2 * stats.chi(df).mean() / df**0.5
    assert slope.mean_se == pytest.approx(mean_sigma * spread.expect(lambda it: 1 / it))


def test_an_outliers_theory_matches_statsmodels():
    point, others = outliers.Outlier(12, 2.5, 4), stats.zscore(np.arange(11.0) ** 2)
    fit = sm.OLS(4 * np.eye(12)[0], sm.add_constant(np.append(2.5, others))).fit()
    h = fit.get_influence().hat_matrix_diag[0]
    assert (point.leverage, point.pull) == pytest.approx((h, fit.params[1]))
    # The squared studentised residual is a noncentral F.
    mean = stats.ncf(1, 9, 16 * (1 - h)).expect(lambda f: 10 * f / (9 + f) * h / (2 * (1 - h)))
    assert point.mean_cooks_distance == pytest.approx(mean)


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
