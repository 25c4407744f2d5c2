"""Exact results for normal regressors that are redrawn for each sample."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from simlab import theory


@pytest.mark.parametrize(("n", "r"), [(10, 0.46), (10, -0.9), (60, 0.8), (12, 0)])
def test_mean_correlation_is_the_mean_of_fishers_density(n, r):
    def density(x):
        shape = (1 - x * x) ** ((n - 4) / 2) / (1 - r * x) ** (n - 1.5)
        return (
            (1 - r * r) ** ((n - 1) / 2)
            * shape
            * special.hyp2f1(0.5, 0.5, n - 0.5, (1 + r * x) / 2)
        )

    mean = integrate.quad(lambda x: x * density(x), -1, 1)[0] / integrate.quad(density, -1, 1)[0]
    assert theory.mean_correlation(n, r) == pytest.approx(mean, abs=1e-8)


@pytest.mark.parametrize("n", [10, 49, 50, 100_000])
def test_a_perfect_correlation_is_perfect_in_every_sample(n):
    assert theory.mean_correlation(n, -1) == pytest.approx(-1)


@pytest.mark.parametrize(("n", "k", "r"), [(12, 3, 0.7), (30, 21, 0.5), (80, 5, 0)])
def test_mean_r2_is_that_of_a_mixture_of_betas(n, k, r):
    j = np.arange(2000)
    weights = stats.nbinom.pmf(j, (n - 1) / 2, 1 - r * r)
    mean = weights @ stats.beta.mean(k / 2 + j, (n - k - 1) / 2)
    assert theory.mean_r2(n, r, k) == pytest.approx(mean)
    assert theory.mean_r2(n, r, 0) == pytest.approx(1 - (1 - mean) * (n - 1) / (n - k - 1))


def test_prediction_error_follows_from_hotellings_distribution():
    n, k = 30, 21
    t_squared = k * (n - 1) / (n - k) * stats.f.mean(k, n - k)
    leverage = 1 / n + (1 + 1 / n) * t_squared / (n - 1)
    assert theory.prediction_mse(n, k) == pytest.approx(1 + leverage)
