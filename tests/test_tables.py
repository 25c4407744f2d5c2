"""Files as people save them give the clean result, or a message that names the cause."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simlab
from simlab import SimlabError
from simlab.data import design, files

FORMULA = "Größe ~ x + g"
CLEAN = "Größe,x,g\n1200.5,1,a\n950.25,2,None\n-3100,3,a\n4000.75,4,None\n5,5,a\n"
Y = [1200.5, 950.25, -3100, 4000.75, 5]
GERMAN = "Größe;x;g\n1.200,5;1;a\n950,25;2;None\n-3.100;3;a\n4.000,75;4;None\n5;5;a\n"


@pytest.fixture
def read(tmp_path):
    def build(content, formula=FORMULA, **options):
        path = tmp_path / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return design.build(path, formula, **options)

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
        (CLEAN.replace("g\n", "g\ncm,s,\n"), "row 1 holds"),
        (CLEAN + "3056.5,15,Total\n", "Row 6, 'Total', is a summary"),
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
    for data in frame, frame.to_dict("list"), nullable:
        assert np.array_equal(design.build(data, FORMULA).x, read(CLEAN).x)
    frame["g"] = pd.Categorical(frame["g"], ["None", "unused", "a"])
    assert design.build(frame, FORMULA).names == ["x", "g[a]"]


@given(
    st.lists(
        st.sampled_from([*'y,x;\t\n\r"1.2 -e\0é', "y,x\n", "1,2\n", "3,5\n", "NA"]), max_size=25
    )
)
def test_any_text_gives_a_result_or_a_refusal(tmp_path_factory, pieces):
    path = Path(tmp_path_factory.mktemp("fuzz")) / "data"
    path.write_bytes("".join(pieces).encode())
    try:
        outcome = simlab.fit(path, "y ~ x").n
    except SimlabError as error:
        outcome = str(error)
    assert outcome
