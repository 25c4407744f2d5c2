"""Morris, White and Crowther's measures, failures, precision targets and the adapter."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import Z, assert_agrees
from scipy import stats

import simlab
from simlab import Estimate, SimlabError, simulate


def two_means(rng):
    """The mean of 8 skewed values, and of half of them with a bias added."""
    x = rng.exponential(8)
    half = Estimate(x[:, :4].mean(-1) + 0.3, np.full(rng.batch, 0.5), truth=1)
    return {"all": simlab.ols(x, []).estimate(0, truth=1), "half": half}


def test_further_measures_equal_their_definitions():
    results, found = (
        simulate(two_means, reps=25_000, seed=1, all_measures=True),
        two_means(simlab.Generator(1, 25_000)),
    )
    for method, estimate in found.items():
        sd, model_se = estimate.value.std(ddof=1), np.sqrt(np.mean(estimate.se**2))
        for measure, expected in {
            "relative_bias": estimate.value.mean() - 1,
            "model_se": model_se,
            "relative_se_error": model_se / sd - 1,
            "relative_precision": found["all"].value.var(ddof=1) / sd**2 - 1,
        }.items():
            assert results.value(method, measure) == pytest.approx(expected, abs=1e-10)
        row = results.row(method, "bias_eliminated_coverage")
        direct = np.mean(
            (estimate.low <= estimate.value.mean()) & (estimate.high >= estimate.value.mean())
        )
        assert abs(row["value"] - direct) < row["mcse"]


def test_their_mcses_are_honest_for_skewed_estimates():
    runs = [
        simulate(two_means, reps=3000, seed=seed, all_measures=True, threads=1)
        for seed in range(250)
    ]
    within = stats.gamma(4, scale=0.25).cdf(1 + 0.98 * np.array([-1, 1]))
    for method, measure, exact in [
        ("half", "relative_bias", 0.3),
        ("all", "model_se", 8**-0.5),
        ("all", "relative_se_error", 0),
        ("half", "relative_se_error", 0),
        ("half", "relative_precision", -0.5),
        ("half", "bias_eliminated_coverage", within[1] - within[0]),
    ]:
        rows = [run.row(method, measure) for run in runs]
        scores = np.array([(row["value"] - exact) / row["mcse"] for row in rows])
        assert abs(scores.std() - 1) < Z / np.sqrt(2 * len(rows)), measure


def test_failures_are_counted_by_method_and_cause():
    def trial(rng):
        fit = simlab.ols(rng.normal(10), [rng.bernoulli(10, p=0.1)])
        return {se: fit.estimate(1, 0, se) for se in ("classical", "HC3")} | {"r2": fit.r2}

    rng = simlab.Generator(1, 5000)
    rng.normal(10)
    ones = rng.bernoulli(10, p=0.1).sum(-1)
    counted = [
        (row["method"], row["cause"], row["count"])
        for row in simulate(trial, reps=5000, seed=1).failures
    ]
    assert counted == [
        ("classical", "rank-deficient design", np.sum(ones == 0)),
        ("HC3", "rank-deficient design", np.sum(ones == 0)),
        ("HC3", "undefined standard error", np.sum(ones == 1)),
        ("r2", "non-finite value", np.sum(ones == 0)),
    ]


def spread(rng, sd):
    return {"z": Estimate(rng.normal(sd=sd), np.ones(rng.batch), truth=0)}


def test_each_condition_stops_when_its_target_is_met():
    runs = [
        simulate(spread, {"sd": [0.1, 1, 3]}, 1e9, 1, target_mcse=0.002, threads=threads)
        for threads in (1, 3)
    ]
    assert runs[0] == runs[1]
    rows = runs[0].select("z", "coverage")
    assert all(row["mcse"] <= 0.002 for row in rows)
    assert [row["reps"] for row in rows] == [
        5000,  # which never misses, and so takes 10 / 0.002
        20_000,
        70_000,
    ]  # the next cuts after p(1 - p) / 0.002²
    assert simulate(spread, {"sd": 3}, 1e9, 1, target_mcse={"bias": 0.04}).reps == 6000
    assert simulate(spread, {"sd": 3}, 1500, 1, target_mcse=1e-6).reps == 1500
    with pytest.raises(SimlabError, match="Did you mean 'coverage'"):
        simulate(spread, {"sd": 3}, target_mcse={"coverge": 0.01})


def test_an_estimator_of_one_data_set_runs_on_processes_with_the_same_numbers():
    def slope(y, x):
        if y[0] > 1.5:
            raise ArithmeticError(f"{y[0]} is too large")
        fit = sm.OLS(y, sm.add_constant(x)).fit()
        return fit.params[1], fit.bse[1], fit.df_resid

    def trial(rng):
        y, x = rng.normal(12), rng.normal(12)
        ours = simlab.ols(np.where(y[:, :1] > 1.5, np.nan, y), [x]).estimate(1, 0)
        outputs = {"ours": ours, "theirs": simlab.each(slope, y, x, truth=0)}
        return outputs | {"median": simlab.each(np.median, y, truth=0)}

    results = simulate(trial, reps=600, seed=1, threads=2)
    assert results == simulate(trial, reps=600, seed=1, threads=1)
    for ours, theirs in zip(results.select("ours"), results.select("theirs"), strict=True):
        assert (theirs["value"], theirs["reps"]) == (pytest.approx(ours["value"]), ours["reps"])
    assert [row["cause"] for row in results.failures] == [
        "non-finite estimate",
        "ArithmeticError: # is too large",
    ]
    assert_agrees(results.row("median", "bias"), 0)
    with pytest.raises(SimlabError, match="changes with the batch"):
        simulate(
            lambda rng: {
                "it": simlab.each(lambda _: np.random.default_rng().random(), rng.normal(2))
            }
        )


def test_any_executor_gives_the_threaded_numbers():
    with ThreadPoolExecutor(3) as pool:
        assert simulate(two_means, reps=3e4, seed=1, executor=pool) == simulate(
            two_means, reps=3e4, seed=1
        )


def test_results_display_and_convert():
    results = simulate(lambda rng, method: {"<b>": rng.normal()}, {"method": ["a", "b"]}, 10, 1)
    frame = results.to_pandas()
    assert list(frame) == [
        "condition_method",
        "method",
        "measure",
        "value",
        "mcse",
        "theory",
        "reps",
    ]
    assert frame["value"].tolist() == [row["value"] for row in results.rows]
    assert "&lt;b&gt;" in results._repr_html_()
