"""The least-squares lesson teaches what it claims to."""

import pytest
import statsmodels.api as sm
from helpers import assert_agrees, assert_matches_theory

import simlab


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


@pytest.mark.parametrize(("settings", "words"), [({"noise": 0}, "the fit is perfect")])
def test_the_title_changes_where_the_effect_vanishes(settings, words):
    assert words in simlab.run("least-squares", reps=200, **settings).message.title
