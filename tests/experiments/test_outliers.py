"""The lesson on outliers teaches what it claims to."""

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import assert_agrees, assert_matches_theory
from scipy import stats
from simlab.experiments import outliers

import simlab
from simlab.lesson.experiment import load
from simlab.lesson.lecture import Lecture


def test_an_outlier_pulls_by_leverage_residual_and_sample_size():
    results = simlab.run("outliers", n="10,91", distance=3, shift=-5, reps=1e4).results
    assert_matches_theory(results)
    for n, distance, shift, pull in [
        (10, 3, -5, -15 / 19),
        (10, 3, -2.5, -7.5 / 19),
        (10, 3, 0, 0),
        (10, 0, -5, 0),
        (91, 3, -5, -0.15),
    ]:
        assert_agrees(results.row("outlier", "pull", n=n, distance=distance, shift=shift), pull)


def test_an_outliers_theory_matches_statsmodels():
    point, others = outliers.Outlier(12, 2.5, 4), stats.zscore(np.arange(11.0) ** 2)
    fit = sm.OLS(4 * np.eye(12)[0], sm.add_constant(np.append(2.5, others))).fit()
    h = fit.get_influence().hat_matrix_diag[0]
    assert (point.leverage, point.pull) == pytest.approx((h, fit.params[1]))
    # The squared studentised residual is a noncentral F.
    mean = stats.ncf(1, 9, 16 * (1 - h)).expect(lambda f: 10 * f / (9 + f) * h / (2 * (1 - h)))
    assert point.mean_cooks_distance == pytest.approx(mean)


@pytest.mark.parametrize("settings", [{"shift": 0}, {"distance": 0}])
def test_the_title_admits_when_the_effect_vanishes(settings):
    assert "does not bias the slope" in simlab.run("outliers", reps=2, **settings).message.title


def test_the_point_to_drag_comes_last_and_has_its_average_pull():
    lecture = Lecture(load("outliers"), {"n": 12, "distance": 3, "shift": -4})
    (step,) = (step for step in lecture.experiment.steps if step.drag)
    x, y = lecture.frame(step).points
    assert np.polyfit(x[:-1], y[:-1], 1) == pytest.approx([1, 5])
    assert np.polyfit(x, y, 1)[0] == pytest.approx(1 - 4 * 3 / (12 + 9))
