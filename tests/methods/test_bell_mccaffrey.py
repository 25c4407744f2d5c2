"""HC2-BM's degrees of freedom, against matrices of rows by rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import simlab
from simlab import ols


@pytest.mark.parametrize(("n", "k"), [(300, 3), (300, 40), (6000, 50)])
def test_they_follow_their_definition_whether_the_design_is_narrow_or_wide(n, k):
    rng = np.random.default_rng(0)
    y, x = rng.normal(size=(2, n)), rng.lognormal(size=(2, n, k))
    fit = ols(y, x)
    alone = fit.estimate(2, se="HC2-BM").df
    assert_allclose(fit.combination(np.eye(k + 1), se="HC2-BM").df[:, 2], alone)

    design = np.column_stack([np.ones(n), x[1]])
    pull = np.linalg.pinv(design)
    d = pull[2] ** 2 / (1 - np.vecdot(design, pull.T))
    squares = 0  # of G = MDM, whose traces are those of DM
    for rows in np.array_split(np.arange(n), 20):
        leave = np.eye(len(rows), n, rows[0]) - design[rows] @ pull
        squares += d[rows] @ leave**2 @ d
    assert_allclose(alone[1], (pull[2] @ pull[2]) ** 2 / squares)


def test_a_joint_test_of_many_terms_counts_each_row_s_own_variance():
    n, k = 400, 100  # so many that different rows are taken to be uncorrelated
    rng = np.random.default_rng(0)
    fit = ols(rng.normal(size=n), rng.normal(size=(n, k)))
    # Row i adds 2|a|⁴(1 - h)² to the variance, and |a|²(1 - h) is its leverage from the slopes.
    wishart = k * (k + 1) / (2 * np.sum((fit.leverage - 1 / n) ** 2))
    assert_allclose(fit.wald(np.eye(k + 1)[1:], se="HC2-BM").df[1], wishart - k + 1)


def test_a_fit_s_table_has_each_term_s_own():
    rng = np.random.default_rng(0)
    y, x = rng.normal(size=60), rng.lognormal(size=(60, 12))
    columns = {f"x{j}": column for j, column in enumerate(x.T)}
    table = simlab.fit(columns | {"y": y}, f"y ~ {' + '.join(columns)}", se="HC2-BM").coefficients
    alone = [ols(y, x).estimate(term, se="HC2-BM") for term in range(13)]
    assert_allclose([[row["df"], row["high"]] for row in table], [[e.df, e.high] for e in alone])


def test_a_tall_design_s_are_bounded_closely_unless_a_term_rests_on_few_rows(monkeypatch):
    rng = np.random.default_rng(0)
    y, x = rng.normal(size=5000), rng.normal(size=(5000, 12))
    x[:, 0] = np.arange(5000) < 3
    exact = ols(y, x).combination(np.eye(13), se="HC2-BM").df
    monkeypatch.setattr("simlab.methods.white._COSTLY", 0)
    bounded = ols(y, x).combination(np.eye(13), se="HC2-BM").df
    assert_allclose(bounded[1], exact[1], 1e-12)
    assert 0 < abs(1 / bounded - 1 / exact).max() < 1e-5
