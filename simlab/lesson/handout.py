"""Lessons as one HTML file: the teacher's, with everything, or a worksheet for students."""

import itertools
from collections.abc import Sequence

from markupsafe import Markup

from simlab.lesson.deck import COURSE, prompts
from simlab.lesson.experiment import Experiment
from simlab.lesson.frames import Frame, Question
from simlab.lesson.running import LessonReport
from simlab.lesson.steps import Step
from simlab.report import html
from simlab.report.html import prose, tag


def handout(lessons: Sequence[tuple[Experiment, Markup]]) -> str:
    """Return a page of lessons, each given with its `teachers_part` or `students_part`."""
    many = len(lessons) > 1
    articles = [
        tag(
            "article",
            tag("p", experiment.topic, class_="topic"),
            tag("h2" if many else "h1", f"{place}. " * many + experiment.question),
            part,
            id=str(place),
        )
        for place, (experiment, part) in enumerate(lessons, 1)
    ]
    if not many:
        return html.page(lessons[0][0].question, *articles)
    # A few lessons need no page of contents.
    contents = [_contents([experiment for experiment, _ in lessons])] * (len(lessons) > 4)
    return html.page(COURSE, tag("h1", COURSE), *contents, *articles)


def _contents(experiments: Sequence[Experiment]) -> Markup:
    parts, start = [], 1
    for topic, group in itertools.groupby(experiments, lambda experiment: experiment.topic):
        links = [
            tag("li", tag("a", experiment.question, href=f"#{place}"))
            for place, experiment in enumerate(group, start)
        ]
        parts += [tag("p", topic, class_="topic"), tag("ol", *links, start=str(start))]
        start += len(links)
    return tag("nav", *parts)


def teachers_part(report: LessonReport) -> Markup:
    """Return a lesson with its note, every step and answer, and its table."""
    lecture, experiment = report.lecture, report.experiment
    parts = [prose(experiment.background)]
    if note := experiment.note:
        parts.append(_aside("The misconception", note.misconception, "What to say", note.say))
    for place, step in enumerate(experiment.steps, 1):
        frame, words = lecture.frame(step), []
        if question := lecture.question(step):
            asked = f"{question.text} {'; '.join(prompts(question))}"
            words = [_aside("Ask first", asked, "Answer", f"{question.answer}. {question.why}")]
        parts.append(_step(place, step, frame, *words, tag("p", frame.sentence)))
    if not experiment.steps:
        parts.append(html.picture(report.figure(), report.title))
    # The table may run on to another page, so its heading names the lesson.
    table = report.table._replace(heading=f"The numbers for “{experiment.question}”")
    takeaway = tag("p", report.message.takeaway, class_="takeaway")
    closing = tag("section", tag("h3", "Repeat it"), tag("pre", report.command))
    return html.join(
        [*parts, takeaway, _exercises(report, answered=True), closing, html.section(table)]
    )


def students_part(report: LessonReport) -> Markup:
    """Return a lesson as a worksheet, with room to write.

    Any picture from the first guess on may hold its answer, so none is printed but those that a
    guess is made from. Nor are the background, the takeaway and the table.
    """
    lecture, experiment = report.lecture, report.experiment
    parts, guessed = [], False
    for place, step in enumerate(experiment.steps, 1):
        if question := lecture.question(step):
            # The step before is already on the page, or else it is held back.
            own = question.guess.grid or (question.guess.picture and not guessed)
            context = tag("p", question.picture.sentence) if own else Markup()
            picture = question.picture if own else None
            parts.append(_step(place, step, picture, context, _guess(question)))
            guessed = True
        elif guessed:
            parts.append(_step(place, step, None, _blank("What I saw")))
        else:
            frame = lecture.frame(step)
            parts.append(_step(place, step, frame, tag("p", frame.sentence)))
    if not experiment.steps:
        parts.append(html.picture(report.figure(), report.title))
    summary = tag("section", tag("h3", "The takeaway"), _blank("In my own words"), _blank(""))
    return html.join([*parts, summary, _exercises(report, answered=False)])


def _step(place: int, step: Step, frame: Frame | None, *words: Markup) -> Markup:
    text = tag("div", tag("h3", f"Step {place}. {step.title}"), *words)
    return tag("div", text, html.picture(frame.figure, frame.alt) if frame else "", class_="step")


def _guess(question: Question) -> Markup:
    choices = (tag("p", line, class_="choice") for line in prompts(question))
    return html.join(
        [tag("p", question.text), *choices, _blank("My guess"), _blank("What happened, and why")]
    )


def _aside(*labels_and_texts: str) -> Markup:
    pairs = zip(labels_and_texts[::2], labels_and_texts[1::2], strict=True)
    return tag("aside", *(tag("p", tag("b", f"{label}: "), text) for label, text in pairs))


def _blank(label: str) -> Markup:
    return tag("p", label, class_="blank")


def _exercises(report: LessonReport, answered: bool) -> Markup:
    items = [
        tag(
            "li",
            prose(answer.question),
            *(tag("pre", command) for command in answer.commands),
            prose(answer.text, class_="answer") if answered else _blank(""),
        )
        for answer in report.lecture.answers()
    ]
    return tag("section", tag("h3", "Exercises"), tag("ol", *items)) if items else Markup()
