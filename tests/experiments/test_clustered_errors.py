"""`clustered-errors` teaches what it claims to."""

import numpy as np
import pytest
from helpers import assert_agrees, assert_matches_theory
from simlab.experiments import clustered_errors

import simlab
from simlab import theory


def test_cluster_errors_recover_only_with_many_clusters():
    settings = {"clusters": "4,100", "size": 5, "icc": 0.7, "x_icc": "0,1"}
    results = simlab.run("clustered-errors", reps=5000, **settings).results
    assert_matches_theory(results)
    many = {"clusters": 100, "x_icc": 1}
    assert max(results.value(name, "coverage", **many) for name in ("classical", "HC3")) < 0.72
    assert_agrees(results.row("cluster", "coverage", **many), 0.95, rounding=0.01)
    assert results.value("cluster", "coverage", clusters=4) < 0.85
    assert_agrees(results.row("classical", "coverage", x_icc=0), 0.95)


def test_without_a_shared_shock_classical_intervals_are_exact():
    outcome = simlab.run("clustered-errors", clusters=10, icc=0, reps=2000)
    assert "no shared shock" in outcome.message.title
    for row in outcome.results.select("classical", "coverage"):
        assert row["theory"] == pytest.approx(0.95)
        assert_agrees(row, 0.95)


@pytest.mark.parametrize(("clusters", "size", "icc"), [(3, 2, 0.99), (3, 60, 0.3), (25, 8, 0.5)])
def test_cluster_level_coverage_equals_imhof_s_for_any_regressor(clusters, size, icc):
    x = np.repeat(np.arange(clusters) ** 2, size)
    covariance = np.kron(np.eye(clusters), np.full((size, size), icc)) + (1 - icc) * np.eye(len(x))
    assert clustered_errors.cluster_level_coverage(clusters, size, icc) == pytest.approx(
        theory.exact_coverage(x, covariance), abs=1e-5
    )
