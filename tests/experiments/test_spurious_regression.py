"""`spurious-regression` teaches what it claims to."""

from helpers import assert_agrees, assert_matches_theory

import simlab


def test_random_walks_are_significant_as_often_as_published():
    results = simlab.run("spurious-regression", n="50,250", reps=20_000).results
    assert_matches_theory(results)
    for n, rate in (50, 0.662), (250, 0.847):  # Davidson and MacKinnon 1993, from 10,000 runs
        their_mcse = (rate * (1 - rate) / 10_000) ** 0.5
        assert_agrees(results.row("levels", "significant", n=n), rate, their_mcse=their_mcse)
        assert results.value("levels", "flagged", n=n) > 0.99
        assert_agrees(results.row("changes", "flagged", n=n), 0.05)


def test_differencing_harms_series_with_no_memory():
    outcome = simlab.run("spurious-regression", n=100, rho=0, reps=10_000)
    assert_matches_theory(outcome.results)
    assert outcome.results.value("changes", "significant") > 0.09
    assert "nothing to cure" in outcome.message.takeaway
