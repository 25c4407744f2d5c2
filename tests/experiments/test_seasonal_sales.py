"""`seasonal-sales` teaches what it claims to."""

import pytest
from helpers import assert_agrees, assert_matches_theory

import simlab
from simlab.lesson.experiment import load
from simlab.lesson.lecture import Lecture


def test_dummies_repair_the_correlation_and_the_right_scale_repairs_the_variance():
    results = simlab.run("seasonal-sales", years=30, purchases=200, peak=9, reps=2000).results
    assert_matches_theory(results)
    assert results.value("trend only", "lag_12", sales="totals") > 0.9
    assert_agrees(results.row("dummies", "lag_12", sales="totals"), -1 / 29, rounding=0.005)
    # The variance on each scale goes as this power of the month's expected sales.
    powers = {
        "totals": {"dummies": 1, "roots": 0, "weights": 0, "logs": -1},
        "shocks": {"dummies": 2, "roots": 1, "weights": 1, "logs": 0},
    }
    for sales, by_method in powers.items():
        for method, power in by_method.items():
            busy, quiet = (
                results.theory(method, f"variance_{month}", sales=sales) for month in (12, 1)
            )
            assert busy / quiet == pytest.approx(9.0**power, rel=0.1)


def test_without_a_season_there_is_nothing_to_repair():
    outcome = simlab.run("seasonal-sales", peak=1, reps=1000)
    assert "no season" in outcome.message.title
    assert "noisier" not in outcome.message.title
    assert_agrees(outcome.results.row("dummies", "variance_12", sales="totals"), 1)


@pytest.mark.parametrize(
    ("peak", "answers"), [(4, ["December's", "January's"]), (1, ["Neither:", "Neither:"])]
)
def test_the_noisier_month_follows_the_season(peak, answers):
    lecture = Lecture(load("seasonal-sales"), {"peak": peak, "years": 5}, reps=2000)
    questions = filter(None, map(lecture.question, lecture.experiment.steps))
    assert [question.answer.split()[0] for question in questions] == answers
