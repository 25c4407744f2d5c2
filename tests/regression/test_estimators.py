"""Two-stage least squares and logistic regression, against statsmodels and linear programming."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, special
from statsmodels.sandbox.regression.gmm import IV2SLS

from simlab import Generator, SimlabError, logit, simulate, two_stage_least_squares
from simlab.regression import logistic

GROUPS = np.arange(60) % 12


def instrumented(batch):
    rng = Generator(1, batch)
    z, w, hidden = rng.normal((60, 3)), rng.normal((60, 1)), rng.normal(60)
    x = z[..., :2] + z[..., 2:] + w + hidden[..., None] + rng.normal((60, 2))
    return x.sum(-1) + w[..., 0] + hidden, x, z, w


@pytest.mark.parametrize("batch", [1, 40])
def test_two_stages_match_statsmodels(batch):
    y, x, z, w = instrumented(batch)
    fit = two_stage_least_squares(y, x, z, w)
    assert fit.names == ("intercept", "x1", "x2", "w1")
    exog, excluded = sm.add_constant(np.c_[x[-1], w[-1]]), sm.add_constant(np.c_[w[-1], z[-1]])
    theirs = IV2SLS(y[-1], exog, excluded).fit()
    assert_allclose(fit.coef[-1], theirs.params)
    assert_allclose(fit.interval()[-1], theirs.conf_int())
    assert_allclose(fit.p()[-1], theirs.pvalues)
    scores = np.linalg.pinv(theirs.exog_hat) * theirs.resid
    assert_allclose(fit.se("HC0")[-1], np.linalg.norm(scores, axis=1))
    first = sm.OLS(x[-1, :, 1], excluded).fit()
    assert_allclose(fit.first_stage_f[-1, 1], first.f_test(np.eye(5)[2:]).fvalue)
    assert_allclose(two_stage_least_squares(y[-1], x[-1], z[-1], w[-1]).se(), theirs.bse)


def test_two_stages_take_weights_and_a_shared_design():
    y, (x, *_), (z, *_), _ = instrumented(40)
    root = 1 + GROUPS[:, None]
    fit = two_stage_least_squares(y, x, z, weights=root[:, 0] ** 2)
    theirs = IV2SLS(y[7] * root[:, 0], sm.add_constant(x) * root, sm.add_constant(z) * root).fit()
    assert_allclose([fit.coef[7], fit.se()[7]], [theirs.params, theirs.bse])


def test_a_constant_instrument_fails_only_its_replication():
    y, x, z, _ = instrumented(40)
    z[3] = 1
    fit = two_stage_least_squares(y, x, z)
    assert fit.failures == 1
    assert fit.estimate(1).causes["rank-deficient first stage"][3]
    with pytest.raises(SimlabError, match="an instrument for each"):
        two_stage_least_squares(y, x, z[..., :1])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shared", [True, False])
def test_logit_matches_statsmodels(intercept, shared):
    rng = Generator(2, 40)
    x = (rng.fixed if shared else rng).normal((60, 2))
    y = rng.bernoulli(60, p=special.expit(0.5 + x.sum(-1)))
    fit = logit(y, x, intercept)
    for i in 0, 39:
        own = x if shared else x[i]
        model = sm.Logit(y[i], sm.add_constant(own) if intercept else own)
        theirs = model.fit(disp=0)
        assert_allclose(fit.coef[i], theirs.params, 1e-9)
        assert_allclose(fit.interval()[i], theirs.conf_int(), 1e-6)
        assert_allclose(fit.predict(own)[i], theirs.predict())
        assert_allclose(logit(y[i], own, intercept).se(), theirs.bse)
        assert_allclose(fit.p("HC0")[i], model.fit(disp=0, cov_type="HC0").pvalues, 1e-5)
        clustered = model.fit(disp=0, cov_type="cluster", cov_kwds={"groups": GROUPS})
        assert_allclose(fit.se("cluster", groups=GROUPS)[i], clustered.bse, 1e-6)


def small_samples(rng):
    x = np.stack([rng.normal(12), rng.permutation(np.arange(12) < 4)], -1)
    return rng.bernoulli(12, p=special.expit(x[..., 0])), x


def test_separation_is_what_linear_programming_finds():
    y, x = small_samples(Generator(3, 100))
    fit = logit(y, x)
    signed = np.dstack([np.ones_like(y), x]) * (2 * y - 1)[..., None]
    gains = [-optimize.linprog(-a.sum(0), -a, np.zeros(12), bounds=(-1, 1)).fun for a in signed]
    assert fit.separated.tolist() == [gain > 1e-7 for gain in gains]
    assert 10 < fit.failures == fit.separated.sum() < 90
    with pytest.raises(SimlabError, match="separate the ones"):
        logit(y[fit.separated][0], x[fit.separated][0])


def test_failures_are_counted_by_cause(monkeypatch):
    def trial(rng):
        return {"logit": logit(*small_samples(rng)).estimate(1, 1)}

    assert {row["cause"] for row in simulate(trial, reps=300).failures} == {"separation"}
    monkeypatch.setattr(logistic, "MOST_STEPS", 2)
    assert {row["cause"] for row in simulate(trial, reps=300).failures} == {"no convergence"}


def test_logit_converges_where_newtons_steps_overshoot():
    rng = Generator(1, 4000)
    x = rng.student_t((50, 2), df=1)
    y = rng.bernoulli(50, p=special.expit(x[..., 0] - 1))
    fit = logit(y, x)
    assert fit.failures == 0
    assert np.abs(np.einsum("bi,bij->bj", y - fit.predict(x), x)).max() < 1e-6


def test_logit_refuses_other_outcomes():
    with pytest.raises(SimlabError, match="besides 0 and 1"):
        logit([1, 2, 1, 2], [1, 2, 3, 4])
