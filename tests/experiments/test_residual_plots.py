"""`residual-plots` teaches what it claims to, and its game is fair."""

import numpy as np
import pytest
from helpers import assert_agrees
from scipy import stats
from simlab.experiments import residual_plots

import simlab
from simlab.lesson.experiment import load
from simlab.lesson.lecture import Lecture


def game(seed):
    lecture = Lecture(load("residual-plots"), seed=seed)
    return lecture, lecture.experiment.steps[-1]


@pytest.mark.parametrize("n", [10, 40])
def test_without_a_flaw_the_real_plot_is_found_once_in_twenty(n):
    rows = simlab.run("residual-plots", n=n, strength=0, reps=5000).results.rows
    assert len(rows) == 4
    for row in rows:
        assert row["theory"] == 0.05
        assert_agrees(row, 0.05)


def test_a_stronger_flaw_is_found_more_often():
    results = simlab.run("residual-plots", strength="0.25,0.6,1.25", reps=500).results
    for flaw in residual_plots.FLAWS:
        faint, middling, plain = (row["value"] for row in results.select(flaw))
        assert faint < middling < plain
        assert plain > 0.95


@pytest.mark.parametrize(("index", "flaw"), list(enumerate(residual_plots.FLAWS)))
def test_each_flaw_raises_its_own_score_the_most(index, flaw):
    resid = residual_plots.residuals(simlab.Generator(1, 200), residual_plots.design(60, flaw, 1))
    assert residual_plots.oddness(resid).mean(axis=1).argmax() == index


def test_the_real_plot_is_as_likely_in_any_place_and_has_no_telling_size():
    places = []
    for seed in range(25):
        lecture, step = game(seed)
        for number in lecture.slider(step).stops:
            plots, place = residual_plots.hidden(lecture.view(step, number), number)
            assert plots.std(axis=1) == pytest.approx(plots[place].std())
            places.append(place)
    assert stats.chisquare(np.bincount(places, minlength=20)).pvalue > 1e-5


def test_the_answer_is_the_flawed_plot_and_is_marked_only_afterwards():
    lecture, step = game(3)
    question, frame = lecture.question(step, 1), lecture.frame(step, 1)
    plots, _ = residual_plots.hidden(lecture.view(step, 1), 1)
    bends = np.polyfit(np.arange(plots.shape[1]), plots.T, 2)[0]
    assert question.answer == str(np.abs(bends).argmax() + 1)
    assert f"is {question.answer}: it has a curve" in frame.headline
    assert len(np.unique(question.picture.axes.collections[-1].get_facecolors(), axis=0)) == 1
    assert f"1 time in {1 / stats.binom.sf(2, 8, 0.05):.0f}." in frame.sentence
