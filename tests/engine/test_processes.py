"""Trials that hold the GIL move to processes, with the numbers and the errors of threads."""

import functools
import importlib
import os
import sys
import threading
import time
import warnings
from pathlib import Path

import numpy as np
import psutil
import pytest

import simlab
from simlab import SimlabError, simulate
from simlab.engine import pool, processes
from simlab.user_files import import_file, locating_faults

OWN = """
import functools, os, warnings
from pathlib import Path
import numpy as np
import simlab

@functools.cache
def weights(n):
    return np.arange(n)

def median(y):
    if y[0] > 3:
        warnings.warn("large", UserWarning)
    return np.median(y)

def trial(rng, n):
    import own_settings
    y = rng.normal(n) * weights(n) + rng.normal(n)
    Path(f"pid{os.getpid()}").touch()
    if rng.start >= int(Path("last").read_text()):
        raise ValueError("too late")
    return {"median": simlab.each(median, y, truth=0), "rare": y[:, 0] > own_settings.CUT}
"""


@pytest.fixture
def eager(monkeypatch):
    """Start one process at once, and hold the threads back until it is ready or has failed."""
    settled, started = threading.Event(), []

    def after(method):
        @functools.wraps(method)
        def call(self, *args):
            method(self, *args)
            started.extend(self._started.values())
            if method.__name__ == "_warm" or not self._started:
                settled.set()

        monkeypatch.setattr(pool.Pool, method.__name__, call)

    def compute(self, *args, real=pool.Pool._compute):
        assert settled.wait(100)
        return real(self, *args)

    after(pool.Pool._warm)
    after(pool.Pool._start_processes)
    monkeypatch.setattr(pool.Pool, "_compute", compute)
    monkeypatch.setattr(pool, "START_UP", -1e9)
    monkeypatch.setattr(pool, "EVIDENCE", 0)
    monkeypatch.setattr(processes, "room_for", lambda packed: 1)
    yield settled
    assert not any(psutil.pid_exists(process.child.pid) for process in started)


@pytest.fixture
def own(tmp_path, monkeypatch):
    """A user's file, and a module of theirs that is no longer as it is on disk."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("own_settings.py").write_text("CUT = 99")
    Path("own.py").write_text(OWN)
    Path("last").write_text("9999")
    importlib.import_module("own_settings").CUT = 2.5
    yield import_file(Path("own.py"))
    del sys.modules["own_settings"]


def test_a_process_has_the_users_modules_filters_and_numbers(own, eager):
    with warnings.catch_warnings(action="error", category=UserWarning):
        moved = simulate(own.trial, {"n": [3, 5]}, 1500, 1, threads=2, store="store")
        assert len(list(Path().glob("pid*"))) == 2
        assert moved == simulate(own.trial, {"n": [3, 5]}, 1500, 1, threads=1)
    assert moved.value("rare", "mean", n=3) > 0
    assert moved.failures[0]["cause"] == "UserWarning: large"


@pytest.mark.exhaustive
def test_a_fault_in_a_process_is_blamed_on_its_line(own, eager):
    Path("last").write_text("100")
    with pytest.raises(SimlabError, match=r"line 21: ValueError: too"), locating_faults("own.py"):
        simulate(own.trial, {"n": 3}, 1500, 1, threads=2)


def medians(rng, scale=1.0):
    return {"median": scale * np.median(rng.normal(3), axis=-1)}


@pytest.mark.parametrize(
    "fault",
    [
        "a lock",
        "no python",
        "a bad start",
        pytest.param("a patch", marks=pytest.mark.exhaustive),
    ],
)
def test_a_run_that_cannot_move_stays_on_threads(fault, eager, monkeypatch):
    lock = threading.Lock() if fault == "a lock" else None
    if fault == "no python":
        monkeypatch.setattr(sys, "executable", "no such program")
    elif fault == "a bad start":
        monkeypatch.setattr(processes, "_START", "print('Welcome')")
    elif fault == "a patch":
        monkeypatch.setattr(np, "median", np.mean)

    def trial(rng):
        return medians(rng, 2.0 if lock else 1.0)

    moved = simulate(trial, reps=20_000, seed=1, threads=2)
    assert moved == simulate(trial, reps=20_000, seed=1, threads=1)


@pytest.mark.exhaustive
def test_what_a_trial_logs_only_now_and_then_is_not_lost(eager):
    def trial(rng):
        if rng.start >= 5000:
            log.append(rng.start)
        return medians(rng)

    log = []
    simulate(trial, reps=100_000, seed=1, threads=2)
    assert sorted(log) == [*range(5000, 10_000, 1000), *range(10_000, 100_000, 10_000)]


def test_short_compiled_and_writing_runs_start_no_process(monkeypatch):
    def logged(rng):
        log.append(rng.start)
        time.sleep(0.002)
        return medians(rng)

    log, packed = [], []
    monkeypatch.setattr(processes, "pack", packed.append)
    simulate(lambda rng: {"m": simlab.each(np.median, rng.normal(3))}, reps=300, threads=2)
    monkeypatch.setattr(pool, "START_UP", -1e9)
    monkeypatch.setattr(pool, "EVIDENCE", 0.05)
    simulate(lambda rng: {"z": rng.normal(50).mean(axis=-1)}, reps=1e6, threads=2)
    simulate(logged, reps=1e5, threads=2)
    assert not packed


def test_a_process_in_a_pool_starts_none_of_its_own(monkeypatch):
    assert processes.may_start()
    monkeypatch.setattr("multiprocessing.parent_process", os.getpid)
    assert not processes.may_start()
