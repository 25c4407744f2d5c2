"""What holds for every method in the table, and the methods that statsmodels lacks."""

import subprocess
import sys

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import assert_agrees
from numpy.testing import assert_allclose

import simlab
from simlab import SimlabError, ols, theory
from simlab.methods import METHODS, Dependence, find
from simlab.regression.refitting import Regression

N = 48
rng = np.random.default_rng(0)
X = rng.normal(size=(3, N, 2))
Y = X.sum(-1) + np.exp(X[..., 0] / 2) * rng.normal(size=(3, N))
GIVEN = {"groups": np.arange(N) % 12, "variance": np.linspace(1, 3, N)}


def test_the_table_is_read_without_numba():
    code = "import sys, simlab.methods as m; [v.describe(50) for v in m.METHODS.values()]"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'numba' not in sys.modules"], check=True)


def test_no_two_methods_look_or_sound_alike():
    for quality in "look", "plain_name", "sentence":
        assert len({getattr(method, quality) for method in METHODS.values()}) == len(METHODS)


@pytest.mark.parametrize("name", METHODS)
def test_a_batch_gives_what_each_data_set_gives_alone(name):
    method = find(name).offered(**GIVEN)
    for x, own in (X, X[2]), (X[2], X[2]):
        data = Regression(Y, x, residuals=method.uses_residuals)
        batch, alone = data.estimate(method, 1), Regression(Y[2], own).estimate(method, "x1")
        for part in "value", "se", "low", "high", "p":
            assert_allclose(getattr(batch, part)[2], getattr(alone, part), rtol=1e-8)


def test_options_are_checked_and_defaults_filled_in():
    assert find("nw").settings(100) == {"lags": 4}
    assert "7 lags" in find("NW").offered(lags=7, groups=[1]).describe(100)
    assert find("wild").allows is Dependence.NONE
    assert find("wild", groups=GIVEN["groups"]).allows is Dependence.CLUSTER
    for name, message in ("cluster", "needs groups"), ("WLS", "a fit of its own"):
        with pytest.raises(SimlabError, match=message):
            ols(Y, X).se(name)


def test_a_subclass_has_its_own_arithmetic():
    class Doubled(type(METHODS["HC3"])):
        def standard_errors(self, of):
            return 2 * super().standard_errors(of)

    plain, doubled = (
        simlab.LinearModel((1, 2)).estimate(simlab.Generator(1), 20, se=[method])["HC3"]
        for method in ("HC3", Doubled())
    )
    assert_allclose(doubled.se, 2 * plain.se)


def test_known_and_estimated_weights_match_statsmodels():
    y, design = Y[0], sm.add_constant(X[0])
    log_squares = np.log(sm.OLS(y, design).fit().resid ** 2)
    estimated = np.exp(sm.OLS(log_squares, design[:, :2]).fit().fittedvalues)
    for name, variance in ("WLS", GIVEN["variance"]), ("WLS-estimated", estimated):
        ours = Regression(y, X[0]).estimate(find(name).offered(**GIVEN), 1)
        assert_allclose([ours.low, ours.high], sm.WLS(y, design, 1 / variance).fit().conf_int()[1])


def test_newey_west_counts_lags_in_periods():
    times = rng.permutation(np.cumsum(rng.choice([1, 1, 2, 3, 10**9], N)))
    fit = ols(Y[0], X[0])
    scores = np.linalg.pinv(sm.add_constant(X[0])) * fit.resid
    bartlett = np.maximum(1 - abs(times[:, None] - times) / 4, 0)
    assert_allclose(fit.se("NW", lags=3, times=times) ** 2, np.diag(scores @ bartlett @ scores.T))
    with pytest.raises(SimlabError, match="different whole number"):
        fit.se("NW", times=np.arange(N) // 2)


@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if not method.refits])
def test_a_combination_is_the_coefficient_of_a_rewritten_model(name):
    method, weights = find(name).offered(**GIVEN), GIVEN["variance"]
    for x in X, X[0]:
        fit = ols(Y, x, weights=weights)
        found, test = fit.combination([0, 1, 2], se=method), fit.wald([0, 1, 2], se=method)
        rewritten = ols(Y, [x[..., 0], x[..., 1] - 2 * x[..., 0]], weights=weights)
        for part in "value", "se", "low", "high", "p":
            assert_allclose(getattr(found, part), getattr(rewritten.estimate(1, se=method), part))
        assert_allclose([0, 1, 2] @ fit.covariance(method) @ [0, 1, 2], found.se**2)
        assert_allclose([test.f, test.p], [found.t**2, found.p])


def test_a_lopsided_interval_is_scored_by_its_own_bounds():
    def trial(rng):
        z = rng.normal()
        return {"z": simlab.Estimate(z, np.ones_like(z), 0, bounds=(z - 1, z + 3))}

    results = simlab.simulate(trial, reps=20_000, seed=1)
    assert_agrees(results.select("z", "coverage")[0], 0.841345 - 0.001350, rounding=1e-6)
    assert results.value("z", "width") == pytest.approx(4)


def test_exact_coverage_has_the_defaults_of_ols():
    x, times = np.linspace(0, 1, N) ** 2, np.arange(N) * 2
    covariance = 0.7 ** abs(np.subtract.outer(range(N), range(N)))
    methods = {name: find(name).offered(**GIVEN) for name in theory.EXACT_METHODS}
    methods["gaps"] = find("NW", times=times)

    def trial(rng):
        fit = ols(simlab.ar1(rng, N, rho=0.7), x)
        return {name: fit.estimate(1, 0, method) for name, method in methods.items()}

    for row in simlab.simulate(trial, reps=40_000, seed=1).select(None, "coverage"):
        assert_agrees(row, theory.exact_coverage(x, covariance, se=methods[row["method"]]))
    with pytest.raises(SimlabError, match="Exact coverage is known for"):
        theory.exact_coverage(x, covariance, se="wild")
