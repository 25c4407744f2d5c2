"""The lesson on non-normal errors teaches what it claims to."""

import pytest
from helpers import assert_agrees, assert_matches_theory
from scipy import stats

import simlab


@pytest.mark.parametrize("skew", [2, -1])
def test_prediction_intervals_keep_the_wrong_shape(skew):
    results = simlab.run("non-normal-errors", n=400, skew=skew, df=6, reps=3e4).results
    assert_matches_theory(results)
    for errors, shape in {"skewed": stats.pearson3(skew), "heavy-tailed": stats.t(6)}.items():
        cut = stats.norm.isf(0.005) * shape.std()
        for side, limit in {"above": shape.sf(cut), "below": shape.cdf(-cut)}.items():
            row = results.row("prediction", f"{side}_99", errors=errors)
            assert_agrees(row, limit, rounding=0.001)
            assert_agrees(results.row("slope", f"{side}_95", errors=errors), 0.025, rounding=0.001)


def test_errors_with_no_skew_are_normal():
    outcome = simlab.run("non-normal-errors", n=6, skew=0, regressor="skewed", reps=5e4)
    assert_matches_theory(outcome.results)
    assert outcome.message.title.startswith("With normal errors")
