"""The lesson on stock prices teaches what it claims to."""

import math

import pytest
from helpers import agrees, assert_agrees, assert_matches_theory
from scipy import integrate, stats

import simlab
from simlab import theory


def test_a_portfolio_of_two_matches_an_integral_over_their_ratio():
    # The sum is 2·cosh(half the logs' difference) times an independent lognormal.
    own, shared = 0.8, 0.5

    def below(z):
        room = (own**2 + shared**2) / 2 - math.log(math.cosh(z * own / math.sqrt(2)))
        return stats.norm.pdf(z) * stats.norm.cdf(room / math.sqrt(own**2 / 2 + shared**2))

    expected = integrate.quad(below, -9, 9)[0]
    assert theory.chance_below_mean(2, own, shared) == pytest.approx(expected, abs=2e-5)


def test_portfolios_stay_skewed_and_only_the_market_predicts():
    outcome = simlab.run("stock-prices", years=5, volatility=0.4, beta=-1.5, stocks=15, reps=1e5)
    results = outcome.results
    assert_matches_theory(results)
    assert not agrees(results.row("price", "below_mean", stocks=15), 0.5)
    assert "still skewed" in outcome.message.title
    assert results.value("market", "rejection") > 0.9
    assert_agrees(results.row("last month", "rejection"), 0.05)


def test_many_unrelated_stocks_are_nearly_symmetric():
    outcome = simlab.run("stock-prices", beta=0, stocks=500, reps=2e4)
    assert_matches_theory(outcome.results)
    assert "nearly symmetric" in outcome.message.title
