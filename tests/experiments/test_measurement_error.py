"""The lesson on measurement error teaches what it claims to."""

import pytest
from helpers import assert_agrees, assert_matches_theory

import simlab


def test_only_noise_in_x_biases_the_slope():
    results = simlab.run("measurement-error", n=20, slope=-3, noise_sd=2, reps=2e4).results
    assert_matches_theory(results)
    assert_agrees(results.row("noise in x", "bias", noise_sd=2), -3 / 5 + 3)
    assert_agrees(results.row("noise in y", "bias", noise_sd=2), 0)
    assert_agrees(results.row("noise in y", "coverage", noise_sd=2), 0.95)
    clean = results.theory("noise in y", "width", noise_sd=0)
    assert_agrees(results.row("noise in y", "width", noise_sd=2), clean * 17**0.5)


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"noise_sd": 0}, "no measurement error"), ({"slope": 0}, "nothing to shrink")],
)
def test_the_title_admits_when_the_effect_vanishes(settings, words):
    assert words in simlab.run("measurement-error", reps=2, **settings).message.title
