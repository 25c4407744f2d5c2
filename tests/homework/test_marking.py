"""`simlab mark`: answers as people type them, and feedback that names the slip."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import simlab
from simlab.homework import mark, responses
from simlab.homework.flaws import FLAWS, LETTERS

FIXTURE = Path(__file__).parent.parent / "fixtures/homework_1"
KEY = pd.read_csv(FIXTURE / "key.csv", dtype=str)
RIGHT = KEY.pivot(index="student", columns="question", values="answer").reset_index()
NUMBERS = ["slope", "se", "r2", "prediction", "followup"]


def scores(answers, **options):
    return [each["score"] for each in mark(FIXTURE, answers, **options).marks]


def rewritten(write):
    return RIGHT.assign(**{name: RIGHT[name].astype(float).map(write) for name in NUMBERS})


@pytest.mark.parametrize(
    "write",
    [
        "{:.3g}".format,
        "{:.2f}".format,
        "{:.2E}".format,
        "{:.1%}".format,
        lambda value: f"({-value:.3f})" if value < 0 else f"{value:.3f}".replace("1", "１"),
        "b1 = {:.4f} per km.".format,
        lambda value: f"{value:.3f}".replace(".", ",").replace("-", "−"),
    ],
)
def test_sensible_rounding_and_spelling_are_right(write):
    assert scores(rewritten(write)) == [6] * 7


@pytest.mark.parametrize(
    "write", [lambda v: 1.1 * v + 0.02 * (v > 0) - 0.01, "{0} or {0}".format, lambda v: -v - 0.02]
)
def test_other_numbers_are_wrong(write):
    assert scores(rewritten(write)) == [1] * 7


def test_a_diagnosis_is_read_by_letter_name_or_words():
    for name, flaw in FLAWS.items():
        letter = LETTERS[name]
        for text in letter.lower(), f"({letter})", f"{letter}. {name}", f"{name}: {flaw.meaning}":
            assert responses.diagnosis(text) is flaw
    usual = {"A fan": "fan", "Heteroskedasticity": "fan", "regression to the mean": "regression"}
    assert {text: responses.diagnosis(text).name for text in usual} == usual
    assert not any(map(responses.diagnosis, ["", "H", "curve or fan", "linear regression", "B, C"]))


def test_feedback_names_the_slip():
    answers = RIGHT.assign(r2=RIGHT.r2.astype(float) ** 0.5, se="", flaw="curve")
    for each, flaw in zip(mark(FIXTURE, answers).marks, RIGHT.flaw, strict=True):
        feedback = each["feedback"]
        assert ("square it" in feedback["r2"], "No answer" in feedback["se"]) == (True, True)
        assert flaw == "curve" or f"{LETTERS[flaw]}, {flaw}:" in feedback["flaw"]
        assert each["score"] == 6 - len(feedback) == 3 + (flaw == "curve")


def test_a_forms_export_is_marked_and_its_strays_are_named(cli):
    shutil.copytree(FIXTURE, "hw")
    form = pd.concat([RIGHT[:1].assign(slope="0"), RIGHT[:-1], RIGHT[:1].assign(student="=2+2")])
    form.student = form.student.str.lstrip("0")
    form.iloc[2, form.columns.get_loc("se")] = "=HYPERLINK(1,2)"
    headers = {"student": "Student ID", "slope": "1. Slope (points an hour)", "r2": "R²"}
    headers |= {"se": "Q2: What is the slope's standard error?", "followup": "Question 6"}
    form.rename(columns=headers).assign(Timestamp="1/2/27").to_csv("form.csv", sep=";", index=False)
    status, out, _ = cli("mark hw form.csv --json")
    found = json.loads(out)
    assert (status, [each["score"] for each in found["marks"]]) == (0, [6, 5, 6, 6, 6, 6, 0])
    ends = RIGHT.student.iloc[[0, -1]].tolist()
    assert [found[name] for name in ("unknown", "repeated", "missing")] == [
        ["=2+2"],
        ends[:1],
        ends[1:],
    ]
    assert all(name in cli("mark hw form.csv")[1] for name in ["=2+2", *ends])
    assert ",=" not in Path("hw/marks.csv").read_text(encoding="utf-8")


def test_a_missing_question_is_refused_unless_it_is_left_out():
    with pytest.raises(simlab.SimlabError, match="no column for se"):
        mark(FIXTURE, RIGHT[["student", "slope"]])
    assert scores(RIGHT[["student", "slope"]], questions="slope") == [1] * 7


def test_an_edited_tolerance_is_honoured(tmp_path):
    folder = shutil.copytree(FIXTURE, tmp_path / "hw")
    KEY.assign(tolerance=1000).to_csv(folder / "key.csv", index=False)
    assert [each["score"] for each in mark(folder, RIGHT.assign(slope=0)).marks] == [6] * 7
    KEY[1:].to_csv(folder / "key.csv", index=False)
    with pytest.raises(simlab.SimlabError, match="no answer and tolerance"):
        mark(folder, RIGHT)
