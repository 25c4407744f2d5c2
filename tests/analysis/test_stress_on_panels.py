"""On published data, the recommended interval is checked in ways that `stress` does not try."""

import numpy as np
import pandas as pd
import pytest
from helpers import Z

import simlab

PANELS = {
    "castle": ("l_homicide ~ post | sid + year", "sid"),
    "Produc": ("log(gsp) ~ log(pcap) + log(pc) + log(emp) + unemp | state", "state"),
    "sleepstudy": ("Reaction ~ Days", "Subject"),
    "organ": ("Rate ~ treat | State + Quarter_Num", "State"),
    "Grunfeld": ("invest ~ value + capital + C(firm)", "firm"),
    "anorexia": ("Postwt ~ Treat + Prewt", None),
    "birthwt": ("low ~ ht + smoke + lwt", None),
}
REPS = 1000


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
    """Give each state another's law."""
    y, post = (
        data.pivot(index="sid", columns="year", values=v).values for v in ("l_homicide", "post")
    )
    laws, places = post[each_permuted(rng, len(y))].reshape(REPS, -1), np.nonzero(y == y)
    return simlab.ols(y.ravel(), [laws], absorb=places), 0, places[0]


def reassigned_residuals(data, rng):
    x, states = (
        np.column_stack([np.log(data[["pcap", "pc", "emp"]]), data.unemp]),
        data.state.values,
    )
    fit = simlab.ols(y := np.log(data.gsp.values), x, absorb=states)
    errors = fit.resid.reshape(48, -1)[each_permuted(rng, 48)] * rng.choice([-1, 1], (REPS, 48, 1))
    drawn = y - fit.resid + errors.reshape(REPS, -1)
    return simlab.ols(drawn, x, absorb=states), fit.coef[0], states


def resampled_subjects(data, rng):
    y, days = data.Reaction.values, data.Days.values
    drawn = y.reshape(18, -1)[rng.integers(18, size=(REPS, 18))].reshape(REPS, -1)
    return simlab.ols(drawn, days), simlab.ols(y, days).coef[1], data.Subject.values


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("castle", shuffled_laws),
        ("Produc", reassigned_residuals),
        ("sleepstudy", resampled_subjects),
    ],
)
def test_cr2_is_recommended_and_covers_under_an_independent_check(panels, stress, name, check):
    assert stress(name, reps=2500).verdict["method"] == "CR2"
    fit, truth, groups = check(pd.read_csv(panels / f"{name}.csv"), np.random.default_rng(1))
    least = 0.95 - Z * np.sqrt(0.95 * 0.05 / REPS)
    assert fit.estimate("x1", truth, "CR2", groups=groups).covers.mean() >= least
    assert fit.estimate("x1", truth, "HC1").covers.mean() < least  # so the check has teeth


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


def test_the_verdict_does_not_depend_on_the_seed(stress, monkeypatch):
    monkeypatch.setattr("simlab.analysis.contest.REPS", 2000)  # close calls still get more
    assert {stress("anorexia", seed=seed).verdict["method"] for seed in range(5)} == {"HC3"}
