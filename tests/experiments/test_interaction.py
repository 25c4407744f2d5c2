"""The lesson on interaction teaches what it claims to."""

import numpy as np
import pytest
from helpers import agrees, assert_agrees, assert_matches_theory
from scipy import stats

import simlab
from simlab.lesson.experiment import load
from simlab.lesson.lecture import Lecture


def test_parallel_lines_miss_the_gap_unless_the_slopes_are_equal():
    results = simlab.run("interaction", n=8, difference="0,-0.6", noise_sd=2, reps=20_000).results
    assert_matches_theory(results)
    assert_agrees(results.row("product", "gap_at_10", difference=-0.6), -5)
    assert not agrees(results.row("parallel", "gap_at_10", difference=-0.6), -5)
    for difference, winner in (0, "parallel"), (-0.6, "product"):
        rows = results.select(None, "squared_error", difference=difference)
        assert min(rows, key=lambda row: row["value"])["method"] == winner


def test_with_equal_slopes_a_detection_is_a_false_alarm():
    outcome = simlab.run("interaction", difference=0, reps=5000)
    assert "parallel lines are right" in outcome.message.title
    assert_agrees(outcome.results.row("product", "detected"), 0.05)


def test_the_dashed_power_is_exact_between_far_differences():
    lecture = Lecture(load("interaction"), {"difference": "0,1"}, reps=10)
    lines = lecture.frame(lecture.experiment.steps[-1]).axes.lines
    dashed = [line for line in lines if line.get_linestyle() == "--"]
    for line, n in zip(dashed, (30, 120), strict=True):
        x = np.linspace(0, 10, n)
        se, critical = 1.5 * np.sqrt(2 / np.sum((x - 5) ** 2)), stats.t.ppf(0.975, 2 * n - 4)
        for difference in 0.15, 0.55:
            power = stats.ncf.sf(critical**2, 1, 2 * n - 4, (difference / se) ** 2)
            assert np.interp(difference, *line.get_data()) == pytest.approx(power, abs=0.002)
