"""The lesson on an omitted variable teaches what it claims to."""

import pytest
from helpers import assert_agrees, assert_matches_theory
from scipy import stats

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


@pytest.mark.parametrize(("df", "gap"), [(7, 0), (7, 0.6), (7, 4), (98, 0.5)])
def test_a_slopes_theory_matches_numerical_integration(df, gap):
    slope, spread = theory.Slope(1 + gap, 2, df), stats.chi(df + 1)
    critical = stats.t(df).ppf(0.975)

    def held(root):
        return stats.ncf.cdf(critical**2, 1, df, (gap * root / 2) ** 2 + 1e-12)

    average = spread.expect(held, lb=0, ub=spread.isf(1e-12))
    assert slope.coverage(1) == pytest.approx(average, abs=1e-6)
    assert slope.cdf(1) == pytest.approx(
        spread.expect(lambda length: stats.norm.cdf(-gap * length / 2))
    )
    mean_sigma = 2 * stats.chi(df).mean() / df**0.5
    assert slope.mean_se == pytest.approx(mean_sigma * spread.expect(lambda length: 1 / length))
