"""One type, with real attributes, and its renderers."""

import json
import pickle
import re
import warnings
from pathlib import Path

import pytest
from matplotlib.text import Text
from samples import OWN

import simlab
from simlab.plot import scripts
from simlab.plot.slide import make_figure, render
from simlab.report import Listing, Report, Section
from simlab.report.digits import mcse_format, with_mcse
from simlab.report.latex import as_latex
from simlab.user_files import locating_faults

DATA = {"x": [1, 2, 3, 4, 5, 6, 7, 8], "y": [3, 5, 4, 8, 9, 12, 11, 15]}


def table_report(*sections):
    return Report(kind="test", title="A title", sections=sections, rows=[])


@pytest.mark.parametrize(
    "make",
    [
        lambda: simlab.fit(DATA, "y ~ x", predict={"x": [9]}),
        lambda: simlab.stress(DATA, "y ~ x", reps=50),
        lambda: simlab.retest(DATA, "x", "y"),
    ],
)
def test_each_key_of_the_json_is_a_real_attribute(make, tmp_path):
    report = make()
    assert isinstance(report, simlab.Report)
    document = json.loads(report.to_json())
    assert set(document) <= set(dir(report))
    assert str(pickle.loads(pickle.dumps(report.sections))[0]) == str(report.sections[0])
    assert document["n"] == report.n == 8
    table, record, *_ = report.save(tmp_path, format=None)
    assert table.read_bytes().decode() == report.to_csv()
    assert json.loads(record.read_text())["n"] == 8
    assert r"\begin{longtable}" in report.to_latex()
    assert "|--:|" in report.to_markdown()


def test_only_a_terminal_cuts_a_table():
    rows = Listing(["row"], range(100), lambda row: [f"r{row}"])
    report = table_report(Section("long", rows, shown=40), Section("detail", [["a"]], shown=0))
    assert ("r39" in str(report), "r40" in str(report)) == (True, False)
    assert ("60 more lines" in str(report), "detail" in str(report)) == (True, False)
    for text in report.to_html(), report.to_markdown(), report.to_latex():
        assert ("r99" in text, "detail" in text) == (True, True)


def test_a_wide_table_is_split_for_paper_and_loses_nothing():
    cells = [f"{column}.000 (0.001)" for column in range(100, 130)]
    page = table_report(Section("", [["n", *cells], ["label", *cells]])).to_html()
    assert page.count("<table") == page.count(">label<") > 1
    assert all(page.count(f">{cell}</td>") == 1 for cell in cells)


def test_columns_line_up_round_wide_letters():
    lines = str(table_report(Section("", [["name", "n"], ["身長", "1"]]))).splitlines()
    assert (lines[0], lines[2]) == ("name  n", "身長  1")


def test_right_to_left_names_are_fenced_one_by_one():
    report = table_report(Section("", text=["גובה = 1.5 - 2 × משקל גוף + 3 × العمر2"]))
    fenced = "<bdi>גובה</bdi> = 1.5 - 2 × <bdi>משקל גוף</bdi> + 3 × <bdi>العمر2</bdi>"
    assert fenced in report.to_html()
    assert str(report) == fenced.replace("<bdi>", "\u200e").replace("</bdi>", "\u200e")


def test_a_letter_that_the_house_font_lacks_comes_from_another():
    letter = "⩱"  # only in STIX, which comes with Matplotlib
    with warnings.catch_warnings(action="error"):
        figure = make_figure(letter, "", lambda slide: slide.panels("A"))
        figure.draw_without_rendering()
    (title,) = (text for text in figure.findobj(Text) if text.get_text() == letter)
    assert ord(letter) in scripts._letters(title.get_fontfamily()[-1])
    assert b"/Type3" in render(figure, "pdf")


@pytest.mark.parametrize(
    ("value", "mcse", "text"),
    [
        (0.94512, 0.0021, "0.945 (0.002)"),
        (1234.5, 12, "1234 (12)"),
        (2, 1e-16, "2"),
        (3e-9, 2e-11, "3.000e-09 (2e-11)"),
    ],
)
def test_digits_follow_the_mcse(value, mcse, text):
    assert with_mcse(value, mcse) == text


def test_a_lessons_table_has_at_least_four_decimals():
    assert [mcse_format(1, mcse, least=4) for mcse in (0.1, 2e-6, None)] == ["z.4f", "z.6f", "z.4f"]


def test_a_fault_that_simlab_raises_names_the_users_line(tmp_path):
    path = Path(tmp_path, "mine.py")
    call = "simlab.ols(rng.normal(9), [rng.normal(9)]).se('HC9')"
    path.write_text("import simlab; " + OWN.lstrip().replace("rng.normal()", call))
    line = 1 + next(i for i, text in enumerate(path.read_text().splitlines()) if call in text)
    with pytest.raises(simlab.SimlabError, match=f"line {line}: Unknown"), locating_faults(path):
        simlab.run(path)


def test_a_wide_latex_table_is_split_between_its_groups_of_columns():
    groups = ["", *["coverage"] * 4, *["width"] * 2, *["bias"] * 4]
    table = [["n", *"abcdefghij"], ["20", *["0.945 (0.002)"] * 10]]
    text = as_latex(Section("Study"), [Section("", table, groups=groups)])
    assert text.count(r"\begin{longtable}") > 1
    spans = set(re.findall(r"multicolumn\{(\d)\}\{c\}\{(\w+)", text))
    assert spans == {("4", "coverage"), ("2", "width"), ("4", "bias")}
