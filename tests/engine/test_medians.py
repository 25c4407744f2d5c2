"""Streamed medians."""

import functools
import math

import numpy as np
import pytest
from helpers import assert_agrees

from simlab import Estimate, simulate
from simlab.engine.medians import Median


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.standard_cauchy(n),
        lambda rng, n: 1e6 + 1e-3 * rng.lognormal(0, 2, n),
        lambda rng, n: rng.poisson(3, n).astype(float),
    ],
)
def test_merged_chunks_give_the_median_of_all(draw):
    values = draw(np.random.default_rng(1), 200_000)
    parts = [Median.of(np.append(part, np.nan)) for part in np.split(values, 200)]
    found = functools.reduce(Median.merge, [Median.of(np.array([np.nan])), *parts]).measure()
    assert found.reps == len(values)
    assert abs(found.value - np.median(values)) <= found.mcse / 2 + 1e-14


def test_an_estimate_with_no_mean_has_medians_and_their_mcses():
    def trial(rng):
        value = rng.student_t(df=1)
        return {"scored": Estimate(value, 1.0, truth=-2), "bare": Estimate(value, 1.0)}

    results = simulate(trial, reps=100_000, all_measures=True)
    assert_agrees(row := results.row("scored", "median_bias"), 2)
    assert row["mcse"] == pytest.approx(math.pi / 2 / 100_000**0.5, rel=0.2)
    assert_agrees(results.row("scored", "median_absolute_error"), math.sqrt(5))
    assert "median_bias" not in {row["measure"] for row in results.rows if row["method"] == "bare"}
