"""Four example studies, against published tables and the rates of benchmarks/examples.py."""

from pathlib import Path

import pytest
from helpers import assert_agrees, assert_matches_theory

from simlab import simulate
from simlab.study import loading

EXAMPLES = Path(__file__).parents[2] / "examples"
THEIR_REPS = 20_000
RATES = [  # of false rejections, in the order of the file's methods
    ("cameron_gelbach_miller", {"clusters": 5}, [0.4696, 0.2124, 0.1030, 0.0730]),
    ("cameron_gelbach_miller", {"clusters": 10}, [0.4935, 0.1330, 0.0837, 0.0583]),
    ("imbens_kolesar", {"errors.gamma": 0.6931}, [0.2681, 0.2304, 0.1761, 0.0543]),
    ("imbens_kolesar", {"errors.gamma": -0.6931}, [0.0022, 0.1320, 0.1011, 0.0079]),
    ("long_ervin", {"n": 25, "errors.gamma": 0.5}, [0.2597, 0.2798, 0.2396, 0.1851, 0.1121]),
    ("long_ervin", {"n": 100, "errors.gamma": 0.5}, [0.3191, 0.1499, 0.1419, 0.1220, 0.0985]),
    ("placebo_laws", {"clusters": 6}, [0.3865, 0.0603, None, 0.0793]),
    ("placebo_laws", {"clusters": 10}, [0.3799, 0.0514, None, 0.0556]),
]
# Table 2 of Cameron, Gelbach and Miller's working paper: methods 1, 3, 4 and 13
FEW_CLUSTERS = {
    5: [0.426, 0.195, 0.088, 0.054],
    10: [0.479, 0.132, 0.084, 0.062],
    15: [0.489, 0.096, 0.065, 0.056],
    20: [0.490, 0.093, 0.072, 0.045],
    25: [0.504, 0.095, 0.067, 0.060],
    30: [0.472, 0.069, 0.057, 0.045],
}
# Table 8.1.1 of Angrist and Pischke's Mostly Harmless Econometrics, whose design Imbens and Kolesár
# use. Its HC0 is left out: that is HC1 times 28/30, where the root of 28/30 is right.
FEW_TREATED = {
    0.6931: [0.278, None, 0.177, None],
    0.1625: [0.098, None, 0.156, None],
    0: [0.061, None, 0.150, None],
}


def assert_rejects_at(name, condition, rates, reps, their_reps):
    study = loading.load(EXAMPLES / f"{name}.toml")
    assert condition in study.conditions
    results = simulate(study.trial, [condition], reps)
    for row, rate in zip(results.select(None, "coverage"), rates, strict=True):
        if rate is not None:
            assert_agrees(row, 1 - rate, their_mcse=(rate * (1 - rate) / their_reps) ** 0.5)


@pytest.mark.parametrize(("clusters", "rates"), FEW_CLUSTERS.items())
def test_few_clusters_agree_with_the_published_table(clusters, rates):
    assert_rejects_at("cameron_gelbach_miller", {"clusters": clusters}, rates, 1000, 1000)


@pytest.mark.parametrize(("gamma", "rates"), FEW_TREATED.items())
def test_few_treated_agree_with_the_published_table(gamma, rates):
    assert_rejects_at("imbens_kolesar", {"errors.gamma": gamma}, rates, 25_000, 25_000)


@pytest.mark.parametrize("reps", [500, pytest.param(6000, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize(("name", "condition", "rates"), RATES)
def test_an_example_agrees_with_a_second_implementation(name, condition, rates, reps):
    assert_rejects_at(name, condition, rates, reps, THEIR_REPS)


def test_three_treated_of_thirty_agree_with_exact_theory():
    study = loading.load(EXAMPLES / "imbens_kolesar.toml")
    results = simulate(study.trial, study.conditions, 50_000)
    assert all(row["theory"] for row in results.select(None, "coverage"))
    assert_matches_theory(results)
