"""Steps at a setting: controls, guesses, exercises, and lessons that are not in a file."""

import types

import pytest
from helpers import assert_agrees

import simlab
from simlab import SimlabError, lesson
from simlab.lesson import Control, Exercise, Guess, Step, pile_up
from simlab.lesson.experiment import load
from simlab.lesson.lecture import Lecture


class Parameters(lesson.Parameters):
    n: tuple[int, ...] = lesson.option((4, 16), "Draws.", label="Size", low=1, high=100)
    sd: float = lesson.option(1.0, "Their SD.", low=0, high=10)

    def check(self):
        if max(self.n) * self.sd > 200:
            raise SimlabError("Too much.")


def spread(view, n=None):
    return view.found.value("mean", "sd", n=n or view.value)


def panel(axes, view):
    axes.set(title="Means", xlabel="Value")
    return f"{view.value}: {view.p.n}."


def parts(*steps, runs=None):
    def compute(p, simulate):
        (runs if runs is not None else []).append(p)
        return simulate(lambda rng, n: {"mean": rng.normal(n, sd=p.sd).mean(-1)}, {"n": p.n})

    return {
        "QUESTION": "How much do means vary?",
        "Parameters": Parameters,
        "compute": compute,
        "explain": lambda p, results: lesson.Message("Less", "They vary less."),
        "STEPS": steps or [Step("Means", panel)],
        "EXERCISES": [Exercise("With 25?", lambda view: f"{spread(view, 25):.1f}", {"n": 25})],
    }


def test_a_control_simulates_only_what_is_asked_for_and_only_once():
    step, runs = Step("Means", panel, Control("n", (1, 4, 9))), []
    lecture = Lecture(load(parts(step, runs=runs)))
    assert lecture.slider(step) == ("n", "Size", {1: "1", 4: "4", 9: "9", 16: "16"}, 16, False)
    assert lecture.frame(step, 9).sentence == "9: (9,)."
    assert lecture.frame(step).alt == "Means. Across: Value."
    assert not runs
    found = [spread(lecture.view(step, n)) for n in (4, 16, 9, 9)]
    assert [p.n for p in runs] == [(4, 16), (9,)]
    alone = simlab.run(parts(), n=4).results.row("mean", "sd")
    assert found[0] == alone["value"]
    assert_agrees(alone, 0.5)


def test_stops_that_other_settings_rule_out_are_dropped():
    step = Step("Means", panel, Control("n", (4, 16, 64, 400)))
    assert [*Lecture(load(parts(step))).slider(step).stops] == [4, 16, 64]
    assert [*Lecture(load(parts(step)), {"sd": 10}).slider(step).stops] == [4, 16]


def test_no_more_samples_pile_up_than_a_run_has():
    step = Step("Means", panel, pile_up())
    slider = Lecture(load(parts(step)), reps=1100).slider(step)
    assert ([*slider.stops][-3:], slider.start) == ([700, 1000, 1100], 1100)


def test_a_guess_shows_the_step_before_and_its_range_holds_the_truth():
    share = Guess("How much?", spread, "Root n.", between=(0, 0.5), unit="%")
    steps = Step("First", lambda *_: "Before."), Step("Next", panel, Control("n", (4, 16)), share)
    question = Lecture(load(parts(*steps))).question(steps[1])
    assert (question.picture.sentence, question.between) == ("Before.", (0, 50))
    assert question.answer == "25%"
    wide = Lecture(load(parts(*steps)), {"sd": 8}).question(steps[1])
    assert wide.between[1] > wide.truth > 190


@pytest.mark.parametrize("truth", [1, "Less"])
def test_the_right_choice_is_given_by_its_words_or_its_place(truth):
    step = Step("Means", panel, ask=Guess("?", truth, "", choices=["More", "Less"], picture=panel))
    question = Lecture(load(parts(step))).question(step)
    assert (question.truth, question.answer) == (1, "Less")


def test_an_exercise_starts_from_the_defaults():
    (answer,) = Lecture(load(parts()), {"sd": 5}, seed=3).answers()
    assert (answer.text, answer.commands) == ("0.2", ["simlab run lesson --n 25 --seed 3"])


def test_a_lesson_may_be_a_notebook_a_class_or_a_module(tmp_path):
    notebook = types.ModuleType("__main__")
    vars(notebook).update(parts())
    holder = type("Means", (), parts() | {"__doc__": "How much do means vary?"})
    for source in parts(), notebook, holder:
        report = simlab.run(source, reps=50)
        assert report.experiment.question == "How much do means vary?"
        assert len(report.save(tmp_path)) == 3
    from simlab.experiments import galton

    assert simlab.run(galton, reps=50).command == simlab.run("galton", reps=50).command
