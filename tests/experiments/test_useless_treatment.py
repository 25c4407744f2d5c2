"""The useless-treatment lesson teaches what it claims to."""

import math

import numpy as np
import pytest
from helpers import assert_agrees, assert_matches_theory
from scipy import stats

import simlab
from simlab import theory
from simlab.lesson.experiment import load
from simlab.lesson.lecture import Lecture


@pytest.mark.parametrize(
    ("count", "n", "mean"),
    [
        (1, 2, 1 / math.sqrt(math.pi)),
        (1, 3, 1.5 / math.sqrt(math.pi)),
        (2, 3, 0.75 / math.sqrt(math.pi)),
        (7, 7, 0),
    ],
)
def test_mean_of_highest_has_the_known_closed_forms(count, n, mean):
    assert theory.mean_of_highest(count, n) == pytest.approx(mean, abs=1e-10)


def test_mean_of_highest_approaches_the_truncated_mean():
    limit = stats.truncnorm.mean(stats.norm.isf(0.2), np.inf)
    assert 0 < limit - theory.mean_of_highest(4000, 20_000) < 1e-4


def test_only_the_fair_comparisons_clear_a_useless_treatment():
    results = simlab.run("useless-treatment", reps=10_000).results
    assert results.value("before and after", "rejection") > 0.85
    assert results.value("punished", "change") > 0.9 > -0.9 > results.value("praised", "change")
    for method in "randomised control", "baseline adjusted":
        assert_agrees(results.row(method, "bias"), 0)
        assert_agrees(results.row(method, "rejection"), 0.05)


def test_a_harmful_treatment_can_look_helpful():
    settings = {"n": 30, "worst": 0.3, "luck_sd": 2, "effect": -0.4}
    results = simlab.run("useless-treatment", reps=20_000, **settings).results
    assert_matches_theory(results)
    assert results.value("before and after", "bias") - 0.4 > 1


def test_without_luck_rounding_is_not_taken_for_an_effect():
    results = simlab.run("useless-treatment", luck_sd=0, reps=2000).results
    assert_matches_theory(results)
    for method in "before and after", "baseline adjusted":
        assert results.value(method, "rejection") == 0


@pytest.mark.parametrize(
    ("settings", "words"), [({"luck_sd": 0}, "no illusion"), ({"effect": 1}, "really adds 1.00")]
)
def test_the_title_changes_where_the_effect_vanishes(settings, words):
    assert words in simlab.run("useless-treatment", reps=200, **settings).message.title


def test_the_pile_of_studies_agrees_with_the_table():
    lecture = Lecture(load("useless-treatment"), reps=2000)
    for method in "before and after", "randomised control", "baseline adjusted":
        share = lecture.results.value(method, "rejection")
        assert f"{share:.0%} find" in lecture.frame(lecture.experiment.steps[-1], method).headline
