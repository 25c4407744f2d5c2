"""Streamed moments and medians, against those of all the values at once."""

import math

import numpy as np
import pytest
from helpers import assert_agrees
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simlab import Estimate, Keep, simulate
from simlab.engine.comparison import Comparison
from simlab.engine.tallies import Tallies
from simlab.engine.tally import ValueTally

ONE = np.ones(1)


def moments(parts):
    merged = Tallies({"x": ValueTally})
    for part in filter(len, parts):
        later = Tallies({"x": ValueTally})
        later["x"].add(part, 0)
        merged.merge(later)
    return merged["x"].state()


@given(st.integers(0, 10**6), st.lists(st.integers(0, 3000), max_size=5), st.sampled_from([0, 1e6]))
def test_moments_merge_to_those_of_the_whole(seed, cuts, level):
    values = np.random.default_rng(seed).exponential(size=3000) + level
    parts = [np.append([np.nan, np.inf], part) for part in np.split(values, sorted(cuts))]
    expected = [3000, values.mean(), *3000 * stats.moment(values, [2, 3, 4])]
    assert moments(parts) == pytest.approx(expected, 1e-7)
    events = values > level + 1
    assert moments(np.split(events, sorted(cuts))) == pytest.approx(moments([1.0 * events]))


def test_a_first_value_far_from_the_rest_costs_no_accuracy():
    values = np.append(1e9, np.random.default_rng(1).normal(size=100_000))
    expected = [len(values), values.mean(), *len(values) * stats.moment(values, [2, 3, 4])]
    assert moments([values]) == pytest.approx(expected, 1e-10)


def medians(parts):
    first, *rest = (next(Comparison.of([(part, ONE, ONE, 0 * ONE, 0 * ONE)])) for part in parts)
    for later in rest:
        first.merge(later)
    measures = Comparison.restore(first.state()).measures()
    return measures["median_bias"], measures["median_absolute_error"]


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.standard_cauchy(n),
        lambda rng, n: 1e6 + 1e-3 * rng.lognormal(0, 2, n),
        lambda rng, n: rng.poisson(3, n).astype(float),
        lambda rng, n: rng.normal(0, 2, n).round(),
        lambda rng, n: -rng.exponential(size=n),
    ],
)
def test_merged_chunks_give_the_medians_of_all(draw):
    values = draw(np.random.default_rng(1), 200_000)
    parts = [np.append(part, [np.nan, -np.inf]) for part in np.split(values, 200)]
    found = medians([np.array([np.nan]), *parts, np.array([np.nan])])
    for median, whole in zip(found, [values, abs(values)], strict=True):
        assert median.reps == len(values)
        assert abs(median.value - np.median(whole)) <= median.mcse / 2 + 1e-14


@given(st.lists(st.integers(-5, 9), min_size=1, max_size=40))
def test_one_chunk_has_its_exact_medians(values):
    found = [median.value for median in medians([np.array(values, float)])]
    assert found == pytest.approx([np.median(values), np.median(np.abs(values))])


@pytest.mark.parametrize("batch", [None, 200])
def test_each_method_keeps_its_own_medians_and_loses_its_own_failures(batch):
    def trial(rng):
        z = rng.normal()
        values = {"a": z, "same": z, "shifted": z + 1, "endless": np.where(z > 1, np.inf, z)}
        return {key: Estimate(value, 1.0, 0) for key, value in values.items()} | {"z": Keep(z, 999)}

    results = simulate(trial, reps=999, seed=1, all_measures=True, batch=batch)
    z = results.kept("z")
    for method, used in {"a": z, "same": z, "shifted": z + 1, "endless": z[z <= 1]}.items():
        assert results.value(method, "median_bias") == pytest.approx(np.median(used))
        assert results.row(method, "bias_eliminated_coverage")["reps"] == len(used)


def test_an_estimate_with_no_mean_has_medians_and_their_mcses():
    def trial(rng):
        value = rng.student_t(df=1)
        return {"scored": Estimate(value, 1.0, truth=-2), "bare": Estimate(value, 1.0)}

    results = simulate(trial, reps=100_000, all_measures=True)
    assert_agrees(row := results.row("scored", "median_bias"), 2)
    assert row["mcse"] == pytest.approx(math.pi / 2 / 100_000**0.5, rel=0.2)
    assert_agrees(results.row("scored", "median_absolute_error"), math.sqrt(5))
    assert "median_bias" not in {row["measure"] for row in results.rows if row["method"] == "bare"}
