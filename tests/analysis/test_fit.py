"""`simlab fit`, through the command line, against R, NIST and statsmodels."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from layout import layout_faults
from numpy.testing import assert_allclose
from samples import NIST
from statsmodels.stats import diagnostic

import simlab
from simlab import theory
from simlab.diagnostics import statistics

SCORES = "`Test Score` ~ `Hours Studied` + `Hours Slept` + Aptitude"
X, Y = [1, 2, 3, 4, 5, 6], [3, 5, 4, 8, 9, 12]


@pytest.fixture
def fit(cli):
    """Return the JSON of a fit, with its printed form under "text"; or the error message."""

    def run(data, formula="y ~ x", *options):
        if isinstance(data, dict):
            pd.DataFrame(data).to_csv("data.csv", index=False)
        line = ["fit", "data.csv" if isinstance(data, dict) else str(data), formula, *options]
        status, out, err = cli([*line, "--no-figure", "--json"])
        if status:
            assert (status, out) == (2, "")
            return err
        text = cli([*line, "--no-figure"])[1]
        assert not {"nan", "inf", "None"} & set(text.split())
        return json.loads(out) | {"text": text}

    return run


def column(found, name):
    return [each[name] for each in found["coefficients"]]


def checks(found):
    return {each["check"]: each for each in found["checks"]}


def test_test_scores_match_r(fit):
    simple = fit("test-scores", "`Test Score` ~ `Hours Studied`")
    assert_allclose(
        [*column(simple, "estimate"), column(simple, "se")[1], simple["r2"]],
        [54.1401468, 4.29881349, 0.685032515, 0.584445932],
    )
    found = fit("test-scores", SCORES, "--predict", "Hours Studied=6, Hours Slept=7, Aptitude=10")
    tested, (new,) = checks(found), found["predictions"]
    assert column(found, "term") == ["intercept", "Hours Studied", "Hours Slept", "Aptitude"]
    for ours, theirs in [
        (
            [found[key] for key in ("r2", "adjusted_r2", "sigma", "f")],
            [0.950535330, 0.944827868, 2.207307543, 166.542561],
        ),
        (column(found, "estimate"), [16.958850359, 6.439307208, 2.519197359, 0.925461329]),
        (column(found, "se"), [3.089266711, 0.293898644, 0.206412117, 0.121851345]),
        (column(found, "se_hc3"), [2.37036023, 0.273207507, 0.338908076, 0.109731359]),
        (column(found, "beta")[1:], [1.14515088, 0.633137498, 0.334950785]),
        (column(found, "vif")[1:], [1.43588788, 1.41455649, 1.02231406]),
        ([tested["independence"][key] for key in ("statistic", "p")], [2.60378016, 0.0938675]),
        ([tested["equal variance"][key] for key in ("statistic", "p")], [1.89467469, 0.594552]),
        ([tested["straightness"][key] for key in ("statistic", "p")], [0.135157431, 0.874239]),
        ([tested["influence"][key] for key in ("statistic", "row")], [1.01265541, 22]),
        (
            [new[key] for key in ("estimate", "prediction_low", "prediction_high")],
            [82.4836884, 77.8529788, 87.114398],
        ),
    ]:
        assert_allclose(ours, theirs, rtol=1e-6)
    for options, se in [
        (["--se", "hc1"], [2.04137668, 0.233282906, 0.286691184, 0.0957987173]),
        (["--se", "HC4"], [2.2663085, 0.261521716, 0.324123181, 0.104358256]),
        (["--se", "NW", "--lags", "2"], [1.8529207, 0.203544394, 0.286716286, 0.0736235712]),
    ]:
        assert_allclose(column(fit("test-scores", SCORES, *options), "se"), se)


def test_galton_matches_r(fit, reference):
    slope = fit(reference / "real/galton_heights_1886.csv", "child ~ parent")["coefficients"][1]
    assert_allclose([slope["estimate"], slope["se"]], [0.646290582, 0.0411358822])


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_digits(fit, reference, name):
    facts = json.loads((reference / "nist/certified.json").read_text())[name]
    powers = (f"I(x^{power})" for power in range(1, (facts["polynomial_degree"] or 1) + 1))
    formula = f"y ~ {'.' if name == 'Longley' else ' + '.join(powers)} + {int(facts['intercept'])}"
    found = fit(reference / "nist" / facts["file"], formula)
    assert_allclose(
        column(found, "estimate"),
        np.array(facts["coefficients"], float),
        1e-7 if name == "Filip" else 1e-12,
    )


def test_small_inputs_that_have_tripped_other_tools(fit):
    def slope(found):
        return pytest.approx(
            [found["coefficients"][1][key] for key in ("estimate", "se")], abs=1e-6
        )

    base = {"x": X, "y": Y}
    assert slope(fit(base)) == [1.742857, 0.284760]
    assert "'z' is a linear function of 'x'" in fit(base | {"z": 2 * np.array(X)}, "y ~ x + z")

    origin = fit({"x": X[:5], "y": [21, 19, 22, 20, 23]}, "y ~ x - 1")
    assert (round(origin["r2"], 6), "uncentred" in origin["text"]) == (0.840550, True)

    lone = fit(base | {"d": [0, 0, 0, 0, 0, 1]}, "y ~ x + d", "--se", "HC3")
    assert (column(lone, "se"), "Row 6 has leverage 1" in lone["text"]) == ([None] * 3, True)

    series = fit(
        {"x": range(1, 11), "y": [2, 4, 5, 5, 4, 5, 7, 10, 12, 12]},
        "y ~ x",
        "--se",
        "NW",
        "--lags",
        "2",
    )
    assert (round(column(series, "se")[1], 6), "2 lags, Bartlett" in series["text"]) == (
        0.130925,
        True,
    )

    gaps = fit({"x": [1, 2, None, 4, 5, 6], "y": [None, *Y[1:]], "unused": None})
    assert slope(gaps) == [1.657143, 0.235606]
    assert "4 of 6 rows used; rows 1 and 3 dropped" in gaps["text"]

    named = fit({"Hours Studied": X, "2nd test (%)": Y}, "`2nd test (%)` ~ `Hours Studied`")
    assert slope(named) == [1.742857, 0.284760]
    assert "2nd test (%) = 0.73333 + 1.7429 × Hours Studied" in named["text"]

    weighted = fit(base | {"w": [1, 2, 0, 1, 0, 3]}, "y ~ x", "--weights", "w")
    assert (weighted["df"], round(column(weighted, "se")[1], 6)) == (2, 0.061434)

    two = fit({"x": [2, 5], "y": [7, 13]})
    assert (column(two, "estimate"), column(two, "p")) == (pytest.approx([3, 2]), [None, None])
    assert "no degree of freedom" in two["text"]

    fan = checks(fit({"x": range(1, 9), "y": [4, 5, 7, 6, 12, 3, 15, 1]}))["equal variance"]
    assert (round(fan["p"], 4), "Koenker" in fan["variant"], fan["flagged"]) == (0.0176, True, True)


def sample(n, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(1, 5, n)
    return {
        "x": x,
        "z": rng.normal(size=n),
        "y": x**2 + rng.standard_t(6, n) + 9,
        "g": np.arange(n) % 7,
    }


@pytest.mark.parametrize("n", [12, 40, 150, 400])
def test_checks_and_cluster_errors_match_statsmodels(fit, n):
    data = sample(n)
    found = fit(data, "y ~ x + z", "--cluster", "g", "--se", "cluster", "--level", "0.9")
    theirs = sm.OLS(data["y"], sm.add_constant(np.column_stack([data["x"], data["z"]]))).fit()
    reset = diagnostic.linear_reset(theirs, 3, use_f=True)
    for name, expected in {
        "straightness": (reset.fvalue, reset.pvalue),
        "equal variance": diagnostic.het_breuschpagan(theirs.resid, theirs.model.exog)[:2],
        "normality": diagnostic.normal_ad(theirs.resid),
    }.items():
        assert_allclose([checks(found)[name][key] for key in ("statistic", "p")], expected, 1e-6)
    clustered = theirs.get_robustcov_results("cluster", groups=data["g"], use_t=True)
    assert_allclose(column(found, "low"), clustered.conf_int(0.1)[:, 0])
    assert_allclose(found["correlations"]["matrix"], np.corrcoef([data[name] for name in "yxz"]))


def test_the_large_sample_durbin_watson_p_is_labelled_and_close():
    data = sample(1001)
    assert "approximate" in checks(simlab.fit(data, "y ~ x").facts)["independence"]["variant"]
    fitted = simlab.ols(data["y"][:500], data["x"][:500])
    exact = theory.durbin_watson_cdf(data["x"][:500], fitted.durbin_watson)
    assert statistics.durbin_watson_normal_cdf(fitted) == pytest.approx(exact, abs=3e-4)


def test_predictions_flag_plain_and_hidden_extrapolation(fit):
    data = sample(50)
    data["z"] = data["x"] + data["z"] / 10
    Path("new.csv").write_text("z;x\n3;3\n9;9\n1,5;4,5\n")
    found = fit(data, "y ~ x + z", "--predict", "new.csv")["predictions"]
    assert [row["extrapolation"] for row in found] == [False, True, True]
    assert ("x is outside" in found[1]["reason"], "combination" in found[2]["reason"]) == (
        True,
        True,
    )
    assert "never saw" in fit(data, "y ~ C(g)", "--predict", "g=9")
    assert "x is missing in row 2" in fit(data, "y ~ x", "--predict", "x=1;x=")


def test_typed_rows_are_read_as_typed(fit):
    data = {"x": X, "y": Y, "g": list("abcabc")}
    found = fit(data, "y ~ x", "--predict", "x=1.500;" * 100)["predictions"]
    assert [row["x:x"] for row in found] == [1.5] * 100
    assert "names a column twice" in fit(data, "y ~ x", "--predict", "x=1,x=2")
    assert "Change its units" in fit(data, "y ~ x", "--predict", "x=1e300")
    assert "g is never 'd'" in fit(data, "y ~ I(g == 'a')", "--predict", "g=d")["text"]
    assert len(simlab.fit(data, "y ~ x + g", predict={"x": [1, 2], "g": "a"}).predictions) == 2


def test_rounding_is_never_reported_as_evidence(fit):
    data = sample(70)
    found = fit(data, "y ~ C(g)", "--cluster", "g")
    assert (column(found, "p"), "terms of their own" in found["text"]) == ([None] * 7, True)
    x = data["x"] + 1e6
    assert "fits every row exactly" in str(simlab.fit({"x": x, "y": 0.1 * x - 1e5}, "y ~ x"))


def test_a_narrow_interval_shows_its_width(fit):
    text = fit({"x": X, "y": 1e6 * np.array(X) + Y})["text"]
    assert {"1000001.0", "1000002.5"} <= set(text.split())


def test_forms_are_compared_on_the_original_scale_or_say_why_not(fit):
    x = np.arange(1.0, 9)
    y = 3 * x**1.5 * np.exp(np.cos(5 * x) / 50)
    forms = {row["form"]: row for row in fit({"x": x, "y": y}, "y ~ x", "--forms")["forms"]}
    curve = np.exp(np.polyval(np.polyfit(np.log(x), np.log(y), 1), np.log(x)))
    assert forms["power"]["rmse"] == pytest.approx(np.sqrt(np.sum((y - curve) ** 2) / 6))
    found = fit({"x": x - 1, "y": y}, "y ~ x", "--forms")
    assert [row["form"] for row in found["forms"] if row["reason"]] == ["semi-log", "power"]
    assert "needs the log of x, which is 0 or less in row 1" in found["text"]


def test_degenerate_columns_and_options_are_explained(fit):
    base = {"x": X, "y": Y, "c": 1, "t": "same", "w": [1, -1, 1, 1, 1, 1]}
    assert "'c' is constant" in fit(base, "y ~ x + c")
    assert "nothing to explain" in fit(base, "c ~ x")
    assert "explains nothing" in fit(base, "y ~ t")
    assert "negative in row 2" in fit(base, "y ~ x", "--weights", "w")
    assert "one cluster" in fit(base, "y ~ x", "--cluster", "t")
    assert "need --cluster" in fit(base, "y ~ x", "--se", "cluster")
    assert "one numeric predictor" in fit(base, "y ~ x + w", "--forms")
    assert "fits every row exactly" in fit(base, "I(2 * x) ~ x")["text"]


def test_names_and_labels_stay_text(cli):
    name = "=cmd|[bold]$\\frac$\x1b[31m"
    pd.DataFrame({name: X * 9, "y": Y * 9, "g": ["@a", "+b"] * 27}).to_csv("data.csv", index=False)
    status, out, _ = cli(["fit", "data.csv", f"y ~ `{name}` + g", "--format", "svg"])
    assert (status, "[bold]$\\frac$" in out, "\x1b" in out) == (0, True, False)
    assert "\n'=cmd" in next(Path("figures").glob("*.csv")).read_text()
    assert "\x1b" not in next(Path("figures").glob("*.svg")).read_text()


@pytest.mark.parametrize(
    ("data", "formula", "forms"),
    [
        ("test-scores", SCORES, False),
        (sample(5000), "y ~ x", True),
        ({"x" * 60: 1e7 * np.array(X), "y" * 60: 1e12 * np.array(Y)}, f"{'y' * 60} ~ .", True),
        (sample(30), "y ~ C(g)", False),
        ({"x": [2, 5], "y": [7, 13]}, "y ~ x", False),
    ],
)
def test_the_figure_is_laid_out_cleanly(data, formula, forms):
    assert not layout_faults(simlab.fit(data, formula, forms=forms).figure())


def test_memory_grows_in_proportion_to_the_rows():
    def peak(n):
        data = sample(n)
        tracemalloc.start()
        simlab.fit(data, "y ~ x + z", se="HC2-BM")
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(2000)
    assert peak(100_000) < 11 * peak(10_000)


def test_the_variance_check_is_the_same_when_dummies_hold_the_constant():
    rng = np.random.default_rng(3)
    data = {"y": rng.normal(size=40), "x": 1e-6 * rng.normal(size=40), "g": [*"abcd"] * 10}
    usual, hidden = (
        simlab.fit(data, formula).checks[1] for formula in ("y ~ x + g", "y ~ x + g - 1")
    )
    assert hidden["p"] == pytest.approx(usual["p"])


def test_clusters_own_dummies_get_no_cluster_errors(fit):
    data = {"g": np.repeat([*"abcd"], 3), "x": [1, 2, 3, 1, 3, 3, 1, 2, 4, 2, 3, 4]}
    found = fit(data | {"y": [3, 5, 4, 4, 5, 7, 2, 6, 5, 7, 3, 8]}, "y ~ x + g", "--cluster", "g")
    assert [p is None for p in column(found, "p")] == [True, False, True, True, True]
    assert "g[b], g[c], g[d] is undefined" in " ".join(found["notes"])


def test_one_treated_cluster_gets_no_cluster_error(fit, panels):
    found = fit(
        panels / "organ.csv", "Rate ~ treat + C(State) + C(Quarter_Num)", "--cluster", "State"
    )
    assert (column(found, "p")[1], column(found, "p")[-1] > 0) == (None, True)
    assert "only one is treated" in " ".join(found["notes"])


def test_one_treated_row_gets_no_robust_error(fit):
    found = fit({"x": X, "y": Y, "d": [0, 0, 0, 0, 0, 1]}, "y ~ x + d", "--se", "HC1")
    assert [se is None for se in column(found, "se")] == [False, False, True]


def test_a_new_cases_interval_follows_its_weight(fit):
    data = {"x": X, "y": Y, "w": [100, 200, 100, 100, 200, 300]}
    given, lacking, zero = (
        fit(data, "y ~ x", "--weights", "w", "--predict", rows)
        for rows in ("x=7,w=200", "x=7", "x=7,w=0")
    )
    ends = [given["predictions"][0][end] for end in ("prediction_low", "prediction_high")]
    assert_allclose(ends, [9.706, 16.781], atol=5e-4)
    assert lacking["predictions"][0]["prediction_low"] is None
    assert "give w in the new rows" in lacking["text"]
    assert "Give a weight above 0" in zero


@pytest.mark.parametrize(
    ("formula", "groups"), [("y ~ x * h", 3), ("y ~ x + d", 2), ("y ~ C(g) + x", 7)]
)
def test_a_number_and_a_factor_get_a_line_for_each_group(formula, groups):
    data = pd.DataFrame(sample(42) | {"h": ["_a", "b" * 40, "c"] * 14, "d": [0, 1] * 21})
    figure = simlab.fit(data, formula).figure()
    assert (len(figure.axes[0].lines), layout_faults(figure)) == (groups, [])
    x, y = figure.axes[0].lines[0].get_data()
    first = pd.DataFrame({"x": x, "h": "_a", "d": 0, "g": 0})
    assert_allclose(y, sm.OLS.from_formula(formula, data).fit().predict(first))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_lagged_response_is_checked_by_breusch_godfrey():
    y = sample(80)["y"].cumsum()
    check = simlab.fit({"y": y, "t": range(80)}, "y ~ lag(y)", time="t").checks[2]
    theirs = diagnostic.acorr_breusch_godfrey(sm.OLS(y[1:], sm.add_constant(y[:-1])).fit(), 1)
    assert_allclose([check["statistic"], check["p"]], theirs[2:])
