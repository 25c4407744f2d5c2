"""The checks stay quiet on flawless data, and find clear flaws."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import simlab
from simlab.diagnostics import Diagnosis, Reliance, sorted_by_response


def flags(y, x):
    checks = Diagnosis(simlab.ols(y, x), y, x, exact_rows=0).checks
    return {name for name, check in checks.items() if check.flagged}


@pytest.mark.parametrize(
    ("n", "k", "reps"),
    [
        (20, 1, 250),
        (20, 10, 250),
        (100, 3, 250),
        pytest.param(10_000, 2, 200, marks=pytest.mark.exhaustive),
    ],
)
def test_under_one_flawless_sample_in_five_draws_a_flag(n, k, reps):
    rng, flagged = np.random.default_rng(n + k), 0
    for _ in range(reps):
        x = rng.normal(size=(n, k))
        flagged += bool(flags(x.sum(1) + rng.normal(size=n), x))
    assert flagged < reps / 5


@pytest.mark.parametrize(
    ("check", "spoil"),
    [
        ("straightness", lambda x, errors: errors + x**2),
        ("equal variance", lambda x, errors: errors * np.exp(x / 2)),
        ("independence", lambda x, errors: lfilter([1], [1, -0.6], errors)),
        ("normality", lambda x, errors: np.exp(errors)),
        ("normality", lambda x, errors: np.append(7, errors[1:])),
    ],
)
def test_clear_flaws_are_found(check, spoil):
    samples = np.random.default_rng(0).normal(size=(20, 2, 300))
    assert all(check in flags(x + spoil(x, errors), x[:, None]) for x, errors in samples)


def test_leverage_flags_a_lone_row_but_not_a_skewed_predictor():
    rng = np.random.default_rng(4)
    skewed = [flags(rng.normal(size=100), x) for x in rng.lognormal(size=(150, 100, 3))]
    assert np.mean([bool(found) for found in skewed]) < 0.2
    x = np.append(12, rng.normal(size=49))
    assert "leverage" in flags(x + rng.normal(size=50), x[:, None])


def test_one_wild_row_is_not_also_a_curve_but_does_not_hide_one():
    x, errors = np.random.default_rng(5).normal(size=(2, 100))
    x[0], errors[0] = 7, -15
    assert flags(x + errors, x[:, None]) == {"influence"}
    assert flags(x + errors + x**2 * (x < 7), x[:, None]) >= {"influence", "straightness"}


def test_each_of_anscombes_sets_gets_its_own_diagnosis():
    reports = [simlab.fit("anscombe", f"y{k} ~ x{k}") for k in "1234"]
    found = [{each["check"] for each in report.checks if each["flagged"]} for report in reports]
    assert found == [set(), {"straightness"}, {"influence"}, {"leverage", "influence"}]
    assert reports[3].checks[-1]["rows"] == [8]
    assert not any(
        "HC3" in each["remedy"] or "No row" in each["finding"] for each in reports[3].checks
    )


def test_an_outlier_is_judged_as_by_statsmodels():
    x, errors = np.random.default_rng(1).normal(size=(2, 40))
    for size in np.linspace(3, 6, 13):
        y = x + np.append(size, errors[1:])
        bonferroni = sm.OLS(y, sm.add_constant(x)).fit().outlier_test()[:, 2]
        rows = Diagnosis(simlab.ols(y, x), y, x[:, None]).normality.rows
        assert list(rows) == list(np.flatnonzero(bonferroni < 0.002))
    assert list(rows) == [0]


def test_a_file_sorted_by_y_is_not_called_correlated():
    rng = np.random.default_rng(2)
    data = pd.DataFrame({"x": rng.normal(size=200), "g": rng.choice([*"abcd"], 200)})
    data["y"] = data.x + rng.normal(size=200)
    heights = pd.DataFrame(simlab.dataset("galton"))
    for table, formula in [
        (heights, "child ~ parent"),
        (heights.sort_values(["parent", "child"]), "child ~ parent"),
        (data.sort_values("y", ascending=False), "exp(y) ~ x"),
        (data.sort_values(["g", "y"]), "y ~ x"),
        (data.sort_values(["g", "y"]), "y ~ g"),
    ]:
        check = simlab.fit(table[::2], formula).checks[2]
        assert (check["flagged"], check["p"], "sorted by" in check["finding"]) == (
            False,
            None,
            True,
        )


def test_a_series_that_grows_is_not_called_sorted():
    economy = sm.datasets.macrodata.load_pandas().data
    assert economy["pop"].is_monotonic_increasing
    for predictor in "year", "realgdp", "unemp":
        y = economy["pop"].to_numpy()
        assert not sorted_by_response(y, y - simlab.ols(y, economy[predictor].to_numpy()).resid)


def test_a_group_is_essential_exactly_when_dropping_it_loses_the_coefficient():
    rng = np.random.default_rng(3)
    groups, late = np.repeat(np.arange(6), 4), np.tile([0, 0, 1, 1], 6)
    treated = [(groups == 2) * late, (groups >= 4) * late]
    x = np.column_stack([rng.normal(size=24), *treated, groups[:, None] == np.arange(6)])
    reliance = Reliance(simlab.ols(rng.normal(size=24), x, intercept=False), groups)
    for term, unit in enumerate(np.eye(x.shape[1])):
        rest = [x[groups != group] for group in range(6)]
        lost = [not np.allclose(np.linalg.pinv(rows) @ rows @ unit, unit) for rows in rest]
        assert_allclose(
            [groups[rows[0]] for rows in reliance.essential(term)], np.flatnonzero(lost)
        )
    assert [len(reliance.essential(term)) for term in range(3)] == [0, 1, 0]
