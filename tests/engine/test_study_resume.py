"""Saved progress: resuming, extending, never mixing, and surviving kills."""

import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import simlab
from simlab import SimlabError, simulate

FIXTURES = Path(__file__).parents[1] / "fixtures"
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
SLOW = """
import time
import simlab

grid = {"n": [10, 20, 30]}
reps = 25_500

def trial(rng, n):
    time.sleep(rng.batch / 12_000)
    return simlab.LinearModel((0, 1), gamma=0.5).estimate(rng, n, se=["classical", "HC3"])
"""


class Counted:
    """A trial with every kind of output, which notes the replications that it is asked for."""

    def __init__(self, shift=0.0):
        self.shift, self.computed = shift, 0

    def __call__(self, rng, n):
        self.computed += rng.batch * (rng.batch > 50)  # smaller batches are the check for mixing
        y = rng.normal(n, mean=self.shift)
        fit = simlab.ols(y, [rng.bernoulli(n, p=0.3)])
        pictures = {"y": simlab.Histogram(y, -2, 2, 4), "first": simlab.Keep(y[:, 0], 3)}
        return {"OLS": fit.estimate(1, 0), ("y", "positive"): y[:, 0] > 0} | pictures


def run(store, reps, n=(5,), seed=1, shift=0.0, identity="a"):
    """Return how many replications were computed, having checked against a run with no store."""
    trial, options = (
        Counted(shift),
        {"grid": {"n": n}, "reps": reps, "seed": seed, "all_measures": True},
    )
    stored, fresh = (
        simulate(trial, store=store, identity=identity, **options),
        simulate(Counted(shift), **options),
    )
    assert (stored.rows, stored.failures) == (fresh.rows, fresh.failures)
    assert repr(stored.pictures) == repr(fresh.pictures)
    return trial.computed


def test_only_what_is_new_is_computed(tmp_path):
    store = tmp_path / "store"
    check = 1000  # the first chunk is computed again, to compare with what is saved
    assert run(store, 5000) == 5000
    assert run(store, 5000) == check
    assert run(store, 30_000) == check + 25_000
    assert run(store, 30_000, n=(6, 5)) == check + 30_000
    assert run(store, 30_400) == check + 400
    assert run(store, 40_000) == check + 10_000  # a part of a chunk again, to keep the sums' order
    assert [run(store, reps) - check for reps in (5000, 30_400, 6000)] == [0, 0, 1000]


def test_a_changed_trial_seed_or_stream_is_kept_apart(tmp_path, monkeypatch):
    store = tmp_path / "store"
    run(store, 2000)
    for change in {"seed": 2}, {"identity": "b"}, {"shift": 1e-9}:
        assert run(store, 2000, **change) == 2000
    with monkeypatch.context() as patch:
        key = simlab.generate.generator._key
        patch.setattr("simlab.generate.generator._key", lambda *args: ~key(*args))
        assert run(store, 2000) == 2000
    assert run(store, 2000) == 1000
    assert [each.seed for each in simlab.saved_results(store)] == [1, 2, 1, 1, 1]


def test_other_files_are_refused_and_left_alone(tmp_path):
    (tmp_path / "text").write_text("not a database " * 20)
    newer = shutil.copy(FIXTURES / "format_1.sqlite", tmp_path / "newer")
    for path, statement in (
        (newer, "PRAGMA user_version = 99"),
        (tmp_path / "other", "CREATE TABLE t (a)"),
    ):
        with closing(sqlite3.connect(path)) as database:
            database.execute(statement)
    for name, message in (
        ("text", "Move it aside"),
        ("other", "another program's"),
        ("newer", "Upgrade"),
    ):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(SimlabError, match=message):
            run(tmp_path / name, 10)
        assert (tmp_path / name).read_bytes() == before


def test_edits_to_a_python_study_count_only_if_they_could_matter(cli):
    def identity(text, helper="RARE = 1"):
        Path("study.py").write_text(text + "\nimport neighbour\n")
        Path("neighbour.py").write_text(helper)
        sys.modules.pop("neighbour", None)
        out = cli("study study.py --reps 5 --json --no-figure")[1]
        return json.loads(out)["params"]["identity"]

    first = identity(SLOW)
    assert (
        identity(SLOW.replace("[10, 20, 30]}", "[10, 99]}  # wider").replace("25_500", "7"))
        == first
    )
    assert first not in (identity(SLOW.replace("12_000", "13_000")), identity(SLOW, "RARE = 2"))
    assert not Path("__pycache__").exists()  # which would miss an edit within the same second


def start(folder, *options, text=SLOW, **popen):
    (folder / "study.py").write_text(text)
    line = [sys.executable, "-m", "simlab", "study", "study.py", "--json", "--no-figure", *options]
    return subprocess.Popen(
        line, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **popen
    )


def finish(process):
    out, err = process.communicate(timeout=200)
    assert process.returncode == 0, err
    return json.loads(out)["results"], err


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    return finish(start(tmp_path_factory.mktemp("whole"), "--threads", "8"))[0]


def saved_reps(folder):
    store = folder / "figures/studies.sqlite"
    return sum(sum(each.attempts) for each in simlab.saved_results(store)) if store.exists() else 0


@posix
@pytest.mark.exhaustive
def test_a_run_killed_at_random_moments_ends_with_the_same_numbers(tmp_path, uninterrupted):
    moments = random.Random(0)
    for how in signal.SIGKILL, signal.SIGINT, signal.SIGKILL:
        before = saved_reps(tmp_path)
        with start(tmp_path, "--threads", "1") as process:
            while saved_reps(tmp_path) == before and process.poll() is None:
                time.sleep(0.02)
            time.sleep(moments.uniform(0, 0.6))
            process.send_signal(how)
            assert process.wait() != 0
    rows, notices = finish(start(tmp_path))
    assert rows == uninterrupted
    assert "Reusing" in notices


@posix
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_worker_processes_end_with_their_parent(tmp_path, how):
    import psutil

    slow = "lambda y: time.sleep(0.002) or y.mean()"
    text = (
        f"import time, simlab\ndef trial(rng): return {{'it': simlab.each({slow}, rng.normal(3))}}"
    )
    with start(tmp_path, "--reps", "1e9", "--threads", "2", text=text) as process:
        while not saved_reps(tmp_path) and process.poll() is None:
            time.sleep(0.02)
        children = psutil.Process(process.pid).children()
        process.send_signal(getattr(signal, how))
        notices = process.communicate(timeout=60)[
            1
        ]  # its pipes close only when every child has gone
    assert (len(children) >= 2, "Traceback" in notices) == (True, False)


@pytest.mark.exhaustive
def test_two_runs_can_share_a_folder(tmp_path, uninterrupted):
    runs = [start(tmp_path, "--threads", threads) for threads in "23"]
    assert [finish(each)[0] for each in runs] == [uninterrupted] * 2
    assert saved_reps(tmp_path) == 3 * 25_500


@posix
def test_a_full_disk_loses_nothing(tmp_path, uninterrupted):
    import resource

    finish(start(tmp_path, "--reps", "1000"))
    size = (tmp_path / "figures/studies.sqlite").stat().st_size
    full = start(
        tmp_path,
        "--threads",
        "8",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
    )
    assert "Cannot save progress" in full.communicate()[1]
    assert (full.returncode, saved_reps(tmp_path) >= 3000) == (2, True)
    assert finish(start(tmp_path, "--threads", "8"))[0] == uninterrupted


@posix
@pytest.mark.exhaustive
def test_a_dask_cluster_that_loses_a_worker_matches_the_threads(tmp_path, uninterrupted):
    from distributed import Client, LocalCluster

    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as client,
    ):
        process = start(tmp_path, "--scheduler", cluster.scheduler_address)
        while not saved_reps(tmp_path) and process.poll() is None:
            time.sleep(0.02)
        assert saved_reps(tmp_path) < 3 * 25_500
        os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
        assert finish(process)[0] == uninterrupted

        def trial(rng):
            return {"z": rng.normal()}

        assert simulate(trial, reps=1e5, seed=1, executor=client) == simulate(
            trial, reps=1e5, seed=1
        )


def test_functions_of_one_name_never_share_saved_results(tmp_path):
    def rare(rng, f):
        return {"x": f(rng.normal(1)[:, 0] > 3)}  # too rare for the first replications to show

    grid, store = {"f": [lambda x: 0.0 * x, lambda x: 1.0 * x]}, tmp_path / "store"
    first, again = (simlab.simulate(rare, grid, 5000, 1, store=store) for _ in range(2))
    assert first.rows == again.rows == simlab.simulate(rare, grid, 5000, 1).rows


def test_lambdas_and_late_imports_are_part_of_the_trial(cli):
    def identity(shift, seed):
        Path("late.py").write_text(f"seed = {seed}")
        Path("study.py").write_text(
            f"grid = {{'f': [lambda x: x + {shift}]}}\n"
            "def trial(rng, f):\n    import late\n    return {'x': f(rng.normal(1)[:, 0])}"
        )
        sys.modules.pop("late", None)
        return json.loads(cli("study study.py --reps 5 --json --no-figure")[1])["params"][
            "identity"
        ]

    assert len({identity(0, 1), identity(1, 1), identity(0, 22)}) == 3


def test_what_workers_print_stays_out_of_the_results(tmp_path):
    (tmp_path / "study.py").write_text(
        "import simlab\ndef trial(rng):\n"
        "    return {'x': simlab.each(lambda y: print('Done', flush=True) or 1, rng.normal(2))}"
    )
    line = "-m simlab study study.py --reps 5 --threads 2 --json --no-figure"
    out = subprocess.check_output([sys.executable, *line.split()], cwd=tmp_path)
    assert json.loads(out)["reps"] == 5


def test_a_compiled_run_extends_across_its_longer_chunks(tmp_path):
    def trial(rng):
        return {"mean": rng.normal(2000).mean(axis=-1)}

    done, store = [], tmp_path / "store"
    whole = simulate(trial, reps=70_000, seed=1, progress=lambda so_far: done.append(so_far.done))
    assert done[-6:] == [49_000, 50_000, 55_000, 60_000, 65_000, 70_000]
    for reps in 48_000, 57_000, 70_000:
        extended = simulate(trial, reps=reps, seed=1, store=store, threads=1)
    assert extended == whole
