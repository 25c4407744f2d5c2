"""The lesson on stepwise selection teaches what it claims to."""

import statsmodels.api as sm
from helpers import assert_agrees, assert_matches_theory
from simlab.experiments import stepwise

import simlab


def test_a_holdout_exposes_a_stepwise_model():
    results = simlab.run("stepwise", n=30, candidates=20, enter=0.1, reps=3000).results
    assert_matches_theory(results)
    assert_agrees(results.row("search", "finds_a_model"), 1 - 0.9**20)
    assert results.value("search", "significant") > 0.5
    assert results.value("search", "r2") > 0.2 > -0.2 > results.value("holdout", "r2")


def test_forward_selection_matches_refitting_every_candidate():
    rng = simlab.Generator(3, batch=8)
    ys, xs = rng.normal(25), rng.normal((25, 12))
    for y, x, order, size in zip(ys, xs, *stepwise.select_forward(ys, xs, 0.3), strict=True):
        chosen = []
        while len(chosen) < stepwise.MOST:
            p, best = min(
                (sm.OLS(y, sm.add_constant(x[:, [*chosen, j]])).fit().pvalues[-1], j)
                for j in range(12)
                if j not in chosen
            )
            if p >= 0.3:
                break
            chosen.append(best)
        assert list(order[:size]) == chosen


def test_the_title_admits_when_the_effect_vanishes():
    outcome = simlab.run("stepwise", reps=2, candidates=1, enter=0.001)
    assert "found no model" in outcome.message.title
