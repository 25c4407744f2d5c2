"""The p-values lesson teaches what it claims to."""

import pytest
from helpers import assert_matches_theory
from matplotlib.colors import to_rgba
from scipy import integrate, stats

import simlab
from simlab import plot, theory
from simlab.lesson.experiment import load
from simlab.lesson.lecture import Lecture


@pytest.mark.parametrize("df", [1, 5, 200])
@pytest.mark.parametrize("shift", [0, 1e-7, -0.5, 3])
def test_power_is_the_two_tails_of_a_noncentral_t(df, shift):
    cut = stats.t.isf(0.005, df)
    expected = stats.nct.sf(cut, df, shift) + stats.nct.sf(cut, df, -shift)
    assert theory.t_power(df, shift, 0.01) == pytest.approx(expected, abs=1e-8)
    assert theory.t_power(df, 1e5) == 1


def test_exaggeration_matches_an_integral_over_the_standard_error():
    def beyond(s):
        cut = stats.t.isf(0.025, 8) * s
        size = sum(stats.norm.pdf(cut - m) + m * stats.norm.sf(cut - m) for m in (0.7, -0.7))
        return size * stats.chi.pdf(s, 8, scale=8**-0.5)

    expected = integrate.quad(beyond, 0, 6)[0] / theory.t_power(8, 0.7) / 0.7
    assert theory.exaggeration(8, 0.7, 0.05) == pytest.approx(expected, rel=1e-6)


def test_most_significant_results_can_be_false():
    results = simlab.run("p-values", n=20, effect=0.3, prior=0.2, alpha=0.1, reps=2e4).results
    assert_matches_theory(results)
    assert stats.kstest(results.kept("null p"), "uniform").pvalue > 1e-5
    assert results.value("significant studies", "false_share") > 0.45
    assert results.value("the effect", "exaggeration") > 1.5


def test_no_result_is_false_when_every_effect_is_real():
    outcome = simlab.run("p-values", prior=1, effect=2, reps=500)
    assert "and 0 of those are false" in outcome.message.title
    assert "1.0 times its true size" in outcome.message.takeaway


def test_a_tiny_effect_is_not_worth_fitting():
    assert "raises the squared" in simlab.run("p-values", effect=0.01, reps=500).message.takeaway


@pytest.mark.parametrize("settings", [{}, {"prior": 0.5, "alpha": 0.01, "n": 100}])
def test_the_words_count_the_same_studies_as_the_dots(settings):
    lecture = Lecture(load("p-values"), settings, reps=200)
    step = lecture.experiment.steps[-1]
    frame = lecture.frame(step)
    colors = frame.axes.collections[0].get_facecolors().tolist()
    false, real = (colors.count([*to_rgba(color)]) for color in (plot.RED, plot.BLUE))
    assert frame.headline.startswith(f"{false} of {false + real} significant")
    assert f"{false + real} should pass" in lecture.message.title
    assert f"{false} of those" in lecture.message.title
    assert lecture.question(step).truth == pytest.approx(100 * false / (false + real))
    share = lecture.results.theory("significant studies", "false_share")
    assert false / (false + real) == pytest.approx(share, abs=0.01)
