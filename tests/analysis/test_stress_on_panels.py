"""On published data, the recommended interval is checked in ways that `stress` does not try."""

import numpy as np
import pandas as pd
import pytest

import simlab
from simlab.methods import find

PANELS = {
    "castle": ("l_homicide ~ post + C(sid) + C(year)", "sid"),
    "Produc": ("log(gsp) ~ log(pcap) + log(pc) + log(emp) + unemp + C(state)", "state"),
    "sleepstudy": ("Reaction ~ Days", "Subject"),
    "organ": ("Rate ~ treat + C(State) + C(Quarter_Num)", "State"),
    "Grunfeld": ("invest ~ value + capital + C(firm)", "firm"),
    "anorexia": ("Postwt ~ Treat + Prewt", None),
    "birthwt": ("low ~ ht + smoke + lwt", None),
}
REPS = 2000


@pytest.fixture
def stress(panels, monkeypatch):
    monkeypatch.setattr("simlab.analysis.contest.EXACT_ROWS", 0)  # for speed

    def run(name, **options):
        formula, cluster = PANELS[name]
        return simlab.stress(panels / f"{name}.csv", formula, **{"cluster": cluster} | options)

    return run


def each_permuted(rng, count):
    return rng.permuted(np.tile(np.arange(count), (REPS, 1)), axis=1)


def shuffled_laws(data, rng):
    """Give each state another's law. Demeaning absorbs the effects, and only narrows CR1."""
    y, post = (
        data.pivot(index="sid", columns="year", values=v).values for v in ("l_homicide", "post")
    )
    y, post = (v - v.mean(0) - v.mean(1, keepdims=True) + v.mean() for v in (y, post))
    laws = post[each_permuted(rng, len(y))].reshape(REPS, -1)
    return simlab.ols(y.ravel(), [laws]), 0, np.repeat(np.arange(len(y)), y.shape[1])


def reassigned_residuals(data, rng):
    dummies = pd.get_dummies(data.state, drop_first=True)
    x = np.column_stack([np.log(data[["pcap", "pc", "emp"]]), data.unemp, dummies])
    fit = simlab.ols(y := np.log(data.gsp.values), x)
    errors = fit.resid.reshape(48, -1)[each_permuted(rng, 48)] * rng.choice([-1, 1], (REPS, 48, 1))
    return simlab.ols(y - fit.resid + errors.reshape(REPS, -1), x), fit.coef[1], data.state.values


def resampled_subjects(data, rng):
    y, days = data.Reaction.values, data.Days.values
    drawn = y.reshape(18, -1)[rng.integers(18, size=(REPS, 18))].reshape(REPS, -1)
    return simlab.ols(drawn, days), simlab.ols(y, days).coef[1], data.Subject.values


@pytest.mark.parametrize(
    ("name", "check", "reps"),
    [
        ("castle", shuffled_laws, 3000),
        ("Produc", reassigned_residuals, 10_000),
        ("sleepstudy", resampled_subjects, 4000),
    ],
)
def test_the_recommended_interval_covers_under_an_independent_check(
    panels, stress, name, check, reps
):
    method = find(stress(name, reps=reps).verdict["method"])
    fit, truth, groups = check(pd.read_csv(panels / f"{name}.csv"), np.random.default_rng(1))
    assert fit.estimate(1, truth, method.offered(groups=groups)).covers.mean() >= 0.92
    assert fit.estimate(1, truth, "HC1").covers.mean() < 0.92  # so the check has teeth


@pytest.mark.parametrize(
    ("name", "option"),
    [("castle", "sid"), ("Produc", "state"), ("Grunfeld", "firm"), ("sleepstudy", "COL")],
)
def test_a_panel_whose_clusters_are_not_named_gets_no_verdict(stress, name, option):
    verdict = stress(name, cluster=None, reps=10).verdict
    assert (verdict["method"], f"--cluster {option}" in verdict["text"]) == (None, True)


def test_clustering_a_panel_the_wrong_way_gets_no_verdict(stress):
    assert "Cluster by state instead" in stress("Produc", cluster="year", reps=10).verdict["text"]


def test_one_treated_state_is_the_reason_given(stress):
    verdict = stress("organ", wild=True, reps=10).verdict
    assert (verdict["method"], "only one is treated" in verdict["text"]) == (None, True)


@pytest.mark.parametrize("name", ["anorexia", "birthwt"])
def test_a_small_trial_and_a_binary_outcome_get_a_small_sample_method(stress, name):
    assert stress(name).verdict["method"] in ("HC3", "HC2-BM")


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", PANELS)
def test_the_verdict_hardly_depends_on_the_seed(stress, name):
    verdicts = [stress(name, seed=seed).verdict["method"] for seed in range(20)]
    assert max(map(verdicts.count, verdicts)) >= 19
