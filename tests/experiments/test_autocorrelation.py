"""`autocorrelation` teaches what it claims to."""

import itertools

import pytest
from helpers import assert_agrees

import simlab
from simlab.lesson.experiment import load
from simlab.lesson.lecture import Lecture


def test_classical_coverage_follows_the_signs_of_the_autocorrelations():
    outcome = simlab.run("autocorrelation", n=200, rho="-0.7,0,0.7", x_rho=0.7, lags=18)
    results = outcome.results
    cover = {row["method"]: row for row in results.select(None, "coverage", rho=0.7)}
    assert_agrees(cover["classical"], 0.753, rounding=0.001)
    assert_agrees(cover["NW"], 0.886, rounding=0.001)
    assert_agrees(cover["classical (x-rho 0)"], 0.95)
    assert (
        cover["HC3"]["value"]
        < 0.77
        < 0.91
        < cover["EWC"]["value"]
        < cover["Prais-Winsten"]["value"]
    )
    assert results.value("classical", "coverage", rho=-0.7) > 0.99
    assert_agrees(results.row("Durbin-Watson", "detection", rho=0), 0.05)
    assert results.value("Durbin-Watson", "detection", rho=0.7) > 0.99
    assert "18 lags" in " ".join(outcome.message.notes)


@pytest.mark.parametrize(("n", "span"), [(200, "in 200 days"), (201, "in the first 200 days")])
def test_runs_say_which_days_they_are_counted_in(n, span):
    lecture = Lecture(load("autocorrelation"), {"n": n})
    frame = lecture.frame(lecture.experiment.steps[0])
    signs = [bar[1, 1] > 0 for bar in frame.axes.collections[0].get_segments()]
    assert len(signs) == 200
    assert f"{len(list(itertools.groupby(signs)))} runs {span}" in frame.sentence


@pytest.mark.parametrize(
    ("se", "rival"),
    [
        ("classical,EWC,Prais-Winsten", "robust to streaks"),
        ("classical,Prais-Winsten", "modelling the streaks"),
    ],
)
def test_a_method_that_knows_the_form_of_the_errors_is_the_last_choice_of_rival(se, rival):
    assert rival in simlab.run("autocorrelation", rho=0.8, se=se, reps=500).message.title
