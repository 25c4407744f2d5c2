"""`binary-outcomes` teaches what it claims to."""

import itertools

import numpy as np
import pytest
from helpers import assert_matches_theory

import simlab


def test_exact_values_match_a_count_of_every_possible_sample():
    results = simlab.run("binary-outcomes", n=10, slope=0.5, reps=4000, seed=3).results
    assert_matches_theory(results)
    hours, samples = np.linspace(0, 10, 10), np.array([*itertools.product([0, 1], repeat=10)])
    truth = 1 / (1 + np.exp(-0.5 * (hours - 5)))
    chances = np.where(samples, truth, 1 - truth).prod(axis=1)
    separated = abs(np.diff(samples)).sum(axis=1) <= 1
    assert results.theory("curve", "separated") == pytest.approx(chances @ separated)
    tops = [10, 1] @ np.polyfit(hours, samples.T, 1)
    assert results.theory("line", "top_chance") == pytest.approx(chances @ tops)


def test_the_line_fails_only_where_the_curve_is_steep():
    results = simlab.run("binary-outcomes", slope="0.25,1", reps=1000, seed=3).results
    gentle, steep = (
        results.value("line", "miss", slope=slope) / results.value("curve", "miss", slope=slope)
        for slope in (0.25, 1)
    )
    assert gentle < 1.1
    assert steep > 2
    assert results.value("curve", "top_chance", slope=1) < 1
    assert results.value("line", "top_chance", slope=1) > 1.1
