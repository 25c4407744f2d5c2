"""The words and panels that several experiments share."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import simlab
from simlab import lesson, plot
from simlab.checks import listed
from simlab.plot.canvas import panel_figure
from simlab.plot.slide import pixels, render


@pytest.fixture
def axes():
    return Figure().subplots()


@pytest.mark.parametrize(
    ("value", "decimals", "text"),
    [(-1234.5, 1, "−1,234.5"), (-0.001, 2, "0.00"), (-0.25, "g", "−0.25"), (2, "#.3g", "2.00")],
)
def test_numbers_have_a_true_minus_sign(value, decimals, text):
    assert lesson.number(value, decimals) == text


def test_words_are_listed_with_and():
    assert [listed("abc"[:count]) for count in range(4)] == ["", "a", "a and b", "a, b and c"]


def test_the_largest_mcse_is_rounded_up():
    rows = [{"mcse": None}, {"mcse": 0.00121}]
    assert lesson.largest_mcse(rows) == "No Monte Carlo SE exceeds 0.0013."
    assert lesson.largest_mcse(rows, shares=True) == "No Monte Carlo SE exceeds 0.13 points."
    assert lesson.largest_mcse(rows[:1]) == ""


@pytest.mark.parametrize(("low", "high"), [(1, 1e6), (20, 500), (15, 60), (21, 24)])
def test_a_log_axis_has_at_least_two_ticks(axes, low, high):
    plot.log_axis(axes, "x")
    axes.set_xlim(low, high)
    assert sum(low <= tick <= high for tick in axes.get_xticks()) >= 2


def test_a_log_axis_drops_given_ticks_that_would_touch(axes):
    plot.log_axis(axes, "x", [143, 200, 4])
    assert sorted(axes.get_xticks()) == [4, 200]


def test_end_labels_follow_an_inverted_axis(axes):
    axes.set_ylim(1, 0)
    plot.label_ends(axes, [("top", 1, 0.1, plot.RED), ("bottom", 1, 0.9, plot.BLUE)])
    heights = {text.get_text(): text.get_position()[1] for text in axes.texts}
    assert heights == pytest.approx({"top": 0.9, "bottom": 0.1})


def test_curves_can_be_split_by_a_condition(axes):
    def trial(rng, x, scale):
        return {("only", "y"): np.full(rng.batch, x * scale)}

    results = simlab.simulate(trial, {"x": [2, 1], "scale": [1, 10]}, reps=2, seed=1)
    plot.curves(axes, results.rows, "x", by="scale", names={1: ""})
    assert [list(line.get_ydata()) for line in axes.lines] == [[1, 2], [10, 20]]
    assert [text.get_text() for text in axes.texts] == ["10"]


def test_curves_of_one_colour_have_their_markers_beside_their_labels(axes):
    design = simlab.Design(simlab.LinearModel((1, 2)), 20, ["HC1", "HC3"])
    rows = simlab.simulate(design, {"n": [20, 40]}, reps=10, seed=1).select(None, "coverage")
    plot.curves(axes, rows, "n")
    assert sorted(line.get_marker() for line in axes.lines[2:]) == ["^", "s"]
    assert axes.get_xlim()[0] > 15


def test_a_reused_renderer_gives_the_pixels_of_a_saved_figure():
    for words in "a first frame, with more ink", "a second":
        figure = panel_figure(lambda axes, words=words: plot.key(axes, {words: plot.RED}))
        saved = Image.open(io.BytesIO(render(figure, "png"))).convert("RGB")
        assert np.array_equal(pixels(figure), saved)


def test_a_users_own_methods_get_colours_of_their_own(axes):
    methods = ["max", "classical", "mine", "HC3", "yours", "WLS"]
    results = simlab.simulate(
        lambda rng, x: {(method, "y"): rng.normal() for method in methods}, {"x": [1, 2]}, reps=2
    )
    plot.curves(axes, results.rows, "x")
    colors = dict(zip(methods, (line.get_color() for line in axes.lines), strict=True))
    assert len(set(colors.values())) == len(methods)
    assert colors["WLS"] == plot.look("WLS")["color"]


def test_exact_theory_is_never_a_chord_between_far_points():
    def square(x):
        return {("m", "square"): x**2}

    def trial(rng, x):
        return {("m", "square"): x**2 + rng.normal()}

    rows = simlab.simulate(trial, {"x": [0.0, 4.0]}, reps=10, seed=1, theory=square).rows
    curve, marks = Figure().subplots(2)
    plot.curves(curve, rows, "x", exact=square)
    assert np.interp(2, *curve.lines[0].get_data()) == pytest.approx(4, abs=0.001)
    plot.curves(marks, rows, "x", exact=True)
    assert marks.lines[0].get_xydata().tolist() == [[0, 0], [4, 16]]
    assert marks.lines[0].get_linestyle() == "None"
