import numpy as np
import pytest
from helpers import assert_agrees
from scipy import integrate, special, stats

import simlab
from simlab import theory
from simlab.theory.quadratic_forms import chance_positive


@pytest.mark.parametrize(
    ("sigma", "terms", "expected"),
    [
        (0.5, 10, [0.03557, 0.00235, 0.02033]),
        (1, 10, [0.09085, 0.01963, 0.02870]),
        (1, 20, [0.06988, 0.01529, 0.02654]),
        (1, 100, [0.03603, 0.01065, 0.02042]),
        (1.5, 20, [0.14187, 0.07513, 0.02543]),
    ],
)
def test_lognormal_sums_match_the_reference_table(sigma, terms, expected):
    total = theory.LognormalSum(terms, sigma)
    past = 1 - total.cdf(total.normal.quantile(0.99))
    ours = [total.gap(total.normal).distance, total.gap(total.lognormal).distance, past]
    assert ours == pytest.approx(expected, abs=1e-5)


def inverted_laplace_transform(x, terms, sigma):
    """The same CDF by another road: Abate and Whitt's Euler summation."""
    k = np.arange(400)
    s = (20 + 2j * np.pi * k) / (2 * x)
    z = np.arange(-10, 10, 0.02) - 1j * np.minimum(np.angle(s) / sigma, 3)[:, None]
    one = 0.02 * np.exp(-z * z / 2 - s[:, None] * np.exp(sigma * z)).sum(1) / np.sqrt(2 * np.pi)
    series = (-1.0) ** k * (one**terms / s).real * np.where(k, 1, 0.5)
    return np.exp(10) / x * np.cumsum(series)[-16:] @ stats.binom(15, 0.5).pmf(np.arange(16))


@pytest.mark.parametrize("sigma", [0.1, 0.7, 1.5, 2.5])
@pytest.mark.parametrize("terms", [2, 13, 500])
def test_lognormal_sums_match_laplace_inversion(terms, sigma):
    total = theory.LognormalSum(terms, sigma)
    points = [
        *total.lognormal.quantile([0.001, 0.1, 0.5, 0.9, 0.999]),
        total.normal.quantile(0.999),
    ]
    expected = [inverted_laplace_transform(x, terms, sigma) for x in points]
    assert total.cdf(points) == pytest.approx(expected, abs=2e-5)


def test_normal_results_match_scipy():
    assert theory.tail_mean(0.1) == pytest.approx(
        stats.truncnorm(stats.norm.isf(0.1), np.inf).mean()
    )
    assert theory.mean_sd(7) == pytest.approx(stats.chi(6).mean() / np.sqrt(6))
    assert theory.mean_r2(9, 0.8) == pytest.approx(1 - 7 / 8 * 0.36 * special.hyp2f1(1, 1, 5, 0.64))
    assert (theory.mean_r2(500, 0), theory.mean_r2(5, 1)) == pytest.approx((1 / 499, 1))
    cut = stats.norm.ppf(0.7)
    folded = integrate.quad(
        lambda x: stats.foldnorm(0.6 * x / 0.8, scale=0.8).mean() * stats.norm.pdf(x), 0, cut
    )
    assert theory.middle_distance(0.4, 0.6) == pytest.approx(folded[0] / 0.2)


@pytest.mark.parametrize("x_rho", [-0.9, 0, 0.95])
@pytest.mark.parametrize(("n", "error"), [(10, 0.007), (30, 0.001), (200, 0)])
def test_durbin_watson_limits_give_a_five_percent_test(n, error, x_rho):
    low, high = theory.durbin_watson_limits(n, x_rho)

    def trial(rng):
        statistic = simlab.ols(rng.normal(n), [simlab.ar1(rng, n, rho=x_rho)]).durbin_watson
        return {"alarm": (statistic < low) | (statistic > high)}

    assert_agrees(simlab.simulate(trial, reps=200_000, seed=1).rows[0], 0.05, rounding=error)


X = np.linspace(-2, 2, 30)
SERIAL = 0.7 ** abs(np.subtract.outer(np.arange(30), np.arange(30)))


@pytest.mark.parametrize(
    ("covariance", "expected"),
    [
        (np.ones(30), [0.95000, 0.93155, 0.95273]),
        (np.exp(2 * X), [0.83476, 0.90862, 0.93779]),
        (SERIAL, [0.59467, 0.56306, 0.60801]),
    ],
)
def test_exact_coverage_matches_the_reference_table(covariance, expected):
    ours = [theory.exact_coverage(X, covariance, se=se) for se in ("classical", "HC0", "HC3")]
    assert ours == pytest.approx(expected, abs=6e-6)


@pytest.mark.parametrize(("above", "below"), [(1, 1), (1, 900), (40, 3), (700, 800)])
def test_imhofs_integral_gives_the_f_distribution(above, below):
    weights = np.repeat([1 / above, -1.1 / below], [above, below])
    assert chance_positive(weights) == pytest.approx(stats.f.sf(1.1, above, below), abs=1e-9)


def test_exact_coverage_of_every_method_matches_simulation():
    options = {"HC1": {}, "HC2": {}, "HC4": {}, "NW": {"lags": 3}, "EWC": {"cosines": 4}}
    options["cluster"] = {"groups": np.arange(30) // 5}
    x = np.column_stack([np.exp(X), np.sin(7 * X)])

    def trial(rng):
        fit = simlab.ols(simlab.ar1(rng, 30, rho=0.7), x)
        return {se: fit.estimate(1, 0, se, **given) for se, given in options.items()}

    for row in simlab.simulate(trial, reps=300_000, seed=1).select(None, "coverage"):
        se = row["method"]
        assert_agrees(row, theory.exact_coverage(x, SERIAL, se=se, **options[se]))
