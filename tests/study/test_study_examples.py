"""Four example studies, against the rejection rates that benchmarks/examples.py prints."""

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


@pytest.mark.parametrize("reps", [500, pytest.param(6000, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize(("name", "condition", "rates"), RATES)
def test_an_example_agrees_with_a_second_implementation(name, condition, rates, reps):
    study = loading.load(EXAMPLES / f"{name}.toml")
    assert condition in study.conditions
    results = simulate(study.trial, [condition], reps)
    for row, rate in zip(results.select(None, "coverage"), rates, strict=True):
        if rate is not None:
            assert_agrees(row, 1 - rate, their_mcse=(rate * (1 - rate) / THEIR_REPS) ** 0.5)


def test_three_treated_of_thirty_agree_with_exact_theory():
    study = loading.load(EXAMPLES / "imbens_kolesar.toml")
    results = simulate(study.trial, study.conditions, 50_000)
    assert all(row["theory"] for row in results.select(None, "coverage"))
    assert_matches_theory(results)
