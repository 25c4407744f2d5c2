"""Handouts, `--html` and notebook displays."""

import json
import re
from pathlib import Path

from samples import OWN

import simlab
from simlab.lesson import experiment

MARKUP = "<script>alert(1)</script>"


def assert_self_contained(page):
    assert "<script" not in page
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page)
    )


def test_a_handout_has_every_part_and_never_replaces_another(cli):
    Path("mine.py").write_text(OWN.replace("=1+1", MARKUP))
    path = Path(cli("report galton mine.py --reps 500 --out class")[1].strip())
    page, galton = path.read_text(encoding="utf-8"), simlab.run("galton", reps=500)
    assert_self_contained(page)
    assert page.count("<img") == len(galton.experiment.steps) + 1
    for part in galton.experiment.question, galton.command, "Exercises", "± MCSE", "&lt;script&gt;":
        assert part in page

    assert cli("report galton mine.py --reps 500 --out class")[1].strip() == str(path)
    Path("mine.py").write_text(OWN)
    assert cli("report galton mine.py --reps 500 --out class")[1].strip() != str(path)
    assert "Did you mean 'galton'" in cli("report galten")[2]


def test_analyses_and_studies_write_pages_in_which_text_stays_text(cli):
    rows = "".join(f"{i},{i * i % 7}\n" for i in range(12))
    Path("data.csv").write_text(f"y,{MARKUP}\n{rows}")
    Path("study.toml").write_text(f"title = '{MARKUP}'\nn = 9\nreps = 50")
    formula = ["data.csv", f"y ~ `{MARKUP}`"]
    for line in ["fit", *formula], ["stress", *formula, "--reps", "99"], ["study", "study.toml"]:
        files = json.loads(cli([*line, "--html", "--json", "--no-figure"])[1])["files"]
        page = Path(files[-1]).read_text(encoding="utf-8")
        assert_self_contained(page)
        assert ("&lt;script&gt;" in page, "<img" in page, "<table" in page) == (True, True, True)


def test_an_outcome_displays_its_figure_and_table():
    shown = simlab.run("galton", reps=100)._repr_html_()
    assert ('<img src="data:image/png' in shown, "<table" in shown) == (True, True)


def test_all_may_be_listed_with_a_users_own_file(cli, monkeypatch):
    monkeypatch.setattr(experiment, "catalogue", lambda: [experiment.load("galton")])
    Path("mine.py").write_text(OWN)
    page = Path(cli("report all mine.py --reps 50")[1].strip()).read_text()
    assert "simlab run galton" in page
    assert "simlab run mine.py" in page
