"""What a study writes for a paper."""

import re
import shutil
import subprocess

import pytest
from layout import layout_faults

import simlab

MANY = ["classical", "HC0", "HC1", "HC2", "HC3", "HC4", "HC5", "NW", "EWC", "WLS"]
GRID = "reps = 200\ngrid.n = [20, 40]\ngrid.errors.gamma = [0, 0.5]\n"


@pytest.fixture
def report(tmp_path):
    def run(text, name="study.toml"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return simlab.run_study(tmp_path / name)

    return run


def test_one_table_has_the_chosen_measures_and_layout(report):
    found = report(
        f"""{GRID}methods = ["classical", "HC1", "HC3"]\n[table]\nmeasures = ["coverage", "rmse"]
        methods = ["HC3", "classical"]\nacross = ["measure", "n"]\ndigits = 2\nmcse = "largest"
        label = "tab:size_1"\n"""
    )
    header, *lines = found.sections[0].table
    assert header[:4] == ["errors.gamma", "method", "coverage, n: 20", "coverage, n: 40"]
    assert [line[:2] for line in lines[:3]] == [["0", "HC3"], ["0", "classical"], ["0.5", "HC3"]]
    results = simlab.Results(found.results, 1, 200)
    row = results.row("classical", "rmse", **{"n": 40, "errors.gamma": 0.5})
    assert lines[3][5] == f"{row['value']:.2f}"
    latex = found.to_latex()
    assert latex.count(r"\begin{longtable}") == latex.count(r"\label{tab:size_1}") == 1
    assert r"\multicolumn{2}{c}{RMSE, n}" in latex


def test_every_form_says_what_was_simulated(report):
    found = report(f"{GRID}methods.HC3.df = 'normal'")
    for text in found.to_html(), found.to_markdown(), found.to_latex(), " ".join(found.design):
        assert "n is 20 and 40; errors.gamma is 0 and 0.5" in text
        assert "Each sample has 20 rows" in text
        assert "with normal critical values" in text


def test_every_method_is_drawn_and_labelled_in_every_panel(report):
    found = report(f"reps = 50\ngrid.n = [20, 40]\nmethods = {MANY}")
    assert [*found.further] == ["methods2", "zip", "zip2"]
    bare = found.figure(bare=True)
    assert not bare.texts
    assert not layout_faults(bare)
    for first, second in zip(bare.axes, found.further["methods2"]().axes, strict=True):
        assert {text.get_text() for text in [*first.texts, *second.texts]} == {*MANY}


def test_an_array_in_the_grid_goes_by_its_shape(report):
    text = """import numpy as np\nreps = 5\ngrid = {"x": [np.zeros((50, 2)), np.ones((50, 2))]}
def trial(rng, x): return {("x", "mean"): np.full(rng.batch, x.mean())}"""
    assert [(row["condition"]["x"], row["value"]) for row in report(text, "study.py").results] == [
        ("array[50, 2]", 0),
        ("array[50, 2] 2", 1),
    ]


@pytest.mark.exhaustive
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles_and_fits_the_page(report, tmp_path):
    title = "title = 'β₁, λ, Σ and σ² ≤ 1 for Kolesár: 50% & $x_1$ ~ #2'"
    reports = [
        report(f"{title}\n{GRID}methods = {MANY}"),
        report(f"n = 9\nreps = 9\ngrid.errors.sd = {[*range(1, 70)]}\ntable.caption = 'Long'"),
        simlab.fit("test-scores", "`Test Score` ~ Aptitude"),
        simlab.stress("test-scores", "`Test Score` ~ Aptitude", reps=100),
    ]
    body = "\n".join(each.to_latex() for each in reports)
    start = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\n\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode == 0
    assert r"Overfull \hbox" not in (tmp_path / "paper.log").read_text(errors="replace")
    assert (tmp_path / "paper.aux").read_text(errors="replace").count("Long") == 1


def test_a_small_mcse_is_never_written_as_zero(report):
    found = report(f"{GRID}[table]\ndigits = 1\n")
    assert all(
        re.fullmatch(r"\d\.\d \(0\.0+[1-9]0?\)", line[-1]) for line in found.sections[0].table[1:]
    )


def test_a_long_name_is_wrapped_and_kept_whole(report):
    found = report(f"{GRID}methods.'outliers dropped'.se = 'HC3'")
    assert "outliers\ndropped" in [text.get_text() for text in found.figure().axes[0].texts]
