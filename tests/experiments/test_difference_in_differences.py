"""`difference-in-differences` teaches what it claims to."""

import numpy as np
import pytest
from helpers import assert_agrees, assert_matches_theory

import simlab
from simlab.lesson.experiment import load


def test_lasting_shocks_fool_the_usual_test_and_not_the_clustered_one():
    results = simlab.run("difference-in-differences", rho="0,0.8", reps=4000, seed=3).results
    assert_matches_theory(results)
    assert results.theory("classical", "rejection", rho=0) == pytest.approx(0.05)
    assert results.theory("classical", "rejection", rho=0.8) > 0.4
    for row in results.select(None, "rejection"):
        assert row["theory"] is not None
        if row["method"] != "classical":
            assert_agrees(row, 0.05)


def test_the_regression_is_the_difference_of_two_differences():
    module = load("difference-in-differences").module
    design = module.design(module.Parameters.read({"states": 7, "years": 5}), 0.5)
    sample = design.sample(3)
    rates = sample.y.reshape(7, 5)
    change = np.mean(rates[:, 2:], axis=1) - np.mean(rates[:, :2], axis=1)
    assert design.fit(sample).coef[1] == pytest.approx(change[:3].mean() - change[3:].mean())
