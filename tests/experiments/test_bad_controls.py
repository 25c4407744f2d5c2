"""`bad-controls` teaches what it claims to."""

import pytest
from helpers import assert_agrees, assert_matches_theory

import simlab


@pytest.mark.parametrize("s", [0.5, 1])
def test_the_biases_are_those_worked_out_by_hand(s):
    results = simlab.run("bad-controls", n=40, strength=s, reps=4000, seed=3).results
    assert_matches_theory(results)
    by_hand = {
        ("no control", "confounder"): -1.5 * s * 16 * s / (1.5**2 + (1.5 * s) ** 2),
        ("controlled", "confounder"): 0,
        ("no control", "mediator"): 0,
        ("controlled", "mediator"): -3 * s * s,
        ("no control", "collider"): 0,
        ("controlled", "collider"): -(s + 3 * s / 4) * 25 * s / 4 / (1 + 25 * (s / 4) ** 2),
    }
    for (fit, story), bias in by_hand.items():
        assert results.theory(fit, "bias", story=story) == pytest.approx(bias, abs=1e-9)
        assert_agrees(results.row(fit, "bias", story=story), bias)
