"""`clustered-errors` teaches what it claims to."""

import pytest
from helpers import assert_agrees, assert_matches_theory
from simlab.experiments import clustered_errors

import simlab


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


@pytest.mark.parametrize("x_icc", [0.5, 1])
def test_clustered_pupils_are_as_precise_as_their_stated_worth(x_icc):
    p = clustered_errors.Parameters(clusters=200, size=4, x_icc=x_icc)
    results = simlab.simulate(clustered_errors.design(p, **p.main), reps=4000, seed=1)
    separate = clustered_errors.NOISE / p.worth**0.5
    assert_agrees(results.row("classical", "sd"), separate, rounding=0.01 * separate)
