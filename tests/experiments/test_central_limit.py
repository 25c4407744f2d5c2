"""The lesson on the central limit theorem teaches what it claims to."""

import numpy as np
import pytest
from helpers import assert_agrees, assert_matches_theory
from scipy import stats

import simlab
from simlab import theory
from simlab.lesson.experiment import load
from simlab.lesson.lecture import Lecture


@pytest.mark.parametrize(("n", "total"), [(1, 0.3), (5, -1), (5, 1.2), (5, 7), (80, 35.5)])
def test_sums_match_scipy(n, total):
    assert theory.uniform_sum_cdf(n, total) == pytest.approx(stats.irwinhall.cdf(total, n))
    for name, exact in {"exponential": stats.gamma(n), "Bernoulli": stats.binom(n, 0.4)}.items():
        z = np.linspace(-4.01, 4.02, 30)
        assert theory.SampleMean(name, n, 0.4).cdf(z) == pytest.approx(
            exact.cdf(exact.mean() + z * exact.std())
        )


@pytest.mark.parametrize("tail", [2.1, 3, 50])
def test_a_sum_of_two_paretos_matches_an_integral(tail):
    law = stats.pareto(tail)
    totals = 2 * law.ppf([0.01, 0.5, 0.99])
    expected = [
        law.expect(lambda x, total=total: law.cdf(total - x), ub=total - 1) for total in totals
    ]
    assert theory.pareto_sum_cdf(2, totals, tail) == pytest.approx(expected, abs=1e-5)
    assert theory.pareto_sum_cdf(2, 1.5, tail) == 0


def test_bernoulli_misses_match_every_possible_t_test():
    t = [stats.ttest_1samp(np.arange(20) < k, 0.3).statistic for k in range(1, 20)]
    t, cut = np.array([-np.inf, *t, np.inf]), stats.t.isf(0.025, 19)
    chances = stats.binom.pmf(range(21), 20, 0.3)
    expected = chances[t < -cut].sum(), chances[t > cut].sum()
    assert theory.bernoulli_misses(20, 0.3) == pytest.approx(expected)


def test_means_become_normal_unless_the_draws_are_cauchy():
    results = simlab.run("central-limit", n="4,200", success=0.7, tail=4, reps=2e4).results
    assert_matches_theory(results)
    for name in "uniform", "Bernoulli", "exponential", "lognormal", "Pareto":
        one, many = (results.value(name, "ks_distance", n=n) for n in (1, 200))
        assert many < one / 3
    z = np.linspace(0, 4, 4001)
    gap = max(stats.norm.cdf(z) - stats.cauchy.cdf(z / stats.norm.ppf(0.75)))
    assert_agrees(results.row("Cauchy", "ks_distance", n=200), gap)
    low, high = (results.value("lognormal", side, n=200) for side in ("too_low", "too_high"))
    assert high < 0.015 < 0.05 < low


def test_play_takes_the_means_from_lopsided_to_a_bell():
    lecture = Lecture(load("central-limit"))
    step = lecture.experiment.steps[2]
    assert step.control.play
    shapes = [lecture.frame(step, n).headline.split(": ")[1] for n in (1, 30, 1000)]
    assert shapes == ["lopsided", "nearly a bell", "a bell"]
