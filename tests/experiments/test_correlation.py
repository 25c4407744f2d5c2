"""The correlation lesson teaches what it claims to."""

import pytest
from helpers import assert_matches_theory
from scipy import stats

import simlab
from simlab.lesson.experiment import load
from simlab.lesson.lecture import Lecture


@pytest.mark.parametrize("r", [-0.7, 0, 1])
def test_both_standardised_slopes_are_r(r):
    results = simlab.run("correlation", n=12, r=r, reps=20_000).results
    assert_matches_theory(results)
    for method in "y from x", "x from y":
        assert results.value(method, "slope") == pytest.approx(results.value("correlation", "r"))
    for same in ("correlation squared", "r2"), ("forecasts", "variance"):
        assert results.value(*same) == pytest.approx(results.value("y from x", "r2"))


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"r": -1}, "on the 45° axis"), ({"r": 0}, "the best forecast is the mean")],
)
def test_the_title_changes_where_the_effect_vanishes(settings, words):
    assert words in simlab.run("correlation", reps=200, **settings).message.title


def test_r_and_its_square_agree_in_a_small_class():
    lecture = Lecture(load("correlation"), {"n": 10}, reps=200)
    first, *_, last = (lecture.frame(step) for step in lecture.experiment.steps)
    maths, physics = first.axes.collections[0].get_offsets().T
    assert stats.linregress(maths, physics).slope == pytest.approx(0.46)
    assert stats.pearsonr(maths, physics).statistic == pytest.approx(0.46)
    for words in last.headline, lecture.message.takeaway:
        assert "r = 0.46" in words
        assert "21% of the variance" in words
