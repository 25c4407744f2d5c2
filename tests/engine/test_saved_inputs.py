"""Saved progress is reused only if it is shown to be the same work, and undamaged."""

import json
import logging
import random
import runpy
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

import simlab
from simlab import simulate

FIXTURES = Path(__file__).parents[1] / "fixtures"
REPS = 300_000
STUDY = """
import functools, json, os, sys
import numpy as np, pandas as pd
sys.path.insert(0, "elsewhere")
{top}
def trial(rng):
    {inside}
    return {{"event": rng.uniform() < alpha}}
"""
# The top of a study, a line of its trial, and what is named when ALPHA changes.
HIDING_PLACES = {
    "global": ("alpha = ALPHA", "pass", "alpha"),
    "closure": ("get = (lambda a: lambda: a)(ALPHA)", "alpha = get()", ": a has"),
    "default": ("def get(a=ALPHA): return a", "alpha = get()", "get's default"),
    "class": ("class Set:\n  a = ALPHA\nours = Set()", "alpha = ours.a", "Set.a"),
    "beside a lock": (
        "import threading\nboth = [threading.Lock(), ALPHA]",
        "alpha = both[1]",
        "both",
    ),
    "partial": ("get = functools.partial(float, ALPHA)", "alpha = get()", "get.args"),
    "environment": ("os.environ['LEVEL'] = 'ALPHA'", "alpha = float(os.getenv('LEVEL'))", "$LEVEL"),
    "json": ("pass", "with open('a.json') as file: alpha = json.load(file)", "a.json"),
    "json at the top": ("alpha = float(np.loadtxt('a.json'))", "pass", "alpha"),
    "cached": ("get = functools.cache(lambda: np.loadtxt('a.json'))", "alpha = get()", "a.json"),
    "late": ("pass", "alpha = np.loadtxt('a.json') if rng.start > 5000 else 0", "a.json"),
    "data": ("rows = pd.read_csv('a.csv')", "alpha = rows.a[1]", "rows['a']"),
    "module": ("import levels", "alpha = levels.alpha", "levels.alpha"),
    "late import": ("pass", "from levels import alpha", "levels.alpha"),
}


@pytest.fixture
def notices(caplog):
    caplog.set_level(logging.INFO, "simlab")

    def since_last_asked():
        text = caplog.text
        caplog.clear()
        return text

    return since_last_asked


@pytest.mark.parametrize("by_study", [False, True])
@pytest.mark.parametrize("place", HIDING_PLACES)
def test_a_change_too_rare_to_show_is_seen_and_named(
    tmp_path, monkeypatch, notices, place, by_study
):
    top, inside, named = HIDING_PLACES[place]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEVEL", "")
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "path_importer_cache", {})
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("elsewhere").mkdir()

    def rate(alpha):
        Path("a.json").write_text(alpha)
        Path("a.csv").write_text(f"a\n1\n{alpha}\n")
        Path("elsewhere/levels.py").write_text(f"alpha = {alpha}")
        Path("study.py").write_text(STUDY.format(top=top, inside=inside).replace("ALPHA", alpha))
        if by_study:
            rows = simlab.run_study("study.py", reps=REPS, seed=1, store="store").results
        else:
            rows = simulate(runpy.run_path("study.py")["trial"], None, REPS, 1, store="store").rows
        sys.modules.pop("levels", None)
        return rows[0]["value"]

    first = rate("5e-5")
    assert (rate("5e-5"), f"Reusing {REPS:,}" in notices()) == (first, True)
    assert rate("1e-9") == 0 < first
    assert named in (said := notices())
    assert "Reusing" not in said
    assert [run.value("event", "mean") for run in simlab.saved_results("store")] == pytest.approx(
        [first, 0]
    )


def test_what_only_the_numbers_show_is_seen_too(tmp_path, monkeypatch, notices):
    def run(high, **options):
        monkeypatch.setattr(json, "high", high, raising=False)  # a library's state is not walked
        results = simulate(
            lambda rng: {"z": simlab.Histogram(rng.normal(), 0, json.high)},
            None, 3000, 1, store=tmp_path / "store", **options,
        )  # fmt: skip
        return results.histogram("z").edges[-1]

    assert (run(1), run(2)) == (1, 2)
    assert "now come out differently." in notices()
    monkeypatch.setitem(simlab.engine.resuming._MACHINE, "CPU", "other")
    run(3)
    assert "with another CPU" in notices()
    run(3, fresh=True)
    assert "fresh start" in (said := notices())
    assert "Reusing" not in said
    run(3)
    assert "Reusing 3,000" in notices()


def test_after_a_fresh_start_nothing_older_comes_back(tmp_path, monkeypatch):
    def rate(alpha, reps, **options):
        monkeypatch.setattr(json, "alpha", alpha, raising=False)
        results = simulate(
            lambda rng: {"event": rng.uniform() < json.alpha},
            None, reps, 1, store=tmp_path / "store", **options,
        )  # fmt: skip
        return results.value("event", "mean")

    assert rate(5e-5, REPS) > 0
    assert rate(0, 5000, fresh=True) == rate(0, REPS) == 0


def test_logs_comments_and_a_wider_grid_keep_saved_work(cli, notices):
    study = (
        "grid = {{'f': [lambda z: z{more}]}}\ncalls = []\n{more_lines}"
        "def trial(rng, f):\n    calls.append(id(rng))\n"
        "    with open('log', 'a') as log: print(rng.start, file=log)\n"
        "    return {{'z': f(rng.normal())}}\n"
    )

    def run(more="", more_lines="", options=""):
        Path("study.py").write_text(study.format(more=more, more_lines=more_lines))
        assert cli(f"study study.py --reps 2000 --no-figure {options}")[0] == 0
        return notices()

    run()
    assert "Reusing 2,000" in run(", abs", "# A comment\nunused = 1\n")
    assert "the grid's f has changed" in run(" + (z > 9)")
    assert "Reusing" not in run(options="--fresh")


def every_kind(rng, n):
    y = rng.normal(n)
    pictures = {"y": simlab.Histogram(y, -2, 2, 4), "first": simlab.Keep(y[:, 0], 3)}
    return {"mean": simlab.Estimate(y.mean(axis=-1), y.std(axis=-1), 0)} | pictures


@pytest.mark.parametrize("count", [25, pytest.param(150, marks=pytest.mark.exhaustive)])
def test_no_flipped_bit_changes_the_results(tmp_path, notices, count):
    def run(store):
        results = simulate(every_kind, {"n": [3, 4, 5]}, 2500, 1, store=store, threads=1)
        return results.rows, repr(results.pictures)

    right, content = run(tmp_path / "store"), (tmp_path / "store").read_bytes()
    # Most of a small file is empty, and the bytes that say whose it is get it refused instead.
    places = [
        i for i, byte in enumerate(content) if byte and not 60 <= i < 72 and i not in (18, 19)
    ]
    flips, mended = random.Random(1), 0
    for flip in range(count):
        damaged = bytearray(content)
        damaged[flips.choice(places)] ^= 1 << flips.randrange(8)
        (store := tmp_path / str(flip)).write_bytes(damaged)
        assert run(store) == right
        mended += "damaged" in notices()
    assert mended > count / 2


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_store_of_each_format_opens_whole_and_stays_whole(tmp_path, version):
    store = Path(shutil.copy(FIXTURES / f"format_{version}.sqlite", tmp_path))
    (results,) = simlab.saved_results(store)
    expected = json.loads((FIXTURES / f"format_{version}.json").read_text())
    assert results.failures == expected["failures"]
    for row, saved in zip(results.rows, expected["rows"], strict=True):
        assert row == saved | {name: pytest.approx(saved[name]) for name in ("value", "mcse")}
    assert results.histogram("y", n=5).counts.tolist() == expected["counts"]
    assert results.kept("first", n=5).tolist() == expected["first"]
    assert store.read_bytes() == (FIXTURES / store.name).read_bytes()

    new = simulate(every_kind, {"n": 5}, 100, results.seed, store=store)
    old, added = simlab.saved_results(store)
    assert (old.rows, old.failures, added.rows) == (results.rows, results.failures, new.rows)
    assert repr(old.pictures) == repr(results.pictures)


def test_format_1_keeps_runs_from_before_and_after_an_edit_apart(tmp_path):
    store = shutil.copy(FIXTURES / "format_1.sqlite", tmp_path)
    (before,) = simlab.saved_results(store)
    with closing(sqlite3.connect(store)) as database, database:
        columns = "trial, seed, condition, 'edited', done, extendable, final, tallies"
        database.execute(f"INSERT INTO progress SELECT {columns} FROM progress")
    assert [run.rows for run in simlab.saved_results(store)] == [before.rows] * 2


def test_saving_needs_nothing_that_sqlite_3_34_lacks(tmp_path, monkeypatch):
    def connect(*args, real=sqlite3.connect, **options):
        database = real(*args, **options)
        database.set_trace_callback(statements.append)
        return database

    statements = []
    monkeypatch.setattr(sqlite3, "connect", connect)
    simulate(every_kind, {"n": 3}, 100, 1, store=tmp_path / "store")
    assert any("INSERT" in statement for statement in statements)
    newer = ["ON CONFLICT DO", "RETURNING", "DROP COLUMN", "STRICT", "MATERIALIZED"]
    assert not [word for word in newer for statement in statements if word in statement]


def test_the_cache_of_kernels_is_no_input(tmp_path, notices):
    def trial(rng):
        index.read_bytes()
        return {"z": rng.normal()}

    index = tmp_path / "tallies.add_scores-116.py311.nbi"
    for content in "one machine's", "and another's":
        index.write_text(content)
        simulate(trial, reps=2000, seed=1, store=tmp_path / "store")
    assert "Reusing 2,000" in notices()
