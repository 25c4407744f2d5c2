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
from simlab.analysis.contest import Contest
from simlab.analysis.model import Model
from simlab.analysis.scenarios import scenarios
from simlab.data.model_matrix import build
from simlab.engine.results import Results
from simlab.methods import Dependence, find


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
    report = simlab.stress(panel(), "y ~ x + z", reps=5000, **options)
    exact = [row for row in report.results if row["theory"] and row["measure"] == "coverage"]
    not_normal = {"skewed", "heavy-tailed", "own-residuals"}
    assert {row["condition"]["scenario"] for row in exact} == set(report.scenarios) - not_normal
    for row in exact:
        assert_agrees(row, row["theory"])
    assert exact[0]["theory"] == pytest.approx(options.get("level", 0.95))
    assert not layout_faults(report.figure())


def coverages(report):
    rows = pd.DataFrame(report.results).query("measure == 'coverage'")
    return rows.assign(scenario=rows.condition.str["scenario"]).pivot_table(
        "value", "scenario", "method"
    )


def test_the_verdict_follows_from_the_rows(cli):
    found = json.loads(
        cli(["stress", "test-scores", "`Test Score` ~ .", "--json", "--no-figure"])[1]
    )
    rows = pd.DataFrame(found["results"]).query("measure == 'coverage'")
    worst = rows.groupby("method").value.min()
    own = simlab.fit("test-scores", "`Test Score` ~ .", se="HC3").coefficients[1]
    verdict = [found["verdict"][key] for key in ("method", "low", "high", "worst_coverage")]
    assert verdict == ["HC3", own["low"], own["high"], worst["HC3"]]
    assert set(worst.index) - set(found["candidates"]) == {"HC0"}
    assert "confounding" in found["notes"][-1]


def contest(reps=10**6, **records):
    """Each record is a method's coverage and width in the only scenario."""
    common = {"condition": {"scenario": "normal"}, "reps": reps}
    rows = [
        common | {"method": method, "measure": measure, "value": value}
        for method, record in records.items()
        for measure, value in zip(("coverage", "width"), record, strict=True)
    ]
    return Contest(Results(rows, 1, reps), list(records), 0.95)


def test_the_first_that_holds_wins_unless_a_later_one_is_clearly_narrower():
    assert contest(a=(0.95, 1), b=(0.94, 0.9)).winner() == "a"
    assert contest(a=(0.99, 1), b=(0.94, 0.8)).winner() == "b"
    assert contest(a=(0.92, 1), b=(0.94, 2), c=(0.9, 0.5)).winner() == "b"
    assert contest(a=(0.9296, 1)).winner() == "a"  # the table shows 93.0%
    assert contest(a=(0.9294, 1)).winner() is None
    assert contest(2000, a=(0.935, 1)).undecided()
    assert not contest(2000, a=(0.96, 1), b=(0.93, 0.95)).undecided()


def test_only_a_close_verdict_gets_more_replications(monkeypatch):
    monkeypatch.setattr("simlab.analysis.contest.REPS", 400)
    report = simlab.stress(panel(), "y ~ x")
    assert max(row["reps"] for row in report.results) > report.reps == 400
    assert "Monte Carlo error" not in report.verdict["text"]
    assert {row["reps"] for row in simlab.stress(panel(), "y ~ x", reps=100).results} == {100}


@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ({"time": "day"}, {"EWC", "NW"}),
        ({"cluster": "g"}, set()),
        ({"cluster": "g", "time": "t"}, set()),
    ],
)
def test_named_dependence_is_honoured_even_where_the_residuals_show_none(options, allowed):
    report = simlab.stress(panel(), "y ~ z", reps=200, **options)
    named = Dependence.SERIAL if allowed else Dependence.CLUSTER
    assert {find(name).allows for name in report.candidates} == {named}
    assert report.verdict["method"] in [*report.candidates, None]
    assert {"EWC", "NW"} & set(report.intervals) == allowed


def test_options_that_contradict_each_other_are_refused():
    with pytest.raises(SimlabError, match="needs one series"):
        simlab.stress(panel(), "y ~ x", time="t", cluster="g", lags=1)
    with pytest.raises(SimlabError, match="--independent denies"):
        simlab.stress(panel(), "y ~ x", time="day", independent=True)


def test_unnamed_dependence_gets_no_verdict_until_the_rows_are_declared_independent(cli):
    data = panel()
    data.assign(y=data.x).to_csv("walk.csv")
    refused, declared = (
        json.loads(cli(f"stress walk.csv y~w --reps 2000 --json --no-figure {option}")[1])[
            "verdict"
        ]
        for option in ("", "--independent")
    )
    assert [refused[key] for key in ("method", "low", "high")] == [None] * 3
    assert all(option in refused["text"] for option in ("--time", "--cluster", "--independent"))
    assert declared["method"] == "HC3"


@pytest.mark.parametrize(
    ("column", "cluster", "reason"),
    [("day", None, "rests on only 1 of the 48 rows"), ("g", "g", "only one is treated")],
)
def test_a_single_treated_row_or_cluster_is_the_reason_given(column, cluster, reason):
    data = panel()
    report = simlab.stress(data.assign(x=data[column] == 5), "w ~ x", cluster=cluster, reps=500)
    assert (report.verdict["method"], reason in report.verdict["text"]) == (None, True)
    assert not layout_faults(report.figure())


def test_a_shortfall_quotes_its_own_table_and_gives_a_next_step():
    report = simlab.stress(panel(), "x ~ day", time="day", reps=2000)
    best = coverages(report)[report.candidates].min().max()
    assert report.verdict["worst_coverage"] == best < 0.93
    assert f"only {best:.1%} (serial)" in report.verdict["text"]
    assert "changes from one period to the next" in report.verdict["text"]


def test_a_lagged_response_gets_no_verdict():
    verdict = simlab.stress(panel(), "y ~ lag(y)", time="day", reps=100).verdict
    assert (verdict["method"], "own past" in verdict["text"]) == (None, True)


@pytest.mark.parametrize("low", [0, 1])
def test_a_response_with_two_values_is_redrawn_as_those_and_the_truth_is_its_line(low):
    data = panel().assign(y=lambda table: low + (table.y > table.y.median()))
    model = Model.of(build(data, "y ~ x + z", cluster="g", weights="w"))
    cases = scenarios(model, 1, Dependence.CLUSTER)
    assert list(cases) == ["binary", "no-effect", "serial", "clustered", "cluster-slopes"]
    for case in cases.values():
        design = case.design(model, 1, [find("HC3")], 0.95)
        sample = design.samples(1, 2000)
        assert set(sample.y.round(9).ravel()) == {low, low + 1}
        slopes = design.fit(sample).coef[:, 1]
        assert abs(slopes.mean() - design.truth) < Z * stats.sem(slopes)


def test_time_puts_the_rows_in_order():
    data = panel().assign(day=pd.date_range("2024-01-01", periods=48).astype(str))
    ordered, shuffled = (
        simlab.stress(table, "y ~ x", time="day", reps=500)
        for table in (data, data.sample(frac=1, random_state=0))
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


def test_scenarios_have_the_fitted_variance_and_find_the_real_pattern():
    rng = np.random.default_rng(1)
    x = rng.normal(size=5000)
    data = {"x": x, "y": np.exp(0.6 * x) * rng.normal(size=len(x)), "g": np.arange(len(x)) // 5}
    model = Model.of(build(data, "y ~ x", cluster="g"))
    cases = scenarios(model, 1, Dependence.CLUSTER)
    growth = np.polyfit(x, np.log(cases["estimated-variance"].variance), 1)[0]
    assert abs(growth - 1.2) < Z * np.sqrt(2 / len(x))
    del cases["heavy-tailed"]  # whose squares have no standard error
    for case in cases.values():
        y = case.design(model, 1, [find("HC3")], 0.95).samples(1, 30).y
        squares = np.mean(((y - data["y"] + model.fit.resid) / model.fit.sigma) ** 2, axis=1)
        assert abs(squares.mean() - 1) < Z * stats.sem(squares) + 2 / model.fit.df * 1.01


def test_bell_mccaffrey_degrees_of_freedom_for_two_groups():
    # Imbens and Kolesár's closed form for a dummy, with n0 and n1 rows in its groups
    n0, n1 = 27, 3
    expected = (n0 + n1) ** 2 * (n0 - 1) * (n1 - 1) / (n1**2 * (n1 - 1) + n0**2 * (n0 - 1))
    x, y = 1.0 * (np.arange(30) < n1), simlab.Generator(1, 2).normal(30)
    for fit in simlab.ols(y[0], x), simlab.ols(y, x), simlab.ols(y, [np.stack([x, x])]):
        assert_allclose(fit.estimate(1, se="HC2-BM").df, expected)
        assert_allclose(fit.se("HC2-BM"), fit.se("HC2"))


def test_the_wild_bootstrap_runs_on_request_even_with_too_few_clusters():
    rows = simlab.stress(panel(), "y ~ x", wild=True, reps=200).results
    assert_agrees(next(row for row in rows if row["method"] == "wild"), 0.95, rounding=0.005)
    few = simlab.stress(
        panel().assign(g=np.arange(48) // 24), "y ~ x", cluster="g", wild=True, reps=50
    )
    assert few.verdict["method"] != "wild"
    assert "wild interval is endless" in str(few)
    assert not layout_faults(few.figure())


def test_a_stress_test_limits_its_cells(monkeypatch):
    monkeypatch.setattr("simlab.analysis.stressing.MAX_CELLS", 89)
    with pytest.raises(simlab.SimlabError, match="89 rows times terms, not 30 and 90"):
        simlab.stress("test-scores", "`Test Score` ~ `Hours Studied` + `Hours Slept` + Aptitude")
