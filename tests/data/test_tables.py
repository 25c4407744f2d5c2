"""Files as people save them give the clean result, or a message that names the cause."""

import io
import json
import zipfile
from unittest.mock import Mock

import numpy as np
import openpyxl
import pandas as pd
import pytest

import simlab
from simlab import SimlabError
from simlab.data import files, model_matrix

FORMULA = "Größe ~ x + g"
CLEAN = "Größe,x,g\n1200.5,1,a\n950.25,2,None\n-3100,3,a\n4000.75,4,None\n5,5,a\n"
Y = [1200.5, 950.25, -3100, 4000.75, 5]
GERMAN = "Größe;x;g\n1.200,5;1;a\n950,25;2;None\n-3.100;3;a\n4.000,75;4;None\n5;5;a\n"


@pytest.fixture
def read(tmp_path):
    def build(content, formula=FORMULA, **options):
        path = tmp_path / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return model_matrix.build(path, formula, **options)

    return build


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


ROWS = [["Größe", "x", "g"], *zip(Y, range(1, 6), ["a", "None"] * 2 + ["a"], strict=True)]
SAME = {
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", "   "),
    "padding": CLEAN.replace(",", " , "),
    "german": GERMAN,
    "french": GERMAN.replace(".", "\u202f").replace("-", "−"),
    "swiss": GERMAN.replace(".", "'").replace(",", "."),
    "thousands": CLEAN.replace("1200.5", '"1,200.5"').replace("-3100", '"-3,100"'),
    "currency": CLEAN.replace("1200.5", '"$1,200.50"').replace("-3100", "-$3100"),
    "quoted decimal commas": "\n".join(
        '"' + line.replace(";", '","') + '"' for line in GERMAN.split()
    ),
    "title": f"Größe by x, in 2024\nExported,today\n\n{CLEAN}",
    "sep line": f"sep=;\n{GERMAN}",
    "blank rows": CLEAN.replace("a\n", "a\n\n,,\n  \n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "delimiter after the header alone": CLEAN.replace("g\n", "g,\n"),
    "footnote": CLEAN + "\nSource: the 2024 survey\n",
    "rupees": CLEAN.replace("1200.5", "₹1200.5").replace("-3100", "- ₹3100"),
    "row names from R": '"Größe" "x" "g"\n'
    + "".join(f'"{x}" {y} {x} "{g}"\n' for y, x, g in ROWS[1:]),
    "units": CLEAN.replace("g\n", "g\ncm,s,\n"),
    "header case": CLEAN.replace("x,g", "X ,G"),
    "workbook": workbook(data=ROWS),
    "workbook with notes": workbook(
        notes=[["Read me"]], data=[["Title"], [], *([None, *row] for row in ROWS)]
    ),
    "workbook of text": workbook(data=[line.split(";") for line in GERMAN.split()]),
}


@pytest.mark.parametrize("name", SAME)
def test_a_messy_file_reads_as_the_clean_one(read, name):
    found = read(SAME[name])
    assert (found.y.tolist(), found.names, found.dropped) == (Y, ["x", "g[None]"], [])
    assert found.x.T.tolist() == [[1, 2, 3, 4, 5], [0, 1, 0, 1, 0]]
    assert found.rows.tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "mark", ["", " ", "NA", "n/a", "NaN", "#N/A", "#DIV/0!", ".", "-", "NULL", "None"]
)
def test_missing_marks_drop_and_name_their_row(read, mark):
    found = read(CLEAN.replace("950.25", mark))
    assert (found.dropped, found.notes[0][:22]) == ([2], "4 of 5 rows used; row ")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("950.25", "about 950"), "row 2 holds 'about 950'"),
        (CLEAN.replace("950.25", "10²"), "row 2 holds"),
        (CLEAN.replace("950.25", '"950,25"'), "row 2 holds '950,25'"),
        (CLEAN.replace("950.25", "950,25"), "Row 2 has more cells"),
        (CLEAN.replace("950.25", "inf"), "Row 2 of column 'Größe' is infinite"),
        (CLEAN.replace("950.25", '"950'), "Close any open quote"),
        (CLEAN + "3056.5,15,Total\n", "Row 6, 'Total', is a summary"),
        ("g,x,Größe\na,1,2\nb,2,4\nMean,1.5,3\nSD,0.7,1.4\n", "Row 3, 'Mean', is a summary"),
        ("Größe,x,g\n1,NA,a\n2,-3 °C,b\n3,5 °C,a\n", "row 2 holds '-3 °C'"),
        ("Größe,x,g\n1,0.7,a\n" + "2,<0.5,b\n" * 9, "row 2 holds '<0.5'"),
        ("Größe,x,g\n" + "".join(f"1,2024-01-{i},a\n" for i in range(21, 33)), "holds dates"),
        (b"\x1f\x8b\x08", "Unpack it"),
        (CLEAN.replace("x,g", "x,x"), "2 columns are named 'x'"),
        (CLEAN.replace("Größe", "Grösse2"), "Unknown column 'Größe'"),
        (
            "Größe;x;g\n1.200;1;a\n950;2;b\n",
            "'1.200', which could be 1.2 or 1200. Say which with --decimal",
        ),
        ('Größe,x,g\n"1,200",1,a\n950,2,b\n', "--decimal"),
        (
            "Größe,x,g\n" + "".join(f"{i},{i} kg,{'ab'[i % 2]}\n" for i in range(12)),
            "row 1 holds '0 kg'",
        ),
        ("Größe,x,g\n", "0 rows of data"),
        ("", "is empty"),
        (b"PK\x03\x04 cut short", "cannot be opened"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "neither text nor"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(SimlabError, match=message):
        read(content)


@pytest.mark.parametrize(("decimal", "first"), [(".", 1.2), (",", 1200)])
def test_the_decimal_option_settles_a_doubt(read, decimal, first):
    assert read("y;x\n1.200;1\n950;2\n", "y ~ x", decimal=decimal).y.tolist() == [first, 950]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("version;y;x\n1.1;1.200;1\n1.2;950;2\n", "'1.200' is read as 1.2, going by the other"),
        ("y,a,x,z\n1,a,2,3\n2,3,4\n4,b,5,6\n", "more cells than row 2"),
        ("y,x\n1,2\n2,3\nSource: ONS\n", "Row 3, 'Source: ONS', is left out"),
    ],
)
def test_a_guess_is_never_silent(read, content, note):
    assert note in " ".join(read(content, "y ~ x").notes)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["12345678901234567", "", "12345678901234568"], ["12345678901234568"]),
        (["1.1", "1.10", "1.2"], ["1.10", "1.2"]),
        (["01", "02", "#REF!"], ["02"]),
        (["1", "1.0", "2.0"], ["2"]),
    ],
)
def test_codes_keep_their_spelling(read, cells, levels):
    content = "y,g\n" + "".join(f"1,{cell}\n" for cell in cells)
    assert read(content, "y ~ C(g)").names == [f"g[{level}]" for level in levels]


def test_a_row_of_missing_marks_is_counted(read):
    assert read("y,x\n1.5,2\nNA,NA\n3,4\n5,NA\n", "y ~ x").dropped == [2, 4]


def test_true_and_false_are_one_and_zero(read):
    assert read("y,x\nTRUE,1\nFALSE,2\nNA,3\n", "y ~ x").y.tolist() == [1, 0]


def test_a_late_trailing_delimiter_is_harmless(read):
    assert len(read("y,x\n" + "1,2\n" * 400 + "3,4,\n", "y ~ x").y) == 401


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([[1], [2], [3]], "holds lists"),
        ([1j, 2, 3], "complex"),
        ([1e160, 2, 3], "Change its units"),
        ([1e-170, 2e-170, 0], "Change its units"),
    ],
)
def test_odd_columns_are_refused(x, message):
    data = {"x": [*x, x[0]], "y": [1, 2, 4, 3]}
    with pytest.raises(SimlabError, match=message):
        simlab.fit(data, "y ~ x")
    with pytest.raises(SimlabError, match=message):
        simlab.retest(data, "x", "y")


def test_what_comes_late_in_a_long_file_is_still_read_rightly(read):
    body = "y;x;g\n" + "1;2;a\n" * 50_000
    found = read((body + "1.234,5;3;é\n").encode("cp1252"), "y ~ x + g")
    assert (found.y[-1], found.names) == (1234.5, ["x", "g[é]"])
    with pytest.raises(SimlabError, match="Row 50001"):
        read(body + "1.234;3;b\n", "y ~ x")


def test_sheets_can_be_chosen(read):
    book = workbook(old=ROWS[:4], new=ROWS)
    assert "--sheet picks another" in read(book).notes[1]
    assert read(book, sheet="NEW").y.tolist() == Y
    with pytest.raises(SimlabError, match="Choose from old, new"):
        read(book, sheet="third")


def test_oversized_files_are_refused_before_they_are_parsed(read, monkeypatch):
    original, bomb = zipfile.ZipFile(io.BytesIO(workbook(data=ROWS))), io.BytesIO()
    with zipfile.ZipFile(bomb, "w") as archive:
        for name in original.namelist():
            archive.writestr(name, original.read(name).replace(b'r="C6"', b'r="XFD1000000"'))
    with pytest.raises(SimlabError, match="Cell limit exceeded"):
        read(bomb.getvalue())
    monkeypatch.setattr(files, "MAX_BYTES", 20)
    with pytest.raises(SimlabError, match="over the limit"):
        read(CLEAN)


def test_standard_input(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(GERMAN.encode("utf-16"))))
    assert json.loads(cli(["fit", "-", FORMULA, "--json", "--no-figure"])[1])["n"] == 5


def test_frames_and_dicts_give_the_files_result(read):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    nullable = frame.convert_dtypes().set_index(pd.Index([9, 7, 5, 3, 1]))
    for data in frame, frame.to_dict("list"), frame.to_dict("records"), nullable:
        assert np.array_equal(model_matrix.build(data, FORMULA).x, read(CLEAN).x)
    frame["g"] = pd.Categorical(frame["g"], ["None", "unused", "a"])
    assert model_matrix.build(frame, FORMULA).names == ["x", "g[a]"]


RATED = "y;x;g\n1,5;10;Poor\n2,5;20;Good\n4;31;Good\n"


@pytest.mark.parametrize("row", ["2,67;20,3;Average", "3;20;mean", "2,7;;Average", "9;9;Total"])
def test_a_summary_row_is_refused_however_it_is_rounded(read, row):
    with pytest.raises(SimlabError, match=r"Row 4, '\w+', is a summary"):
        read(RATED + row, "y ~ x")


def test_average_is_a_label_when_its_numbers_are_not_the_means(read):
    found = read(RATED + "2,1;24;Average", "y ~ x")
    assert len(found.y) == 4
    assert "Row 4, 'Average', is kept" in found.notes[1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\xef\xbb\xbf", "0 rows of data"),
        ("y,x" + "," * 20_000 + "\n1,2\n", "20,002 columns"),
        ("y,x" + "," * 9_998 + "\n1,2" * 20_001, "20,001 rows and 10,000 columns"),
        ("y,x\n1,2\n" + ",\n" * 10**7 + "3,4\n", "10,000,002 rows"),
        ("y,x\n" + "1,2\n" * 400 + "," * (10**6 + 1), "Line 402 is over the limit"),
        ("y,x\n1e308,1\n1e308,2\n1e308,4\n1,3\n", "Change its units"),
    ],
    ids=["only a BOM", "columns", "cells", "rows", "line", "sum overflows"],
)
def test_a_table_past_a_limit_is_refused(read, content, message):
    with pytest.raises(SimlabError, match=message):
        read(content, "y ~ x")


def test_a_stray_cell_far_from_the_table_is_refused(read):
    book = openpyxl.load_workbook(io.BytesIO(workbook(data=ROWS)))
    book.active["K999999"] = 1
    book.save(file := io.BytesIO())
    with pytest.raises(SimlabError, match="999,998 rows and 11 columns"):
        read(file.getvalue())


def test_a_very_long_cell_does_not_hide_the_header(read):
    assert read("y,x,note\n1,2,a\n3,5," + "a" * 200_000, "y ~ x").y.tolist() == [1, 3]


def test_a_file_of_numbers_is_parsed_once(read, monkeypatch):
    readings = Mock(wraps=pd.read_csv)
    monkeypatch.setattr(pd, "read_csv", readings)
    found = read("y;a;b;c\n0,5;1;2;3\n1,5;;;\n2,5;4;5;7\n", "y ~ .")
    assert (found.x.tolist(), readings.call_count) == ([[1, 2, 3], [4, 5, 7]], 1)


def test_a_column_of_nothing_but_control_characters_is_empty():
    with pytest.raises(SimlabError, match="Column 'b' is empty"):
        simlab.retest({"a": [1, 2], "b": ["\0", " \0"]}, "a", "b")


def test_the_parser_running_out_of_memory_is_not_blamed_on_the_file(cli, monkeypatch):
    error = pd.errors.ParserError("Error tokenizing data. C error: out of memory")
    monkeypatch.setattr(pd, "read_csv", Mock(side_effect=error))
    status, _, err = cli(["fit", "test-scores", "Aptitude ~ 1"])
    assert (status, err[:34]) == (2, "Error: There is not enough memory.")


@pytest.mark.parametrize("filled", [True, False])
def test_a_far_cell_is_refused_unless_it_is_only_formatted(cli, filled):
    book = openpyxl.load_workbook(io.BytesIO(workbook(data=ROWS)))
    far = book["data"]["XFD1048576"]
    far.number_format, far.value = "0.00", 1 if filled else None
    book.save("far.xlsx")
    status, _, err = cli(["fit", "far.xlsx", "Größe ~ x", "--no-figure"])
    assert (status, "stray cell" in err) == (2 * filled, filled)
