"""Invariance, hard designs and degenerate ones, through every solver."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from simlab import SimlabError, ols
from simlab.methods import STANDARD_ERRORS, Dependence, find

pytestmark = pytest.mark.usefixtures("each_solver")

METHODS = STANDARD_ERRORS
INDEPENDENT = [name for name in METHODS if find(name).allows is Dependence.NONE]
seeds = st.integers(0, 10**6)
alone_and_in_a_batch = pytest.mark.parametrize("batch", [(), (3,)])


def data(seed, batch, k=3, n=25):
    """Values on a grid of 1/1024, so that adding a large number to them is exact."""
    values = np.round(np.random.default_rng(seed).normal(size=(*batch, n, k + 1)) * 1024) / 1024
    return values.sum(-1), values[..., 1:]


@alone_and_in_a_batch
@given(seeds, st.lists(st.integers(-140, 140), min_size=3, max_size=3), st.integers(-160, 160))
def test_scale_changes_only_the_units(batch, seed, powers, y_power):
    (y, x), scales, unit = data(seed, batch), 10.0 ** np.array(powers), 10.0**y_power
    plain, scaled = ols(y, x), ols(y * unit, x * scales)
    back = np.append(1, scales) / unit
    assert_allclose(scaled.coef * back, plain.coef, atol=1e-11)
    assert_allclose([scaled.r2, scaled.durbin_watson], [plain.r2, plain.durbin_watson], 1e-10)
    for method in METHODS:
        assert_allclose(scaled.se(method) * back, plain.se(method), 1e-10)


@alone_and_in_a_batch
@given(seeds, st.lists(st.integers(-(10**11), 10**11), min_size=4, max_size=4), st.booleans())
def test_a_shift_changes_only_the_intercept(batch, seed, shifts, weighted):
    y, x = data(seed, batch)
    weights = np.arange(25.0) if weighted else None
    plain, moved = ols(y, x, weights=weights), ols(y + shifts[0], x + shifts[1:], weights=weights)
    assert_allclose(moved.coef[..., 1:], plain.coef[..., 1:], atol=1e-10)
    assert_allclose(moved.resid, plain.resid, atol=1e-10)
    for method in METHODS:
        assert_allclose(moved.se(method)[..., 1:], plain.se(method)[..., 1:], 1e-9)


@alone_and_in_a_batch
@given(seeds, st.permutations(range(25)))
def test_row_order_matters_only_to_time_series_methods(batch, seed, order):
    y, x = data(seed, batch)
    plain, shuffled = ols(y, x), ols(y[..., order], x[..., order, :])
    assert_allclose(shuffled.leverage, plain.leverage[..., order], 1e-10)
    for method in INDEPENDENT:
        assert_allclose(shuffled.interval(method), plain.interval(method), atol=1e-10)


@given(seeds, st.integers(0, 60), st.integers(1, 40))
def test_a_replication_is_fitted_the_same_in_any_batch(seed, start, size):
    y, x = data(seed, (100,))
    x[::9, :, 2] += 1e5 * x[::9, :, 0]  # hard neighbours take extra rounds
    y[::11] += 1e6 * x[::11, :, 1]
    part = slice(start, start + size)
    whole, some = ols(y, x), ols(y[part], x[part])
    assert_allclose(some.resid, whole.resid[part], 1e-13)
    for method in METHODS:
        assert_allclose(some.t(method), whole.t(method)[part], 1e-13)


@given(seeds, st.integers(0, 8), st.integers(2, 30))
def test_ill_conditioned_batches_lose_no_more_than_their_conditioning(seed, digits, k):
    rng = np.random.default_rng(seed)
    left, right = (
        np.linalg.qr(rng.normal(size=(60, k)))[0],
        np.linalg.qr(rng.normal(size=(k, k)))[0],
    )
    x = left * np.logspace(0, -digits, k) @ right
    y = x.sum(1) + 1e-3 * rng.normal(size=60)
    single, batch = ols(y, x), ols(y[None], x[None])
    allowed = 1e-11 + 1e-14 * 10.0**digits
    assert_allclose(batch.leverage[0], single.leverage, atol=allowed)
    assert_allclose(batch.se("HC3")[0], single.se("HC3"), rtol=10 * allowed)
    assert_allclose(batch.t()[0], single.t(), rtol=100 * allowed, atol=100 * allowed)


@alone_and_in_a_batch
def test_a_wild_row_of_weight_zero_is_as_good_as_absent(batch):
    y, x = data(0, batch)
    y[..., 0], x[..., 0, 1] = 1e14, -1e14
    fit, without = ols(y, x, weights=np.arange(25) > 0), ols(y[..., 1:], x[..., 1:, :])
    assert_allclose(fit.durbin_watson, without.durbin_watson)
    for method in INDEPENDENT:
        assert_allclose(fit.interval(method), without.interval(method), 1e-9)


DEPENDENT = {
    "a multiple": (lambda a, b: 0.1 * a, "'z' is a linear function of 'a'\\."),
    "a sum": (lambda a, b: a / 3 + 1e3 * b, "'z' is a linear function of 'a' and 'b'"),
    "a distant copy": (lambda a, b: b / 3 + 1e9, "'z' is a linear function of 'b'\\."),
    "a constant": (lambda a, b: 0 * a + 0.1, "'z' is constant"),
    "zero": (lambda a, b: 0 * a, "'z' is constant"),
    "a rounded constant": (lambda a, b: (a + 0.1) - a + 1e3, "'z' is"),
}


@pytest.mark.parametrize("weights", [None, np.linspace(1, 9, 25)])
@pytest.mark.parametrize("kind", DEPENDENT)
def test_dependent_columns_are_named_alone_and_flagged_in_a_batch(kind, weights):
    make, message = DEPENDENT[kind]
    y, x = data(1, (40,))
    x[[3, 36], :, 2] = make(x[[3, 36], :, 0], x[[3, 36], :, 1])
    with pytest.raises(SimlabError, match=message):
        ols(y[3], dict(zip("abz", x[3].T, strict=True)), weights=weights)
    fit = ols(y, x, weights=weights)
    assert np.flatnonzero(fit.rank_deficient).tolist() == [3, 36]
    assert fit.failures == 2
    for result in (
        fit.coef,
        fit.resid,
        fit.leverage,
        fit.r2,
        fit.durbin_watson,
        *map(fit.se, METHODS),
    ):
        missing = np.isnan(result.reshape(40, -1))
        assert (missing == fit.rank_deficient[:, None]).all()


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_non_finite_value_fails_its_own_replication(bad, shared):
    y, x = data(1, (40,))
    y[5, 7] = bad
    fit = ols(y, x[0] if shared else x)
    assert (fit.failures, fit.rank_deficient.any()) == (1, False)
    for result in fit.coef, fit.resid, fit.se("HC3"), fit.se("EWC"):
        assert (np.isnan(result) == (np.arange(40) == 5)[:, None]).all()


@alone_and_in_a_batch
def test_a_perfect_fit_has_no_error(batch):
    _, x = data(2, batch)
    fit = ols(3 + 2 * x[..., 0], x)
    assert_allclose(fit.coef, np.broadcast_to([3, 2, 0, 0], fit.coef.shape), atol=1e-14)
    assert_allclose(fit.r2, 1)
    for method in METHODS:
        assert_allclose(fit.se(method), 0, atol=1e-14)


def test_leverage_one_fails_only_the_methods_that_divide_by_it():
    y, x = data(3, (4,))
    x[2, :, 0] = np.arange(25) == 6
    fit = ols(y, x)
    assert np.isnan(fit.se("HC3")[:, 1]).tolist() == [False, False, True, False]
    assert np.isfinite(fit.se("HC1")).all()


@pytest.mark.parametrize("unit", [1.0, 0.1, 3e7])
@pytest.mark.parametrize(("n", "levels"), [(6, 2), (12, 3), (40, 4), (130, 10)])
def test_a_full_set_of_dummies_is_dependent_on_the_intercept(n, levels, unit):
    y = np.random.default_rng(0).normal(size=(2, n))
    dummies = unit * np.eye(levels)[np.arange(n) % levels]
    assert ols(y, np.stack([dummies, dummies])).rank_deficient.all()
    with pytest.raises(SimlabError, match=f"'x{levels}' is a linear function of 'x1'"):
        ols(y, dummies)


@alone_and_in_a_batch
def test_a_close_fit_far_from_zero_keeps_its_standard_errors(batch):
    noise, x = data(4, batch)
    noise -= x.sum(-1)
    far = ols(2.0**42 + 2.0**23 * x[..., 0] + noise, x)
    assert_allclose(far.se("HC3"), ols(noise, x).se("HC3"), 1e-6)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_the_weights_unit_does_not_matter(unit, shared):
    (y, x), weights = data(5, (3,)), np.arange(1.0, 26)
    x = x[0] if shared else x
    plain, scaled = ols(y, x, weights=weights), ols(y, x, weights=unit * weights)
    for method in METHODS:
        assert_allclose(scaled.interval(method), plain.interval(method), 1e-9)


@alone_and_in_a_batch
def test_exact_fits_at_the_ends_of_the_range(batch):
    _, x = data(6, batch, k=1)
    constant, tiny = ols(np.full((*batch, 25), 1e130), x), ols(1e-300 * (x[..., 0] / 10 + 0.3), x)
    assert (constant.coef == [1e130, 0]).all()
    assert np.isnan(constant.r2).all()
    assert_allclose(tiny.coef / [3e-301, 1e-301], 1)
