import itertools
import json
import tracemalloc

import numpy as np
import pytest
from helpers import Z
from scipy import stats

import simlab
from simlab import SimlabError, simulate
from simlab.engine.plan import make_plans


def trial(rng, n, gamma):
    x = rng.normal(n)
    y = 1 + 2 * x + np.exp(gamma * x) * rng.normal(n)
    fit = simlab.ols(y, [x])
    return {se: fit.estimate(1, truth=2, se=se) for se in ("classical", "HC3")} | {"r2": fit.r2}


GRID = {"n": [20, 100], "gamma": [0, 0.5]}


def test_every_measure_equals_its_definition():
    reps = 5000
    rows = simulate(trial, {"n": 8, "gamma": 0.5}, reps, seed=1, batch=100).select("HC3")
    found = trial(simlab.Generator(1, reps), 8, 0.5)["HC3"]
    error = found.value - 2
    averaged = {
        "bias": error,
        "mean_se": found.se,
        "coverage": (found.low <= 2) & (found.high >= 2),
        "rejection": found.p < 0.05,
        "width": found.high - found.low,
    }
    expected = {name: (values.mean(), stats.sem(values)) for name, values in averaged.items()}
    sd, rmse = error.std(ddof=1), np.sqrt(np.mean(error**2))
    spread = stats.moment(error, 4) - sd**4 * (reps - 3) / (reps - 1)
    expected |= {
        "sd": (sd, np.sqrt(spread / reps) / 2 / sd),
        "rmse": (rmse, stats.sem(error**2) / 2 / rmse),
    }
    assert {row["measure"] for row in rows} == set(expected)
    for row in rows:
        assert (row["value"], row["mcse"]) == pytest.approx(expected[row["measure"]], rel=1e-10)


def test_mcses_are_honest_for_skewed_estimates():
    def skewed(rng):
        value = rng.exponential()
        return {"it": simlab.Estimate(value, np.ones_like(value), truth=1)}

    runs = [simulate(skewed, reps=4000, seed=seed, threads=1) for seed in range(300)]
    for measure, exact in ("bias", 0), ("sd", 1), ("rmse", 1), ("coverage", 1 - np.exp(-2.96)):
        rows = [run.row("it", measure) for run in runs]
        scores = np.array([(row["value"] - exact) / row["mcse"] for row in rows])
        assert abs(scores.std() - 1) < Z / np.sqrt(2 * len(rows))
    # The textbook formula for normal estimates would be half the size.
    assert runs[0].row("it", "sd")["mcse"] > 1.5 / np.sqrt(2 * 4000)


def test_numbers_depend_on_the_seed_and_nothing_else():
    runs = [simulate(trial, GRID, 30_001, seed=5, threads=threads).rows for threads in (1, 2, 7)]
    assert runs[0] == runs[1] == runs[2]
    assert runs[0] != simulate(trial, GRID, 30_001, seed=6).rows
    alone = simulate(trial, [{"n": 100, "gamma": 0.5}], 30_001, seed=5).rows
    assert alone == runs[0][-len(alone) :]


def test_a_shared_design_gives_the_same_numbers_on_any_threads():
    def fixed(rng):
        return {
            "HC3": simlab.ols(rng.normal(200), rng.fixed.normal((200, 6))).estimate(1, 0, "HC3")
        }

    assert simulate(fixed, reps=2e4, seed=1, threads=1) == simulate(
        fixed, reps=2e4, seed=1, threads=3
    )


def test_without_a_seed_one_is_drawn_and_recorded():
    first, second = simulate(trial, GRID, 100), simulate(trial, GRID, 100)
    assert first.seed != second.seed
    assert simulate(trial, GRID, 100, first.seed).rows == first.rows


def test_keys_failures_and_theory_shape_the_rows():
    def mixed(rng, k):
        u = rng.uniform()
        return {
            "plain": np.where(u < 0.25, np.nan, u),
            ("my", "share"): u > 0.5,
            "never": u * np.nan,
            "no truth": simlab.Estimate(u, u),
        }

    results = simulate(mixed, {"k": np.arange(1)}, 1000, 1, theory=lambda k: {("my", "share"): 0.5})
    rows = json.loads(json.dumps(results.rows, allow_nan=False))
    assert [row["measure"] for row in rows] == [
        "mean",
        "sd",
        "share",
        "mean",
        "sd",
        "sd",
        "mean_se",
        "rejection",
        "width",
    ]
    assert rows[0]["reps"] == np.sum(simlab.Generator(1, 1000).uniform() >= 0.25)
    assert (rows[2]["method"], rows[2]["theory"], rows[2]["condition"]) == ("my", 0.5, {"k": 0})
    assert (rows[3]["value"], rows[3]["mcse"], rows[3]["reps"]) == (None, None, 0)
    assert simulate(mixed, {"k": 0}, reps=1).row("my", "share")["mcse"] is None


def test_histograms_and_kept_samples_stream():
    def pictures(rng):
        z = rng.normal(3)
        return {"z": simlab.Histogram(z, -1, 2, 6), "first": simlab.Keep(z, 250)}

    results, z = (
        simulate(pictures, reps=5000, seed=1, batch=100),
        simlab.Generator(1, 5000).normal(3),
    )
    bins = results.histogram("z")
    assert np.array_equal(bins.counts, np.histogram(z, 6, (-1, 2))[0])
    assert (bins.below, bins.above) == ((z < -1).sum(), (z > 2).sum())
    assert np.array_equal(results.kept("first"), z[:250])


def test_memory_does_not_grow_with_the_replications():
    def peak(reps):
        tracemalloc.start()
        simulate(lambda rng: {"z": rng.normal()}, reps=reps, seed=1, threads=1, batch=1000)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("simlab.engine.workers.keep_freed_memory", lambda: None)
        peak(10)
        assert peak(10**7) < 1.2 * peak(10**6)


def centred_wrongly(rng):
    x = rng.normal(200)
    return {"it": (x - x.mean())[:, 0] ** 2}


@pytest.mark.parametrize(
    "unsound",
    [
        centred_wrongly,
        lambda rng: {"it": np.cumsum(rng.normal(5)).reshape(-1, 5)[:, -1]},
        lambda rng: {"it": np.cumsum(rng.normal(5), axis=0)[:, -1]},
        lambda rng: {"it": (z := rng.normal()) > np.median(z)},
        lambda rng: {"it": np.random.normal(size=rng.batch)},  # noqa: NPY002
        lambda rng: {"it": np.random.default_rng(0).normal(size=rng.batch)},
        lambda rng: {"it": simlab.Estimate(z := rng.normal(), np.full_like(z, z.std()))},
    ],
)
def test_a_trial_that_mixes_replications_or_escapes_the_seed_is_refused(unsound):
    with pytest.raises(SimlabError, match="'it' changes with the batch"):
        simulate(unsound, seed=1)


def test_rounding_noise_is_not_mistaken_for_mixing():
    def noise(rng):
        resid = simlab.ols(1e3 * rng.normal(50), np.arange(50.0)).resid
        return {"zero": resid.mean(axis=-1)}

    assert abs(simulate(noise, seed=1).value("zero", "mean")) < 1e-9


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simulate(trial, GRID, reps=0), "reps must be a whole number from 1"),
        (lambda: simulate(trial, GRID, reps=np.nan), "reps must"),
        (lambda: simulate(trial, GRID, threads=0), "threads must"),
        (lambda: simulate(trial, {"n": [], "gamma": 0}), "0 conditions"),
        (lambda: simulate(trial, {"n": range(10**4), "gamma": range(10**4)}), "at most 100,000"),
        (lambda: simulate(trial, {"m": 5}), r"trial\(rng, m\)"),
        (lambda: simulate(lambda rng: rng.normal()), "must return a dict"),
        (lambda: simulate(lambda rng: {"a": rng.normal(3).mean()}), "axis=-1"),
        (lambda: simulate(lambda rng: {"a": rng.normal(2)}), "one value for each replication"),
        (lambda: simulate(lambda rng: {3: rng.normal()}), "Name each result with a string"),
        (lambda: simulate(lambda rng: {"a": simlab.ols(rng.normal(3), [])}), "is a Fit"),
        (lambda: simulate(lambda rng: {str(rng.batch): rng.normal()}), "same keys"),
        (lambda: simulate(trial, GRID, 10).value("HC3", "bias"), "Name more of the condition"),
    ],
)
def test_bad_input_is_refused_with_its_remedy(call, message):
    with pytest.raises(SimlabError, match=message):
        call()


def test_an_error_in_a_late_batch_stops_the_run():
    calls = itertools.count()

    def failing(rng):
        if next(calls) == 20:
            raise KeyError("late")
        return {"z": rng.normal()}

    with pytest.raises(KeyError, match="late"):
        simulate(failing, reps=1e11)


@pytest.mark.parametrize("draw", [lambda r: r.normal(0, 1, 10), lambda r: r.standard_normal(10)])
def test_numpys_spelling_of_a_draw_is_corrected(draw):
    with pytest.raises(SimlabError, match=r"rng.normal\(n, mean=0, sd=1\)"):
        simlab.simulate(lambda rng: {"mean": draw(rng).mean(axis=-1)})


def test_a_wide_fixed_design_gets_batches_that_repay_factoring_it():
    x = np.random.default_rng(0).normal(size=(20_000, 40))

    def batch(trial):
        return make_plans(trial, [{}], seed=1, audited=False)[0].batch

    assert batch(lambda rng: {"y": rng.normal(len(x))[:, 0]}) < 41
    assert batch(lambda rng: {"b": simlab.ols(rng.normal(len(x)), x).coef[:, 1]}) > 80
