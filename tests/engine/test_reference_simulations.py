"""Simulations whose answers are exact or published."""

import math

import numpy as np
import pytest
from helpers import agrees, assert_agrees

import simlab


@pytest.mark.parametrize(
    ("errors", "exact"),
    [
        (lambda rng, x: rng.normal(30), [0.95000, 0.93155, 0.95273]),
        (lambda rng, x: simlab.heteroscedastic(rng, x, gamma=1), [0.83476, 0.90862, 0.93779]),
        (lambda rng, x: simlab.ar1(rng, 30, rho=0.7), [0.59467, 0.56306, 0.60801]),
    ],
)
def test_exact_coverage_on_a_fixed_design(errors, exact):
    x = np.linspace(-2, 2, 30)

    def trial(rng):
        fit = simlab.ols(1 + 2 * x + errors(rng, x), x)
        return {se: fit.estimate(1, 2, se) for se in ("classical", "HC0", "HC3")}

    rows = simlab.simulate(trial, reps=500_000, seed=1).select(None, "coverage")
    for row, value in zip(rows, exact, strict=True):
        assert_agrees(row, value, rounding=5e-6)
    assert not agrees(rows[1], exact[2])


def test_mackinnons_rejection_rates():
    published = {
        "HC1": [0.1337, 0.1189, 0.0924],
        "HC2": [0.1043, 0.0827, 0.0512],
        "HC3": [0.0620, 0.0400, 0.0168],
        "HC4": [0.0310, 0.0150, 0.0050],
    }

    def trial(rng, gamma):
        x = rng.lognormal((40, 4))
        mean = 1 + x[..., :3].sum(-1)
        fit = simlab.ols(rng.normal(40, mean=mean, sd=mean**gamma), x)
        return {se: fit.estimate(4, se=se, df=math.inf) for se in published}

    results = simlab.simulate(trial, {"gamma": [0, 1, 2]}, reps=200_000, seed=1)
    for method, rates in published.items():
        for row, rate in zip(results.select(method, "rejection"), rates, strict=True):
            assert_agrees(row, rate, rounding=0.0005)


def test_lazarus_lewis_stock_and_watsons_rejection_rates():
    published = {"NW": [0.088, 0.114, 0.180], "EWC": [0.062, 0.071, 0.097]}

    def trial(rng, rho):
        series = simlab.Gaussian(math.sqrt(rho))
        fit = simlab.ols(*simlab.LinearModel((0, 0), series, series).draw(rng, 200))
        return {
            "NW": fit.estimate(1, se="NW", lags=5, df=math.inf),
            "EWC": fit.estimate(1, se="EWC", cosines=14),
        }

    results = simlab.simulate(trial, {"rho": [0.3, 0.5, 0.7]}, reps=100_000, seed=1)
    for method, rates in published.items():
        for row, rate in zip(results.select(method, "rejection"), rates, strict=True):
            assert_agrees(row, rate, rounding=0.005)  # how near an independent run came


@pytest.mark.parametrize(("n", "rate"), [(50, 0.662), (250, 0.847)])
def test_davidson_and_mackinnons_spurious_regressions(n, rate):
    def trial(rng):
        return {
            "OLS": simlab.ols(simlab.random_walk(rng, n), [simlab.random_walk(rng, n)]).estimate(1)
        }

    row = simlab.simulate(trial, reps=100_000, seed=1).row("OLS", "rejection")
    assert_agrees(row, rate, their_mcse=math.sqrt(rate * (1 - rate) / 10_000))


def test_samples_with_a_constant_regressor_are_counted_not_redrawn():
    def trial(rng):
        fit = simlab.ols(rng.normal(10), [rng.bernoulli(10, p=0.1)])
        return {se: fit.estimate(1, 0, se) for se in ("classical", "HC3")} | {
            "lost": fit.rank_deficient
        }

    results = simlab.simulate(trial, reps=100_000, seed=1)
    lost = results.row("lost", "mean")
    assert_agrees(lost, 0.9**10 + 0.1**10)
    classical, robust = results.select(None, "coverage")
    assert classical["reps"] == round(100_000 * (1 - lost["value"]))
    assert_agrees(classical, 0.95)
    assert robust["reps"] < classical["reps"] / 2  # a lone 1 has leverage 1
