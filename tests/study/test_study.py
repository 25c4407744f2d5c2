"""`simlab study`: declared designs, planning, replay and what is published."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import Z, assert_agrees
from hypothesis import given
from hypothesis import strategies as st
from layout import layout_faults
from scipy import stats

import simlab
from simlab import SimlabError, theory
from simlab.study import loading, summary
from simlab.study.running import Run

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def study(cli):
    """Run a study's text. Return its JSON, with rows under "found"; or the error message."""

    def run(text, options="", name="study.toml"):
        Path(name).write_text(text, encoding="utf-8")
        status, out, err = cli(f"study {name} --json --no-figure {options}")
        if status:
            assert (status, out) == (2, "")
            return err
        document = json.loads(out)
        return document | {"found": simlab.Results(document["results"], 1, document["reps"])}

    return run


def saved(document, ending):
    return Path(next(file for file in document["files"] if file.endswith(ending)))


@pytest.mark.parametrize(
    ("name", "allowed", "published"),
    [
        (
            "mackinnon",
            0.0005,
            {
                "HC1": [0.1337, 0.1189, 0.0924],
                "HC2": [0.1043, 0.0827, 0.0512],
                "HC3": [0.0620, 0.0400, 0.0168],
                "HC4": [0.0310, 0.0150, 0.0050],
            },
        ),
        (
            "lazarus_lewis_stock_watson",
            0.005,
            {"NW": [0.088, 0.114, 0.180], "EWC": [0.062, 0.071, 0.097]},
        ),
    ],
)
def test_the_examples_reproduce_their_papers(study, name, allowed, published):
    found = study((EXAMPLES / f"{name}.toml").read_text())["found"]
    for method, rates in published.items():
        rows = [
            row
            for row in found.select(method, "rejection")
            if row["condition"].get("errors.gamma", 0) % 1 == 0
        ]
        for row, rate in zip(rows, rates, strict=True):
            assert_agrees(row, rate, rounding=allowed)


def test_the_python_example_runs(study):
    found = study(
        (EXAMPLES / "median_regression.py").read_text(), "--reps 20 --threads 1", "study.py"
    )
    assert found["found"].row("median", "coverage", df=5)["reps"] == 20


def test_the_starter_runs_with_every_comment_switched_on_and_is_never_overwritten(cli, study):
    assert cli("study --new new.toml")[0] == 0
    text = Path("new.toml").read_text()
    assert cli("study --new new.toml")[0] == 2
    assert study(text, "--reps 9")["params"]["conditions"] == 8
    everything = re.sub(r"(?m)^# (?=\[|[\w.]+ = )", "", re.sub(r"(?m)^methods = .*", "", text))
    assert study(everything, "--reps 9")["found"].select("NW")


def test_combined_dependence_gives_its_exact_coverage(study):
    text = """n = 24\nclusters = 6\nmethods = ["classical", "cluster", "NW"]\nreps = 1e5
    regressors = { fixed = true, distribution = "lognormal", rho = 0.5 }
    errors = { rho = 0.6, icc = 0.3, gamma = 0.2 }"""
    found, x = (
        study(text)["found"],
        pd.read_csv(saved(study(text, "--replay 0"), ".csv"))["x1"].to_numpy(),
    )
    groups, lags, sd = (
        np.arange(24) // 4,
        abs(np.subtract.outer(range(24), range(24))),
        np.exp(0.2 * x),
    )
    covariance = (0.7 * 0.6**lags + 0.3 * (groups[:, None] == groups)) * np.outer(sd, sd)
    for row in found.select(None, "coverage"):
        assert_agrees(
            row, theory.exact_coverage(x, covariance, se=row["method"], lags=2, groups=groups)
        )


def test_a_misspecified_fit_has_the_textbook_bias(study):
    text = """n = 30\ncoefficients = { x1 = 1, x2 = 2 }\nfit.terms = ["intercept", "x1"]
    [grid]\nregressors.correlation = [-0.6, 0.3]
    errors.distribution = ["uniform", "t", "lognormal"]"""
    for row in study(text)["found"].select(None, "bias"):
        assert_agrees(row, 2 * row["condition"]["regressors.correlation"])


@pytest.mark.parametrize("name", simlab.DISTRIBUTIONS)
def test_errors_of_any_shape_are_standardised_and_stationary(study, name):
    text = f"""n = 4\nclusters = 2\nreps = 1e5\ncoefficients = {{ intercept = 3 }}
    [errors]\ndistribution = "{name}"
    df = 9\nsigma = 0.5\np = 0.2\nsd = 2\nrho = -0.5\nicc = 0.4"""
    found, lags = study(text)["found"], abs(np.subtract.outer(range(4), range(4)))
    assert_agrees(found.row("classical", "bias"), 0)
    assert_agrees(
        found.row("classical", "sd"), 2 * np.sqrt(0.6 * np.mean((-0.5) ** lags) + 0.4 / 2)
    )


def test_terms_weights_and_a_grid_over_method_options(study):
    text = """n = 40\nmethods = ["classical", "WLS", "NW", "Prais-Winsten"]\nerrors.gamma = 0.5
    coefficients = { x1 = 1, "x1^2" = 2, "x1*x2" = 3 }
    regressors.distribution = ["normal", "bernoulli"]
    fit.target = "x1*x2"\ngrid.methods.NW.lags = [0, 5]"""
    found = study(text)["found"]
    assert_agrees(found.select("WLS", "coverage")[0], 0.95)
    assert_agrees(found.select("Prais-Winsten", "relative_bias")[0], 0)
    assert found.select("WLS", "relative_precision")[0]["value"] > 1
    assert len({row["value"] for row in found.select("NW", "width")}) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n = 9\n[erors]", "Unknown key 'erors'. Did you mean 'errors'?"),
        ("n = 9\nerrors.gama = 1", "errors: Unknown key 'gama'. Did you mean 'gamma'?"),
        ("n = 9\ngrid.errors.rh = [0]", "Did you mean 'rho'?"),
        (
            "n = 9\ngrid.errors.rho = [0, 1]",
            "errors.rho: 1 will not do; give a value less than or equal",
        ),
        ("n = 9\nerrors.distribution = 'normel'", "Did you mean 'normal'?"),
        ("n = 9\nmethods = ['HC33']", "Did you mean 'HC3'?"),
        ("n = 9\nmethods.NW.lags = 9", "methods.NW: lags must be"),
        ("n = [9, 10]", "list it under [grid]"),
        ("n = true", "n: True will not do"),
        ("reps = 5", "n is missing"),
        ("n = 2", "Raise it to 3"),
        ("n = 9\nreps = 0", "reps must be"),
        ("n = 9\nerrors.icc = 0.5", "Set clusters"),
        ("n = 9\nerrors = { distribution = 't', df = 2 }", "errors: df must be above 2"),
        ("n = 9\nfit.target = 'x1^2'", "not fitted"),
        ("n = 9\ncoefficients.\"__import__('os')\" = 1", "is not a term"),
        ("n = 9\ngrid.n = []", "0 conditions"),
        ("n = 9\ngrid.n.x = [1]", "n is not a table"),
        ("n = ", "not valid TOML"),
        ("n = 9\ngrid.gamma = [0, 1]", "Did you mean errors.gamma?"),
        ("[errors]\nn = 9", "n is in the wrong place. Move it above"),
        ("n = 9\n[coefficients]\nseed = 2", "seed is in the wrong place"),
    ],
)
def test_a_mistake_names_its_key_and_the_remedy(study, text, message):
    assert message in study(text)


KEYS = ["n", "clusters", "methods", "methods.NW", "errors", "errors.rho", "fit.terms", "fit.target"]
KEYS += [
    "coefficients",
    "coefficients.x2",
    "regressors.distribution",
    "cases",
    "grid",
    "grid.fit.level",
]
VALUES = [
    "0",
    "7",
    "0.5",
    "-1",
    "nan",
    "true",
    "'x1'",
    "[]",
    "[0.5]",
    "['t']",
    "{}",
    "[{}]",
    "1979-05-27",
]


@given(st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=2))
def test_any_settings_give_a_result_or_a_refusal(tmp_path_factory, settings):
    path = tmp_path_factory.mktemp("fuzz") / "study.toml"
    path.write_text("\n".join(f"{key} = {value}" for key, value in ({"n": 9} | settings).items()))
    try:
        loaded = loading.load(path)
        outcome = simlab.simulate(loaded.trial, loaded.conditions, 5).rows
    except SimlabError as error:
        outcome = str(error)
    assert outcome


def test_the_sample_size_for_a_power_matches_the_t_test(study):
    text = "coefficients.intercept = 0.3\nreps = 40_000\ngrid.n = [5]"
    (found,) = study(text, "--power 0.8")["sample_sizes"]
    n = found["n"]
    exact = stats.nct.sf(stats.t.isf(0.025, n - 1), n - 1, 0.3 * np.sqrt(n))
    assert abs(exact - 0.8) < Z * found["mcse"] + 0.005  # a step of one row adds up to 0.005
    assert found["n_low"] <= n <= found["n_high"]
    assert "put n in the grid" in study("def trial(rng): ...", "--power 0.8", "study.py")


def test_estimates_and_a_replay_give_back_the_summary(study):
    text = "methods = ['classical', 'HC3']\nerrors.gamma = 0.5\ngrid.n = [10, 20]\nreps = 1500"
    document = study(text, "--estimates")
    each = pd.read_csv(saved(document, "_estimates.csv"))
    assert list(each) == ["n", "rep", "method", "b", "se", "dof", "ci_low", "ci_high", "truth"]
    covered = (each["ci_low"] <= 1) & (each["ci_high"] >= 1)
    assert covered.groupby(
        [each["n"], each["method"]], sort=False
    ).mean().tolist() == pytest.approx(
        [row["value"] for row in document["found"].select(None, "coverage")]
    )
    data = pd.read_csv(saved(study(text, "--replay 1234 --where n=20"), ".csv"))
    refit = simlab.ols(data["y"], data["x1"]).estimate(1, se="HC3")
    (kept,) = each.query("n == 20 and rep == 1234 and method == 'HC3'").itertuples()
    assert (refit.value, refit.se) == pytest.approx((kept.b, kept.se))


def test_a_replay_sees_data_that_the_fast_path_never_stores(tmp_path):
    text = "import simlab\ndef trial(rng): return simlab.LinearModel((0, 1)).estimate(rng, 5)"
    (tmp_path / "study.py").write_text(text)
    data = simlab.run_study(tmp_path / "study.py", seed=3, replay=77).rows
    y, _ = simlab.Design(simlab.LinearModel((0, 1)), 5).sample(3, 77)
    assert [line["y"] for line in data] == y.tolist()


def test_users_text_stays_text_in_every_table(study):
    document = study(
        "title = '50% <b>& $x$'\nn = 9\nreps = 50\n[methods.'=a|b_\\input']\nse = 'HC1'"
    )
    assert r"=a\textbar{}b\_\textbackslash{}input" in saved(document, ".tex").read_text()
    assert r"50\% \textless{}b\textgreater{}\& \$x\$" in saved(document, ".tex").read_text()
    assert r"| =a\|b\_\\input |" in saved(document, ".md").read_text()
    assert "\n'=a|b" in saved(document, ".csv").read_text()


@pytest.mark.parametrize(
    "grid",
    [
        "",
        "grid.errors.gamma = [0, 1]\ngrid.errors.rho = [0, 0.3, 0.6, 0.9]",
        "grid.errors.distribution = ['t', 'normal']",
        "grid.n = [20, 30]\ngrid.regressors.distribution = ['lognormal', 'normal', 't']",
        "cases = [{}, { errors.gamma = 1 }, { errors.rho = 0.5 }]",
    ],
)
def test_figures_are_laid_out_cleanly(tmp_path, grid):
    path = tmp_path / "study.toml"
    path.write_text(f"n = 20\nmethods = ['classical', 'HC1', 'HC3', 'NW', 'WLS']\n{grid}")
    report = summary.summarise(Run(loading.load(path), 300, 1, tmp_path / "store"), None)[1]
    assert not layout_faults(report.figure()) + layout_faults(report.further["zip"]())


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("errors.sd = 9\ngrid.Errors.Gamma = [1]", "errors = { sd = 9, gamma = 1 }"),
        ("errors.sd = 9\ngrid.errors = [{ gamma = 1 }]", "errors = { sd = 9, gamma = 1 }"),
        ("methods = ['nw']\ngrid.methods.NW.lags = [1]", "methods.NW.lags = 1"),
        ("cases = [{ methods.HC3 = {} }]", "methods = 'HC3'"),
        ("methods.HC3.df = inf", "methods.HC3.df = 'normal'"),
        ("grid.n = [20, 20]", ""),
        (
            "coefficients.'x1*x2' = 2\nfit.terms = ['X2 * x1']",
            "coefficients.'x1*x2' = 2\nfit.terms = ['x1*x2']",
        ),
    ],
)
def test_other_ways_to_write_a_setting_mean_the_same(study, typed, meant):
    first, second = (
        [(row["method"], row["value"]) for row in study(f"n = 20\nreps = 50\n{text}")["results"]]
        for text in (typed, meant)
    )
    assert first == second


def test_utf_16_is_read_and_an_idle_factor_is_pointed_out(tmp_path, caplog):
    (path := tmp_path / "study.toml").write_text("n = 9\r\ngrid.errors.df = [3, 9]", "utf-16")
    assert len(loading.load(path).conditions) == 2
    assert "errors.df changes nothing" in caplog.text


def test_power_and_replay_take_settings_as_they_are_typed(study):
    assert study("n = 30\nreps = 50", "--power 0.5")["sample_sizes"][0]["n"] == 30
    replayed = study("n = 9\ngrid.errors.sd = [0.5, 1]", "--replay 0 --where errors.sd=1.0")
    assert [row["condition"] for row in replayed["replication"]] == [{"errors.sd": 1}]


@pytest.mark.parametrize(
    "values",
    [
        "lambda: 0, lambda: 1",
        "Plain(0), Plain(1)",
        "'sum', sum",
        "np.zeros(2), np.ones(2)",
        "1.0000001, 1.0000002",
        "np.inf, np.nan",
    ],
)
def test_every_value_in_a_grid_has_a_line_of_its_own(study, values):
    text = f"""import numpy as np
class Plain:
    def __init__(self, a): self.a = a
grid = {{"v": [{values}]}}
def trial(rng, v):
    return {{("second", "share"): np.full(rng.batch, v is grid["v"][1])}}
"""
    document = study(text, "--reps 20", "study.py")
    assert [row["value"] for row in document["results"]] == [0, 1]
    assert re.findall(r"\| (\d) \|$", saved(document, ".md").read_text(), re.M) == ["0", "1"]


def test_a_case_is_plotted_once_and_a_level_that_varies_has_no_line(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text("n = 20\ncases = [{}, { errors.rho = 0.5 }, { fit.level = 0.5 }]")
    results, report = summary.summarise(Run(loading.load(path), 50, 1, tmp_path / "store"), None)
    drawn = [list(line.get_ydata()) for line in report.figure().axes[0].lines]
    assert [row["value"] for row in results.select(None, "coverage")] in drawn
    assert [0.5, 0.5] not in drawn


def test_a_missing_module_stops_the_run_and_is_not_saved_as_failures():
    with pytest.raises(SimlabError, match="cannot import"):
        simlab.each(lambda y: __import__("not_installed"), np.zeros((2, 3)))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a." * 30_000 + "a = 1", "over 20 deep"),
        ('"a," . ' * 30_000 + "a = 1", "over 20 deep"),
        ("title = " + "[" * 300 + "]" * 300, "over 20 deep"),
        ("seed = 0x" + "f" * 5000, "seed has over 100 digits"),
        ("errors.sd = nan", "errors.sd: 'nan' will not do"),
    ],
    ids=["dots", "quoted dots", "brackets", "digits", "nan"],
)
def test_outlandish_toml_is_refused(cli, tmp_path, line, message):
    (tmp_path / "odd.toml").write_text(f"n = 10\n{line}")
    status, _, err = cli("study odd.toml")
    assert status == 2
    assert message in err


def test_infinite_degrees_of_freedom_can_be_in_the_grid(cli, tmp_path):
    (tmp_path / "df.toml").write_text("n = 10\nreps = 20\n[grid]\nmethods.HC3.df = [5, inf]")
    rows = json.loads(cli("study df.toml --json --no-figure")[1])["results"]
    assert {row["condition"]["methods.HC3.df"] for row in rows} == {5, "inf"}


@pytest.mark.parametrize(
    ("limit", "options", "message"),
    [
        ("varying.MAX_SCORED", "", "Split the study"),
        ("replications.MAX_CELLS", "--replay 0", "Choose fewer with --where"),
    ],
)
def test_results_too_large_to_hold_are_refused(cli, tmp_path, monkeypatch, limit, options, message):
    monkeypatch.setattr(f"simlab.study.{limit}", 3)
    (tmp_path / "big.toml").write_text('methods = ["HC1", "HC3"]\n[grid]\nn = [10, 20]')
    assert message in cli(f"study big.toml {options}")[2]
