"""Counts, choices and resamples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from simlab import Generator, SimlabError, ols

COV, CLUSTERS = [[4, 1.8], [1.8, 1]], ["b", "a", "c"] * 2
DRAWS = [
    lambda rng: rng.integers(5, low=-2, high=3),
    lambda rng: rng.choice((2, 3), options=[1, 5, 9], p=[1, 0, 3]),
    lambda rng: rng.choice(2, options=[1, 5, 9], replace=False),
    lambda rng: rng.choice(options=[1, 5, 9], replace=False),
    lambda rng: rng.permutation(rng.normal(6)),
    lambda rng: rng.binomial(4, n=1000, p=0.3),
    lambda rng: rng.poisson(4, mean=rng.exponential(4)),
    lambda rng: rng.poisson(),
    lambda rng: rng.multivariate_normal(3, cov=COV, mean=[1, 2]),
    lambda rng: rng.resample(rng.normal(6), rng.normal((6, 2)), clusters=CLUSTERS, times=3)[1],
    lambda rng: rng.bootstrap_weights([1, 1, 2, 3], times=2),
]


@pytest.mark.parametrize("draw", DRAWS)
def test_a_replication_does_not_depend_on_its_batch(draw):
    assert_allclose(draw(Generator(1, 100))[70:71], draw(Generator(1, start=70)), 1e-12)


@pytest.mark.parametrize("shape", [(), (500,)])
@pytest.mark.parametrize("mean", [0, 1e-3, 0.7, 30, 1e6])
def test_counts_are_the_quantiles_of_their_uniforms(mean, shape):
    u, mean = Generator(1, 4).uniform(500), np.full(shape, mean)
    assert_array_equal(Generator(1, 4).poisson(500, mean=mean), stats.poisson.ppf(u, mean))
    for n, p in (np.ceil(mean), 0.2), (12, np.minimum(mean, 1)):
        assert_array_equal(Generator(1, 4).binomial(500, n=n, p=p), stats.binom.ppf(u, n, p))


@pytest.mark.parametrize(
    ("draw", "shares"),
    [
        (lambda rng: rng.integers(low=2, high=5), [1, 1, 1]),
        (lambda rng: rng.choice(options=[0, 1, 2, 3], p=[1, 0, 3, 4]), [1, 3, 4]),
        (lambda rng: rng.permutation(3) @ [9, 3, 1], [1] * 6),
        (
            lambda rng: rng.choice(2, options=[0, 1, 2], p=[1, 1, 2], replace=False).sum(1),
            [2, 5, 5],
        ),
    ],
)
def test_outcomes_have_their_probabilities(draw, shares):
    counts = np.unique(draw(Generator(1, 20_000)), return_counts=True)[1]
    assert stats.chisquare(counts, np.divide(shares, sum(shares)) * 20_000).pvalue > 1e-5


def test_normal_vectors_have_their_covariance():
    values = Generator(1, 50_000).multivariate_normal(cov=COV)
    assert_allclose(np.cov(values.T), COV, rtol=4.5 * (2.3 / 50_000) ** 0.5)
    with pytest.raises(SimlabError, match="not a covariance"):
        Generator(1).multivariate_normal(cov=[[1, 2], [2, 1]])


def test_resamples_keep_rows_together_and_match_their_weights():
    rng, clusters = Generator(1, 5), np.arange(30) % 10
    y, x = rng.fixed.normal(30), rng.fixed.normal((30, 2))
    for labels in None, clusters:
        rng.rewind()
        fit = ols(*rng.resample(y, x, clusters=labels, times=4))
        rng.rewind()
        weights = rng.bootstrap_weights(30 if labels is None else labels, times=4)
        assert_allclose(fit.coef, ols(y, x, weights=weights).coef)
    with pytest.raises(SimlabError, match="bootstrap_weights"):
        rng.resample(y, clusters=clusters > 2)
