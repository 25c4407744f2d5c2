"""The sampling-distribution lesson teaches what it claims to."""

import numpy as np
import pytest
from helpers import assert_agrees, assert_matches_theory
from scipy import stats

import simlab
from simlab import theory


def test_each_band_keeps_only_its_own_promise():
    results = simlab.run("sampling-distribution", n=8, noise=5, level=0.8, reps=1e5).results
    assert_matches_theory(results)
    assert_agrees(results.row("slope", "coverage"), 0.8)
    assert_agrees(results.row("prediction band", "covers_new"), 0.8)
    assert results.value("confidence band", "covers_new") < 0.4


def test_the_band_holds_the_whole_line_less_often_than_any_one_point():
    outcome = simlab.run("sampling-distribution", reps=1e5)
    assert "any one x in 95% of samples, and the whole line in 87%" in outcome.message.takeaway
    assert_matches_theory(outcome.results)


@pytest.mark.parametrize(("df", "level"), [(3, 0.8), (28, 0.95)])
def test_whole_line_coverage_runs_from_one_point_to_working_and_hotellings(df, level):
    everywhere = stats.f.cdf(stats.t.ppf((1 + level) / 2, df) ** 2 / 2, 2, df)
    assert theory.band_coverage(df, level, reach=0) == pytest.approx(level)
    assert theory.band_coverage(df, level, reach=np.inf) == pytest.approx(everywhere)
