import json

import numpy as np
import pandas as pd
import pytest
from helpers import Z, assert_agrees
from layout import layout_faults
from numpy.testing import assert_allclose
from scipy import stats

import simlab
from simlab import SimlabError
from simlab.analysis.model import Model
from simlab.analysis.scenarios import scenarios
from simlab.data.model_matrix import build


def panel(n=48, seed=0):
    rng = np.random.default_rng(seed)
    x = np.cumsum(rng.normal(size=n))
    data = {"x": x, "z": rng.lognormal(size=n), "t": np.arange(n) % 8, "g": np.arange(n) // 8}
    return pd.DataFrame(
        data | {"y": x + rng.normal(size=n), "w": rng.uniform(1, 3, n), "day": np.arange(n)}
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"time": "day", "lags": 2, "weights": "w", "coef": "z"},
        {"cluster": "g", "time": "t", "level": 0.9},
        {"coef": "intercept"},
    ],
)
def test_coverage_agrees_with_exact_theory(options):
    report = simlab.stress(panel(), "y ~ x + z", **options)
    exact = [row for row in report.results if row["theory"] is not None]
    assert {row["condition"]["scenario"] for row in exact} == set(report.scenarios) - {
        "skewed",
        "heavy-tailed",
    }
    for row in exact:
        assert_agrees(row, row["theory"])
    assert exact[0]["theory"] == pytest.approx(options.get("level", 0.95))
    assert not layout_faults(report.figure())


def test_the_verdict_follows_from_the_rows(cli):
    found = json.loads(
        cli(["stress", "test-scores", "`Test Score` ~ .", "--json", "--no-figure"])[1]
    )
    table = pd.DataFrame(found["results"]).pivot_table(
        "value", "method", "measure", ["min", "mean"]
    )
    expected = table["mean", "width"][table["min", "coverage"] >= 0.93].idxmin()
    own = simlab.fit("test-scores", "`Test Score` ~ .", se=expected).coefficients[1]
    assert [found["verdict"][it] for it in ("method", "low", "high")] == [
        expected,
        own["low"],
        own["high"],
    ]
    assert "confounding" in found["notes"][-1]


def test_with_a_lone_point_of_leverage_one_nothing_can_be_trusted():
    data = panel().assign(x=np.arange(48) == 5)
    report = simlab.stress(data, "y ~ x", reps=2000)
    assert (report.verdict["method"], list(report.intervals)) == (None, ["classical", "HC0", "HC1"])
    assert "Row 6 has leverage 1" in str(report)


def test_time_puts_the_rows_in_order():
    data = panel().assign(day=pd.date_range("2024-01-01", periods=48).astype(str))
    ordered, shuffled = (
        simlab.stress(it, "y ~ x", time="day", reps=500)
        for it in (data, data.sample(frac=1, random_state=0))
    )
    assert ordered.results == shuffled.results
    with pytest.raises(SimlabError, match=r"same time: rows 1 and 9.*--cluster"):
        simlab.stress(data, "y ~ x", time="t")
    with pytest.raises(SimlabError, match="such as 2024-01-31"):
        simlab.stress(data.assign(day=["01/02/2024", "02/01/2024"] * 24), "y ~ x", time="day")


@pytest.mark.parametrize(
    "times",
    [
        ["01/13/2024", "12/30/2023", "02/01/2024"],
        ["13.01.2024", "30.12.2023", "01.02.2024"],
        ["Jan 2024", "Dec 2023", "Feb 2024"],
        ["2024Q1", "2023Q4", "2024Q2"],
    ],
)
def test_dates_that_have_only_one_order_are_accepted(times):
    assert build({"y": [2, 1, 3], "t": times}, "y ~ 1", time="t").y.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("given", "name"),
    [("x", "x"), ("X", "X"), ("I(x+z**2)", "I(x + z^2)"), ("(Intercept)", "intercept")],
)
def test_the_coefficient_is_the_one_asked_for(given, name):
    data = panel().rename(columns={"w": "X"})
    report = simlab.stress(data, "y ~ x + X + I(x + z^2)", coef=given, reps=10)
    assert report.params["coef"] == name
    assert "more --reps" in report.verdict["text"]


def test_scenarios_have_unit_variance_and_find_the_real_pattern():
    rng = np.random.default_rng(1)
    x = rng.normal(size=20_000)
    cases = scenarios(
        Model.of(build({"x": x, "y": np.exp(0.6 * x) * rng.normal(size=len(x))}, "y ~ x")), 1, False
    )
    growth = np.polyfit(x, np.log(cases["estimated-variance"].covariance()), 1)[0]
    assert abs(growth - 1.2) < Z * np.sqrt(2 / len(x))
    for name in "skewed", "rising-variance":
        errors = cases[name].draw(simlab.Generator(1, 50))
        assert abs(np.mean(errors**2) - 1) < Z * stats.sem(errors.ravel() ** 2)


def test_bell_mccaffrey_degrees_of_freedom_for_two_groups():
    # Imbens and Kolesár's closed form for a dummy, with n0 and n1 rows in its groups
    n0, n1 = 27, 3
    expected = (n0 + n1) ** 2 * (n0 - 1) * (n1 - 1) / (n1**2 * (n1 - 1) + n0**2 * (n0 - 1))
    x, y = 1.0 * (np.arange(30) < n1), simlab.Generator(1, 2).normal(30)
    for fit in simlab.ols(y[0], x), simlab.ols(y, x), simlab.ols(y, [np.stack([x, x])]):
        assert_allclose(fit.estimate(1, se="HC2-BM").df, expected)
        assert_allclose(fit.se("HC2-BM"), fit.se("HC2"))


def test_the_wild_bootstrap_runs_on_request_even_with_too_few_clusters():
    rows = simlab.stress(panel(), "y ~ x", wild=True, reps=400).results
    assert_agrees(next(row for row in rows if row["method"] == "wild"), 0.95, rounding=0.005)
    few = simlab.stress(
        panel().assign(g=np.arange(48) // 16), "y ~ x", cluster="g", wild=True, reps=50
    )
    assert few.verdict["method"] != "wild"
    assert "wild interval is endless" in str(few)
    assert not layout_faults(few.figure())


def test_a_stress_test_limits_its_cells(monkeypatch):
    monkeypatch.setattr("simlab.analysis.stressing.MAX_CELLS", 89)
    with pytest.raises(simlab.SimlabError, match="89 rows times terms, not 30 and 90"):
        simlab.stress("test-scores", "`Test Score` ~ `Hours Studied` + `Hours Slept` + Aptitude")
