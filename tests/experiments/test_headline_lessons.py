"""The headline lessons teach what they claim to."""

import pytest
from helpers import agrees, assert_agrees, assert_matches_theory
from simlab.experiments import lognormal_sums, regression_to_the_mean

import simlab
from simlab import theory
from simlab.lesson.experiment import load
from simlab.lesson.lecture import Lecture


def test_the_top_group_keeps_only_its_skill():
    results = simlab.run(
        "regression-to-the-mean", n=40, skill_sd=3, luck_sd=4, top=0.2, reps=1e5
    ).results
    assert_matches_theory(results)
    rows = {row["measure"]: row for row in results.rows}
    top = 5 * 1.3998096  # the mean of a standard normal's top fifth
    for measure, exact in {
        "slope": 0.36,
        "top_first": top,
        "top_second": 0.36 * top,
        "sd_second": 5,
    }.items():
        assert_agrees(rows[measure], exact)
    assert not agrees(rows["top_second"], top)
    assert rows["middle_distance_second"]["value"] > 3 * rows["middle_distance_first"]["value"]


def test_without_luck_nobody_regresses():
    outcome = simlab.run("regression-to-the-mean", luck_sd=0, reps=1000)
    assert outcome.results.value("second on first", "slope") == pytest.approx(1)
    assert "no regression to the mean" in outcome.message.title


def test_a_sum_of_twenty_is_nearer_a_lognormal():
    outcome = simlab.run("lognormal-sums", terms=20)
    normal, lognormal = outcome.results.select(None, "ks_distance")
    assert_agrees(normal, 0.06988)
    assert_agrees(lognormal, 0.01529)
    assert_agrees(outcome.results.row("normal", "above_0.01"), 0.02654)
    enough = theory.LognormalSum(round(lognormal_sums.needed(outcome.parameters)), 1)
    assert enough.gap(enough.normal).distance == pytest.approx(0.01, rel=0.005)


@pytest.mark.parametrize(
    ("n", "regressors", "classical", "robust"), [(100, 1, 0.847, 0.946), (200, 5, 0.844, 0.949)]
)
def test_robust_errors_and_weights_restore_coverage(n, regressors, classical, robust):
    methods = "classical,HC3,WLS,WLS-estimated"
    results = simlab.run(
        "heteroscedasticity", n=n, regressors=regressors, gamma=0.5, se=methods
    ).results
    assert_matches_theory(results)
    assert_agrees(results.row("classical", "coverage"), classical, rounding=0.001)
    assert_agrees(results.row("HC3", "coverage"), robust, rounding=0.001)
    known, estimated, unweighted = (
        results.value(method, "sd") for method in ("WLS", "WLS-estimated", "HC3")
    )
    assert known < estimated < 0.6 * unweighted


def test_all_methods_see_the_same_samples():
    results = simlab.run("heteroscedasticity", gamma=0, se="WLS,classical", reps=500).results
    assert results.value("WLS", "bias") == pytest.approx(results.value("classical", "bias"))


def test_a_ratio_is_not_quoted_for_a_distance_too_small_to_know():
    message = simlab.run("lognormal-sums", terms=1000, sigma=0.1, reps=2).message
    assert "far nearer" in message.title
    assert "times" not in message.takeaway


def test_a_wild_average_is_not_offered_as_proof_of_no_bias():
    assert "too heavy" in simlab.run("heteroscedasticity", gamma=5, reps=100).message.takeaway


def test_the_steps_agree_on_when_the_normal_fits():
    lecture = Lecture(load("lognormal-sums"))
    film, enough = lecture.experiment.steps[2], lognormal_sums.needed(lecture.parameters)
    for terms in 500, 1000, 2000:
        assert ("fits too" in lecture.frame(film, terms).headline) == (terms > enough)


def test_the_piled_years_are_like_simulated_sums():
    lecture = Lecture(load("lognormal-sums"))
    sentence = lecture.frame(lecture.experiment.steps[1], 10_000).sentence
    piled = int(sentence.split()[0].replace(",", "")) / 10_000
    sums = simlab.lognormal_sum(simlab.Generator(2, batch=100_000), terms=20)
    assert piled == pytest.approx((sums < sums.mean()).mean(), abs=4.5 * 0.0053)


def test_the_film_of_retests_averages_the_exact_marks():
    p = regression_to_the_mean.Parameters(n=100, top=0.3)
    marks, exact = regression_to_the_mean.tries(p, 1), regression_to_the_mean.exact(p)
    for found, name in zip(marks.T, regression_to_the_mean.AVERAGES, strict=True):
        assert found.mean() == pytest.approx(exact["top group", name], abs=4.5 * found.std() / 100)
