"""The sampling-distribution lesson teaches what it claims to."""

from helpers import assert_agrees, assert_matches_theory

import simlab


def test_each_band_keeps_only_its_own_promise():
    results = simlab.run("sampling-distribution", n=8, noise=5, level=0.8, reps=1e5).results
    assert_matches_theory(results)
    assert_agrees(results.row("slope", "coverage"), 0.8)
    assert_agrees(results.row("prediction band", "covers_new"), 0.8)
    assert results.value("confidence band", "covers_new") < 0.4
