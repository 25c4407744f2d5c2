"""Treatments, unequal clusters, panels, variance and data files in studies; solving for a key."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import Z, assert_agrees
from layout import layout_faults
from scipy import stats

import simlab
from simlab import Generator, SimlabError
from simlab.study import loading


@pytest.fixture
def write(tmp_path):
    def written(text, name="study.toml"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return written


@pytest.fixture
def design(write):
    return lambda text: loading.load(write(text)).trial()


def test_exactly_so_many_rows_or_clusters_are_treated(design):
    x = design("n = 30\ntreatment.treated = 3").samples(1, 4000).x[..., 0]
    assert set(x.sum(1)) == {3}
    assert np.abs(x.mean(0) - 0.1).max() < Z * (0.09 / 4000) ** 0.5
    unequal = design("clusters = 4\ncluster_size = [1, 3]\ntreatment.by = 'cluster'")
    assert unequal.groups.tolist() == [0, 1, 1, 1, 2, 3, 3, 3]
    x = unequal.samples(1, 50).x[..., 0]
    assert set(x[:, [0, 1, 4, 5]].sum(1)) == {2}
    assert (x[:, 1] == x[:, 3]).all()
    assert "in 4 clusters of 1 to 3 rows" in unequal.describe()


def test_a_staggered_panel_is_fitted_as_with_dummies(design):
    panel = design(
        """clusters = 8\ncluster_size = 6\ntreatment = { treated = 5, start = [2, 4] }
        coefficients = { x1 = 2, x2 = 1 }\nmethods = ["classical", "HC3"]
        fit.absorb = ["cluster", "period"]"""
    )
    x = panel.samples(1, 100).x[..., 0].reshape(100, 8, 6)
    assert (np.diff(x) >= 0).all()
    assert (set(x[..., -1].sum(1)), set(x.sum(2).ravel())) == ({5}, {0, 3, 4, 5})
    theirs = smf.ols("y ~ x1 + x2 + C(cluster) + C(period)", pd.DataFrame(panel.data(1, 39))).fit()
    found = panel(Generator(1, 40))
    assert [found["classical"].low[39], found["HC3"].se[39]] == pytest.approx(
        [theirs.conf_int()[0]["x1"], theirs.HC3_se["x1"]]
    )


@pytest.mark.parametrize(
    ("variance", "sd"),
    [("X2", lambda x: np.exp(x / 2)), ("|x2|", lambda x: np.abs(x) ** 0.5)],
)
def test_the_variance_follows_any_regressor(design, variance, sd):
    text = "n = 9\ncoefficients = { x1 = 0, x2 = 0 }\n"
    plain = design(text).sample(1)
    scaled = design(f"{text}errors = {{ gamma = 0.5, variance = '{variance}' }}")
    assert scaled.sample(1).y == pytest.approx(plain.y * sd(plain.x[:, 1]))
    assert scaled(Generator(1))["classical"].value == pytest.approx(
        scaled.fit(scaled.sample(1)).coef[1]
    )


def test_a_design_is_read_from_a_file_and_rerun_when_that_changes(write, tmp_path):
    rows = [f"{i % 7},{'ab'[i % 2]},s{i // 4}" for i in range(20)]
    write("\n".join(["Dose,arm,site", *rows, ",a,s9"]), "trial.csv")
    file = write(
        """methods = ["classical", "cluster"]\nreps = 2000\ngrid.coefficients.dose = [0.3]
        data = { file = "trial.csv", columns = ["Dose", "arm"], cluster = "site" }"""
    )
    own = loading.load(file).trial()
    assert (own.n, own.fitted, own.groups.max()) == (20, ["intercept", "Dose", "arm[b]"], 4)
    first = simlab.run_study(file, store=tmp_path / "store")
    assert "read from trial.csv" in first.to_html()
    for row in first.results:
        if row["theory"] is not None:
            assert_agrees(row, row["theory"])
    write("\n".join(["Dose,arm,site", *rows[:-1], "9,b,s4"]), "trial.csv")
    assert simlab.run_study(file, store=tmp_path / "store").results != first.results


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n = 9\ntreatment.treated = 9", "treated is 9 of 9 rows"),
        ("n = 9\ntreated = 3", "Did you mean treatment.treated"),
        ("n = 9\ntreatment.start = 2", "Set clusters"),
        ("clusters = 4\ncluster_size = 3\ntreatment.start = [2, 5]", "at most 3 rows"),
        ("n = 9\ncluster_size = [4, 4]", "the clusters hold 8 rows"),
        ("n = 9\nclusters = 3\nfit.absorb = 'year'", "Choose from cluster, period"),
        ("n = 9\nerrors.variance = 'x2'", "Choose from x1, mean"),
        ("n = 9\ndata = { file = 'galton', columns = 'parent' }", "Leave n out"),
        ("n = 9\ntable.measures = 'coverge'", "table: Unknown measure"),
        ("n = 9\ntable.label = 'a}b'", "label"),
    ],
)
def test_mistakes_are_named(write, text, message):
    with pytest.raises(SimlabError, match=message):
        simlab.run_study(write(text))


def exact_power(effect, sd=1.0):
    critical, shift = stats.t.isf(0.025, 38), effect / sd * 10**0.5
    return stats.nct.sf(critical, 38, shift) + stats.nct.sf(critical, 38, -shift)


@pytest.mark.parametrize(
    ("key", "start", "power"),
    [
        ("coefficients.x1", "coefficients.x1 = 3", exact_power),
        ("coefficients.x1", "grid.coefficients.x1 = [0]", exact_power),
        ("errors.sd", "errors.sd = 3", lambda sd: exact_power(1, sd)),
    ],
)
def test_power_is_solved_for_an_effect_or_the_noise(write, key, start, power):
    file = write(f"n = 40\nreps = 3000\ntreatment.treated = 20\nregressors.fixed = true\n{start}")
    report = simlab.run_study(file, power=0.8, solve=key)
    (found,) = report.sample_sizes
    assert abs(power(found[key]) - 0.8) < Z * found["mcse"] + 0.01  # it has three digits
    assert found[f"{key}_low"] < found[key] < found[f"{key}_high"]
    for row in report.power_curve:
        assert_agrees(row, power(row["condition"][key]))


def test_power_is_solved_for_clusters_and_its_curve_is_saved(cli):
    Path("study.toml").write_text(
        """clusters = 80\ncluster_size = 4\ntreatment.by = "cluster"\nerrors.icc = 0.2
        coefficients.x1 = 0.7\nmethods = "cluster"\nreps = 1000"""
    )
    status, out, _ = cli("study study.toml --power 0.8 --solve Clusters --json --no-figure")
    document = json.loads(out)
    (found,) = document["sample_sizes"]
    count = found["clusters"]
    exact = stats.nct.sf(stats.t.isf(0.025, count - 2), count - 2, 0.7 * (count / 1.6) ** 0.5)
    assert (status, type(count)) == (0, int)
    assert abs(exact - 0.8) < Z * found["mcse"] + 0.02
    curve = pd.read_csv(next(name for name in document["files"] if name.endswith("_curve.csv")))
    assert curve["clusters"].min() < count < curve["clusters"].max()
    assert "Choose from clusters" in cli("study study.toml --power 0.8 --solve size")[2]
    assert not layout_faults(
        simlab.run_study("study.toml", reps=50, power=0.8, solve="clusters").figure()
    )


def test_each_condition_has_a_power_curve_of_its_own(write):
    file = write("n = 20\nreps = 200\ncoefficients.x1 = 1\ngrid.errors.sd = [1, 7]")
    figure = simlab.run_study(file, power=0.5, solve="coefficients.x1").figure()
    assert [axes.get_title("left") for axes in figure.axes] == ["errors.sd = 1", "errors.sd = 7"]
