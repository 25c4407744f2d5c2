"""The files that this field keeps are read rightly, and good data that resembles them is too."""

import datetime
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import simlab
from simlab import SimlabError
from simlab.data import files, labelled

SAMPLES = Path(__file__).parent.parent / "fixtures" / "files"
X, Y = [1, 2, 3, 4, 5, 6], [3, 5, 4, 8, 9, 12]
SLOPE = 61 / 35
BODY = "".join(f"{x},{y}\n" for x, y in zip(X, Y, strict=True))


def read(content, wanted=("x", "y"), **options):
    data = content.encode() if isinstance(content, str) else content
    return files.read(files.File("pasted", data), wanted, **options)


def column(cells, **options):
    """Return the column g of a CSV file that has these cells in it, and the notes."""
    table = read("y,g\n" + "".join(f"{y},{cell}\n" for y, cell in enumerate(cells)), "g", **options)
    values = [None if pd.isna(value) else value for value in table.column("g")]
    return values, " ".join(table.notes)


def workbook(*sheets, hidden=(), merged=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"s{number}")
        sheet.sheet_state = "hidden" if number in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "formula", "options", "slope", "note"),
    [
        ("mixed_shift.dat", "z ~ x", "", -0.342857, ""),
        ("hash_header.txt", "y ~ x", "", SLOPE, ""),
        ("rownames_unquoted.tsv", "y ~ x", "", SLOPE, "row names"),
        ("qualtrics.csv", "Q2 ~ Q1", "", SLOPE, "'Hours of study?', below the header"),
        ("two_tables.csv", "y ~ x", "", SLOPE, "from 'Annual figures' on"),
        ("base.dta", "y ~ x", "", SLOPE, ""),
        ("base.xls", "y ~ x", "", SLOPE, ""),
        ("percent.xlsx", "y ~ x", "", 100 * SLOPE, "5% is 0.05"),
        ("na_label.csv", "y ~ x + region", "--na none", 1.507692, ""),
        ("sentinel.csv", "y ~ x", "--na -999", SLOPE, "rows 7, 8 and 9 dropped"),
        ("stars.csv", "y ~ x", "", SLOPE, "marked '***'"),
    ],
)
def test_a_sample_gives_the_right_slope(cli, name, formula, options, slope, note):
    line = ["fit", str(SAMPLES / name), formula, *options.split(), "--json", "--no-figure"]
    found = json.loads(cli(line)[1])
    assert found["coefficients"][1]["estimate"] == pytest.approx(slope, abs=1e-6)
    assert note in " ".join(found["notes"])


@pytest.mark.parametrize("name", ["merged.xlsx", "merged.ods"])
def test_a_merged_label_stands_in_each_of_its_rows(cli, name):
    options = ["--cluster", "g", "--se", "cluster", "--json", "--no-figure"]
    found = json.loads(cli(["fit", str(SAMPLES / name), "y ~ x", *options])[1])
    assert (found["n"], found["coefficients"][1]["se"]) == (6, pytest.approx(0.238076, abs=1e-6))


@pytest.mark.parametrize(
    ("name", "formula", "message"),
    [
        ("na_label.csv", "y ~ x + region", "--na none if it is a label"),
        ("sentinel.csv", "y ~ x", "--na -999"),
        ("eurostat.tsv", "`2020` ~ `2010`", "flags or units after its numbers ('e')"),
        ("uncalculated.xlsx", "y ~ z", "never calculated"),
        ("far.xls", "y ~ x", "stray cell"),
        ("far.ods", "y ~ x", "stray cell"),
    ],
)
def test_a_doubtful_sample_is_refused(cli, name, formula, message):
    status, _, err = cli(["fit", str(SAMPLES / name), formula, "--no-figure"])
    assert status == 2
    assert message in " ".join(err.split())


def saved_by_numpy(**options):
    np.savetxt(file := io.StringIO(), np.c_[X, Y, Y[::-1]], **options)
    return file.getvalue()


def rows(pattern):
    return "".join(pattern.format(x=x, y=y) + "\n" for x, y in zip(X, Y, strict=True))


LAYOUTS = {
    **{
        f"savetxt {delimiter!r} under {parting!r}": saved_by_numpy(
            delimiter=delimiter, header=parting.join("xyz"), footer="the end"
        )
        for delimiter in " ,\t;"
        for parting in (delimiter, " ", ", ")
    },
    "savetxt with a title": saved_by_numpy(header="y against x\nx y z"),
    **{
        f"row names {delimiter!r} {quote}": delimiter.join([f"{quote}x{quote}", f"{quote}y{quote}"])
        + "\n"
        + rows(delimiter.join([quote + "{x}0" + quote, "{x}", "{y}"]))
        for delimiter in " ,\t;"
        for quote in ("", '"')
    },
    "row names and a footnote": "x,y\n" + rows("r{x},{x},{y}") + "Source: a survey\n",
    "a column called #": "#,x,y\n" + rows("0,{x},{y}"),
    "a column called # among spaces": "# x y\n" + rows("1{x} {x} {y}"),
    "aligned by tabs": "id\t\tx\ty\n" + rows("a\t\t{x}\t{y}").replace("a\t\t3", "abcdefghi\t3"),
    "two tabs in every row": "z\tx\ty\n" + rows("1{x}\t{x}\t\t{y}"),
    "row names and a name of two words": "x\ty\tbody mass\n" + rows("r{x}\t{x}\t{y}\t7"),
    "labels like a footnote": "g,x,y\n" + rows("Arm: placebo,{x},{y}"),
    "a label like the header": "dose,x,y\n" + rows("dose,{x},{y}").replace("4\n", "4\n\n"),
    "tabs above spaces": "x\ty\n" + rows("  {x}  \t {y} ").replace("2  \t", "2    "),
    "empty cells between tabs": "name\tz\tx\ty\n" + rows("New York\t\t{x}\t{y}"),
    "a title above spaces": "Regression of y on x\nx y\n" + rows("{x} {y}"),
    "a source below spaces": "x y\n" + rows("{x} {y}") + "Source: a survey of ours\n",
    "units": "x,y\n(s),[m]\n" + BODY,
    "units of one column": "x,y\n,kg\n" + BODY,
    "labels and a blank row": "x,y\nHours,Mark\n\n" + BODY,
    "a wider table below": f"x,y\n{BODY}\nx,y,z\n1,2,3\n4,5,6\n",
    "a longer table below": f"x,y\n{BODY}\na,b\n" + "p,q\n" * 40,
    "a table of years below": "g,x,y\n" + rows("a,{x},{y}") + "\ng,2020,2021\na,1,2\n",
    "a titled table below": "g,x,y\n" + rows("a,{x},{y}") + "\nSummary\nMedian,3.5,6.5\n",
    "a comment with the names": "# y against x\n,x,y\n" + rows("a,{x},{y}"),
    "statistics below": f"x,y\n{BODY},\nn,6\nr,0.9\n",
    "notes with commas below": f"x,y\n{BODY}\nNotes\nRevised, twice, in May, 2020\n",
    "double spacing": "x,y\r\r\n" + BODY.replace("\n", "\r\r\n"),
    "blank rows between groups": "x,y\n" + BODY.replace("3,4\n", "\n3,4\n\n\n"),
    "a workbook of two tables": workbook(
        [["x", "y"], ["s", "m"], *zip(X, Y, strict=True), [], ["Totals"], ["x", "y"], [21, 41]]
    ),
    "a hidden sheet first": workbook(
        [["x", "y"], [1, 1]], [["x", "y"], *zip(X, Y, strict=True)], hidden=[0]
    ),
    "a merged header": workbook(
        [["x", "Results", None], [None, "y", "z"], *zip(X, Y, X, strict=True)],
        merged=["A1:A2", "B1:C1"],
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_table_is_found_in_any_layout(name):
    table = read(LAYOUTS[name])
    assert (table.numbers("x").tolist(), table.numbers("y").tolist()) == (X, Y)


@pytest.mark.parametrize("row", ["c,NA,NA", "NA,NA,NA", "c,7,"])
def test_a_row_with_gaps_after_a_blank_one_does_not_end_the_table(row):
    assert read("g,x,y\n" + rows("a,{x},{y}") + f"\n{row}\n" + rows("b,{x},{y}")).n == 13


def test_subheadings_do_not_end_the_table():
    assert read("g,x,y\nMen\n" + rows("a,{x},{y}") + "\nWomen\n" + rows("b,{x},{y}")).n == 14


def test_a_wider_table_far_below_is_left_out():
    assert read("x,y\n" + BODY * 100 + "\nx,y,a,b,c\n1,2,3,4,5\n").n == 600


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x y z\n1 2 3\n4   6\n7 8 9\n", "spaces do not show which is missing"),
        ("x,y\n1,5,2\n1,7,3\n", "more cells than the header"),
        ("x,y\n<0.5,NA\n" + BODY, "row 1 holds '<0.5'"),
        (f"x,y\n{BODY}\nseven,8\n{BODY}", "row 7 holds 'seven'"),
        (f"x,y\n{BODY}x,y\n21,41\n", "Row 7 repeats the header"),
        ("x,y\n5%,1\n6%,2\n7,3\n", "mixes percentages"),
        (workbook([["x", "y"], [1, 2]], [["Read me"]], hidden=[0]), "--sheet 's0'"),
        (workbook([["x", "y"], ["=B2*2", 2], [4, 3]]), "Row 1 .* never calculated"),
        ("x,y\n" + "".join(f"1h {m}m,1\n" for m in range(12)), "durations"),
        ("x,y\n" + "".join(f"1:{s}.5,1\n" for s in range(10, 22)), "durations"),
        (workbook([["x"], [datetime.time(6)], [datetime.datetime(1900, 1, 2)]]), "durations"),
        (b"<stata_dta><header>", "cannot be opened"),
        (b"$FL2 cut short", "cannot be opened"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "binary",
)
def test_what_cannot_be_read_safely_is_refused(content, message):
    with pytest.raises(SimlabError, match=message):
        read(content).column("x")


@pytest.mark.parametrize(
    "cells",
    [
        [1, 2, 5, 99],
        [1, 2, 5, -9],
        [3.1, 12.5, 7, -9.99],
        [-1.2, 0.4, 2, -99.9],
        [30_000, 52_000, 0, -999],
        [1, 2, 5, -999, -99],
        [120, 250, 180, 9999],
        [1990, 2005, 2020, 999],
        [10, 500, 70_000, 99_999_999],
        [1, 2, 5, "NA", 999.9],
    ],
)
def test_a_code_of_nines_is_refused_until_it_is_declared(cells):
    with pytest.raises(SimlabError, match="looks like a code for missing"):
        column(cells)
    assert column(cells, na=cells[3:])[0] == [*cells[:3], *[None] * len(cells[3:])]
    assert column(cells, na="none,NA")[0][-1] == cells[-1]


@pytest.mark.parametrize(
    "cells",
    [
        [45, 62, 71, 99],
        [199, 349, 499, 999],
        [99, 250, 1200, 4000],
        [-120, -99, 40, 85],
        [-99, -50, 3, 70],
        [-9, 3, 15, 22],
        [0, 1, 2, 9],
        [0.01, 0.02, 0.05, 0.99],
        [1, 2, 3, 998],
        [99, 99, 99, 99],
        [1, 2, 3, 99, 4000],
    ],
)
def test_nines_among_values_of_their_size_are_values(cells):
    assert column(cells) == (cells, "")


def test_codes_apply_to_labels_and_to_frames():
    assert column(["a", "-99.0", "Refused", "b"], na="-99,refused")[0] == ["a", None, None, "b"]
    assert column([1.5, "M", 2, "NA"], na=["M"])[0] == [1.5, None, 2, None]
    frame = pd.DataFrame({"x": [*X, -1], "y": [*Y, 7]})
    assert simlab.fit(frame, "y ~ x", na=-1).dropped == [7]
    frame["x"] = np.array([*X, -9.99], "f4")
    assert simlab.fit(frame, "y ~ x", na=-9.99).dropped == [7]


@pytest.mark.parametrize("labels", ["EU AS NA", "EMEA APAC NA", "Ca Mg K Na", "eu as na"])
def test_na_among_codes_like_it_is_for_the_user_to_settle(labels):
    cells = labels.split()
    with pytest.raises(SimlabError, match="--na none"):
        column(cells)
    assert column(cells, na="none")[0] == cells
    assert column(cells, na="NA")[0] == [*cells[:-1], None]


@pytest.mark.parametrize("labels", ["North South", "M F", "YES NO", "No Yes", "A1 B2"])
def test_na_among_other_labels_is_missing(labels):
    assert column([*labels.split(), "NA"])[0] == [*labels.split(), None]


def test_quotes_make_na_a_label_only_if_what_is_missing_has_none():
    assert column(['"EU"', '"NA"', "NA"])[0] == ["EU", "NA", None]
    assert column(['"EU"', '"NA"'])[0] == ["EU", "NA"]
    for rest in '"1","North"\n"2","NA"\n', '1,"North"\n"NA","NA"\n':
        assert read('"y","g"\n' + rest, "g").labels("g").isna().tolist() == [False, True]


@pytest.mark.parametrize("mark", [":", "..", "***", "(-)", "#SPILL!", "#NV", "#ДЕЛ/0!", "Err:502"])
def test_marks_and_errors_among_numbers_are_missing(mark):
    assert column([1, mark, 2.5])[0] == [1, None, 2.5]


def test_marks_among_labels_are_labels_and_errors_are_not():
    assert column(["*", "**", "***"])[0] == ["*", "**", "***"]
    assert column(["+", "-", "++"])[0] == ["+", "-", "++"]
    assert column(["#ad", "#WERT!", "#N/D", "-"])[0] == ["#ad", None, None, "-"]


def test_a_stray_spelling_joins_the_usual_one():
    found, notes = column(["East"] * 3 + ["east", "West"])
    assert (found, notes) == (["East"] * 4 + ["West"], "In g, 'east' is read as 'East'.")


@pytest.mark.parametrize(
    "counts", [{"AA": 40, "Aa": 3, "aa": 1}, {"a": 5, "A": 4}, {"b": 1, "B": 1}]
)
def test_spellings_that_differ_on_purpose_stay_apart(counts):
    cells = [label for label, count in counts.items() for _ in range(count)]
    assert column(cells) == (cells, "")


def test_durations_are_seconds():
    spans = [datetime.timedelta(hours=30), datetime.time(0, 2, 3), None]
    book = workbook([["x", "y"], *zip(spans, Y, strict=False)])
    assert read(book).numbers("x")[:2].tolist() == [108_000, 123]
    frame = pd.DataFrame({"x": pd.to_timedelta([90, None, 30], unit="s")})
    assert np.array_equal(files.read(frame).numbers("x"), [90, np.nan, 30], equal_nan=True)


@pytest.mark.parametrize(
    ("encoding", "label"),
    [("cp1250", "Łódź"), ("cp1251", "Москва"), ("gbk", "北京"), ("shift-jis", "東京")],
)
def test_a_code_page_is_a_guess_until_it_is_given(encoding, label):
    data = f"x,y\n{label},1\n".encode(encoding)
    assert "--encoding" in read(data).notes[0]
    with pytest.raises(SimlabError, match=r"Unknown column.*--encoding"):
        read(f"{label},y\n1,1\n".encode(encoding)).find(label)
    table = read(data, encoding=encoding)
    assert ([*table.labels("x")], table.notes) == ([label], [])
    for wrong in "utf-8", "klingon", "hex":
        with pytest.raises(SimlabError, match=f"cannot be read as {wrong}"):
            read(data, encoding=wrong)


@pytest.mark.parametrize("label", ["Größe", "España", "Genève", "Sí", "Orléans", "Tromsø"])
def test_windows_1252_is_never_taken_for_another(label):
    assert [*read(f"x,y\n{label},1\n".encode("cp1252")).labels("x")] == [label]


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_value_labels_are_labels_and_declared_codes_are_missing(tmp_path, kind, monkeypatch):
    gap = 9 if kind == "sav" else "a"
    frame = pd.DataFrame({"arm": [2, 1, gap, 3], "age": [31.0, 90, 45, 52]})
    labels = {"arm": {1: "Placebo", 2: "Low", 3: "High", gap: "Lost"}, "age": {90: "90 or more"}}
    declared = {"missing_ranges" if kind == "sav" else "missing_user_values": {"arm": [gap]}}
    write = getattr(pyreadstat, f"write_{kind}")
    write(frame, tmp_path / "data", variable_value_labels=labels, **declared)
    table = files.read(tmp_path / "data")
    arm = table.column("arm")
    assert ([*arm.categories], arm.codes.tolist()) == (["Placebo", "Low", "High"], [1, 0, -1, 2])
    assert table.column("age").tolist() == [31, 90, 45, 52]
    assert [*files.read(tmp_path / "data", na=3).column("arm").categories] == ["Placebo", "Low"]
    monkeypatch.setattr(labelled, "MAX_CELLS", 7)
    with pytest.raises(SimlabError, match="4 rows and 2 columns"):
        files.read(tmp_path / "data")


ROSTER = [["id", "name"], ["007", "NA"], ["1.10", ""], ["Total", "null"], ["Ann Lee", ""]]


@pytest.mark.parametrize(
    "content",
    ["Class of 2024\n\n" + "\n".join(map(";".join, ROSTER)), workbook(ROSTER)],
    ids=["text", "workbook"],
)
def test_a_roster_keeps_every_row_and_cell(content):
    data = content.encode() if isinstance(content, str) else content
    frame = files.read_cells(files.File("roster", data))
    assert [[*frame.columns], *frame.to_numpy().tolist()] == ROSTER


def test_a_file_given_by_content_is_never_looked_for_on_disk():
    pasted = files.File(str(SAMPLES / "stars.csv"), b"x\ty\n1\t1\n2\t3\n3\t4\n")
    assert simlab.fit(pasted, "y ~ x").n == 3


def test_a_delimiter_that_splits_the_header_wins_over_row_names():
    table = read("a;b\n1;2,5\n2;4,5\n3;7,5\n4;8,5\n", wanted=())
    assert (table.names, table.numbers("b").tolist()) == (["a", "b"], [2.5, 4.5, 7.5, 8.5])


def test_two_tabs_and_a_space_in_one_row_are_alignment_and_not_a_gap():
    table = read("z\tx\ty\n7\t1\t3\n8\t\t2  5\n9\t3\t4\n")
    assert (table.numbers("x").tolist(), table.numbers("y").tolist()) == (X[:3], Y[:3])


@pytest.mark.parametrize(("first", "second"), [("Min", "Max"), ("Mean:", "Std. Dev."), ("N", "SD")])
def test_statistics_below_a_blank_row_are_left_out(first, second):
    body = "".join(f"SD,{row}\n" for row in BODY.split())
    assert read(f"g,x,y\n{body},,\n{first},1,3\n{second},6,12\n").numbers("y").tolist() == Y
    assert read(f"g,x,y\n{body},,\nSD,1,3\nSD,6,12\n").n == 8


@pytest.mark.parametrize(
    "text",
    [
        'x,y,g\n1,3,"big\n2,5,a\n3,4,tall"\n4,8,b\n',
        'x,y,g\n1,3,"\n2,5,"\n3,4,a\n',  # ditto marks
        'g,x,y\n"a,1,3\nb",2,5\nc,3,4\n',
        'x,y\nAda,"Bo\nCy,Di"\n',
    ],
)
def test_a_stray_quote_that_swallows_rows_is_refused(text):
    with pytest.raises(SimlabError, match="quote in row 1 makes one cell"):
        read(text)


def test_a_comment_may_hold_commas_and_line_breaks():
    table = read('x,y,g\n1,3,"good\nbut cold, wet, and 5 km off"\n2,5,a\n')
    assert (table.n, table.notes) == (2, [])


def test_a_total_is_refused_whatever_it_is_called():
    with pytest.raises(SimlabError, match="Row 4 is the sum of those above"):
        simlab.fit(files.File("f", b"a,y,x\nb,1,2\nc,2,3\nd,4,7\nGesamt,7,12\n"), "y ~ x")
    assert simlab.fit({"y": [0, 0, 1, 0, 0, 0, 0, 0, 1]}, "y ~ 1").n == 9


@pytest.mark.parametrize(
    "text",
    [
        "g\t\tx\ty\tw\nNew York\t1\t3\t1\nOhio\t\t2\t5\t1\n",
        "g\tx\ty\nNew York\t1\t3\nOhio\t\t2\t5\n",
        "  g         x   y\n  New York  1   3\n  Ohio      2   5  \n",
        "g\tx\ty\tw\nIowa 1.0\t3\t1\t\nOhio\t2\t5\t1\n",
    ],
)
def test_labels_do_not_shift_aligned_columns(text):
    table = read(text)
    assert (table.numbers("x").tolist(), table.numbers("y").tolist()) == ([1, 2], [3, 5])


def test_a_gap_between_tabs_stays_a_gap_beside_a_label_with_a_number():
    assert np.isnan(read("g\tx\ty\nSite 1\t\t3\nOhio\t2\t5\n").numbers("x")[0])
