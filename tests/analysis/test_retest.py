import json

import numpy as np
import pandas as pd
import pytest
from helpers import Z
from layout import layout_faults
from numpy.testing import assert_allclose
from scipy import stats

import simlab


def panel(n=48, seed=0):
    rng = np.random.default_rng(seed)
    x = np.cumsum(rng.normal(size=n))
    data = {"x": x, "z": rng.lognormal(size=n), "t": np.arange(n) % 8, "g": np.arange(n) // 8}
    return pd.DataFrame(
        data | {"y": x + rng.normal(size=n), "w": rng.uniform(1, 3, n), "day": np.arange(n)}
    )


def scores(treatment):
    _, first, second = (batch[0] for batch in simlab.skill_plus_luck(simlab.Generator(1), 20_000))
    return {"a": first, "b": second + treatment * (first <= np.quantile(first, 0.25))}


def test_only_an_outside_reliability_reveals_a_treatment():
    blind, told = (simlab.retest(scores(1), "a", "b", reliability=known) for known in (None, 0.5))
    group = told.groups["bottom"]
    assert abs(group["unexplained"] + group["overall_mean"] - 1) < Z * 1.5 * group["unexplained_se"]
    assert blind.groups["bottom"]["unexplained"] < group["unexplained"] / 2
    assert "cannot tell a treatment" in str(blind)
    untreated = simlab.retest(scores(0), "a", "b", reliability=0.5).groups["top"]
    assert abs(untreated["unexplained"]) < Z * untreated["unexplained_se"]


def test_a_shift_and_a_stretch_are_not_called_regression():
    first = np.arange(20.0)
    report = simlab.retest({"a": first, "b": 3 + 0.5 * first}, "a", "b")
    top = report.groups["top"]
    parts = [top[key] for key in ("regression", "overall_mean", "overall_spread", "unexplained")]
    assert parts == pytest.approx([0, -1.75, -3.75, 0])
    assert sum(parts) == pytest.approx(top["change"])
    assert not layout_faults(report.figure())


@pytest.mark.parametrize("scale", [1e-9, 1e12])
def test_a_retest_in_extreme_units_stays_readable(scale):
    report = simlab.retest(scale * panel(), "x", "y")
    assert len(report.title) < 110
    assert not layout_faults(report.figure())


@pytest.mark.parametrize(
    ("file", "first", "second"),
    [("efron_morris_1970", "y", "p"), ("galton_heights_1886", "parent", "child")],
)
def test_retest_on_real_data(cli, reference, file, first, second):
    path = reference / f"real/{file}.csv"
    found, data = (
        json.loads(cli(["retest", str(path), first, second, "--json"])[1]),
        pd.read_csv(path),
    )
    line = stats.linregress(data[first], data[second])
    assert found["correlation"] == pytest.approx(line.rvalue)
    assert_allclose(
        [row["forecast"] for row in found["forecasts"]], line.intercept + line.slope * data[first]
    )
    assert found["groups"]["top"]["regression"] < 0 < found["groups"]["bottom"]["regression"]


def test_reports_that_list_every_row_have_a_limit(monkeypatch):
    monkeypatch.setattr("simlab.report.report.MAX_LISTED", 4)
    data = {"a": [1, 2, 4, 3, 7], "b": [2, 1, 5, 5, 6]}
    with pytest.raises(simlab.SimlabError, match="limit is 4 complete rows, not 5"):
        simlab.retest(data, "a", "b")
    with pytest.raises(simlab.SimlabError, match="limit is 4 new rows, not 5"):
        simlab.fit(data, "a ~ b", predict=data)
    monkeypatch.setattr("simlab.report.report.MAX_LISTED_CELLS", 6)
    with pytest.raises(simlab.SimlabError, match="limit is 3 new rows, not 5"):
        simlab.fit(data | {"c": [1, 0, 0, 1, 3]}, "a ~ b + c", predict=data | {"c": [1] * 5})


def test_a_label_names_the_rows_everywhere():
    report = simlab.retest("batters", "first", "rest", label="name")
    assert report.forecasts[0]["label"] == "Roberto Clemente"
    assert "Max Alvis" in str(report)
    assert "Max Alvis" in report.to_csv()
    assert not layout_faults(report.figure())
    data = {"a": [1, None, 3, 4, 5], "b": [2, 1, 4, 3, 5], "who": ["p", "q", None, "s", "t"]}
    names = [row["label"] for row in simlab.retest(data, "a", "b", label="who").forecasts]
    assert names == ["p", "", "s", "t"]
