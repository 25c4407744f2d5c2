"""Answers that a study must not get wrong: sample sizes, labels, batches and the call for R."""

import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import Z

import simlab
from simlab.report import Report


@pytest.fixture
def study(tmp_path):
    def run(text, name="study.toml", **options):
        (tmp_path / name).write_text(text)
        return simlab.run_study(tmp_path / name, **options)

    return run


def test_a_study_runs_from_python_and_writes_nothing_until_it_is_saved(study, tmp_path, cli):
    report = study("n = 20\nreps = 50\ngrid.errors.gamma = [0, 1]", seed=4)
    assert isinstance(report, Report)
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]
    assert cli("study study.toml --seed 4 --no-figure")[0] == 0
    (saved,) = Path("figures").glob("*.csv")
    assert saved.read_bytes().decode() == report.to_csv()


def test_a_method_that_does_not_hold_its_level_gets_no_sample_size(study):
    text = "n = 20\nmethods = ['classical', 'HC3']\nerrors.gamma = 0.5\ncoefficients.x1 = 0.5"
    report = study(text, power=0.8, reps=3000)
    classical, robust = report.sample_sizes
    assert (classical["n"], classical["power"], classical["holds_level"]) == (None, None, False)
    assert classical["coverage"] < 0.9 - Z * classical["coverage_mcse"]
    assert robust["holds_level"]
    assert robust["n"] > 40
    assert "miss too often" in str(report)


def test_conditions_that_differ_past_six_digits_keep_their_own_lines(study):
    values = [1 / 3, 1 / 3 + 1e-9, 0.1 + 0.2]
    text = f"n = 9\nreps = 20\n[grid]\nerrors.sd = {values}\nerrors.gamma = [0, {2 / 3}]"
    assert [line[:2] for line in study(text).sections[0].table[1::2]] == [
        ["0.333333333", "0"],
        ["0.333333334", "0"],
        ["0.3", "0"],
    ]
    for typed in "0.333333334", values[1]:
        replayed = study(text, replay=0, where={"errors.sd": typed, "errors.gamma": "0.666667"})
        assert [row["condition"]["errors.sd"] for row in replayed.replication] == [values[1]]


def test_batch_in_a_study_file_limits_every_call_of_the_trial(study, tmp_path):
    text = """import simlab
batch, reps = 5, 60
def trial(rng):
    assert rng.batch <= batch
    return simlab.LinearModel((0, 1)).estimate(rng, 9)
"""
    report = study(text, "study.py", estimates=True)
    assert report.save(tmp_path, format=None)[-1].read_text().count("\n") == 61
    assert report.further["zip"]()
    with pytest.raises(simlab.SimlabError, match="batch must be"):
        study("n = 9\nbatch = 0")


# Stands in for rsimsum, with its rules for coverage and power, to show what the call hands over.
SIMSUM = """simsum <- function(d, b, se, true, methodvar, by = NULL, ci.limits, control) {
  for (g in split(d, d[c(by, methodvar)], drop = TRUE)) cat(
    mean(g[[ci.limits[1]]] <= g[[true]] & g[[true]] <= g[[ci.limits[2]]]),
    mean(abs(g[[b]]) >= qt((1 + control$level) / 2, control$power_df) * g[[se]]), "\\n")
}
"""


@pytest.mark.parametrize(
    "grid",
    [
        "n = 9\ngrid.errors.gamma = [0, 1]\ngrid.coefficients.'x1^2' = [0]\nfit.level = 0.8",
        "grid.n = [6, 30]\ncases = [{}, { fit.level = 0.7 }]\nmethods = ['HC3', 'EWC']",
    ],
)
def test_the_printed_rsimsum_call_gives_each_conditions_coverage_and_power(cli, grid):
    Path("study.toml").write_text(f"reps = 100\n{grid}")
    call = cli("study study.toml --estimates --no-figure")[2].partition("in R:\n")[2]
    assert "power_df" in call
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    Path("call.R").write_text(f"{SIMSUM}ignored <- {{{call.replace('rsimsum::', '')}}}")
    printed = subprocess.run(["Rscript", "call.R"], capture_output=True, text=True, check=True)
    results = simlab.Results(simlab.run_study("study.toml").results, 1, 100)
    pairs = zip(results.select(None, "coverage"), results.select(None, "rejection"), strict=True)
    assert sorted(
        tuple(map(float, line.split())) for line in printed.stdout.splitlines()
    ) == sorted(
        (round(coverage["value"], 2), round(power["value"], 2)) for coverage, power in pairs
    )


def test_a_toml_study_keeps_its_numbers_for_a_seed(study):
    text = """n = 30\nclusters = 6\ncoefficients = { x1 = 1, "x1*x2" = 1 }
    errors = { distribution = "lognormal", rho = 0.3, icc = 0.2, gamma = 0.5 }
    regressors = { distribution = ["uniform", "t"], correlation = 0.3 }"""
    found = [study(each, replay=5, seed=7).replication[0]["b"] for each in (text, "n = 30")]
    assert found == pytest.approx(
        [0.956997424463225, 0.8998162105674075], rel=1e-10
    )  # as version 0.1.0 gave them


def test_a_python_study_may_be_a_design_and_its_rows_have_exact_values(study):
    text = "import simlab\ngrid = {'n': [9]}\ntrial = simlab.Design(simlab.LinearModel((0, 1)), 5)"
    report = study(text, "study.py", reps=20)
    assert "Each sample has 9 rows" in str(report)
    assert [row["theory"] for row in report.results if row["measure"] == "coverage"] == [0.95]


def test_the_zip_plot_counts_the_misses_of_lopsided_intervals_too(study):
    report = study("n = 12\nreps = 60\nmethods = 'wild'\ncoefficients.x1 = 50")
    (coverage,) = (row["value"] for row in report.results if row["measure"] == "coverage")
    assert (
        report.further["zip"]()
        .axes[0]
        .get_title("left")
        .endswith(f"\n{60 - round(60 * coverage)} miss")
    )
