"""The lesson on interaction teaches what it claims to."""

from helpers import agrees, assert_agrees, assert_matches_theory

import simlab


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
