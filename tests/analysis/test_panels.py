"""`fit` on panels: absorbed effects, cluster errors and joint tests, against R and statsmodels."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from layout import layout_faults
from numpy.testing import assert_allclose

import simlab
from simlab import SimlabError
from simlab.analysis import restrictions
from simlab.data import files

PRODUC = "log(gsp) ~ log(pcap) + log(pc) + log(emp) + unemp"
rng = np.random.default_rng(0)
DATA = pd.DataFrame({"firm": np.arange(120) // 8, "year": np.arange(120) % 8}).sample(
    100, random_state=0, ignore_index=True
)
DATA[["x", "z", "w"]] = rng.lognormal(size=(100, 3))
DATA["y"] = DATA.x + rng.normal(size=15)[DATA.firm] + DATA.year / 3 + rng.normal(size=100)


@pytest.fixture(autouse=True)
def without_exact_coverage(monkeypatch):
    monkeypatch.setattr("simlab.analysis.contest.EXACT_ROWS", 0)  # for speed


@pytest.fixture
def without_checks(monkeypatch):
    monkeypatch.setattr("simlab.analysis.assumptions.check_assumptions", lambda *_: [])  # for speed


def numbers(row, *keys):
    return [row[key] for key in keys]


# CR1 with dummies is sandwich's, absorbed fixest's, and CR2 and its df clubSandwich's.
@pytest.mark.parametrize(
    ("name", "slopes", "effects", "expected"),
    [
        ("castle", "l_homicide ~ post", ["sid", "year"],
         [0.058591526, 0.05585964, 0.056089966, 36.831124, 0.056897053]),
        ("Grunfeld", "invest ~ value + capital", ["firm"],
         [0.015468897, 0.01510827, 0.020628397, 1.8144834, 0.03426226]),
        ("Produc", PRODUC, ["state"], [0.062966551, None, 0.062456708, 22.883992, 0.06402136]),
    ],
)  # fmt: skip
def test_published_panels_match_r(panels, without_checks, name, slopes, effects, expected):
    data, (dummy_cr1, absorbed_cr1, *rest) = pd.read_csv(panels / f"{name}.csv"), expected
    for formula, term, cr1 in [
        (slopes + "".join(f" + C({effect})" for effect in effects), 1, dummy_cr1),
        (f"{slopes} | {' + '.join(effects)}", 0, absorbed_cr1),
    ]:
        first, second, third = (
            simlab.fit(data, formula, cluster=effects[0], se=se).coefficients[term]
            for se in ("cluster", None, "CR3")
        )
        assert_allclose([second["se"], second["df"], third["se"]], rest, 1e-7)
        assert cr1 is None or first["se"] == pytest.approx(cr1, 3e-7)


# From fixest 0.14.2, with ssc(G.df = "conventional") so that two ways are scaled as in sandwich.
@pytest.mark.parametrize(
    ("effects", "cluster", "expected"),
    [
        ("firm + year", "firm", 0.0412369984),
        ("year + firm", "firm", 0.0412369984),
        ("firm + year", "shift", 0.0322535980),  # neither is nested
        ("firm + region:year", "region", 0.0785811041),  # both are, and some rows are alone
        ("firm + region:year", "firm", 0.0736187903),  # redundant levels count
        ("firm:plant + year + shift", "firm", 0.0441485718),
        ("firm + year", "firm,year", 0.0394422231),
        ("firm + year + shift", "firm,year", 0.0341369596),
    ],
)
def test_cr1_counts_absorbed_effects_as_fixest_does(without_checks, effects, cluster, expected):
    data = DATA.assign(region=DATA.firm // 3, shift=DATA.index % 4, plant=DATA.index % 2)
    report = simlab.fit(data, f"y ~ x | {effects}", cluster=cluster, se="cluster")
    assert report.coefficients[0]["se"] == pytest.approx(expected, 1e-7)


def test_two_way_errors_and_joint_tests_match_r(panels, without_checks, cli):
    def fit(*options):
        line = ["fit", str(panels / "Produc.csv"), PRODUC, "--json", "--no-figure", *options]
        return json.loads(cli(line)[1])

    slope = fit("--cluster", "state,year")["coefficients"][1]
    assert_allclose(numbers(slope, "se", "df"), [0.06275764, 16], 1e-7)
    both = fit("--se", "HC3", "--test", "log(pcap) = 0, unemp = 0")["test"]
    total = fit("--se", "HC3", "--test", "log(pcap) + log(pc) + log(emp) = 1")["test"]
    assert_allclose([both["f"], total["f"], *both["df"]], [40.93101, 343.54771, 2, 811], 1e-7)


def test_cr2_and_its_joint_test_match_clubsandwich():
    data = Path(__file__).parents[1] / "fixtures" / "r" / "data.csv"
    report = simlab.fit(data, "y ~ x + z", cluster="cl")
    assert_allclose(numbers(report.coefficients[1], "se", "df"), [0.05933733674, 3.833586379])
    assert_allclose(
        [report.f, *report.f_df, report.f_p], [544.7305596, 2, 2.941133883, 1.6627899e-4]
    )


def test_weighted_cr2_is_clubsandwich_s_on_rows_times_the_roots_of_their_weights():
    data = Path(__file__).parents[1] / "fixtures" / "r" / "data.csv"
    slope = simlab.fit(data, "y ~ x + z", cluster="cl", weights="w").coefficients[1]
    assert_allclose(numbers(slope, "se", "df"), [0.06983821303, 3.511668623])


@pytest.mark.parametrize("weights", [None, "w"])
def test_absorbing_changes_nothing_that_dummies_would_report(weights):
    absorbed, full = (
        simlab.fit(DATA, f"y ~ x + z {effects}", weights=weights, cluster="firm", test="x = z")
        for effects in ("| firm + year", "+ C(firm) + C(year)")
    )
    assert [row["term"] for row in absorbed.coefficients] == ["x", "z"]
    keys = "estimate", "se", "df", "p", "se_hc3"
    assert_allclose(numbers(absorbed.coefficients[0], *keys), numbers(full.coefficients[1], *keys))
    keys = "r2", "adjusted_r2", "sigma", "df"
    assert_allclose(numbers(absorbed.facts, *keys), numbers(full.facts, *keys))
    assert_allclose(absorbed.test["p"], full.test["p"])
    assert_allclose(absorbed.checks[2]["p"], full.checks[2]["p"])  # Durbin-Watson's
    effects_alone = simlab.fit(DATA, "y ~ C(firm) + C(year)", weights=weights)
    assert_allclose(1 - absorbed.within_r2, (1 - full.r2) / (1 - effects_alone.r2))
    assert (absorbed.absorbed, full.f) == ({"firm": 15, "year": 8}, None)
    assert "within R²" in str(absorbed)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")  # statsmodels' own
@pytest.mark.parametrize(
    ("terms", "lost"),
    [
        ("treated * post", "treated and post"),
        ("treated * C(year)", "treated, year[1]"),
        ("x + C(firm):year", "firm[14]:year"),
    ],
)
def test_parts_of_interactions_that_are_absorbed_are_left_out(without_checks, terms, lost):
    data = DATA.assign(treated=DATA.firm % 2, post=1 * (DATA.year > 3))
    report = simlab.fit(data, f"y ~ {terms} | firm + year")
    theirs = smf.ols(f"y ~ {terms} + C(firm) + C(year)", data).fit()
    assert_allclose([report.sigma**2, report.df], [theirs.scale, theirs.df_resid])
    assert f"absorbed effects: {lost}" in report.notes[1]


def test_absorbed_factors_may_be_crossed_and_lose_their_lone_rows():
    data = DATA.assign(late=DATA.year > 3, cell=2 * DATA.firm + (DATA.year > 3))
    data.loc[0, ["firm", "cell"]] = 99
    crossed, cells = (simlab.fit(data, f"y ~ x | {cell}") for cell in ("firm:late", "cell"))
    assert crossed.coefficients[0] == pytest.approx(cells.coefficients[0])
    assert (1 in crossed.dropped, "Alone in an absorbed effect" in crossed.notes[0]) == (True, True)
    assert not layout_faults(crossed.figure())


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + I(firm / 3) | firm", {}, "explain all of 'I.firm / 3.'"),
        ("y ~ 1 | firm", {}, "Put a term before"),
        ("y ~ x | log(firm)", {}, "list columns of labels"),
        ("y ~ x | z", {}, "Every row has an absorbed effect"),
        ("y ~ x | firm", {"predict": "x=1"}, "predictions need them"),
        ("y ~ x", {"cluster": "firm,year", "se": "wild"}, "A second --cluster goes with"),
        ("y ~ x", {"cluster": "firm,year,z"}, "one column or two"),
        ("y ~ x", {"test": "x = 0, 2 * x = 1"}, "repeat or contradict"),
        ("y ~ x", {"test": "x * x = 0"}, "only add up multiples"),
        ("y ~ x", {"test": "q = 0"}, "'q'"),
        ("y ~ x", {"test": "x = x"}, "restricts no coefficient"),
        ("y ~ x", {"test": "x = "}, "cannot be read"),
    ],
)
def test_what_cannot_be_done_is_explained(formula, options, message):
    with pytest.raises(SimlabError, match=message):
        simlab.fit(DATA, formula, **options)


def test_many_effects_across_the_clusters_leave_cr1(monkeypatch):
    monkeypatch.setattr("simlab.regression.effects.MAX_CROSSED_CELLS", 100)
    usual, asked = (simlab.fit(DATA, "y ~ x | firm", cluster="year", se=se) for se in (None, "CR3"))
    assert (usual.se, asked.coefficients[0]["se"]) == ("cluster", None)
    assert all("cut across the clusters" in " ".join(report.notes) for report in (usual, asked))
    assert simlab.fit(DATA, "y ~ x + z | firm", se="HC2-BM").f is None
    assert simlab.stress(DATA, "y ~ x | firm", cluster="year", reps=10).candidates == ["cluster"]


@pytest.mark.parametrize("other", ["07", "+7", " 007", '"07"'])
def test_codes_that_parse_alike_are_different_clusters(tmp_path, other):
    rows = [
        f"{y},{x},{code}"
        for y, x, code in zip(DATA.y, DATA.x, ["7", other, "8", "10"] * 25, strict=True)
    ]
    (tmp_path / "codes.csv").write_text("\n".join(["y,x,g", *rows]))
    assert "4 clusters" in simlab.fit(tmp_path / "codes.csv", "y ~ x", cluster="g").variant


def test_one_treated_region_is_noticed_among_many_absorbed_days(without_checks):
    region, day = np.divmod(np.arange(12 * 510), 510)
    data = {"region": region, "day": day, "law": 1 * (region == 0) * (day > 200)}
    data["y"] = rng.normal(size=len(day))
    report = simlab.fit(data, "y ~ law | region + day", cluster="region", se="cluster")
    assert report.coefficients[0]["se"] is None
    assert "rests on a single cluster" in " ".join(report.notes)


def test_a_trial_that_draws_little_and_fits_much_runs_in_small_batches():
    x, batches = rng.normal(size=5000), []

    def trial(rng):
        y = rng.normal(50).repeat(100, axis=1)
        batches.append(len(y))
        return {"slope": simlab.ols(y, x).coef[:, 1]}

    simlab.simulate(trial, reps=1000, threads=1)
    assert max(batches) < 200


def test_a_file_is_read_without_reserving_room_for_the_largest(tmp_path):
    DATA.to_csv(tmp_path / "panel.csv")
    tracemalloc.start()
    files.read(tmp_path / "panel.csv")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10**7


def test_restrictions_are_read_as_the_table_spells_the_terms():
    names = ["intercept", "x", "I(x^2)", "g[a, b]", "x:z", "Hours Slept"]
    text = "I(x**2)/2 - (x - 1) = 0; g[a,b] = x:z = 1e-1, `Hours Slept`"
    contrasts, values = restrictions.read(text, names)
    assert contrasts[:, 1:].tolist() == [
        [-1, 0.5, 0, 0, 0], [0, 0, 1, -1, 0], [0, 0, 0, 1, 0], [0, 0, 0, 0, 1]
    ]  # fmt: skip
    assert values.tolist() == [-1, 0, 0.1, 0]


@pytest.mark.parametrize("rows", [2, 1001])
def test_the_model_s_f_and_the_predictions_follow_the_standard_error(rows):
    new = pd.DataFrame({"x": np.linspace(0, 3, rows), "z": 1.0})
    ours = simlab.fit(DATA, "y ~ x + z", cluster="firm", se="cluster", predict=new)
    theirs = smf.ols("y ~ x + z", DATA).fit().get_robustcov_results("cluster", groups=DATA.firm)
    assert_allclose([ours.f, ours.f_p, *ours.f_df], [theirs.fvalue, theirs.f_pvalue, 2, 14])
    means = theirs.t_test(np.column_stack([np.ones(rows), new])).conf_int()
    assert_allclose([numbers(row, "low", "high") for row in ours.predictions], means)


def test_the_figure_s_band_follows_the_standard_error():
    report = simlab.fit(DATA, "y ~ x", cluster="firm", se="cluster", predict={"x": DATA.x.max()})
    band = report.figure().axes[0].collections[0].get_paths()[0].vertices
    assert band[:, 1].max() == pytest.approx(report.predictions[0]["high"])


def test_a_prediction_that_rests_on_a_cluster_s_own_term_has_no_interval_for_its_mean():
    report = simlab.fit(DATA, "y ~ x + C(firm)", cluster="firm", predict="x=1,firm=3")
    assert report.predictions[0]["low"] is None
    assert "the mean has no interval in row 1" in report.notes[-1]


@pytest.mark.parametrize("cluster", [None, "year"])
def test_the_wild_bootstrap_s_test_and_interval_agree(cluster):
    def fit(test):
        return simlab.fit(DATA, "y ~ x | firm", se="wild", cluster=cluster, weights="w", test=test)

    high = fit(None).coefficients[0]["high"]
    assert fit(f"x = {high}").test["p"] == pytest.approx(0.05, abs=0.001)


def test_arms_are_compared_by_change_and_by_adjusting():
    data = DATA.assign(arm=np.array(["a", "b", "c"])[DATA.firm % 3])
    report = simlab.retest(data, "x", "y", group="arm")
    found = {(row["arm"], row["comparison"]): row for row in report.arms["differences"]}
    for comparison, formula in ("change", "I(y - x) ~ arm"), ("adjusted", "y ~ arm + x"):
        theirs = smf.ols(formula, data).fit(cov_type="HC2")
        expected = theirs.params["arm[T.c]"], theirs.bse["arm[T.c]"]
        assert_allclose(numbers(found["c", comparison], "estimate", "se"), expected)
    assert "Differences from a" in str(report)
    with pytest.raises(SimlabError, match="2 to 50 arms"):
        simlab.retest(data, "x", "y", group="z")


def test_stress_scores_absorbed_effects_as_it_does_their_dummies():
    absorbed, full = (
        simlab.stress(DATA, f"y ~ x {effects}", cluster="firm", reps=30, wild=True).results
        for effects in ("| firm + year", "+ C(firm) + C(year)")
    )
    for ours, theirs in zip(absorbed, full, strict=True):
        if ours["method"] != "cluster" and ours["condition"]["scenario"] != "estimated-variance":
            assert ours["value"] == pytest.approx(theirs["value"], 1e-4)


def test_with_two_clusterings_stress_tries_errors_that_share_each():
    report = simlab.stress(DATA, "y ~ x", cluster="firm,year", reps=30)
    assert {"two-way", "second-slopes"} < set(report.scenarios)
    own = simlab.fit(DATA, "y ~ x", cluster="firm,year").coefficients[1]
    assert report.intervals["cluster"]["low"] == own["low"]
