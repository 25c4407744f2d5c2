import numpy as np
import pytest
from helpers import agrees, assert_agrees
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import simlab
from simlab import Gaussian, Generator, LinearModel, SimlabError

DRAWS = {
    "normal": (lambda rng, n: rng.normal(n, mean=3, sd=2), stats.norm(3, 2)),
    "uniform": (lambda rng, n: rng.uniform(n, low=-1, high=4), stats.uniform(-1, 5)),
    "lognormal": (lambda rng, n: rng.lognormal(n, mu=1, sigma=0.5), stats.lognorm(0.5, 0, np.e)),
    "exponential": (lambda rng, n: rng.exponential(n, scale=3), stats.expon(0, 3)),
    "one-term sum": (lambda rng, n: simlab.lognormal_sum(rng, n, terms=1), stats.lognorm(1)),
    **{
        f"t {df}": (lambda rng, n, df=df: rng.student_t(n, df=df), stats.t(df))
        for df in (0.5, 1, 4.5, 1e9)
    },
    **{
        f"chi-square {df}": (lambda rng, n, df=df: rng.chi_square(n, df=df), stats.chi2(df))
        for df in (0.3, 1, 2, 7.5, 1e6)
    },
}
PROCESSES = [draw for draw, _ in DRAWS.values()] + [
    lambda rng, n: rng.bernoulli(n, p=0.3),
    Gaussian(0.6),
    simlab.random_walk,
    lambda rng, n: simlab.skill_plus_luck(rng, n).second,
    lambda rng, n: LinearModel((1, 2, 3), gamma=0.5).draw(rng, n).y,
]


@pytest.mark.parametrize("name", DRAWS)
def test_draws_follow_their_distribution(name):
    draw, exact = DRAWS[name]
    values = draw(Generator(1, 2000), 101).ravel()
    assert stats.kstest(values, exact.cdf).pvalue > 1e-5
    assert stats.kstest(values + 0.03 * np.diff(exact.interval(0.5)), exact.cdf).pvalue < 1e-5


@given(st.sampled_from(PROCESSES), st.integers(0, 80), st.integers(1, 70), st.integers(1, 9))
def test_a_replication_is_the_same_in_any_batch_and_longer_samples_extend_it(draw, start, batch, n):
    everything = draw(Generator(7, 150), 9)
    part = draw(Generator(7, batch, start=start), n)
    assert np.array_equal(part, everything[start : start + batch, :n])


def test_shapes_fixed_draws_and_rewinding():
    rng = Generator(1, 4)
    first = rng.normal()
    assert [draws.shape for draws in (first, rng.normal(5), rng.normal((5, 3)))] == [
        (4,),
        (4, 5),
        (4, 5, 3),
    ]
    assert np.array_equal(rng.fixed.normal(5), Generator(1, 9, start=100).fixed.normal(5))
    assert rng.fixed.uniform((5, 2)).shape == (5, 2)
    rng.rewind()
    assert np.array_equal(rng.normal(), first)
    assert np.array_equal(rng.fixed.normal(5), Generator(1).fixed.normal(5))


def test_array_parameters_broadcast():
    z, each = Generator(1, 3).normal(4), np.arange(12.0).reshape(3, 4)
    np.testing.assert_allclose(Generator(1, 3).normal(4, mean=each, sd=2), each + 2 * z)
    np.testing.assert_allclose(
        Generator(1, 3).normal(4, mean=[1, 2, 3, 4], sd=each), [1, 2, 3, 4] + each * z
    )
    assert Generator(1, 3).bernoulli(2, p=[0, 1]).tolist() == [[0, 1]] * 3


def test_processes_have_their_exact_moments():
    def trial(rng):
        series, walk = simlab.ar1(rng, 9, rho=-0.7, sd=2), simlab.random_walk(rng, 9, sd=0.5)
        skill, first, second = simlab.skill_plus_luck(rng, None, skill_sd=2, luck_sd=3)
        return {
            "start": series[:, 0] ** 2,
            "end": series[:, 8] ** 2,
            "lag 3": series[:, 2] * series[:, 5],
            "walk": walk[:, 3] * walk[:, 8],
            "score": first**2,
            "retest": first * second,
            "skill": skill * second,
            "sum": simlab.lognormal_sum(rng, terms=7, sigma=0.5),
            "coin": rng.bernoulli(p=0.3),
            "fan": simlab.heteroscedastic(rng, np.array([0.0, 2.0]), gamma=0.5)[:, 1] ** 2,
        }

    results = simlab.simulate(trial, reps=400_000, seed=1)
    exact = [4, 4, 4 * -(0.7**3), 1, 13, 4, 4, 7 * np.exp(0.125), 0.3, np.exp(2)]
    for row, value in zip(results.select(None, "mean"), exact, strict=True):
        assert_agrees(row, value)
        assert not agrees(row, 1.1 * value)


def test_a_linear_model_composes_any_regressors_and_errors():
    design = np.arange(12.0).reshape(6, 2) ** 2 / 100
    model = LinearModel((1, 2, -3), lambda *_: design, lambda rng, n: rng.student_t(n, df=5), 0.4)
    errors = Generator(3, 40).student_t(6, df=5) * np.exp(0.4 * design[:, 0])
    np.testing.assert_allclose(model.draw(Generator(3, 40), 6).y, 1 + design @ [2, -3] + errors)


@given(
    st.integers(1, 4), st.integers(8, 70), st.integers(1, 70), st.sampled_from([0, -0.6]),
    st.sampled_from([0, 0.5]), st.sampled_from(["HC1", "EWC"]), st.booleans(),
)  # fmt: skip
def test_a_models_estimates_are_those_of_ols_on_its_draws(k, n, batch, rho, gamma, extra, constant):
    model = LinearModel(range(k + 1), Gaussian(rho), Gaussian(-rho, 2), gamma)
    methods, term = ["classical", "HC0", "hc2", "HC3", "HC4", "NW", extra], 0 if constant else k
    found = model.estimate(Generator(2, batch), n, term, methods, 0.9, lags=3, durbin_watson=True)
    fit = simlab.ols(*model.draw(Generator(2, batch), n))
    np.testing.assert_allclose(found.pop(("Durbin-Watson", "statistic")), fit.durbin_watson)
    assert len(found) == len(methods)
    for method, ours in found.items():
        theirs = fit.estimate(term, se=method, level=0.9, lags=3 if method == "NW" else None)
        np.testing.assert_allclose([ours.low, ours.high], [theirs.low, theirs.high], 1e-10)
        assert ours.truth == term


@given(st.integers(3, 60), st.integers(1, 70), st.sampled_from([0, 0.001, 2]))
def test_a_summary_of_scores_is_that_of_the_scores_themselves(n, batch, luck_sd):
    found = simlab.summarise_scores(Generator(4, batch), n, skill_sd=1.5, luck_sd=luck_sd, cut=1)
    _, first, second = simlab.skill_plus_luck(Generator(4, batch), n, skill_sd=1.5, luck_sd=luck_sd)
    fit = simlab.ols(second, [first])
    expected = [fit.coef[:, 1], fit.r2, first.std(-1, ddof=1), second.std(-1, ddof=1)]
    for group in first < -1, first > 1:
        means = (np.ma.array(scores, mask=~group).mean(-1) for scores in (first, second))
        expected += [mean.filled(np.nan) for mean in means]
    np.testing.assert_allclose(found, expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda rng: rng.normal(5, sd=-1), "sd must be finite and at least 0"),
        (lambda rng: rng.normal(5, mean=np.nan), "mean must be finite"),
        (lambda rng: rng.normal(5, sd=np.ones(3)), r"parameter\[:, None\]"),
        (lambda rng: rng.normal(0), "sample size"),
        (lambda rng: rng.normal(2.5), "whole number"),
        (lambda rng: rng.normal((10**5, 10**5)), "smaller sample"),
        (lambda rng: rng.uniform(5, low=2), "high - low"),
        (lambda rng: rng.lognormal(5, sigma=1000), "at most 40"),
        (lambda rng: rng.bernoulli(5, p=1.5), "at most 1"),
        (lambda rng: rng.student_t(5, df=0), "df must"),
        (lambda rng: simlab.ar1(rng, 5, rho=1), "rho must lie strictly between -1 and 1"),
        (lambda rng: LinearModel((1,)), "at least one slope"),
        (
            lambda rng: LinearModel((1, 2), errors=lambda *_: np.ones(2)).draw(rng, 5),
            "errors have shape",
        ),
        (lambda rng: Generator(-1), "seed must"),
    ],
)
def test_bad_parameters_are_refused(draw, message):
    with pytest.raises(SimlabError, match=message):
        draw(Generator(1, 3))


def test_parameters_are_keyword_only():
    with pytest.raises(TypeError):
        Generator(1).normal(0, 1)
