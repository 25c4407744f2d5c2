"""Slips in a trial are refused or made harmless, and sound trials run."""

import json
import sys
import threading
import time
import warnings
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import Z
from scipy import stats

import simlab
from simlab import Design, LinearModel, SimlabError, each, simulate
from simlab.engine.grid import conditions_of
from simlab.engine.plan import make_plans
from simlab.lesson.experiment import catalogue

SPREADS = {
    "std": lambda x: x.std(ddof=1),
    "np.var": lambda x: np.sqrt(np.var(x, ddof=1)),
    "by hand": lambda x: np.sqrt((x**2).sum() / x.size),
    "range": lambda x: np.ptp(x) / 4,
    "selected": lambda x: x[x > 0].mean(),
    "residuals": lambda x: simlab.ols(x, np.arange(10.0)).resid.std(),
    "running": lambda x: np.cumsum(x**2, axis=0).mean(axis=-1),
    "shifted": lambda x: np.roll(x, 1).std(axis=-1),
    "beside a test": lambda x: x.std() + (0 if x.ndim else 1),
    "scipy": lambda x: stats.iqr(x),
    "decorated": lambda x: stats.sem(x, axis=None),
    "pandas": lambda x: pd.Series(x.ravel()).std(),
}


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("critical", [2.26, 50])
def test_a_statistic_of_the_whole_batch_is_refused_however_rare_the_event(spread, critical):
    def trial(rng):
        x = rng.normal(10)
        t = x.mean(axis=-1) / SPREADS[spread](x) * 10**0.5
        return {"rejects": abs(t) > critical}

    for seed in range(5):
        with pytest.raises(SimlabError, match=r"line \d+ of test_audit.py"):
            simulate(trial, seed=seed)


def test_a_sound_trial_may_check_iterate_and_use_a_fixed_design():
    def trial(rng):
        x, fixed = rng.exponential(47), rng.fixed.normal(47)
        assert x.min() > 0
        if not abs(x.mean()) < 9:
            raise ValueError
        while x.max() > 99:
            x /= 2
        root = np.ones_like(x)
        for _ in range(60):
            step = (root - x / root) / 2
            root -= step
            largest = np.abs(step).max()
            if largest < 1e-14:
                break
        means = np.array([row[row > 0.1].mean() for row in root])
        return {"event": means + 0 * fixed.std() > 1, "rare": np.count_nonzero(x > 9, axis=-1)}

    for seed in range(10):
        assert simulate(trial, reps=50, seed=seed).reps == 50


@pytest.mark.parametrize("experiment", catalogue(), ids=lambda experiment: experiment.name)
def test_every_built_in_lesson_passes_the_audit_that_it_skips(experiment):
    def audited(trial, grid=None, **options):
        plans = make_plans(trial, conditions_of(grid), seed=1)
        assert plans[0].written == ()
        return simulate(trial, grid, 40, 1, audit=False)

    experiment.module.compute(experiment.parameters.read({}), audited)


REDRAWING = """
import numpy as np, simlab

def trial(rng):
    x = rng.normal(5)
    while (outside := abs(x) > 2).any():
        x = np.where(outside, rng.normal(5), x)
    y = rng.normal(5)
    return {"square": (x**2).mean(axis=-1), "y": y[:, 0], "data": simlab.Keep(y, 1)}
"""


def test_a_trial_that_redraws_runs_and_replays_its_own_numbers(cli):
    Path("redraws.py").write_text(REDRAWING)
    for seed in range(5):
        row = simlab.run_study("redraws.py", reps=2000, seed=seed).results[0]
        assert abs(row["value"] - stats.truncnorm(-2, 2).var()) < Z * row["mcse"]
    files = json.loads(cli("study redraws.py --reps 1500 --estimates --json --no-figure")[1])[
        "files"
    ]
    run = pd.read_csv(files[-1]).query("method == 'y'").b
    for number in 0, 999, 1234:
        report = simlab.run_study("redraws.py", reps=1500, replay=number)
        assert report.replication[1]["b"] == pytest.approx(run.iloc[number])
        assert report.rows[0]["data"] == pytest.approx(run.iloc[number])


def test_a_trial_that_draws_for_each_replication_is_told_so():
    def trial(rng):
        return {"mean": np.array([rng.normal(5)[i].mean() for i in range(rng.batch)])}

    with pytest.raises(SimlabError, match="draw before the loop"):
        simulate(trial, seed=1)


@pytest.mark.parametrize("shared", ["frame", "condition", "generator"])
def test_a_trial_that_writes_to_shared_state_gives_the_one_thread_numbers(shared):
    frame, settings = pd.DataFrame({"x": np.arange(4.0)}), {}

    def trial(rng, slope):
        found = []
        for errors in rng.normal(4):
            if shared == "frame":
                frame["y"] = slope + errors
            elif shared == "condition":
                settings["slope"] = slope
            else:
                np.random.seed(int(abs(errors[0]) * 1e6))  # noqa: NPY002
            time.sleep(1e-5)  # which hands the turn to another thread
            if shared == "generator":
                found.append(np.random.normal())  # noqa: NPY002
            else:
                found.append(frame["y"][0] if shared == "frame" else settings["slope"] + errors[0])
        return {"y": np.array(found)}

    def run(**how):
        return simulate(trial, {"slope": [0, 5]}, 40, 1, batch=4, **how)

    with ThreadPoolExecutor(3) as pool:
        assert run(threads=1) == run(threads=4) == run(executor=pool)


def test_workers_are_many_and_each_limits_its_own_blas(monkeypatch):
    limited, local = set(), threading.local()
    meeting = threading.Barrier(2, timeout=20)

    def limit():
        local.limited = True
        return limit.real()

    limit.real = simlab.kernels.cores.single_threaded_blas
    monkeypatch.setattr("simlab.kernels.cores.single_threaded_blas", limit)

    def trial(rng):
        if rng.batch == 1000:
            meeting.wait()
            limited.add(getattr(local, "limited", False))
        return {"z": rng.normal()}

    simulate(trial, reps=2000, seed=1, threads=2, batch=2000)
    assert limited == {True}


def test_masked_values_are_failures_in_every_kind_of_output():
    def trial(rng):
        u = np.ma.masked_less(rng.uniform(), 0.5)
        estimate = simlab.Estimate(u, np.ones(rng.batch), truth=0)
        pictures = {"bins": simlab.Histogram(u, 0, 1, 2), "first": simlab.Keep(u, 1000)}
        return {"u": u, "event": u > 0, "estimate": estimate, "each": each(float, u)} | pictures

    results, u = simulate(trial, reps=1000, seed=1, threads=1), simlab.Generator(1, 1000).uniform()
    kept = u[u >= 0.5]
    assert results.value("u", "mean") == pytest.approx(kept.mean())
    assert results.value("estimate", "bias") == pytest.approx(kept.mean())
    assert [failure["count"] for failure in results.failures] == [1000 - len(kept)] * 4
    assert results.histogram("bins").counts.tolist() == [0, len(kept)]
    assert np.array_equal(np.isnan(results.kept("first")), u < 0.5)


def test_failed_fits_are_neither_hits_nor_misses_and_are_displayed():
    def trial(rng):
        slope = simlab.ols(rng.normal(6), [rng.bernoulli(6, p=0.2)]).estimate(1, truth=0)
        return {"<OLS>": slope, ("own", "hit"): slope.covers, ("own", "miss"): ~slope.covers}

    results = simulate(trial, reps=2000, seed=1)
    coverage, failed = results.value("<OLS>", "coverage"), results.failures[0]["count"]
    assert results.value("own", "hit") == pytest.approx(coverage)
    assert results.value("own", "miss") == pytest.approx(1 - coverage)
    assert failed > 400
    assert f"<OLS> failed in {failed} of 2,000" in repr(results)
    assert f"&lt;OLS&gt; failed in {failed} of 2,000" in results._repr_html_()


@pytest.mark.parametrize("beside", [False, True])
def test_a_target_waits_for_a_rare_event_of_ones_own(beside):
    def trial(rng):
        u = rng.uniform()
        sure = {"sure": simlab.Estimate(u + 9, u, u + 9)} if beside else {}
        return {"rare": u < 0.001} | sure

    for seed in range(20):
        row = simulate(trial, None, 1e8, seed, target_mcse=2e-4).row("rare", "mean")
        assert 0 < row["mcse"] <= 2e-4
        assert abs(row["value"] - 0.001) < Z * 2e-4
        assert row["reps"] <= 60_000


def test_each_counts_unconverged_fits_even_if_warnings_are_off():
    import statsmodels.api as sm

    def logit(y, x):
        return sm.Logit(y, sm.add_constant(x, has_constant="add")).fit(disp=0)

    rng = simlab.Generator(1, 40)
    x = rng.normal(8)
    y = rng.bernoulli(8, p=1 / (1 + np.exp(-2 * x)))
    with warnings.catch_warnings(action="ignore"):
        slopes = each(lambda y, x: logit(y, x).params[1], y, x).value
    ones, zeros = np.ma.array(x, mask=y == 0), np.ma.array(x, mask=y == 1)
    overlap = (ones.min(axis=1) < zeros.max(axis=1)) & (zeros.min(axis=1) < ones.max(axis=1))
    assert np.array_equal(np.isfinite(slopes), overlap.filled(False))
    assert 5 < np.isnan(slopes).sum() < 35


def test_each_reads_an_interval_only_by_name():
    y = simlab.Generator(1, 13).normal(30, mean=5)

    def interval(y):
        return y.mean(), y.mean() - 0.3, y.mean() + 0.5

    for shift in 0, -5:
        with pytest.raises(SimlabError, match="looks like an interval"):
            each(interval, y + shift)
    with pytest.raises(SimlabError, match="pvalue"):
        each(lambda y: stats.ttest_1samp(y, 0), y)
    Interval = namedtuple("Interval", "value low high")
    named = each(lambda y: Interval(*interval(y)), y)
    assert np.allclose([named.low, named.high], y.mean(axis=1) + np.array([[-0.3], [0.5]]))
    for df in lambda y: 29, lambda y: (y > 4).sum():
        assert (each(lambda y, df=df: (y.mean(), stats.sem(y), df(y)), y).df > 15).all()


@pytest.mark.parametrize("fault", [FileNotFoundError, PermissionError, TimeoutError])
def test_a_fault_of_the_workers_stops_the_run_and_is_not_saved(tmp_path, fault):
    def estimator(y):
        if threading.current_thread() is not threading.main_thread():
            raise fault("weights.csv")
        return y.mean()

    with pytest.raises(SimlabError, match=fault.__name__), ThreadPoolExecutor(2) as pool:
        simulate(
            lambda rng: {"mean": each(estimator, rng.normal(3))},
            reps=500, seed=1, store=tmp_path / "store", executor=pool,
        )  # fmt: skip
    assert simlab.saved_results(tmp_path / "store") == []


def test_a_design_or_its_maker_runs_with_what_it_knows_exactly():
    def fan(n, gamma=0.0):
        return Design(LinearModel((1, 2), gamma=gamma), n, ("classical", "HC3"))

    grid, known = {"n": [10, 20]}, lambda n: {("HC3", "width"): n}
    made = simulate(fan, grid, 1000, 1, theory=known)
    assert made == simulate(fan(5), grid, 1000, 1, theory=known)
    assert made.theory("classical", "coverage", n=10) == 0.95
    assert made.theory("HC3", "width", n=20) == 20
    plain = simulate(lambda rng, n: fan(n)(rng), grid, 1000, 1)
    assert [row["value"] for row in made.rows] == [row["value"] for row in plain.rows]
    with pytest.raises(SimlabError, match=r"takes no rng.*trial\(rng, n\)"):
        simulate(lambda n: {"n": n}, grid)


def test_a_function_can_follow_and_stop_a_run():
    def follow(progress):
        seen.append(progress)
        if progress.done >= 2000:
            sys.exit()

    seen = []
    with pytest.raises(SystemExit):
        simulate(lambda rng: {"z": rng.normal(3)[:, 0]}, reps=1e9, progress=follow)
    assert seen == [(done, 10**9, 3 * 10**9) for done in (0, 1000, 2000)]


def test_a_trial_that_changes_a_shared_frame_and_restores_it_gets_one_thread():
    frame = pd.DataFrame({"x": np.arange(5.0)})

    def borrowing(rng):
        frame["y"] = rng.fixed.normal(5)
        return {"z": rng.normal() + frame.pop("y").mean()}

    def copying(rng):
        own = frame.copy()
        own["y"] = np.zeros(5)
        return {"z": rng.normal() + own["y"].mean()}

    assert make_plans(borrowing, [{}], seed=1)[0].written
    assert not make_plans(copying, [{}], seed=1)[0].written
