"""The least-squares lesson teaches what it claims to."""

import pytest
import statsmodels.api as sm
from helpers import assert_agrees, assert_matches_theory

import simlab
from simlab.lesson.experiment import load
from simlab.lesson.lecture import Lecture


def test_least_squares_beats_the_true_line_in_every_sample():
    results = simlab.run("least-squares", n=8, slope=-2, noise=3, reps=20_000).results
    assert_matches_theory(results)
    assert_agrees(results.row("least squares", "squared_error"), 54)
    assert_agrees(results.row("true line", "squared_error"), 72)
    assert results.kept("margins").min() > 0
    assert results.value("least squares", "r2", noise=0) == pytest.approx(1)


@pytest.mark.parametrize(("settings", "words"), [({"noise": 0}, "the fit is perfect")])
def test_the_title_changes_where_the_effect_vanishes(settings, words):
    assert words in simlab.run("least-squares", reps=200, **settings).message.title


def test_the_bottom_of_the_bowl_is_the_fit_of_the_points_laid_by_hand():
    lecture = Lecture(load("least-squares"), {"slope": -2, "noise": 3})
    by_hand, bowl = (lecture.frame(step) for step in lecture.experiment.steps[:2])
    x, y = by_hand.points
    reference = sm.OLS(y, sm.add_constant(x)).fit()
    curve, _, bottom = (line.get_xydata() for line in bowl.axes.lines)
    assert len(x) == 12
    assert bottom[0] == pytest.approx([reference.params[1], reference.ssr])
    assert curve[:, 1].min() >= reference.ssr


def test_each_miss_is_drawn_as_a_square():
    lecture = Lecture(load("least-squares"))
    boxes = [
        bar.get_window_extent() for bar in lecture.frame(lecture.experiment.steps[0]).axes.patches
    ]
    assert len(boxes) == 12
    assert [abs(box.width) for box in boxes] == pytest.approx([abs(box.height) for box in boxes])
