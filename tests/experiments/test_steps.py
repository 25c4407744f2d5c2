"""What must hold for every lesson's steps, guesses and exercises."""

import re

import pytest
from layout import layout_faults
from matplotlib.text import Text

from simlab.lesson.experiment import catalogue
from simlab.lesson.lecture import Lecture

LESSONS = [experiment for experiment in catalogue() if experiment.steps]
each_lesson = pytest.mark.parametrize("experiment", LESSONS, ids=lambda lesson: lesson.name)


def words_in(figure):
    return [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]


def assert_legible(frame):
    assert not layout_faults(frame.figure), frame.headline
    words = words_in(frame.figure)
    on_a_phone = 375 / (72 * frame.figure.get_figwidth())
    assert min(text.get_size() for text in words) * on_a_phone >= 11
    said = " ".join([frame.sentence, *(text.get_text() for text in words)])
    assert not re.search(r"\b(nan|inf|None|undefined)\b", said)
    assert frame.headline
    assert frame.sentence.endswith((".", "?"))


@each_lesson
def test_a_lesson_is_a_short_lecture_with_a_guess(experiment):
    steps = experiment.steps
    assert 3 <= len(steps) <= 6
    assert 2 <= sum(step.summary for step in steps) <= 4
    assert all(step.control for step in steps)
    assert any(step.ask for step in steps)
    assert 40 <= len(" ".join(experiment.note).split()) <= 250


@each_lesson
def test_each_step_is_legible_and_its_guess_can_be_made(experiment):
    lecture = Lecture(experiment, reps=10_000)
    for step in experiment.steps:
        frame = lecture.frame(step)
        assert_legible(frame)
        if question := lecture.question(step):
            assert_legible(question.picture)
            assert question.picture.headline != frame.headline
            assert question.answer not in f"{step.title} {question.text}" or step.ask.grid
            if question.between:
                assert question.between[0] <= question.truth <= question.between[1]


@pytest.mark.exhaustive
@each_lesson
def test_every_stop_of_every_control_is_legible_and_changes_something(experiment):
    lecture = Lecture(experiment, reps=10_000, seed=2)
    for step in experiment.steps:
        stops = lecture.slider(step).stops
        assert 2 <= len(stops) <= (25 if step.control.play else 14)
        pictures = set()
        for value in stops:
            frame = lecture.frame(step, value)
            assert_legible(frame)
            pictures.add(hash(bytes(frame.figure.canvas.buffer_rgba())))
        assert len(pictures) == len(stops), step.title


@each_lesson
def test_both_exercises_have_a_computed_answer_and_settings(experiment):
    answers = Lecture(experiment, reps=300).answers()
    assert len(answers) == 2
    for answer in answers:
        assert re.search(r"\d", answer.text)
        assert not re.search(r"\b(nan|inf|None)\b", answer.text)
        assert "--" not in answer.question
        assert all(line.startswith(f"simlab run {experiment.name}") for line in answer.commands)
