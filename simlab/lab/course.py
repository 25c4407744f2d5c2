"""A lesson as the page reads it. The lab serves these documents, and the site stores them."""

from typing import Any

from simlab.checks import whole
from simlab.lab import pictures
from simlab.lab.pictures import Publish
from simlab.lesson.frames import Frame
from simlab.lesson.lecture import Lecture
from simlab.lesson.parameters import label
from simlab.lesson.running import report_on
from simlab.lesson.steps import Step
from simlab.report import html

Document = dict[str, Any]


def outline(lecture: Lecture) -> Document:
    """Return what the map and the controls need, none of which takes a simulation."""
    experiment = lecture.experiment
    return {
        "name": experiment.name,
        "topic": experiment.topic,
        "question": experiment.question,
        "exercises": [
            {"question": html.prose(task.question, "span"), "answered": task.answer is not None}
            for task in experiment.exercises
        ],
        "steps": [_outline(lecture, step) for step in experiment.steps],
    }


def _stops(lecture: Lecture, step: Step) -> dict[Any, str]:
    """Return the values at which a step has a frame, with their words."""
    if not (slider := lecture.slider(step)):
        return {None: ""}
    return {slider.start: ""} if step.drag else slider.stops  # the hand is a drag's control


def _outline(lecture: Lecture, step: Step) -> Document:
    slider, stops = lecture.slider(step), _stops(lecture, step)
    return {
        "title": step.title,
        "label": slider.label if slider else "",
        "stops": list(stops.values()),
        "start": list(stops).index(slider.start) if slider else 0,
        "play": bool(slider and slider.play and not step.drag),
        "asks": step.ask is not None,
        "rounds": bool(step.ask and step.ask.rounds),
        "resample": step.resample,
        "drag": step.drag and step.drag.what,
    }


def frame(lecture: Lecture, step: Step, stop: int, publish: Publish) -> Document:
    """Return a step at one of its stops, with its question if that is where it is asked."""
    slider, values = lecture.slider(step), list(_stops(lecture, step))
    value = values[whole("The stop", stop, 0, len(values) - 1)]
    shown = lecture.frame(step, value)
    if step.drag and shown.axes:
        pictures.backdrop(shown.figure, shown.axes)
    document = _picture(shown, publish) | {"points": shown.points}
    asked_here = step.ask and (step.ask.rounds or not slider or value == slider.start)
    if asked_here and (question := lecture.question(step, value)):
        guess = question.guess
        document["question"] = {
            "text": question.text,
            "picture": _picture(question.picture, publish),
            "choices": list(guess.choices),
            "grid": guess.grid,
            "between": question.between,
            "unit": guess.unit,
            "decimals": guess.decimals,
            "truth": question.truth,
            "answer": question.answer,
            "why": question.why,
            "ruler": pictures.ruler(question, shown.axes),
        }
    return document


def _picture(shown: Frame, publish: Publish) -> Document:
    image = publish(shown.figure)
    area = pictures.plot_area(shown.axes) if shown.axes else None
    return {"image": image, "alt": shown.alt, "sentence": shown.sentence, "area": area}


def cover(lecture: Lecture, publish: Publish) -> Document:
    """Return an emblem of the lesson: its first picture, without words."""
    if not lecture.experiment.steps:
        return {"image": None}
    first = lecture.experiment.steps[0]
    # Without its axes a picture still shows a shape, but no number.
    question = lecture.question(first) if first.ask and first.ask.choices else None
    return {
        "image": publish(pictures.cover(question.picture if question else lecture.frame(first)))
    }


def summary(lecture: Lecture, publish: Publish) -> Document:
    """Return what `simlab run` shows."""
    report = report_on(lecture)
    return {
        "image": publish(report.figure()),
        "alt": report.title,
        "takeaway": report.message.takeaway,
        "background": html.prose(lecture.experiment.background),
        "table": html.section(report.table),
        "csv": report.to_csv(),
        "command": report.command,
        "reps": report.results.reps,
    }


def panels(lecture: Lecture, publish: Publish) -> list[Document]:
    """Return the summary's panels one by one, which a phone can stack."""
    return [_picture(lecture.frame(step), publish) for step in lecture.experiment.summary_steps]


def answers(lecture: Lecture) -> list[Document]:
    """Return each exercise's answer, and its settings both as typed and in plain words."""
    fields = lecture.experiment.parameters.model_fields
    return [
        {
            "text": answer.text,
            "settings": answer.settings,
            "words": [
                "; ".join(f"{label(name, fields.get(name))}: {text}" for name, text in run.items())
                for run in answer.settings
            ],
        }
        for answer in lecture.answers()
    ]
