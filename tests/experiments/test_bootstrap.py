"""`bootstrap` teaches what it claims to."""

import numpy as np
from helpers import assert_agrees, assert_matches_theory
from scipy import stats

import simlab


def test_the_percentile_interval_covers_as_often_as_scipys():
    results = simlab.run("bootstrap", n=8, reps=6000, seed=3).results
    assert_matches_theory(results)
    rng, reps = np.random.default_rng(3), 3000
    waits = rng.exponential(10, (reps, 8))
    found = stats.bootstrap([waits], np.mean, n_resamples=999, axis=1, method="percentile", rng=rng)
    low, high = found.confidence_interval
    covered = np.mean((low < 10) & (high > 10))
    their_mcse = np.sqrt(covered * (1 - covered) / reps)
    assert_agrees(results.row("the bootstrap", "coverage"), covered, their_mcse=their_mcse)
    assert covered < 0.88
    assert results.value("bootstrap-t", "coverage") > 0.92


def test_without_skew_the_t_intervals_keep_their_promise():
    results = simlab.run("bootstrap", n=12, skew=0.1, reps=4000, seed=3).results
    for method in "t formula", "bootstrap-t":
        assert_agrees(results.row(method, "coverage"), 0.95)
