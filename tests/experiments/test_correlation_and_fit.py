"""The lessons on correlation, selection and fit teach what they claim to."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import agrees, assert_agrees, assert_matches_theory
from scipy import integrate, special, stats
from simlab.experiments import useless_treatment

import simlab
from simlab import theory


@pytest.mark.parametrize(("n", "r"), [(10, 0.46), (10, -0.9), (60, 0.8), (12, 0)])
def test_mean_correlation_is_the_mean_of_fishers_density(n, r):
    def density(x):
        shape = (1 - x * x) ** ((n - 4) / 2) / (1 - r * x) ** (n - 1.5)
        return (
            (1 - r * r) ** ((n - 1) / 2)
            * shape
            * special.hyp2f1(0.5, 0.5, n - 0.5, (1 + r * x) / 2)
        )

    mean = integrate.quad(lambda x: x * density(x), -1, 1)[0] / integrate.quad(density, -1, 1)[0]
    assert theory.mean_correlation(n, r) == pytest.approx(mean, abs=1e-8)


@pytest.mark.parametrize("n", [10, 49, 50, 100_000])
def test_a_perfect_correlation_is_perfect_in_every_sample(n):
    assert theory.mean_correlation(n, -1) == pytest.approx(-1)


@pytest.mark.parametrize(("n", "k", "r"), [(12, 3, 0.7), (30, 21, 0.5), (80, 5, 0)])
def test_mean_r2_is_that_of_a_mixture_of_betas(n, k, r):
    j = np.arange(2000)
    weights = stats.nbinom.pmf(j, (n - 1) / 2, 1 - r * r)
    mean = weights @ stats.beta.mean(k / 2 + j, (n - k - 1) / 2)
    assert theory.mean_r2(n, r, k) == pytest.approx(mean)
    assert theory.mean_r2(n, r, 0) == pytest.approx(1 - (1 - mean) * (n - 1) / (n - k - 1))


def test_prediction_error_follows_from_hotellings_distribution():
    n, k = 30, 21
    t_squared = k * (n - 1) / (n - k) * stats.f.mean(k, n - k)
    leverage = 1 / n + (1 + 1 / n) * t_squared / (n - 1)
    assert theory.prediction_mse(n, k) == pytest.approx(1 + leverage)


@pytest.mark.parametrize(
    ("count", "n", "mean"),
    [
        (1, 2, 1 / math.sqrt(math.pi)),
        (1, 3, 1.5 / math.sqrt(math.pi)),
        (2, 3, 0.75 / math.sqrt(math.pi)),
        (7, 7, 0),
    ],
)
def test_mean_of_highest_has_the_known_closed_forms(count, n, mean):
    assert useless_treatment.mean_of_highest(count, n) == pytest.approx(mean, abs=1e-10)


def test_mean_of_highest_approaches_the_truncated_mean():
    limit = stats.truncnorm.mean(stats.norm.isf(0.2), np.inf)
    assert 0 < limit - useless_treatment.mean_of_highest(4000, 20_000) < 1e-4


def test_families_regress_and_the_population_does_not():
    results = simlab.run("galton", r=0.5, parent=-2.5, generations=3, reps=50_000).results
    assert_matches_theory(results)
    assert_agrees(results.row("children", "child", parent=-2.5), -1.25)
    assert_agrees(results.row("descendants", "mean", generation=3), -0.3125)
    assert_agrees(results.row("everyone", "sd", generation=3), 1)


@pytest.mark.parametrize("r", [-0.7, 0, 1])
def test_both_standardised_slopes_are_r(r):
    results = simlab.run("correlation", n=12, r=r, reps=20_000).results
    assert_matches_theory(results)
    for method in "y from x", "x from y":
        assert results.value(method, "slope") == pytest.approx(results.value("correlation", "r"))
    for same in ("correlation squared", "r2"), ("forecasts", "variance"):
        assert results.value(*same) == pytest.approx(results.value("y from x", "r2"))


def test_only_the_fair_comparisons_clear_a_useless_treatment():
    results = simlab.run("useless-treatment", reps=10_000).results
    assert results.value("before and after", "rejection") > 0.85
    assert results.value("punished", "change") > 0.9 > -0.9 > results.value("praised", "change")
    for method in "randomised control", "baseline adjusted":
        assert_agrees(results.row(method, "bias"), 0)
        assert_agrees(results.row(method, "rejection"), 0.05)


def test_a_harmful_treatment_can_look_helpful():
    settings = {"n": 30, "worst": 0.3, "luck_sd": 2, "effect": -0.4}
    results = simlab.run("useless-treatment", reps=20_000, **settings).results
    assert_matches_theory(results)
    assert results.value("before and after", "bias") - 0.4 > 1


def test_without_luck_rounding_is_not_taken_for_an_effect():
    results = simlab.run("useless-treatment", luck_sd=0, reps=2000).results
    assert_matches_theory(results)
    for method in "before and after", "baseline adjusted":
        assert results.value(method, "rejection") == 0


def test_the_bottom_of_the_bowl_is_cov_over_var():
    found = simlab.run("least-squares", n=8, slope=-2, noise=3, reps=20_000).findings
    assert_matches_theory(found.results)
    reference = sm.OLS(found.y, sm.add_constant(found.x)).fit()
    assert found.cov / found.var == pytest.approx(reference.params[1])
    assert found.slopes[found.squares.argmin()] == pytest.approx(reference.params[1])
    assert found.squares.min() == pytest.approx(reference.ssr)
    assert_agrees(found.results.row("least squares", "squared_error"), 54)
    assert_agrees(found.results.row("true line", "squared_error"), 72)
    assert found.results.value("least squares", "r2", noise=0) == pytest.approx(1)


def test_junk_raises_r2_and_spoils_forecasts():
    results = simlab.run("r-squared", n=24, junk=8, slope=-0.5, spread="1,4", reps=20_000).results
    assert_matches_theory(results)
    assert not agrees(results.row("R²", "r2", junk=8), results.theory("R²", "r2", junk=0))
    assert_agrees(
        results.row("adjusted R²", "r2", junk=8), results.theory("adjusted R²", "r2", junk=0)
    )
    assert results.value("new data", "squared_error", junk=8) > 1.6
    assert results.value("x alone", "r2", spread=4) > 3 * results.value("x alone", "r2", spread=1)


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("galton", {"r": 1}, "no family moves"),
        ("galton", {"parent": 0}, "no lead to lose"),
        ("correlation", {"r": -1}, "on the 45° axis"),
        ("correlation", {"r": 0}, "the best forecast is the mean"),
        ("useless-treatment", {"luck_sd": 0}, "no illusion"),
        ("useless-treatment", {"effect": 1}, "really adds 1.00"),
        ("least-squares", {"noise": 0}, "the fit is perfect"),
        ("r-squared", {"junk": 0}, "With no junk"),
    ],
)
def test_the_title_changes_where_the_effect_vanishes(name, settings, words):
    assert words in simlab.run(name, reps=200, **settings).message.title
