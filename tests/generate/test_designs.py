import numpy as np
import pandas as pd
import pytest
from helpers import assert_agrees, assert_matches_theory
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import simlab
from simlab import (
    Bernoulli,
    Design,
    Gaussian,
    Generator,
    LinearModel,
    Lognormal,
    SimlabError,
    StudentT,
    Uniform,
)
from simlab.methods import METHODS, find
from simlab.regression.factors import Factors

X = np.column_stack([np.linspace(0, 2, 24) ** 2, np.cos(np.arange(24))])
LABELS = np.array(list("abcabcddddeeefffffffabcd"))
LINE = LinearModel((1, 2))


def run(design, reps=20_000):
    return simlab.simulate(design, reps=reps, seed=1)


@pytest.mark.parametrize("name", simlab.DISTRIBUTIONS)
def test_every_distribution_has_the_moments_that_it_claims(name):
    kind = simlab.DISTRIBUTIONS[name]
    own = kind(
        **{key: value for key, value in {"df": 12, "sigma": 0.5}.items() if hasattr(kind, key)}
    )
    moved = type(own)(**vars(own) | {"mean": 3, "sd": 2, "rho": -0.5, "icc": 0.4, "panel": True})
    clusters = np.array([1, 0, 1, 0, 1])

    def trial(rng):
        rows = moved(rng, (5, 2), clusters)[..., 1] - 3
        products = {f"{i}{j}": rows[:, i] * rows[:, j] for i, j in [(0, 0), (0, 2), (2, 3), (0, 4)]}
        return {"own": own(rng, None), "first": rows[:, 0]} | products

    results = simlab.simulate(trial, reps=30_000, seed=1)
    exact = [own.moments[0], 0, 4, 4 * (0.4 - 0.6 * 0.5), 0, 4 * (0.4 + 0.6 * 0.25)]
    for row, value in zip(results.select(None, "mean"), exact, strict=True):
        assert_agrees(row, value)
    assert_agrees(results.row("own", "sd"), own.moments[1])


def test_contaminated_normals_are_a_mixture():
    values = simlab.DISTRIBUTIONS["contaminated"](0.2, 5)(Generator(1, 500), 100).ravel()
    mixture = lambda x: 0.8 * stats.norm.cdf(x) + 0.2 * stats.norm.cdf(x / 5)  # noqa: E731
    assert stats.kstest(values, mixture).pvalue > 1e-5


def test_regressors_have_their_correlations_means_and_sds():
    wanted = np.array([[1, 0.6, -0.2], [0.6, 1, 0], [-0.2, 0, 1]])
    model = LinearModel(
        (0, 1, 1, 1), [Gaussian(sd=3), Uniform(mean=7), Uniform()], correlation=wanted
    )
    x = model.draw(Generator(1, 1000), 100).x.reshape(-1, 3)
    np.testing.assert_allclose(np.corrcoef(x.T), wanted, atol=4.5 / len(x) ** 0.5)
    np.testing.assert_allclose(x.mean(axis=0), [0, 7, 0.5], atol=4.5 * 3 / len(x) ** 0.5)
    np.testing.assert_allclose(x.std(axis=0), [3, 12**-0.5, 12**-0.5], rtol=4.5 / len(x) ** 0.5)


KNOWN = {
    "textbook": (Design(LINE, 12, ("classical", "HC3", "WLS"), level=0.8), 12),
    "left out": (
        Design(
            LinearModel(
                (0, 0.3, 2, 1), [Gaussian(sd=2), Gaussian(mean=4), Gaussian()], correlation=0.4
            ),
            20,
            terms=["intercept", "x3", "x1"],
            target="x1",
        ),
        7,
    ),
    "skewed errors": (Design(LinearModel((1, 2), errors=Lognormal(0.5, rho=0.7)), 10), 2),
    "skewed regressor": (Design(LinearModel((1, 2), Lognormal(rho=0.7)), 10), 2),
    "fan": (Design(LinearModel((1, 2), gamma=0.5), 20, ("HC3", "WLS", "Prais-Winsten")), 4),
    "own matrix": (Design(LinearModel((1, 0.2, 3), X), level=0.9), 7),
    "wrong form": (
        Design(LinearModel({"x1^2": 1, "x1*x2": 2}, X, Uniform()), terms=["x1"], methods="HC1"),
        3,
    ),
    "right weights": (
        Design(LinearModel((1, 0.2, 3), X, variance=1 + X[:, 0]), weights=1 / (1 + X[:, 0])),
        7,
    ),
    "panel": (
        Design(
            LinearModel((1, 2, 3), X, Gaussian(0.6, icc=0.3, panel=True), 0.5, variance="mean"),
            methods={"usual": "classical", "CR1": "cluster", "NW": find("NW", lags=5, df=9)},
            clusters=LABELS,
            weights=np.arange(1, 25),
        ),
        6,
    ),
    "drawn once": (
        Design(LinearModel((1, 2), Lognormal(), gamma=0.3, fixed=True), 15, "HC2-BM"),
        4,
    ),
}


@pytest.mark.parametrize("name", KNOWN)
def test_what_a_design_calls_exact_is_what_it_simulates(name):
    design, count = KNOWN[name]
    assert len(design.exact(1)) == count
    assert_matches_theory(run(design))


@given(
    st.integers(1, 3), st.sampled_from([[Gaussian(0.5)], Gaussian(-0.3, 2)]), st.integers(1, 40),
    st.sampled_from([0, 0.4]), st.sampled_from([None, np.inf]),
)  # fmt: skip
def test_a_design_gives_the_numbers_of_a_fit_to_its_samples(k, regressors, batch, gamma, df):
    k = 1 if isinstance(regressors, list) else k
    design = Design(
        LinearModel(range(k + 1), regressors, Gaussian(0.2), gamma),
        17,
        {"a": "classical", "b": find("HC3", df=df), "c": find("NW", lags=2), "d": "HC3"},
        score=lambda r2, coef, durbin_watson: {"r2": r2, "b0": coef[:, 0], "dw": durbin_watson},
    )
    found, fit = design(Generator(5, batch)), design.fit(design.samples(5, batch))
    for label, method in design.labelled.items():
        np.testing.assert_allclose(found[label].high, fit.estimate(1, se=method).high, 1e-9)
    expected = [fit.r2, fit.coef[:, 0], fit.durbin_watson]
    np.testing.assert_allclose([found["r2"], found["b0"], found["dw"]], expected, 1e-9)


def test_every_method_runs_and_any_replications_sample_can_be_had():
    model = LinearModel(
        {"dose": 1, "treated": 2, "Treated * dose": 3},
        {"dose": Uniform(), "treated": Bernoulli(icc=1)},
        StudentT(3),
        variance=lambda x: 1 + x[..., 0],
    )
    design = Design(model, 60, METHODS, target="dose*treated", clusters=20, keep=30)
    results = run(design, 30)
    y, x = design.sample(1, 29)
    fit = simlab.ols(y, np.column_stack([x, x.prod(axis=1)]), weights=1 / (1 + x[:, 0]))
    np.testing.assert_allclose(results.kept(("WLS", "first"))[29, ::2], fit.interval()[3])
    assert {row["method"] for row in results.rows} == set(METHODS)
    assert design.fit(design.sample(1)).names == ("intercept", "dose", "treated", "dose*treated")


def test_own_regressors_may_come_in_any_form_and_are_copied():
    frame = pd.DataFrame(X, columns=["a", "b"])
    forms = [X.copy(), frame, list(X.T), {"a": X[:, 0].tolist(), "b": X[:, 1]}]
    designs = [Design(LinearModel((1, 2, 3), form)) for form in forms]
    forms[0][:] = 0
    assert len({design.sample(1).y.tobytes() for design in designs}) == 1


def test_errors_may_be_any_function_such_as_a_binary_outcomes():
    mean = 0.1 + 0.2 * X[:, 0]
    model = LinearModel((0.1, 0.2), X[:, 0], lambda rng, n: rng.bernoulli(n, p=mean) - mean)
    assert set(Design(model).samples(1, 9).y.round(12).ravel()) == {0, 1}
    assert (Design(model).custom, Design(LINE, 9).custom) == (True, False)


def test_a_design_describes_itself():
    model = LinearModel((1, -2, 0), Lognormal(0.5, sd=1, mean=0), StudentT(4, sd=2, icc=0.3), 0.5)
    assert Design(model, 40, ("HC3", "cluster"), clusters=8).replace(gamma=1, n=80).describe() == (
        "Each sample has 80 rows in 8 clusters, with y = 1 - 2·x1 + error. The regressors are "
        "drawn afresh for each sample: x1 and x2 are lognormal (sigma = 0.5) with mean 0 and SD 1. "
        "The errors are t (df = 4) with mean 0, SD 2 and 30% of the variance shared within a "
        "cluster, times exp(1·x1). The fit has intercept, x1 and x2, and the 95% intervals for "
        "x1, whose true coefficient is -2, come from HC3 and cluster."
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Design(LINE), "n must be"),
        (lambda: Design(LINE, 2), "Raise it to 3"),
        (lambda: Design(LinearModel((1, 2, 3), X), 9), "Leave n out"),
        (lambda: LinearModel((1, 2), X), "2 values for 2 regressors"),
        (lambda: LinearModel((1, 2, 3), X.tolist()), "rows or columns"),
        (lambda: LinearModel((1, 2), [1, np.nan, 3]), "no missing values"),
        (lambda: LinearModel((1, 2, 3, 4), correlation=-0.5), "above -0.5"),
        (lambda: LinearModel((1, 2, 3), correlation=[[1, 0.5], [0, 1]]), "correlation matrix"),
        (lambda: LinearModel((1, 2), Bernoulli(rho=0.5)), "would not stay 0 or 1"),
        (lambda: LinearModel((1, 2), gamma=1, variance=[1, 2]), "gamma has no part"),
        (lambda: StudentT(2, sd=1), "above 2"),
        (lambda: LinearModel((1, 2), errors=StudentT), "needs its brackets"),
        (lambda: LinearModel((1, 2, 3), X, variance=X[:, 1]), "negative"),
        (lambda: Design((1, 2), 9), "starts with a model"),
        (lambda: Design(LINE, 9, score=lambda r2: r2)(Generator(1)), "must return a dict"),
        (
            lambda: Design(
                LinearModel((1, 2, 3), pd.DataFrame(X)), clusters=pd.Series(LABELS)[::-1]
            ),
            "different pandas indexes",
        ),
        (lambda: Design(LINE, 9, "cluster"), "Set clusters"),
        (lambda: Design(LinearModel((1, 2), Gaussian(icc=0.5)), 9).sample(1), "Set clusters"),
        (lambda: Design(LINE, 3, clusters=["a", None, "b"]), "row 2"),
        (lambda: Design(LINE, 9, ["NW", find("NW", lags=1)]), "as a dict"),
        (lambda: Design(LINE, 9, terms=["x2"]), "not a term"),
        (lambda: Design(LINE, 9, target="x1^2"), "not fitted"),
        (lambda: Design(LINE, 9, score=lambda r_2: {}), "Did you mean 'r2'"),
        (lambda: Design(LINE, 9).replace(gama=1), "Did you mean 'gamma'"),
    ],
)
def test_a_mistake_in_a_design_is_refused_with_its_remedy(build, message):
    with pytest.raises(SimlabError, match=message):
        build()


def test_fixed_regressors_are_factored_once_for_each_set_of_weights(monkeypatch):
    design = Design(LinearModel((1, 2), gamma=0.5, fixed=True), 20, ("HC3", "WLS"))
    calls, fill = [], Factors.fill
    monkeypatch.setattr(Factors, "fill", lambda *args: (calls.append(1), fill(*args)))
    for start in 0, 40, 80:
        design(Generator(1, 40, start=start))
    assert len(calls) == 2
    other_seed = design(Generator(2, 40))["HC3"]
    np.testing.assert_allclose(other_seed.se, design.fit(design.samples(2, 40)).se("HC3")[:, 1])


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_a_batch_of_one_is_the_first_of_a_larger_batch(method, fixed):
    design = Design(LinearModel((1, 2), gamma=0.3, fixed=fixed), 40, [method], clusters=10)
    one, several = (design(simlab.Generator(1, batch))[method] for batch in (1, 3))
    assert one.low.shape == (1,)
    assert one.low == pytest.approx(several.low[:1])
