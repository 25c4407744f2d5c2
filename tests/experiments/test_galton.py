"""The galton lesson teaches what it claims to."""

import pytest
from helpers import assert_agrees, assert_matches_theory

import simlab
from simlab.lesson.experiment import load
from simlab.lesson.lecture import Lecture


def test_families_regress_and_the_population_does_not():
    results = simlab.run("galton", r=0.5, parent=-2.5, generations=3, reps=50_000).results
    assert_matches_theory(results)
    assert_agrees(results.row("children", "child", parent=-2.5), -1.25)
    assert_agrees(results.row("descendants", "mean", generation=3), -0.3125)
    assert_agrees(results.row("everyone", "sd", generation=3), 1)


@pytest.mark.parametrize(
    ("settings", "words"), [({"r": 1}, "no family moves"), ({"parent": 0}, "no lead to lose")]
)
def test_the_title_changes_where_the_effect_vanishes(settings, words):
    assert words in simlab.run("galton", reps=200, **settings).message.title


def test_heights_are_galtons_own_and_a_third_belongs_to_the_sweet_peas():
    lecture, heights = Lecture(load("galton")), simlab.dataset("galton")
    real, _, peas, _ = lecture.experiment.steps
    assert "r = 0.46" in lecture.frame(real).sentence
    assert "sweet peas had r = 1/3" in lecture.frame(peas).sentence
    children = heights["child"][heights["parent"] == 71.5]
    assert lecture.question(real).truth == pytest.approx(children.mean())
