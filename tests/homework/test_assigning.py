"""`simlab homework`: right keys, one plain flaw each, nothing leaked and nothing replaced."""

import base64
import html
import json
import re
import shutil
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.stattools import durbin_watson

import simlab
from simlab.homework import assign, mark
from simlab.homework.drawing import draw
from simlab.homework.flaws import FLAWS
from simlab.homework.settings import SETTINGS

FLAGS = {
    "curve": {"straightness"},
    "fan": {"equal variance"},
    "serial": {"independence"},
    "influential": {"influence"},
}
NAMES = ["=1+1", "<b>Bo</b> & {{x}}", "../up", "CON", "李明", "0017", "NA", "x" * 300]
FIXTURE = Path(__file__).parent.parent / "fixtures/homework_1"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("class")
    assign({"who": [*NAMES, *(f"s{k:02}" for k in range(20))]}, out, seed=2**100 + 7, n=40)
    return out


def key_of(folder):
    return pd.read_csv(folder / "key.csv", dtype=str, keep_default_na=False)


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*.*")
        if path.is_file()
    }


def flagged(data, formula):
    return {check["check"] for check in simlab.fit(data, formula).checks if check["flagged"]}


def by_statsmodels(data, formula, flaw, at):
    fit, (dose, other, before) = smf.ols(formula, data).fit(), data.columns[1:4]
    followup = {
        "none": lambda: fit.conf_int().loc[dose, 1],
        "curve": lambda: smf.ols(f"{formula} + I({dose} ** 2)", data).fit().rsquared,
        "fan": lambda: fit.HC3_se[dose],
        "serial": lambda: durbin_watson(fit.resid),
        "influential": lambda: smf.ols(formula, data.drop(data[dose].idxmax())).fit().params[dose],
        "omitted": lambda: smf.ols(f"{formula} + {other}", data).fit().params[dose],
        "regression": lambda: smf.ols(f"{formula} + {before}", data).fit().params[dose],
    }
    return [fit.params[dose], fit.bse[dose], fit.rsquared, fit.params @ [1, at], followup[flaw]()]


def test_every_key_agrees_with_statsmodels_and_fit_finds_just_the_flaw(folder):
    key = key_of(folder)
    assert set(key.flaw) == set(FLAWS)
    for (file, formula, flaw), rows in key.groupby(["file", "formula", "flaw"]):
        sheet = (folder / file).with_name("questions.html").read_text(encoding="utf-8")
        at = float(re.search(r"predict when \w+ is (\d+)", sheet)[1])
        expected = by_statsmodels(pd.read_csv(folder / file), formula, flaw, at)
        numbers = rows.answer[rows.question != "flaw"].astype(float)
        np.testing.assert_allclose(numbers, expected, 1e-8)
        assert flagged(folder / file, formula) == FLAGS.get(flaw, set())


@pytest.mark.parametrize("n", [30, 1000])
def test_every_flaw_can_be_drawn_at_either_limit(n):
    rng = np.random.default_rng(n)
    for name, setting in zip(FLAWS, [*SETTINGS.values()] * 2, strict=False):
        checks = draw(rng, setting, FLAWS[name], n).diagnosis.checks
        assert {check for check in checks if checks[check].flagged} == FLAGS.get(name, set())


def test_a_students_folder_tells_of_no_flaw_seed_or_classmate(folder):
    sheets = {}
    for student in json.loads((folder / "key.json").read_text())["students"]:
        own = folder / "students" / student["folder"]
        assert sorted(path.name for path in own.iterdir()) == ["data.csv", "questions.html"]
        page = (own / "questions.html").read_text(encoding="utf-8")
        data = re.search(r"base64,([^\"]+)", page)[1]
        assert base64.b64decode(data) == (own / "data.csv").read_bytes()
        assert "<b>Bo" not in page
        rest = html.unescape(page.replace(data, "")).replace(student["student"], "")
        # Once the name and the data are gone, all sheets in a setting are one and the same.
        assert sheets.setdefault(student["setting"], rest) == rest
    assert not any(str(2**100 + 7) in page for page in sheets.values())
    assert key_of(folder).student[0] == "'=1+1"


def test_a_late_student_changes_nobody_else(cli):
    Path("roster.csv").write_text("name,id\nAda,1\nBo,2\n")
    assert cli("homework roster.csv --out hw --id id --flaws fan,none --n 35")[0] == 0
    before = contents(Path("hw"))
    assert (cli("homework roster.csv --out hw")[0], contents(Path("hw"))) == (0, before)
    Path("roster.csv").write_text("name,id\nCy,3\nBo,2\nDi,\n")
    _, out, _ = cli("homework roster.csv --out hw --json")
    assert json.loads(out)["added"] == ["3"]
    assert ("kept in the key: 1" in out, "row 3 of the roster" in out) == (True, True)
    after = contents(Path("hw"))
    assert all(after[path] == data for path, data in before.items() if len(path.parts) > 1)
    assert after[Path("key.csv")].startswith(before[Path("key.csv")])
    assert set(key_of(Path("hw")).flaw) <= {"fan", "none"}


def test_the_seed_is_random_unless_given(tmp_path):
    for name, seed in {"a": None, "b": None, "c": 5, "d": 5}.items():
        assign({"id": ["s1"]}, tmp_path / name, seed=seed)
    a, b, c, d = ((tmp_path / name / "key.csv").read_text() for name in "abcd")
    assert (a == b, c == d) == (False, True)


def test_a_key_is_never_replaced_by_another(cli):
    Path("roster.csv").write_text("id\nAda\n")
    cli("homework roster.csv --seed 1")
    before = contents(Path("homework"))
    for option in "--seed 2", "--n 50", "--flaws fan":
        assert "never replaced" in cli(f"homework roster.csv {option}")[2]
    assert contents(Path("homework")) == before
    for damage, message in [
        ("{", "damaged"),
        ('{"format": 2}', "Upgrade simlab"),
        ("[]", "damaged"),
    ]:
        Path("homework/key.json").write_text(damage)
        assert message in cli("homework roster.csv")[2]
    Path("homework/key.json").unlink()
    assert "Cannot read" in cli("homework roster.csv")[2]
    assert Path("homework/key.csv").read_bytes() == before[Path("key.csv")]


@pytest.mark.parametrize(
    ("roster", "options", "message"),
    [
        ("name\nAda\nBo\nada\n", "", "'Ada' and 'ada' more than once"),
        ("s1001\ns1002\n", "", "looks like a student"),
        ("Ada Lovelace\nBo Diddley\n", "", "looks like a student"),
        ("David,Smith\nBo,Diddley\n", "", "looks like a student"),
        ("name\nAda\n", "--id email", "Unknown column 'email'"),
        ("name\nAda\n", "--flaws bend", "Choose from none, curve"),
        ("name\nAda\n", "--n 10", "from 30 to 1,000"),
        ("name\n" + "\n".join(map(str, range(5001))), "", "limit is 5,000 students"),
    ],
    ids=range(8),
)
def test_a_faulty_request_is_explained_and_writes_nothing(cli, roster, options, message):
    Path("roster.csv").write_text(roster)
    status, _, err = cli(f"homework roster.csv {options}")
    assert (status, message in err, Path("homework").exists()) == (2, True, False)


def test_moodles_questions_hold_the_data_and_the_keys_answers(folder):
    questions = ElementTree.parse(folder / "moodle.xml").findall("question[@type='cloze']")
    for question, (file, rows) in zip(
        questions, key_of(folder).groupby("file", sort=False), strict=True
    ):
        text = question.findtext("questiontext/text")
        assert (
            base64.b64decode(question.findtext("questiontext/file")) == (folder / file).read_bytes()
        )
        assert 'href="@@PLUGINFILE@@/data.csv"' in text
        typed = np.array(re.findall(r"\{1:NUMERICAL:=([^:]+):([^}]+)\}", text), float)
        numbers = rows[rows.question != "flaw"][["answer", "tolerance"]].astype(float)
        np.testing.assert_allclose(typed, numbers, 1e-7)
        assert re.findall(r"=[A-G]\. (\w+)", text) == [rows.flaw.iloc[0]]


def test_canvass_menus_hold_one_right_answer_and_link_to_the_data(folder):
    with zipfile.ZipFile(folder / "canvas.zip") as archive:
        package = {name: archive.read(name) for name in archive.namelist()}
    listed = [
        file.get("href")
        for file in ElementTree.XML(package.pop("imsmanifest.xml")).iterfind(".//{*}file")
    ]
    assert listed == [*package]
    items, places = ElementTree.XML(package[listed[0]]).findall(".//{*}item"), set()
    for item, (file, rows) in zip(items, key_of(folder).groupby("file", sort=False), strict=True):
        text = item.findtext("{*}presentation/{*}material/{*}mattext")
        assert package[re.search(r'href="(.+?)"', text)[1]] == (folder / file).read_bytes()
        assert re.findall(r"\[(\w+)\]", text) == [*rows.question]
        for row in rows.itertuples():
            menu = item.find(f".//{{*}}response_lid[@ident='response_{row.question}']")
            right = [
                label.get("ident")
                for label in menu.iterfind(".//{*}response_label")
                if is_right(label.findtext(".//{*}mattext"), row)
            ]
            assert right == [item.findtext(f".//{{*}}varequal[@respident='{menu.get('ident')}']")]
            places.add(right[0][-1])
    assert len(places) == 10


def is_right(choice, row):
    if row.question == "flaw":
        return choice.endswith(row.answer)
    return abs(float(choice.replace("−", "-")) - float(row.answer)) <= float(row.tolerance)


def test_a_key_of_format_1_still_marks_and_takes_a_late_student(tmp_path):
    folder = shutil.copytree(FIXTURE, tmp_path / "old")
    old = key_of(folder)
    answers = old.pivot(index="student", columns="question", values="answer").reset_index()
    assert [each["score"] for each in mark(folder, answers).marks] == [6] * 7
    (folder / "key.csv").unlink()
    assign({"id": [*old.student.unique()]}, folder)
    pd.testing.assert_frame_equal(pd.read_csv(folder / "key.csv"), pd.read_csv(FIXTURE / "key.csv"))
    assert assign({"id": ["late"]}, folder).added == ["late"]
