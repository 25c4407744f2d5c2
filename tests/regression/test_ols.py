"""`ols` against statsmodels, in every shape, and the forms of input that it takes or refuses."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import simlab
from simlab import SimlabError, ols

pytestmark = pytest.mark.usefixtures("each_solver")

N = 30
GROUPS = np.array(list("abcdefg"))[np.arange(N) ** 3 % 11 % 7]
HC = ["HC0", "HC1", "HC2", "HC3"]


def data(k, batch=(37,), seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(*batch, N, k)) + 1
    return x.sum(-1) + rng.standard_t(4, (*batch, N)), x, rng.uniform(0.2, 3, (*batch, N))


def assert_same_as_statsmodels(fit, index, y, x, intercept, weights):
    design = np.column_stack([np.ones(N), x]) if intercept else x
    root = np.ones(N) if weights is None else np.sqrt(weights)
    theirs = sm.WLS(y, design, root**2, hasconst=intercept).fit()
    white = sm.OLS(root * y, root[:, None] * design).fit()
    hac = theirs.get_robustcov_results("HAC", maxlags=4, use_correction=False, use_t=True)
    codes = np.unique(GROUPS, return_inverse=True)[1]
    clustered = theirs.get_robustcov_results("cluster", groups=codes, use_t=True)
    predicted = theirs.get_prediction(design[:3], weights=np.ones(3))
    pairs = [
        (fit.coef, theirs.params),
        (fit.resid, theirs.resid),
        (fit.leverage, white.get_influence().hat_matrix_diag),
        (fit.sigma, np.sqrt(theirs.scale)),
        (fit.residual_ss, theirs.ssr),
        (fit.se(), theirs.bse),
        (fit.t(), theirs.tvalues),
        (fit.p(), theirs.pvalues),
        (fit.interval(level=0.9), theirs.conf_int(0.1)),
        (fit.durbin_watson, sm.stats.durbin_watson(theirs.wresid)),
        (fit.se("NW", lags=4), hac.bse),
        (fit.p("NW", lags=4), hac.pvalues),
        (fit.interval("cluster", groups=GROUPS), clustered.conf_int()),
        (fit.cooks_distance, white.get_influence().cooks_distance[0]),
        (fit.predict(x[:3]).low, predicted.conf_int()[:, 0]),
        (fit.predict(x[:3], new=True).high, predicted.conf_int(obs=True)[:, 1]),
        *((fit.se(name), getattr(theirs, f"{name}_se")) for name in HC),
    ]
    if x.shape[1]:
        pairs += [(fit.r2, theirs.rsquared), (fit.adjusted_r2, theirs.rsquared_adj)]
        pairs += [
            (fit.f, theirs.fvalue),
            (fit.f_p, theirs.f_pvalue),
            (fit.explained_ss, theirs.ess),
        ]

    # statsmodels has neither HC4 nor EWC, so these come from their definitions.
    scores, h = np.linalg.pinv(root[:, None] * design) * white.resid, pairs[2][1]
    pairs.append((fit.se("HC4"), np.sqrt(scores**2 @ (1 - h) ** -np.minimum(4, h / h.mean()))))
    waves = np.sqrt(2) * np.cos(np.pi * np.outer(np.arange(N) + 0.5, [1, 2, 3]) / N)
    pairs.append((fit.se("EWC"), np.sqrt(((scores @ waves) ** 2).mean(1))))
    for ours, expected in pairs:
        assert_allclose(ours[index], expected, rtol=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("k", "intercept"), [(0, True), (1, True), (1, False), (4, True), (4, False), (12, True)]
)
@pytest.mark.parametrize(
    "shape", ["single", "batch", "two axes", "shared x", "shared y", "own weights"]
)
def test_every_shape_matches_statsmodels(shape, k, intercept, weighted):
    y, x, w = data(k, (5, 7) if shape == "two axes" else (37,))
    index = (4, 5) if shape == "two axes" else 35
    one = y[index], x[index], w[index]
    given = {
        "single": one,
        "shared x": (y, one[1], one[2]),
        "shared y": (one[0], x, one[2]),
        "own weights": (y, one[1], w),
    }.get(shape, (y, x, w))
    fit = ols(given[0], given[1], intercept, given[2] if weighted else None)
    index = () if shape == "single" else index
    assert_same_as_statsmodels(fit, index, *one[:2], intercept, one[2] if weighted else None)


def test_every_form_of_x_gives_the_same_fit():
    y, x, _ = data(2)
    a, b = x[..., 0], x[0, :, 1]
    whole = np.stack(np.broadcast_arrays(a, b), -1)
    expected = ols(y, whole).coef
    strided = np.repeat(whole, 2, axis=0)[::2]
    for form in [a, b], (a, b), {"a": a, "b": b.tolist()}, np.asfortranarray(whole), strided:
        assert np.array_equal(ols(y, form).coef, expected)
    frame = pd.DataFrame({"a": a[0], "b": b})
    assert_allclose(ols(pd.Series(y[0]), frame).estimate("b").value, expected[0, 2])
    assert_allclose(ols([1, 3, 5, 7], [0, 1, 2, 3]).coef, [1, 2])
    assert_allclose(
        ols(np.float32([1, 3, 1, 3]), np.array([False, True, False, True])).coef, [1, 2]
    )


@pytest.mark.parametrize("index", [0, slice(None)])
def test_inputs_are_neither_changed_nor_watched(index):
    inputs = [each[index] for each in data(2)]
    before = [each.copy() for each in inputs]
    fit, twin = ols(*inputs[:2], weights=inputs[2]), ols(*before[:2], weights=before[2])
    for each, copy in zip(inputs, before, strict=True):
        assert np.array_equal(each, copy)
        each[...] = 1
    assert_allclose(fit.se("HC3"), twin.se("HC3"))
    assert_allclose(fit.durbin_watson, twin.durbin_watson)
    with pytest.raises(ValueError, match="read-only"):
        fit.resid[...] = 0


@pytest.mark.parametrize("method", ["classical", "HC4", "HC2-BM", "NW", "EWC"])
@pytest.mark.parametrize("own", ["x", "weights", "x and weights", "nothing"])
def test_a_batch_shared_among_the_cores_matches_its_pieces(own, method):
    y, x, w = data(3, (20_001,))

    def interval(part):
        design, weights = x[part if "x" in own else 0], w[part if "weights" in own else 0]
        fit = ols(y[part], design, weights=weights, residuals=method != "classical")
        return fit.interval(method)

    pieces = [interval(slice(start, start + 1000)) for start in range(0, len(y), 1000)]
    assert_allclose(interval(slice(None)), np.concatenate(pieces), atol=1e-12)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("batch", "n", "k"), [(1, 7, 2), (33, 1001, 3), (5, 333, 70)])
def test_long_and_wide_designs_match_statsmodels(batch, n, k, shared):
    rng = np.random.default_rng(0)
    y, x = rng.normal(size=(batch, n)), rng.normal(size=(batch, n, k)).cumsum(-1)
    fit = ols(y, x[-1] if shared else x)
    theirs = sm.OLS(y[-1], sm.add_constant(x[-1])).fit()
    assert_allclose(fit.coef[-1], theirs.params, 1e-9)
    assert_allclose(fit.se("HC3")[-1], theirs.HC3_se, 1e-9)
    assert_allclose(fit.r2[-1], theirs.rsquared, 1e-9)


def test_a_fit_without_residuals_gives_the_same_classical_results():
    y, x, w = data(3, (100,))
    y[::7] = 1e4 * x[::7, :, 0] + y[::7]  # nearly perfect fits take a second round
    full, lean = ols(y, x, weights=w), ols(y, x, weights=w, residuals=False)
    assert np.array_equal(lean.interval(), full.interval())
    assert np.array_equal(lean.r2, full.r2)
    for needs_them in lambda: lean.resid, lambda: lean.leverage, lambda: lean.se("HC0"):
        with pytest.raises(SimlabError, match="residuals=False"):
            needs_them()


def test_estimates_take_names_levels_and_degrees_of_freedom():
    y, x, _ = data(1)
    fit = ols(y, {"dose": x[..., 0]})
    assert fit.estimate("dose", df=np.inf).critical == pytest.approx(1.959964)
    assert fit.estimate(-1, level=0.99).critical == pytest.approx(2.763262)
    assert fit.estimate(1, se="ewc", cosines=14).critical == pytest.approx(2.144787)
    assert np.array_equal(fit.se("nw"), fit.se("NW", lags=3))
    assert_allclose(fit.se("NW", lags=0), fit.se("HC0"))


def test_ewc_by_fourier_transform_matches_its_definition():
    n, rng = 20_000, np.random.default_rng(0)
    y, x = rng.normal(size=(2, n))
    fit = ols(y, x)
    scores = (x - x.mean()) * fit.resid / (n * x.var())
    waves = np.cos(np.pi * np.outer(np.arange(1, 295), np.arange(n) + 0.5) / n) @ scores
    assert_allclose(fit.se("EWC")[1], np.sqrt(2 * np.mean(waves**2)), rtol=1e-9)


def test_prais_winsten_is_gls_at_the_estimated_rho():
    y, x, _ = data(2)
    fit = simlab.prais_winsten(y, x)
    resid = ols(y[3], x[3]).resid
    rho = resid[1:] @ resid[:-1] / (resid[:-1] @ resid[:-1])
    lag = abs(np.subtract.outer(np.arange(N), np.arange(N)))
    gls = sm.GLS(y[3], sm.add_constant(x[3]), rho**lag).fit()
    for ours in fit.interval()[3], simlab.prais_winsten(y[3], x[3]).interval():
        assert_allclose(ours, gls.conf_int(), rtol=1e-9)


Y, X, _ = data(2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ols(Y, X[..., 0]), r"Write \[x\]"),
        (lambda: ols(Y[0], X[0].tolist()), "list of lists"),
        (lambda: ols(Y[0], X[0].T), "list of columns"),
        (lambda: ols(Y, [X[:5, :, 0]]), "same batch axes"),
        (lambda: ols(Y, [X[:, :5, 0]]), "last axis counts the rows"),
        (lambda: ols(Y[:, :2], X[:, :2]), "3 coefficients takes at least as many rows"),
        (lambda: ols([], []), "y is empty"),
        (lambda: ols(Y[0], X[:0]), "is empty"),
        (lambda: ols(Y, [], intercept=False), "no terms"),
        (lambda: ols([1, 2, 3], {"g": ["a", "b", "a"]}), "g must be real numbers"),
        (lambda: ols(Y[0] + 1j, X[0]), "y must be real numbers"),
        (lambda: ols([1, np.nan, 3], [1, 2, 4]), "y is nan in row 2"),
        (lambda: ols([1, 2, 3], {"dose": [1, 2, np.inf]}), "'dose' is inf in row 3"),
        (lambda: ols(np.ma.masked_equal([1, 2, 9], 9), [1, 2, 4]), "row 3"),
        (lambda: ols(Y, X, weights=-np.ones(N)), "negative"),
        (lambda: ols(Y[0], X[0], weights=np.zeros(N)), "positive weight"),
        (lambda: ols(Y, X).se("HC9"), "Unknown method 'HC9'"),
        (lambda: ols(Y, X).se("HC3", lags=2), "HC3 takes no lags"),
        (lambda: ols(Y, X).se("NW", lags=N), "from 0 to 29"),
        (lambda: ols(Y, X).estimate(3), "index from 0 to 2"),
        (lambda: ols(Y, X).estimate("x3"), "Unknown term"),
        (lambda: ols(Y, X).estimate(1, level=95), "between 0 and 1"),
        (lambda: ols(Y, X).estimate(1, df=0), "df must be positive"),
    ],
)
def test_bad_input_is_refused_with_its_remedy(call, message):
    with pytest.raises(SimlabError, match=message):
        call()
