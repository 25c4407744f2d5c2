"""Fits whose answers come from R or from NIST."""

import json
from importlib import resources

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import NIST

from simlab import SimlabError, ols, theory

X, Y = np.arange(1.0, 7), np.array([3.0, 5, 4, 8, 9, 12])


def read(path):
    return np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)


def test_test_scores_match_r():
    table = read(resources.files("simlab.datasets") / "test-scores.csv")
    simple, fit = ols(table[:, 0], table[:, 1]), ols(table[:, 0], table[:, 1:])
    pairs = [
        (
            [*simple.coef, simple.se()[1], simple.r2],
            [54.1401468, 4.29881349, 0.685032515, 0.584445932],
        ),
        ([fit.r2, fit.adjusted_r2, fit.sigma], [0.950535330, 0.944827868, 2.207307543]),
        ([fit.f, fit.durbin_watson], [166.542561, 2.60378016]),
        (fit.coef, [16.958850359, 6.439307208, 2.519197359, 0.925461329]),
        (fit.se(), [3.089266711, 0.293898644, 0.206412117, 0.121851345]),
        (fit.standardised_coef, [1.14515088, 0.633137498, 0.334950785]),
        (fit.vif, [1.43588788, 1.41455649, 1.02231406]),
        (fit.cooks_distance[21], 1.01265541),
        (fit.predict([6, 7, 10], new=True).low, 77.8529788),
        (fit.se("HC1"), [2.04137668, 0.233282906, 0.286691184, 0.0957987173]),
        (fit.se("HC3"), [2.37036023, 0.273207507, 0.338908076, 0.109731359]),
        (fit.se("HC4"), [2.2663085, 0.261521716, 0.324123181, 0.104358256]),
        (fit.se("NW", lags=2), [1.8529207, 0.203544394, 0.286716286, 0.0736235712]),
    ]
    for ours, theirs in pairs:
        assert_allclose(ours, theirs, rtol=3e-8)
    above = 1 - theory.durbin_watson_cdf(table[:, 1:], fit.durbin_watson)
    assert 2 * above == pytest.approx(0.0938675, abs=1e-7)
    batch = ols(table[None, :, 0], table[None, :, 1:])
    assert_allclose([batch.vif[0], batch.standardised_coef[0]], [fit.vif, fit.standardised_coef])


def test_galtons_heights_match_r(reference):
    parent, child = read(reference / "real/galton_heights_1886.csv").T
    slope = ols(child, parent).estimate(1)
    assert_allclose([slope.value, slope.se], [0.646290582, 0.0411358822], rtol=1e-8)


def test_anscombes_quartet_is_one_line_four_times(reference):
    table = read(reference / "real/anscombe.csv").T
    assert_allclose(ols(table[4:], [table[:4]]).coef, [[3, 0.5]] * 4, atol=0.003)


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_digits(reference, name):
    facts = json.loads((reference / "nist/certified.json").read_text())[name]
    table = read(reference / "nist" / facts["file"])
    y, x = table[:, 0], table[:, 1:]
    if x.shape[1] == 1:
        x = x ** np.arange(1, facts["polynomial_degree"] + 1)
    coef, se = np.array([facts["coefficients"], facts["coefficient_sd"]], float)
    fit, batch = ols(y, x, facts["intercept"]), ols(y[None], x[None], facts["intercept"])
    assert_allclose(fit.coef, coef, rtol=1e-7 if name == "Filip" else 1e-12)
    assert_allclose(
        fit.se(), se, rtol=1e-6 if name == "Filip" else 1e-10, atol=1e-12 * (se.max() == 0)
    )
    assert_allclose(fit.r2, float(facts["r_squared"]), rtol=1e-9)
    assert_allclose(batch.coef[0], coef, rtol=1e-5)


def test_small_inputs_that_have_tripped_other_tools():
    slope = ols(Y, X).estimate(1)
    assert_allclose([slope.value, slope.se], [1.742857, 0.284760], atol=1e-6)
    assert ols([21, 19, 22, 20, 23], X[:5], intercept=False).r2 == pytest.approx(0.840550, abs=1e-6)
    series = ols([2, 4, 5, 5, 4, 5, 7, 10, 12, 12], np.arange(1, 11))
    assert series.se("NW", lags=2)[1] == pytest.approx(0.130925, abs=1e-6)
    with pytest.raises(SimlabError, match="'z' is a linear function of 'x'"):
        ols(Y, {"x": X, "z": 2 * X})
    with pytest.raises(SimlabError, match=r"row 6 .* has leverage 1"):
        ols(Y, [X, X == 6]).se("HC3")


@pytest.mark.parametrize("shape", [(6,), (2, 6)])
def test_rows_of_weight_zero_give_no_degrees_of_freedom(shape):
    fit = ols(Y, X, weights=np.broadcast_to([1, 2, 0, 1, 0, 3], shape))
    assert np.all(fit.df == 2)
    assert_allclose(fit.se()[..., 1], 0.061434, atol=1e-6)


def test_two_points_give_a_line_and_no_standard_error():
    fit = ols([7, 13], [2, 5])
    assert_allclose(fit.coef, [3, 2])
    with pytest.raises(SimlabError, match="nothing to estimate the errors from"):
        fit.se()
